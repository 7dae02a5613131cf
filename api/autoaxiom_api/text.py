"""Text and figures, as the commands and the pages both show them."""

import math
import re
from collections.abc import Mapping
from typing import Any

# Control characters other than newline and tab, marks that reorder a line, and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: object) -> str:
    """The text, with whatever a terminal would act on spelled out."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "-"
    short = f"{value:.{digits}g}"
    return f"{value:,.0f}" if 10**digits <= abs(float(short)) < 1e9 else short


def nodes(count: int) -> str:
    return f"{count:,} node{'s' * (count != 1)}"


def estimate(value: Mapping[str, Any] | None) -> str:
    """A mean and its 95% interval, to as many digits as the interval makes worth reading."""
    if value is None or value.get("mean") is None:
        return "-"
    mean, half = value["mean"], value.get("ci95")
    if half is None:
        return number(mean)
    digits = math.floor(math.log10(abs(mean) / half)) + 2 if mean and half > 0 else 4
    return f"{number(mean, min(max(digits, 4), 8))} ± {number(half, 2)}"


def r_squared(value: float | None) -> str:
    # Rounding down keeps 1.000000 for a fit that is exact.
    if value is None or value < -100:
        return number(value)
    return f"{math.floor(value * 1e6 + 1e-6) / 1e6:.6f}"


def baseline_sra(result: Mapping[str, Any]) -> int:
    """The SRA of an evolution's best baseline. Higher is always better, so one behind the start has 0."""
    sign = 1 if result["sense"] == "maximize" else -1
    means = [score["mean"] for name, score in result["baselines"].items() if name != "paper"]
    return int(any(mean is not None and sign * mean > sign * result["start"]["mean"] for mean in means))


def duration(seconds: float) -> str:
    size, unit = (3600, "h") if seconds >= 7200 else (60, "min") if seconds >= 120 else (1, "s")
    return f"{number(seconds / size, 3)} {unit}"


def inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def sensitivity_rows(result: Mapping[str, Any]) -> list[tuple[str, str, str, str]]:
    """Each constant of an evolved law, where it stands, and how the objective moves as it changes by 1%."""
    size = abs(result["objective"]["mean"])

    def move(change: float | None) -> str:
        return "a fault" if change is None else f"{change / size:+.2%}" if size else f"{change:+.3g}"

    rows = result.get("sensitivity", ())  # which a result of the first release lacks
    return [
        (row["formula"], f"{row['constant']:g}", move(row["smaller"]), move(row["larger"])) for row in rows
    ]
