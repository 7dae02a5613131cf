"""Whether a formula is the target. The judge knows nothing of the searches, nor they of it.

A close fit is not enough. The two must agree to eight digits over a box five times as wide as the
training data, either as they stand or after the formula's constants are rounded to the target's.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from autoaxiom.language.ir import Expr, distinct, symbols
from autoaxiom.language.template import parametrize, with_values
from autoaxiom.regress.constants import Fitter
from autoaxiom.regress.problem import Floats
from autoaxiom.runtime.tape import evaluate

PROBES = 2000
REACH = 2.0  # widths of the data added on each side; a column that keeps one sign is not taken past 0
AGREEMENT = 1e-8  # of the target's value at each probe
FLOOR = 1e-11  # of the target's median size on the data, for probes where the target is near zero
DIGITS = 50  # a probe where doubles disagree is computed again with these, in case rounding is to blame
ROUNDING = 1e-4  # a constant may move by this share, or to zero from below this size
ROUNDING_PER_NOISE = 5.0  # on noisy data the share is this many times the noise, if that is more

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "^": operator.pow, "neg": operator.neg, "abs": abs,
}  # fmt: skip


def is_recovered(formula: Expr, target: Expr, data: Mapping[str, Floats], noise: float = 0.0) -> bool:
    """`data` holds the training inputs, which only set the region. `noise` is as in recovery runs."""
    if not set(symbols(formula)) <= set(data):
        return False
    truth = _values(target, data)
    probes, floor = _probes(data), FLOOR * float(np.median(np.abs(truth)))
    if _agrees(formula, target, probes, floor):
        return True
    rounded = _rounded(formula, data, truth, max(ROUNDING, ROUNDING_PER_NOISE * noise))
    return rounded is not None and _agrees(rounded, target, probes, floor)


def _values(expr: Expr, data: Mapping[str, Floats]) -> Floats:
    values: Floats = evaluate([expr], data)[0]
    return values


def _probes(data: Mapping[str, Floats]) -> dict[str, Floats]:
    """The training rows, and random points of the wide box."""
    random, probes = np.random.default_rng(0), {}
    for name, column in data.items():
        least, most = column.min(), column.max()
        low, high = least - REACH * (most - least), most + REACH * (most - least)
        wide = random.uniform(max(low, 0) if least >= 0 else low, min(high, 0) if most <= 0 else high, PROBES)
        probes[name] = np.concatenate([wide, column[:PROBES]])
    return probes


def _agrees(formula: Expr, target: Expr, probes: Mapping[str, Floats], floor: float) -> bool:
    """Wherever the target is defined, the formula must be defined and equal."""
    ours, truth = evaluate([formula, target], probes)
    with np.errstate(over="ignore"):
        doubtful = np.isfinite(truth) & ~(np.abs(ours - truth) <= AGREEMENT * np.abs(truth) + floor)
    for row in np.flatnonzero(doubtful):
        point = {name: float(column[row]) for name, column in probes.items()}
        value, exact = _precisely(formula, point), _precisely(target, point)
        if exact is not None and (value is None or abs(value - exact) > AGREEMENT * abs(exact) + floor):
            return False
    return True


def _precisely(expr: Expr, point: Mapping[str, float]) -> Any:
    """The value to DIGITS digits, or None where it is not a real number."""
    import mpmath

    values: dict[Expr, Any] = {}
    with mpmath.workdps(DIGITS):
        for node in distinct(expr):
            if not node.args:
                values[node] = mpmath.mpf(point[node.name] if node.op == "sym" else node.value)
                continue
            function = _ARITHMETIC.get(node.op) or getattr(mpmath, node.op)
            try:
                value = function(*(values[arg] for arg in node.args))
            except ZeroDivisionError:
                return None
            # mpmath never overflows: a tower of powers would take all the memory there is.
            if not isinstance(value, mpmath.mpf) or not mpmath.isfinite(value) or mpmath.mag(value) > 10_000:
                return None
            values[node] = value
    return values[expr]


def _rounded(formula: Expr, data: Mapping[str, Floats], truth: Floats, share: float) -> Expr | None:
    """`formula` with the constants that bring it closest to the target, if that is only a rounding."""
    scale = float(np.abs(truth).max())
    error = (_values(formula, data) - truth) / scale
    if not np.linalg.norm(error) <= share * np.linalg.norm(truth / scale):
        return None
    template, before = parametrize(formula)
    after = Fitter(template, data, truth).fit(before, iterations=100).values
    vanished = (np.abs(before) < ROUNDING) & (np.abs(after) < ROUNDING * np.abs(before))
    if not np.all(vanished | (np.abs(after - before) <= share * np.abs(after))):
        return None
    # A fitted exponent is never exactly whole, and would leave negative bases undefined.
    whole = np.round(after)
    return with_values(template, np.where(vanished | (abs(after - whole) < 1e-11 * abs(whole)), whole, after))
