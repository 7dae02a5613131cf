"""Ending the plant's process when it stops making progress, with a record of where it was."""

from __future__ import annotations

import faulthandler
import os
import time

from autoaxiom.errors import InputError

VARIABLE, _USUAL_SECONDS = "AUTOAXIOM_PLANT_SECONDS", 30.0
# Setting the timer starts a thread, so it is done this many times for each period at most.
_RENEWALS = 30


def patience() -> float:
    """The seconds that one call to a plant may take."""
    text = os.environ.get("AUTOAXIOM_PLANT_SECONDS") or str(_USUAL_SECONDS)
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 86_400:
        raise InputError(f"{VARIABLE} must be a number of seconds from 0 to 86400, not '{text}'")
    return float(text)


class Watchdog:
    """Its timer is a C thread, so it also ends a plant that is stuck in C. `record` is a file descriptor."""

    def __init__(self, record: int) -> None:
        self._record, self._seconds, self._parent, self._due = record, patience(), os.getppid(), 0.0
        faulthandler.enable(record)

    def beat(self, grace: float = 0.0) -> None:
        """Say that there is progress. The next beat may take `grace` seconds longer than usual."""
        if not grace and time.monotonic() < self._due:
            return
        if os.getppid() != self._parent:
            os._exit(0)
        self._due = 0.0 if grace else time.monotonic() + self._seconds / _RENEWALS
        faulthandler.dump_traceback_later(
            self._seconds * (1 + 1 / _RENEWALS) + grace, exit=True, file=self._record
        )

    def rest(self) -> None:
        faulthandler.cancel_dump_traceback_later()
        self._due = 0.0
