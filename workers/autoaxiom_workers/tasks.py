"""What runs in a worker: one task, within its limits, with its cost measured."""

from __future__ import annotations

import faulthandler
import gc
import pickle
import resource
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

from autoaxiom.errors import AutoAxiomError
from autoaxiom_workers.calls import unpack
from autoaxiom_workers.errors import MemoryLimitError

Job = TypeVar("Job")
Answer = TypeVar("Answer")

# At Python's 700, a search spends a tenth of its time looking for garbage among its expressions.
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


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


class Limits(NamedTuple):
    """What one task may take: time by the clock, and memory beyond what its process holds already."""

    seconds: float
    megabytes: int


def perform(pickled: bytes, files: Mapping[str, bytes], limits: Limits) -> Receipt:
    """Run a pickled function on its job."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # This watchdog is a C thread, so it also ends a task that is stuck in C with the GIL held.
    faulthandler.dump_traceback_later(limits.seconds, exit=True, file=2)
    try:
        task, job = unpack(pickled, files)
        _reset_peak_rss()
        started = time.perf_counter()
        outcome = _outcome(task, job, limits.megabytes)
        return Receipt(pickle.dumps(outcome), time.perf_counter() - started, _peak_rss())
    finally:
        faulthandler.cancel_dump_traceback_later()


def _outcome(task: Callable[[Any], Any], job: Any, megabytes: int) -> tuple[Any, AutoAxiomError | None]:
    try:
        with memory_limit(megabytes):
            return task(job), None
    except AutoAxiomError as error:
        return None, error
    except MemoryError:
        return None, MemoryLimitError(
            f"it needs more than the {megabytes:,} MB of memory that a task may take"
        )


@contextmanager
def memory_limit(megabytes: int) -> Iterator[None]:
    """Only Linux tells the size of a process's data, and only Linux holds it to a limit."""
    before = soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux":
        limit = psutil.Process().memory_info().data + megabytes * 2**20
        resource.setrlimit(
            resource.RLIMIT_DATA, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard)
        )
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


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
