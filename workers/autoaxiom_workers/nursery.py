"""A process that does the imports once, and forks workers that are as warm as itself.

It has none of the controller's secrets, and it ends its workers when the controller ends, however that is.
"""

from __future__ import annotations

import gc
import itertools
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import psutil

from autoaxiom_workers.calls import Delivery, Named
from autoaxiom_workers.cluster import scrubbed
from autoaxiom_workers.processes import end_all, end_family, end_session
from autoaxiom_workers.tasks import Limits, perform

# An order is a worker's number. With a socket it asks for that worker, and without one for its end.
_ORDER = struct.Struct("Q")


class Worker:
    """It runs one call at a time, and keeps its caches between them."""

    def __init__(self, lane: Connection, parent: _Parent, number: int) -> None:
        self._lane, self._parent, self._number = lane, parent, number

    def deliver(self, file: str, part: bytes) -> None:
        self._send("part", file, part)

    def drop_deliveries(self) -> None:
        self._send("drop")

    def start(self, call: bytes, limits: Limits, cpu_seconds: float = 0) -> None:
        """The worker dies after `cpu_seconds` of processor time, unless that is 0."""
        self._send("run", call, limits, cpu_seconds)

    def outcome(self) -> tuple[str, Any]:
        """Wait for ("done", receipt), ("broke", traceback), ("crashed", reason) or ("lost", reason)."""
        try:
            kind, detail = self._lane.recv()
        except (EOFError, OSError):
            self.end()
            return ("crashed", "its process died") if self._parent.is_alive() else ("lost", "it was killed")
        return kind, detail

    def end(self) -> None:
        self._parent.order(self._number)

    def _send(self, *message: Any) -> None:
        with suppress(OSError):  # a dead worker shows in `outcome`
            self._lane.send(message)


class Nursery:
    """Starts in the background with `warm_up`, and again if it is killed. Any thread may call it."""

    def __init__(self, warm_up: Named | None = None) -> None:
        self._warm_up, self._numbers, self._lock = warm_up, itertools.count(), threading.Lock()
        self._parent, self._closed = _Parent(warm_up), False

    def fork(self) -> Worker:
        """What is sent to the worker waits until it exists."""
        ours, theirs = socket.socketpair()
        with self._lock, theirs:
            if not (self._closed or self._parent.is_alive()):
                self._parent.end()
                self._parent = _Parent(self._warm_up)
            self._parent.order(number := next(self._numbers), theirs.fileno())
            return Worker(Connection(ours.detach()), self._parent, number)

    def close(self) -> None:
        """Return once none of its processes is left."""
        with self._lock:
            if not self._closed:
                self._closed = True
                self._parent.end()


class _Parent:
    """The controller's end of one life of the nursery's process."""

    def __init__(self, warm_up: Named | None) -> None:
        self._orders, theirs = socket.socketpair()
        self._ordering = threading.Lock()  # or an order could go to whatever took the closed descriptor
        names = [warm_up.module, warm_up.name] if warm_up else []
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *names],
                pass_fds=[theirs.fileno()],
                env=scrubbed(os.environ),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                # Ctrl-C goes to the controller alone, which then stops things in order.
                start_new_session=True,
            )
        self._handle = psutil.Process(self._process.pid)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def order(self, number: int, *lane: int) -> None:
        with self._ordering, suppress(OSError):
            if lane:
                socket.send_fds(self._orders, [_ORDER.pack(number)], lane)
            else:
                self._orders.sendall(_ORDER.pack(number))

    def end(self) -> None:
        end_family(self._handle)
        # One that was killed has not ended its workers. They are still in its session.
        end_session(self._process.pid)
        self._process.wait()
        with self._ordering:
            self._orders.close()


def _work(lane: Connection) -> NoReturn:
    # What a task prints, and the watchdog's traceback at a deadline, are not for the user's terminal.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    delivery = Delivery()
    try:
        while True:
            match lane.recv():
                case "part", file, part:
                    delivery.add(file, part)
                case "run", call, limits, cpu_seconds:
                    lane.send(_attempt(call, delivery, limits, cpu_seconds))
                    delivery = Delivery()
                case ("drop",):
                    delivery = Delivery()
    finally:
        os._exit(0)


def _attempt(call: bytes, delivery: Delivery, limits: Limits, cpu_seconds: float) -> tuple[str, Any]:
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # its signal is fatal, inside C code too
    try:
        return "done", perform(call, delivery.files(), limits)
    except Exception:  # noqa: BLE001 - the controller raises it
        return "broke", traceback.format_exc()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def _obey(orders: socket.socket) -> NoReturn:
    """A worker is collected only when its end is ordered, so its process id cannot have passed to another."""
    workers: dict[int, int] = {}
    with suppress(OSError):
        while True:
            order, lanes, *_ = socket.recv_fds(orders, _ORDER.size, 1)
            if not order:
                break
            (number,) = _ORDER.unpack(order)
            if lanes:
                workers[number] = _forked(lanes[0], orders)
            elif pid := workers.pop(number, None):
                end_family(psutil.Process(pid))
                os.waitpid(pid, 0)
    end_all(psutil.Process().children(recursive=True))
    os._exit(0)


def _forked(lane: int, orders: socket.socket) -> int:
    if (pid := os.fork()) == 0:
        orders.close()
        os.set_inheritable(lane, False)
        _work(Connection(lane))
    os.close(lane)
    return pid


if __name__ == "__main__":
    gc.disable()  # the imports make no garbage worth the looking
    if names := sys.argv[2:]:
        Named(*names)()
    gc.freeze()  # a collection would copy every page that the forks share
    gc.enable()
    _obey(socket.socket(fileno=int(sys.argv[1])))
