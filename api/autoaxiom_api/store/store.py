"""The store: the queue of experiments, and everything that they produced."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, and_, func, literal, or_, select, tuple_, update

from autoaxiom_api import views
from autoaxiom_api.errors import ConflictError, QueueFullError
from autoaxiom_api.store import tables
from autoaxiom_api.store.changes import announce, move
from autoaxiom_api.store.columns import Moment, now
from autoaxiom_api.store.database import upsert
from autoaxiom_api.store.lease import Lease
from autoaxiom_api.store.reader import Reader, as_experiment, select_experiment

MAX_LABELS = 50
OTHER_LABEL = "other"

_COLUMNS = tables.experiments.c


class Idempotency(NamedTuple):
    """A client's key, and the request that it came with."""

    key: str
    request: str


class Store(Reader):
    """Opening a store applies any migration that its database lacks."""

    def submit(
        self,
        spec: Mapping[str, Any],
        *,
        subject: str,
        total: int,
        builtin: bool = True,
        idempotency: Idempotency | None = None,
        max_queued: int | None = None,
    ) -> views.Experiment:
        """Queue an experiment of `total` steps. A subject that is not `builtin` may be labelled `other`."""
        row = {"id": secrets.token_hex(6), "kind": spec["kind"], "status": "queued", "last_event": 1}
        row |= {"spec": dict(spec), "subject": subject[:255], "total": total}
        if idempotency:
            row |= {"idempotency_hash": _hash(idempotency.key), "request_hash": _hash(idempotency.request)}
        with self.database.writing() as connection:
            if earlier := _repeated(connection, idempotency):
                return earlier
            waiting = connection.execute(select(func.count()).where(_COLUMNS.status == "queued")).scalar_one()
            if max_queued is not None and waiting >= max_queued:
                raise QueueFullError(
                    f"{waiting} experiments are waiting, which is the limit: try again later"
                )
            row["label"] = subject[:64] if builtin else _label(connection, subject[:64])
            save = upsert(connection, tables.experiments).on_conflict_do_nothing(
                index_elements=["idempotency_hash"]
            )
            stored = connection.execute(save.returning(tables.experiments), row).mappings().first()
            if stored is None:
                # The same key arrived on another connection just now.
                earlier = _repeated(connection, idempotency)
                assert earlier is not None
                return earlier
            announce(connection, stored, "status", status="queued", error=None)
            return as_experiment(stored)

    def cancel(self, experiment_id: str) -> views.Experiment:
        """Its controller can write no more from now, and stops its tasks at its next heartbeat."""
        return self._move(experiment_id, ("queued", "running"), "cancelled", refuse=("succeeded", "failed"))

    def resume(self, experiment_id: str) -> views.Experiment:
        """Queue a failed or cancelled experiment again. It keeps what it has stored."""
        return self._move(experiment_id, ("failed", "cancelled"), "queued", refuse=("succeeded",))

    def add_dataset(self, content: bytes, filename: str) -> views.Dataset:
        """The same content is stored once, under the name that it first came with."""
        row = {"id": hashlib.sha256(content).hexdigest(), "filename": filename[:255], "size": len(content)}
        with self.database.writing() as connection:
            save = upsert(connection, tables.datasets).on_conflict_do_nothing()
            connection.execute(save, {**row, "content": content})
        return self.dataset(str(row["id"]))

    def claim(
        self,
        holder: str,
        seconds: float,
        *,
        only: Collection[str] | None = None,
        besides: Collection[str] = (),
    ) -> Lease | None:
        """Lease the oldest experiment that is queued, or whose lease has expired."""
        clock = self.database.clock
        expired = and_(_COLUMNS.status == "running", _COLUMNS.lease_expires < clock)
        query = select(_COLUMNS.id, _COLUMNS.status, _COLUMNS.takeovers).where(
            or_(_COLUMNS.status == "queued", expired), _COLUMNS.id.not_in(besides)
        )
        if only is not None:
            query = query.where(_COLUMNS.id.in_(only))
        query = query.order_by(_COLUMNS.position).limit(1)
        # An idle controller asks often, and should not take the embedded database's write lock for it.
        with self.database.reading() as connection:
            if connection.execute(query).first() is None:
                return None
        with self.database.writing() as connection:
            found = connection.execute(query.with_for_update(skip_locked=True)).first()
            if found is None:
                return None
            row = move(
                connection,
                _COLUMNS.id == found.id,
                "running",
                fence=_COLUMNS.fence + 1,
                lease_holder=holder,
                lease_expires=clock + seconds,
                takeovers=found.takeovers + (found.status == "running"),
                started_at=func.coalesce(_COLUMNS.started_at, literal(now(), Moment)),
            )
        assert row is not None
        return Lease(self.database, as_experiment(row), row["label"], row["fence"], row["takeovers"])

    def renew(self, leases: Collection[Lease], seconds: float) -> list[Lease]:
        """Extend the leases, and give those that had already ended."""
        keys = [(lease.experiment.id, lease.fence) for lease in leases]
        held = update(tables.experiments).where(
            _COLUMNS.status == "running", tuple_(_COLUMNS.id, _COLUMNS.fence).in_(keys)
        )
        extend = held.values(lease_expires=self.database.clock + seconds).returning(
            _COLUMNS.id, _COLUMNS.fence
        )
        with self.database.writing() as connection:
            renewed = {tuple(row) for row in connection.execute(extend)}
        return [lease for lease, key in zip(leases, keys, strict=True) if key not in renewed]

    def _move(
        self, experiment_id: str, sources: Collection[str], status: views.Status, refuse: Collection[str]
    ) -> views.Experiment:
        with self.database.writing() as connection:
            move(connection, and_(_COLUMNS.id == experiment_id, _COLUMNS.status.in_(sources)), status)
            experiment = select_experiment(connection, experiment_id)
        if experiment.status in refuse:
            raise ConflictError(f"the experiment {experiment_id} has already {experiment.status}")
        return experiment


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _repeated(connection: Connection, idempotency: Idempotency | None) -> views.Experiment | None:
    if idempotency is None:
        return None
    query = select(tables.experiments).filter_by(idempotency_hash=_hash(idempotency.key))
    row = connection.execute(query).mappings().first()
    if row is None:
        return None
    if row["request_hash"] != _hash(idempotency.request):
        raise ConflictError(f"that idempotency key was used for a different request, experiment {row['id']}")
    return as_experiment(row)


def _label(connection: Connection, name: str) -> str:
    known = connection.scalars(select(tables.labels.c.name)).all()
    if name not in known:
        if len(known) >= MAX_LABELS:
            return OTHER_LABEL
        connection.execute(upsert(connection, tables.labels).on_conflict_do_nothing(), {"name": name})
    return name
