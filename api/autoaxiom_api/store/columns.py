"""Column types that take any text and any float, and mean the same on SQLite and on Postgres."""

from __future__ import annotations

import json
import math
import re
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, DateTime, Dialect, Double, Text, TypeDecorator

# Postgres refuses NUL, and UTF-8 cannot encode half of a surrogate pair.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: Any) -> Any:
    """A JSON value with unstorable characters as U+FFFD, and numbers that are not finite as None."""
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


class _Storable(TypeDecorator[Any]):
    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return storable(value)


class Words(_Storable):
    impl = Text
    cache_ok = True


class Figure(_Storable):
    impl = Double
    cache_ok = True


class Document(_Storable):
    """JSON for reading and querying. Unlike `jsonb`, it keeps the order of keys."""

    impl = JSON(none_as_null=True)
    cache_ok = True


class Verbatim(TypeDecorator[Any]):
    """JSON that comes back exactly, NUL and NaN included, for what a resumed run depends on."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str:
        return json.dumps(value, separators=(",", ":"))

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite stores no time zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)
