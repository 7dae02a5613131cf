"""The schema. A change here needs a migration, and a test compares the two."""

from __future__ import annotations

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
)

from autoaxiom_api.store.columns import Document, Figure, Moment, Verbatim, Words, now

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(referred_table_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)

# The columns of a cost that add up. The other is `peak_rss_mb`.
SUMMED = ("llm_seconds", "smt_seconds", "simulation_seconds", "task_seconds", "tokens", "usd")


def _owner() -> Column[Any]:
    return Column("experiment_id", Words, ForeignKey("experiments.id", ondelete="CASCADE"), primary_key=True)


def _of_an_axiom() -> tuple[Column[Any], Column[Any], ForeignKeyConstraint]:
    return (
        Column("experiment_id", Words, primary_key=True),
        Column("axiom", Words, primary_key=True),
        ForeignKeyConstraint(
            ["experiment_id", "axiom"], ["axioms.experiment_id", "axioms.key"], ondelete="CASCADE"
        ),
    )


def _cost() -> list[Column[Any]]:
    return [
        Column(name, BigInteger if name == "tokens" else Double, nullable=False, default=0)
        for name in (*SUMMED, "peak_rss_mb")
    ]


def _position() -> Column[Any]:
    return Column("position", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _created() -> Column[Any]:
    return Column("created_at", Moment, nullable=False, default=now)


# The names that have their own metric label. It stops growing at a limit.
labels = Table("labels", metadata, Column("name", Words, primary_key=True))

experiments = Table(
    "experiments",
    metadata,
    _position(),
    Column("id", Words, nullable=False, unique=True),
    Column("kind", Words, nullable=False),
    Column("status", Words, nullable=False),
    Column("subject", Words, nullable=False),
    Column("label", Words, nullable=False),
    Column("spec", Document, nullable=False),
    Column("idempotency_hash", Words, unique=True),
    Column("request_hash", Words),
    Column("done", Integer, nullable=False, default=0),
    Column("total", Integer, nullable=False),
    Column("last_event", Integer, nullable=False, default=0),
    # Each claim raises the fence, and a write must name the current one.
    Column("fence", Integer, nullable=False, default=0),
    Column("lease_holder", Words),
    Column("lease_expires", Double),  # seconds since 1970, by the database's clock
    Column("takeovers", Integer, nullable=False, default=0),  # expired leases since the last progress
    *_cost(),
    _created(),
    Column("started_at", Moment),
    Column("finished_at", Moment),
    Column("error", Words),
    Column("result", Document),
    Column("estimated_seconds", Double),
    Column("running_seconds", Double, nullable=False, default=0),
    # By the database's clock too. It is either counted as running, or waits, or has finished.
    Column("counted_until", Double),
    Column("waiting_since", Double),
    CheckConstraint("status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="status"),
    CheckConstraint("(status = 'running') = (lease_expires IS NOT NULL)", name="leased_while_running"),
    CheckConstraint("(status = 'succeeded') = (result IS NOT NULL)", name="result_on_success"),
    CheckConstraint("(status = 'failed') = (error IS NOT NULL)", name="error_on_failure"),
    CheckConstraint("(status IN ('queued', 'running')) = (finished_at IS NULL)", name="finished_at"),
    CheckConstraint("done BETWEEN 0 AND total", name="progress"),
    Index(None, "status", "position"),
    Index(None, "kind", "status"),
    Index(None, "subject", "position"),
    Index(None, "finished_at"),
)

events = Table(
    "events",
    metadata,
    _owner(),
    Column("id", Integer, primary_key=True),
    Column("type", Words, nullable=False),
    Column("data", Document, nullable=False),
    _created(),
)

# Where an unfinished evolution goes on from: its state after its last stored round.
checkpoints = Table("checkpoints", metadata, _owner(), Column("state", Verbatim, nullable=False))

rounds = Table(
    "rounds",
    metadata,
    _owner(),
    Column("number", Integer, primary_key=True),
    Column("best", Words),
    Column("best_law", Words),
    Column("objective_mean", Figure),
    Column("objective_ci95", Figure),
    Column("candidates", BigInteger, nullable=False),
    Column("simulations", BigInteger, nullable=False),
    *_cost(),
    _created(),
    Column("details", Document, nullable=False),  # the fields that have no column
    CheckConstraint("number >= 1", name="number"),
    Index(None, "created_at"),
)

axioms = Table(
    "axioms",
    metadata,
    Column("experiment_id", Words, primary_key=True),
    Column("key", Words, primary_key=True),
    Column("round", Integer, nullable=False),
    Column("position", Integer, nullable=False),
    Column("parent", Words),
    Column("role", Words, nullable=False),
    Column("operator", Words),
    Column("law", Words, nullable=False),
    Column("size", Integer, nullable=False),
    Column("objective_mean", Figure),
    Column("objective_ci95", Figure),
    Column("annealed", Figure),
    Column("failure", Words),
    Column("details", Document, nullable=False),
    ForeignKeyConstraint(
        ["experiment_id", "round"], ["rounds.experiment_id", "rounds.number"], ondelete="CASCADE"
    ),
    UniqueConstraint("experiment_id", "round", "position"),
)

verdicts = Table(
    "verdicts",
    metadata,
    *_of_an_axiom(),
    Column("verdict", Words, nullable=False),
    Column("tier", Integer),
    Column("seconds", Figure),
    Column("details", Document, nullable=False),
    CheckConstraint("verdict IN ('proved', 'refuted', 'unknown', 'rejected')", name="verdict"),
)

metrics = Table(
    "metrics",
    metadata,
    *_of_an_axiom(),
    Column("position", Integer, primary_key=True),
    Column("name", Words, nullable=False),
    Column("mean", Figure),
    Column("ci95", Figure),
)

replies = Table(
    "replies",
    metadata,
    _owner(),
    Column("key", Words, primary_key=True),
    Column("model", Words, nullable=False),
    Column("tokens", BigInteger, nullable=False),
    Column("usd", Double, nullable=False),
    Column("seconds", Double, nullable=False),
    _created(),
    Column("reply", Verbatim, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    _owner(),
    Column("number", Integer, primary_key=True),
    Column("problem", Words, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("recovered", Boolean, nullable=False),
    Column("seconds", Double, nullable=False),
    _created(),
    Column("details", Document, nullable=False),
    CheckConstraint("number >= 1", name="number"),
)

# A data set, by the SHA-256 of its bytes.
contents = Table(
    "contents", metadata, Column("id", Words, primary_key=True), Column("size", BigInteger, nullable=False)
)

parts = Table(
    "parts",
    metadata,
    Column("dataset_id", Words, ForeignKey("contents.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# Each name under which a data set was sent.
uploads = Table(
    "uploads",
    metadata,
    _position(),
    Column("dataset_id", Words, ForeignKey("contents.id", ondelete="CASCADE"), nullable=False),
    Column("filename", Words, nullable=False),
    _created(),
    UniqueConstraint("dataset_id", "filename"),
)

# A data set cannot be deleted while a row here names it.
uses = Table(
    "uses",
    metadata,
    _owner(),
    Column("dataset_id", Words, ForeignKey("contents.id"), primary_key=True, index=True),
)

# A browser that has logged in, by a keyed hash of its cookie.
sessions = Table(
    "sessions", metadata, Column("key", Words, primary_key=True), Column("expires_at", Moment, nullable=False)
)

# Running totals, kept in the transaction of what they count.
tallies = Table(
    "tallies",
    metadata,
    Column("measure", Words, primary_key=True),
    Column("label", Words, primary_key=True),
    Column("bucket", Words, primary_key=True),
    Column("count", BigInteger, nullable=False),
    Column("total", Double, nullable=False),
    Column("squares", Double, nullable=False),
    Column("peak", Double, nullable=False),
)
