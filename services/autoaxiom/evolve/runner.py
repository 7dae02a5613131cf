"""What an evolution needs from whoever runs it: somewhere to compute, and somewhere to keep replies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

Job = TypeVar("Job")
Answer = TypeVar("Answer")


class Runner(Protocol):
    def map(self, task: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
        """Run a pure, module-level function on each job, and give the answers in the jobs' order."""

    def checkpoint(self) -> None:
        """Raise if the run should stop. Called twice a second while waiting for a model."""


def workers_of(runner: Runner) -> int:
    """A runner that tells its `workers` lets several threads call `map` at once."""
    return max(getattr(runner, "workers", 1), 1)


class Replies(Protocol):
    """One experiment's model replies. Several threads may call it at once."""

    def get(self, key: str) -> dict[str, Any] | None: ...

    def put(self, key: str, reply: dict[str, Any]) -> None:
        """Return only once the reply is durable. It holds `model`, `tokens`, `usd` and `seconds`."""


class InProcess:
    """Runs tasks one after another, here."""

    def map(self, task: Callable[[Job], Answer], jobs: Sequence[Job]) -> list[Answer]:
        return [task(job) for job in jobs]

    def checkpoint(self) -> None:
        """Only Ctrl-C stops a run in this process."""


class RepliesInMemory:
    def __init__(self) -> None:
        self._replies: dict[str, dict[str, Any]] = {}

    def get(self, key: str) -> dict[str, Any] | None:
        return self._replies.get(key)

    def put(self, key: str, reply: dict[str, Any]) -> None:
        self._replies[key] = reply
