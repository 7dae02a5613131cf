"""Everything that can be read from the store."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, TypeVar, get_args

from sqlalchemy import Connection, Select, Table, Text, and_, bindparam, cast, func, or_, select

from autoaxiom.errors import InputError
from autoaxiom_api import views
from autoaxiom_api.errors import NotFoundError
from autoaxiom_api.store import datasets, lineage, tables, tallies
from autoaxiom_api.store.database import Database, clock

Item = TypeVar("Item")

# Rounds, runs and events are numbered in 32 bits, which Postgres holds a parameter to.
_LAST = 2**31 - 1
# A page of experiments ends early once it holds this much, since each may carry a domain's text.
PAGE_CHARACTERS = 2_000_000

# The frequent queries are built once: building one takes longer than running it.
_COLUMNS = tables.experiments.c
_SHOWN = select(
    *(
        column
        for column in _COLUMNS
        if any(column.name in view.model_fields for view in (views.Experiment, views.Progress, views.Cost))
    )
)
_EXPERIMENT = _SHOWN.where(_COLUMNS.id == bindparam("id"))
_AT = _SHOWN.where(_COLUMNS.position.in_(bindparam("positions", expanding=True))).order_by(
    _COLUMNS.position.desc()
)
_STATUS = select(_COLUMNS.status).where(_COLUMNS.id == bindparam("id"))
_NEWS = (
    _STATUS.add_columns(tables.events)
    .outerjoin_from(
        tables.experiments,
        tables.events,
        and_(tables.events.c.experiment_id == _COLUMNS.id, tables.events.c.id > bindparam("after")),
    )
    .order_by(tables.events.c.id)
    .limit(views.MAX_PAGE)
)
_COUNTS = select(_COLUMNS.kind, _COLUMNS.status, func.count()).group_by(_COLUMNS.kind, _COLUMNS.status)
_WAITING = select(func.count(_COLUMNS.waiting_since), func.min(_COLUMNS.waiting_since)).where(
    _COLUMNS.status.in_(("queued", "running"))
)
_LENGTHS = select(
    _COLUMNS.position,
    func.length(cast(_COLUMNS.spec, Text)) + func.coalesce(func.length(cast(_COLUMNS.result, Text)), 0),
).order_by(_COLUMNS.position.desc())
_SEARCHED = (
    *(_COLUMNS.subject, _COLUMNS.id, _COLUMNS.error),
    *(_COLUMNS.result[name].as_string() for name in ("law", "formula")),
)


class Reader:
    """Pages take `after`, the `next` of the page before. Any thread may call any method."""

    def __init__(self, url: str) -> None:
        self.database = Database(url)

    def close(self) -> None:
        self.database.engine.dispose()

    def ping(self) -> None:
        """Raise `UnavailableError` unless the database answers."""
        with self.database.reading() as connection:
            connection.execute(select(1))

    def has_room(self) -> bool:
        """False while the database's disk is full."""
        return self.database.room.is_enough()

    def experiment(self, experiment_id: str) -> views.Experiment:
        with self.database.reading() as connection:
            return select_experiment(connection, experiment_id)

    def status(self, experiment_id: str) -> views.Status:
        with self.database.reading() as connection:
            return select_status(connection, experiment_id)

    def experiments(
        self,
        *,
        status: views.Status | None = None,
        kind: views.Kind | None = None,
        subject: str | None = None,
        search: str | None = None,
        after: str | None = None,
        limit: int = 50,
    ) -> views.Page[views.Experiment]:
        """Newest first. Each word of `search` must be in the subject, the id, the law or the error."""
        filters = {"status": status, "kind": kind, "subject": subject}
        query = _LENGTHS.where(
            *(_COLUMNS[name] == value for name, value in filters.items() if value is not None)
        )
        for word in (search or "").split():
            query = query.where(or_(*(text.icontains(word, autoescape=True) for text in _SEARCHED)))
        if after is not None:
            query = query.where(_COLUMNS.position < _cursor(after))
        with self.database.reading() as connection:
            found = connection.execute(query.limit(_size(limit) + 1)).all()
            before = accumulate((length for _, length in found), initial=0)
            shown = [
                row[0] for row, held in zip(found[:limit], before, strict=False) if held < PAGE_CHARACTERS
            ]
            rows = connection.execute(_AT, {"positions": shown}).mappings().all()
        more = len(found) > len(shown)
        return views.Page(items=[as_experiment(row) for row in rows], next=str(shown[-1]) if more else None)

    def rounds(
        self, experiment_id: str, *, after: str | None = None, limit: int = 100
    ) -> views.Page[views.Round]:
        with self.database.reading() as connection:
            items = lineage.select_rounds(connection, experiment_id, _number(after), _size(limit) + 1)
            if not items:
                select_status(connection, experiment_id)
        return _page(items, [item.number for item in items], limit)

    def runs(
        self, experiment_id: str, *, after: str | None = None, limit: int = 100
    ) -> views.Page[views.Run]:
        """A recovery's finished runs, in the order of its plan."""
        number = tables.runs.c.number
        query = select(tables.runs).filter_by(experiment_id=experiment_id).where(number > _number(after))
        query = query.order_by(number).limit(_size(limit) + 1)
        with self.database.reading() as connection:
            select_status(connection, experiment_id)
            rows = connection.execute(query).mappings().all()
        items = [
            views.Run(**{name: row[name] for name in views.Run.model_fields}, **row["details"])
            for row in rows
        ]
        return _page(items, [item.number for item in items], limit)

    def news(self, experiment_id: str, after: int) -> list[views.Event] | None:
        """The next events, or None once there will be no more. It is cheap to ask while there are none."""
        with self.database.reading() as connection:
            rows = _find(connection, _NEWS, experiment_id, after=min(after, _LAST))
        if rows[0]["id"] is not None:
            return [views.Event.model_validate(dict(row)) for row in rows]
        return None if rows[0]["status"] in views.FINISHED else []

    def checkpoint(self, experiment_id: str) -> Any:
        """An unfinished evolution's state after its last stored round, or None."""
        return self._value(tables.checkpoints, "state", experiment_id=experiment_id)

    def reply(self, experiment_id: str, key: str) -> dict[str, Any] | None:
        reply: dict[str, Any] | None = self._value(
            tables.replies, "reply", experiment_id=experiment_id, key=key
        )
        return reply

    def datasets(self, *, after: str | None = None, limit: int = 50) -> views.Page[views.Upload]:
        """Newest first. A data set that was sent under several names is listed under each."""
        query = datasets.UPLOADS.limit(_size(limit) + 1)
        if after is not None:
            query = query.where(tables.uploads.c.position < _cursor(after))
        with self.database.reading() as connection:
            rows = connection.execute(query).mappings().all()
        items = [views.Upload.model_validate(dict(row)) for row in rows]
        return _page(items, [row["position"] for row in rows], limit)

    def dataset(self, dataset_id: str) -> views.Dataset:
        with self.database.reading() as connection:
            return datasets.find(connection, dataset_id)

    def dataset_parts(self, dataset_id: str) -> Iterator[bytes]:
        """Its bytes, a part at a time. No connection is held in between."""
        for number in range(-(-self.dataset(dataset_id).size // datasets.PART_BYTES)):
            if (part := self._value(tables.parts, "content", dataset_id=dataset_id, number=number)) is None:
                raise datasets.missing(dataset_id)
            yield part

    def dataset_content(self, dataset_id: str) -> bytes:
        return b"".join(self.dataset_parts(dataset_id))

    def totals(self) -> views.Totals:
        counts = {kind: dict.fromkeys(get_args(views.Status), 0) for kind in get_args(views.Kind)}
        with self.database.reading() as connection:
            for kind, status, count in connection.execute(_COUNTS):
                counts[kind][status] = count
            waiting, since, moment = connection.execute(_WAITING.add_columns(clock(connection))).one()
            return views.Totals(
                domains=tallies.domain_totals(connection),
                recoveries=tallies.recovery_totals(connection),
                experiments=counts,
                waiting=waiting,
                oldest_queued_seconds=max(moment - since, 0.0) if waiting else 0.0,
            )

    def cost_report(self) -> views.CostReport:
        """The mean cost of a round for each domain and proposer, from the same tallies as `totals`."""
        with self.database.reading() as connection:
            return tallies.cost_report(connection)

    def _value(self, table: Table, column: str, **keys: object) -> Any:
        with self.database.reading() as connection:
            return connection.scalar(select(table.c[column]).filter_by(**keys))


def select_experiment(connection: Connection, experiment_id: str) -> views.Experiment:
    return as_experiment(_find(connection, _EXPERIMENT, experiment_id)[0])


def select_status(connection: Connection, experiment_id: str) -> views.Status:
    status: views.Status = _find(connection, _STATUS, experiment_id)[0]["status"]
    return status


def as_experiment(row: Mapping[Any, Any]) -> views.Experiment:
    fields = dict(row)
    return views.Experiment.model_validate({**fields, "progress": fields, "cost": fields})


def _find(
    connection: Connection, query: Select[*tuple[Any, ...]], experiment_id: str, **values: int
) -> Sequence[Mapping[Any, Any]]:
    rows = connection.execute(query, {"id": experiment_id, **values}).mappings().all()
    if not rows:
        raise NotFoundError(f"there is no experiment {experiment_id[:80]!r}")
    return rows


def _cursor(after: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", after):
        raise InputError("`after` must be the `next` of an earlier page")
    return int(after)


def _number(after: str | None) -> int:
    return 0 if after is None else min(_cursor(after), _LAST)


def _size(limit: int) -> int:
    if not 1 <= limit <= views.MAX_PAGE:
        raise InputError(f"`limit` must be from 1 to {views.MAX_PAGE}")
    return limit


def _page(items: list[Item], cursors: list[int], limit: int) -> views.Page[Item]:
    """`items` holds one more than the limit if another page follows."""
    return views.Page(items=items[:limit], next=str(cursors[limit - 1]) if len(items) > limit else None)
