"""Counting a table's rows and cells from its bytes, a hundred times as fast as reading them.

Each count is a lower bound, so that no file within the limits is refused on it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

_PIECE_BYTES = 2**20
# What ends a worksheet's row, or a shared string. The reader frees its memory only there.
_RECORD_END = re.compile(rb"(?:row|si)>")


class Census(NamedTuple):
    """The rows and cells that hold something, and the most delimiters or tags in one row.

    Only a row that outlasts a piece is long enough to matter, and so only such a row counts for `widest`.
    """

    rows: int
    cells: int
    widest: int


def count_text(data: bytes, delimiter: str) -> Iterator[Census]:
    """Running counts for a CSV file, so that the caller can stop at a limit."""
    rows = cells = widest = run = 0
    quoted = False
    for start in range(0, len(data), _PIECE_BYTES):
        piece = np.frombuffer(data, np.uint8, min(_PIECE_BYTES, len(data) - start), start)
        quotes, marks = piece == ord('"'), piece == ord(delimiter)
        breaks = (piece == ord("\n")) | (piece == ord("\r"))
        run = 0 if breaks.any() else run + int(np.count_nonzero(marks))
        # A cell that holds something ends in a visible character, or in a quotation mark after one.
        ends = (piece > ord(" ")) & ~marks & ~quotes
        if quoted or quotes.any():
            inside = np.logical_xor.accumulate(quotes) ^ quoted
            ends[1:] |= ends[:-1] & quotes[1:]
            marks, breaks, quoted = marks & ~inside, breaks & ~inside, bool(inside[-1])
        cells += int(np.count_nonzero(ends[:-1] & (marks | breaks)[1:]))
        ends[1:] |= ends[:-1] & marks[1:]  # a row may end in a delimiter
        rows += int(np.count_nonzero(ends[:-1] & breaks[1:]))
        widest = max(widest, run)
        yield Census(rows, cells, widest)


def count_xml(part: IO[bytes]) -> Iterator[Census]:
    """Running counts for one part of a workbook."""
    rows = cells = widest = run = 0
    while piece := part.read(_PIECE_BYTES):
        cells += piece.count(b"</v>") + piece.count(b"</is>")
        rows += piece.count(b"</v></c></row>") + piece.count(b"</is></c></row>")
        run = 0 if _RECORD_END.search(piece) else run + piece.count(b"<")
        widest = max(widest, run)
        yield Census(rows, cells, widest)
