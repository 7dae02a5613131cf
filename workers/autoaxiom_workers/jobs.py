"""The tasks that start from a user's input. Each imports only what it needs, when it first runs."""

from __future__ import annotations

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.parser import parse_law
from autoaxiom_workers.calls import File, Named
from autoaxiom_workers.inputs import DomainInput, TableInput

if TYPE_CHECKING:
    from autoaxiom.simulate.simulator import Simulator
    from autoaxiom.system.regions import Region
    from autoaxiom.system.traces import Traces

MAX_TRACED_BASELINES = 3
STARTING_LAW = "starting law"


@dataclass(frozen=True)
class Simulation:
    """`options` are the arguments of `System.simulate`."""

    domain: DomainInput
    options: dict[str, Any]

    def laws(self, domain: Domain) -> list[Law]:
        """The one to score, and then its anchors."""
        from autoaxiom.system import System
        from autoaxiom.system.shards import laws_to_run

        chosen = System(domain).law(self.options["law"], self.options["baseline"])
        return laws_to_run(domain, chosen, anchors=self.options["anchors"])

    def simulator(self, domain: Domain) -> Simulator:
        from autoaxiom.system import System

        return System(domain).simulator(self.options["engine"], robust=self.options["robust"])


@dataclass(frozen=True)
class Comparison:
    """A law under its `label`, and the mean of each baseline that was scored, where lower is better."""

    domain: DomainInput
    label: str
    law: str
    losses: dict[str, float]
    seed: int


def warm_up(_: None = None) -> None:
    """Load what an evolution's tasks will need."""
    from autoaxiom.evolve.presets import study_for  # noqa: F401
    from autoaxiom.system import parse

    parse("domain idle\ncontrol u\nu = 0\nsimulate 1 steps of 1").simulator().run(parse_law("u = 0"), [0])


def priced(job: tuple[DomainInput, bool]) -> tuple[Domain, float]:
    """What a study's loop needs: the domain, and the cost of a seed, `robust` or not."""
    from autoaxiom.system import System

    domain = job[0].load()
    return domain, System(domain).cost(robust=job[1])


def verification(job: tuple[DomainInput, str | None, bool, int]) -> dict[str, Any]:
    from autoaxiom.verify import verify

    source, text, strict, effort = job
    domain = source.load()
    law = domain.law if text is None else parse_law(text, "law")
    return verify(domain, law, strict=strict, effort=effort, monitors=True).to_json()


def invariant_region(job: tuple[DomainInput, str | None, list[str]]) -> Region | None:
    from autoaxiom.system.regions import region_of

    source, text, invariant = job
    domain = source.load()
    return region_of(domain, domain.law if text is None else parse_law(text), invariant)


def law_source(job: tuple[DomainInput, str, dict[str, Any]]) -> str:
    """The options are the arguments of `System.export`."""
    from autoaxiom.system import System

    source, to, options = job
    return System(source.load()).export(to, **options)


def formula_source(job: tuple[dict[str, Any], str, int | None]) -> str:
    from autoaxiom.regress.fit import Fit

    return Fit.model_validate(job[0]).export(*job[1:])


def simulation(job: Simulation) -> dict[str, Any]:
    from autoaxiom.system import System

    return System(job.domain.load()).simulate(**job.options).model_dump()


def simulation_shard(job: tuple[Simulation, slice]) -> bytes:
    """Each law on some of the seeds. It stays pickled until `simulation_report`, which alone needs NumPy."""
    from autoaxiom.simulate.seeds import seed_set

    whole, share = job
    domain, seeds = whole.domain.load(), seed_set(whole.options["seed_set"], whole.options["seeds"])[share]
    return pickle.dumps([whole.simulator(domain).scores(law, {}, seeds) for law in whole.laws(domain)])


def simulation_report(job: tuple[Simulation, Sequence[bytes]]) -> dict[str, Any]:
    from autoaxiom.system.shards import Gathered

    whole, shards = job
    domain, by_law = whole.domain.load(), zip(*map(pickle.loads, shards), strict=True)
    gathered = Gathered(domain, dict(zip(whole.laws(domain), by_law, strict=True)))
    return gathered.simulate(**whole.options).model_dump()


def on_a_table(job: tuple[Named, TableInput, tuple[Any, ...]]) -> Any:
    """Any function that takes a table, and then the other arguments."""
    function, table, arguments = job
    return function(table.load(), *arguments)


def on_a_file(job: tuple[Named, File, tuple[Any, ...]]) -> Any:
    """Any function that takes a data set's bytes, and then the other arguments."""
    function, file, arguments = job
    return function(file.read(), *arguments)


def traces(job: Comparison) -> tuple[Traces, str | None]:
    """The law beside the best few baselines and the starting law, and the unit of time."""
    from autoaxiom.system.traces import compare

    domain, own = job.domain.load(), parse_law(job.law)
    best = sorted(domain.baselines, key=lambda name: job.losses.get(name, float("inf")))
    rivals = {name: domain.baselines[name] for name in best[:MAX_TRACED_BASELINES]} | {
        STARTING_LAW: domain.law
    }
    laws = {job.label: own} | {name: law for name, law in rivals.items() if law != own}
    return compare(domain, laws, job.seed), domain.horizon.unit if domain.horizon else None
