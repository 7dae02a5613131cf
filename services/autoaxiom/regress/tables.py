"""A user's table, as columns of numbers."""

from __future__ import annotations

from dataclasses import dataclass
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
    """

    file: str
    names: tuple[str, ...]
    columns: dict[str, Floats]
    faults: dict[str, str]
    lines: tuple[int, ...]
    notes: tuple[str, ...]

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
    names, notes = tuple(cells.columns), cells.notes
    if "column 1" in columns and len(columns) > 2 and _is_index(columns["column 1"]):
        del columns["column 1"]
        names, notes = (
            names[1:],
            (*notes, "left out the first column, which has no name and numbers the rows"),
        )
    return Table(filename, names, columns, faults, cells.lines, notes)


def _is_index(values: Floats) -> bool:
    return bool((values == np.round(values)).all()) and len(np.unique(values)) == len(values)
