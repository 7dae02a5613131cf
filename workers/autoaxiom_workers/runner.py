"""Running a study's tasks on Ray, from a script or a notebook."""

from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Self, TypeVar

from autoaxiom_workers.pool import Pool
from autoaxiom_workers.share import Share

Job = TypeVar("Job")
Answer = TypeVar("Answer")

_POLL_SECONDS = 0.5


class RayRunner:
    """For `Study(domain, runner=RayRunner())`.

    It joins the cluster at `address`, or at RAY_ADDRESS. With neither, it starts a Ray on loopback, with
    `workers` workers or one for each core. A task is ended after `task_seconds`. Ray ends on `close`,
    at the end of a `with` block, or with the program.
    """

    def __init__(
        self, address: str | None = None, workers: int | None = None, task_seconds: float = 3600
    ) -> None:
        self._pool, self._deadline = Pool(address or os.environ.get("RAY_ADDRESS"), workers), task_seconds
        self.close = weakref.finalize(self, self._pool.close)

    @property
    def workers(self) -> int:
        return self._pool.workers

    def map(self, task: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
        # A share of its own, so that an interrupt takes these tasks with it.
        with Share(self._pool, self._deadline) as share:
            futures = [share.submit(task, job) for job in jobs]
            while wait(futures, _POLL_SECONDS).not_done:
                self.checkpoint()
            return [share.collect(future) for future in futures]

    def checkpoint(self) -> None:
        if self._pool.error:
            raise self._pool.error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
