"""The largest polytope inside some lines that linear models stay in, or can be steered to stay in.

Each facet is pulled back through one step, and the result is a new facet unless the others imply it
(Gilbert and Tan's iteration). A control is eliminated by pairing its bounds (Fourier and Motzkin).
A row is (a, b, c), for a @ states + b * control <= c, with the states centred and scaled.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, call, sym
from autoaxiom.runtime.machine import Floats
from autoaxiom.verify.invariants.linear import Forms, Linearisation, UnboundedError
from autoaxiom.verify.invariants.samples import Samples, short, weighted
from autoaxiom.verify.logic import excesses

# Each step back keeps this much room, in radii. It ends the iteration, and pays for rounding to `DIGITS`.
_MARGIN, DIGITS = 2e-5, 9
_ZERO = 1e-9
_MOST_FACETS, _MOST_TESTS = 250, 4000
_MOST_STATES = 16
# How far past the runs' reach a saturation or a curve is followed, in turn.
_WIDENINGS = (1.15, 1.6, 3.0)
# How much larger than that a closing box is. A facet this many radii out shows that one is needed.
_ROOMY, _FAR = 4, 200


class Polytope(NamedTuple):
    """In the states' own units. Inside `facets`, a control that meets `bounds` keeps the states inside."""

    facets: Floats
    bounds: Floats
    # Whether it has facets beyond the lines that it was given.
    looks_ahead: bool


def polytopes(samples: Samples, goals: Sequence[Expr]) -> Iterator[list[Expr]]:
    """Guesses at an invariant inside the goals, which are conditions over the loop's inputs."""
    dynamics, states = samples.dynamics, samples.states
    updates = [dynamics.update(name) for name in states]
    for widen in _WIDENINGS if len(states) <= _MOST_STATES else ():
        # A goal that is no inequality is met, if at all, by staying near to where the runs went.
        near, around = _box(samples, widen), _box(samples, widen * _ROOMY)
        lines = [excess for goal in goals for excess in excesses(goal) or near]
        try:
            linear = Linearisation(samples, states, [*updates, *lines, *around], widen)
        except UnboundedError:
            return
        models = linear.models(updates)
        # Lines that leave a side open may need facets without end. A box closes it.
        for more in ([], around):
            rows = linear.models([*lines, *linear.limits, *more])
            if found := largest(samples, models, rows, linear.stops, samples.cloud):
                yield conditions(states, found.facets)
                break
        if len(models) == 1 and lines[-1] not in near:
            return


def _box(samples: Samples, size: float) -> list[Expr]:
    """Terms that are at most zero within so many radii of the runs' centre."""
    return [
        sym(name) * sign - (sign * centre + size * radius)
        for name, centre, radius in zip(samples.states, samples.centre, samples.radius, strict=True)
        for sign in (1, -1)
    ]


def largest(
    samples: Samples, steps: list[Forms], lines: list[Forms], stops: Floats, held: Floats
) -> Polytope | None:
    """The forms' variables are the states, and then the control if there is one.

    None if there is no such polytope with few enough facets, or none with the points `held` inside it.
    """
    size, centre, radius = len(samples.states), samples.centre, samples.radius
    points = (held.T - centre) / radius

    def scaled(gains: Floats, room: Floats) -> Floats:
        control = gains[:, size:].sum(axis=1)
        rows = np.column_stack([gains[:, :size] * radius, control, room - gains[:, :size] @ centre])
        return _normalised(rows)

    ranges = {**samples.dynamics.loop.inputs, **samples.proof.ranges(lines=False)}
    ends = np.array([[-ranges[name][0], ranges[name][1]] for name in samples.states]).T.ravel()
    known = scaled(np.vstack([-np.eye(size), np.eye(size)])[np.isfinite(ends)], ends[np.isfinite(ends)])
    worst = [forms.at_worst(np.eye(len(forms.offsets))) for forms in lines]
    fresh = np.vstack([scaled(gains, -rest) for gains, rest in worst])
    given, rows, tests, margin = fresh, np.empty((0, size + 2)), 0, 0.0
    while len(fresh):
        frontier, waiting = [], list(fresh)
        while waiting:
            row, tests = waiting.pop(0), tests + 1
            if _is_among(row, rows) or _implied(_moved(row, margin / 2), np.vstack([known, rows])):
                continue
            row = _moved(row, margin)
            if row[size]:
                opposite = rows[rows[:, size] * row[size] < 0]
                waiting += list(
                    _normalised(opposite * abs(row[size]) + np.abs(opposite[:, size, None]) * row)
                )
            elif (
                (points @ row[:size] > row[-1] + _ZERO).any()
                or not row[:size].any()
                or (margin and row[-1] > _FAR)
            ):
                return None
            else:
                frontier.append(row)
            rows = np.vstack([rows, row])
            if len(rows) > _MOST_FACETS * samples.proof.effort:
                rows = _pruned(rows, known)
            if len(rows) > _MOST_FACETS * samples.proof.effort or tests > _MOST_TESTS * samples.proof.effort:
                return None
        weights, room = _unscaled(np.array(frontier).reshape(-1, size + 2), centre, radius)
        weights, room = _at_stops(weights[:, :size], room, stops)
        pulled = [forms.at_worst(weights) for forms in steps]
        fresh, margin = np.vstack([scaled(gains, room - rest) for gains, rest in pulled]), _MARGIN
    facets = _pruned(rows[rows[:, size] == 0], known)
    bounds = _pruned(rows[rows[:, size] != 0], np.vstack([known, facets]))
    bounds[:, -1] -= _MARGIN / 8 * np.abs(bounds[:, :size]).max(axis=1)
    looks_ahead = not all(_is_among(facet, given) for facet in facets)
    facets, bounds = (np.column_stack(_unscaled(part, centre, radius)) for part in (facets, bounds))
    return Polytope(facets, bounds, looks_ahead)


def conditions(states: Sequence[str], facets: Floats) -> list[Expr]:
    """Each facet with a greatest weight of 1. Two that face each other are one bound on a magnitude."""
    found: dict[tuple[float, ...], dict[float, float]] = {}
    for *weights, _, room in facets.tolist():
        greatest = max(weights, key=lambda weight: short(abs(weight), DIGITS))
        direction = tuple(short(weight / greatest, DIGITS) for weight in weights)
        found.setdefault(direction, {})[np.sign(greatest)] = short(room / greatest, DIGITS)
    written = []
    for direction, ends in found.items():
        total = weighted(states, direction, DIGITS)
        if len(ends) == 2 and ends[1] == -ends[-1] and total.args:
            written.append(call("<=", call("abs", total), ends[1]))
        else:
            written += [call("<=" if sign > 0 else ">=", total, end) for sign, end in ends.items()]
    return written


def _at_stops(weights: Floats, room: Floats, stops: Floats) -> tuple[Floats, Floats]:
    """A stop that pushes a state towards a facet must meet it too. One that holds it back only helps."""
    for state, (low, high) in enumerate(stops):
        stop = np.where(weights[:, state] > 0, low, high)
        pushed = np.isfinite(stop) & (weights[:, state] != 0)
        room = np.append(room, room[pushed] - weights[pushed, state] * stop[pushed])
        weights = np.vstack([weights, weights[pushed] * (np.arange(len(stops)) != state)])
    return weights, room


def _normalised(rows: Floats) -> Floats:
    sizes = np.abs(rows[:, :-1]).max(axis=1, keepdims=True, initial=0)
    rows = rows / np.where(sizes > _ZERO * _ZERO, sizes, 1)
    rows[:, :-1] *= np.abs(rows[:, :-1]) > _ZERO * 1e-3
    return rows


def _unscaled(rows: Floats, centre: Floats, radius: Floats) -> tuple[Floats, Floats]:
    weights = rows[:, :-2] / radius
    return np.column_stack([weights, rows[:, -2]]), rows[:, -1] + weights @ centre


def _moved(row: Floats, margin: float) -> Floats:
    """A facet, moved inwards. A control's bound stays, or a state that it holds still would creep."""
    return np.append(row[:-1], row[-1] - margin * (row[:-2].any() and not row[-2]))


def _is_among(row: Floats, rows: Floats) -> bool:
    """A facet that a step leaves where it is needs no margin, and could not keep one."""
    return bool((np.abs(rows - row).max(axis=1, initial=0) < _ZERO * 1e-3).any())


def _implied(row: Floats, rows: Floats) -> bool:
    """By Farkas's lemma: whether the row is a sum of multiples of the others, with room to spare."""
    from scipy.optimize import nnls

    spare = np.eye(len(row))[-1]
    try:
        return bool(nnls(np.vstack([rows, spare]).T, row)[1] < _ZERO)
    except RuntimeError:
        # It did not converge. One facet too many does no harm.
        return False


def _pruned(rows: Floats, known: Floats) -> Floats:
    kept = np.ones(len(rows), dtype=bool)
    for index, row in enumerate(rows):
        kept[index] = False
        kept[index] = not _implied(row, np.vstack([known, rows[kept]]))
    pruned: Floats = rows[kept]
    return pruned
