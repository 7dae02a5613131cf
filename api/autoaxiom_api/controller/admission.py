"""The door: a spec that could only fail is refused before it is queued, if that is cheap to tell."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

from autoaxiom.errors import InputError
from autoaxiom.tables.cells import MAX_BYTES
from autoaxiom_api.controller import workloads
from autoaxiom_api.controller.kinds import handler
from autoaxiom_api.controller.specs import DomainSpec, Spec
from autoaxiom_api.settings import Settings
from autoaxiom_api.store.columns import storable
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment
from autoaxiom_workers.errors import DeadlineError
from autoaxiom_workers.examination import Workload
from autoaxiom_workers.inputs import SMALL_TEXT

WithLaw = TypeVar("WithLaw", bound=DomainSpec)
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


class Door(NamedTuple):
    store: Reader
    settings: Settings
    read: Reading


def admit(store: Reader, settings: Settings, spec: Spec, read: Reading) -> Admitted:
    if storable(fields := spec.model_dump(mode="json")) != fields:
        raise InputError("the request holds a NUL character: is its text UTF-8?")
    if isinstance(spec, DomainSpec):
        check_plant(spec, settings)
    return handler(spec.kind).admit(Door(store, settings, read), spec)


def check_plant(spec: DomainSpec, settings: Settings) -> None:
    if spec.plant is not None and not settings.serves_its_own_user:
        raise InputError("plant: a request names its plant in the domain's text")


def is_large(spec: Spec) -> bool:
    """Whether reading it may take most of a second."""
    texts = (value for _, value in spec if isinstance(value, str))
    return bool(spec.datasets()) or sum(map(len, texts)) > SMALL_TEXT


def check_datasets(store: Reader, spec: Spec) -> None:
    """A task is sent all of them, and holds them all."""
    size = sum(store.dataset(dataset_id).size for dataset_id in spec.datasets())
    if size > MAX_BYTES:
        raise InputError(f"its data is larger than the limit of {MAX_BYTES // 10**6} MB; use part of it")


def continued(store: Reader, spec: WithLaw) -> WithLaw:
    """The spec with the law of its `from_experiment`, and with that one's domain if it has none."""
    if spec.from_experiment is None:
        return spec
    earlier = store.experiment(spec.from_experiment)
    if earlier.kind != "evolution" or earlier.result is None:
        raise InputError(f"{describe(earlier)}: only an evolution that succeeded has a law to go on from")
    if dict(spec)["law"] not in (None, earlier.result["law"]):
        raise InputError("give `law` or `from_experiment`, not both")
    taken: dict[str, Any] = {"law": earlier.result["law"]}
    if spec.domain is None and spec.source is None:
        taken |= {name: earlier.spec[name] for name in ("domain", "source", "series")}
        taken["plant"] = earlier.spec.get("plant")
        taken["set"] = earlier.spec["set"] | spec.set
    return spec.model_copy(update=taken)


def with_domain(door: Door, spec: DomainSpec, examine: Callable[[], Workload]) -> Admitted:
    check_datasets(door.store, spec)
    try:
        workload = examine()
    except DeadlineError:  # the first task finds its name and its cost
        return Admitted(spec, spec.domain or "source", None)
    workloads.check_workload(workload, door.settings)
    return Admitted(spec, workload.subject, workload.seconds, builtin=spec.source is None)


def describe(experiment: Experiment) -> str:
    return f"the experiment {experiment.id} is of kind {experiment.kind}, with status {experiment.status}"
