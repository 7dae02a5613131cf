"""From the bytes of a CSV, TSV or xlsx file to numbered rows of text."""

from __future__ import annotations

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import median_high
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from autoaxiom.errors import InputError
from autoaxiom.tables.numerals import is_number

MAX_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 400_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 10_000_000
SAMPLE_ROWS = 200


class Row(NamedTuple):
    line: int
    cells: list[str]  # stripped, and without the empty ones at the end


class Stored(str):
    """A workbook's number cell: it has a decimal point, however the sheet shows it."""


class Grid(NamedTuple):
    rows: list[Row]  # none is blank
    delimiter: str  # empty for a workbook
    notes: list[str]


def read_grid(data: bytes, file: str, worksheet: str | None) -> Grid:
    if len(data) > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES // 10**6} MB; use part of it")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{file} is an old .xls or an encrypted workbook; save it as .xlsx or as CSV")
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(data, file, worksheet)
    if worksheet is not None:
        raise InputError(f"{file} is not an xlsx workbook, so it has no sheet '{worksheet}'")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{file} is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx') from None
    if "\0" in text:
        raise InputError(f'{file} is not UTF-8 text: it holds NUL bytes; save it as "CSV UTF-8" or as .xlsx')
    delimiter = _delimiter(text[:500_000])
    try:
        return Grid(_collect(_split(text, delimiter), file), delimiter, [])
    except csv.Error as error:
        raise InputError(f"{file}: {error}; look for a quotation mark that is never closed") from None


def _split(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    lines: Iterable[str] = io.StringIO(text, newline=None)
    if delimiter == " ":
        lines = (line.strip().removeprefix("# ") for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    start = 1
    for cells in reader:
        if reader.line_num > start + 20:
            raise csv.Error(f"the row on line {start} runs on to line {reader.line_num}")
        yield start, [cell.strip() for cell in cells]
        start = reader.line_num + 1


def _delimiter(text: str) -> str:
    """The one that leaves the largest share of cells as numbers; NUL for a single column."""
    if declared := re.match(r'"?sep=([,;|\t])', text):
        return declared[1]
    best, best_share = "\0", 0.0
    for delimiter in "\t;|, ":
        rows: list[list[str]] = []
        try:
            rows.extend(islice((cells for _, cells in _split(text, delimiter) if any(cells)), SAMPLE_ROWS))
        except csv.Error:
            # Judge by the rows so far. If this delimiter wins, reading the file reports the error.
            rows = rows or [[]]
        if not rows or median_high(map(len, rows)) < 2 or _is_one_column(rows, delimiter):
            continue
        cells = [cell for row in rows for cell in row[:50] if cell]
        share = (1 + sum(map(is_number, cells))) / len(cells)
        if share > best_share and (delimiter != " " or best == "\0"):
            best, best_share = delimiter, share
    return best


def _is_one_column(rows: list[list[str]], delimiter: str) -> bool:
    """A heading over 1,5 and 2,25: splitting those would make two columns of whole numbers."""
    split = [row for row in rows if len(row) > 1]
    return len(rows[0]) == 1 and all(is_number(delimiter.join(row)) for row in split)


def _collect(rows: Iterable[tuple[int, list[str]]], file: str) -> list[Row]:
    kept, count = [], 0
    for line, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append(Row(line, cells))
        count += len(cells)
        # Titles and blank lines are allowed for.
        if len(cells) > MAX_COLUMNS or len(kept) > MAX_ROWS + 100 or line > 3 * MAX_ROWS or count > MAX_CELLS:
            raise InputError(
                f"{file} is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} "
                f"cells at line {line:,}; use part of it"
            )
    return kept


def _read_workbook(data: bytes, file: str, worksheet: str | None) -> Grid:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(f"{file} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; save it as CSV")
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        titles = [sheet.title for sheet in book.worksheets]
        if worksheet is not None and worksheet not in titles:
            raise InputError(f"{file} has no sheet '{worksheet}'; its sheets are {', '.join(titles)}")
        for sheet in book.worksheets:
            if sheet.title == worksheet or (worksheet is None and sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # some programs write wrong ones
                rows = _collect(enumerate(map(_texts, sheet.iter_rows(values_only=True)), 1), file)
                if sum(any(map(is_number, row.cells)) for row in rows[:SAMPLE_ROWS]) > 1:
                    note = f"read the sheet '{sheet.title}', one of {len(titles)}"
                    return Grid(rows, "", [note] if len(titles) > 1 and worksheet is None else [])
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        ParseError,
        LookupError,
        OSError,
        TypeError,
        ValueError,
        RuntimeError,
    ):
        raise InputError(f"{file} is damaged, or is not an xlsx workbook; save it as .xlsx or CSV") from None
    return Grid([], "", [])


def _texts(values: Iterable[object]) -> list[str]:
    return [
        "" if value is None else Stored(value) if type(value) in (int, float) else str(value).strip()
        for value in values
    ]
