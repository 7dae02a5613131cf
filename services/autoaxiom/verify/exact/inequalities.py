"""Settling an inequality by collecting its terms."""

from __future__ import annotations

from functools import cached_property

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
        return all(self._term_by_term(part) or self._in_a_shape(part) for part in parts)

    def _term_by_term(self, inequality: Expr) -> bool:
        small, large = ascending(inequality)
        smaller = [small.args[0], -small.args[0]] if small.op == "abs" else alternatives(small)
        gaps = [low - high for low in smaller for high in alternatives(large)]
        # A side that is not taken may be undefined, but then its bound does not matter.
        return len(gaps) <= _MOST_ALTERNATIVES and all(
            greatest(self._linear(gap), self._scope) <= 0 for gap in gaps
        )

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
