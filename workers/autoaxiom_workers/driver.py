"""The program that holds the connection to Ray, on behalf of a pool.

Ray ends a driver whose node or head dies, and a local Ray inherits its driver's environment. Keeping the
driver in its own process lets the controller outlive Ray, and keep its keys to itself.

For each task it receives any number of ("part", number, file, bytes), then ("run", number, call, limits,
spare), and perhaps ("cancel", number). It sends ("workers", count, idle), ("refused", reason), and for each
task one of ("done", number, receipt), ("crashed", number, reason), ("lost", number, reason) and
("broke", number, traceback).
"""

from __future__ import annotations

import os
import queue
import shutil
import sys
import threading
import time
from collections import defaultdict
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import psutil

from autoaxiom.errors import AutoAxiomError
from autoaxiom_workers import cluster
from autoaxiom_workers.calls import Delivery
from autoaxiom_workers.processes import end_family, has_ended
from autoaxiom_workers.tasks import Limits, perform

Message = tuple[Any, ...]

# How long a driver may take to tell a shared cluster that it is leaving.
FAREWELL_SECONDS = 3.0


class Driver:
    def __init__(self, pool: Connection, folder: str, address: str, workers: int | None) -> None:
        self._pool, self._folder, self._address, self._workers = pool, folder, address, workers
        # Ray calls back on its own threads, which must not block, so everything goes through here.
        self._inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._references: dict[int, Any] = {}
        self._deliveries: dict[int, Delivery] = defaultdict(Delivery)

    def serve(self) -> NoReturn:
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            if self._address:
                cluster.join_as_driver(self._address, self._folder)
            else:
                cluster.start_local(self._workers, self._folder)
        except (AutoAxiomError, ConnectionError) as error:
            self._send("refused", str(error))
            self._leave()
        import ray

        threading.Thread(target=self._watch, args=(psutil.Process().children(),), daemon=True).start()
        # The pool counts the retries, so Ray makes none.
        regular = ray.remote(num_cpus=1, max_retries=0)(perform)
        spare = regular.options(num_cpus=0, resources={cluster.SPARE: 1})
        while True:
            match self._inbox.get():
                case "part", number, file, part:
                    self._deliveries[number].add(file, part)
                case "run", number, call, limits, is_spare:
                    self._start(number, spare if is_spare else regular, call, limits)
                case "cancel", number if number in self._references:
                    ray.cancel(self._references[number], force=True)
                case "cancel", number:
                    self._deliveries.pop(number, None)
                case "ended", number:
                    self._send(*self._outcome(number))
                case "workers", count, idle:
                    self._send("workers", count, idle)
                case ("leave",):
                    ray.shutdown()
                    self._leave()

    def _start(self, number: int, remote: Any, call: bytes, limits: Limits) -> None:
        files = self._deliveries.pop(number, Delivery()).files()
        self._references[number] = reference = remote.remote(call, files, limits)
        reference.future().add_done_callback(lambda _: self._inbox.put(("ended", number)))

    def _outcome(self, number: int) -> Message:
        import ray

        try:
            return "done", number, ray.get(self._references.pop(number))
        except ray.exceptions.RayTaskError as error:
            return "broke", number, str(error)
        except ray.exceptions.WorkerCrashedError:
            return "crashed", number, "its process died"
        except ray.exceptions.OutOfMemoryError:
            return "crashed", number, "its machine ran out of memory"
        except ray.exceptions.RayError as error:
            return "lost", number, f"Ray lost it ({type(error).__name__})"

    def _listen(self) -> None:
        # The pipe closes however the controller ends, `kill -9` included.
        with suppress(EOFError, OSError):
            while True:
                self._inbox.put(self._pool.recv())
        if self._address:
            self._inbox.put(("leave",))
            time.sleep(FAREWELL_SECONDS)
        self._leave()

    def _watch(self, services: list[psutil.Process]) -> None:
        """Report how many workers there are. Leave if one of Ray's services dies: the pool starts anew."""
        threading.Thread(target=self._count_workers, daemon=True).start()
        while not any(map(has_ended, services)):
            time.sleep(0.5)
        self._leave()

    def _count_workers(self) -> None:
        import ray

        while True:
            counts = (
                int(found.get("CPU", 0)) for found in (ray.cluster_resources(), ray.available_resources())
            )
            self._inbox.put(("workers", *counts))
            time.sleep(1)

    def _send(self, *message: Any) -> None:
        with suppress(OSError):  # the listener sees the closed pipe too
            self._pool.send(message)

    def _leave(self) -> NoReturn:
        end_family(psutil.Process())
        shutil.rmtree(self._folder, ignore_errors=True)
        os._exit(0)


if __name__ == "__main__":
    descriptor, folder, address, workers = sys.argv[1:]
    os.set_inheritable(int(descriptor), False)
    Driver(Connection(int(descriptor)), folder, address, int(workers) or None).serve()
