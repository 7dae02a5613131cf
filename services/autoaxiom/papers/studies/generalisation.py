"""Extrapolating the normal distribution function from part of its upper half (RSRM, Appendix F)."""

from __future__ import annotations

from functools import partial
from itertools import product

import numpy as np

from autoaxiom.language.printer import show
from autoaxiom.papers.studies.fitting import network, search, squared_error
from autoaxiom.papers.studies.options import SEARCHES, Part, Row, StudyOptions
from autoaxiom.regress.problem import Floats, Task
from autoaxiom.runtime.tape import evaluate

# The paper does not state them. The formulas that it found have these slopes, about a mean of 0.
DEVIATIONS = {1: 50, 2: 40, 3: 30}
X = np.linspace(-100, 100, 201)
REGIONS = {
    "total": abs(X) <= 100,
    "extrapolation": X < 0,
    "validation": X >= 0,
    "test": (X >= 10) & (X <= 25),
    "training": (X >= 30) & (X <= 80),
}
_HIDDEN = (30, 40, 50)


def parts(options: StudyOptions) -> list[Part]:
    return [partial(measure, options, *case) for case in product(DEVIATIONS, range(options.runs))]


def measure(options: StudyOptions, curve: int, seed: int) -> list[Row]:
    """The mean squared error in each region."""
    from scipy.special import ndtr

    y = ndtr(X / DEVIATIONS[curve])
    row: Row = {"curve": curve, "seed": seed}
    if options.method in SEARCHES:
        # As in the paper, the validation rows choose among the formulas that the training rows gave.
        known, judged = REGIONS["training"], REGIONS["validation"]
        front = search(Task(X[known, None], y[known], ("x",)), options, seed).front
        best = min(front, key=lambda formula: squared_error(formula, {"x": X[judged]}, y[judged]))
        predicted, row["formula"] = evaluate([best], {"x": X})[0], show(best)
    else:
        predicted = _rival(options.method, y, seed)
    with np.errstate(over="ignore"):
        return [row | {name: float(np.mean((predicted - y)[rows] ** 2)) for name, rows in REGIONS.items()}]


def _rival(method: str, y: Floats, seed: int) -> Floats:
    from scipy.interpolate import CubicSpline

    training, test = REGIONS["training"], REGIONS["test"]
    both = training | test
    if method == "linear":
        return np.asarray(np.polyval(np.polyfit(X[both], y[both], 1), X))
    if method == "spline":
        return np.asarray(CubicSpline(X[both], y[both])(X))
    networks = (
        network(X[training], y[training], seed, hidden_layer_sizes=(width,), max_iter=100)(X)
        for width in _HIDDEN
    )
    return min(networks, key=lambda predicted: float(np.mean((predicted - y)[test] ** 2)))
