"""Fitting the numbers in a formula by least squares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, sym, symbols
from autoaxiom.language.template import parametrize, slot, with_values
from autoaxiom.regress.levenberg import minimize
from autoaxiom.regress.problem import Floats
from autoaxiom.runtime.tape import Tape


class Fitted(NamedTuple):
    """`loss` is the weighted sum of squared errors, and infinite where the formula is undefined."""

    values: Floats
    loss: float
    evaluations: int


class Fitter:
    """A template with the symbols '#0', '#1', ..., compiled once for any number of starts."""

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
        self._y = np.array(y, dtype=np.float64)
        self._w = np.ones(len(y)) if weights is None else np.sqrt(weights, dtype=np.float64)

    def fit(self, start: Sequence[float] | Floats, iterations: int = 50, tolerance: float = 1e-9) -> Fitted:
        values = np.array(start, dtype=np.float64)
        if values.shape != self._slots.shape:
            raise ValueError(f"the template has {len(self._slots)} constants, not {len(values)}")
        loss, used = minimize(
            self._code, self._registers, self._slots, values, self._out, self._y, self._w,
            iterations, tolerance,
        )  # fmt: skip
        return Fitted(values, loss, used)


def refit(
    expr: Expr, columns: Mapping[str, Floats], y: Floats, weights: Floats | None = None, iterations: int = 50
) -> tuple[Expr, Fitted]:
    """`expr` with its numbers fitted, starting from their present values."""
    template, start = parametrize(expr)
    fitted = Fitter(template, columns, y, weights).fit(start, iterations)
    return with_values(template, fitted.values), fitted
