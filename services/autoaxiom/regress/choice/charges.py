"""What makes a formula unlikely to hold beyond its data, in nats, whatever its size."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from autoaxiom.language.ir import Expr, distinct, symbols
from autoaxiom.regress.problem import Floats
from autoaxiom.runtime.tape import evaluate

_WAVES = ("sin", "cos", "tan")
_FUNCTIONS = (*_WAVES, "exp", "log", "tanh", "asin", "atan", "sinh", "cosh")

_NESTING_NATS = 2.0  # for a function within a function
_RESOLVED_STEP = math.pi / 2  # between neighbouring phases: four rows to the period
_RESOLVING_LEVELS = 8  # of a column; a wave can pass through fewer, whatever their values are
_PLAIN_NUMBERS = (0.5, 1, 2, math.pi / 180)
_UNFINISHED_NATS = 4.0  # a wave that never comes round in the data stands in for some other bend
_USUAL_EXPONENT = 4.0
_NATS_PER_DOUBLING = 3.0  # of an exponent past the usual, or of its inverse
_USUAL_CANCELLING = 10.0  # terms this many times the size of their sum
_NATS_PER_CANCELLED_DIGIT = 4.0


def nesting_nats(expr: Expr, inside: bool = False) -> float:
    is_function = expr.op in _FUNCTIONS or (expr.op == "^" and bool(symbols(expr.args[1])))
    own = _NESTING_NATS * (inside and is_function)
    return own + sum(nesting_nats(arg, inside or is_function) for arg in expr.args)


def charges(expr: Expr, columns: Mapping[str, Floats]) -> float:
    """For what the constants turned out to be: unresolved waves, odd exponents, and terms that cancel."""
    nodes = distinct(expr)
    values = dict(zip(nodes, evaluate(nodes, columns), strict=True))
    nats = 0.0
    for node in nodes:
        if node.op in _WAVES:
            nats += _wave_nats(node.args[0], values[node.args[0]], columns)
        elif node.op == "^" and node.args[1].op == "const":
            # A tiny exponent imitates a logarithm, as a vast one does an exponential.
            doublings = abs(math.log2(abs(node.args[1].value) or 1.0))
            nats += _NATS_PER_DOUBLING * max(0.0, doublings - math.log2(_USUAL_EXPONENT))
        # A column less its centre, as in `year - 2000`, is no cancelling.
        elif node.op in ("+", "-") and {arg.op for arg in node.args} != {"sym", "const"}:
            terms, total = (float(np.nansum(np.abs(values[each]))) for each in (node.args[0], node))
            if terms > _USUAL_CANCELLING * total > 0:
                nats += _NATS_PER_CANCELLED_DIGIT * math.log10(terms / total / _USUAL_CANCELLING)
    return nats


def has_few_levels(column: Floats) -> bool:
    return len(np.unique(column)) < _RESOLVING_LEVELS


def has_unresolved_wave(expr: Expr, columns: Mapping[str, Floats]) -> bool:
    arguments = (node.args[0] for node in distinct(expr) if node.op in _WAVES)
    return any(_wave_nats(each, evaluate([each], columns)[0], columns) == math.inf for each in arguments)


def _wave_nats(argument: Expr, phases: Floats, columns: Mapping[str, Floats]) -> float:
    different = np.unique(phases[np.isfinite(phases)])
    # The sine of a column, or of twice a column, has no frequency that could have been tuned to the rows.
    numbers = [abs(node.value) for node in distinct(argument) if node.op == "const"]
    if all(number in _PLAIN_NUMBERS for number in numbers) or len(different) < 2:
        return 0.0
    span = float(np.ptp(different))
    is_sparse = span > math.pi and any(has_few_levels(columns[name]) for name in symbols(argument))
    if is_sparse or np.median(np.diff(different)) > _RESOLVED_STEP:
        return math.inf  # it is a look-up table, whatever it gains
    return _UNFINISHED_NATS * (span < math.tau)
