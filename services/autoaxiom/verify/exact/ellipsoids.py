"""The S-procedure: f <= 0 wherever q <= 0, if some t >= 0 makes t * q - f a sum of squares.

Floats choose t. Whether the difference is a sum of squares is decided in rationals.
"""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from itertools import product

import numpy as np

from autoaxiom.language.algebra import Polynomial
from autoaxiom.language.ir import Expr, rewrite
from autoaxiom.verify.exact.quadratics import Expansion, atoms, degree, ends
from autoaxiom.verify.scope import Scope

# Of the form over the variables and then the number 1.
Matrix = list[list[Fraction]]

# Every corner of the other atoms' box is checked.
_MOST_OTHERS = 6
_MOST_VARIABLES = 12
# The multiplier is sought between 2^-40 and 2^40, on a grid that closes in this many times.
_OCTAVES, _GRID, _ZOOMS = 40, 33, 7
_LARGEST, _ROUNDING = 10**50, 1e-9


class Ellipsoid:
    """The set where a quadratic in the inputs is at most zero, inside a scope."""

    def __init__(self, excess: Polynomial, expand: Expansion, scope: Scope) -> None:
        self._variables, self._expand, self._scope = atoms(excess), expand, scope
        self._matrix = self._form(excess, {})

    @staticmethod
    def fits(excess: Polynomial) -> bool:
        variables = atoms(excess)
        return degree(excess) == 2 and len(variables) <= _MOST_VARIABLES and all(v.name for v in variables)

    def keeps(self, excess: Expr) -> bool:
        """Whether `excess` is at most zero all over the set. It must be known to be defined there."""
        return self._keeps(excess) or (
            (plain := rewrite(excess, self._unsaturated)) is not excess and self._keeps(plain)
        )

    def _unsaturated(self, node: Expr) -> Expr:
        """A limit that the set never reaches can be left out."""
        if node.op != "clamp" or any(limit.op != "const" for limit in node.args[1:]):
            return node
        inner, low, high = node.args
        return inner if self._keeps(inner - high) and self._keeps(low - inner) else node

    def _keeps(self, excess: Expr) -> bool:
        terms = self._expand(excess)
        others = [atom for atom in atoms(terms) if atom not in self._variables]
        # A function that is convex in each atom is greatest at a corner of their box.
        if len(others) > _MOST_OTHERS or any(terms.get((atom, atom), 0) < 0 for atom in others):
            return False
        spans = [[end for end in ends(self._scope, atom) if isinstance(end, Fraction)] for atom in others]
        return all(len(span) == 2 for span in spans) and all(
            self._dominates(self._form(terms, dict(zip(others, corner, strict=True))))
            for corner in product(*spans)
        )

    def _form(self, terms: Polynomial, fixed: Mapping[Expr, Fraction]) -> Matrix:
        size = len(self._variables)
        matrix = [[Fraction(0)] * (size + 1) for _ in range(size + 1)]
        for term, coefficient in terms.items():
            for atom in term:
                coefficient *= fixed.get(atom, 1)
            row, column = [*(self._variables.index(a) for a in term if a not in fixed), size, size][:2]
            matrix[row][column] += coefficient / 2
            matrix[column][row] += coefficient / 2
        return matrix

    def _dominates(self, claim: Matrix) -> bool:
        pairs = [list(zip(*rows, strict=True)) for rows in zip(self._matrix, claim, strict=True)]
        return any(
            is_semidefinite([[multiplier * q - f for q, f in row] for row in pairs])
            for multiplier in _multipliers(self._matrix, claim)
        )


def _multipliers(hypothesis: Matrix, claim: Matrix) -> list[Fraction]:
    """Those worth checking. The least eigenvalue is concave in one, so finer grids close in on its peak."""
    q, f = (
        np.array([[max(-_LARGEST, min(x, _LARGEST)) for x in row] for row in m], float)
        for m in (hypothesis, claim)
    )
    sizes, axes = np.linalg.eigh(q)
    basis = axes / np.sqrt(np.maximum(np.abs(sizes), _ROUNDING * np.abs(sizes).max() + 1 / _LARGEST))
    q, f = basis.T @ q @ basis, basis.T @ f @ basis
    centre, reach = 0.0, float(_OCTAVES)
    for _ in range(_ZOOMS):
        powers = np.linspace(centre - reach, centre + reach, _GRID)
        least = np.linalg.eigvalsh(2.0 ** powers[:, None, None] * q - f)[:, 0]
        centre, reach = float(powers[least.argmax()]), 2 * reach / (_GRID - 1)
    # A quantity that is conserved needs exactly 1.
    return [Fraction(t) for t in (2.0**centre, 1.0) if np.linalg.eigvalsh(t * q - f)[0] > -_ROUNDING * t]


def is_semidefinite(matrix: Matrix) -> bool:
    """Whether a symmetric matrix is a sum of squares, by completing them one at a time."""
    while matrix:
        (pivot, *top), *rest = matrix
        if pivot < 0 or (pivot == 0 and any(top)):
            return False
        matrix = [
            [x - (row[0] * above / pivot if pivot else 0) for x, above in zip(row[1:], top, strict=True)]
            for row in rest
        ]
    return True
