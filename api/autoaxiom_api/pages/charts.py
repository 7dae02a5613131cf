"""Charts as inline SVG. Places are percentages, so a chart fills any width and its text keeps its size."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

from markupsafe import Markup

from autoaxiom_api.pages.layout import render

Values = Sequence[float | None]
Point = tuple[float, float]

COLOURS = 6
# Beyond this, a difference of two values could overflow.
_LARGEST = 1e300


@dataclass(frozen=True)
class Series:
    """A value that is None or not finite leaves a gap. `spread` is the half-width of a band around `y`.

    `colour` is from 0 to 5, or "grey". It defaults to the series' place in the chart.
    """

    name: str
    x: Values
    y: Values
    mark: Literal["line", "dashes", "steps", "dots"] = "line"
    spread: Values | None = None
    colour: int | Literal["grey"] | None = None


class Axis:
    """Spans the values, with ticks at round numbers."""

    def __init__(self, values: Sequence[float], *, log: bool = False, margin: float = 0.0) -> None:
        self._log = log
        scaled = [self._scale(value) for value in values]
        low, high = min(scaled), max(scaled)
        size = max(abs(low), abs(high))
        if high - low <= max(1e-9 * size, 1 / _LARGEST):
            pad = 1.0 if log or size < 1 / _LARGEST else size / 10
        else:
            pad = (high - low) * margin
        self._low, self._high = low - pad, high + pad
        if log and self._high - self._low < 2:
            self._low, self._high = math.floor(self._low), math.ceil(self._high)
        self._whole = log or (high > low and all(value == round(value) for value in values))

    def _scale(self, value: float) -> float:
        return math.log10(value) if self._log else value

    def place(self, value: float) -> float:
        """From 0 to 100."""
        return self._share(self._scale(value))

    def _share(self, scaled: float) -> float:
        return round((scaled - self._low) / (self._high - self._low) * 100, 2)

    def ticks(self) -> list[tuple[float, str]]:
        rough = (self._high - self._low) / 5.5
        power = 10.0 ** math.floor(math.log10(rough))
        step = max(next(m * power for m in (1, 2, 5, 10) if m * power >= rough), self._whole)
        marks = [n * step for n in range(math.ceil(self._low / step), math.floor(self._high / step) + 1)]
        if self._log:
            return [(self._share(mark), _label(10.0 ** min(mark, 308), 1)) for mark in marks]
        digits = math.floor(math.log10(max(abs(self._low), abs(self._high), step) / step)) + 2
        return [(self._share(mark), _label(mark, digits)) for mark in marks]


def _label(value: float, digits: int) -> str:
    if 1 <= abs(value) < 1e6:
        return f"{float(f'{value:.{digits}g}'):,.15g}".replace("-", "−")
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.{digits}g}").replace("-", "−")


def _runs(x: Values, y: Values, log: bool) -> list[list[Point]]:
    """The stretches of points that can be drawn."""

    def drawable(a: float | None, b: float | None) -> Point | None:
        if a is None or b is None or not (abs(a) < _LARGEST and abs(b) < _LARGEST) or (log and b <= 0):
            return None
        return a, b

    points = map(drawable, x, y)
    return [[p for p in run if p] for drawn, run in groupby(points, key=bool) if drawn]


def _band(series: Series, log: bool) -> list[Point]:
    """Along the top, and back along the bottom."""
    edges = []
    for sign in (1, -1):
        pairs = zip(series.y, series.spread or (), strict=False)
        edge = [None if y is None or half is None else y + sign * half for y, half in pairs]
        points = [point for run in _runs(series.x, edge, log) for point in run]
        edges += (_stepped(points) if series.mark == "steps" else points)[::sign]
    return edges


def _stepped(points: list[Point]) -> list[Point]:
    corners = (((x, before), (x, y)) for (_, before), (x, y) in pairwise(points))
    return points[:1] + [point for pair in corners for point in pair]


def chart(series: Sequence[Series], *, title: str, x_label: str, log_y: bool = False) -> Markup:
    """A figure whose `title` names the vertical axis. It is empty if no point can be drawn."""
    runs = [_runs(each.x, each.y, log_y) for each in series]
    bands = [_band(each, log_y) for each in series]
    points = [point for run in (*(run for some in runs for run in some), *bands) for point in run]
    if not points:
        return Markup()
    across = Axis([x for x, _ in points], margin=0.03 * any(each.mark == "dots" for each in series))
    up = Axis([y for _, y in points], log=log_y, margin=0.06)

    def placed(run: Iterable[Point]) -> list[Point]:
        return [(across.place(x), round(100 - up.place(y), 2)) for x, y in run]

    def path(run: Iterable[Point]) -> str:
        return "M" + " ".join(f"{x:g},{y:g}" for x, y in placed(run))

    drawn = []
    for index, (each, own, band) in enumerate(zip(series, runs, bands, strict=True)):
        lines = [run for run in own if len(run) > 1 and each.mark != "dots"]
        if own:
            drawn.append(
                {
                    "name": each.name,
                    "classes": f"c-{index % COLOURS if each.colour is None else each.colour} {each.mark}",
                    "line": "".join(path(_stepped(run) if each.mark == "steps" else run) for run in lines),
                    "band": path(band) if band else "",
                    "dots": placed(point for run in own if run not in lines for point in run),
                }
            )
    return render(
        "chart.html", title=title, x_label=x_label, across=across.ticks(), up=up.ticks(), drawn=drawn
    )


def meter(share: float | None) -> Markup:
    """A bar for a table's cell, filled to a share from 0 to 1."""
    if share is None:
        return Markup()
    return Markup(
        '<svg class="meter" aria-hidden="true"><rect width="100%" height="100%"/>'
        '<rect width="{:.1%}" height="100%"/></svg>'
    ).format(min(max(share, 0), 1))
