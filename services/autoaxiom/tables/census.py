"""Counting a table's rows and cells from its bytes, a hundred times as fast as reading them.

Each count is a lower bound, so that no file within the limits is refused on it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO, NamedTuple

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
    mark = delimiter.encode()
    outline = bytes(
        ord(",") if byte == mark[0] else ord("\n") if byte in b"\r\n" else ord("x") for byte in range(256)
    )
    blanks = b" \t".replace(mark, b"")
    rows = cells = widest = run = 0
    quoted = False
    for start in range(0, len(data), _PIECE_BYTES):
        piece = data[start : start + _PIECE_BYTES]
        # One letter stands for whatever is in quotation marks.
        stretches = piece.replace(b'""', b"").split(b'"')
        shape = b"x".join(stretches[quoted::2]).translate(outline, blanks)
        quoted ^= len(stretches) % 2 == 0
        cells += shape.count(b"x,") + shape.count(b"x\n")
        rows += shape.translate(None, b",").count(b"x\n")
        run = 0 if b"\n" in piece or b"\r" in piece else run + piece.count(mark)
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
