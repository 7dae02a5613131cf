"""What every task of a round is told, and how a round hands tasks out."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from autoaxiom.evolve.examiner import Examiner, Work
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.runner import Runner
from autoaxiom.evolve.state import Scale
from autoaxiom.evolve.tuning.budget import Budget
from autoaxiom.evolve.verifier import Verifier
from autoaxiom.language.domain import Law
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.system import System

Subject = TypeVar("Subject")
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Assignment:
    system: System
    options: LoopOptions
    verifier: Verifier
    number: int  # of the round
    budget: Budget
    scale: Scale
    fallback: Law | None  # a proved law, for repair
    guard: Law  # the domain's, which may be empty

    @property
    def seeds(self) -> range:
        return seed_set("search", self.options.seeds)


@dataclass(frozen=True)
class Task:
    """What a task works with. Its chance comes from its round and its place, never from its worker."""

    assignment: Assignment
    examiner: Examiner
    rng: random.Random


@dataclass
class Dispatcher:
    """Gives each subject a task of its own, and adds up what they cost."""

    assignment: Assignment
    runner: Runner
    work: Work = field(default_factory=Work)

    def map(self, function: Callable[[Task, Subject], Answer], subjects: Iterable[Subject]) -> list[Answer]:
        jobs = [(function, self.assignment, place, subject) for place, subject in enumerate(subjects)]
        answers = []
        for answer, work in self.runner.map(perform, jobs):
            answers.append(answer)
            self.work.add(work)
        return answers


def perform(job: tuple[Callable[[Task, Any], Any], Assignment, int, Any]) -> tuple[Any, Work]:
    """A pure function of its job, so a retry is safe."""
    function, assignment, place, subject = job
    examiner = Examiner(assignment.system, assignment.options, assignment.verifier)
    rng = random.Random(f"{assignment.options.seed}/{assignment.number}/{function.__name__}/{place}")
    return function(Task(assignment, examiner, rng), subject), examiner.work
