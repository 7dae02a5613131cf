"""The controller: the one way in, for the commands and the routes alike."""

from __future__ import annotations

import io
import json
import signal
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import IO, Any, Self, TypeVar

from autoaxiom.errors import InputError
from autoaxiom_api.controller.admission import (
    admit,
    check_datasets,
    check_plant,
    continued,
    is_large,
)
from autoaxiom_api.controller.exports import Export, source_of
from autoaxiom_api.controller.inputs import domain_input, file_input
from autoaxiom_api.controller.retention import Retention
from autoaxiom_api.controller.scheduler import Scheduler
from autoaxiom_api.controller.specs import PreviewSpec, Spec, VerifySpec
from autoaxiom_api.controller.workloads import head_start
from autoaxiom_api.errors import NotFoundError, TooLargeError, UnavailableError
from autoaxiom_api.settings import Settings
from autoaxiom_api.store.store import Idempotency, Store
from autoaxiom_api.views import FINISHED, Dataset, Event, Experiment, Preview
from autoaxiom_workers import examination, jobs, previews
from autoaxiom_workers.errors import DeadlineError
from autoaxiom_workers.inputs import TableInput
from autoaxiom_workers.nursery import Nursery
from autoaxiom_workers.pool import Pool
from autoaxiom_workers.sandbox import Sandbox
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
        self._sandbox: Sandbox | None = None

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(self, spec: Spec, *, idempotency_key: str | None = None, waited: float = 0) -> Experiment:
        """Check a spec that has `waited` so many seconds, and queue it. It will then finish."""
        idempotency = None
        if idempotency_key is not None:
            request = spec.model_dump(mode="json", exclude_defaults=True) | {"kind": spec.kind}
            idempotency = Idempotency(idempotency_key, json.dumps(request, sort_keys=True))
        read = partial(self.read, large=is_large(spec), waited=waited)
        try:
            admitted = admit(self.store, self.settings, spec, read)
            experiment = self.store.submit(
                admitted.spec.model_dump(mode="json"),
                subject=admitted.subject,
                total=admitted.steps,
                builtin=admitted.builtin,
                estimated_seconds=admitted.seconds,
                uses=admitted.spec.datasets(),
                idempotency=idempotency,
                max_queued=self.settings.max_queued,
            )
        except NotFoundError as error:
            # It is a field that is wrong, and not the request's address.
            raise InputError(str(error)) from None
        return self._woken(experiment)

    def read(self, function: Callable[[Job], Answer], job: Job, *, large: bool, waited: float = 0) -> Answer:
        """Run a function that parses a user's input.

        A server does so in its sandbox, which raises `DeadlineError` past its limits. A command has only
        its own user to serve, and parses here.
        """
        if (sandbox := self._sandbox) is None:
            return function(job)
        return sandbox.run(function, job, large=large, waited=waited)

    def cancel(self, experiment_id: str) -> Experiment:
        return self.store.cancel(experiment_id)

    def resume(self, experiment_id: str) -> Experiment:
        return self._woken(self.store.resume(experiment_id))

    def add_dataset(self, content: bytes | IO[bytes], filename: str) -> Dataset:
        """Keep a table or a series. It is read when an experiment names it, with that one's options."""
        size = len(content) if isinstance(content, bytes) else content.seek(0, io.SEEK_END)
        if not size:
            raise InputError("the data set is empty")
        if size > self.settings.max_dataset_mb * 2**20:
            raise TooLargeError(f"a data set can be at most {self.settings.max_dataset_mb} MB")
        return self.store.add_dataset(content, filename)

    @contextmanager
    def running(self, only: Collection[str] | None = None, nursery: Nursery | None = None) -> Iterator[Self]:
        """Run the experiments in `only` in the background. Without it, serve all.

        A cluster is joined if there is one. If not, a server starts a local Ray, and a command forks its
        workers, from the `nursery` if it has started one.
        On the way out, unfinished ones go back to the queue, and every process that was started is ended.
        """
        settings = self.settings
        with ExitStack() as stack:
            stack.callback(self._forget_processes)
            forks = only is not None and settings.ray_address is None
            nursery = stack.enter_context(closing(nursery or Nursery())) if forks else None
            self._pool = stack.enter_context(
                Pool(settings.ray_address, settings.workers, settings.task_mb, nursery)
            )
            if only is None:
                self._sandbox = stack.enter_context(closing(Sandbox()))
                if settings.retention_days is not None:
                    stack.callback(Retention(self.store, settings.retention_days).stop)
            self._scheduler = Scheduler(self.store, self._pool, settings, only)
            stack.callback(self._scheduler.stop)
            yield self

    def warm_up(self) -> None:
        """Return once a request would not have to wait for imports."""
        if self._sandbox:
            self._sandbox.wait()

    def run(
        self,
        experiment_id: str,
        on_event: Callable[[Event], None] | None = None,
        nursery: Nursery | None = None,
    ) -> Experiment:
        """Run one experiment to its end. If another controller has it, follow it there.

        SIGTERM is taken as Ctrl-C. After either, the experiment can be resumed.
        """
        with ExitStack() as stack:
            if self.store.status(experiment_id) not in FINISHED:
                if threading.current_thread() is threading.main_thread():
                    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
                    stack.callback(signal.signal, signal.SIGTERM, previous)
                stack.enter_context(self.running([experiment_id], nursery))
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

    def checked(self, spec: VerifySpec) -> VerifySpec:
        """Complete, and naming only what a request may."""
        check_plant(spec, self.settings)
        spec = continued(self.store, spec)
        check_datasets(self.store, spec)
        return spec

    def verify(self, spec: VerifySpec) -> dict[str, Any]:
        spec = self.checked(spec)
        job, large = (domain_input(self.store, spec), spec.law), is_large(spec)
        with suppress(DeadlineError):  # a mistake should not have to wait for a worker
            self.read(examination.verification, job, large=large)
        return self.compute(jobs.verification, (*job, spec.strict, spec.effort), seconds=120, small=not large)

    def export(self, experiment_id: str, export: Export) -> str:
        """A finished experiment's law, formula or model, as source text."""
        return source_of(self.store, self.store.experiment(experiment_id), export, self.compute)

    def preview(self, dataset_id: str, reading: PreviewSpec) -> Preview:
        """An upload as an experiment would read it. One too long for the door waits for a worker."""
        dataset = self.store.dataset(dataset_id)
        source = TableInput(
            file_input(self.store, dataset_id), dataset.filename, reading.decimal, reading.sheet
        )
        task = previews.log if reading.read_as == "log" else previews.table
        try:
            return Preview(**self.read(task, source, large=True))
        except DeadlineError:
            return Preview(**self.compute(task, source, seconds=120, small=False))

    def compute(
        self, task: Callable[[Job], Answer], job: Job, *, seconds: float = 60, small: bool = True
    ) -> Answer:
        """Run a pure, module-level function on a worker, and wait for its answer."""
        if self._pool is None or self._pool.error:
            raise UnavailableError("this controller has no workers")
        with Share(self._pool, seconds, head_start(0 if small else None)) as share:
            try:
                answer: Answer = share.collect(share.submit(task, job), seconds + PATIENCE_SECONDS)
            except TimeoutError:
                raise UnavailableError("no worker came free in time: try again later") from None
        return answer

    @property
    def workers(self) -> int:
        return self._pool.workers if self._pool else 0

    def readiness(self) -> dict[str, bool]:
        database, room = False, True
        with suppress(UnavailableError):
            self.store.ping()
            database, room = True, self.store.has_room()
        scheduling = self._scheduler is not None and self._scheduler.is_alive()
        return {"database": database, "disk": room, "workers": scheduling and self.workers > 0}

    def _forget_processes(self) -> None:
        self._pool = self._scheduler = self._sandbox = None

    def _woken(self, experiment: Experiment) -> Experiment:
        if self._scheduler:
            self._scheduler.wake()
        return experiment
