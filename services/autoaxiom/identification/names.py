"""Symbols for a log's columns, and the way back."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import count

from autoaxiom.language.domain import Symbol
from autoaxiom.language.limits import MAX_NAME

_RESERVED = ("t", "dt", "and", "or", "not", "else", "piecewise")
# Room for endings such as `_disturbance_step`.
_LONGEST = MAX_NAME - 30


def symbol_for(column: str) -> str:
    """A plain identifier stays as it is."""
    name = unicodedata.normalize("NFKC", column)
    if not name.isidentifier():
        name = re.sub(r"\W+", "_", name).strip("_")
    name = name if name.isidentifier() else f"x_{name}" if f"x_{name}".isidentifier() else "x"
    return f"{name}_" if name in _RESERVED else name[:_LONGEST]


def about(column: str) -> str:
    """The text of a symbol whose name is not its column's."""
    return f"the column {column}"


def column_of(symbol: Symbol, columns: Collection[str]) -> str | None:
    tests = (
        lambda column: symbol.about == about(column),
        lambda column: symbol.name == column,
        lambda column: symbol.name.lower() == symbol_for(column).lower(),
    )
    return next((column for test in tests for column in columns if test(column)), None)


class Names:
    """Hands out names that differ from each other, and from those `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def fresh(self, wanted: str) -> str:
        options = (f"{wanted}_{number}" if number > 1 else wanted for number in count(1))
        self._taken.add(name := next(name for name in options if name not in self._taken))
        return name
