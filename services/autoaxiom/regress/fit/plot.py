"""A fit as a picture: the data against the formula, the residuals, and the front."""

from __future__ import annotations

import io
import textwrap
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from autoaxiom.regress.fit.result import Fit

_FITTED, _HELD_OUT, _FORMULA = "#0072B2", "#E69F00", "#222222"


def plot(fit: Fit, kind: str = "png") -> bytes:
    """The picture as a png, svg or pdf file."""
    figure = Figure(figsize=(13, 4.4), layout="constrained")
    data, residuals, front = figure.subplots(1, 3)
    # Column names are the user's text, so a dollar sign in one is not mathematics.
    figure.suptitle(textwrap.fill(f"{fit.target} = {fit.formula}", 150), fontsize=10, parse_math=False)
    observed, predicted = np.array(fit.points.observed), np.array(fit.points.predicted)
    if fit.points.x is None:
        across, label = predicted, f"predicted {fit.target}"
        ends = [predicted.min(), predicted.max()]
        data.plot(ends, ends, color=_FORMULA, linewidth=1, label="formula")
    else:
        across, (label,) = np.array(fit.points.x), fit.columns()
        grid = np.linspace(across.min(), across.max(), 400)
        data.plot(grid, fit.predict({label: grid}).values, color=_FORMULA, linewidth=1, label="formula")
    held = np.array(fit.points.held_out)
    for chosen, colour, name in ((~held, _FITTED, "searched"), (held, _HELD_OUT, "held out")):
        if chosen.any():
            data.scatter(across[chosen], observed[chosen], s=12, color=colour, label=name)
            residuals.scatter(across[chosen], (observed - predicted)[chosen], s=12, color=colour)
    residuals.axhline(0, color=_FORMULA, linewidth=1)
    data.legend(frameon=False)
    _label(data, label, fit.target)
    _label(residuals, label, "observed - predicted")
    _front(front, fit)
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(file, format=kind, dpi=130)
    return file.getvalue()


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
