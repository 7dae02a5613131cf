"""Recorded columns as a domain's inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from autoaxiom.errors import InputError
from autoaxiom.language.domain import UNBOUNDED, Series
from autoaxiom.language.limits import MAX_SERIES_VALUES
from autoaxiom.language.statements import Declaration, Statement, refuse

if TYPE_CHECKING:
    from autoaxiom.tables.sheets import Sheet

Resolver = Callable[[str], bytes]


def read_series(statements: Sequence[Statement], resolve: Resolver | None) -> dict[str, Series]:
    """Each declared series by its name. A file is read once, and only one is held as text at a time."""
    declared = {one.symbol.name: one for one in statements if isinstance(one, Declaration) and one.series}
    by_file: dict[str, list[tuple[Declaration, str]]] = {}
    for declaration in declared.values():
        assert declaration.series is not None
        source, column = declaration.series
        by_file.setdefault(source, []).append((declaration, column))
    found: dict[str, Series] = {}
    for source, wanted in by_file.items():
        room = MAX_SERIES_VALUES - sum(len(series.values) for series in found.values())
        found |= _of_file(source, wanted, resolve, room)
    return {name: found[name] for name in declared}


def _of_file(
    source: str, wanted: Sequence[tuple[Declaration, str]], resolve: Resolver | None, room: int
) -> dict[str, Series]:
    from autoaxiom.tables.sheets import read_sheet

    first = wanted[0][0]
    if resolve is None:
        refuse(f"the series '{source}' cannot be read here", first.position, "load the domain from a file")
    with _blaming(first, source):
        sheet = read_sheet(resolve(source), source)
    if len(wanted) * len(sheet.lines) > room:
        message = f"the series hold more than {MAX_SERIES_VALUES:,} values in all"
        refuse(message, first.position, "use fewer rows or fewer series")
    return {one.symbol.name: _column(sheet, column, one) for one, column in wanted}


def _column(sheet: Sheet, column: str, declaration: Declaration) -> Series:
    """Every row must hold a number in the symbol's range: a gap would shift the time of all later rows."""
    import numpy as np

    source, symbol, position = sheet.file, declaration.symbol, declaration.position
    with _blaming(declaration, source):
        values = sheet.numbers(column)
    low, high = symbol.bounds or (-UNBOUNDED, UNBOUNDED)
    if (faulty := np.flatnonzero(~((low <= values) & (values <= high)))).size:
        place, value = f"{source}, line {sheet.lines[faulty[0]]}, column '{column}'", values[faulty[0]]
        if np.isnan(value):
            refuse(f"{place} has no value", position, "a series needs a number for every step: fill the gap")
        refuse(
            f"{place}: {value:g} is outside the range of '{symbol.name}', {low:g}..{high:g}",
            position,
            f"the column spans {np.nanmin(values):g}..{np.nanmax(values):g}",
        )
    return Series(source, column, tuple(values.tolist()))


@contextmanager
def _blaming(declaration: Declaration, source: str) -> Iterator[None]:
    """Report what is wrong with a file at the statement that names it."""
    try:
        yield
    except InputError as error:
        refuse(str(error), declaration.position)
    except OSError as error:
        refuse(
            f"cannot read '{source}': {error.strerror or error}",
            declaration.position,
            "the path is relative to the domain's file",
        )
