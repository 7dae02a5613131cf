"""Numbers as spreadsheets write them: 1,5 and 1.234,5 and 12% and (3.20) and $4."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from typing import Literal

Mark = Literal[".", ","]

_GAPS = frozenset(
    {"", "-", "--", "–", "—", "?", ".", "na", "n/a", "n.a.", "n.d.", "nan", "null", "none", "missing", "\\n"}
    | {"<na>", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
    | {"inf", "+inf", "-inf", "infinity", "-infinity"}
)
_PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_DRESSED = re.compile(
    r"([+-]?)\s?[$€£¥₹]?\s?([+-]?)([0-9.,][0-9.,' ]*?)(?:[eEdD]([+-]?[0-9]{1,4}))?\s?([%$€£¥₹-]?)"
)
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009’０１２３４５６７８９．，－％", "--   '0123456789.,-%")
_THOUSANDS = re.compile(
    r"[1-9][0-9]{0,2}(?:([., '])[0-9]{3})(?:\1[0-9]{3})*|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
)
_LONGEST = 400


def is_gap(cell: str) -> bool:
    return cell.lower() in _GAPS


def is_number(cell: str) -> bool:
    return parse(cell, ".") is not None or parse(cell, ",") is not None


def parse(cell: str, mark: Mark) -> float | None:
    """The cell's value if `mark` is the decimal mark, or None if it is then no number."""
    if len(cell) > _LONGEST:
        return None
    if mark == "." and _PLAIN.fullmatch(cell):
        return float(cell)
    cell = cell.translate(_TYPOGRAPHY)
    owed = cell.startswith("(") and cell.endswith(")")
    match = _DRESSED.fullmatch(cell[1:-1] if owed else cell)
    if not match:
        return None
    before, after, digits, exponent, suffix = match.groups()
    whole, _, fraction = digits.partition(mark)
    if _THOUSANDS.fullmatch(whole):
        whole = re.sub(r"\D", "", whole)
    signs = before + after + "-" * (owed + (suffix == "-"))
    if not (whole + fraction).isdigit() or len(signs) > 1:
        return None
    # Shifting the exponent makes 12.3% the same double as 0.123.
    return float(f"{signs}{whole}.{fraction}e{int(exponent or 0) - 2 * (suffix == '%')}")


def evidence(cells: Iterable[str]) -> Mark | None:
    """The decimal mark shown by the first cell that can be read in one way only."""
    for cell in cells:
        if "." in cell or "," in cell:
            point, comma = parse(cell, "."), parse(cell, ",")
            if (point is None) != (comma is None):
                return "," if point is None else "."
    return None


def value(cell: str, mark: Mark) -> float | None:
    """Like `parse`, but a gap is NaN, and so is a number too large for a double."""
    number = parse(cell, mark)
    if number is None:
        return math.nan if is_gap(cell) else None
    return number if math.isfinite(number) else math.nan
