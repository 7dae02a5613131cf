"""What runs in a worker: one task, under a deadline, with its cost measured."""

from __future__ import annotations

import faulthandler
import pickle
import resource
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from autoaxiom.errors import AutoAxiomError

Job = TypeVar("Job")
Answer = TypeVar("Answer")


class Receipt(NamedTuple):
    """A finished task. Its outcome stays pickled on the way, so the driver imports nothing for it."""

    outcome: bytes
    seconds: float
    peak_rss_bytes: int

    def answer(self) -> Any:
        """What the task returned. An error that it raised on purpose is raised again."""
        answer, error = pickle.loads(self.outcome)
        if error is not None:
            raise error
        return answer


def perform(call: bytes, deadline: float) -> Receipt:
    """Run a pickled function on its job."""
    # This watchdog is a C thread, so it also ends a task that is stuck in C with the GIL held.
    faulthandler.dump_traceback_later(deadline, exit=True, file=2)
    try:
        task, job = pickle.loads(call)
        _reset_peak_rss()
        started = time.perf_counter()
        outcome: tuple[Any, AutoAxiomError | None]
        try:
            outcome = task(job), None
        except AutoAxiomError as error:
            outcome = None, error
        return Receipt(pickle.dumps(outcome), time.perf_counter() - started, _peak_rss())
    finally:
        faulthandler.cancel_dump_traceback_later()


def each(batch: tuple[Callable[[Job], Answer], Sequence[Job]]) -> list[tuple[Answer, float]]:
    """Several short jobs as one task. Gives each answer with the seconds that it took."""
    task, jobs = batch
    answers = []
    for job in jobs:
        started = time.perf_counter()
        answers.append((task(job), time.perf_counter() - started))
    return answers


def _reset_peak_rss() -> None:
    # macOS and some sandboxes have no such file, so there the peak is that of the worker's whole life.
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_bytes(b"5")


def _peak_rss() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
