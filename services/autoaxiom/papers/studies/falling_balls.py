"""Predicting the rest of a ball's fall from its first two seconds (the RSRM paper's Appendix E)."""

from __future__ import annotations

from functools import partial

import numpy as np

from autoaxiom.language.ir import Expr, const, sym
from autoaxiom.language.printer import show
from autoaxiom.papers.datasets import BALLS, falling_ball
from autoaxiom.papers.studies.fitting import search, squared_error
from autoaxiom.papers.studies.options import Part, Row, StudyOptions
from autoaxiom.regress.problem import Floats, Task


def parts(options: StudyOptions) -> list[Part]:
    """Each part carries its rows, so that no worker needs the files."""
    drops = {ball: falling_ball(ball) for ball in BALLS}
    return [
        partial(measure, options, ball, *drop, seed)
        for ball, drop in drops.items()
        for seed in range(options.runs)
    ]


def measure(options: StudyOptions, ball: str, training: Floats, test: Floats, seed: int) -> list[Row]:
    """The formula is chosen before the test rows are read."""
    times, heights = training.T
    if options.method == "cubic":
        leading, *rest = np.polyfit(times, heights, 3)
        formula = const(leading)
        for coefficient in rest:
            formula = formula * sym("t") + const(coefficient)
    else:
        formula = search(Task(times[:, None], heights, ("t",)), options, seed).best
    errors = {"training": height_error(formula, training), "test": height_error(formula, test)}
    return [{"ball": ball, "seed": seed, "formula": show(formula), **errors}]


def height_error(formula: Expr, rows: Floats) -> float:
    """The mean squared error of a formula of `t`, on rows of time and height."""
    return squared_error(formula, {"t": rows[:, 0]}, rows[:, 1])
