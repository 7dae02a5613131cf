"""A user's table, as columns of numbers."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.regress.problem import Floats
from autoaxiom.tables.numerals import Mark
from autoaxiom.tables.sheets import find_column, read_sheet

Decimal = Literal["point", "comma"]
_MARKS: dict[Decimal | None, Mark] = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Table:
    """`names` are all the columns in order, and `columns` those read as numbers, with NaN for a gap.

    `faults` says why a column of mostly numbers could not be read. It matters only if the column is used.
    `texts` are the other columns, which can name groups.
    """

    file: str
    names: tuple[str, ...]
    columns: dict[str, Floats]
    faults: dict[str, str]
    lines: tuple[int, ...]
    notes: tuple[str, ...]
    texts: dict[str, tuple[str, ...]]

    @property
    def rows(self) -> int:
        return len(self.lines)

    @property
    def numeric(self) -> list[str]:
        return [name for name in self.names if name in self.columns or name in self.faults]

    def find(self, name: str) -> str:
        return find_column(name, self.names, self.file)

    def column(self, name: str) -> Floats:
        name = self.find(name)
        if name not in self.columns:
            raise InputError(
                self.faults.get(name, f"the column '{name}' of {self.file} does not hold numbers")
            )
        return self.columns[name]

    def labels(self, name: str) -> list[str]:
        name = self.find(name)
        return labels_of(self.columns[name] if name in self.columns else self.texts[name])


def labels_of(values: Iterable[object]) -> list[str]:
    """Each value as a group's name, or "" for a gap. 2 and 2.0 are one group."""
    texts = (str(value).removesuffix(".0") if isinstance(value, Real) else str(value) for value in values)
    return ["" if text in ("nan", "None") else text for text in texts]


def read_table(
    data: bytes, filename: str, *, decimal: Decimal | None = None, sheet: str | None = None
) -> Table:
    """Read CSV, TSV or xlsx. `decimal` settles numbers such as 1,234, and `sheet` names a worksheet."""
    cells = read_sheet(data, filename, decimal=_MARKS.get(decimal), worksheet=sheet)
    columns, faults = {}, {}
    for name in filter(cells.is_numeric, cells.columns):
        try:
            columns[name] = cells.numbers(name)
        except InputError as error:
            faults[name] = str(error)
    texts = {name: column for name, column in cells.columns.items() if name not in columns}
    names, notes = tuple(cells.columns), cells.notes
    if "column 1" in columns and len(columns) > 2 and _is_index(columns["column 1"]):
        del columns["column 1"]
        names, notes = (
            names[1:],
            (*notes, "left out the first column, which has no name and numbers the rows"),
        )
    return Table(filename, names, columns, faults, cells.lines, notes, texts)


def _is_index(values: Floats) -> bool:
    return bool((values == np.round(values)).all()) and len(np.unique(values)) == len(values)
