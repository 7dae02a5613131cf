"""A real `autoaxiom serve`, on a free port of loopback."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.commands import PROGRAM


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    log: Path


@contextmanager
def serving(environment=None, *options):
    """The server, with these variables added to the environment. SIGTERM ends it."""
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        process = subprocess.Popen(
            [PROGRAM, "serve", "--port", "0", *map(str, options)],
            env=os.environ | (environment or {}),
            stdout=output,
            stderr=output,
        )
        try:
            deadline = time.monotonic() + 300
            while not (announced := re.search(r"Serving on (http://\S+) ", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield Server(announced[1], process, log)
        finally:
            process.terminate()
            try:
                process.wait(60)
            finally:
                process.kill()


def peak_mb(pid):
    """The most memory that a process has held, on Linux."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
