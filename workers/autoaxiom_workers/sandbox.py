"""A process beside the controller, in which a request's input is first read. It needs no free worker.

A supervisor imports the parsers once, and forks the process that uses them. When that one is ended at its
limit, the next is forked at once, and is as warm.
"""

from __future__ import annotations

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypeVar

from autoaxiom_workers.calls import Call, Delivery
from autoaxiom_workers.cluster import scrubbed
from autoaxiom_workers.errors import DeadlineError, MemoryLimitError
from autoaxiom_workers.tasks import Limits, perform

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
        self._starting = threading.Lock()
        self._closed = False
        self._supervisor = _Supervisor()

    def run(self, function: Callable[[Job], Answer], job: Job, *, large: bool, waited: float = 0) -> Answer:
        """Raises `DeadlineError` if the call passes a limit."""
        arrived = time.monotonic() - waited
        with self._turns[large]:
            supervisor = self._supervisor
            seconds = max(CPU_SECONDS - (time.monotonic() - arrived), _LATE_SECONDS)
            try:
                answer: Answer = _ask(supervisor.lanes[large], Call(function, job), seconds)
            except (EOFError, OSError):
                self._replace(supervisor)
                raise DeadlineError("its process was killed") from None
        return answer

    def wait(self) -> None:
        """Return once the imports are done."""
        with suppress(DeadlineError):
            self.run(bool, None, large=False)

    def close(self) -> None:
        with self._starting:
            self._closed = True
            self._supervisor.end()

    def _replace(self, dead: _Supervisor) -> None:
        with self._starting:
            if self._supervisor is dead and not self._closed:
                dead.end()
                self._supervisor = _Supervisor()


class _Supervisor:
    def __init__(self) -> None:
        ours, theirs = zip(*(socket.socketpair() for _ in range(LANES)), strict=True)
        descriptors = [end.fileno() for end in theirs]
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *map(str, descriptors)],
            pass_fds=descriptors,
            env=scrubbed(os.environ),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        for end in theirs:
            end.close()
        self.lanes = [Connection(end.detach()) for end in ours]

    def end(self) -> None:
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def _ask(lane: Connection, call: Call, seconds: float) -> Any:
    lane.send(("begin",))  # drops the parts of a call whose file could not be read to its end
    for sent, (file, part) in enumerate(call.parts()):
        if seconds <= _LATE_SECONDS and sent >= _LATE_PARTS:
            raise DeadlineError("other requests held it up")
        lane.send(("part", file, part))
    lane.send(("run", call.pickled, seconds))
    match lane.recv():
        case "done", receipt:
            try:
                return receipt.answer()
            except MemoryLimitError as error:
                raise DeadlineError(str(error)) from None
        case "broke", trace:
            raise RuntimeError(f"reading a request met a bug:\n{trace}")
    raise DeadlineError(f"it takes more than {seconds:.2g} s to read")


def _serve(lane: Connection) -> NoReturn:
    """Exits with 0 when the controller has gone."""
    delivery = Delivery()
    with suppress(EOFError, OSError):
        while True:
            match lane.recv():
                case "part", file, part:
                    delivery.add(file, part)
                case "run", pickled, seconds:
                    lane.send(_attempt(pickled, delivery, seconds))
                    delivery = Delivery()
                case _:
                    delivery = Delivery()
    os._exit(0)


def _attempt(pickled: bytes, delivery: Delivery, seconds: float) -> tuple[str, Any]:
    signal.setitimer(signal.ITIMER_PROF, seconds)  # its signal is fatal, inside C code too
    try:
        return "done", perform(pickled, delivery.files(), _LIMITS)
    except Exception:  # noqa: BLE001 - the controller raises it
        return "broke", traceback.format_exc()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _supervise(lane: Connection) -> NoReturn:
    """Any end but at a limit may leave half a message in the lane, so the controller then starts anew."""
    while True:
        if (child := os.fork()) == 0:
            _serve(lane)
        if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGPROF:
            os._exit(0)
        with suppress(OSError):
            lane.send(("overran",))


def _main(descriptors: list[str]) -> NoReturn:
    from autoaxiom.domains import load_domain

    for module in _PRELOADED:
        import_module(module)
    load_domain("queueing")  # builds the grammar and the table of units
    gc.freeze()  # a collection would copy every page that the forks share
    lanes = [Connection(int(descriptor)) for descriptor in descriptors]
    # Each lane gets a supervisor of its own, and this process keeps the first.
    while len(lanes) > 1 and os.fork() != 0:
        lanes.pop().close()
    own = lanes.pop()
    for other in lanes:
        other.close()
    _supervise(own)


if __name__ == "__main__":
    _main(sys.argv[1:])
