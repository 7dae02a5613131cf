"""Writing a law the short way: like terms collected, constant factors merged, minus signs in place.

Unlike the normal form, this may change rounding and drop an undefined point. Its result is a new
law, to be scored and proved.
"""

from __future__ import annotations

import math
from functools import lru_cache, reduce

from autoaxiom.language.ir import Expr, const, rewrite
from autoaxiom.language.operators import OPERATORS, apply, is_scalar

_ONE = const(1)


# The cuts of one law share most of their sub-trees.
@lru_cache(maxsize=20_000)
def tidy(expr: Expr) -> Expr:
    node = _fold(expr.with_args(tuple(map(tidy, expr.args))))
    if node.op not in ("+", "-", "*", "/", "neg"):
        return node
    # Multiplying out can lengthen a sum, or shorten it.
    sums = [_sum(_terms(node, expand)) for expand in (True, False)]
    return min((*filter(None, sums), node), key=lambda option: option.size)


def without_ones(expr: Expr) -> Expr:
    """With no factor of 1, which the units may or may not allow."""
    return rewrite(expr, lambda node: node.args[1] if node.op == "*" and node.args[0] == _ONE else node)


def _fold(node: Expr) -> Expr:
    args = node.args
    if node.op == "if":
        truth = _truth(args[0])
        return args[1] if truth or args[1] == args[2] else args[2] if truth is False else node
    if node.op in ("min", "max") and args[1:] == args[:1]:
        return args[0]
    if node.op == "^" and args[1] == _ONE:
        return args[0]
    value = _value(node)
    return const(value) if value is not None and OPERATORS[node.op].gives == "real" else node


def _value(node: Expr) -> float | None:
    if not is_scalar(node) or any(arg.op != "const" for arg in node.args):
        return None
    value = apply(node.op, *(arg.value for arg in node.args))
    return None if math.isnan(value) else value


def _truth(condition: Expr) -> bool | None:
    value = _value(condition)
    return None if value is None else bool(value)


def _factor(node: Expr) -> tuple[float, Expr]:
    """The node as a number times the rest."""
    if node.op == "const":
        return node.value, _ONE
    if node.op == "neg":
        weight, rest = _factor(node.args[0])
        return -weight, rest
    if node.op == "*":
        (a, left), (b, right) = map(_factor, node.args)
        if abs(a * b) == 1 and _ONE in (left, right) and left != right:
            # A written factor of 1 may be converting a unit.
            return a * b, _ONE * (right if left == _ONE else left)
        return a * b, right if left == _ONE else left if right == _ONE else left * right
    if node.op == "/":
        (a, left), (b, right) = map(_factor, node.args)
        if b:
            return a / b, left if right == _ONE else left / right
    return 1.0, node


def _terms(node: Expr, expand: bool) -> dict[Expr, float]:
    terms: dict[Expr, float] = {}
    stack = [(1.0, node)]
    while stack:
        outer, node = stack.pop()
        weight, rest = _factor(node)
        weight *= outer
        if rest.op in ("+", "-") and (expand or rest is node):
            stack += [(weight if rest.op == "+" else -weight, rest.args[1]), (weight, rest.args[0])]
        else:
            terms[rest] = terms.get(rest, 0.0) + weight
    return terms


def _sum(terms: dict[Expr, float]) -> Expr | None:
    if not all(map(math.isfinite, terms.values())):
        return None
    kept = [(rest, weight) for rest, weight in terms.items() if weight]
    if not kept:
        return const(0)
    # Lead with a positive term, and end with the constant.
    kept.sort(key=lambda term: term[0] == _ONE)
    kept.insert(0, kept.pop(next((i for i, (_, weight) in enumerate(kept) if weight >= 0), 0)))

    def add(total: Expr, term: tuple[Expr, float]) -> Expr:
        rest, weight = term
        return total + _times(weight, rest) if weight >= 0 else total - _times(-weight, rest)

    return reduce(add, kept[1:], _times(kept[0][1], kept[0][0]))


def _times(weight: float, rest: Expr) -> Expr:
    if rest == _ONE:
        return const(weight)
    if abs(weight) == 1:
        return rest if weight > 0 else -rest
    if rest.op in ("*", "/"):
        return rest.with_args((_times(weight, rest.args[0]), rest.args[1]))
    return const(weight) * rest
