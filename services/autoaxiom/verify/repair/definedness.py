"""Repairs for an operator that can be undefined. Each leaves it alone wherever it was safely defined."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from math import inf

from autoaxiom.language.ir import Expr, call, const
from autoaxiom.language.operators import OPERATORS
from autoaxiom.verify.arithmetic import Interval
from autoaxiom.verify.intervals import magnitude
from autoaxiom.verify.logic import whole_exponent
from autoaxiom.verify.repair.saturate import saturate

# Two such numbers can be multiplied, or one divided by a guarded divisor, without overflow.
_LARGE = 1e150
_LARGEST_EXPONENT = 700


def _margin(span: Interval) -> float:
    """How near a pole is too near: a millionth, or less for a quantity that is always small."""
    size = magnitude(span)[1]
    return float(f"1e{math.floor(math.log10(size)) - 6}") if 1e-100 < size < 1 else 1e-6


def _with(node: Expr, index: int, arg: Expr) -> Expr:
    return node.with_args((*node.args[:index], arg, *node.args[index + 1 :]))


def _off_zero(node: Expr, index: int, span: Interval) -> Expr:
    arg, margin = node.args[index], _margin(span)
    if span[0] >= 0 or span[1] <= 0:
        return _with(node, index, saturate(arg, low=margin) if span[0] >= 0 else saturate(arg, high=-margin))
    return call("if", call(">", call("abs", arg), margin), node, 0)


def _limited(node: Expr, index: int, span: Interval, size: float) -> Expr:
    arg = node.args[index]
    if arg.op == "exp":
        return _with(node, index, _with(arg, 0, saturate(arg.args[0], high=math.floor(math.log(size)))))
    return _with(
        node, index, saturate(arg, -size if span[0] < -size else -inf, size if span[1] > size else inf)
    )


def _power(node: Expr, spans: Sequence[Interval], at: Sequence[Interval]) -> Iterator[Expr]:
    base, exponent = spans
    if at[1][0] < 0 and magnitude(at[0])[0] < _margin(base):
        whole = whole_exponent(node) is not None
        yield _off_zero(node, 0, base) if whole else _with(node, 0, saturate(node.args[0], _margin(base)))
    if at[0][0] < 0 and not (
        exponent[0] == exponent[1] and exponent[0].is_integer() and node.args[1].op == "const"
    ):
        yield _with(node, 0, saturate(node.args[0], 0 if exponent[0] >= 0 else _margin(base)))
    low, high = magnitude(base)
    if exponent[0] < 0:
        high = max(high, 1 / max(low, _margin(base)))
    digits = math.log10(min(max(high, 2), 1e300))
    if exponent[0] != exponent[1] or digits < 6:
        yield _limited(node, 1, exponent, max(math.floor(300 / digits), 1))
    if (most := magnitude(exponent)[1]) > 1:
        yield _limited(node, 0, base, float(f"1e{math.floor(300 / most)}"))
    if exponent[0] < 0:
        yield _with(node, 0, saturate(node.args[0], _margin(base)))


def defined_forms(node: Expr, spans: Sequence[Interval], at: Sequence[Interval]) -> Iterator[Expr]:
    """Replacements for the node, best first.

    `spans` bounds its arguments everywhere, and `at` where the fault was seen.
    """
    op, args = node.op, node.args
    if op in ("/", "mod"):
        if magnitude(at[1])[0] < 2 * _margin(spans[1]):
            yield _off_zero(node, 1, spans[1])
        yield _limited(node, 0, spans[0], _LARGE)
    elif op == "^":
        yield from _power(node, spans, at)
    elif support := OPERATORS[op].support:
        low = support.low + (0 if support.includes_low else _margin(spans[0]))
        # Rounding may have gone below the support though the reals do not.
        needs_low = spans[0][0] < low or spans[0][1] <= support.high
        high = support.high if spans[0][1] > support.high else inf
        yield call(op, saturate(args[0], low if needs_low else -inf, high))
    elif op == "tan":
        yield call("if", call(">", call("abs", call("cos", args[0])), 1e-6), node, 0)
    elif op == "clamp":
        yield call("min", call("max", args[0], args[1]), args[2])
    elif op == "exp":
        yield call(op, saturate(args[0], high=_LARGEST_EXPONENT))
    elif op in ("sinh", "cosh"):
        yield _limited(node, 0, spans[0], _LARGEST_EXPONENT)
    elif op in ("+", "-", "*"):
        for index in sorted((0, 1), key=lambda index: -magnitude(at[index])[1]):
            yield _limited(node, index, spans[index], _LARGE)
    yield const(0)
