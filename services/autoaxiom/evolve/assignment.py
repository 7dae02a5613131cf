"""What every task of a round is told, and how a round hands tasks out."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from typing import Any, TypeVar

from autoaxiom.evolve.benches import Bench, OwnBench, SpreadBench
from autoaxiom.evolve.conventions import FIXED, TIME
from autoaxiom.evolve.examiner import Examiner, Work
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.runner import Runner, workers_of
from autoaxiom.evolve.state import Scale
from autoaxiom.evolve.tuning.budget import Budget, Stage
from autoaxiom.evolve.verifier import Verifier
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import distinct, symbols
from autoaxiom.language.size import flat_size
from autoaxiom.simulate.cost import call_seconds
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.system import System

Subject = TypeVar("Subject")
Answer = TypeVar("Answer")

# Sending a task costs a few milliseconds. With this many bundles, the workers still finish together.
_BUNDLES_A_WORKER = 4
# A seed is slow from this many seconds, as measured over at least this many runs.
_SLOW_SEED_SECONDS, _FEW_RUNS = 2e-3, 100
# With this many tasks for each worker, a stage keeps them busy uncut. With fewer, this many pieces are kept
# waiting, since a task sends none while it thinks.
_TASKS_A_WORKER, _PIECES_A_WORKER = 8, 3
_MOST_THREADS = 128
# A larger domain's traces and formulas would burden this process, which may serve others too.
_MOST_NODES = 2000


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

    @property
    def bench(self) -> OwnBench:
        return OwnBench(self.system, self.options.robust, self.verifier)

    def afforded(self, stage: Stage, law: Law) -> Stage:
        """One power in a law can cost ten times a small plant. A wave of the time is shared by all seeds."""
        domain = self.system.domain
        shared = {TIME.name, *FIXED, *domain.stated_values}
        varying = (node for node in distinct(*law.formulas) if not shared.issuperset(symbols(node)))
        assert domain.horizon is not None
        return self.budget.for_a_dear_law(stage, domain.horizon.steps * call_seconds(varying))


@dataclass(frozen=True)
class Task:
    """What a task works with. Its chance comes from its round and its place, never from its worker."""

    assignment: Assignment
    examiner: Examiner
    rng: random.Random


@dataclass
class Dispatcher:
    """Gives each subject a task of its own, and adds up what they cost. The route changes no answer."""

    assignment: Assignment
    runner: Runner
    seed_seconds: float  # as the domain states it
    work: Work = field(default_factory=Work)

    def map(self, function: Callable[[Task, Subject], Answer], subjects: Iterable[Subject]) -> list[Answer]:
        """Each task runs whole on one worker. Quick ones travel in bundles."""
        places = list(enumerate(subjects))
        count = (
            len(places) if self._is_slow else min(len(places), _BUNDLES_A_WORKER * workers_of(self.runner))
        )
        jobs = [(function, self.assignment, places[first::count]) for first in range(count)]
        done = self.runner.map(perform, jobs)
        return self._counted(done[place % count][place // count] for place in range(len(places)))

    def spread(
        self, function: Callable[[Task, Subject], Answer], subjects: Iterable[Subject]
    ) -> list[Answer]:
        """As `map`, for a function that simulates and proves only through its examiner.

        Where seeds are slow and the tasks too few for the workers, each runs on a thread here, and its
        sweeps are cut among the workers.
        """
        places, workers = list(enumerate(subjects)), workers_of(self.runner)
        are_few = workers > 1 and 0 < len(places) < _TASKS_A_WORKER * workers
        if not (are_few and self._is_slow and flat_size(self.assignment.system.domain) <= _MOST_NODES):
            return self.map(function, (subject for _, subject in places))
        unfinished = {place for place, _ in places}

        def most_pieces() -> int:
            return min(math.ceil(_PIECES_A_WORKER * workers / len(unfinished)), workers)

        def perform_here(placed: tuple[int, Subject]) -> tuple[Answer, Work]:
            done = _performed(function, self.assignment, bench, placed)
            unfinished.remove(placed[0])
            return done

        bench = SpreadBench(self.assignment.bench, self.runner, self._seconds_of_a_seed, most_pieces)
        threads = ThreadPoolExecutor(min(len(places), _MOST_THREADS))
        try:
            futures = [threads.submit(perform_here, placed) for placed in places]
            for future in as_completed(futures):
                future.result()  # the first error ends the stage
            return self._counted(future.result() for future in futures)
        finally:
            # Each thread ends at its next request.
            bench.abandoned.set()
            threads.shutdown(wait=False, cancel_futures=True)

    @property
    def _seconds_of_a_seed(self) -> float:
        """A plant may be slower than it says."""
        return max(self.seed_seconds, self.work.simulation_seconds / max(self.work.simulations, _FEW_RUNS))

    @property
    def _is_slow(self) -> bool:
        return self._seconds_of_a_seed >= _SLOW_SEED_SECONDS

    def _counted(self, done: Iterable[tuple[Answer, Work]]) -> list[Answer]:
        answers = []
        for answer, work in done:
            answers.append(answer)
            self.work.add(work)
        return answers


def perform(
    job: tuple[Callable[[Task, Any], Any], Assignment, list[tuple[int, Any]]],
) -> list[tuple[Any, Work]]:
    """A pure function of its job, so a retry is safe."""
    function, assignment, places = job
    return [_performed(function, assignment, assignment.bench, placed) for placed in places]


def _performed(
    function: Callable[[Task, Subject], Answer],
    assignment: Assignment,
    bench: Bench,
    placed: tuple[int, Subject],
) -> tuple[Answer, Work]:
    place, subject = placed
    examiner = Examiner(assignment.system.domain, bench, assignment.options.seeds)
    rng = random.Random(f"{assignment.options.seed}/{assignment.number}/{function.__name__}/{place}")
    return function(Task(assignment, examiner, rng), subject), examiner.work
