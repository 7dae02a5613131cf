"""A command's own workers. It lives for seconds, and starting Ray would take a third of them."""

from __future__ import annotations

import queue
import threading
from collections.abc import Iterator
from typing import Any

from autoaxiom.processes import usable_cores
from autoaxiom_workers.driver import Message
from autoaxiom_workers.nursery import Nursery, Worker


class Crew:
    """Answers a pool as a `Link` to Ray does. A worker is forked whenever a task finds none idle."""

    def __init__(self, nursery: Nursery, workers: int | None) -> None:
        self._nursery, self._lock = nursery, threading.Lock()
        self._idle: list[Worker] = []
        self._receiving: dict[int, Worker] = {}  # by their tasks' numbers
        self._running: dict[int, Worker] = {}
        self._inbox: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        count = workers or usable_cores()
        self._inbox.put(("workers", count, count))

    def send(self, *message: Any) -> None:
        match message:
            case "part", number, file, part:
                self._receiver(number).deliver(file, part)
            case "run", number, call, limits, _:
                worker = self._receiver(number)
                with self._lock:
                    self._running[number] = self._receiving.pop(number)
                worker.start(call, limits)
                threading.Thread(target=self._await, args=(number, worker), daemon=True).start()
            case "cancel", number:
                with self._lock:
                    doomed = self._receiving.pop(number, None) or self._running.pop(number, None)
                if doomed:
                    doomed.end()

    def messages(self) -> Iterator[Message]:
        return iter(self._inbox.get, None)

    def hang_up(self) -> None:
        self._inbox.put(None)

    def close(self) -> str:
        """The workers end with their nursery."""
        return ""

    def _receiver(self, number: int) -> Worker:
        with self._lock:
            if number not in self._receiving:
                self._receiving[number] = self._idle_worker() or self._nursery.fork()
            return self._receiving[number]

    def _idle_worker(self) -> Worker | None:
        """The death of one that had no task is not held against the next task."""
        while self._idle:
            if not (worker := self._idle.pop()).has_died:
                return worker
            worker.end()
        return None

    def _await(self, number: int, worker: Worker) -> None:
        kind, detail = worker.outcome()
        with self._lock:
            was_cancelled = self._running.pop(number, None) is None
            if kind in ("done", "broke") and not was_cancelled:
                self._idle.append(worker)
        self._inbox.put((kind, number, detail))
