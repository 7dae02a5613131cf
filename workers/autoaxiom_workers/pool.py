"""Running tasks on Ray's workers, shared fairly, with retries and deadlines."""

from __future__ import annotations

import itertools
import logging
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Self

from autoaxiom_workers.driver import Message
from autoaxiom_workers.errors import ClusterError, DeadlineError, StoppedError, TaskError
from autoaxiom_workers.fairness import PAUSE_SECONDS, Account, FairQueue
from autoaxiom_workers.link import Link
from autoaxiom_workers.tasks import Receipt

# A task that kills its worker is given up sooner than one that was only there when a node died.
ATTEMPTS = {"crashed": 4, "lost": 10}
RECONNECT_SECONDS = 2.0

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Task:
    name: str
    call: bytes
    deadline: float
    account: Account[_Task]
    future: Future[Receipt] = field(default_factory=Future)
    mishaps: list[str] = field(default_factory=list)


class Pool:
    """A local Ray with `workers` workers, or else the cluster whose head is at `address`.

    Ray starts in the background, and is started or joined again whenever it is lost. Tasks wait meanwhile.
    """

    def __init__(self, address: str | None = None, workers: int | None = None) -> None:
        self.workers = 0
        self.error: ClusterError | None = None  # why Ray has never answered yet
        self._target = address, workers
        self._lock = threading.Condition()
        self._queue: FairQueue[_Task] = FairQueue()
        self._sent: dict[int, _Task] = {}
        self._numbers = itertools.count()
        self._link: Link | None = None
        self._connected_once = False
        self._reported = ""
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._connect, self._dispatch)
        ]
        for thread in self._threads:
            thread.start()

    def open(self) -> Account[_Task]:
        """An account has a fair share of the workers, until it is withdrawn."""
        with self._lock:
            return self._queue.open()

    def submit(
        self, account: Account[_Task], function: Callable[[Any], Any], job: Any, deadline: float
    ) -> Future[Receipt]:
        """Run a pure, module-level function on a job. It is ended after `deadline` seconds."""
        task = _Task(
            getattr(function, "__name__", "partial"), pickle.dumps((function, job)), deadline, account
        )
        with self._lock:
            if self._closed.is_set() or account not in self._queue.accounts:
                raise StoppedError("the work was stopped")
            self._queue.put(account, task)
            self._lock.notify()
        return task.future

    def withdraw(self, account: Account[_Task]) -> None:
        """Drop an account's waiting tasks, and kill its running ones."""
        with self._lock:
            if account not in self._queue.accounts:
                return
            self._queue.accounts.remove(account)
            for task in (*account.waiting, *account.running):
                task.future.set_exception(StoppedError("the work was stopped"))
            for number, task in self._sent.items():
                if task.account is account and self._link:
                    self._link.send("cancel", number)
            self._lock.notify()

    def close(self) -> None:
        """Return once no process of ours is left."""
        with self._lock:
            self._closed.set()
            for account in list(self._queue.accounts):
                self.withdraw(account)
            if self._link:
                self._link.hang_up()
            self._lock.notify()
        for thread in self._threads:
            thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _dispatch(self) -> None:
        """Ray is sent no more tasks than it has workers, so that the order stays ours."""
        with self._lock:
            while not self._closed.is_set():
                free = self.workers - len(self._sent)
                if self._link and (task := self._queue.take(free, time.monotonic())):
                    self._sent[number := next(self._numbers)] = task
                    self._link.send("run", number, task.call, task.deadline)
                else:
                    self._lock.wait(PAUSE_SECONDS / 2 if free > 0 else None)

    def _connect(self) -> None:
        while True:
            with self._lock:
                if self._closed.is_set():
                    return
                link = self._link = Link(*self._target)
            refusal = ""
            for message in link.messages():
                if message[0] == "refused":
                    refusal = message[1]
                else:
                    self._receive(message)
            with self._lock:
                self._link, self.workers = None, 0
                for number in list(self._sent):
                    self._receive(("lost", number, "Ray itself stopped"))
            last_line = link.close()
            if not self._closed.is_set():
                self._report(refusal or last_line or "its driver died")
                self._closed.wait(RECONNECT_SECONDS)

    def _report(self, reason: str) -> None:
        if not self._connected_once:
            self.error = ClusterError(f"Ray could not be used: {reason}")
        if reason != self._reported:
            log.warning("Tasks wait for Ray: %s", reason)
        self._reported = reason

    def _receive(self, message: Message) -> None:
        with self._lock:
            if message[0] == "workers":
                if message[1] == 0 and (self.workers or not self._connected_once):
                    log.warning("The Ray cluster has no workers. Tasks wait until a node joins.")
                self.workers, self.error, self._connected_once = message[1], None, True
                self._reported = ""
            else:
                kind, number, detail = message
                task = self._sent.pop(number)
                seconds = self._queue.end(task.account, task, time.monotonic())
                if not task.future.done():
                    _settle(task, kind, detail, seconds)
            self._lock.notify()


def _settle(task: _Task, kind: str, detail: Any, seconds: float) -> None:
    if kind == "done":
        task.future.set_result(detail)
    elif kind == "broke":
        log.error("The task %s met a bug:\n%s", task.name, detail)
        last_line = detail.strip().rpartition("\n")[2]
        task.future.set_exception(TaskError(f"the task '{task.name}' met a bug: {last_line}"))
    elif kind == "crashed" and seconds >= task.deadline:
        message = f"the task '{task.name}' was ended at its deadline of {task.deadline:g} s"
        task.future.set_exception(DeadlineError(message))
    else:
        task.mishaps.append(kind)
        if task.mishaps.count(kind) < ATTEMPTS[kind]:
            task.account.waiting.appendleft(task)
        else:
            message = f"the task '{task.name}' crashed its worker {ATTEMPTS[kind]} times: {detail}"
            task.future.set_exception(TaskError(message))
