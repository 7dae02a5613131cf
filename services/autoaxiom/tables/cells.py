"""From the bytes of a CSV, TSV or xlsx file to numbered rows of text."""

from __future__ import annotations

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from statistics import median_high
from typing import NamedTuple

from autoaxiom.errors import InputError
from autoaxiom.tables.census import Census, count_text, count_xml
from autoaxiom.tables.numerals import is_number

MAX_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 400_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 10_000_000
SAMPLE_ROWS = 200
# Titles and blank lines are allowed for, and so are the empty cells that a spreadsheet pads its rows with.
_MAX_KEPT, _MAX_LINES, _MAX_PADDED_CELLS = MAX_ROWS + 100, 3 * MAX_ROWS, 10 * MAX_CELLS
# Delimiters or tags in one row, or in all of a workbook's styles: 32 for each column of a worksheet.
_MAX_WIDTH = 32 * 2**14
_SNIFFED_BYTES = 500_000
_WORKBOOK = b"PK\x03\x04"
# The parts of a workbook that are read beside its sheets.
_READ_PARTS = ("workbook.xml", "styles.xml", "sharedStrings.xml", "[Content_Types].xml", ".rels")
# How zipfile and openpyxl meet a damaged workbook. Both of its XML parsers raise a SyntaxError.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, SyntaxError, EOFError, OSError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RuntimeError),
)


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
    check_size(data, file)
    if data.startswith(_WORKBOOK):
        return _read_workbook(data, file, worksheet)
    if worksheet is not None:
        raise InputError(f"{file} is not an xlsx workbook, so it has no sheet '{worksheet}'")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{file} is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx') from None
    delimiter = _delimiter(data)
    try:
        return Grid(_collect(_split(text, delimiter), file), delimiter, [])
    except csv.Error as error:
        raise InputError(f"{file}: {error}; look for a quotation mark that is never closed") from None


def check_size(data: bytes, file: str) -> int:
    """Refuse a file that is plainly past a limit, without reading its cells. Gives its unpacked bytes."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{file} is larger than the limit of {MAX_BYTES // 10**6} MB; use part of it")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{file} is an old .xls or an encrypted workbook; save it as .xlsx or as CSV")
    if data.startswith(_WORKBOOK):
        with _undamaged(file), zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _check_workbook(archive, file)
    if b"\0" in data:
        raise InputError(f'{file} is not UTF-8 text: it holds NUL bytes; save it as "CSV UTF-8" or as .xlsx')
    # Reading a small file costs little, and names the line at which it passes a limit.
    if len(data) > _SNIFFED_BYTES:
        for census in count_text(data, _delimiter(data)):
            if _is_too_long(census) or census.widest > _MAX_WIDTH:
                raise _past_the_limits(file)
    return len(data)


def opening(data: bytes) -> bytes | None:
    """As much of a text file as it takes to find its header. None for a workbook, or a long preamble."""
    if data.startswith(_WORKBOOK):
        return None
    lines = data[: 2 * _SNIFFED_BYTES].splitlines(keepends=True)[:-1][: 2 * SAMPLE_ROWS]
    with_numbers = sum(bool(re.search(rb"[0-9]", line)) for line in lines)
    return b"".join(lines) if with_numbers > len(lines) // 2 else None


def _check_workbook(archive: zipfile.ZipFile, file: str) -> int:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES:
        raise InputError(f"{file} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; save it as CSV")
    if any(
        member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        for member in archive.infolist()
    ):
        raise zipfile.BadZipFile  # no workbook uses another method, and those unpack with no bound
    sheets = [name for name in archive.namelist() if re.search(r"worksheets/[^/]*\.xml$", name)]
    for name in (*sheets, *(name for name in archive.namelist() if name.endswith(_READ_PARTS))):
        with archive.open(name) as part:
            for census in count_xml(part):
                # Among several sheets, the long one may never be read.
                if census.widest > _MAX_WIDTH or (sheets == [name] and _is_too_long(census)):
                    raise _past_the_limits(file)
    return unpacked


def _is_too_long(census: Census) -> bool:
    return census.rows > _MAX_KEPT or census.cells > MAX_CELLS


def _past_the_limits(file: str, where: str = "") -> InputError:
    return InputError(
        f"{file} is past the limit of {MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns or {MAX_CELLS:,} "
        f"cells{where}; use part of it"
    )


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


def _delimiter(data: bytes) -> str:
    """The one that leaves the largest share of cells as numbers; NUL for a single column."""
    text = data[:_SNIFFED_BYTES].decode("utf-8-sig", errors="ignore")
    if declared := re.match(r'"?sep=([,;|\t])', text):
        return declared[1]
    best, best_share, has_decimal_commas = "\0", 0.0, False
    for delimiter in "\t;|, ":
        if delimiter == "," and has_decimal_commas:
            break
        rows: list[list[str]] = []
        try:
            rows.extend(islice((cells for _, cells in _split(text, delimiter) if any(cells)), SAMPLE_ROWS))
        except csv.Error:
            # Judge by the rows so far. If this delimiter wins, reading the file reports the error.
            rows = rows or [[]]
        if not rows or median_high(map(len, rows)) < 2 or _is_one_column(rows, delimiter):
            continue
        cells = [cell for row in rows for cell in row[:50] if cell]
        share = (1 + sum(map(is_number, cells))) / max(len(cells), 1)
        if share > best_share and (delimiter != " " or best == "\0"):
            best, best_share = delimiter, share
            commas = [cell for cell in cells if "," in cell]
            # Beside columns of text, splitting at decimal commas can leave a larger share of numbers.
            has_decimal_commas = bool(commas) and all(map(is_number, commas))
    return best


def _is_one_column(rows: list[list[str]], delimiter: str) -> bool:
    """A heading over 1,5 and 2,25: splitting those would make two columns of whole numbers."""
    split = [row for row in rows if len(row) > 1]
    return len(rows[0]) == 1 and all(is_number(delimiter.join(row)) for row in split)


def _collect(rows: Iterable[tuple[int, list[str]]], file: str) -> list[Row]:
    kept: list[Row] = []
    count = padded = characters = 0
    for line, cells in rows:
        padded += len(cells)
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append(Row(line, cells))
        count += len(cells)
        # A workbook can put one long text in any number of cells.
        characters += sum(map(len, cells))
        swollen = line > _MAX_LINES or padded > _MAX_PADDED_CELLS or characters > MAX_UNPACKED_BYTES
        if swollen or len(cells) > MAX_COLUMNS or len(kept) > _MAX_KEPT or count > MAX_CELLS:
            raise _past_the_limits(file, f" at line {line:,}")
    return kept


def _read_workbook(data: bytes, file: str, worksheet: str | None) -> Grid:
    from openpyxl import load_workbook

    # openpyxl warns and prints about styles and dates, which go unused.
    with _undamaged(file), warnings.catch_warnings(action="ignore"):
        with redirect_stdout(io.StringIO()):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        titles = [sheet.title for sheet in book.worksheets]
        if worksheet is not None and worksheet not in titles:
            raise InputError(f"{file} has no sheet '{worksheet}'; its sheets are {', '.join(titles)}")
        for sheet in book.worksheets:
            if sheet.title == worksheet or (worksheet is None and sheet.sheet_state == "visible"):
                sheet.reset_dimensions()  # some programs write wrong ones
                rows = _collect(_present(sheet.iter_rows(values_only=True)), file)
                if sum(any(map(is_number, row.cells)) for row in rows[:SAMPLE_ROWS]) > 1:
                    note = f"read the sheet '{sheet.title}', one of {len(titles)}"
                    return Grid(rows, "", [note] if len(titles) > 1 and worksheet is None else [])
    return Grid([], "", [])


@contextmanager
def _undamaged(file: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE:
        raise InputError(f"{file} is damaged, or is not an xlsx workbook; save it as .xlsx or CSV") from None


def _present(rows: Iterable[Sequence[object]]) -> Iterator[tuple[int, list[str]]]:
    """A row's number may be millions past the last one's, and each row between is then given as empty."""
    return ((line, _texts(row)) for line, row in enumerate(rows, 1) if row or line > _MAX_LINES)


def _texts(values: Iterable[object]) -> list[str]:
    return [
        "" if value is None else Stored(value) if type(value) in (int, float) else str(value).strip()
        for value in values
    ]
