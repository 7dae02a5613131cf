"""The right to write one experiment's results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, and_, case, delete, insert, update

from autoaxiom_api import views
from autoaxiom_api.errors import LeaseLostError
from autoaxiom_api.store import tallies
from autoaxiom_api.store.changes import announce, change, move
from autoaxiom_api.store.columns import storable
from autoaxiom_api.store.database import Database, upsert
from autoaxiom_api.store.labels import label_of
from autoaxiom_api.store.lineage import as_row, insert_round
from autoaxiom_api.store.tables import checkpoints, experiments, replies, runs

Found = TypeVar("Found")

_COLUMNS = experiments.c


@dataclass(frozen=True, eq=False)
class Lease:
    """Each method is one transaction, and raises `LeaseLostError` if the lease has ended.

    A lease ends when the experiment is cancelled, released, finished or claimed by another
    controller. Expiry alone only allows that claim.
    """

    database: Database
    experiment: views.Experiment  # as it was when claimed
    fence: int
    takeovers: int

    def describe(self, subject: str, estimated_seconds: float) -> None:
        """Store what admission had no time to learn about a user's domain."""
        with self.database.writing() as connection:
            label = label_of(connection, subject)
            learnt = {"subject": subject[:255], "label": label, "estimated_seconds": estimated_seconds}
            ours = update(experiments).where(self._held)
            self._must(connection.scalar(ours.values(learnt).returning(_COLUMNS.id)))

    def add_round(self, round_: views.Round, state: Any) -> None:
        """Store the next round, with the state to resume from."""
        in_turn = and_(self._held, _COLUMNS.done == round_.number - 1)
        with self.database.writing() as connection:
            progress = {"done": round_.number, "takeovers": 0, **_plus(round_.cost)}
            row = self._must(change(connection, in_turn, progress))
            insert_round(connection, row["id"], round_)
            _save_checkpoint(connection, row["id"], state)
            summary = round_.model_dump(include={"number", "best_law", "objective"})
            announce(connection, row, "round", **summary, done=row["done"], total=row["total"])
            tallies.add(connection, tallies.of_round(row["label"], row["spec"], round_))

    def add_leg(self, state: Mapping[str, Any], cost: views.Cost, news: Mapping[str, Any]) -> None:
        """Store one more step's `state`, to resume from. Its event carries the `news`."""
        with self.database.writing() as connection:
            progress = {"done": _COLUMNS.done + 1, "takeovers": 0, **_plus(cost)}
            row = self._must(change(connection, self._held, progress))
            _save_checkpoint(connection, row["id"], dict(state))
            announce(connection, row, "progress", done=row["done"], total=row["total"], **news)

    def add_runs(self, finished: Sequence[views.Run], cost: views.Cost) -> None:
        with self.database.writing() as connection:
            progress = {"done": _COLUMNS.done + len(finished), "takeovers": 0, **_plus(cost)}
            row = self._must(change(connection, self._held, progress))
            rows = [as_row(runs, run.model_dump(), experiment_id=row["id"]) for run in finished]
            connection.execute(insert(runs), rows)
            announce(connection, row, "progress", done=row["done"], total=row["total"])
            method = row["spec"]["method"]
            tallies.add(connection, (seen for run in finished for seen in tallies.of_run(method, run)))

    def add_reply(self, key: str, reply: Mapping[str, Any]) -> None:
        """Store a model's reply, and count what it cost. Storing it again changes nothing."""
        paid = {name: storable(reply[name]) or 0 for name in ("tokens", "usd", "seconds")}
        row = {
            "experiment_id": self.experiment.id,
            "key": key,
            "model": reply["model"],
            "reply": reply,
            **paid,
        }
        ours = update(experiments).where(self._held)
        with self.database.writing() as connection:
            label = self._must(connection.scalar(ours.values(takeovers=0).returning(_COLUMNS.label)))
            save = upsert(connection, replies).values(row).on_conflict_do_nothing()
            if connection.scalar(save.returning(replies.c.key)) is not None:
                spent = {name: paid[name] for name in ("tokens", "usd")}
                connection.execute(ours.values({name: _COLUMNS[name] + spent[name] for name in spent}))
                tallies.add(connection, tallies.of_reply(label, self.experiment.spec, spent))

    def succeed(self, result: Mapping[str, Any], cost: views.Cost) -> None:
        """`cost` is what was spent since the last stored round or run."""
        # An evolution may stop before its last round, and a one-step experiment has stored no progress.
        steps = case((_COLUMNS.done == 0, 1), else_=_COLUMNS.done)
        with self.database.writing() as connection:
            ended = {"result": dict(result), "done": steps, "total": steps, **_plus(cost)}
            self._must(move(connection, self._held, "succeeded", **ended))
            connection.execute(delete(checkpoints).filter_by(experiment_id=self.experiment.id))

    def fail(self, error: str) -> None:
        with self.database.writing() as connection:
            self._must(move(connection, self._held, "failed", error=error))

    def release(self) -> None:
        """Put the experiment back in the queue, so that it need not wait for the lease to expire."""
        with self.database.writing() as connection:
            self._must(move(connection, self._held, "queued"))

    @property
    def _held(self) -> ColumnElement[bool]:
        return and_(
            _COLUMNS.id == self.experiment.id, _COLUMNS.fence == self.fence, _COLUMNS.status == "running"
        )

    def _must(self, found: Found | None) -> Found:
        if found is None:
            raise LeaseLostError(f"this controller no longer holds the experiment {self.experiment.id}")
        return found


def _save_checkpoint(connection: Connection, experiment_id: str, state: Any) -> None:
    save = upsert(connection, checkpoints).values(experiment_id=experiment_id, state=state)
    connection.execute(
        save.on_conflict_do_update(index_elements=["experiment_id"], set_={"state": save.excluded.state})
    )


def _plus(cost: views.Cost) -> dict[str, Any]:
    """Tokens and dollars are left out: they are counted with each reply, whether or not its round ends."""
    peak = _COLUMNS.peak_rss_mb
    return {
        **{name: _COLUMNS[name] + getattr(cost, name) for name in (*tallies.TIMED, "task_seconds")},
        "peak_rss_mb": case((peak < cost.peak_rss_mb, cost.peak_rss_mb), else_=peak),
    }
