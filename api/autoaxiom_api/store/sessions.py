"""The sessions of the browsers that have logged in."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import delete, insert, select

from autoaxiom_api.store.columns import now
from autoaxiom_api.store.database import Database
from autoaxiom_api.store.tables import sessions


@dataclass(frozen=True)
class Sessions:
    database: Database

    def begin(self, key: str, seconds: float) -> None:
        with self.database.writing() as connection:
            connection.execute(delete(sessions).where(sessions.c.expires_at <= now()))
            connection.execute(
                insert(sessions), {"key": key, "expires_at": now() + timedelta(seconds=seconds)}
            )

    def is_live(self, key: str) -> bool:
        query = select(sessions.c.key).filter_by(key=key).where(sessions.c.expires_at > now())
        with self.database.reading() as connection:
            return connection.scalar(query) is not None

    def end(self, key: str) -> None:
        with self.database.writing() as connection:
            connection.execute(delete(sessions).filter_by(key=key))
