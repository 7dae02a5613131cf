"""The figures that the two papers print."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

Printed = Mapping[str, Mapping[str, str]]


def published(table: str) -> Printed:
    """A table's cells as printed, by row and then by column. Empty cells are left out."""
    return _tables()[table]


@cache
def _tables() -> dict[str, Printed]:
    tables: dict[str, Printed] = {}
    for name, rows in tomllib.loads(
        (files("autoaxiom.papers") / "published.toml").read_text("utf-8")
    ).items():
        columns = rows.pop("columns").split(" | ")
        tables[name] = {
            row: {
                column: cell for column, cell in zip(columns, line.split(" | "), strict=True) if cell != "-"
            }
            for row, line in rows.items()
        }
    return tables
