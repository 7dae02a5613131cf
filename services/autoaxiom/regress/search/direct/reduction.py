"""The same problem in fewer variables, found from units or from the slopes of a close fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, const
from autoaxiom.regress.problem import Dimension, Floats
from autoaxiom.regress.search.direct.library import cheapest_exponents, monomial
from autoaxiom.regress.search.direct.sparse import orthonormal, outside
from autoaxiom.regress.search.forms.convert import variable
from autoaxiom.regress.search.forms.form import Sum
from autoaxiom.regress.search.sample import Sample

_ALIKE = 0.04  # the share by which two slopes may differ
_MOST_ROWS = 0.75  # slopes need agree on only these, since a fit of the wrong shape strays at its edges
_NO_POWER = 0.02  # stands in for a power of 0, as the scale of its tolerance
_MONOMIALS, _GROUPS = 50_000, 2000  # the cheapest; enough to span the pure numbers of nine columns
_SAME_DIMENSION, _NEW_GROUP = 1e-9, 1e-6  # exponents are halves, so these only absorb rounding


class Reduction(NamedTuple):
    """The target is `scale` times a function of `variables`."""

    scale: Expr
    variables: tuple[Expr, ...]


class _Variable(NamedTuple):
    expr: Expr
    values: Floats
    slope: Floats


def by_dimensions(columns: Sequence[int], dimensions: Sequence[Dimension | None]) -> Reduction | None:
    """Buckingham's theorem: the target over a monomial of its dimension depends on pure numbers.

    `dimensions` ends with the target's. A column of unknown dimension is a variable by itself.
    """
    chosen = [dimensions[index] or {} for index in (*columns, -1)]
    bases = sorted({base for dimension in chosen for base in dimension})
    matrix = np.array([[dimension.get(base, 0.0) for base in bases] for dimension in chosen])
    if not matrix[:-1].any():
        return None
    exponents = cheapest_exponents(len(columns), _MONOMIALS)
    results = exponents @ matrix[:-1]
    matching = np.flatnonzero(np.abs(results - matrix[-1]).max(axis=1) < _SAME_DIMENSION)
    if not len(matching):
        return None
    groups = exponents[:0]
    for group in exponents[np.abs(results).max(axis=1) < _SAME_DIMENSION][1:_GROUPS]:
        if np.linalg.norm(outside(group, orthonormal(groups))) > _NEW_GROUP:
            groups = np.vstack([groups, group])
    scale = monomial(columns, exponents[matching[0]])
    return Reduction(scale, tuple(monomial(columns, group) for group in groups))


def by_slopes(sample: Sample, form: Sum, columns: Sequence[int]) -> Reduction | None:
    """A close fit of the wrong shape still has the right slopes.

    They show a column that only scales the target, and two that only act through their sum or ratio.
    """
    program = sample.program(form)
    prediction = program.run()
    slopes = program.slopes(np.ones(sample.rows))
    scale, variables = const(1), []
    for index in columns:
        elasticity = sample.x[index] * slopes[index] / prediction
        power = float(np.round(2 * np.median(elasticity)) / 2)
        if np.quantile(np.abs(elasticity - power), _MOST_ROWS) < _ALIKE * (abs(power) or _NO_POWER):
            scale = scale * variable(index) ** power if power else scale
        else:
            variables.append(_Variable(variable(index), sample.x[index], slopes[index]))
    while merger := next(_mergers(variables), None):
        i, j, merged = merger
        variables = [merged, *(other for k, other in enumerate(variables) if k not in (i, j))]
    fewer = 0 < len(variables) < len(columns)
    return Reduction(scale, tuple(each.expr for each in variables)) if fewer else None


def _mergers(variables: Sequence[_Variable]) -> Iterator[tuple[int, int, _Variable]]:
    """Where f is a function of u(a, b), both a and b give the same df/du."""
    for (i, (a, x, by_x)), (j, (b, y, by_y)) in permutations(enumerate(variables), 2):
        for expr, values, slope, other in (
            (a * b, x * y, by_x / y, by_y / x),
            (a / b, x / y, by_x * y, -by_y * y * y / x),
            (a - b, x - y, by_x, -by_y),
            (a + b, x + y, by_x, by_y),
        ):
            if np.quantile(np.abs(other / slope - 1), _MOST_ROWS) < _ALIKE:
                yield i, j, _Variable(expr, values, slope)
