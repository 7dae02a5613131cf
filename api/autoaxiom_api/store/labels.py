"""The names that have their own label in the metrics. Users choose names, so their number is bounded."""

from __future__ import annotations

from sqlalchemy import Connection, select

from autoaxiom_api.store.database import upsert
from autoaxiom_api.store.tables import labels

MAX_LABELS = 50
OTHER_LABEL = "other"


def label_of(connection: Connection, subject: str) -> str:
    name, known = subject[:64], connection.scalars(select(labels.c.name)).all()
    if name not in known:
        if len(known) >= MAX_LABELS:
            return OTHER_LABEL
        connection.execute(upsert(connection, labels).on_conflict_do_nothing(), {"name": name})
    return name
