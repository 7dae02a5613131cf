"""Claiming experiments, keeping their leases alive, and running each on a thread."""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from collections.abc import Collection
from contextlib import suppress

from autoaxiom.errors import AutoAxiomError
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.kinds import handler
from autoaxiom_api.controller.specs import parse_spec
from autoaxiom_api.controller.workloads import SMALL_SECONDS, Memory, head_start
from autoaxiom_api.errors import LeaseLostError, UnavailableError
from autoaxiom_api.settings import Settings
from autoaxiom_api.store.lease import Lease
from autoaxiom_api.store.store import Store
from autoaxiom_workers.errors import StoppedError
from autoaxiom_workers.pool import Pool
from autoaxiom_workers.share import Share

POLL_SECONDS = 0.25
# A controller with no free worker leaves an experiment for this long, so that one with a free worker gets it.
DEFERENCE_SECONDS = 2 * POLL_SECONDS + 0.1
# One place in this many goes to the shortest small experiment, and the others to the oldest of any size.
SMALL_PLACES = 8
# An experiment that kills its controller must not do so to every next one for ever.
MAX_TAKEOVERS = 10

log = logging.getLogger(__name__)


class Scheduler:
    """Runs the experiments named in `only`, or else any, from now until `stop`."""

    def __init__(self, store: Store, pool: Pool, settings: Settings, only: Collection[str] | None) -> None:
        self._store, self._pool, self._settings, self._only = store, pool, settings, only
        self._holder = f"{socket.gethostname()}:{os.getpid()}"
        self._running: dict[Lease, tuple[Execution, threading.Thread]] = {}  # changed by the loop alone
        self._memory = Memory()
        self._ended: set[Lease] = set()
        self._in_small_places: set[Lease] = set()
        self._wake = threading.Event()
        self._stopping = False
        self._renewed = 0.0
        self._thread = threading.Thread(target=self._loop, daemon=True)
        self._thread.start()

    def wake(self) -> None:
        """Look at the queue now, and not at the next poll."""
        self._wake.set()

    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """Stop the tasks, and put their experiments back in the queue."""
        self._stopping = True
        self.wake()
        self._thread.join()
        for execution, _ in self._running.values():
            execution.share.close()
        with suppress(UnavailableError):  # then the leases expire by themselves
            for lease in self._running:
                with suppress(LeaseLostError):
                    lease.release()
        deadline = time.monotonic() + 2
        for _, thread in self._running.values():
            thread.join(max(deadline - time.monotonic(), 0))

    def _loop(self) -> None:
        outage = False
        while not self._stopping:
            self._wake.clear()
            try:
                self._tend()
                outage = False
            except UnavailableError as error:
                if not outage:
                    log.warning("Experiments wait, since %s", error)
                outage = True
            self._wake.wait(POLL_SECONDS)

    def _tend(self) -> None:
        while self._ended:
            del self._running[ended := self._ended.pop()]
            self._in_small_places.discard(ended)
        # The heartbeat is also how a cancellation arrives, so it comes at least once a second.
        if self._running and time.monotonic() - self._renewed > min(1.0, self._settings.lease_seconds / 4):
            self._renewed = time.monotonic()
            waiting = [lease for lease, (execution, _) in self._running.items() if execution.is_waiting()]
            for lost in self._store.renew(list(self._running), self._settings.lease_seconds, waiting=waiting):
                self._running[lost][0].share.close()
        if lease := self._claim():
            self._start(lease)

    def _claim(self) -> Lease | None:
        """A server without workers leaves the queue to others. A command claims its own while Ray starts."""
        places, serving = self._settings.max_running, self._only is None
        if len(self._running) >= places or (serving and not self._pool.workers):
            return None
        # An experiment that was just claimed has no task out yet, and is about to take a worker.
        free = len(self._running) < self._pool.workers and self._pool.has_free_worker()
        small_only = len(self._running) - len(self._in_small_places) >= places - places // SMALL_PLACES
        claimed = self._store.claim(
            self._holder,
            self._settings.lease_seconds,
            only=self._only,
            besides=[lease.experiment.id for lease in self._running],
            waited=DEFERENCE_SECONDS if serving and not free else 0,
            longest=SMALL_SECONDS if small_only else None,
        )
        if claimed and small_only:
            self._in_small_places.add(claimed)
        return claimed

    def _start(self, lease: Lease) -> None:
        share = Share(self._pool, self._settings.task_seconds, head_start(lease.experiment.estimated_seconds))
        execution = Execution(self._store, lease, share, self._settings, self._memory)
        thread = threading.Thread(target=self._run, args=(execution,), daemon=True)
        self._running[lease] = execution, thread
        thread.start()
        self.wake()

    def _run(self, execution: Execution) -> None:
        """Whatever interrupts an experiment, it is claimed again and goes on from what is stored."""
        try:
            with execution.share, suppress(StoppedError, LeaseLostError, UnavailableError):
                if (failure := _attempt(execution)) is not None:
                    execution.share.checkpoint()
                    execution.lease.fail(failure)
        finally:
            self._ended.add(execution.lease)
            self.wake()


def _attempt(execution: Execution) -> str | None:
    """Run an experiment to its end. Gives the reason if it failed."""
    if execution.lease.takeovers >= MAX_TAKEOVERS:
        return f"its controller was lost {MAX_TAKEOVERS} times in a row before it made any progress"
    try:
        spec = parse_spec(execution.lease.experiment.spec)
        handler(spec.kind).execute(execution, spec)
    except (StoppedError, LeaseLostError, UnavailableError):
        raise
    except AutoAxiomError as error:
        return str(error)
    except Exception as error:
        # A bug ends its own experiment, and not the service.
        log.exception("The experiment %s met a bug", execution.id)
        return f"a bug in AutoAxiom: {type(error).__name__}: {error}"
    return None
