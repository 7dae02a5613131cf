"""Ending processes that we started."""

from __future__ import annotations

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
