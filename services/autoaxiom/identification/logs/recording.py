"""A log as it was saved: a wide table, a historian's long one, or the answer to a Prometheus range query."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.errors import InputError
from autoaxiom.identification.logs.times import read_times
from autoaxiom.identification.options import LogOptions
from autoaxiom.runtime.machine import Floats
from autoaxiom.tables.cells import MAX_BYTES, MAX_COLUMNS, MAX_ROWS
from autoaxiom.tables.numerals import is_gap
from autoaxiom.tables.sheets import Sheet, find_column, read_sheet

Rows = NDArray[np.int64]

_RUN = re.compile(r"(run|batch|experiment|trial|episode)([ _]?(id|no|number))?", re.IGNORECASE)
_VALUE = re.compile(r"_?val(ue)?s?", re.IGNORECASE)
_SWITCHES = {"on": "1", "off": "0", "true": "1", "false": "0", "open": "1", "closed": "0"}


class Source(NamedTuple):
    """Where a signal's values are: in some rows of a column."""

    column: str
    rows: Rows


@dataclass(frozen=True)
class Recording:
    """Without `is_timed`, a row is a step. `runs` numbers each row's run, as far as a column says so."""

    sheet: Sheet
    sources: Mapping[str, Source]
    times: Floats
    runs: Rows
    is_timed: bool
    unit: str | None
    notes: Sequence[str]

    @property
    def file(self) -> str:
        return self.sheet.file

    def find(self, name: str) -> str:
        return find_column(name, self.sources, self.file)

    def values(self, name: str) -> tuple[Floats, list[str]]:
        """A signal, with NaN for a gap, and what was assumed. A word such as `Bad` is a gap."""
        column, rows = self.sources[name]
        cells = [self.sheet.columns[column][row] for row in rows]
        cells = [_SWITCHES.get(cell.lower(), cell) for cell in cells]
        words = Counter(c for c in cells if c[:1].isalpha() and not is_gap(c) and not re.search(r"\d", c))
        blanked = tuple("" if cell in words else cell for cell in cells)
        values = replace(
            self.sheet, columns={column: blanked}, lines=tuple(self.sheet.lines[row] for row in rows)
        )
        # The other columns may be what shows the decimal mark.
        numbers = replace(values, columns={**self.sheet.columns, **values.columns}).numbers(column)
        if not np.isfinite(numbers).any():
            raise InputError(f"the column '{name}' of {self.file} does not hold numbers")
        notes = [
            f"took {words.total():,} words in '{name}', such as {word[:40]!r}, as gaps" for word in words
        ]
        return numbers, notes[:1]


def read_recording(data: bytes, file: str, options: LogOptions, taken: Sequence[str] = ()) -> Recording:
    """`taken` are columns that have another role, and so are neither the time nor the run."""
    if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
        sheet = _from_prometheus(data, file)
    else:
        mark = None if options.decimal is None else "." if options.decimal == "point" else ","
        sheet = read_sheet(data, file, decimal=mark, worksheet=options.sheet)  # type: ignore[arg-type]
    times, everything = read_times(sheet, options.time, taken), np.arange(len(sheet.lines))
    found = (name for name in sheet.columns if _RUN.fullmatch(name) and name not in taken)
    run = sheet.find(options.run) if options.run else next(found, None)
    others = [name for name in sheet.columns if name not in (run, *(times.columns if times else ()))]
    sources = (_tagged(sheet, others) if times else {}) | {name: Source(name, everything) for name in others}
    notes = [*sheet.notes, *(times.notes if times else ["found no column of times, so a row is a step"])]
    runs = np.zeros(len(everything), dtype=np.int64)
    if run:
        numbers: dict[str, int] = {}
        runs[:] = [numbers.setdefault(label, len(numbers)) for label in sheet.columns[run]]
        notes += [f"took the column '{run}' to name the runs"] * (not options.run)
    if times is None:
        steps = np.argsort(np.argsort(runs, kind="stable")).astype(np.float64)
        return Recording(sheet, sources, steps, runs, False, None, notes)
    return Recording(sheet, sources, times.values, runs, True, times.unit, notes)


def _tagged(sheet: Sheet, names: Sequence[str]) -> dict[str, Source]:
    """The signals of a long table, which has one column of values and one that says what each is of."""
    numeric = [name for name in names if sheet.is_numeric(name)]
    values = [name for name in names if _VALUE.fullmatch(name)] or numeric
    sources: dict[str, Source] = {}
    for name in names if len(values) == 1 else ():
        if name not in (*numeric, *values) and len(set(sheet.columns[name])) <= MAX_COLUMNS:
            rows: dict[str, list[int]] = {}
            for row, tag in enumerate(sheet.columns[name]):
                rows.setdefault(tag, []).append(row)
            sources = {tag: Source(values[0], np.array(own)) for tag, own in rows.items() if tag} | sources
    return sources


def _from_prometheus(data: bytes, file: str) -> Sheet:
    """As a long table. A series is named by its metric, with its labels where the metric has several."""
    if len(data) > MAX_BYTES or data.count(b"[") > MAX_ROWS + MAX_COLUMNS:
        raise InputError(
            f"{file} is past the limit of {MAX_ROWS:,} samples or {MAX_BYTES // 10**6} MB; use part of it"
        )
    try:
        series = json.loads(data)["data"]["result"]
        metrics = [str(each["metric"].get("__name__", "")) for each in series]
        counts, cells = Counter(metrics), list[tuple[str, str, str]]()
        for metric, each in zip(metrics, series, strict=True):
            labels = ",".join(f'{k}="{v}"' for k, v in sorted(each["metric"].items()) if k != "__name__")
            name = metric if metric and counts[metric] == 1 else f"{metric}{{{labels}}}"
            cells += ((repr(float(time)), name, str(value)) for time, value in each["values"])
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"{file} is not the answer to a Prometheus range query: save the JSON of /api/v1/query_range, "
            "or a table"
        ) from None
    if not cells:
        raise InputError(f"{file} holds no samples: the query matched nothing")
    columns = dict(zip(("time (s)", "series", "value"), zip(*cells, strict=True), strict=True))
    return Sheet(file, columns, (1,) * len(cells), (), ",", ".")
