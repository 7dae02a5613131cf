"""Settling an inequality by collecting its terms."""

from __future__ import annotations

from functools import cached_property

from autoaxiom.language.algebra import Polynomial, plus
from autoaxiom.language.ir import Expr
from autoaxiom.verify.exact.ellipsoids import Ellipsoid
from autoaxiom.verify.exact.polyhedra import Polyhedron
from autoaxiom.verify.exact.quadratics import Expansion, alternatives, atoms, greatest
from autoaxiom.verify.logic import ascending, conjuncts, excesses
from autoaxiom.verify.scope import Scope

_MOST_ALTERNATIVES = 16
_MOST_ELLIPSOIDS = 4
# With fewer, Z3 is as quick.
_FEWEST_FACETS = 12


class Inequalities:
    """What follows from a hypothesis. `scope` is over the reals, and already assumes it."""

    def __init__(self, given: Expr | None, scope: Scope) -> None:
        self._given, self._scope = given, scope
        self._linear, self._quadratic = Expansion(1), Expansion(2)

    def hold(self, claim: Expr) -> bool:
        parts = list(conjuncts(claim))
        if self._scope.enclose(claim).suspect or any(part.op not in ("<=", ">=") for part in parts):
            return False
        return all(
            self._term_by_term(part) or self._as_shares(part) or self._in_a_shape(part) for part in parts
        )

    def _term_by_term(self, inequality: Expr) -> bool:
        small, large = ascending(inequality)
        smaller = [small.args[0], -small.args[0]] if small.op == "abs" else alternatives(small)
        gaps = [low - high for low in smaller for high in alternatives(large)]
        # A side that is not taken may be undefined, but then its bound does not matter.
        return len(gaps) <= _MOST_ALTERNATIVES and all(
            greatest(self._linear(gap), self._scope) <= 0 for gap in gaps
        )

    def _as_shares(self, inequality: Expr) -> bool:
        """Parts that are divided by one whole keep a budget, if the whole is at least their sum over it."""
        small, large = ascending(inequality)
        parts, budget, wholes = Polynomial(), Polynomial(), set[Expr]()
        for term, weight in self._linear(small - large).items():
            share = _unfloored(term[0]) if term and weight > 0 else None
            if share and share.op == "/":
                wholes.add(share.args[1])
                parts = plus(parts, self._linear(share.args[0]), weight)
            else:
                budget[term] = -weight
        if len(wholes) != 1 or greatest(plus({}, budget, -1), self._scope) > 0:
            return False
        (whole,) = wholes
        for side in whole.args if whole.op == "max" else (whole,):
            if side.op == "/" and self._linear(side.args[1]) == budget:
                allowed = self._linear(side.args[0])
            else:
                allowed = plus({}, self._linear(side), budget[()]) if list(budget) == [()] else {}
            if greatest(plus(parts, allowed, -1), self._scope) <= 0:
                return self._scope.enclose(whole).low > 0
        return False

    def _in_a_shape(self, inequality: Expr) -> bool:
        return any(all(map(shape.keeps, excesses(inequality) or ())) for shape in self._shapes)

    @cached_property
    def _shapes(self) -> list[Ellipsoid | Polyhedron]:
        parts = conjuncts(self._given) if self._given else ()
        terms = [excess for part in parts for excess in excesses(part) or ()]
        rows = [self._linear(excess) for excess in terms]
        curved = [
            self._quadratic(x) for x, row in zip(terms, rows, strict=True) if any(a.args for a in atoms(row))
        ]
        ellipsoids = [
            Ellipsoid(form, self._quadratic, self._scope) for form in curved if Ellipsoid.fits(form)
        ]
        polyhedra = [Polyhedron(rows, self._linear, self._scope)] if len(rows) >= _FEWEST_FACETS else []
        return [*ellipsoids[-_MOST_ELLIPSOIDS:], *polyhedra]


def _unfloored(node: Expr) -> Expr:
    """Something that is at least the node. An integer control is rounded after its own floor."""
    inner = node.args[0] if node.op == "round" and node.args[0].op == "floor" else node
    return inner.args[0] if inner.op == "floor" else inner
