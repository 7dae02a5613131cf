"""A process that does the imports once, and forks workers that are as warm as itself.

It has none of the controller's secrets, and it ends its workers when the controller ends, however that is.
"""

from __future__ import annotations

import gc
import itertools
import os
import shutil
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
from autoaxiom_workers.cluster import scratch_folder, scrubbed
from autoaxiom_workers.processes import end_family, end_session
from autoaxiom_workers.tasks import Limits, perform

# An order is a worker's number. With a socket it asks for that worker, and without one for its end.
_ORDER = struct.Struct("Q")


class Worker:
    """It runs one call at a time, and keeps its caches between them."""

    def __init__(self, lane: Connection, parent: _Parent, number: int) -> None:
        self._lane, self._parent, self._number = lane, parent, number
        parent.lanes.add(lane)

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
            is_own_fault = self._parent.is_alive()
            self.end()
            return ("crashed", "its process died") if is_own_fault else ("lost", "it was killed")
        return kind, detail

    @property
    def has_died(self) -> bool:
        """Asked of an idle worker, which has nothing else to say."""
        return self._lane.poll()

    def end(self) -> None:
        if self._parent.is_alive():
            self._parent.order(self._number)
            self._parent.lanes.discard(self._lane)
        else:
            self._parent.end()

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
            self._closed = True
            self._parent.end()


class _Parent:
    """The controller's end of one life of the nursery's process."""

    def __init__(self, warm_up: Named | None) -> None:
        self._folder = scratch_folder()
        self._orders, theirs = socket.socketpair()
        self._ordering = threading.Lock()  # or an order could go to whatever took the closed descriptor
        self._ending = threading.Lock()
        # Held open, since a worker whose lane closes leaves at once, and its helpers can then not be found.
        self.lanes: set[Connection] = set()
        names = [warm_up.module, warm_up.name] if warm_up else []
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *names],
                pass_fds=[theirs.fileno()],
                env=scrubbed(os.environ),
                cwd=self._folder.name,  # as on Ray, so that a plant finds the same files on both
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
        with self._ending:
            if self._orders.fileno() < 0:  # it was ended before, and its id may be another's by now
                return
            end_family(self._handle)
            # One that was killed has not ended its workers. They are still in its session.
            end_session(self._process.pid)
            self._process.wait()
            self._folder.cleanup()
            self.lanes.clear()
            with self._ordering:
                self._orders.close()


def _work(lane: Connection) -> NoReturn:
    # What a task prints, and the watchdog's traceback at a deadline, are not for the user's terminal.
    os.dup2(1, 2)
    os.register_at_fork(after_in_child=lane.close)  # or a task's own fork would hide this worker's death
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


def _obey(orders: socket.socket) -> None:
    """A worker is collected only when its end is ordered, so its process id cannot have passed to another."""
    workers: dict[int, int] = {}
    while True:
        order, lanes, *_ = socket.recv_fds(orders, _ORDER.size, 1)
        if not order:
            return
        (number,) = _ORDER.unpack(order)
        if lanes:
            with suppress(OSError):  # with no room for a process, the worker shows as dead
                workers[number] = _forked(lanes[0], orders)
            os.close(lanes[0])
        elif pid := workers.pop(number, None):
            end_family(psutil.Process(pid))
            os.waitpid(pid, 0)


def _forked(lane: int, orders: socket.socket) -> int:
    if (pid := os.fork()) == 0:
        orders.close()
        os.set_inheritable(lane, False)
        _work(Connection(lane))
    return pid


def _main(descriptor: str, *warm_up: str) -> NoReturn:
    folder = os.getcwd()
    gc.disable()  # the imports make no garbage worth the looking
    if warm_up:
        with suppress(Exception):  # the first task meets the same error, and reports it
            Named(*warm_up)()
    gc.freeze()  # a collection would copy every page that the forks share
    gc.enable()
    with suppress(ConnectionError):
        _obey(socket.socket(fileno=int(descriptor)))
    end_family(psutil.Process())
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    _main(*sys.argv[1:])
