"""What an experiment has while it runs: the store to read, a lease to write, and a share of the workers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from autoaxiom_api.store.lease import Lease
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Cost
from autoaxiom_workers.share import Share


@dataclass(frozen=True)
class Execution:
    store: Reader
    lease: Lease
    share: Share

    @property
    def id(self) -> str:
        return self.lease.experiment.id

    def cost(self, **reported: Any) -> Cost:
        """What the library reported, with what the workers measured since the last call."""
        usage = self.share.take_usage()
        return Cost(**reported, task_seconds=usage.seconds, peak_rss_mb=usage.peak_rss_bytes / 2**20)
