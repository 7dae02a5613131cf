"""An expression as a polynomial of degree two, in atoms, with nothing rounded.

`language.algebra` tidies formulas, and may fold a constant such as sqrt(2) to a double. A proof cannot.
"""

from __future__ import annotations

import math
from fractions import Fraction

from autoaxiom.language.algebra import Polynomial, plus
from autoaxiom.language.ir import Expr
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.logic import whole_exponent
from autoaxiom.verify.scope import Scope

# A bound is exact, or else an infinite float.
Bound = Fraction | float

# Twice the longest vector. A longer sum stays an atom.
_MOST_TERMS = 2000


class Expansion:
    """Whatever would pass `degree` stays an atom. Each result equals its node wherever that is defined."""

    def __init__(self, degree: int) -> None:
        self._degree = degree
        self._done: dict[Expr, Polynomial] = {}
        self._places: dict[Expr, int] = {}

    def __call__(self, root: Expr) -> Polynomial:
        stack = [root]
        while stack:
            node = stack[-1]
            is_arithmetic = node.op in ("+", "-", "*", "/", "neg") or whole_exponent(node) == 2
            if node in self._done:
                stack.pop()
            elif is_arithmetic and (missing := [arg for arg in node.args if arg not in self._done]):
                stack += missing
            elif node.op == "const":
                self._done[node] = plus({}, {(): REALS.exactly(node.value)})
            else:
                terms = self._combined(node) if is_arithmetic else None
                self._done[node] = (
                    {(node,): Fraction(1)} if terms is None or len(terms) > _MOST_TERMS else terms
                )
        return self._done[root]

    def _combined(self, node: Expr) -> Polynomial | None:
        first, last = self._done[node.args[0]], self._done[node.args[-1]]
        if node.op in ("+", "-"):
            return plus(first, last, 1 if node.op == "+" else -1)
        if node.op == "neg":
            return plus({}, first, -1)
        if node.op == "/":
            return plus({}, first, 1 / last[()]) if list(last) == [()] else None
        return self._product(first, last if node.op == "*" else first)

    def _product(self, left: Polynomial, right: Polynomial) -> Polynomial | None:
        if degree(left) + degree(right) > self._degree or len(left) * len(right) > _MOST_TERMS:
            return None
        product: Polynomial = {}
        for term, scale in left.items():
            terms = {tuple(sorted(term + other, key=self._place)): c for other, c in right.items()}
            product = plus(product, terms, scale)
        return product

    def _place(self, atom: Expr) -> int:
        return self._places.setdefault(atom, len(self._places))


def degree(polynomial: Polynomial) -> int:
    return max(map(len, polynomial), default=0)


def atoms(polynomial: Polynomial) -> list[Expr]:
    return list(dict.fromkeys(atom for term in polynomial for atom in term))


def ends(scope: Scope, node: Expr) -> tuple[Bound, Bound]:
    low, high, _ = scope.enclose(node)
    return (
        REALS.exactly(low) if math.isfinite(low) else low,
        REALS.exactly(high) if math.isfinite(high) else high,
    )


def greatest(linear: Polynomial, scope: Scope) -> Bound:
    """An upper bound that counts each atom once, where intervals count each of its uses."""
    total = Fraction(0)
    for term, coefficient in linear.items():
        end = ends(scope, term[0])[coefficient > 0] if term else Fraction(1)
        if isinstance(end, float):
            return math.inf
        total += coefficient * end
    return total


def alternatives(node: Expr) -> list[Expr]:
    """Expressions of which one is always the node's value: the sides of its `if`, `min` and `max`."""
    found, pending = {}, [node]
    while pending:
        if (side := pending.pop()) not in found:
            found[side] = side.op not in ("if", "min", "max")
            pending += () if found[side] else side.args[-2:]
    return [side for side, is_leaf in found.items() if is_leaf]
