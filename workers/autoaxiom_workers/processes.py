"""Ending processes that we started."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil


def has_ended(process: psutil.Process) -> bool:
    """A zombie counts: in a container, nothing may ever collect it."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def end_all(processes: Sequence[psutil.Process]) -> None:
    """Kill them and wait. Tasks are pure and Ray stores nothing of ours, so nothing is lost."""
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + 5
    while not all(map(has_ended, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)


def end_family(head: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        end_all([head, *head.children(recursive=True)])


def end_session(leader: int) -> None:
    """All that began in the session of this process id, whether or not their parents live."""
    end_all([process for process in psutil.process_iter() if _session_of(process.pid) == leader])


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None
