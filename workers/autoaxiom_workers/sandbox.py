"""Processes beside the controller, in which a request's input is first read. They need no free worker.

When one is ended at its limit, the next is forked at once, and is as warm.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TypeVar

from autoaxiom_workers.calls import Call, Named
from autoaxiom_workers.errors import DeadlineError, MemoryLimitError
from autoaxiom_workers.nursery import Nursery, Worker
from autoaxiom_workers.tasks import Limits

Job = TypeVar("Job")
Answer = TypeVar("Answer")

# In processor time, so that a busy machine refuses what an idle one does. The clock is a backstop.
CPU_SECONDS = 1.0
# What a request has waited behind others is taken off its second, down to this, and a late one may bring
# only small files. So a line of hostile requests moves quickly, and what is cheap to refuse still is.
_LATE_SECONDS, _LATE_PARTS = 0.15, 2
_LIMITS = Limits(seconds=30, megabytes=512)
# Small requests have a lane of their own, so that they never wait for a large one.
LANES = 2
_PRELOADED = (
    *("autoaxiom_workers.examination", "autoaxiom.system.shards", "autoaxiom.evolve.presets"),
    *("autoaxiom.regress.fit", "autoaxiom.identification.problem", "openpyxl"),
)


class Sandbox:
    """Starts in the background, and again if it is killed. Any thread may call it."""

    def __init__(self) -> None:
        self._turns = [threading.Lock() for _ in range(LANES)]
        self._nursery = Nursery(Named(__name__, warm_up.__name__))
        self._readers = [self._nursery.fork() for _ in range(LANES)]

    def run(self, function: Callable[[Job], Answer], job: Job, *, large: bool, waited: float = 0) -> Answer:
        """Raises `DeadlineError` if the call passes a limit."""
        arrived = time.monotonic() - waited
        with self._turns[large]:
            seconds = max(CPU_SECONDS - (time.monotonic() - arrived), _LATE_SECONDS)
            _hand_over(self._readers[large], Call(function, job), seconds)
            kind, detail = self._readers[large].outcome()
            if kind in ("crashed", "lost"):
                self._readers[large] = self._nursery.fork()
        if kind == "crashed":
            raise DeadlineError(f"it takes more than {seconds:.2g} s to read")
        if kind == "lost":
            raise DeadlineError("its process was killed")
        if kind == "broke":
            raise RuntimeError(f"reading a request met a bug:\n{detail}")
        try:
            answer: Answer = detail.answer()
        except MemoryLimitError as error:
            raise DeadlineError(str(error)) from None
        return answer

    def wait(self) -> None:
        """Return once the imports are done."""
        with suppress(DeadlineError):
            self.run(bool, None, large=False)

    def close(self) -> None:
        self._nursery.close()


def warm_up() -> None:
    from autoaxiom.domains import load_domain

    for module in _PRELOADED:
        import_module(module)
    load_domain("queueing")  # builds the grammar and the table of units


def _hand_over(reader: Worker, call: Call, seconds: float) -> None:
    reader.drop_deliveries()  # of a call whose file could not be read to its end
    for sent, (file, part) in enumerate(call.parts()):
        if seconds <= _LATE_SECONDS and sent >= _LATE_PARTS:
            raise DeadlineError("other requests held it up")
        reader.deliver(file, part)
    reader.start(call.pickled, _LIMITS, seconds)
