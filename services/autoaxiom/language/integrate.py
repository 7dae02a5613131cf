"""From rates of change to `next` rules, by the classical Runge-Kutta method of fourth order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from autoaxiom.language.algebra import Spread, collect, expand
from autoaxiom.language.ir import Expr, const, substitute, sym, symbols
from autoaxiom.language.lower import fold

# How far into a sub-step each stage looks, and its weight in sixths.
STAGES = ((0.0, 1), (0.5, 2), (0.5, 2), (1.0, 1))
# Names that only the integrator reads begin with this.
INTERNAL = "@"
# Up to this many states, linear rates become one matrix, which is quicker to run and far easier to prove.
_MOST_LINEAR_STATES = 12
_MOST_LINEAR_NODES = 2000


class Integrated(NamedTuple):
    rules: dict[str, Expr]  # in dependency order
    nexts: dict[str, Expr]


def integrate(
    rates: Mapping[str, Expr], rules: Mapping[str, Expr], fixed: Mapping[str, Expr], dt: float, substeps: int
) -> Integrated:
    """`rules` are in dependency order, and follow the states and `t` within a step. All else is held.

    `fixed` holds the values of the params that have no range.
    """
    moving = _moving_rules(rates, rules)
    linear = _linear(rates, moving, fixed, dt, substeps) if len(rates) <= _MOST_LINEAR_STATES else None
    return Integrated({}, linear) if linear else _staged(rates, moving, dt, substeps)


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


def _staged(rates: Mapping[str, Expr], moving: Mapping[str, Expr], dt: float, substeps: int) -> Integrated:
    """Each value is named, since a stage reads the last many times over."""
    rules: dict[str, Expr] = {}

    def named(expr: Expr) -> Expr:
        rules[name := f"{INTERNAL}stage {len(rules)}"] = expr
        return sym(name)

    length, states = dt / substeps, {name: sym(name) for name in rates}
    for substep in range(substeps):
        stages: list[dict[str, Expr]] = []
        for share, _ in STAGES:
            values = {
                x: named(states[x] + stages[-1][x] * (share * length)) if share else states[x] for x in rates
            }
            if substep or share:
                values["t"] = sym("t") + (substep + share) * length
                for name, rule in moving.items():
                    values[name] = named(substitute(rule, values))
            stages.append({x: named(substitute(rate, values)) for x, rate in rates.items()})
        for x in rates:
            slopes = [
                k[x] if weight == 1 else k[x] * weight for k, (_, weight) in zip(stages, STAGES, strict=True)
            ]
            moved = states[x] + fold("+", slopes) * (length / 6)
            states[x] = moved if substep == substeps - 1 else named(moved)
    return Integrated(rules, states)


def _linear(
    rates: Mapping[str, Expr], moving: Mapping[str, Expr], fixed: Mapping[str, Expr], dt: float, substeps: int
) -> dict[str, Expr] | None:
    """The same steps multiplied out, if the rates are a fixed matrix times the states plus what is held."""
    import numpy as np

    written = dict(fixed)
    for name, rule in moving.items():
        written[name] = substitute(rule, written)
    states = list(map(sym, rates))
    matrix, drives = np.zeros((len(states), len(states))), []
    for row, rate in enumerate(rates.values()):
        if (whole := substitute(rate, written)).size > _MOST_LINEAR_NODES:
            return None
        terms = expand(whole, Spread.NUMBERS)
        try:
            matrix[row] = [terms.pop((state,), 0) for state in states]
            drives.append(collect(terms))
        except OverflowError:
            return None
        # What cancels out could still have been a fault.
        is_all_kept = {*symbols(whole)} <= {*rates, *symbols(drives[-1])}
        if not (is_all_kept and {*rates, "t"}.isdisjoint(symbols(drives[-1]))):
            return None
    one, step = np.eye(len(states)), matrix * (dt / substeps)
    with np.errstate(all="ignore"):
        series = one + step @ (one / 2 + step @ (one / 6 + step / 24))
        kept_share, driven_share = one, 0 * one
        for _ in range(substeps):
            growth = one + step @ series
            kept_share, driven_share = growth @ kept_share, growth @ driven_share + series * (dt / substeps)
    weights = np.hstack([kept_share, driven_share])
    if not np.isfinite(weights).all():
        return None
    return {
        name: _weighted(row, [*states, *drives]) for name, row in zip(rates, weights.tolist(), strict=True)
    }


def _weighted(weights: Iterable[float], terms: Iterable[Expr]) -> Expr:
    pairs = [
        (weight, term) for weight, term in zip(weights, terms, strict=True) if weight and term != const(0)
    ]
    return fold("+", [term if weight == 1 else const(weight) * term for weight, term in pairs] or [const(0)])
