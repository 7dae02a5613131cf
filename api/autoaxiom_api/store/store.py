"""The store: the queue of experiments, and everything that they produced."""

from __future__ import annotations

import hashlib
import io
import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import datetime
from typing import IO, Any, NamedTuple

from sqlalchemy import Connection, Select, and_, case, delete, func, literal, or_, select, tuple_, update

from autoaxiom_api import views
from autoaxiom_api.errors import ConflictError, NotFoundError, QueueFullError
from autoaxiom_api.store import datasets, tables
from autoaxiom_api.store.changes import announce, move, seconds_run
from autoaxiom_api.store.columns import Moment, now
from autoaxiom_api.store.database import clock, upsert
from autoaxiom_api.store.labels import label_of
from autoaxiom_api.store.lease import Lease
from autoaxiom_api.store.reader import Reader, as_experiment, select_experiment, select_status

# What one sweep deletes at most, of experiments and of data sets.
SWEPT = 100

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
        estimated_seconds: float | None = None,
        uses: Collection[str] = (),
        idempotency: Idempotency | None = None,
        max_queued: int | None = None,
    ) -> views.Experiment:
        """Queue an experiment of `total` steps, which `uses` those data sets.

        A subject that is not `builtin` may be labelled `other`.
        """
        row = {"id": secrets.token_hex(6), "kind": spec["kind"], "status": "queued", "last_event": 1}
        row |= {
            "spec": dict(spec),
            "subject": subject[:255],
            "total": total,
            "estimated_seconds": estimated_seconds,
        }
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
            row["label"] = subject[:64] if builtin else label_of(connection, subject)
            save = upsert(connection, tables.experiments).on_conflict_do_nothing(
                index_elements=["idempotency_hash"]
            )
            save = save.values(waiting_since=clock(connection))
            stored = connection.execute(save.returning(tables.experiments), row).mappings().first()
            if stored is None:
                # The same key arrived on another connection just now.
                earlier = _repeated(connection, idempotency)
                assert earlier is not None
                return earlier
            for dataset_id in sorted(set(uses)):
                datasets.use(connection, stored["id"], dataset_id)
            announce(connection, stored, "status", status="queued", error=None)
            return as_experiment(stored)

    def cancel(self, experiment_id: str) -> views.Experiment:
        """Its controller can write no more from now, and stops its tasks at its next heartbeat."""
        return self._move(experiment_id, ("queued", "running"), "cancelled", refuse=("succeeded", "failed"))

    def resume(self, experiment_id: str) -> views.Experiment:
        """Queue a failed or cancelled experiment again. It keeps what it has stored."""
        return self._move(experiment_id, ("failed", "cancelled"), "queued", refuse=("succeeded",))

    def delete(self, experiment_id: str) -> None:
        """Delete a finished experiment with all that it stored. The tallies keep what it added to them."""
        replay = _COLUMNS.spec["replay"].as_string() == experiment_id
        replays = select(_COLUMNS.id).where(_COLUMNS.status.not_in(views.FINISHED), replay).limit(1)
        finished = and_(_COLUMNS.id == experiment_id, _COLUMNS.status.in_(views.FINISHED))
        with self.database.writing() as connection:
            if reader := connection.scalar(replays):
                raise ConflictError(f"the experiment {reader} is replaying {experiment_id}: let it end first")
            if not connection.execute(delete(tables.experiments).where(finished)).rowcount:
                status = select_status(connection, experiment_id)
                raise ConflictError(f"the experiment {experiment_id} is {status}: cancel it first")

    def add_dataset(self, content: bytes | IO[bytes], filename: str) -> views.Dataset:
        """The same content is stored once, and each upload of it keeps its name."""
        file = io.BytesIO(content) if isinstance(content, bytes) else content
        dataset_id, size = datasets.identify(file)
        with self.database.writing() as connection:
            datasets.add(connection, dataset_id, size, file, filename[:255])
            return datasets.find(connection, dataset_id)

    def delete_dataset(self, dataset_id: str) -> None:
        """Delete it under all its names, unless a stored experiment uses it."""
        with self.database.writing() as connection:
            datasets.remove(connection, dataset_id)

    def sweep(self, before: datetime) -> int:
        """Delete some experiments that ended before then, and some data sets that are as old and unused.

        Gives how many. Each goes in its own transaction, so that other writers wait for one at most.
        """
        deleted = 0
        for experiment_id in self._ids(select(_COLUMNS.id).where(_COLUMNS.finished_at < before)):
            with suppress(ConflictError, NotFoundError):  # resumed, replayed or deleted meanwhile
                self.delete(experiment_id)
                deleted += 1
        for dataset_id in self._ids(datasets.forgotten(before)):
            with suppress(ConflictError, NotFoundError), self.database.writing() as connection:
                datasets.remove(connection, dataset_id, unless_sent_since=before)
                deleted += 1
        return deleted

    def claim(
        self,
        holder: str,
        seconds: float,
        *,
        only: Collection[str] | None = None,
        besides: Collection[str] = (),
        waited: float = 0,
        longest: float | None = None,
    ) -> Lease | None:
        """Lease the oldest experiment that is queued, or whose lease has expired.

        It must have `waited` so many seconds for a controller. With `longest`, it is the shortest of
        those estimated at less.
        """
        # An idle controller asks often, and should not take the embedded database's write lock for it.
        with self.database.reading() as connection:
            moment = clock(connection)
            queued, expired = _COLUMNS.status == "queued", _COLUMNS.lease_expires < moment - waited
            if waited:
                queued &= _COLUMNS.waiting_since <= moment - waited
            query = select(_COLUMNS.id, _COLUMNS.status, _COLUMNS.takeovers).where(
                or_(queued, and_(_COLUMNS.status == "running", expired)), _COLUMNS.id.not_in(besides)
            )
            if only is not None:
                query = query.where(_COLUMNS.id.in_(only))
            if longest is not None:
                query = query.where(_COLUMNS.estimated_seconds < longest).order_by(_COLUMNS.estimated_seconds)
            query = query.order_by(_COLUMNS.position).limit(1)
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
                lease_expires=moment + seconds,
                takeovers=found.takeovers + (found.status == "running"),
                started_at=func.coalesce(_COLUMNS.started_at, literal(now(), Moment)),
            )
        assert row is not None
        return Lease(self.database, as_experiment(row), row["fence"], row["takeovers"])

    def renew(
        self, leases: Collection[Lease], seconds: float, *, waiting: Collection[Lease] = ()
    ) -> list[Lease]:
        """Extend the leases, and give those that had already ended.

        Those that are `waiting` for a worker count as waiting from now, and the others as running.
        """
        keys = [(lease.experiment.id, lease.fence) for lease in leases]
        held = update(tables.experiments).where(
            _COLUMNS.status == "running", tuple_(_COLUMNS.id, _COLUMNS.fence).in_(keys)
        )
        waits = _COLUMNS.id.in_([lease.experiment.id for lease in waiting])
        with self.database.writing() as connection:
            moment = clock(connection)
            extend = held.values(
                lease_expires=moment + seconds,
                running_seconds=seconds_run(connection),
                counted_until=case((~waits, moment)),
                waiting_since=case((waits, func.coalesce(_COLUMNS.waiting_since, moment))),
            )
            renewed = {
                tuple(row) for row in connection.execute(extend.returning(_COLUMNS.id, _COLUMNS.fence))
            }
        return [lease for lease, key in zip(leases, keys, strict=True) if key not in renewed]

    def _ids(self, query: Select[str]) -> list[str]:
        with self.database.reading() as connection:
            return list(connection.scalars(query.limit(SWEPT)))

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
