"""Multiplying an expression out into signed terms, so that winners can be compared term by term."""

from __future__ import annotations

import math
from functools import reduce

from autoaxiom.language.ir import Expr, call, const
from autoaxiom.language.operators import apply

# Whole powers of whatever cannot be multiplied out, in a fixed order.
Monomial = tuple[tuple[Expr, int], ...]
Terms = dict[Monomial, float]

_MAX_TERMS = 24


def expand(expr: Expr) -> Terms:
    """Equal to `expr` wherever that is defined."""
    if expr.op == "const":
        return _sum({(): expr.value})
    args = [expand(arg) for arg in expr.args]
    if expr.op in ("+", "-", "neg"):
        *others, last = args
        return _sum(*others, last if expr.op == "+" else _product(last, {(): -1.0}))
    if expr.op == "*":
        return _product(*args)
    if expr.op == "/":
        ((monomial, factor),) = _single(args[1]).items()
        return _product(args[0], {tuple((atom, -power) for atom, power in monomial): 1 / factor})
    if expr.op == "^" and (power := expr.args[1].value) in range(1, 25):
        return reduce(_product, [args[0]] * int(power))
    inner = tuple(map(rebuild, args))
    if inner and all(arg.op == "const" for arg in inner):
        value = apply(expr.op, *(arg.value for arg in inner))
        if math.isfinite(value):
            return _sum({(): value})
    return {((expr.with_args(inner), 1),): 1.0}


def _single(terms: Terms) -> Terms:
    return terms if len(terms) == 1 else {((rebuild(terms), 1),): 1.0}


def _sum(*parts: Terms) -> Terms:
    total: Terms = {}
    for part in parts:
        for monomial, factor in part.items():
            total[monomial] = total.get(monomial, 0.0) + factor
    return {monomial: factor for monomial, factor in total.items() if factor}


def _product(left: Terms, right: Terms) -> Terms:
    if len(left) * len(right) > _MAX_TERMS:
        left, right = _single(left), _single(right)
    parts = []
    for first, a in left.items():
        for second, b in right.items():
            powers = dict(first)
            for atom, power in second:
                powers[atom] = powers.get(atom, 0) + power
            atoms = sorted((item for item in powers.items() if item[1]), key=lambda item: _order(item[0]))
            parts.append({tuple(atoms): a * b})
    return _sum(*parts)


def _order(expr: Expr) -> tuple[object, ...]:
    return (expr.size, expr.op, expr.name, expr.value, *map(_order, expr.args))


def rebuild(terms: Terms) -> Expr:
    total = None
    for monomial in sorted(terms, key=lambda m: (not m, [(_order(atom), -power) for atom, power in m])):
        factor = terms[monomial]
        if total is None:
            total = _term(monomial, factor)
        else:
            total = call("+" if factor > 0 else "-", total, _term(monomial, abs(factor)))
    return const(0) if total is None else total


def _term(monomial: Monomial, factor: float) -> Expr:
    over = [atom if power == 1 else atom**power for atom, power in monomial if power > 0]
    under = [atom if power == -1 else atom**-power for atom, power in monomial if power < 0]
    if factor != 1 or not over:
        over.insert(0, const(factor))
    product = reduce(Expr.__mul__, over)
    return product / reduce(Expr.__mul__, under) if under else product
