"""Choosing the rows and columns to fit, and giving the columns symbols."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from autoaxiom.errors import InputError
from autoaxiom.language.ir import sym, symbols
from autoaxiom.regress.fit.options import Direction, FitOptions
from autoaxiom.regress.fit.text import sides
from autoaxiom.regress.problem import Floats, Ints, Mask
from autoaxiom.regress.tables import Table
from autoaxiom.tables import numerals
from autoaxiom.tables.numerals import is_number

MIN_ROWS = 3
MAX_INPUTS = 100


@dataclass(frozen=True)
class Data:
    """Complete rows only. `variables` maps a symbol to its column's name, in the order of `x`.

    `lines` says where each row came from, and `labels` its value in the column `group`.
    """

    x: Floats
    y: Floats
    lines: Ints
    variables: dict[str, str]
    target: str
    units: dict[str, str] = field(default_factory=dict)
    monotone: dict[str, Direction] = field(default_factory=dict)
    weights: Floats | None = None
    sigma: Floats | None = None
    group: str | None = None
    labels: NDArray[np.str_] | None = None
    dropped_rows: int = 0
    dropped_columns: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def select(table: Table, options: FitOptions) -> list[Data]:
    """The data for each target. One target is no input for another, unless it is named as an input."""
    weights, group = (None if name is None else table.find(name) for name in (options.weights, options.group))
    sigma = _column_or_number(table, options.sigma)
    ignored = {*map(table.find, options.ignore), weights, group, sigma}
    usable = [name for name in table.numeric if name not in ignored]
    inputs = list(dict.fromkeys(map(table.find, options.inputs)))
    targets = list(dict.fromkeys(map(table.find, options.targets)))
    if both := [name for name in inputs if name in ignored]:
        raise InputError(f"'{both[0]}' is an input, so it cannot also be ignored or have another role")
    read = None
    if options.model is not None:
        read, targets = _read_by_model(table, options.model, inputs, usable, targets)
    if not targets and not usable:
        raise InputError(f"{table.file} has no column of numbers left to explain")
    targets = targets or usable[-1:]
    for target in targets:
        table.column(target)
        if target in ignored or (target in inputs and len(targets) == 1) or target in (read or {}).values():
            raise InputError(
                f"'{target}' is the target, so it cannot also be an input, the weights or ignored"
            )
    text = [] if inputs or read else [name for name in table.names if name not in {*table.numeric, *ignored}]
    others = inputs or [name for name in usable if name not in targets]
    selection = _Selection(table, options, weights, sigma, group, tuple(text))
    return [
        selection.of(target, read or name_symbols([c for c in others if c != target])) for target in targets
    ]


def _column_or_number(table: Table, sigma: str | float | None) -> str | float | None:
    if isinstance(sigma, str) and sigma not in table.names and is_number(sigma):
        sigma = numerals.parse(sigma, ".")
    if isinstance(sigma, float) and sigma <= 0:
        raise InputError("a known error must be above 0")
    return table.find(sigma) if isinstance(sigma, str) else sigma


def _read_by_model(
    table: Table, model: str, inputs: list[str], usable: list[str], targets: list[str]
) -> tuple[dict[str, str], list[str]]:
    """The columns that the model reads, by symbol; and the targets: by default, the last other one."""
    left, right = sides(model)
    known = name_symbols(usable)
    read = {symbol: column for symbol, column in known.items() if symbol in symbols(right)}
    for name in symbols(right):
        if (name in table.names and name not in known) or (
            inputs and read.get(name, inputs[0]) not in inputs
        ):
            raise InputError(f"the model reads the column '{name}', which is not an input of numbers")
    if not read:
        raise InputError(f"the model reads no column; {table.file} has {', '.join(known)}")
    if left is not None:
        named = [known.get(name) or table.find(name) for name in symbols(left)]
        if len(named) != 1 or targets not in ([], named):
            raise InputError("the model's left side must read one column, the target")
        return read, named
    targets = targets or [name for name in usable if name not in read.values()][-1:]
    if not targets:
        raise InputError(f"the model reads every column of {table.file}, so none is left to explain")
    return read, targets


@dataclass(frozen=True)
class _Selection:
    table: Table
    options: FitOptions
    weights: str | None
    sigma: str | float | None
    group: str | None
    text: tuple[str, ...]

    def of(self, target: str, variables: dict[str, str]) -> Data:
        table, notes = self.table, list(self.table.notes)
        if not variables:
            raise InputError(
                f"{table.file} has no column of numbers beside the target '{target}'; a fit needs two"
            )
        if self.text:
            notes.append(
                f"left out {_count(len(self.text), 'column')} of text or blanks: {', '.join(self.text[:10])}"
            )
        labels = None if self.group is None else np.array(table.labels(self.group))
        keep = self._complete([*variables.values(), target], labels, notes)
        sigma = table.column(self.sigma) if isinstance(self.sigma, str) else self.sigma
        return Data(
            x=np.column_stack([table.column(name)[keep] for name in variables.values()]),
            y=table.column(target)[keep],
            lines=np.array(table.lines)[keep],
            variables=variables,
            target=target,
            units={table.find(name): unit for name, unit in self.options.units.items()},
            monotone={
                variables.get(name) or table.find(name): way for name, way in self.options.monotone.items()
            },
            weights=table.column(self.weights)[keep] if self.weights else None,
            sigma=None if sigma is None else np.broadcast_to(sigma, table.rows)[keep],
            group=self.group,
            labels=None if labels is None else labels[keep],
            dropped_rows=int((~keep).sum()),
            dropped_columns=self.text,
            notes=tuple(notes),
        )

    def _complete(self, names: list[str], labels: NDArray[np.str_] | None, notes: list[str]) -> Mask:
        """The rows without a gap, and with some weight. The others are counted in `notes`."""
        table, weights, sigma = self.table, self.weights, self.sigma
        used = {name: table.column(name) for name in (*names, weights, sigma) if isinstance(name, str)}
        gaps = {name: np.isnan(values) for name, values in used.items()}
        gaps |= {self.group: labels == ""} if self.group and labels is not None else {}
        keep: Mask = ~np.any(list(gaps.values()), axis=0)
        if not keep.all():
            where = ", ".join([f"{gap.sum()} in '{name}'" for name, gap in gaps.items() if gap.any()][:10])
            notes.append(f"dropped {_count(int((~keep).sum()), 'row')} of {table.rows:,} for gaps: {where}")
        if isinstance(sigma, str) and (wrong := np.flatnonzero(keep & (used[sigma] <= 0))).size:
            raise InputError(f"{table.file}, line {table.lines[wrong[0]]}: a known error must be above 0")
        if weights:
            if (negative := np.flatnonzero(used[weights] < 0)).size:
                raise InputError(
                    f"{table.file}, line {table.lines[negative[0]]}: a weight cannot be negative"
                )
            if (weightless := keep & (used[weights] == 0)).any():
                notes.append(f"dropped {_count(int(weightless.sum()), 'row')} of weight 0")
                keep &= ~weightless
        if keep.sum() < MIN_ROWS:
            problem = (
                f"{table.file} has {_count(int(keep.sum()), 'complete row')}, and a fit needs {MIN_ROWS}"
            )
            raise InputError("; ".join([problem, *notes]))
        return keep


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
