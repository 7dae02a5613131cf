"""Tasks that misbehave on purpose. Workers import them from here."""

import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

from autoaxiom.errors import SourceError


def surroundings(_):
    import numpy  # noqa: F401 - loads BLAS
    from threadpoolctl import threadpool_info

    return dict(os.environ), [pool["num_threads"] for pool in threadpool_info()]


def hold(megabytes):
    return len(b"x" * (megabytes * 2**20))


def refuse(line):
    raise SourceError("unknown symbol", "mine.axiom", line, 1)


def stick_in_c(marker):
    """Never returns, and keeps the GIL."""
    Path(marker).write_text(str(os.getpid()))
    while True:
        ctypes.PyDLL(None).pause()


def crash(job):
    """Dies the first `times` times. Each attempt leaves a mark."""
    marks, times = job
    with open(marks, "a") as file:
        file.write("x")
    if len(Path(marks).read_text()) <= times:
        os.kill(os.getpid(), signal.SIGKILL)
    return "survived"


def wait_for(gate):
    Path(f"{gate}.reached").touch()
    while not os.path.exists(gate):
        time.sleep(0.01)
    return "through"


_helpers = []


def keep_a_helper(scratch):
    """It removes its file once its input closes, as a plant's host does."""
    Path(scratch).touch()
    words = ["sh", "-c", 'read -r _; rm "$0"', scratch]
    _helpers.append(subprocess.Popen(words, stdin=subprocess.PIPE, start_new_session=True))
