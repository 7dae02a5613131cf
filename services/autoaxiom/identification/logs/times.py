"""Finding a table's column of times, and reading it as numbers."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from autoaxiom.errors import InputError
from autoaxiom.runtime.machine import Floats
from autoaxiom.tables.numerals import is_gap
from autoaxiom.tables.sheets import Sheet

SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_SPELLINGS = {"ms": "ms|msec|millis(econds)?", "s": "s|secs?|seconds?", "min": "mins?|minutes?"}
_SPELLINGS |= {"h": "h|hrs?|hours?", "d": "d|days?"}
_UNIT_WORDS = "|".join(_SPELLINGS.values())
_NAME = re.compile(
    rf"_?((?-i:t)|ts|time|time[ _]?stamp|date|date[ _]?time|elapsed([ _]time)?|epoch|seconds|minutes|hours)"
    rf"([ _/]*[(\[]?({_UNIT_WORDS}|utc)[)\]]?)?",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"\d{4}-\d\d|\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{8}T\d|.*\b[A-Za-z]{3,9}\b.*\b\d{4}\b|\d+-[A-Za-z]{3}-\d"
)
_CLOCK = re.compile(r"(\d+ days? )?\d+:\d\d(:\d\d([.,]\d+)?)?( ?[AaPp][Mm])?")
# Numbers in this range of seconds, or of a thousandth of them and so on, count from 1970.
_EPOCH = (6e8, 4e9)
# The same years in a spreadsheet, which counts days from 1900.
_SERIAL_DAYS = (32_000, 73_000)


class Times(NamedTuple):
    values: Floats  # NaN for a row without one
    unit: str | None
    columns: Sequence[str]
    notes: Sequence[str]


def read_times(sheet: Sheet, name: str | None, taken: Sequence[str]) -> Times | None:
    """From the column `name`, or else from one that holds times and is not `taken`."""
    firsts = {
        n: next((c for c in cells if not is_gap(c)), "")
        for n, cells in sheet.columns.items()
        if n not in taken
    }
    texts = {n: cell for n, cell in firsts.items() if not sheet.is_numeric(n)}
    dates = [n for n, cell in texts.items() if _DATE.match(cell)]
    clocks = [n for n, cell in texts.items() if _CLOCK.fullmatch(cell)]
    named = [n for n in firsts if _NAME.fullmatch(n) and n not in texts]
    if (name := sheet.find(name) if name else next(iter([*dates, *clocks, *named]), None)) is None:
        return None
    if sheet.is_numeric(name):
        return _numbers(sheet.numbers(name), name)
    days = [n for n in dates if ":" not in firsts[n]]
    columns = [days[0], clocks[0]] if days and clocks and name in (days[0], clocks[0]) else [name]
    cells = pd.Series([" ".join(parts) for parts in zip(*(sheet.columns[n] for n in columns), strict=True)])
    cells = cells.mask(cells.str.strip().map(is_gap)).str.replace(r"(?<=:\d\d),(?=\d)", ".", regex=True)
    seconds, notes = _clock(cells) if columns[0] in clocks else _dates(cells)
    if (unread := np.flatnonzero(np.isnan(seconds) & cells.notna())).size:
        raise InputError(
            f"{sheet.file}, line {sheet.lines[unread[0]]}, column '{name}': {cells[unread[0]][:40]!r} is "
            "not a time "
            "like the others; write times as numbers, or as in 2024-03-31T14:05:00+02:00"
        )
    return Times(seconds, "s", columns, notes)


def _numbers(values: Floats, name: str) -> Times:
    known = values[np.isfinite(values)]
    for unit in ("s", "ms", "us", "ns") if known.size else ():
        if _EPOCH[0] < known.min() * SECONDS[unit] and known.max() * SECONDS[unit] < _EPOCH[1]:
            return Times((values - known.min()) * SECONDS[unit], "s", [name], [])
    last = re.findall(r"[a-z]+", name.lower())[-1:]
    units = (unit for unit, words in _SPELLINGS.items() if last and re.fullmatch(words, last[0]))
    if (stated := next(units, None)) or not known.size:
        return Times(values, stated, [name], [])
    if _SERIAL_DAYS[0] < known.min() and known.max() < _SERIAL_DAYS[1]:
        if "date" in name.lower():
            days = np.round(
                (values - known.min()) * SECONDS["d"], 2
            )  # finer than this is the file's rounding
            return Times(days, "s", [name], [f"read '{name}' as a spreadsheet's dates"])
        doubt = (
            f"took '{name}' as plain numbers; if they are a spreadsheet's dates, the unit of time is a day"
        )
        return Times(values, None, [name], [doubt])
    return Times(values, None, [name], [])


def _clock(cells: pd.Series) -> tuple[Floats, list[str]]:
    """Times of day, which may pass midnight, or times since a start."""
    if cells.str.contains("[Mm]", na=False).any():
        seconds = _since_the_first(pd.to_datetime(cells, format="mixed", errors="coerce", utc=True))
    else:
        whole = cells.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        seconds = np.asarray(pd.to_timedelta(whole, errors="coerce").dt.total_seconds(), dtype=np.float64)
    midnights = np.cumsum(np.diff(pd.Series(seconds).ffill(), prepend=np.nan) < -SECONDS["d"] / 2)
    return seconds + SECONDS["d"] * midnights, ["took the clock to pass midnight"] * bool(midnights[-1])


def _dates(cells: pd.Series) -> tuple[Floats, list[str]]:
    if re.match(r"\d{4}-|\d{8}T", cells.dropna().iloc[0] if cells.notna().any() else ""):
        plain = cells.str.replace(r" ?UTC$", "Z", regex=True)
        zoned = plain.dropna().str.contains(r":\d\d(?:\.\d+)? ?(?:Z|[+-]\d\d:?\d*)$")
        notes = ["took the times without a zone as UTC"] * bool(zoned.any() and not zoned.all())
        return _since_the_first(pd.to_datetime(plain, format="ISO8601", errors="coerce", utc=True)), notes
    with warnings.catch_warnings(action="ignore"):  # pandas warns when it has to guess a format
        both = {
            order: _since_the_first(pd.to_datetime(cells, dayfirst=order == "day", errors="coerce", utc=True))
            for order in ("month", "day")
        }
    # Days that are read as months lie far apart.
    order = min(both, key=lambda each: (np.isnan(both[each]).sum(), np.nan_to_num(both[each]).max()))
    is_in_doubt = (
        not np.array_equal(both["day"], both["month"])
        and np.isnan(both["day"]).sum() == np.isnan(both["month"]).sum()
    )
    return both[order], [f"read the dates with the {order} first, which puts them closest together"] * int(
        is_in_doubt
    )


def _since_the_first(moments: pd.Series) -> Floats:
    return np.asarray((moments - moments.min()).dt.total_seconds(), dtype=np.float64)
