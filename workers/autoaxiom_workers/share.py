"""One experiment's use of the pool."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, NamedTuple, Self, TypeVar

from autoaxiom_workers.errors import StoppedError
from autoaxiom_workers.pool import Pool
from autoaxiom_workers.tasks import Receipt

Job = TypeVar("Job")
Answer = TypeVar("Answer")

# Tasks that `map` has out for each worker. A waiting one costs 2 KB, and a job may have 100,000.
MAX_AHEAD = 64


class Usage(NamedTuple):
    seconds: float = 0.0
    peak_rss_bytes: int = 0


class Share:
    """A `Runner` on Ray that meters its tasks. Any thread may use it, or close it."""

    def __init__(self, pool: Pool, deadline: float, head_start: float = 0) -> None:
        self.pool, self._deadline, self._account = pool, deadline, pool.open(head_start)
        self._usage, self._metering = Usage(), threading.Lock()
        self._closed = threading.Event()

    @property
    def workers(self) -> int:
        return self.pool.workers

    def map(self, task: Callable[[Job], Answer], jobs: Iterable[Job]) -> list[Answer]:
        answers: list[Answer] = []
        out: deque[Future[Receipt]] = deque()
        for job in jobs:
            if len(out) >= MAX_AHEAD * max(self.pool.workers, 1):
                answers.append(self.collect(out.popleft()))
            out.append(self.submit(task, job))
        return answers + [self.collect(future) for future in out]

    def submit(self, task: Callable[[Job], Any], job: Job, *, extra_seconds: float = 0) -> Future[Receipt]:
        """`extra_seconds` puts the deadline off, for a job that was granted time of its own."""
        return self.pool.submit(self._account, task, job, self._deadline + extra_seconds)

    def collect(self, future: Future[Receipt], timeout: float | None = None) -> Any:
        """Wait for a task's answer, and count what it used."""
        receipt = future.result(timeout)
        with self._metering:
            seconds, peak = self._usage
            self._usage = Usage(seconds + receipt.seconds, max(peak, receipt.peak_rss_bytes))
        return receipt.answer()

    def is_starved(self) -> bool:
        """Whether it has tasks, and no worker for any of them."""
        return self._account.is_starved()

    def take_usage(self) -> Usage:
        """What the tasks collected since the last call used."""
        with self._metering:
            usage, self._usage = self._usage, Usage()
        return usage

    def checkpoint(self, wait: float = 0) -> None:
        """Raise if the share is closed, now or within `wait` seconds."""
        if self._closed.wait(wait):
            raise StoppedError("the work was stopped")

    def close(self) -> None:
        self._closed.set()
        self.pool.withdraw(self._account)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
