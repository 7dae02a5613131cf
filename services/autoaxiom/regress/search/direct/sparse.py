"""Choosing a few of very many terms by linear algebra. Vectors are rows."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from autoaxiom.regress.problem import Floats

_PROBES = np.random.default_rng(0).standard_normal((3, 4096))

# Shares of a vector's length, or of its square, below which what is left is rounding.
_DEPENDENT, _NO_EFFECT, _SINGULAR = 1e-10, 1e-9, 1e-14
_SPENT_TARGET, _SPENT_TERM, _EXACT_LOSS, _NOTHING_NEW = 1e-24, 1e-18, 1e-22, 1e-12
_HANDICAP = 8e-15  # just above rounding, so that it only breaks ties
_SAME_GAIN = 1e-11  # terms this alike are one term in two spellings
_LEADING = 8  # times the singles wanted, since many of the best are such twins
_PAIR_ROWS = 6  # spare ones; on fewer, some pair of so many terms is exact by chance
_EXCHANGE_GAIN = 0.05  # of the loss; less would let two terms swap for ever
# A probe's rounding grows with each ratio taken: in the angle, in its check, and along the target.
_SAME_ANGLE, _SAME_CHECK, _OTHER_TILT, _SAME_TILT = 1e-8, 1e-7, 1e-4, 1e-5
_MOST_RUNS, _MOST_PAIRS = 200, 3  # the cheapest come first, and the rest are their spellings


def squares(vectors: Floats) -> Floats:
    total: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return total


def orthonormal(vectors: Floats) -> Floats:
    """A basis of the span."""
    norms = np.sqrt(squares(vectors))
    usable = (norms > 0) & np.isfinite(norms)
    if not usable.any():
        return vectors[:0]
    left, singular, _ = np.linalg.svd((vectors[usable] / norms[usable, None]).T, full_matrices=False)
    basis: Floats = left.T[singular > _DEPENDENT * singular[0]]
    return basis


def outside(vectors: Floats, basis: Floats) -> Floats:
    inside: Floats = np.dot(vectors @ basis.T, basis)
    return np.subtract(vectors, inside, out=inside)


def solve(vectors: Floats, target: Floats) -> Floats:
    """Least-squares coefficients. Those that contribute only rounding error are zero."""
    norms = np.sqrt(squares(vectors))
    norms = np.where(norms > 0, norms, 1.0)
    shares = np.linalg.lstsq((vectors / norms[:, None]).T, target, rcond=_SINGULAR)[0]
    coefficients: Floats = np.where(np.abs(shares) > _NO_EFFECT * np.abs(shares).max(), shares, 0.0) / norms
    return coefficients


def select(terms: Floats, base: Floats, target: Floats, singles: int, steps: int) -> Iterator[list[int]]:
    """Sets of terms that, with `base`, come close to `target`.

    First exact pairs, then the best few terms alone, then the sets of stepwise selection.
    """
    basis = orthonormal(base)
    residual = outside(outside(target, basis), basis)
    if (
        not len(terms)
        or len(basis) + 2 > len(target)
        or not residual @ residual > _SPENT_TARGET * (target @ target)
    ):
        return
    rest = outside(terms, basis)
    sizes = squares(rest)
    sizes[sizes < _SPENT_TERM * squares(terms)] = np.inf
    # Among equals the cheapest term, which is the first, must win.
    handicap = 1 - _HANDICAP * np.log1p(np.arange(len(terms)))
    gains = (rest @ residual) ** 2 / sizes / (residual @ residual) * handicap
    leading = np.argpartition(-gains, min(_LEADING * singles, len(gains) - 1))[: _LEADING * singles]
    leading = leading[np.argsort(-gains[leading], kind="stable")]
    different = leading[np.diff(gains[leading], prepend=2.0) < -_SAME_GAIN][:singles].tolist()
    yield from ([index] for index in different[:1])
    if len(basis) + _PAIR_ROWS <= len(target):
        yield from _exact_pairs(rest, sizes, residual)
    yield from ([index] for index in different[1:])
    if different:
        most = min(steps, len(target) - len(basis) - 2)
        yield from _stepwise(rest, sizes, residual, different[0], most, handicap)


def _stepwise(
    terms: Floats, sizes: Floats, target: Floats, first: int, most: int, handicap: Floats
) -> Iterator[list[int]]:
    """Forward selection, with exchanges: the first choice is often a compromise between two true terms."""
    chosen, exchanges = [first], 2 * most
    while most > 1:
        basis, triangle = np.linalg.qr(terms[chosen].T)
        if not np.abs(np.diag(triangle)).min() > 0:
            return
        shares = target @ basis
        residual = outside(target - basis @ shares, basis.T)
        loss, along = residual @ residual, np.vstack([residual, basis.T]) @ terms.T
        exact = not loss > _EXACT_LOSS * (target @ target)
        left = sizes - np.einsum("ij,ij->j", along[1:], along[1:])
        if len(chosen) > 1 and exchanges and not exact:
            # Row j is the direction that only term j spans, which is what dropping it gives up.
            own = np.linalg.inv(triangle)
            own /= np.sqrt(squares(own))[:, None]
            lost, freed = (own @ shares)[:, None], own @ along[1:]
            room = left + freed**2
            gains = (
                np.where(room > _NOTHING_NEW * sizes, (along[0] + lost * freed) ** 2 / room, 0.0) * handicap
            )
            out, into = np.unravel_index((gains - lost**2).argmax(), gains.shape)
            if into not in chosen and gains[out, into] - lost[out, 0] ** 2 > _EXCHANGE_GAIN * loss:
                chosen, exchanges = [*chosen[:out], *chosen[out + 1 :], int(into)], exchanges - 1
                continue
        if len(chosen) > 1:
            yield chosen
        if exact or len(chosen) == most:
            return
        gains = np.where(left > _NOTHING_NEW * sizes, along[0] ** 2 / left, 0.0) * handicap
        if not gains.max() > 0:
            return
        chosen = [*chosen, int(gains.argmax())]


def _exact_pairs(terms: Floats, sizes: Floats, target: Floats) -> Iterator[list[int]]:
    """Meet in the middle: two terms span the target when their parts across it are parallel.

    Parallel vectors have equal ratios of projections, so one sort stands in for trying all pairs.
    """
    unit = target / np.linalg.norm(target)
    a, b, c, along = np.vstack([outside(_PROBES[:, : len(unit)], unit[None]), unit]) @ terms.T
    live = np.flatnonzero(a * a + b * b > _SINGULAR * sizes)
    angle = np.arctan(a[live] / b[live])
    order = np.argsort(angle)
    index, scale = live[order], np.copysign(np.hypot(a, b), b)[live[order]]
    check, tilt = c[index] / scale, along[index] / scale
    parallel = (np.diff(angle[order]) < _SAME_ANGLE) & (np.abs(np.diff(check)) < _SAME_CHECK)
    # Terms that also agree along the target are one term twice.
    hits = np.flatnonzero(parallel & (np.abs(np.diff(tilt)) > _OTHER_TILT * (1 + np.abs(tilt[1:]))))
    runs = np.concatenate([[0], np.cumsum(~parallel)])
    pairs = set()
    for run in np.unique(runs[hits])[:_MOST_RUNS]:
        members = np.arange(*np.searchsorted(runs, [run, run + 1]))
        first = members[index[members].argmin()]
        others = members[np.abs(tilt[members] - tilt[first]) > _SAME_TILT * (1 + abs(tilt[first]))]
        if len(others):
            pairs.add((int(index[others].min()), int(index[first])))
    yield from map(list, sorted(pairs)[:_MOST_PAIRS])
