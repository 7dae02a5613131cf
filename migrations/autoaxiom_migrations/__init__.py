"""The database's migrations. The store applies them when it opens."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from alembic.config import Config
    from sqlalchemy import Connection, MetaData

_HERE = Path(__file__).parent

# Read from the files' names, since importing Alembic would slow every command down.
REVISIONS = sorted(file.name[:4] for file in _HERE.glob("versions/[0-9]*.py"))


def configure(connection: Connection, metadata: MetaData | None = None) -> Config:
    """Alembic's configuration for an open connection. Only autogenerate needs the tables' metadata."""
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "metadata": metadata})
    config.set_main_option("script_location", str(_HERE).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    """Apply what is missing, inside the caller's transaction."""
    from alembic import command

    command.upgrade(configure(connection), "head")
