"""A form as a tape with a register for each constant."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from autoaxiom.language.operators import apply
from autoaxiom.regress import short_numbers
from autoaxiom.regress.levenberg import minimize, reverse
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.forms.form import COLUMN, GROUP, Factor, Place, Sum, Term, is_settled
from autoaxiom.runtime.machine import ADD, DIV, MUL, OPCODES, POWER, SQRT, SQUARE, execute

_MOST_SQUARED = 32  # a higher power by squaring is no faster, and less exact


class Program:
    """`values` are the constants to fit. When `snapped`, short numbers are not among them.

    Otherwise a column under a fitted exponent is first divided by its typical size, so that the
    exponent can move without the coefficient having to follow it through many decades.
    """

    def __init__(self, form: Sum, x: Floats, typical: Sequence[float], snapped: bool = False) -> None:
        self.form, self.typical, self.snapped = form, typical, snapped
        self.slots: list[int] = []
        # What each slot is: the place of its sum, its term, and its factor (-1 for the coefficient).
        self.owners: list[tuple[Place, int, int]] = []
        # The registers of sums (term and factor -1), of terms (factor -1) and of factors' bases.
        self.register_of: dict[tuple[Place, int, int], int] = {}
        self._start: list[float] = []
        self._fixed: list[tuple[int, float]] = []
        self._rows: list[int] = []
        self._width = len(x)
        self.out = self._sum(form, ())
        self.code = np.array(self._rows, dtype=np.int32).reshape(-1, 5)
        self.values = np.array(self._start, dtype=np.float64)
        self.registers = np.empty((self._width, x.shape[1]))
        self.registers[: len(x)] = x
        for register, value in self._fixed:
            self.registers[register] = value

    def fit(self, y: Floats, w: Floats, iterations: int, tolerance: float) -> tuple[float, int]:
        slots = np.array(self.slots, dtype=np.int64)
        return minimize(self.code, self.registers, slots, self.values, self.out, y, w, iterations, tolerance)

    def run(self) -> Floats:
        self.registers[self.slots] = self.values[:, None]
        execute(self.code, self.registers, self.registers.shape[1])
        prediction: Floats = self.registers[self.out]
        return prediction

    def slopes(self, w: Floats) -> Floats:
        """After `run`: the derivative of the weighted prediction by each register."""
        slopes = np.empty_like(self.registers)
        reverse(self.code, self.registers, slopes, np.ones(self._width, dtype=np.int64), self.out, w)
        return slopes

    def with_values(self, values: Floats) -> Sum:
        return self._refill(self.form, iter(values.tolist()))

    def _is_free(self, value: float) -> bool:
        return not self.snapped or short_numbers.cost(value) is None

    def _is_free_power(self, power: float) -> bool:
        return not is_settled(power) and self._is_free(power)

    def _is_centred(self, factor: Factor) -> bool:
        return factor.op == COLUMN and not self.snapped and not is_settled(factor.power)

    def _refill(self, form: Sum, values: Iterator[float]) -> Sum:
        terms = []
        for coefficient, factors in form:
            scale, refilled = 1.0, []
            for factor in factors:
                inner = self._refill(factor.inner, values) if factor.inner else ()
                power = next(values) if self._is_free_power(factor.power) else factor.power
                if self._is_centred(factor):
                    scale *= apply("^", self.typical[factor.column], -power)
                refilled.append(Factor(factor.op, inner, power, factor.column))
            terms.append(
                Term(scale * next(values) if self._is_free(coefficient) else coefficient, (*refilled,))
            )
        return tuple(terms)

    def _emit(self, op: int, a: int, b: int) -> int:
        self._rows += (op, self._width, a, b, a)
        self._width += 1
        return self._width - 1

    def _number(self, value: float, owner: tuple[Place, int, int] | None = None) -> int:
        if owner is None:
            self._fixed.append((self._width, value))
        else:
            self.slots.append(self._width)
            self.owners.append(owner)
            self._start.append(value)
        self._width += 1
        return self._width - 1

    def _sum(self, form: Sum, place: Place) -> int:
        total = -1 if form else self._number(0.0)
        for i, term in enumerate(form):
            self.register_of[place, i, -1] = value = self._term(term, place, i)
            total = value if total < 0 else self._emit(ADD, total, value)
        self.register_of[place, -1, -1] = total
        return total

    def _term(self, term: Term, place: Place, i: int) -> int:
        """The coefficient comes last, so that the fitter need not repeat the product before it."""
        coefficient, above, below = term.coefficient, -1, -1
        for j, factor in enumerate(term.factors):
            op, inner, power, base = factor
            if op != COLUMN:
                base = self._sum(inner, (*place, (i, j)))
                base = base if op == GROUP else self._emit(OPCODES[op], base, base)
            self.register_of[place, i, j] = base
            if is_settled(power):
                value = self._settled_power(base, abs(power))
                if power < 0:
                    below = value if below < 0 else self._emit(MUL, below, value)
                    continue
            else:
                if self._is_centred(factor):
                    base = self._emit(DIV, base, self._number(self.typical[factor.column]))
                    coefficient *= apply("^", self.typical[factor.column], power)
                value = self._emit(
                    POWER, base, self._number(power, (place, i, j) if self._is_free(power) else None)
                )
            above = value if above < 0 else self._emit(MUL, above, value)
        number = self._number(coefficient, (place, i, -1) if self._is_free(term.coefficient) else None)
        if above < 0:
            return number if below < 0 else self._emit(DIV, number, below)
        return self._emit(MUL, number, above if below < 0 else self._emit(DIV, above, below))

    def _settled_power(self, base: int, power: float) -> int:
        """By squaring, which is many times faster than `pow`."""
        if power == 1:
            return base
        if power == 0.5:
            return self._emit(SQRT, base, base)
        if power == 0 or power > _MOST_SQUARED:
            return self._emit(POWER, base, self._number(power))
        if power % 2:
            return self._emit(MUL, self._settled_power(base, power - 1), base)
        half = self._settled_power(base, power / 2)
        return self._emit(SQUARE, half, half)
