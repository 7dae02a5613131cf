"""What an experiment will take, and the mistakes in its input that show before it runs.

At the door each function has about a second, and is told to be `brief`: it then reads only the opening of a
long file, and prices a large domain by arithmetic. A worker can ask again for the whole answer.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from autoaxiom.errors import InputError, SourceError
from autoaxiom.language.check import check_law, law_scope
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.parser import parse_law
from autoaxiom.language.shapes import Inference
from autoaxiom.language.size import flat_size, footprint
from autoaxiom.plants.grants import granted_target
from autoaxiom.tables.cells import check_size, opening
from autoaxiom_workers.calls import File, Named
from autoaxiom_workers.errors import DeadlineError
from autoaxiom_workers.inputs import DomainInput, TableInput
from autoaxiom_workers.jobs import Simulation

if TYPE_CHECKING:
    from autoaxiom.evolve.options import EvolutionOptions
    from autoaxiom.regress.fit import FitOptions

# Prices in seconds, measured on one core: a byte of a table, a character of a domain, and a node to compile.
READ_SECONDS, PARSE_SECONDS, COMPILE_SECONDS = 1e-6, 2e-5, 1e-4
# What fits in a fraction of the door's second.
BRIEF_BYTES, BRIEF_NODES = 300_000, 3000
# A pass over a few lanes takes as long as one over this many more would.
_IDLE_LANES = 8
# How long a task of a simulation should be, and what its answer holds besides eight bytes for each figure.
SHARD_SECONDS, _SHARD_BYTES = 2.0, 600


class Workload(NamedTuple):
    """Seconds are one worker's."""

    subject: str
    seconds: float
    step_seconds: float = 0.0  # from one stored result to the next
    task_seconds: float = 0.0  # of a task that cannot be cut any shorter
    held_bytes: int = 0  # in the controller, while it runs
    seeds_per_task: int = 1


class _Loaded(NamedTuple):
    domain: Domain
    exact: bool  # it is whole, and there is time to compile it
    seconds: float  # that a worker needs to read and compile it


def outline(source: DomainInput) -> Domain:
    """As much of a domain as a page shows, which is all but its recorded values."""
    domain = _load(source, brief=True).domain
    return replace(domain, series={name: replace(each, values=()) for name, each in domain.series.items()})


def draft(job: tuple[DomainInput, str | None]) -> Domain:
    """The outline of a domain that is being written. A law that Tier I rejects is a mistake at its place."""
    domain = outline(job[0])
    law = domain.law if job[1] is None else domain.law.updated(parse_law(job[1]), domain.controls)
    for fault in check_law(domain, law):
        raise (
            SourceError(fault.message, *fault.position, fault.hint)
            if fault.position
            else InputError(str(fault))
        )
    return domain


def verification(job: tuple[DomainInput, str | None]) -> None:
    _load(job[0], brief=True)
    if job[1] is not None:
        parse_law(job[1], "law")


def simulation(job: tuple[Simulation, bool]) -> Workload:
    from autoaxiom.simulate.cost import rough_seconds

    whole, brief = job
    domain, exact, setup = _load(whole.domain, brief=brief)
    laws, seeds = whole.laws(domain), whole.options["seeds"]
    if faults := check_law(domain, laws[0], baseline=whole.options["baseline"] is not None):
        raise InputError(f"the law is rejected, so it cannot be simulated: {faults[0]}")
    _leave_outside_plants_to_a_worker(domain, brief=brief)
    plant = whole.simulator(domain).cost if exact else _rough_cost(domain)
    steps = domain.horizon.steps if domain.horizon else 0
    cost = sum(plant + rough_seconds(_law_size(domain, law), steps) for law in laws)
    # A plant's price is for each seed, and the kernel's for each lane of a full block.
    idle = 0 if domain.plant else _IDLE_LANES
    fewest = min(max(idle, 1), seeds)
    per_task = max(int(SHARD_SECONDS / cost) - idle, fewest)
    tasks = -(-seeds // per_task)
    seconds = setup + cost * (seeds + idle * tasks)
    held = len(laws) * (8 * seeds * (len(domain.metrics) + 1) + tasks * _SHARD_BYTES)
    return Workload(domain.name, seconds, seconds, cost * (fewest + idle), held if tasks > 1 else 0, per_task)


def evolution(job: tuple[DomainInput, EvolutionOptions, bool]) -> Workload:
    from autoaxiom.evolve.presets import round_seconds, study_for
    from autoaxiom.system import System

    source, options, brief = job
    domain, exact, setup = _load(source, brief=brief)
    system = System(domain) if exact else System(domain).priced(_rough_cost(domain), robust=options.robust)
    # The checks are the same for any proposer, and importing a model's client would take the whole second.
    study_for(system, options.model_copy(update={"proposer": "search"}))
    _leave_outside_plants_to_a_worker(domain, brief=brief)
    cost = system.cost(robust=options.robust)
    each_round = round_seconds(cost, options)
    searching = min(options.rounds * each_round, (options.time_limit or float("inf")) + each_round)
    # Judging the finalists takes about as long as a round.
    seconds = setup + searching + each_round
    # A finalist meets all the seeds in one task.
    return Workload(domain.name, seconds, each_round, cost * options.seeds, footprint(domain))


def regression(job: tuple[TableInput, FitOptions]) -> float:
    """The seconds that reading the table takes. Of a long one, only the columns' names are checked."""
    from autoaxiom.regress.fit import check_fit

    table, options = job
    size, opened = _sample(table.file, table.filename)
    if size <= BRIEF_BYTES:
        check_fit(table.load(), options)
    elif opened is not None:
        columns = replace(table, file=opened).load()
        for name in filter(
            None, (*options.targets, options.weights, options.group, *options.inputs, *options.ignore)
        ):
            columns.find(name)
    return size * READ_SECONDS


def of_a_file(job: tuple[Named, File, str, object]) -> None:
    """Any check that takes a data set's bytes, its name and options.

    Of a long one, only the size is checked.
    """
    check, file, name, options = job
    if check_size(content := file.read(), name) <= BRIEF_BYTES:
        check(content, name, options)


def _load(source: DomainInput, *, brief: bool) -> _Loaded:
    samples = {name: _sample(file, name) for name, file in source.files.items()}
    size = sum(size for size, _ in samples.values())
    cut = brief and size > BRIEF_BYTES
    if cut:
        files = {name: opened or source.files[name] for name, (_, opened) in samples.items()}
        source = replace(source, files=files)
    domain = source.load()
    # One without a horizon is refused before anything is compiled.
    is_quick = not (cut or domain.outside) and flat_size(domain) <= BRIEF_NODES
    exact = not brief or domain.horizon is None or is_quick
    reading = size * READ_SECONDS + len(source.source or "") * PARSE_SECONDS
    return _Loaded(domain, exact, reading + flat_size(domain) * COMPILE_SECONDS)


def _leave_outside_plants_to_a_worker(domain: Domain, *, brief: bool) -> None:
    """One that may not run is refused. The cost of any other is known only by running it."""
    if domain.outside and granted_target(domain) and brief:
        raise DeadlineError("an outside plant is not run at the door")


def _sample(file: File, name: str) -> tuple[int, File | None]:
    """A table's unpacked size, and its opening if it is long enough to have one."""
    content = file.read()
    size = check_size(content, name)
    is_table = not name.endswith((".json", ".axiom"))  # a vocabulary or a used file travels as a series does
    opened = opening(content) if size > BRIEF_BYTES and is_table else None
    return size, None if opened is None else File(f"the opening of {file.id}", lambda: [opened])


def _rough_cost(domain: Domain) -> float:
    from autoaxiom.simulate.cost import SEED_SECONDS, rough_seconds

    return SEED_SECONDS + rough_seconds(flat_size(domain), domain.horizon.steps if domain.horizon else 0)


def _law_size(domain: Domain, law: Law) -> int:
    scope, inference = law_scope(domain, law, Inference(), baseline=True), Inference()
    for formula in law.formulas:
        inference.shape(formula, scope, draw=True)
    return inference.flat_nodes
