"""Shapes for an invariant: functions of the states that may each stay under some level."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product

import numpy as np

from autoaxiom.language.algebra import collect
from autoaxiom.language.ir import Expr, call, const, sym
from autoaxiom.runtime.machine import Floats
from autoaxiom.verify.exact.quadratics import degree
from autoaxiom.verify.invariants.linear import Linearisation, UnboundedError
from autoaxiom.verify.invariants.predicates import comparisons, modes
from autoaxiom.verify.invariants.samples import Samples, short, weighted

# A template, and the condition under which it is bounded, if it is not always.
Template = tuple[Expr, Expr | None]

_MOST_PAIRED, _MOST_TURNED, _MOST_QUADRATIC = 5, 3, 8
_MOST_MODES = 6
# Directions around a plane, and digits of a weight in a direction and in an ellipsoid.
_TURNS, _DIGITS, _FINE = 24, 3, 7
# How much of a loop's contraction an ellipsoid spends on its disturbances, in turn.
_SHARES = (0.5, 0.15, 0.85)
_WIDEN = 1.5
# A singular value this small, beside the greatest, is zero.
_FLAT = 1e-10


def box(samples: Samples) -> list[Template]:
    return _both_ways([sym(name) for name in samples.states])


def octagon(samples: Samples) -> list[Template]:
    """The box, sums and differences of pairs, what the loop's switches compare, and what it conserves."""
    states, radius = samples.states, samples.radius
    pairs = combinations(range(len(states)), 2) if len(states) <= _MOST_PAIRED else ()
    sums = [
        weighted([states[i], states[j]], (1, sign * ratio), 2)
        for i, j in pairs
        for ratio in (1.0, radius[i] / radius[j])
        for sign in (1, -1)
    ]
    forms = [
        {term: c for term, c in form.items() if term} for form in comparisons(samples) if degree(form) == 1
    ]
    switches = [collect({term: c / next(iter(form.values())) for term, c in form.items()}) for form in forms]
    return box(samples) + _both_ways([*sums, *switches, *conserved(samples, 1)])


def polygon(samples: Samples) -> list[Template]:
    """Directions spread evenly around the runs' own shape."""
    size = len(samples.states)
    if not 2 <= size <= _MOST_TURNED:
        return []
    angles = np.arange(_TURNS // 2) * 2 * np.pi / _TURNS
    lattice = np.array([d for d in product((-1.0, 0.0, 1.0), repeat=size) if d > (0,) * size])
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) if size == 2 else lattice
    sizes, axes = np.linalg.eigh(_spread(samples))
    weights = directions @ (axes / np.sqrt(sizes)).T / samples.radius
    return octagon(samples) + _both_ways(
        [weighted(samples.states, w / max(w, key=abs), _DIGITS) for w in weights]
    )


def by_mode(samples: Samples) -> list[Template]:
    """A box, and the octagon's first few sides, for each value of a state that takes only a few."""
    few = modes(samples)
    cases = [call("==", sym(name), value) for name, values in few.items() for value in values]
    if not 0 < len(cases) <= _MOST_MODES:
        return []
    others = Samples(samples.proof, [name for name in samples.states if name not in few], samples.points)
    sides = (octagon if len(others.states) <= _MOST_TURNED else box)(others) if others.states else []
    return box(samples) + [(side, case) for case in cases for side, _ in sides]


def quadratics(samples: Samples) -> Iterator[list[Template]]:
    """One at a time: Lyapunov functions of the loop's linear part, and plain norms."""
    states, centre, radius = samples.states, samples.centre, samples.radius
    if not 2 <= len(states) <= _MOST_QUADRATIC:
        return
    middle = np.where(np.abs(centre) < 0.1 * radius, 0, centre)
    spread = np.linalg.inv(_spread(samples)) / np.outer(radius, radius)
    shapes = [
        *_lyapunov(samples),
        (np.eye(len(states)), 0 * centre),
        (np.eye(len(states)), middle),
        (spread, middle),
    ]
    for form in dict.fromkeys(_quadratic(states, *shape) for shape in shapes):
        yield [(form, None)]


def energies(samples: Samples) -> list[Template]:
    """The quadratics that the loop conserves. An undamped loop has no other invariant."""
    return _both_ways(conserved(samples, 2) if len(samples.states) <= _MOST_QUADRATIC else [])


def conserved(samples: Samples, power: int) -> list[Expr]:
    """Polynomials in the states that no step changes."""
    terms = [
        term
        for count in range(1, power + 1)
        for term in combinations_with_replacement(map(sym, samples.states), count)
    ]
    now = samples.dynamics.loop.now
    monomials = [collect({term: Fraction(1)}) for term in terms]
    before, after = (samples.of([step.inline(m) for m in monomials]) for step in (now, now.later))
    found = [
        dict(zip(terms, row, strict=True)) for row in dependences(after - before, np.abs(before).max(axis=1))
    ]
    return [
        collect({term: Fraction(repr(c)) for term, c in form.items() if c})
        for form in found
        if any(c and len(term) == power for term, c in form.items())
    ]


def dependences(rows: Floats, sizes: Floats) -> list[list[float]]:
    """Weights with which the rows add up to zero in every column. Each set has a weight of 1 of its own."""
    scales = np.where(sizes > 0, sizes, 1)
    scaled = rows[:, np.isfinite(rows).all(axis=0)] / scales[:, None]
    found, independent = [], list[int]()
    for index, row in enumerate(scaled if scaled.size else ()):
        mixture = np.linalg.lstsq(scaled[independent].T, row)[0] if independent else np.empty(0)
        if np.abs(row - mixture @ scaled[independent]).max() > _FLAT:
            independent.append(index)
            continue
        weights = np.zeros(len(rows))
        weights[independent], weights[index] = -mixture * (np.abs(mixture) > 1e3 * _FLAT), 1
        weights /= scales
        # Of the ways to scale the weights, the one with the shortest decimals is likeliest to be exact.
        ways = [[short(w / unit, 9) for w in weights] for unit in weights if unit]
        found.append(min(ways, key=lambda way: len(repr(way))))
    return found


def _both_ways(forms: Sequence[Expr]) -> list[Template]:
    return [(side, None) for form in dict.fromkeys(forms) for side in (-form, form)]


def _spread(samples: Samples) -> Floats:
    """The covariance of the scaled states, kept from being flat."""
    covariance: Floats = np.cov(samples.cloud / samples.radius[:, None]) + 1e-4 * np.eye(len(samples.states))
    return covariance


def _lyapunov(samples: Samples) -> Iterator[tuple[Floats, Floats]]:
    """Shapes and centres of the least ellipsoids that the mean linear model stays in."""
    from scipy.linalg import solve_discrete_lyapunov

    updates, radius = [samples.dynamics.update(name) for name in samples.states], samples.radius
    try:
        models = Linearisation(samples, samples.states, updates, _WIDEN).models(updates)
    except UnboundedError:
        return
    gains, offsets, noise = (np.mean(parts, axis=0) for parts in zip(*models, strict=True))
    if not np.isfinite(gains).all() or (decay := np.abs(np.linalg.eigvals(gains)).max() ** 2) >= 1 - 1e-6:
        return
    centre = np.linalg.solve(np.eye(len(gains)) - gains, offsets)
    # A little of the runs' own shape makes room for the start.
    start = (1 - decay) ** 2 / 10 * _spread(samples) * np.outer(radius, radius)
    for share in _SHARES:
        kept = 1 - share * (1 - decay)
        shape = solve_discrete_lyapunov(gains / np.sqrt(kept), noise @ noise.T * noise.shape[1] + start)
        yield np.linalg.inv(shape), np.where(np.abs(centre) < 1e-9 * radius, 0, centre)


def _quadratic(states: Sequence[str], shape: Floats, centre: Floats) -> Expr:
    shape, total = shape / np.abs(shape).max(), None
    offsets = [weighted([name], [1], _FINE, -middle) for name, middle in zip(states, centre, strict=True)]
    for i, j in combinations_with_replacement(range(len(states)), 2):
        if weight := short(shape[i, j] * (1 if i == j else 2), _FINE):
            term = offsets[i] ** 2 if i == j else offsets[i] * offsets[j]
            term = term if abs(weight) == 1 else const(abs(weight)) * term
            total = term if total is None else call("+" if weight > 0 else "-", total, term)
    return total or const(0)
