"""Ending processes that we started."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress

import psutil

_DYING_SECONDS, _TIDYING_SECONDS = 5.0, 1.0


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
    _wait_for(processes, _DYING_SECONDS)


def end_family(head: psutil.Process) -> None:
    """Those with sessions of their own, such as a plant's host, get a moment to remove their files.

    They leave once their parents have. This process is spared, if it is the head.
    """
    family = []
    with suppress(psutil.NoSuchProcess):
        family = [head] * (head.pid != os.getpid()) + head.children(recursive=True)
    apart = [member for member in family if member is not head and _session_of(member.pid) == member.pid]
    end_all([member for member in family if member not in apart])
    _wait_for(apart, _TIDYING_SECONDS)
    end_all(apart)


def end_session(leader: int) -> None:
    """All that began in the session of this process id, whether or not their parents live."""
    end_all([process for process in psutil.process_iter() if _session_of(process.pid) == leader])


def _wait_for(processes: Sequence[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not all(map(has_ended, processes)) and time.monotonic() < deadline:
        time.sleep(0.01)


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except OSError:
        return None
