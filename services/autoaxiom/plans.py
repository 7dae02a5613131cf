"""A search as data: the tasks that can run now, and what to do with their answers.

A plan pickles whole. So one process can carry it out on its cores, and a controller can pass it from worker
to worker without opening it. Its batches never depend on the workers, and so neither does its result.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from autoaxiom.processes import Processes

Result = TypeVar("Result")
Earlier = TypeVar("Earlier")


@dataclass(frozen=True)
class Batch(Generic[Result]):
    """No task may change what it was given. Those after an answer that satisfies `until` do not count."""

    tasks: Sequence[Callable[[], Any]]
    then: Callable[[list[Any]], Plan[Result]]
    until: Callable[[Any], bool] | None = None


Plan: TypeAlias = Batch[Result] | Result


def after(plan: Plan[Earlier], then: Callable[[Earlier], Plan[Result]]) -> Plan[Result]:
    """The plan, and then whatever `then` makes of its result."""
    if isinstance(plan, Batch):
        return Batch(plan.tasks, partial(_chained, plan.then, then), plan.until)
    return then(plan)


def _chained(first: Callable[[list[Any]], Any], then: Callable[[Any], Any], answers: list[Any]) -> Any:
    return after(first(answers), then)


def carry_out(plan: Plan[Result], runner: Processes | None = None) -> Result:
    """Without a runner, one task after another."""
    runner = runner or Processes(1)
    while isinstance(plan, Batch):
        plan = plan.then(runner.map(_performed, plan.tasks, plan.until))
    return plan


def answers_to(tasks: Sequence[Callable[[], Result]], runner: Processes | None) -> list[Result]:
    """For tasks too short to be worth a batch on a cluster."""
    return carry_out(Batch(tasks, list), runner)


def _performed(task: Callable[[], Result]) -> Result:
    import numpy as np

    # Most candidates of a search are undefined somewhere. That is found from their values, not from warnings.
    with np.errstate(all="ignore"):
        return task()


class Sealed(NamedTuple):
    """A plan as bytes, for a controller to `follow`. With no tasks, the `rest` is the result."""

    tasks: list[bytes]
    rest: bytes


def seal(plan: Plan[Any]) -> Sealed:
    if isinstance(plan, Batch) and plan.tasks:
        return Sealed([*map(pickle.dumps, plan.tasks)], pickle.dumps((plan.then, plan.until)))
    return seal(plan.then([])) if isinstance(plan, Batch) else Sealed([], pickle.dumps(plan))


def follow(sealed: Sealed, map_: Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]) -> bytes:
    """Carry a sealed plan out through a runner's `map`. Its result stays pickled."""
    while sealed.tasks:
        (sealed,) = map_(_resume, [(sealed.rest, map_(_perform, sealed.tasks))])
    return sealed.rest


def _perform(task: bytes) -> bytes:
    return pickle.dumps(_performed(pickle.loads(task)))


def _resume(job: tuple[bytes, Iterable[bytes]]) -> Sealed:
    """From a sealed plan's `rest`, and what its tasks gave."""
    then, until = pickle.loads(job[0])
    answers = []
    for answer in map(pickle.loads, job[1]):
        answers.append(answer)
        if until and until(answer):
            break
    return _performed(lambda: seal(then(answers)))
