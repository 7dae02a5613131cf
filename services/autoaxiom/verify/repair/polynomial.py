"""Expressions as sums of products with exact coefficients, so that repair can solve and tidy them."""

from __future__ import annotations

from fractions import Fraction
from functools import reduce

from autoaxiom.language.ir import Expr, call, const
from autoaxiom.language.operators import constant_value
from autoaxiom.language.printer import show

# A product of anything that is not itself a sum or a product. The empty one is 1.
Monomial = tuple[Expr, ...]
Polynomial = dict[Monomial, Fraction]

_MOST_TERMS = 16


def plus(a: Polynomial, b: Polynomial, scale: Fraction | int = 1) -> Polynomial:
    total = {term: a.get(term, 0) + scale * b.get(term, Fraction(0)) for term in {**a, **b}}
    return {term: coefficient for term, coefficient in total.items() if coefficient}


def expand(expr: Expr) -> Polynomial:
    if (value := constant_value(expr)) == value and expr.op not in ("+", "-", "*", "/", "neg"):
        return plus({}, {(): Fraction(repr(value))})
    if expr.op == "neg":
        return plus({}, expand(expr.args[0]), -1)
    if expr.op in ("+", "-", "*", "/"):
        a, b = map(expand, expr.args)
        if expr.op in ("+", "-"):
            return plus(a, b, 1 if expr.op == "+" else -1)
        if expr.op == "/":
            b = {(): 1 / b[()]} if list(b) == [()] else {(const(1) / collect(b),): Fraction(1)}
        if len(a) * len(b) <= _MOST_TERMS:
            product: Polynomial = {}
            for left, scale in a.items():
                product = plus(
                    product, {tuple(sorted(left + right, key=show)): c for right, c in b.items()}, scale
                )
            return product
    return {(expr,): Fraction(1)}


def collect(polynomial: Polynomial) -> Expr:
    """Positive terms come first, so that no negation is needed."""
    total = None
    for term, coefficient in sorted(polynomial.items(), key=lambda item: (item[1] < 0, not item[0])):
        scale = float(coefficient if total is None else abs(coefficient))
        product = reduce(_times, term if scale == 1 and term else (const(scale), *term))
        total = product if total is None else call("+" if coefficient > 0 else "-", total, product)
    return total or const(0)


def _times(a: Expr, b: Expr) -> Expr:
    return a / b.args[1] if b.op == "/" and b.args[0] == const(1) else a * b
