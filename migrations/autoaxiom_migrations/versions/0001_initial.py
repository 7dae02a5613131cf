"""Experiments, what they produce, and the tallies over them."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("filename", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.CheckConstraint("size = length(content)", name=op.f("ck_datasets_size")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_datasets")),
    )
    op.create_table(
        "experiments",
        sa.Column("position", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("spec", sa.JSON(), nullable=False),
        sa.Column("idempotency_hash", sa.Text(), nullable=True),
        sa.Column("request_hash", sa.Text(), nullable=True),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("last_event", sa.Integer(), nullable=False),
        sa.Column("fence", sa.Integer(), nullable=False),
        sa.Column("lease_holder", sa.Text(), nullable=True),
        sa.Column("lease_expires", sa.Double(), nullable=True),
        sa.Column("takeovers", sa.Integer(), nullable=False),
        sa.Column("llm_seconds", sa.Double(), nullable=False),
        sa.Column("smt_seconds", sa.Double(), nullable=False),
        sa.Column("simulation_seconds", sa.Double(), nullable=False),
        sa.Column("task_seconds", sa.Double(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("usd", sa.Double(), nullable=False),
        sa.Column("peak_rss_mb", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.CheckConstraint(
            "(status = 'failed') = (error IS NOT NULL)", name=op.f("ck_experiments_error_on_failure")
        ),
        sa.CheckConstraint(
            "(status = 'running') = (lease_expires IS NOT NULL)",
            name=op.f("ck_experiments_leased_while_running"),
        ),
        sa.CheckConstraint(
            "(status = 'succeeded') = (result IS NOT NULL)", name=op.f("ck_experiments_result_on_success")
        ),
        sa.CheckConstraint(
            "(status IN ('queued', 'running')) = (finished_at IS NULL)",
            name=op.f("ck_experiments_finished_at"),
        ),
        sa.CheckConstraint(
            "kind IN ('evolution', 'simulation', 'recovery', 'regression', 'study')",
            name=op.f("ck_experiments_kind"),
        ),
        sa.CheckConstraint(
            "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')",
            name=op.f("ck_experiments_status"),
        ),
        sa.CheckConstraint("done BETWEEN 0 AND total", name=op.f("ck_experiments_progress")),
        sa.PrimaryKeyConstraint("position", name=op.f("pk_experiments")),
        sa.UniqueConstraint("id", name=op.f("uq_experiments_id")),
        sa.UniqueConstraint("idempotency_hash", name=op.f("uq_experiments_idempotency_hash")),
    )
    op.create_index(op.f("ix_experiments_kind_status"), "experiments", ["kind", "status"], unique=False)
    op.create_index(
        op.f("ix_experiments_status_position"), "experiments", ["status", "position"], unique=False
    )
    op.create_index(
        op.f("ix_experiments_subject_position"), "experiments", ["subject", "position"], unique=False
    )
    op.create_table(
        "labels",
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_labels")),
    )
    op.create_table(
        "tallies",
        sa.Column("measure", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("bucket", sa.Text(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("total", sa.Double(), nullable=False),
        sa.Column("squares", sa.Double(), nullable=False),
        sa.Column("peak", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("measure", "label", "bucket", name=op.f("pk_tallies")),
    )
    op.create_table(
        "checkpoints",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_checkpoints_experiments"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", name=op.f("pk_checkpoints")),
    )
    op.create_table(
        "events",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("data", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_events_experiments"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", "id", name=op.f("pk_events")),
    )
    op.create_table(
        "replies",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("usd", sa.Double(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("reply", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_replies_experiments"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", "key", name=op.f("pk_replies")),
    )
    op.create_table(
        "rounds",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("best", sa.Text(), nullable=True),
        sa.Column("best_law", sa.Text(), nullable=True),
        sa.Column("objective_mean", sa.Double(), nullable=True),
        sa.Column("objective_ci95", sa.Double(), nullable=True),
        sa.Column("candidates", sa.BigInteger(), nullable=False),
        sa.Column("simulations", sa.BigInteger(), nullable=False),
        sa.Column("llm_seconds", sa.Double(), nullable=False),
        sa.Column("smt_seconds", sa.Double(), nullable=False),
        sa.Column("simulation_seconds", sa.Double(), nullable=False),
        sa.Column("task_seconds", sa.Double(), nullable=False),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
        sa.Column("usd", sa.Double(), nullable=False),
        sa.Column("peak_rss_mb", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.CheckConstraint("number >= 1", name=op.f("ck_rounds_number")),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_rounds_experiments"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", "number", name=op.f("pk_rounds")),
    )
    op.create_index(op.f("ix_rounds_created_at"), "rounds", ["created_at"], unique=False)
    op.create_table(
        "runs",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("recovered", sa.Boolean(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.CheckConstraint("number >= 1", name=op.f("ck_runs_number")),
        sa.ForeignKeyConstraint(
            ["experiment_id"], ["experiments.id"], name=op.f("fk_runs_experiments"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("experiment_id", "number", name=op.f("pk_runs")),
    )
    op.create_table(
        "axioms",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("round", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("parent", sa.Text(), nullable=True),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("operator", sa.Text(), nullable=True),
        sa.Column("law", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("objective_mean", sa.Double(), nullable=True),
        sa.Column("objective_ci95", sa.Double(), nullable=True),
        sa.Column("annealed", sa.Double(), nullable=True),
        sa.Column("failure", sa.Text(), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(
            ["experiment_id", "round"],
            ["rounds.experiment_id", "rounds.number"],
            name=op.f("fk_axioms_rounds"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("experiment_id", "key", name=op.f("pk_axioms")),
        sa.UniqueConstraint(
            "experiment_id", "round", "position", name=op.f("uq_axioms_experiment_id_round_position")
        ),
    )
    op.create_table(
        "metrics",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("axiom", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("mean", sa.Double(), nullable=True),
        sa.Column("ci95", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["experiment_id", "axiom"],
            ["axioms.experiment_id", "axioms.key"],
            name=op.f("fk_metrics_axioms"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("experiment_id", "axiom", "position", name=op.f("pk_metrics")),
    )
    op.create_table(
        "verdicts",
        sa.Column("experiment_id", sa.Text(), nullable=False),
        sa.Column("axiom", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("tier", sa.Integer(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.CheckConstraint(
            "verdict IN ('proved', 'refuted', 'unknown', 'rejected')", name=op.f("ck_verdicts_verdict")
        ),
        sa.ForeignKeyConstraint(
            ["experiment_id", "axiom"],
            ["axioms.experiment_id", "axioms.key"],
            name=op.f("fk_verdicts_axioms"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("experiment_id", "axiom", name=op.f("pk_verdicts")),
    )
