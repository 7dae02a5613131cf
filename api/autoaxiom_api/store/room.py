"""Whether the database can still grow. One on a full disk goes on answering reads."""

from __future__ import annotations

import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from autoaxiom_api.errors import ForbiddenError, UnavailableError

if TYPE_CHECKING:
    from autoaxiom_api.store.database import Database

# A database has room if it can grow by this much, which is several evolutions' worth.
_ROOM_KB = 1024
# How long an answer stands, since asking Postgres costs it a write.
RECHECK_SECONDS = 10.0

_NO_SPACE = "53100"
# A limit on a file's size, and a quota, reach SQLite as a failed write.
_SQLITE_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE)


class Room:
    def __init__(self, database: Database, file: Path | None) -> None:
        self._database, self._file = database, file
        self._enough, self._checked = True, -float("inf")

    def note(self, error: BaseException | None) -> None:
        """Learn from a statement that failed."""
        full = getattr(error, "sqlite_errorcode", None) in _SQLITE_FULL
        if full or getattr(error, "sqlstate", None) == _NO_SPACE:
            self._enough, self._checked = False, time.monotonic()

    def is_enough(self) -> bool:
        if self._file and shutil.disk_usage(self._file.parent).free < 1024 * _ROOM_KB:
            return False
        # Postgres's disk cannot be seen from here, and nor can the end of a quota. Only a write tells.
        if not (self._file and self._enough) and time.monotonic() - self._checked > RECHECK_SECONDS:
            self._checked = checked = time.monotonic()
            try:
                self._try_growing()
                self._enough = True
            except UnavailableError:
                if self._checked == checked:  # it failed for another reason than room
                    raise
        return self._enough

    def _try_growing(self) -> None:
        if self._file:
            for statement in (
                f"CREATE TABLE IF NOT EXISTS room AS SELECT zeroblob({1024 * _ROOM_KB})",
                "DROP TABLE IF EXISTS room",
            ):
                with self._database.writing() as connection:
                    connection.exec_driver_sql(statement)
            return
        # A temporary table takes its space at once, and writes next to nothing to the log.
        filling = f"SELECT repeat('x', 1024) FROM generate_series(1, {_ROOM_KB})"
        # A role that may make no temporary table learns of a full disk from its own writes alone.
        with suppress(ForbiddenError), self._database.writing() as connection:
            connection.exec_driver_sql(f"CREATE TEMPORARY TABLE room ON COMMIT DROP AS {filling}")
