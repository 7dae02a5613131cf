"""Running tasks on workers, shared fairly, with retries and deadlines."""

from __future__ import annotations

import itertools
import logging
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from autoaxiom_workers.calls import Call
from autoaxiom_workers.crew import Crew
from autoaxiom_workers.driver import Message
from autoaxiom_workers.errors import ClusterError, DeadlineError, StoppedError, TaskError
from autoaxiom_workers.fairness import PAUSE_SECONDS, Account, FairQueue
from autoaxiom_workers.link import Link
from autoaxiom_workers.nursery import Nursery
from autoaxiom_workers.tasks import Limits, Receipt

# A task that kills its worker is given up sooner than one that was only there when a node died.
ATTEMPTS = {"crashed": 4, "lost": 10}
RECONNECT_SECONDS = 2.0
# A search cannot be cut into short tasks. When no worker has come free for this long, a small job gets the
# spare one, which shares their cores.
STALLED_SECONDS = 1.0
# A task that takes longer there was not small after all, and goes back to wait for a regular worker.
SPARE_SECONDS = 30.0

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Task:
    function: Callable[[Any], Any]
    job: Any
    deadline: float
    account: Account[_Task]
    future: Future[Receipt] = field(default_factory=Future)
    mishaps: list[str] = field(default_factory=list)
    spare: bool = False  # where it was last sent

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "partial")

    @property
    def seconds(self) -> float:
        return min(self.deadline, SPARE_SECONDS) if self.spare else self.deadline


class Pool:
    """A local Ray with `workers` workers, or else the cluster whose head is at `address`.

    Ray starts in the background, and is started or joined again whenever it is lost. Tasks wait meanwhile.
    Each may take `megabytes` of memory. With a `nursery`, the workers are forked, and Ray is not used.
    """

    def __init__(
        self,
        address: str | None = None,
        workers: int | None = None,
        megabytes: int = 4096,
        nursery: Nursery | None = None,
    ) -> None:
        self.workers = 0
        self.error: ClusterError | None = None  # why Ray has never answered yet
        self._new_link: Callable[[], Link | Crew] = (
            partial(Crew, nursery, workers) if nursery else partial(Link, address, workers)
        )
        self._megabytes = megabytes
        self._lock = threading.Condition()
        self._queue: FairQueue[_Task] = FairQueue()
        self._sent: dict[int, _Task] = {}
        self._numbers = itertools.count()
        self._last_given = time.monotonic()  # when a regular worker last took a task
        self._shared = address is not None
        self._crowded = False  # whether other controllers hold the workers that we do not
        # A task to send, or None to cancel the one of that number.
        self._outbox: queue.SimpleQueue[tuple[Link | Crew, int, _Task | None] | None] = queue.SimpleQueue()
        self._link: Link | Crew | None = None
        self._connected_once = False
        self._reported = ""
        self._closed = threading.Event()
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._connect, self._dispatch)
        ]
        for thread in self._threads:
            thread.start()
        # Never joined: it may be waiting for a file from a database that hangs.
        threading.Thread(target=self._post, daemon=True).start()

    def open(self, head_start: float = 0) -> Account[_Task]:
        """An account has a fair share of the workers, until it is withdrawn.

        One with a head start, in seconds, is small: it goes first, and may use the spare worker.
        """
        with self._lock:
            return self._queue.open(head_start)

    def has_free_worker(self) -> bool:
        with self._lock:
            return self._free() > sum(len(account.waiting) for account in self._queue.accounts)

    def submit(
        self, account: Account[_Task], function: Callable[[Any], Any], job: Any, deadline: float
    ) -> Future[Receipt]:
        """Run a pure, module-level function on a job. It is ended after `deadline` seconds.

        The job is pickled when its turn comes, so that waiting costs no memory. It must not change meanwhile.
        """
        task = _Task(function, job, deadline, account)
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
                    self._outbox.put((self._link, number, None))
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
        self._outbox.put(None)
        for thread in self._threads:
            thread.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _dispatch(self) -> None:
        """No more tasks are sent than there are workers, so that the order stays ours."""
        with self._lock:
            while not self._closed.is_set():
                if self._link and self.workers and (task := self._next(time.monotonic())):
                    self._sent[number := next(self._numbers)] = task
                    self._outbox.put((self._link, number, task))
                else:
                    self._lock.wait(PAUSE_SECONDS / 2)

    def _free(self) -> int:
        return self.workers - sum(not task.spare for task in self._sent.values())

    def _next(self, now: float) -> _Task | None:
        stalled = self._crowded or (self._free() <= 0 and now - self._last_given > STALLED_SECONDS)
        spare_is_free = not any(task.spare for task in self._sent.values())
        if stalled and spare_is_free and (task := self._queue.take_small(now)):
            task.spare = True
        elif task := self._queue.take(self._free(), now):
            task.spare, self._last_given = False, now
        return task

    def _post(self) -> None:
        """One task at a time is pickled and has its files read, outside the lock."""
        while letter := self._outbox.get():
            link, number, task = letter
            if task is None:
                link.send("cancel", number)
                continue
            try:
                call = Call(task.function, task.job)
                for file, part in call.parts():
                    link.send("part", number, file, part)
                link.send("run", number, call.pickled, Limits(task.seconds, self._megabytes), task.spare)
            except Exception as error:  # noqa: BLE001 - it is raised to whoever waits for the task
                link.send("cancel", number)
                self._receive(("unsent", number, error))

    def _connect(self) -> None:
        while True:
            with self._lock:
                if self._closed.is_set():
                    return
                link = self._link = self._new_link()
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
                self._crowded = self._shared and message[2] == 0 and self._free() > 0
                self._reported = ""
            elif message[1] in self._sent:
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
    elif kind == "unsent":
        task.future.set_exception(detail)
    elif kind == "crashed" and task.seconds < task.deadline and seconds >= task.seconds:
        # It outstayed its time on the spare worker.
        task.account.small = False
        task.account.waiting.appendleft(task)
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
