"""A fit as a picture: the data against the formula, the residuals, and the front."""

from __future__ import annotations

import io
import textwrap
import warnings
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from autoaxiom.regress.fit.prediction import compute
from autoaxiom.regress.fit.result import Fit

_FITTED, _FORMULA, _OUTLIER, _RIVAL = "#0072B2", "#222222", "#D55E00", "#999999"
_COLOURS = (_FITTED, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#7F7F00")
_CURVE_POINTS = 400
_MOST_IN_LEGEND = 8


def plot(fit: Fit, kind: str = "png") -> bytes:
    """The picture as a png, svg or pdf file."""
    figure = Figure(figsize=(13, 4.4), layout="constrained")
    data, residuals, front = figure.subplots(1, 3)
    # Column names are the user's text, so a dollar sign in one is not mathematics.
    figure.suptitle(textwrap.fill(f"{fit.target} = {fit.formula}", 150), fontsize=10, parse_math=False)
    observed, predicted = np.array(fit.points.observed), np.array(fit.points.predicted)
    across = predicted if fit.points.x is None else np.array(fit.points.x)
    for (name, chosen), colour in zip(fit.points.kinds().items(), cycle(_COLOURS)):
        marker, colour = ("x", _OUTLIER) if name == "outliers" else ("o", colour)
        data.scatter(across[chosen], observed[chosen], s=14, color=colour, marker=marker, label=name)
        residuals.scatter(across[chosen], (observed - predicted)[chosen], s=14, color=colour, marker=marker)
    if fit.points.x is None:
        label, ends = f"predicted {fit.target}", [predicted.min(), predicted.max()]
        data.plot(ends, ends, color=_FORMULA, linewidth=1, label="formula")
    else:
        (label,) = fit.columns()
        _curves(data, fit, label)
    residuals.axhline(0, color=_FORMULA, linewidth=1)
    if len(fit.groups) <= _MOST_IN_LEGEND:
        for text in data.legend(frameon=False).get_texts():
            text.set_parse_math(False)
    _label(data, label, fit.target)
    _label(residuals, label, "observed - predicted")
    _front(front, fit)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=kind, dpi=130)
    return file.getvalue()


def _curves(axes: Axes, fit: Fit, column: str) -> None:
    """The formula in its prediction band, and its rivals, as far beyond the data as they were compared."""
    (symbol,) = (symbol for symbol, name in fit.variables.items() if name == column)
    ends = [*fit.ranges[symbol], *(each.at for each in fit.beyond)]
    grid, (bottom, top) = np.linspace(min(ends), max(ends), _CURVE_POINTS), axes.get_ylim()
    # A label that starts with _ stays out of the legend.
    for number, rival in enumerate(fit.rivals_in(symbol)):
        values = compute(rival, {symbol: grid}, len(grid))
        axes.plot(grid, values, color=_RIVAL, linewidth=0.6, label="_" * bool(number) + "as good")
    for number, group in enumerate(fit.groups or [""]):
        rows: dict[str, ArrayLike] = {column: grid, fit.group or "": [group] * len(grid)}
        hidden = "_" * bool(number)
        axes.plot(grid, fit.predict(rows).values, color=_FORMULA, linewidth=1, label=hidden + "formula")
        if fit.noise:
            axes.fill_between(
                grid, *fit.band(rows), color=_FORMULA, alpha=0.1, linewidth=0, label=hidden + "95% band"
            )
    # A curve that runs away must not flatten the data.
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, 2 * bottom - top), min(high, 2 * top - bottom))


def _front(axes: Axes, fit: Fit) -> None:
    # An exact fit has no place on a log scale, so it is drawn at the rounding error.
    floor = 1e-16 * (max(map(abs, fit.points.observed)) or 1.0)
    sizes, errors = [entry.size for entry in fit.front], [max(entry.rmse, floor) for entry in fit.front]
    axes.plot(sizes, errors, "o-", color=_FITTED, drawstyle="steps-post", markersize=4)
    axes.plot([fit.size], [max(fit.rmse, floor)], "*", color=_FORMULA, markersize=14, label="chosen")
    axes.set_ylim(min(errors) / 3, max(errors) * 3)
    axes.set_yscale("log")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)
    _label(axes, "size (nodes)", "root mean square error")


def _label(axes: Axes, across: str, up: str) -> None:
    axes.set_xlabel(across, parse_math=False)
    axes.set_ylabel(up, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
