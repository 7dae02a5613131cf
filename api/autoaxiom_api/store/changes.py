"""Changing an experiment. Every change goes through its row, which puts writers and events in order."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, case, insert, update

from autoaxiom_api import views
from autoaxiom_api.store.columns import now
from autoaxiom_api.store.database import clock
from autoaxiom_api.store.tables import events, experiments


def change(
    connection: Connection, where: ColumnElement[bool], values: Mapping[str, Any]
) -> RowMapping | None:
    """Update the one experiment that matches, and set aside an event's id. None if none matches."""
    statement = update(experiments).where(where).values(last_event=experiments.c.last_event + 1, **values)
    return connection.execute(statement.returning(experiments)).mappings().first()


def announce(connection: Connection, row: RowMapping, type_: str, **data: Any) -> None:
    event = {"experiment_id": row["id"], "id": row["last_event"], "type": type_, "data": data}
    connection.execute(insert(events), event)


def move(
    connection: Connection, where: ColumnElement[bool], status: views.Status, **values: Any
) -> RowMapping | None:
    """Give the experiment that matches a new status, which ends any lease on it."""
    cleared = {"lease_holder": None, "lease_expires": None, "error": None, "takeovers": 0}
    timed = {
        "running_seconds": seconds_run(connection),
        "counted_until": clock(connection) if status == "running" else None,
        "waiting_since": clock(connection) if status == "queued" else None,
        "finished_at": now() if status in views.FINISHED else None,
    }
    row = change(connection, where, {**cleared, "status": status, **timed, **values})
    if row is not None:
        announce(connection, row, "status", status=status, error=row["error"])
    return row


def seconds_run(connection: Connection) -> ColumnElement[float]:
    """An experiment's seconds up to now. Under a lease that has expired, it ran only to the last renewal."""
    columns, moment = experiments.c, clock(connection)
    counted = columns.counted_until.is_not(None) & (columns.lease_expires >= moment)
    return columns.running_seconds + case((counted, moment - columns.counted_until), else_=0.0)
