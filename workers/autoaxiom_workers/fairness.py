"""Whose task runs next: fair queueing by workers' time. It keeps no clock and no lock of its own."""

from __future__ import annotations

from collections import deque
from typing import Generic, TypeVar

Task = TypeVar("Task")

# How far an account that was idle can fall behind, and so how long it can then go first.
CREDIT_SECONDS = 30.0
# An evolution pauses between its stages. Its worker waits this long for it, or else each stage
# would queue behind one of a large job's long tasks.
PAUSE_SECONDS = 0.25
# The wait wastes a worker, so it is only for an account that is this far behind.
BEHIND_SECONDS = 0.5


class Account(Generic[Task]):
    """One experiment's tasks, and the time that they have had."""

    def __init__(self, used: float, small: bool) -> None:
        self.used, self.small = used, small
        self.waiting: deque[Task] = deque()
        self.running: dict[Task, float] = {}  # when each began
        self.last_ended = -float("inf")

    def usage(self, now: float) -> float:
        return self.used + sum(now - began for began in self.running.values())

    def begin(self, now: float) -> Task:
        task = self.waiting.popleft()
        self.running[task] = now
        return task

    def is_starved(self) -> bool:
        return bool(self.waiting) and not self.running

    def is_pausing(self, now: float) -> bool:
        return not self.waiting and not self.running and now - self.last_ended < PAUSE_SECONDS


class FairQueue(Generic[Task]):
    def __init__(self) -> None:
        self.accounts: list[Account[Task]] = []
        # The time that an account would have had by now, with an equal share from the start.
        self._par = 0.0

    def open(self, head_start: float = 0) -> Account[Task]:
        """A small job has a head start, or it would queue behind one task of every large job."""
        self.accounts.append(Account(self._par - head_start, small=head_start > 0))
        return self.accounts[-1]

    def put(self, account: Account[Task], task: Task) -> None:
        account.used = max(account.used, self._par - CREDIT_SECONDS)
        account.waiting.append(task)

    def take(self, free: int, now: float) -> Task | None:
        """The next task for one of `free` workers, from the account that has had least."""
        waiting = [account for account in self.accounts if account.waiting]
        if not waiting:
            return None
        first = min(waiting, key=lambda account: (account.usage(now), len(account.running)))
        behind = first.usage(now) - BEHIND_SECONDS
        if free <= sum(account.is_pausing(now) and account.used < behind for account in self.accounts):
            return None
        return first.begin(now)

    def take_small(self, now: float) -> Task | None:
        """The next task of a small job that has no worker."""
        waiting = (account for account in self.accounts if account.small and account.is_starved())
        first = min(waiting, key=lambda account: account.used, default=None)
        return None if first is None else first.begin(now)

    def end(self, account: Account[Task], task: Task, now: float) -> float:
        """Charge for a task that has ended, and give its seconds."""
        busy = sum(bool(other.waiting or other.running) for other in self.accounts)
        seconds = now - account.running.pop(task)
        account.used += seconds
        account.last_ended = now
        self._par += seconds / max(busy, 1)
        return seconds
