"""Bounding an expression in as few nodes as it takes."""

from __future__ import annotations

from math import inf

from autoaxiom.language.ir import Expr, call, const


def limits(expr: Expr) -> tuple[Expr, float, float]:
    """What the expression saturates, and between which numbers."""
    numbers = [arg.op == "const" for arg in expr.args]
    if expr.op == "clamp" and all(numbers[1:]) and expr.args[1].value <= expr.args[2].value:
        return expr.args[0], expr.args[1].value, expr.args[2].value
    if expr.op in ("min", "max") and len(numbers) == 2 and any(numbers):
        inner, bound = expr.args if numbers[1] else expr.args[::-1]
        return (inner, -inf, bound.value) if expr.op == "min" else (inner, bound.value, inf)
    return expr, -inf, inf


def saturate(expr: Expr, low: float = -inf, high: float = inf) -> Expr:
    """The same values as clamp(expr, low, high). Limits that are already there are tightened."""
    if expr.op == "const":
        return const(min(max(expr.value, low), high))
    if expr.op == "if" and all(limits(side)[0] is not side or side.op == "const" for side in expr.args[1:]):
        sides = [saturate(side, low, high) for side in expr.args[1:]]
        if (inside := call("if", expr.args[0], *sides)).size <= expr.size + 1:
            return inside
    if expr.op in ("min", "max") and len(expr.args) == 2 and limits(expr)[0] is expr:
        # In min(clamp(x, 0, 6), b), the clamp can move outside and hold b as well.
        inner, least, most = limits(expr.args[0])
        if inner is not expr.args[0] and (
            least <= low <= most if expr.op == "min" else least <= high <= most
        ):
            return saturate(call(expr.op, inner, expr.args[1]), max(least, low), min(most, high))
    inner, least, most = limits(expr)
    low, high = (min(max(end, low), high) for end in (least, most))
    if (low, high) == (least, most):
        return expr
    if low == high:
        return const(low)
    if low == -inf:
        return call("min", inner, high)
    return call("max", inner, low) if high == inf else call("clamp", inner, low, high)
