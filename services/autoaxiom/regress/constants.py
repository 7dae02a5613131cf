"""Fitting the numbers in a formula by least squares."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, sym, symbols
from autoaxiom.language.template import parametrize, slot, with_values
from autoaxiom.regress.levenberg import minimize, reverse
from autoaxiom.regress.problem import Bounds, Floats, Mask
from autoaxiom.runtime.machine import execute
from autoaxiom.runtime.tape import Tape

_MOST_SETTLING_STEPS = 2000
_TO_THE_LAST_BIT = 1e-15


class Fitted(NamedTuple):
    """`loss` is the weighted sum of squared errors, and infinite where the formula is undefined."""

    values: Floats
    loss: float
    evaluations: int


class Fitter:
    """A template with the symbols '#0', '#1', ..., compiled once for any number of starts.

    `w` multiplies the errors, and may be replaced between fits.
    """

    def __init__(
        self, template: Expr, columns: Mapping[str, Floats], y: Floats, weights: Floats | None = None
    ) -> None:
        tape = Tape()
        self._out = tape.emit(template)
        names = symbols(template)
        count = 1 + max((int(name[1:]) for name in names if name.startswith("#")), default=-1)
        self._slots = np.array([tape.emit(sym(slot(index))) for index in range(count)], dtype=np.int64)
        self._code, self._registers = tape.cut(), tape.registers(len(y))
        for name in names:
            if not name.startswith("#"):
                self._registers[tape.register_of[sym(name)]] = columns[name]
        self.y = np.array(y, dtype=np.float64)
        self.w = np.ones(len(y)) if weights is None else np.sqrt(weights, dtype=np.float64)

    def predict(self, values: Floats) -> Floats:
        self._registers[self._slots] = values[:, None]
        execute(self._code, self._registers, len(self.y))
        prediction: Floats = self._registers[self._out].copy()
        return prediction

    def jacobian(self, values: Floats) -> Floats:
        """The weighted prediction's derivatives, with a row for each constant."""
        self.predict(values)
        slopes = np.empty_like(self._registers)
        reverse(self._code, self._registers, slopes, np.ones(len(slopes), np.int64), self._out, self.w)
        return slopes[self._slots]

    def fit(
        self,
        start: Sequence[float] | Floats,
        iterations: int = 50,
        tolerance: float = 1e-9,
        only: Mask | None = None,
    ) -> Fitted:
        """With `only`, the other constants are held."""
        values = np.array(start, dtype=np.float64)
        if values.shape != self._slots.shape:
            raise ValueError(f"the template has {len(self._slots)} constants, not {len(values)}")
        free = slice(None) if only is None else only
        self._registers[self._slots] = values[:, None]
        moved = values[free]
        loss, used = minimize(
            self._code, self._registers, self._slots[free], moved, self._out, self.y, self.w,
            iterations, tolerance,
        )  # fmt: skip
        values[free] = moved
        return Fitted(values, loss, used)

    def settle(self, start: Floats, bounds: Bounds) -> Fitted:
        """As `fit`, but within bounds, and by SVD, which keeps the digits of an ill-conditioned model."""
        from scipy.optimize import least_squares

        first = self.fit(np.clip(start, *bounds), iterations=0)
        if not len(start) or first.loss == math.inf:
            return first
        # In units of the start, since SciPy keeps a fixed distance from each bound.
        unit = np.where(first.values == 0, 1.0, np.abs(first.values))
        size = math.sqrt(first.loss) or 1.0
        solution = least_squares(
            lambda scaled: self.w * (self.predict(scaled * unit) - self.y) / size,
            first.values / unit,
            lambda scaled: np.nan_to_num(self.jacobian(scaled * unit).T * unit / size, posinf=0, neginf=0),
            bounds=(bounds.low / unit, bounds.high / unit), x_scale="jac", max_nfev=_MOST_SETTLING_STEPS,
            ftol=_TO_THE_LAST_BIT, xtol=_TO_THE_LAST_BIT, gtol=_TO_THE_LAST_BIT,
        )  # fmt: skip
        values = np.select([solution.active_mask < 0, solution.active_mask > 0], bounds, solution.x * unit)
        last = self.fit(values, iterations=0)._replace(evaluations=solution.nfev)
        return last if last.loss <= first.loss else first


def refit(
    expr: Expr, columns: Mapping[str, Floats], y: Floats, weights: Floats | None = None, iterations: int = 50
) -> tuple[Expr, Fitted]:
    """`expr` with its numbers fitted, starting from their present values."""
    template, start = parametrize(expr)
    fitted = Fitter(template, columns, y, weights).fit(start, iterations)
    return with_values(template, fitted.values), fitted
