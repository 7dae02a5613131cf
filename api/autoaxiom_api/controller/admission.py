"""The door: a spec that could only fail is refused before it is queued."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

from autoaxiom.errors import InputError
from autoaxiom.papers.studies import parts
from autoaxiom_api.controller.inputs import domain_of, table_of
from autoaxiom_api.controller.specs import (
    DomainSpec,
    EvolutionSpec,
    RecoverySpec,
    RegressionSpec,
    SimulationSpec,
    Spec,
    StudySpec,
    VerifySpec,
)
from autoaxiom_api.errors import NotFoundError
from autoaxiom_api.store.columns import storable
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment

WithLaw = TypeVar("WithLaw", EvolutionSpec, SimulationSpec, VerifySpec)


class Admitted(NamedTuple):
    """`spec` is complete: what it took from an earlier experiment is written out."""

    spec: Spec
    subject: str
    steps: int = 1
    builtin: bool = True


def admit(store: Reader, spec: Spec) -> Admitted:
    if storable(fields := spec.model_dump(mode="json")) != fields:
        raise InputError("the request holds a NUL character: is its text UTF-8?")
    try:
        match spec:
            case EvolutionSpec():
                return _evolution(store, spec)
            case SimulationSpec():
                return _simulation(store, continued(store, spec))
            case RecoverySpec():
                return _recovery(spec)
            case RegressionSpec():
                return _regression(store, spec)
            case StudySpec():
                parts(spec)
                return Admitted(spec, spec.study)
    except NotFoundError as error:
        # It is a field that is wrong, and not the request's address.
        raise InputError(str(error)) from None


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
        taken["set"] = earlier.spec["set"] | spec.set
    return spec.model_copy(update=taken)


def _evolution(store: Reader, spec: EvolutionSpec) -> Admitted:
    from autoaxiom.evolve.ports import InProcess, RepliesInMemory
    from autoaxiom_api.controller.evolution import build

    spec = _replayed(store, spec, spec.replay) if spec.replay else continued(store, spec)
    domain = domain_of(store, spec)
    build(domain, spec, InProcess(), RepliesInMemory())
    return Admitted(spec, domain.name, spec.rounds, _is_builtin(spec))


def _replayed(store: Reader, spec: EvolutionSpec, original_id: str) -> EvolutionSpec:
    original = store.experiment(original_id)
    if original.spec.get("proposer") != "llm" or original.status != "succeeded":
        raise InputError(f"{_describe(original)}: only an llm evolution that succeeded can be replayed")
    same = EvolutionSpec.model_validate(original.spec | {"replay": original.spec["replay"] or original_id})
    given = spec.model_dump(exclude={"replay"}, exclude_defaults=True)
    if changed := [name for name, value in given.items() if value != getattr(same, name)]:
        raise InputError(f"a replay has the original's options, so `{changed[0]}` cannot be changed")
    # A clock may have stopped the original, and no reply is stored for the rounds after that.
    return same.model_copy(
        update={"rounds": original.progress.done, "time_limit": None} if same.time_limit else {}
    )


def _simulation(store: Reader, spec: SimulationSpec) -> Admitted:
    from autoaxiom.domains import simulator_for
    from autoaxiom.language.check import check_law
    from autoaxiom.system import System

    domain = domain_of(store, spec)
    law = System(domain).law(spec.law, spec.baseline)
    if faults := check_law(domain, law, baseline=spec.baseline is not None):
        raise InputError(f"the law is rejected, so it cannot be simulated: {faults[0]}")
    simulator_for(domain, spec.engine)
    return Admitted(spec, domain.name, builtin=_is_builtin(spec))


def _recovery(spec: RecoverySpec) -> Admitted:
    from autoaxiom.papers.recovery import plan

    return Admitted(spec, spec.suite, len(plan(spec)))


def _regression(store: Reader, spec: RegressionSpec) -> Admitted:
    from autoaxiom.regress.fit import check_fit

    table = table_of(store, spec)
    check_fit(table, spec)
    return Admitted(spec, table.file)


def _is_builtin(spec: DomainSpec) -> bool:
    return spec.source is None


def _describe(experiment: Experiment) -> str:
    return f"the experiment {experiment.id} is of kind {experiment.kind}, with status {experiment.status}"
