"""Farkas's lemma: f <= 0 wherever some rows are at most zero, if f is a sum of their multiples less a number.

Floats choose the rows. Their multiples are solved for in rationals. Saturations and switches are split
into their cases, each with its condition as one more row.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from autoaxiom.language.algebra import Polynomial, plus
from autoaxiom.language.ir import Expr
from autoaxiom.verify.exact.quadratics import Expansion, atoms, ends
from autoaxiom.verify.logic import excesses, negation
from autoaxiom.verify.scope import Scope

_ONE: Polynomial = {(): Fraction(1)}
# The most cases that claims are split into, and the most atoms in a system of rows.
_MOST_CASES, _MOST_ATOMS = 300, 40
# A larger number is left out of the guess, since it may not fit a float.
_MOST_BITS = 300
_ROUNDING = 1e-9
_REFINEMENTS, _MOST_OF_IT = 2, 1 - 1e-5

# A choice among cases so far: each a node, and which of its cases.
Path = tuple[tuple[Expr, int], ...]


def cases(node: Expr) -> list[tuple[list[Expr], Expr]]:
    """A node is one of these values wherever it is defined, and then that value's terms are at most zero."""
    match node.op, node.args:
        case "clamp", (x, low, high):
            return [([low - x, x - high], x), ([x - low], low), ([high - x], high)]
        case "min", (a, b):
            return [([a - b], a), ([b - a], b)]
        case "max", (a, b):
            return [([b - a], a), ([a - b], b)]
        case "abs", (x,):
            return [([-x], x), ([x], -x)]
        case "if", (test, yes, no):
            return [(excesses(test) or [], yes), (excesses(negation(test)) or [], no)]
    return []


class Polyhedron:
    """The set where some linear polynomials are at most zero, inside a scope."""

    def __init__(self, rows: Sequence[Polynomial], expand: Expansion, scope: Scope) -> None:
        self._expand, self._scope = expand, scope
        self._systems: dict[Path, _Rows] = {(): _Rows(self._with_extremes(rows), scope)}
        self._budget = 0

    def keeps(self, excess: Expr) -> bool:
        """Whether `excess` is at most zero all over the set. It must be known to be defined there."""
        self._budget = _MOST_CASES
        return self._keeps(self._expand(excess), ())

    def _keeps(self, terms: Polynomial, path: Path) -> bool:
        self._budget -= 1
        if self._budget < 0 or len(self._systems) > _MOST_CASES:
            return False
        rows, decided = self._systems[path], dict(path)
        if rows.imply(terms):
            return True
        # A saturated value is a number, but what saturated it may still matter.
        taken = (cases(node)[index] for node, index in reversed(path))
        behind = (self._expand(part) for conditions, value in taken for part in (value, *conditions))
        groups = ([a for a in atoms(row) if cases(a) and a not in decided] for row in behind)
        switches = [atom for atom in atoms(terms) if cases(atom)] or next(filter(None, groups), [])
        if not switches:
            return False
        node = max(switches, key=lambda atom: atom.depth)
        rest, weight = {term: c for term, c in terms.items() if term != (node,)}, terms.get((node,), 0)
        return all(self._keeps(plus(rest, value, weight), way) for way, value in self._ways(node, path))

    def _ways(self, node: Expr, path: Path) -> Iterator[tuple[Path, Polynomial]]:
        """The node's cases that are not ruled out. One that was decided on the way here stays so."""
        decided = dict(path)
        for index, (conditions, value) in enumerate(cases(node)):
            way = path if node in decided else (*path, (node, index))
            if way not in self._systems:
                added = [self._expand(term) for term in (*conditions, node - value, value - node)]
                self._systems[way] = _Rows(
                    [*self._systems[path].rows, *self._with_extremes(added)], self._scope
                )
            if decided.get(node, index) == index and not self._systems[way].is_empty:
                yield way, self._expand(value)

    def _with_extremes(self, rows: Sequence[Polynomial]) -> list[Polynomial]:
        """A minimum is at most each of its arguments, which spares a case for each. So for a maximum."""
        found = list(rows)
        for extreme in dict.fromkeys(
            atom for row in rows for atom in atoms(row) if atom.op in ("min", "max")
        ):
            pending = list(extreme.args)
            while pending:
                if (side := pending.pop()).op == extreme.op:
                    pending += side.args
                else:
                    found.append(self._expand(extreme - side if extreme.op == "min" else side - extreme))
        return found


class _Rows:
    def __init__(self, rows: Sequence[Polynomial], scope: Scope) -> None:
        self.rows, self._scope = rows, scope
        self._terms = [(), *dict.fromkeys((atom,) for row in rows for atom in atoms(row))]
        self._all = [*rows, plus({}, _ONE, -1)]
        for term in self._terms[1:]:
            low, high = ends(scope, term[0])
            self._all += [plus({(): low}, {term: Fraction(-1)})] if isinstance(low, Fraction) else []
            self._all += [plus({(): -high}, {term: Fraction(1)})] if isinstance(high, Fraction) else []
        matrix = np.array([self._floats(row) for row in self._all]).T
        self._sizes = np.maximum(np.abs(matrix).max(axis=0), 2.0**-_MOST_BITS)
        self._matrix = matrix / self._sizes
        self.is_empty = self.imply(_ONE)

    def imply(self, terms: Polynomial) -> bool:
        claim: Polynomial = {}
        for term, coefficient in terms.items():
            # An atom that no row speaks of is taken at its worst.
            end = Fraction(1) if term in self._terms else ends(self._scope, term[0])[coefficient > 0]
            if isinstance(end, float):
                return False
            claim = plus(claim, {term if term in self._terms else (): coefficient * end})
        for _ in range(_REFINEMENTS if len(self._terms) <= _MOST_ATOMS else 0):
            if (chosen := self._chosen(claim)) is None:
                break
            if is_positive_sum(claim, [row for _, row in chosen]):
                return True
            # The claim is all but parallel to a row. Without most of that, the difference stands out.
            for multiple, row in chosen:
                claim = plus(claim, row, -Fraction(multiple * _MOST_OF_IT)) if atoms(row) else claim
            size = max((abs(c) for term, c in claim.items() if term), default=Fraction(1))
            claim = plus({}, claim, 1 / size)
        return False

    def _chosen(self, claim: Polynomial) -> list[tuple[float, Polynomial]] | None:
        """The rows that add up to the claim in floats, each with a multiple that is above zero."""
        from scipy.optimize import nnls

        wanted = self._floats(claim)
        try:
            multiples, error = nnls(self._matrix, wanted)
        except RuntimeError:
            return None
        chosen = [
            (float(multiples[at] / self._sizes[at]), self._all[at]) for at in np.flatnonzero(multiples > 0)
        ]
        return chosen if error <= _ROUNDING * np.abs(wanted).max() else None

    def _floats(self, row: Polynomial) -> list[float]:
        numbers = (row.get(term, 0) for term in self._terms)
        return [
            float(x) if x.numerator.bit_length() - x.denominator.bit_length() < _MOST_BITS else 0.0
            for x in numbers
        ]


def is_positive_sum(total: Polynomial, parts: Sequence[Polynomial]) -> bool:
    """Whether `total` is exactly a sum of these parts, each times a number that is not negative."""
    terms = dict.fromkeys(term for part in (total, *parts) for term in part)
    equations = [[Fraction(part.get(term, 0)) for part in (*parts, total)] for term in terms]
    solved: list[list[Fraction]] = []
    for column in range(len(parts)):
        if pivot := next((equation for equation in equations if equation[column]), None):
            equations.remove(pivot)
            pivot = [x / pivot[column] for x in pivot]
            for group in (solved, equations):
                group[:] = [[x - row[column] * p for x, p in zip(row, pivot, strict=True)] for row in group]
            solved.append(pivot)
    return not any(equation[-1] for equation in equations) and all(row[-1] >= 0 for row in solved)
