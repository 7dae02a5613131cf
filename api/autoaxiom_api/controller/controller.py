"""The controller: the one way in, for the commands and the routes alike."""

from __future__ import annotations

import json
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, Self, TypeVar

from autoaxiom.errors import InputError
from autoaxiom.language.parser import parse_law
from autoaxiom_api.controller.admission import admit, continued
from autoaxiom_api.controller.inputs import domain_of
from autoaxiom_api.controller.scheduler import Scheduler
from autoaxiom_api.controller.specs import Spec, VerifySpec
from autoaxiom_api.errors import TooLargeError, UnavailableError
from autoaxiom_api.settings import Settings
from autoaxiom_api.store.store import Idempotency, Store
from autoaxiom_api.views import FINISHED, Dataset, Event, Experiment
from autoaxiom_workers import jobs
from autoaxiom_workers.pool import Pool
from autoaxiom_workers.share import Share

Job = TypeVar("Job")
Answer = TypeVar("Answer")

FOLLOW_SECONDS = 0.1
# How long `compute` waits for a free worker, beyond the task's own time.
PATIENCE_SECONDS = 60.0


class Controller:
    """Takes experiments at any time, and runs them inside `running`. Any thread may call it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = Store(settings.database)
        self._pool: Pool | None = None
        self._scheduler: Scheduler | None = None

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, spec: Spec, *, idempotency_key: str | None = None) -> Experiment:
        """Check a spec and queue it. Once this returns, the experiment will finish."""
        admitted, idempotency = admit(self.store, spec), None
        if idempotency_key is not None:
            request = spec.model_dump(mode="json", exclude_defaults=True) | {"kind": spec.kind}
            idempotency = Idempotency(idempotency_key, json.dumps(request, sort_keys=True))
        experiment = self.store.submit(
            admitted.spec.model_dump(mode="json"),
            subject=admitted.subject,
            total=admitted.steps,
            builtin=admitted.builtin,
            idempotency=idempotency,
            max_queued=self.settings.max_queued,
        )
        return self._woken(experiment)

    def cancel(self, experiment_id: str) -> Experiment:
        return self.store.cancel(experiment_id)

    def resume(self, experiment_id: str) -> Experiment:
        return self._woken(self.store.resume(experiment_id))

    def add_dataset(self, content: bytes, filename: str) -> Dataset:
        """Keep a table or a series. It is read when an experiment names it, with that one's options."""
        if not content:
            raise InputError("the data set is empty")
        if len(content) > self.settings.max_dataset_mb * 2**20:
            raise TooLargeError(f"a data set can be at most {self.settings.max_dataset_mb} MB")
        return self.store.add_dataset(content, filename)

    @contextmanager
    def running(self, only: Collection[str] | None = None) -> Iterator[Self]:
        """Start or join Ray, and run the experiments in `only`, or else all, in the background.

        On the way out, unfinished ones go back to the queue, and every process that was started is ended.
        """
        with Pool(self.settings.ray_address, self.settings.workers) as pool:
            self._pool, self._scheduler = pool, Scheduler(self.store, pool, self.settings, only)
            try:
                yield self
            finally:
                self._scheduler.stop()
                self._pool = self._scheduler = None

    def run(self, experiment_id: str, on_event: Callable[[Event], None] | None = None) -> Experiment:
        """Run one experiment to its end. If another controller has it, follow it there.

        SIGTERM is taken as Ctrl-C. After either, the experiment can be resumed.
        """
        with ExitStack() as stack:
            if self.store.status(experiment_id) not in FINISHED:
                if threading.current_thread() is threading.main_thread():
                    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
                    stack.callback(signal.signal, signal.SIGTERM, previous)
                stack.enter_context(self.running(only=[experiment_id]))
            for event in self.follow(experiment_id):
                if on_event:
                    on_event(event)
        return self.store.experiment(experiment_id)

    def follow(self, experiment_id: str, after: int = 0) -> Iterator[Event]:
        """An experiment's events until it has finished, through any outage of the database."""
        while True:
            with suppress(UnavailableError):
                while events := self.store.news(experiment_id, after):
                    yield from events
                    after = events[-1].id
                if events is None:
                    return
            self.check()
            time.sleep(FOLLOW_SECONDS)

    def check(self) -> None:
        """Raise if this controller can no longer run what it has claimed."""
        if self._pool and self._pool.error:
            raise self._pool.error
        if self._scheduler and not self._scheduler.is_alive():
            raise UnavailableError("the scheduler has stopped: its error is in the log")

    def verify(self, spec: VerifySpec) -> dict[str, Any]:
        spec = continued(self.store, spec)
        domain = domain_of(self.store, spec)
        law = domain.law if spec.law is None else parse_law(spec.law, "law")
        return self.compute(jobs.verification, (domain, law), seconds=120)

    def compute(self, task: Callable[[Job], Answer], job: Job, *, seconds: float = 60) -> Answer:
        """Run a pure, module-level function on a worker, and wait for its answer."""
        if self._pool is None or self._pool.error:
            raise UnavailableError("this controller has no workers")
        with Share(self._pool, seconds) as share:
            try:
                answer: Answer = share.collect(share.submit(task, job), seconds + PATIENCE_SECONDS)
            except TimeoutError:
                raise UnavailableError("no worker came free in time: try again later") from None
        return answer

    @property
    def workers(self) -> int:
        return self._pool.workers if self._pool else 0

    def readiness(self) -> dict[str, bool]:
        database = False
        with suppress(UnavailableError):
            self.store.ping()
            database = True
        scheduling = self._scheduler is not None and self._scheduler.is_alive()
        return {"database": database, "workers": scheduling and self.workers > 0}

    def _woken(self, experiment: Experiment) -> Experiment:
        if self._scheduler:
            self._scheduler.wake()
        return experiment
