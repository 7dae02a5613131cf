"""From rates of change to `next` rules, by the classical Runge-Kutta method of fourth order."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from autoaxiom.language.algebra import Polynomial, collect, expand
from autoaxiom.language.ir import Expr, const, rewrite, substitute, sym, symbols
from autoaxiom.language.lower import HAS_STARTED, fold
from autoaxiom.language.operators import constant_value

# How far into a sub-step each stage looks, and its weight in sixths.
STAGES = ((0.0, 1), (0.5, 2), (0.5, 2), (1.0, 1))
# Names that only the integrator reads begin with this.
INTERNAL = "@"
# Up to this many states, linear rates become one matrix, which is quicker to run and far easier to prove.
# It is fewer where the matrix reads params that have a range.
_MOST_LINEAR_STATES, _MOST_UNCERTAIN_STATES = 12, 4
_MOST_LINEAR_NODES = 2000
_ZERO, _ONE = const(0), const(1)

Matrix = list[list[Expr]]


class Integrated(NamedTuple):
    rules: dict[str, Expr]  # in dependency order
    nexts: dict[str, Expr]


def integrate(
    rates: Mapping[str, Expr], rules: Mapping[str, Expr], params: Mapping[str, Expr], dt: float, substeps: int
) -> Integrated:
    """`rules` are in dependency order, and follow the states and `t` within a step. All else is held.

    `params` holds each param's value, or its own symbol if it has a range.
    """
    method = _Method(dt / substeps, substeps)
    moving = _moving_rules(rates, rules)
    rates, moving = (
        {name: method.with_memory_held(expr) for name, expr in part.items()} for part in (rates, moving)
    )
    linear = _as_linear(rates, moving, params) if len(rates) <= _MOST_LINEAR_STATES else None
    nexts = method.multiplied_out(list(rates), *linear) if linear else method.staged(rates, moving)
    return Integrated(method.rules, nexts)


def _moving_rules(rates: Mapping[str, Expr], rules: Mapping[str, Expr]) -> dict[str, Expr]:
    """Those that change within a step, and that a rate reads."""
    moving, needed = {*rates, "t"}, set(symbols(*rates.values()))
    for name, rule in rules.items():
        if not moving.isdisjoint(symbols(rule)):
            moving.add(name)
    for name in reversed(list(rules)):
        if name in needed:
            needed.update(symbols(rules[name]))
    return {name: rule for name, rule in rules.items() if name in moving and name in needed}


def _as_linear(
    rates: Mapping[str, Expr], moving: Mapping[str, Expr], params: Mapping[str, Expr]
) -> tuple[Matrix, list[Expr]] | None:
    """If the rates are a matrix of params times the states, plus drives that are held: those two."""
    written = dict(params)
    for name, rule in moving.items():
        written[name] = substitute(rule, written)
    matrix, drives = [], []
    for rate in rates.values():
        if (whole := substitute(rate, written)).size > _MOST_LINEAR_NODES:
            return None
        gains: dict[str, Polynomial] = {name: {} for name in ("", *rates)}
        for term, coefficient in expand(whole).items():
            at = next((at for at, factor in enumerate(term) if factor.name in rates), len(term))
            gains[term[at].name if term[at:] else ""][term[:at] + term[at + 1 :]] = coefficient
        try:
            drive, *row = map(collect, gains.values())
        except OverflowError:
            return None
        # What cancels out could still have been a fault.
        is_all_kept = {*symbols(whole)} <= {*rates, *symbols(drive, *row)}
        if not (
            is_all_kept and {*symbols(*row)} <= params.keys() and {*rates, "t"}.isdisjoint(symbols(drive))
        ):
            return None
        matrix.append(row)
        drives.append(drive)
    is_uncertain = any(symbols(*row) for row in matrix)
    return None if is_uncertain and len(rates) > _MOST_UNCERTAIN_STATES else (matrix, drives)


class _Method:
    """Each value is named in `rules`, since a stage reads the last many times over."""

    def __init__(self, length: float, substeps: int) -> None:
        self._length, self._substeps = length, substeps
        self.rules: dict[str, Expr] = {}

    def _named(self, expr: Expr) -> Expr:
        if not expr.args:
            return expr
        if not math.isnan(value := constant_value(expr)):
            return const(value)
        self.rules[name := f"{INTERNAL}stage {len(self.rules)}"] = expr
        return sym(name)

    def with_memory_held(self, expr: Expr) -> Expr:
        """An average reads its signal's newest value, and must not follow that through the step."""
        return rewrite(expr, lambda node: self._named(node) if node.args[:1] == (HAS_STARTED,) else node)

    def staged(self, rates: Mapping[str, Expr], moving: Mapping[str, Expr]) -> dict[str, Expr]:
        states = {name: sym(name) for name in rates}
        for substep in range(self._substeps):
            stages: list[dict[str, Expr]] = []
            for share, _ in STAGES:
                values = dict(states)
                for x in rates if share else ():
                    values[x] = self._named(states[x] + stages[-1][x] * (share * self._length))
                if substep or share:
                    values["t"] = sym("t") + (substep + share) * self._length
                    for name, rule in moving.items():
                        values[name] = self._named(substitute(rule, values))
                stages.append({x: self._named(substitute(rate, values)) for x, rate in rates.items()})
            for x in rates:
                slopes = _dot((const(weight) for _, weight in STAGES), (stage[x] for stage in stages))
                moved = states[x] + slopes * (self._length / 6)
                states[x] = moved if substep == self._substeps - 1 else self._named(moved)
        return states

    def multiplied_out(
        self, states: Sequence[str], matrix: Matrix, drives: Sequence[Expr]
    ) -> dict[str, Expr]:
        """The same steps for linear rates: the shares of the states and of the drives that they leave."""
        count = len(states)
        one = [[_ONE if i == j else _ZERO for j in range(count)] for i in range(count)]
        # The method's own series for (exp(hA) - 1) / hA, by Horner's rule.
        series = one
        for order in (4, 3, 2):
            series = self._plus_product(one, self._scaled(matrix, self._length / order), series)
        gain = self._scaled(series, self._length)
        kept = growth = self._plus_product(one, matrix, gain)
        driven, zero = gain, self._scaled(one, 0)
        for _ in range(self._substeps - 1):
            kept, driven = self._plus_product(zero, growth, kept), self._plus_product(gain, growth, driven)
        terms = [*map(sym, states), *drives]
        return {name: _dot([*a, *b], terms) for name, a, b in zip(states, kept, driven, strict=True)}

    def _scaled(self, matrix: Matrix, factor: float) -> Matrix:
        return [[self._named(_dot([const(factor)], [entry])) for entry in row] for row in matrix]

    def _plus_product(self, base: Matrix, left: Matrix, right: Matrix) -> Matrix:
        columns = list(zip(*right, strict=True))
        return [
            [
                self._named(_dot([_ONE, *row], [start, *column]))
                for start, column in zip(starts, columns, strict=True)
            ]
            for starts, row in zip(base, left, strict=True)
        ]


def _dot(weights: Iterable[Expr], terms: Iterable[Expr]) -> Expr:
    pairs = [pair for pair in zip(weights, terms, strict=True) if _ZERO not in pair]
    return fold("+", [b if a == _ONE else a if b == _ONE else a * b for a, b in pairs] or [_ZERO])
