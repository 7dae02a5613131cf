"""No constraint lists the kinds of experiment, so that a new kind needs no migration."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("experiments") as experiments:
        experiments.drop_constraint(op.f("ck_experiments_kind"), type_="check")
