"""Data sets in parts, with their names and their users; each experiment's estimate, wait and duration."""

from datetime import UTC, datetime
from itertools import groupby, pairwise

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_PART_BYTES = 2**20


def upgrade() -> None:
    op.add_column("experiments", sa.Column("estimated_seconds", sa.Double()))
    op.add_column(
        "experiments", sa.Column("running_seconds", sa.Double(), nullable=False, server_default="0")
    )
    op.add_column("experiments", sa.Column("counted_until", sa.Double()))
    op.add_column("experiments", sa.Column("waiting_since", sa.Double()))
    op.create_index(op.f("ix_experiments_finished_at"), "experiments", ["finished_at"])
    _create_tables()
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection)
    _move_datasets(connection, schema)
    _find_uses(connection, schema)
    _count_seconds(connection, schema)
    op.drop_table("datasets")


def _create_tables() -> None:
    def of_a_dataset(table: str, ondelete: str | None) -> sa.ForeignKeyConstraint:
        name = op.f(f"fk_{table}_contents")
        return sa.ForeignKeyConstraint(["dataset_id"], ["contents.id"], name=name, ondelete=ondelete)

    op.create_table(
        "contents",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_contents")),
    )
    op.create_table(
        "parts",
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        of_a_dataset("parts", "CASCADE"),
        sa.PrimaryKeyConstraint("dataset_id", "number", name=op.f("pk_parts")),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Compressing the parts would take most of an upload's time.
        op.execute("ALTER TABLE parts ALTER COLUMN content SET STORAGE EXTERNAL")
    op.create_table(
        "uploads",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        sa.Column("filename", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        of_a_dataset("uploads", "CASCADE"),
        sa.PrimaryKeyConstraint("position", name=op.f("pk_uploads")),
        sa.UniqueConstraint("dataset_id", "filename", name=op.f("uq_uploads_dataset_id_filename")),
    )
    op.create_table(
        "uses",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("dataset_id", sa.Text(), nullable=False),
        of_a_dataset("uses", None),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_uses_experiments"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", "dataset_id", name=op.f("pk_uses")),
    )
    op.create_index(op.f("ix_uses_dataset_id"), "uses", ["dataset_id"])


def _move_datasets(connection: sa.Connection, schema: sa.MetaData) -> None:
    old, contents, parts, uploads = (
        schema.tables[name] for name in ("datasets", "contents", "parts", "uploads")
    )
    connection.execute(sa.insert(contents).from_select(["id", "size"], sa.select(old.c.id, old.c.size)))
    names = sa.select(old.c.id, old.c.filename, old.c.created_at).order_by(old.c.created_at)
    connection.execute(sa.insert(uploads).from_select(["dataset_id", "filename", "created_at"], names))
    for id_ in connection.scalars(sa.select(old.c.id)).all():
        content = connection.execute(sa.select(old.c.content).filter_by(id=id_)).scalar_one()
        for number, start in enumerate(range(0, len(content), _PART_BYTES)):
            part = {"dataset_id": id_, "number": number, "content": content[start : start + _PART_BYTES]}
            connection.execute(sa.insert(parts), part)


def _find_uses(connection: sa.Connection, schema: sa.MetaData) -> None:
    experiments = schema.tables["experiments"].c
    stored = set(connection.scalars(sa.select(schema.tables["contents"].c.id)))
    named = sa.select(experiments.id, experiments.spec["dataset"], experiments.spec["series"])
    for id_, table, series in connection.execute(named).all():
        for dataset_id in stored & {table, *(series or {}).values()}:
            connection.execute(
                sa.insert(schema.tables["uses"]), {"experiment_id": id_, "dataset_id": dataset_id}
            )


def _count_seconds(connection: sa.Connection, schema: sa.MetaData) -> None:
    """An experiment ran from each event to the next while it was `running`, except up to a takeover."""
    experiments, events = schema.tables["experiments"], schema.tables["events"].c
    story = sa.select(events.experiment_id, events.data["status"].as_string(), events.created_at)
    rows = connection.execute(story.order_by(events.experiment_id, events.id)).all()
    for id_, own in groupby(rows, key=lambda row: row[0]):
        changes = list(own)
        seconds, status = 0.0, None
        for (_, entered, began), (_, following, ended) in pairwise(changes):
            status = entered or status
            if status == "running" and following != "running":
                seconds += max((ended - began).total_seconds(), 0)
        _, last, when = changes[-1]
        values = {"running_seconds": seconds, "waiting_since": _timestamp(when) if last == "queued" else None}
        connection.execute(sa.update(experiments).filter_by(id=id_).values(values))


def _timestamp(moment: datetime) -> float:
    """SQLite stores no time zone."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
