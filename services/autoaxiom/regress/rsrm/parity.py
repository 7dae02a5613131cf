"""Whether data of one variable are odd or even, judged on a cubic spline through them."""

from __future__ import annotations

from typing import Literal

import numpy as np

from autoaxiom.language.ir import Expr, substitute, sym
from autoaxiom.regress.problem import Task

# The operator that joins g(x) and g(-x): "-" for odd data, "+" for even.
Parity = Literal["-", "+"]


def find_parity(task: Task, tolerance: float) -> Parity | None:
    """Compares s(x) with s(-x) at the rows whose mirror image lies inside the data."""
    from scipy.interpolate import CubicSpline

    if len(task.names) != 1 or not np.ptp(task.y):
        return None
    x, first = np.unique(task.x[:, 0], return_index=True)
    inside = x[(x[0] <= -x) & (-x <= x[-1])]
    if len(inside) < 4:
        return None
    y = task.y[first] / np.abs(task.y).max()
    spline, limit = CubicSpline(x, y), tolerance * y.var()
    if np.mean((spline(inside) + spline(-inside)) ** 2) < limit:
        return "-"
    return "+" if np.mean((spline(inside) - spline(-inside)) ** 2) < limit else None


def mirror(expr: Expr, names: tuple[str, ...]) -> Expr:
    return substitute(expr, {name: -sym(name) for name in names})
