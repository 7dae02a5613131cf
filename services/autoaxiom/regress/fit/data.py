"""Choosing the rows and columns to fit, and giving the columns symbols."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.ir import sym
from autoaxiom.regress.fit.options import FitOptions
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.tables import Table

MIN_ROWS = 3
MAX_INPUTS = 100


@dataclass(frozen=True)
class Data:
    """Complete rows only. `variables` maps a symbol to its column's name, in the order of `x`."""

    x: Floats
    y: Floats
    weights: Floats | None
    variables: dict[str, str]
    target: str
    units: dict[str, str]
    dropped_rows: int = 0
    dropped_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def select(table: Table, options: FitOptions) -> Data:
    notes = list(table.notes)
    weights = None if options.weights is None else table.find(options.weights)
    ignored = {table.find(name) for name in options.ignore} | {weights}
    usable = [name for name in table.numeric if name not in ignored]
    if options.target is not None:
        target = table.find(options.target)
    elif usable:
        target = usable[-1]
    else:
        raise InputError(f"{table.file} has no column of numbers left to explain")
    table.column(target)
    inputs = list(dict.fromkeys(map(table.find, options.inputs)))
    if target in ignored or target in inputs:
        raise InputError(f"'{target}' is the target, so it cannot also be an input, the weights or ignored")
    if both := [name for name in inputs if name in ignored]:
        raise InputError(f"'{both[0]}' is an input, so it cannot also be the weights or ignored")
    text = [] if inputs else [name for name in table.names if name not in {*table.numeric, *ignored}]
    if text:
        notes.append(f"left out {_count(len(text), 'column')} of text or blanks: {', '.join(text[:10])}")
    inputs = inputs or [name for name in usable if name != target]
    if not inputs:
        raise InputError(
            f"{table.file} has no column of numbers beside the target '{target}'; a fit needs two"
        )

    used = {name: table.column(name) for name in [*inputs, target, *([weights] if weights else [])]}
    gaps = {name: np.isnan(values) for name, values in used.items()}
    keep = ~np.any(list(gaps.values()), axis=0)
    if not keep.all():
        where = ", ".join([f"{gap.sum()} in '{name}'" for name, gap in gaps.items() if gap.any()][:10])
        notes.append(f"dropped {_count(int((~keep).sum()), 'row')} of {table.rows:,} for gaps: {where}")
    if weights:
        if (negative := np.flatnonzero(used[weights] < 0)).size:
            raise InputError(f"{table.file}, line {table.lines[negative[0]]}: a weight cannot be negative")
        if (weightless := keep & (used[weights] == 0)).any():
            notes.append(f"dropped {_count(int(weightless.sum()), 'row')} of weight 0")
            keep &= ~weightless
    if keep.sum() < MIN_ROWS:
        problem = f"{table.file} has {_count(int(keep.sum()), 'complete row')}, and a fit needs {MIN_ROWS}"
        raise InputError("; ".join([problem, *notes]))
    return Data(
        x=np.column_stack([used[name][keep] for name in inputs]),
        y=used[target][keep],
        weights=used[weights][keep] if weights else None,
        variables=name_symbols(inputs),
        target=target,
        units={table.find(name): unit for name, unit in options.units.items()},
        dropped_rows=int((~keep).sum()),
        dropped_columns=tuple(text),
        notes=tuple(notes),
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def name_symbols(columns: Sequence[str]) -> dict[str, str]:
    """A symbol for each column: its own name if a formula can hold that, and otherwise one like it."""
    if len(columns) > MAX_INPUTS:
        raise InputError(f"{len(columns)} input columns are past the limit of {MAX_INPUTS}; choose some")
    taken = set(filter(_is_symbol, columns))
    variables = {}
    for index, column in enumerate(columns, 1):
        symbol = column
        if not _is_symbol(column):
            # What stands in brackets is usually a unit.
            bare = unicodedata.normalize("NFKC", re.sub(r"(?<=.)[(\[].*[)\]]", "", column))
            stem = "_".join(re.findall(r"[^\W_]+", bare))[:30]
            stem = next(filter(_is_symbol, (stem, f"{stem}_", f"x_{stem}") if stem else ()), f"x{index}")
            choices = (stem, *(f"{stem}_{number}" for number in range(2, len(columns) + 2)))
            symbol = next(choice for choice in choices if choice not in taken)
            taken.add(symbol)
        variables[symbol] = column
    return variables


def _is_symbol(name: str) -> bool:
    from autoaxiom.language.parser import parse_expr

    try:
        return name.isidentifier() and parse_expr(name) == sym(name)
    except InputError:
        return False
