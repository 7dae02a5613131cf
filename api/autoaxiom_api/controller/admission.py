"""The door: a spec that could only fail is refused before it is queued, if that is cheap to tell."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, Protocol, TypeVar, cast

from autoaxiom.errors import InputError
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.papers.recovery import planned
from autoaxiom.papers.studies import parts
from autoaxiom.regress.fit import Fit, FitOptions
from autoaxiom.tables.cells import MAX_BYTES
from autoaxiom_api.controller import workloads
from autoaxiom_api.controller.inputs import domain_input, simulation_of, table_input
from autoaxiom_api.controller.specs import (
    DomainSpec,
    EvolutionSpec,
    RecoverySpec,
    RegressionSpec,
    SimulationSpec,
    Spec,
    StudySpec,
    VerifySpec,
    options_of,
    parse_spec,
)
from autoaxiom_api.settings import Settings
from autoaxiom_api.store.columns import storable
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment
from autoaxiom_workers import examination
from autoaxiom_workers.errors import DeadlineError
from autoaxiom_workers.examination import Workload
from autoaxiom_workers.inputs import SMALL_TEXT

WithLaw = TypeVar("WithLaw", EvolutionSpec, SimulationSpec, VerifySpec)
Job = TypeVar("Job")
Answer = TypeVar("Answer")


class Reading(Protocol):
    def __call__(self, function: Callable[[Job], Answer], job: Job, /) -> Answer:
        """Run a function that parses a user's input. Raises `DeadlineError` if that is not cheap."""


class Admitted(NamedTuple):
    """`spec` is complete: what it took from an earlier experiment is written out."""

    spec: Spec
    subject: str
    seconds: float | None
    steps: int = 1
    builtin: bool = True


def admit(store: Reader, settings: Settings, spec: Spec, read: Reading) -> Admitted:
    if storable(fields := spec.model_dump(mode="json")) != fields:
        raise InputError("the request holds a NUL character: is its text UTF-8?")
    if isinstance(spec, DomainSpec):
        check_plant(spec, settings)
    match spec:
        case EvolutionSpec():
            return _evolution(store, settings, spec, read)
        case SimulationSpec():
            spec = continued(store, spec)
            job = simulation_of(store, spec, settings), True
            return _with_domain(store, settings, spec, lambda: read(examination.simulation, job))
        case RecoverySpec():
            runs = sum(1 for _ in planned(spec))
            return Admitted(spec, spec.suite, workloads.recovery_seconds(spec, runs), runs)
        case RegressionSpec():
            return _regression(store, _resumed(store, spec), read)
        case StudySpec():
            return Admitted(spec, spec.study, workloads.study_seconds(spec, len(parts(spec))))


def check_plant(spec: DomainSpec, settings: Settings) -> None:
    if spec.plant is not None and not settings.serves_its_own_user:
        raise InputError("plant: a request names its plant in the domain's text")


def datasets_of(spec: Spec | DomainSpec) -> set[str]:
    if isinstance(spec, DomainSpec):
        return set(spec.series.values())
    return {spec.dataset} if isinstance(spec, RegressionSpec) else set()


def is_large(spec: Spec | VerifySpec) -> bool:
    """Whether reading it may take most of a second."""
    texts = (spec.source, spec.law) if isinstance(spec, EvolutionSpec | SimulationSpec | VerifySpec) else ()
    return bool(datasets_of(spec)) or sum(len(text or "") for text in texts) > SMALL_TEXT


def check_datasets(store: Reader, spec: Spec | DomainSpec) -> None:
    """A task is sent all of them, and holds them all."""
    size = sum(store.dataset(dataset_id).size for dataset_id in datasets_of(spec))
    if size > MAX_BYTES:
        raise InputError(f"its data is larger than the limit of {MAX_BYTES // 10**6} MB; use part of it")


def continued(store: Reader, spec: WithLaw) -> WithLaw:
    """The spec with the law of its `from_experiment`, and with that one's domain if it has none."""
    if spec.from_experiment is None:
        return spec
    earlier = store.experiment(spec.from_experiment)
    if earlier.kind != "evolution" or earlier.result is None:
        raise InputError(f"{_describe(earlier)}: only an evolution that succeeded has a law to go on from")
    if spec.law not in (None, earlier.result["law"]):
        raise InputError("give `law` or `from_experiment`, not both")
    taken: dict[str, Any] = {"law": earlier.result["law"]}
    if spec.domain is None and spec.source is None:
        taken |= {name: earlier.spec[name] for name in ("domain", "source", "series")}
        taken["plant"] = earlier.spec.get("plant")
        taken["set"] = earlier.spec["set"] | spec.set
    return spec.model_copy(update=taken)


def _evolution(store: Reader, settings: Settings, spec: EvolutionSpec, read: Reading) -> Admitted:
    spec = _replayed(store, spec, spec.replay) if spec.replay else continued(store, spec)
    if spec.asks_a_model and not spec.replay:
        from autoaxiom.evolve.proposers.llm.settings import ModelSettings

        model = ModelSettings.from_environment()
        if "max_usd" in spec.model_fields_set:
            model.require_prices()
    job = domain_input(store, spec, settings), options_of(spec, EvolutionOptions), True
    admitted = _with_domain(store, settings, spec, lambda: read(examination.evolution, job))
    return admitted._replace(steps=spec.rounds)


def _replayed(store: Reader, spec: EvolutionSpec, original_id: str) -> EvolutionSpec:
    original = store.experiment(original_id)
    if original.spec.get("proposer", "search") == "search" or original.status != "succeeded":
        raise InputError(
            f"{_describe(original)}: only an llm or hybrid evolution that succeeded can be replayed"
        )
    same = EvolutionSpec.model_validate(original.spec | {"replay": original.spec["replay"] or original_id})
    store.status(str(same.replay))  # the one that holds the replies may have been deleted
    given = spec.model_dump(exclude={"replay"}, exclude_defaults=True)
    if changed := [name for name, value in given.items() if value != getattr(same, name)]:
        raise InputError(f"a replay has the original's options, so `{changed[0]}` cannot be changed")
    # A clock may have stopped the original, and no reply is stored for the rounds after that.
    return same.model_copy(
        update={"rounds": original.progress.done, "time_limit": None} if same.time_limit else {}
    )


def _with_domain(
    store: Reader, settings: Settings, spec: EvolutionSpec | SimulationSpec, examine: Callable[[], Workload]
) -> Admitted:
    check_datasets(store, spec)
    try:
        workload = examine()
    except DeadlineError:  # the first task finds its name and its cost
        return Admitted(spec, spec.domain or "source", None)
    workloads.check_workload(workload, settings)
    return Admitted(spec, workload.subject, workload.seconds, builtin=spec.source is None)


def _resumed(store: Reader, spec: RegressionSpec) -> RegressionSpec:
    """The spec with the formulas of its `from_experiment`, and with that one's options where it has none."""
    if spec.from_experiment is None:
        return spec
    earlier = store.experiment(spec.from_experiment)
    if earlier.kind != "regression" or earlier.result is None:
        raise InputError(f"{_describe(earlier)}: only a regression that succeeded has formulas to go on from")
    options = Fit.model_validate(earlier.result).continuation() | spec.model_dump(exclude_defaults=True)
    return cast(RegressionSpec, parse_spec(options | {"kind": spec.kind}))


def _regression(store: Reader, spec: RegressionSpec, read: Reading) -> Admitted:
    check_datasets(store, spec)
    dataset = store.dataset(spec.dataset)
    filename, reading = spec.filename or dataset.filename, dataset.size * examination.READ_SECONDS
    with suppress(DeadlineError):
        reading = read(
            examination.regression, (table_input(store, spec, filename), options_of(spec, FitOptions))
        )
    return Admitted(spec, filename, reading + workloads.fit_seconds(spec), workloads.fit_legs(spec))


def _describe(experiment: Experiment) -> str:
    return f"the experiment {experiment.id} is of kind {experiment.kind}, with status {experiment.status}"
