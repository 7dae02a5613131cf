"""Formulas that linear algebra finds outright, once the target is transformed."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, call, const
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.direct.library import Library, Terms, Z, applied, monomials, values_of
from autoaxiom.regress.search.direct.sparse import orthonormal, outside, select, solve, squares
from autoaxiom.regress.search.sample import SCORED_TERMS, SELECTED_TERMS

_ONE = const(1)
# Each g, with its inverse: where g(y) is simple, y is the inverse of something simple.
IDENTITY, INVERSE, SQUARE = (Z, Z), (_ONE / Z, _ONE / Z), (Z**2, call("sqrt", Z))
POWERS = (IDENTITY, INVERSE, SQUARE, (Z**-2, Z**-0.5))
FUNCTIONS = tuple(
    (call(g, Z), call(inverse, Z))
    for g, inverse in (("log", "exp"), ("exp", "log"), ("sin", "asin"), ("tan", "atan"))
)
_MOST_DEGREE, _MOST_UNKNOWNS = 10, 140

_ROUND_TRIP = 1e-9  # a transform must give the target back to this share
_STEP = 1e-6  # of a value, for a transform's slope
BASE_TERMS, BASE_DEGREE = 10, 3  # of a polynomial that is taken out first, and leaves most of the rows free
_ROWS_PER_BASE_TERM = 4
_SPARE_ROWS = 3  # with fewer, an exact fit proves nothing
_BOTTOM_DEGREE, _TRANSFORMED_BOTTOM_DEGREE = 6, 2  # under a transform, only a short denominator is likely
_BOTTOM_SHARE = 2 / 3  # of the unknowns, so that the numerator has some
_DEPENDENT = 1e-11  # of a term's length: what is left below this is rounding
_IN_SPAN = 1 - 1e-13  # the same, of its square
_HALF_WHOLE = 1e-7  # this near, an exponent of exact data is a whole number of halves
_LARGEST_LOG = 700  # exp overflows soon after


class Depth(NamedTuple):
    """How many terms are tried alone, and the most that one sum may have."""

    singles: int
    steps: int


def _combination(terms: Terms, indices: Sequence[int], coefficients: Floats) -> Expr:
    parts = [terms.expr(i) * float(c) for i, c in zip(indices, coefficients, strict=True) if c]
    return reduce(Expr.__add__, parts, const(0))


def _targets(
    library: Library, transforms: Sequence[tuple[Expr, Expr]]
) -> Iterator[tuple[Floats, Floats, Expr]]:
    """g(y), the weights that make its errors those of y, and the way back to y."""
    sample = library.sample
    sign = -1.0 if sample.y.max() <= 0 else 1.0
    y = sign * sample.y
    for g, inverse in transforms:
        target = values_of(g, y)
        if library.allows(inverse) and np.allclose(values_of(inverse, target), y, rtol=_ROUND_TRIP, atol=0):
            step = _STEP * np.maximum(np.abs(y), _STEP * np.abs(y).mean())
            weights = sample.w * step / np.abs(values_of(g, y + step) - target)
            if np.isfinite(size := np.sum((weights * target) ** 2)) and size > 0:
                yield target, weights, inverse * sign


@cache
def _exponents(columns: int, degree: int) -> Floats:
    choices = (c for d in range(degree + 1) for c in combinations_with_replacement(range(columns), d))
    return np.array([[choice.count(i) for i in range(columns)] for choice in choices], dtype=np.float64)


def polynomial(library: Library, most: int, degree: int = _MOST_DEGREE) -> Terms:
    """The monomials of the highest whole degree that has at most `most`, by rising degree."""
    count = len(library.columns)
    while degree and math.comb(count + degree, degree) > most:
        degree -= 1
    return monomials(library.sample.x, library.columns, _exponents(count, degree)).usable()


def sums(
    library: Library,
    terms: Terms,
    transforms: Sequence[tuple[Expr, Expr]],
    base: Terms,
    depth: Depth,
) -> Iterator[Expr]:
    """g(y) as `base` and a few of `terms`, which may cover only the first rows."""
    rows = terms.values.shape[1]
    for target, weights, inverse in _targets(library, transforms):
        w, t = weights[:rows], (target * weights)[:rows]
        fixed = base.values[:, :rows] * w
        library.sample.meter.spend(len(terms.values) // SELECTED_TERMS)
        for chosen in select(terms.values * w, fixed, t, *depth):
            fitted = solve(np.vstack([fixed, terms.values[chosen] * w]), t)
            total = _combination(base, range(len(fixed)), fitted[: len(fixed)])
            yield applied(inverse, total + _combination(terms, chosen, fitted[len(fixed) :]))


def likely_products(library: Library, count: int) -> Terms:
    """The products of a monomial and a plain function that best explain what a polynomial leaves.

    Matrix products score them all, where there are too many to compute one by one.
    """
    sample, left, right = library.sample, library.monomials, library.functions()
    basis = orthonormal(
        polynomial(library, min(BASE_TERMS, sample.rows // _ROWS_PER_BASE_TERM), 2).values * sample.w
    )
    a, b = left.values * sample.w, right.values
    whole = a**2 @ (b**2).T
    new = whole - sum((a @ (b * direction).T) ** 2 for direction in basis)
    along = a @ (b * outside(sample.y * sample.w, basis)).T
    gains = np.where(new > _DEPENDENT * whole, along**2 / new, 0.0)
    sample.meter.spend(gains.size // SCORED_TERMS)
    i, j = np.divmod(np.sort(np.argsort(-gains, axis=None)[:count]), max(1, len(b)))
    return Terms(left.values[i] * b[j], lambda k: left.expr(int(i[k])) * right.expr(int(j[k]))).usable()


def products(library: Library, logs: Terms | None = None, depth: Depth | None = None) -> Iterator[Expr]:
    """A power law, times a few factors: log|y| is linear in the columns' logarithms and in `logs`."""
    sample = library.sample
    rows = sample.rows if logs is None else logs.values.shape[1]
    y, x = sample.y[:rows], library.singles.values[:, :rows]
    usable = (y != 0) & (x != 0).all(axis=0)
    if usable.sum() < 2:
        return
    # Rows near zero say little about a logarithm, if there is any noise.
    w = np.abs(sample.w[:rows] * y)
    w = np.where(usable, np.minimum(w / np.median(w[usable]), 1.0), 0.0)
    base = np.vstack([w, w * np.log(np.abs(np.where(usable, x, 1.0)))])
    target = w * np.log(np.abs(np.where(usable, y, 1.0)))
    terms = logs or Terms(base[:0], lambda _: _ONE)
    sample.meter.spend(1 + len(terms.values) // SELECTED_TERMS)
    for chosen in [[]] if depth is None else select(terms.values * w, base, target, *depth):
        scale, *powers = solve(np.vstack([base, terms.values[chosen] * w]), target).tolist()
        parts = [call("log", library.singles.expr(i)) for i in range(len(x))] + [
            terms.expr(i) for i in chosen
        ]
        # A base that goes negative needs a whole power, so a rounded version is offered as well.
        for whole in (False, True):
            product = const(math.copysign(math.exp(min(scale, _LARGEST_LOG)), np.median(y)))
            for part, power in zip(parts, powers, strict=True):
                if part.op == "log":
                    near = abs(2 * power - round(2 * power)) < _HALF_WHOLE
                    product *= part.args[0] ** (
                        round(2 * power) / 2 if near else round(power) if whole else power
                    )
                else:
                    product *= call("exp", part * power)
            yield product


def rationals(library: Library) -> Iterator[Expr]:
    """Exact solutions of g(y) Q(x) = P(x), by the lowest degree of Q and then of P."""
    most = min(library.sample.rows - _SPARE_ROWS, _MOST_UNKNOWNS)
    if most < _SPARE_ROWS or not library.allows(_ONE / Z):
        return
    top = polynomial(library, most - 1)
    for target, _, inverse in _targets(library, (IDENTITY, SQUARE, *FUNCTIONS)):
        for degree in range(1 + (_BOTTOM_DEGREE if inverse.args[0] == Z else _TRANSFORMED_BOTTOM_DEGREE)):
            if math.comb(len(library.columns) + degree, degree) > most * _BOTTOM_SHARE:
                break
            bottom = polynomial(library, most, degree)
            count = len(bottom.values)
            vectors = np.vstack([bottom.values * target, top.values])[:most]
            vectors /= np.abs(vectors / np.abs(vectors).max(axis=1, keepdims=True)).max(axis=0)
            norms = np.sqrt(squares(vectors))
            if not (np.isfinite(norms).all() and norms.all()):
                break
            library.sample.meter.spend(len(vectors))
            # A column that depends on those before it leaves nothing on the diagonal.
            diagonal = np.abs(np.diag(np.linalg.qr((vectors / norms[:, None]).T, mode="r")))
            dependent = np.flatnonzero(diagonal < _DEPENDENT)
            if len(dependent) and (last := int(dependent[0])) >= count:
                fitted = np.append(solve(vectors[:last], vectors[last]), -1.0)
                p = _combination(top, range(last + 1 - count), -fitted[count:])
                yield applied(inverse, p / _combination(bottom, range(count), fitted[:count]))


def scaled_polynomials(library: Library) -> Iterator[Expr]:
    """Exact solutions of g(y) M(x) = P(x), for a monomial M."""
    sample, terms = library.sample, library.monomials
    base = polynomial(library, sample.rows // 2, BASE_DEGREE)
    basis = orthonormal(base.values)
    for target, _, inverse in _targets(library, POWERS):
        sample.meter.spend(len(terms.values))
        scaled = terms.values * (target / np.abs(target).max())
        for index in np.flatnonzero(squares(scaled @ basis.T) > _IN_SPAN * squares(scaled))[:1].tolist():
            fitted = solve(base.values, terms.values[index] * target)
            yield applied(inverse, _combination(base, range(len(fitted)), fitted) / terms.expr(index))
