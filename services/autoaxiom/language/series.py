"""A recorded column as a domain's input."""

from __future__ import annotations

from collections.abc import Callable

from autoaxiom.errors import InputError
from autoaxiom.language.domain import UNBOUNDED, Series
from autoaxiom.language.statements import Declaration, refuse


def read_series(declaration: Declaration, resolve: Callable[[str], bytes] | None) -> Series:
    """Every row must hold a number in the symbol's range: a gap would shift the time of all later rows."""
    import numpy as np

    from autoaxiom.tables.sheets import read_sheet

    assert declaration.series is not None
    (source, column), symbol, position = declaration.series, declaration.symbol, declaration.position
    if resolve is None:
        refuse(f"the series '{source}' cannot be read here", position, "load the domain from a file")
    try:
        sheet = read_sheet(resolve(source), source)
        values = sheet.numbers(column)
    except InputError as error:
        refuse(str(error), position)
    except OSError as error:
        refuse(
            f"cannot read '{source}': {error.strerror or error}",
            position,
            "the path is relative to the domain's file",
        )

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
