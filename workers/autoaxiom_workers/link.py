"""A pool's end of one driver process."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from autoaxiom_workers.cluster import scratch_folder, scrubbed
from autoaxiom_workers.driver import FAREWELL_SECONDS, Message
from autoaxiom_workers.processes import end_session


class Link:
    def __init__(self, address: str | None, workers: int | None) -> None:
        self._folder = scratch_folder()
        self._log = Path(self._folder.name, "driver.log").open("w+b")  # noqa: SIM115
        self._socket, theirs = socket.socketpair()
        self._pipe = Connection(os.dup(self._socket.fileno()))
        self._sending = threading.Lock()  # or a message could go to whatever took the closed descriptor
        arguments = [str(theirs.fileno()), self._folder.name, address or "", str(workers or 0)]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "autoaxiom_workers.driver", *arguments],
                pass_fds=[theirs.fileno()],
                env=scrubbed(os.environ),
                # Ray puts this folder on the workers' path, where a user's file could shadow a module.
                cwd=self._folder.name,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                # Ctrl-C goes to the controller alone, which then stops things in order.
                start_new_session=True,
            )

    def send(self, *message: Any) -> None:
        with self._sending, suppress(OSError):  # a dead driver shows as the end of `messages`
            self._pipe.send(message)

    def messages(self) -> Iterator[Message]:
        with suppress(EOFError, OSError):
            while True:
                yield self._pipe.recv()

    def hang_up(self) -> None:
        """Ask the driver to leave, and end `messages`. Any thread may call it."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> str:
        """Return once none of the driver's processes is left. Gives the last line that it printed."""
        self.hang_up()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(FAREWELL_SECONDS + 2)
        # A driver that was killed has not ended its descendants. They are still in its session.
        end_session(self._process.pid)
        self._process.wait()
        self._log.seek(0)
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        with self._sending:
            for resource in (self._log, self._pipe, self._socket):
                resource.close()
        self._folder.cleanup()
        return last_line
