"""What an experiment has while it runs: the store to read, a lease to write, and a share of the workers."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from autoaxiom_api.controller.workloads import Memory
from autoaxiom_api.settings import Settings
from autoaxiom_api.store.lease import Lease
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Cost
from autoaxiom_workers.share import Share

_RETRY_SECONDS = 0.5


@dataclass(frozen=True)
class Execution:
    store: Reader
    lease: Lease
    share: Share
    settings: Settings
    memory: Memory
    _short_of_memory: threading.Event = field(default_factory=threading.Event)

    @property
    def id(self) -> str:
        return self.lease.experiment.id

    def cost(self, **reported: Any) -> Cost:
        """What the library reported, with what the workers measured since the last call."""
        usage = self.share.take_usage()
        return Cost(**reported, task_seconds=usage.seconds, peak_rss_mb=usage.peak_rss_bytes / 2**20)

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        """Wait until the controller has so many bytes to spare, and keep them."""
        while not self.memory.borrow(size):
            self._short_of_memory.set()
            self.share.checkpoint(wait=_RETRY_SECONDS)
        self._short_of_memory.clear()
        try:
            yield
        finally:
            self.memory.give_back(size)

    def is_waiting(self) -> bool:
        return self.share.is_starved() or self._short_of_memory.is_set()
