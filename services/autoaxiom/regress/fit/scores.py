"""How closely a formula fits, and how well the data fix its constants."""

from __future__ import annotations

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from autoaxiom.language.ir import Expr, const, substitute, sym
from autoaxiom.language.template import parametrize, with_values
from autoaxiom.regress.constants import Fitter
from autoaxiom.regress.fit.result import Constant, Score
from autoaxiom.regress.problem import Floats, Task
from autoaxiom.runtime.tape import evaluate

_CHUNK = 8192  # rows whose registers stay in the processor's cache
_EPSILON = float(np.finfo(np.float64).eps)


def compute(expr: Expr, columns: Mapping[str, Floats], rows: int) -> Floats:
    values = np.empty(rows)
    for start in range(0, rows, _CHUNK):
        part = slice(start, start + _CHUNK)
        values[part] = evaluate([expr], {name: column[part] for name, column in columns.items()})[0]
    return values


def _scale(y: Floats) -> float:
    """A power of two near the target's size. Dividing by it is exact, and keeps squares in range."""
    return math.ldexp(1.0, math.frexp(np.abs(y).max())[1] - 1)


def score(expr: Expr, task: Task) -> Score | None:
    """Weighted, if the rows have weights. None if the formula is undefined on a row."""
    scale = _scale(task.y)
    y = task.y / scale
    with np.errstate(over="ignore"):
        errors = compute(expr, task.columns, len(y)) / scale - y
        mse = float(np.average(errors**2, weights=task.weights))
    if not math.isfinite(math.sqrt(mse) * scale):
        return None
    variance = float(np.average((y - np.average(y, weights=task.weights)) ** 2, weights=task.weights))
    r2 = 1 - mse / variance if np.ptp(y) and variance else None if mse else 1.0
    return Score(rows=len(y), r2=r2, rmse=math.sqrt(mse) * scale)


def is_snapped(value: float) -> bool:
    """Whether a number was chosen, as 2.5, 1/3 and 2 pi are, rather than left as least squares gave it."""
    if float(f"{value:.8g}") == value:
        return True
    for size in (abs(value), abs(value) / math.pi, abs(value) * math.pi):
        for power in (size, size * size):
            if 1e-3 < power < 1e3 and abs(Fraction(power).limit_denominator(100) / power - 1) < 8 * _EPSILON:
                return True
    return False


def _least_squares(template: Expr, start: Floats, task: Task) -> Floats:
    scale = _scale(task.y)
    return Fitter(template / scale, task.columns, task.y / scale, task.weights).fit(start).values


def refit(expr: Expr, task: Task) -> Expr:
    """Fit the constants to the task's rows. Those that the search snapped stay as they are."""
    template, values = parametrize(expr)
    free = [index for index, value in enumerate(values) if not is_snapped(float(value))]
    if not free:
        return expr
    slots = {f"#{index}": const(value) for index, value in enumerate(values)}
    slots |= {f"#{index}": sym(f"#{slot}") for slot, index in enumerate(free)}
    template = substitute(template, slots)
    return with_values(template, _least_squares(template, values[free], task))


def intervals(expr: Expr, task: Task) -> list[Constant]:
    """Student's 95% intervals from the Jacobian at the least-squares fit of all the constants at once."""
    from scipy.special import stdtrit

    template, printed = parametrize(expr)
    rows, count = len(task.y), len(printed)
    halves, best = np.full(count, np.nan), printed
    if 0 < count < rows:
        best = _least_squares(template, printed, task)
        weights = (1.0 if task.weights is None else np.sqrt(task.weights)) / _scale(task.y)

        def residuals(values: Floats) -> Floats:
            return (compute(with_values(template, values), task.columns, rows) - task.y) * weights

        steps = 1e-6 * np.where(best == 0, _scale(task.y), np.abs(best))
        changes = (
            np.column_stack([residuals(best + step) - residuals(best - step) for step in np.diag(steps)]) / 2
        )
        if np.isfinite(changes).all():
            noise = math.sqrt(float(np.sum(residuals(best) ** 2)) / (rows - count))
            halves = stdtrit(rows - count, 0.975) * noise * _sensitivity(changes) * steps
    return [
        Constant(
            value=value,
            low=min(centre - half, value) if math.isfinite(half) else None,
            high=max(centre + half, value) if math.isfinite(half) else None,
            snapped=is_snapped(value),
        )
        for value, centre, half in zip(printed.tolist(), best.tolist(), halves.tolist(), strict=True)
    ]


def _sensitivity(jacobian: Floats) -> Floats:
    """The root of the diagonal of inverse(J'J); NaN for a constant that others can stand in for."""
    norms = np.linalg.norm(jacobian, axis=0)
    norms[norms == 0] = 1.0
    _, singular, directions = np.linalg.svd(jacobian / norms, full_matrices=False)
    flat = singular < 1e-7  # finite differences resolve no less
    spread = np.linalg.norm(directions[~flat] / singular[~flat, None], axis=0) / norms
    return np.where((np.abs(directions[flat]) > 1e-3).any(axis=0), np.nan, spread)
