"""The one reader of tables, as people save them: it finds the header, and reads columns as numbers."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest

import numpy as np
from numpy.typing import NDArray

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.tables import numerals
from autoaxiom.tables.cells import SAMPLE_ROWS, Row, Stored, read_grid
from autoaxiom.tables.numerals import Mark, is_gap, is_number

_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|mean|average|avg|median|std|stdev|min|max|count):?", re.IGNORECASE
)
_LABEL = re.compile(r".*[:=]|[#%!;*/]+")  # before the names, as in `Data:  y  x`
_MOST_PROSE_LINES = 1000
_UNIT = re.compile(
    r"[\[(].*[\])]|([-%1]|°[CF]?|deg[CF]?|min|h|d|ppm|atm|psi|rpm|"
    r"[nuµμmckMG]?(m|s|g|A|K|mol|Hz|N|Pa|J|W|V|L|l|bar|rad|Ω))(\^?-?[1-4]|[²³])?([/*· ]\S+)?"
)


@dataclass(frozen=True)
class Sheet:
    """Named columns of text. `notes` says what was skipped or assumed, for the user to read."""

    file: str
    columns: dict[str, tuple[str, ...]]
    lines: tuple[int, ...]
    notes: tuple[str, ...]
    delimiter: str
    decimal: Mark | None

    def find(self, name: str) -> str:
        return find_column(name, self.columns, self.file)

    def is_numeric(self, name: str) -> bool:
        """Whether most of what the column holds is numbers."""
        filled = [cell for cell in self.columns[self.find(name)] if not is_gap(cell)]
        sample = filled[:: len(filled) // SAMPLE_ROWS + 1]
        return 2 * sum(map(is_number, sample)) > len(sample)

    def numbers(self, name: str) -> NDArray[np.float64]:
        """The column, with NaN for a gap. Text, or a number that reads two ways, is refused."""
        cells = self.columns[name := self.find(name)]
        mark = self._mark(name)
        values = [float(cell) if type(cell) is Stored else numerals.value(cell, mark) for cell in cells]
        if None in values:
            row = values.index(None)
            problem = (
                f"does not use '{mark}' as its decimal mark, as the column does; write all its numbers alike"
                if is_number(cells[row])
                else "is not a number; correct it, or leave the cell empty"
            )
            raise InputError(f"{self._place(name, row)} {problem}")
        return np.array(values, dtype=np.float64)

    def _mark(self, name: str) -> Mark:
        if mark := self.decimal or self._evidence[name]:
            return mark
        shown = {mark for mark in self._evidence.values() if mark}
        if len(shown) == 1:
            return shown.pop()
        # Where semicolons separate the cells, a point may well group thousands.
        doubtful = ".," if self.delimiter == ";" or shown else ","
        for row, cell in enumerate(self.columns[name]):
            if any(mark in cell for mark in doubtful) and type(cell) is not Stored and is_number(cell):
                readings = " or ".join(f"{numerals.parse(cell, mark):g}" for mark in (".", ","))
                raise InputError(
                    f"{self._place(name, row)} could be {readings}; give the decimal mark "
                    "(--decimal point or --decimal comma), or save the file with decimal points and commas"
                )
        return "."

    @cached_property
    def _evidence(self) -> dict[str, Mark | None]:
        return {
            name: numerals.evidence(cell for cell in cells if type(cell) is not Stored)
            if self.is_numeric(name)
            else None
            for name, cells in self.columns.items()
        }

    def _place(self, name: str, row: int) -> str:
        return f"{self.file}, line {self.lines[row]}, column '{name}': {self.columns[name][row][:40]!r}"


def find_column(name: str, columns: Collection[str], file: str) -> str:
    """The column that `name` means; case and spacing matter only if they have to."""
    if name in columns:
        return name
    alike = [column for column in columns if column.lower() == " ".join(name.lower().split())]
    if len(alike) == 1:
        return alike[0]
    hint = did_you_mean(name, columns) or f"its columns are {', '.join(list(columns)[:30])}"
    raise InputError(f"{file} has no column '{name}'; {hint}")


def read_sheet(data: bytes, file: str, *, decimal: Mark | None = None, worksheet: str | None = None) -> Sheet:
    """Read CSV, TSV or xlsx. Titles, blank rows, repeated headers and closing remarks are left out."""
    rows, delimiter, notes = read_grid(data, file, worksheet)
    table = rows[_end_of_prose(rows) :] if delimiter == " " else rows
    numeric = _numeric_columns(table[:SAMPLE_ROWS])
    if not numeric:
        raise InputError(f"{file} has no column of numbers" if rows else f"{file} holds no table")
    header, start = _find_header(table, numeric, file)
    body = _body(table[start:], header, numeric)
    if header and body:
        header = _aligned(header, body, numeric, delimiter, file)
        if all(len(row.cells) > len(header.cells) for row in body):
            notes.append("every row is wider than the header: check that each name stands over its column")
    width = max(len(header.cells), numeric[-1] + 1) if header else max(len(row.cells) for row in body)
    for row in body:
        if any(map(is_number, row.cells[width:])):
            raise InputError(_too_wide(file, row, width))
    if not header:
        notes.append("found no header, so the columns are named x1, x2, ...")
    used = {row.line for row in body} | {header.line if header else 0}
    if skipped := [row.line for row in rows if row.line not in used]:
        lines = ", ".join(map(str, skipped[:8])) + (", ..." if len(skipped) > 8 else "")
        notes.append(f"skipped what is not data on line{'s' * (len(skipped) > 1)} {lines}")
    cells = list(zip_longest(*(row.cells for row in body), fillvalue=""))[:width]
    columns: dict[str, tuple[str, ...]] = {}
    for index, (title, column) in enumerate(zip_longest(header.cells if header else [], cells), 1):
        name = " ".join((title or "").removeprefix("# " if index == 1 else "").split())
        if name in columns:
            raise InputError(f"{file} has two columns named '{name}'; rename one")
        if name or any(column or ()):
            columns[name or (f"column {index}" if header else f"x{index}")] = column or ("",) * len(body)
    if shares := [name for name, column in columns.items() if _has_percentages(column)]:
        notes.append(f"read the percentages in {', '.join(map(repr, shares[:8]))} as fractions: 12% is 0.12")
    return Sheet(file, columns, tuple(row.line for row in body), tuple(notes), delimiter, decimal)


def _has_percentages(column: tuple[str, ...]) -> bool:
    return any(cell.endswith(("%", "％")) and is_number(cell) for cell in column[:SAMPLE_ROWS])


def _numeric_columns(rows: list[Row]) -> list[int]:
    """Judged on the rows that hold a number, so that titles and headers do not count."""
    data = [row.cells for row in rows if any(map(is_number, row.cells))]
    counts = [
        (sum(map(is_number, column)), sum(not is_gap(cell) for cell in column))
        for column in zip_longest(*data, fillvalue="")
    ]
    return [
        i for i, (numbers, filled) in enumerate(counts) if 2 * numbers >= filled and 4 * numbers > len(data)
    ]


def _texts(row: Row, numeric: list[int]) -> int:
    """How many of the places for numbers hold words."""
    cells = (row.cells[index] for index in numeric if index < len(row.cells))
    return sum(not is_gap(cell) and not is_number(cell) for cell in cells)


def _find_header(rows: list[Row], numeric: list[int], file: str) -> tuple[Row | None, int]:
    """The header, and the index of the first row under it and its units."""

    def has_number(row: Row) -> bool:
        return any(is_number(row.cells[index]) for index in numeric if index < len(row.cells))

    # A lone number, such as a year, can be a title.
    plain = [has_number(row) and not _texts(row, numeric) for row in rows[:SAMPLE_ROWS]]
    starts = (
        i
        for i, is_data in enumerate(plain)
        if is_data and (len(rows[i].cells) > 1 or all(plain[i + 1 : i + 2]))
    )
    above = rows[: next(starts, 1)]
    while 1 < len(above) < len(rows) and _has_like_labels(above[-1], rows[len(above)], numeric):
        above.pop()
    # The index column of a data frame has no heading.
    wide = [
        index
        for index, row in enumerate(above)
        if len(row.cells) > numeric[-1]
        and sum(map(bool, row.cells)) >= len(numeric) - 1
        and _texts(row, numeric)
    ]
    if not wide:
        if headings := [row for row in above if len(row.cells) > 1 and _texts(row, numeric)]:
            raise InputError(_too_wide(file, rows[min(len(above), len(rows) - 1)], len(headings[-1].cells)))
        return None, next((index for index, row in enumerate(above) if not _texts(row, numeric)), len(above))
    worded = [index for index in wide if not has_number(rows[index])]
    last = worded[-1] if worded else wide[0]
    if last - 1 in worded and rows[last - 1].line + 1 == rows[last].line and _is_units(rows[last]):
        return rows[last - 1], last + 1
    below = rows[last + 1 : last + 2]
    return rows[last], last + 1 + any(_is_units(row) and not has_number(row) for row in below)


def _end_of_prose(rows: list[Row]) -> int:
    """Spaces split sentences into cells too, so the table starts at words over a block of numbers."""

    def is_data(row: Row) -> bool:
        return len(row.cells) > 1 and all(is_number(cell) or is_gap(cell) for cell in row.cells)

    pairs = enumerate(pairwise(rows[:_MOST_PROSE_LINES]))
    first = next((i for i, (a, b) in pairs if is_data(a) and is_data(b) and len(a.cells) == len(b.cells)), 0)
    # Names of one letter look like units, so the line above must be as wide to count as their header.
    has_units = (
        first > 1 and _is_units(rows[first - 1]) and len(rows[first - 2].cells) == len(rows[first].cells)
    )
    header = first - 1 - has_units
    if header < 0 or any(map(is_number, rows[header].cells)):
        return 0
    has_data_above = any(is_data(row) and len(row.cells) == len(rows[first].cells) for row in rows[:header])
    return 0 if has_data_above else header


def _aligned(header: Row, body: list[Row], numeric: list[int], delimiter: str, file: str) -> Row:
    """The header with one name for each column. Where spaces leave that in doubt, the file is refused."""
    names, width = header.cells, max(len(row.cells) for row in body)
    if len(names) > width and delimiter == " ":
        names = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", " ".join(names))  # a unit stays with its name
    labels = names[: max(0, len(names) - width)]
    if labels and _LABEL.fullmatch(labels[-1]):
        names = names[len(labels) :]
    if delimiter == " ":
        advice = "separate the cells with tabs or commas"
        if len(names) > width:
            raise InputError(
                f"{file}, line {header.line}: {len(names)} names over {width} columns; "
                f"write each name as one word, or {advice}"
            )
        for row in body:
            if 1 < len(row.cells) <= numeric[-1] and any(map(is_number, row.cells)):
                raise InputError(
                    f"{file}, line {row.line}: {len(row.cells)} cells under a header of {len(names)}, so "
                    f"it is unclear which is missing; write NA in the gap, or {advice}"
                )
    return Row(header.line, names)


def _has_like_labels(row: Row, data: Row, numeric: list[int]) -> bool:
    """Dates or labels like those of a row of data: so `row` is data too, with a word for a number."""
    pairs = [pair for i, pair in enumerate(zip(row.cells, data.cells, strict=False)) if i not in numeric]
    return any(ours and re.sub(r"\d+", "0", ours) == re.sub(r"\d+", "0", theirs) for ours, theirs in pairs)


def _is_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row.cells if cell)


def _body(rows: list[Row], header: Row | None, numeric: list[int]) -> list[Row]:
    def is_remark(row: Row) -> bool:
        first = row.cells[0]
        if header and row.cells == header.cells:
            return True
        return first.startswith("#") and not is_gap(first) and (numeric[0] == 0 or len(row.cells) == 1)

    def is_footer(row: Row) -> bool:
        label = next(filter(None, row.cells))
        return bool(_SUMMARY.fullmatch(label)) or not any(
            is_number(c) or (c and is_gap(c)) for c in row.cells
        )

    body = [row for row in rows if not is_remark(row)]
    while len(body) > 1 and is_footer(body[-1]):
        body.pop()
    return body


def _too_wide(file: str, row: Row, width: int) -> str:
    return (
        f"{file}, line {row.line}: {len(row.cells)} cells under a header of {width}; name every column, "
        "and if numbers hold commas, quote them or separate the cells with semicolons"
    )
