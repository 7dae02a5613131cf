"""Connections and transactions, on SQLite or Postgres."""

from __future__ import annotations

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock
from pydantic_core import from_json
from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Double,
    Table,
    create_engine,
    event,
    exc,
    inspect,
    literal_column,
    make_url,
)

from autoaxiom.errors import InputError
from autoaxiom_api.errors import ForbiddenError, UnavailableError
from autoaxiom_api.store.room import Room
from autoaxiom_migrations import REVISIONS, upgrade

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite

# Leases use the database's clock, so that controllers' clocks need not agree.
_CLOCKS = {
    "sqlite": "((julianday('now') - 2440587.5) * 86400.0)",
    "postgresql": "date_part('epoch', clock_timestamp())",
}
# No session keeps a setting or a prepared statement: behind PgBouncer each transaction may get another.
_BEGIN = {
    # SQLite refuses a reader that turns into a writer, where one that begins so waits.
    "sqlite": "BEGIN IMMEDIATE",
    # A controller that freezes inside a transaction must not keep its rows locked.
    "postgresql": "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'",
}
_CONNECTING: dict[str, dict[str, Any]] = {
    "sqlite": {"timeout": 60},
    # Only `writing` opens a transaction, which saves a read two round trips.
    "postgresql": {"connect_timeout": 5, "autocommit": True, "prepare_threshold": None},
}
# Postgres's codes for a missing right, a search path with no usable schema, and a read-only server or role.
_FORBIDDEN = ("42501", "3F000", "25006")
_OLDEST_SQLITE = (3, 35)  # the first with RETURNING
_MIGRATION_LOCK = 0xA0710


class Database:
    """Opens the database, and brings its schema up to date."""

    def __init__(self, url: str) -> None:
        self._url = _parse(url)
        backend = self._url.get_backend_name()
        self.embedded = backend == "sqlite"
        if self.embedded and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise InputError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and AutoAxiom needs 3.35 or newer: use a "
                "newer Python, or set AUTOAXIOM_DATABASE_URL to a Postgres"
            )
        self.room = Room(self, Path(str(self._url.database)) if self.embedded else None)
        self._begin = _BEGIN[backend]
        # SQLite has one writer, and polls for its turn. Threads queue faster on a lock.
        self._turn: AbstractContextManager[Any] = threading.Lock() if self.embedded else nullcontext()
        self.engine = create_engine(
            self._url,
            pool_size=10,
            max_overflow=10,
            pool_pre_ping=not self.embedded,
            hide_parameters=True,
            json_deserializer=from_json,  # several times as fast as `json` on small documents
            connect_args=_CONNECTING[backend],
        )
        if self.embedded:
            event.listen(self.engine, "connect", lambda opened, _: opened.execute("PRAGMA foreign_keys = ON"))
        try:
            self._migrate()
        except ForbiddenError as error:
            self.engine.dispose()
            raise InputError(str(error)) from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except exc.TimeoutError as error:
            raise UnavailableError(f"the database {self} is too busy") from error
        except exc.DBAPIError as error:
            self.room.note(error.orig)
            reason = str(error.orig).partition("\n")[0]
            if getattr(error.orig, "sqlstate", None) in _FORBIDDEN:
                raise ForbiddenError(
                    f"the database {self} refuses its role: {reason}. The role must be able to create, read "
                    "and write tables: GRANT USAGE, CREATE ON SCHEMA public TO it, or make it the owner"
                ) from error
            # SQLite reports a damaged file with the bare DatabaseError.
            if error.connection_invalidated or type(error) in (exc.OperationalError, exc.DatabaseError):
                raise UnavailableError(f"the database {self} is unavailable: {reason}") from error
            raise

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction: all of it is stored, or none."""
        with self._turn, self.reading() as connection:
            connection.exec_driver_sql(self._begin)
            yield connection
            connection.commit()

    def __str__(self) -> str:
        return self._url.set(query={}).render_as_string(hide_password=True)

    def _migrate(self) -> None:
        """Processes that start together take turns, and the later ones find nothing to do."""
        if not self.embedded:
            with self.writing() as connection:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
                self._upgrade(connection)
            return
        path = Path(str(self._url.database))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # SQLite refuses, without waiting, when two processes set the journal mode at once.
            with FileLock(f"{path}.lock"), self.reading() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                # SQLite alters a table by copying it, and dropping the old one would delete what refers to
                # it.
                connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
                connection.exec_driver_sql("BEGIN")
                self._upgrade(connection)
                connection.commit()
                connection.exec_driver_sql("PRAGMA foreign_keys = ON")
        except OSError as error:
            raise InputError(
                f"cannot keep the database in {path.parent}: {error.strerror}. Set AUTOAXIOM_HOME to a "
                "folder that can be written"
            ) from None

    def _upgrade(self, connection: Connection) -> None:
        revision = None
        if inspect(connection).has_table("alembic_version"):
            revision = connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        if revision is not None and revision not in REVISIONS:
            raise InputError(
                f"the database {self} has the schema '{revision}', of a newer AutoAxiom or of another "
                "program: upgrade AutoAxiom, or choose another database"
            )
        if revision != REVISIONS[-1]:
            upgrade(connection)


def clock(connection: Connection) -> ColumnElement[float]:
    """Seconds since 1970."""
    return literal_column(_CLOCKS[connection.dialect.name], Double)


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def _parse(text: str) -> URL:
    # The message leaves the URL out: it may hold a password.
    refusal = InputError(
        "AUTOAXIOM_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
    )
    if text.startswith("sqlite:///"):
        # Taken as it is, since a folder's name may hold ? or %.
        path = text.removeprefix("sqlite:///")
        if path in ("", ":memory:"):
            raise refusal
        return URL.create("sqlite", database=path)
    try:
        url = make_url(text)
    except (exc.ArgumentError, ValueError):
        raise refusal from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise refusal
    return url.set(drivername="postgresql+psycopg")
