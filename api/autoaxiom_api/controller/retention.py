"""Deleting what is older than AUTOAXIOM_RETENTION_DAYS. Several controllers may do so at once."""

from __future__ import annotations

import logging
import threading
from contextlib import suppress
from datetime import timedelta

from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.store.columns import now
from autoaxiom_api.store.store import Store

SWEEP_SECONDS = 60.0

log = logging.getLogger(__name__)


class Retention:
    """Sweeps now and every minute, until `stop`."""

    def __init__(self, store: Store, days: float) -> None:
        self._store, self._kept = store, timedelta(days=days)
        self._stopped = threading.Event()
        threading.Thread(target=self._loop, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _loop(self) -> None:
        while not self._stopped.is_set():
            deleted = 0
            with suppress(UnavailableError):  # the scheduler reports an outage
                deleted = self._store.sweep(now() - self._kept)
            if deleted:
                log.info("Deleted %d experiments and data sets that were past their retention", deleted)
            else:
                self._stopped.wait(SWEEP_SECONDS)
