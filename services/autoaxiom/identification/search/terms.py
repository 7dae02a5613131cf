"""The terms that a rate may hold, and their values along a run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations_with_replacement, permutations
from typing import NamedTuple

import numpy as np

from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.search.model import ONE, TAPS, Model, tap
from autoaxiom.language.ir import Expr, call, const, substitute, sym
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate

# Where a corner is first tried, as shares of a variable's range. Fitting then moves it.
_CORNERS = (0.1, 0.3, 0.5, 0.7, 0.9)
# The same for the half-width of a saturation about zero. A narrow one on a speed is dry friction.
_WIDTHS = (0.02, 0.15, 0.6)
# The same for where a rising curve reaches half of its limit.
_HALVES = (0.1, 0.5)
# With more states than this, mixed cubic terms are too many to tell apart.
_MOST_FOR_CUBICS = 4
# A divisor that changes by less than this factor does nothing that a product cannot.
_WIDE_DIVISOR = 1.5
_JACOBIAN_ROWS = 500
# The span, in radians, of a variable that may be an angle.
_ANGLES = (0.8, 60.0)

# Each state's value by row, with NaN for rows that were not run.
Path = Mapping[str, Floats]


class Shape(NamedTuple):
    expr: Expr
    knots: Mapping[str, float] = {}


def centred(name: str, log: Log) -> Expr:
    """A variable that stays far from zero is measured from a round number, so that its terms differ."""
    columns = list((log.sensors if name.startswith("x") else log.drivers).values())
    base, _, role = name.partition("_")
    if "rate" in role:
        return sym(name)
    values = columns[int(base[1:])]
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if max(low, -high) <= high - low:
        return sym(name)
    middle = _round((low + high) / 2, (high - low) / 4)
    return sym(name) - middle if middle > 0 else sym(name) + -middle


def _round(value: float, slack: float) -> float:
    """To the coarsest decimal place that moves it by at most `slack`."""
    return round(value, -math.floor(math.log10(2 * slack))) if slack else value


def root(name: str) -> Expr:
    return call("sqrt", call("max", sym(name), 0))


def is_positive(values: Floats) -> bool:
    """Apart from noise about zero."""
    return bool(np.nanmin(values) >= -0.02 * np.nanmax(values))


def polynomials(states: Sequence[str], drivers: Sequence[str], log: Log) -> Iterator[Expr]:
    plain = {name: centred(name, log) for name in (*states, *drivers)}
    yield ONE
    yield from plain.values()
    for a, b in combinations_with_replacement(plain.values(), 2):
        yield a**2 if a == b else a * b
    yield from (variable**3 for variable in plain.values())
    if len(states) <= _MOST_FOR_CUBICS:
        yield from (plain[a] ** 2 * plain[b] for a, b in permutations(states, 2))


def library(model: Model, path: Path, log: Log) -> list[Shape]:
    """Every term to try. One whose knot the model already has shares it, as an overflow's two ends do."""
    drivers = [tap(index) for index in range(len(log.drivers))]
    columns = {**model.columns(log), **path}
    shapes = [Shape(expr) for expr in polynomials(model.states, drivers, log)]
    for index in range(len(drivers)):
        shapes += (Shape(sym(tap(index, age + 1)) - sym(tap(index, age))) for age in range(TAPS))
    for name in (*model.states, *drivers):
        shapes += _bends(name, columns[name], log)
    for state in filter(lambda name: is_positive(columns[name]), model.states):
        shapes += (Shape(centred(driver, log) * root(state)) for driver in drivers)
    for divisor in (
        name for name in (*model.states[: len(log.sensors)], *drivers) if np.nanmin(columns[name]) > 0
    ):
        low = float(np.nanmin(columns[divisor]))
        if np.nanmax(columns[divisor]) > _WIDE_DIVISOR * low:
            # The floor keeps a ratio, such as load for each server, defined wherever a law takes the system.
            safe = sym(divisor) if divisor in drivers else call("max", sym(divisor), _round(low / 2, low / 4))
            shapes += (Shape(sym(name) / safe) for name in (*model.states, *drivers) if name != divisor)
    sensors = model.states[: len(log.sensors)]
    shapes += (Shape(sym(a) - sym(b)) for a, b in permutations(sensors, 2))
    shapes += (Shape(root_of_gap(a, b)) for a, b in permutations(sensors, 2))
    shared = (Shape(expr, {n: model.knots.get(n, v) for n, v in knots.items()}) for expr, knots in shapes)
    return list({(expr, *knots.values()): Shape(expr, knots) for expr, knots in shared}.values())


def root_of_gap(upper: str, lower: str) -> Expr:
    return call("sqrt", call("max", sym(upper) - sym(lower), 0))


def _bends(name: str, values: Floats, log: Log) -> Iterator[Shape]:
    x, low, high = sym(name), float(np.nanmin(values)), float(np.nanmax(values))
    if not low < high:
        return

    def knotted(role: str, form: Expr, places: Sequence[float]) -> Iterator[Shape]:
        knot = f"{name}_{role}"
        return (Shape(substitute(form, {"#": sym(knot)}), {knot: place}) for place in places)

    knot, corners = sym("#"), [low + share * (high - low) for share in _CORNERS]
    yield from knotted("high", call("max", x - knot, 0), corners[2:])
    yield from knotted("low", call("min", x - knot, 0), corners[:3])
    yield from knotted("scale", call("exp", centred(name, log) / knot), [(high - low) / 3])
    if is_positive(values):
        yield Shape(root(name))
        yield from knotted("half", x / (knot + call("abs", x)), [share * high for share in _HALVES])
    elif high > 0:
        yield Shape(x * call("abs", x))
        yield from knotted("width", call("clamp", x / knot, -1, 1), [w * max(high, -low) for w in _WIDTHS])
    if name.startswith("x") and "_" not in name and _ANGLES[0] < high - low < _ANGLES[1]:
        yield from (Shape(call(wave, x)) for wave in ("sin", "cos"))


def along(shapes: Sequence[Shape], model: Model, path: Path, log: Log) -> Floats:
    """Each shape's mean over the step that starts at each row, as [shape, row]. NaN where it is unknown."""
    exprs = [substitute(e, {n: const(v) for n, v in knots.items()}) if knots else e for e, knots in shapes]
    held = model.columns(log, every_age=True)
    if not model.substeps:
        return evaluate(exprs, {**model.knots, **held, **path})
    # Both ends of each step, in one evaluation.
    ends = {name: np.tile(values, 2) for name, values in held.items()}
    ends |= {name: np.concatenate([x, ahead(x, log)]) for name, x in path.items()}
    values = evaluate(exprs, {**model.knots, **ends})
    return (values[:, : log.rows] + values[:, log.rows :]) / 2


def jacobians(model: Model, path: Path, log: Log) -> Floats:
    """The slope of each rate by each state, as [row, rate, state], at a sample of the path's rows."""
    rows = np.flatnonzero(np.isfinite(path[model.states[0]]))
    rows = rows[:: len(rows) // _JACOBIAN_ROWS + 1]
    nudges = np.array([1e-4 * np.std(path[x][rows]) + 1e-100 for x in model.states])
    shifts = np.vstack([np.zeros(len(nudges)), np.diag(nudges)])
    point: dict[str, Floats] = {
        name: np.tile(each[rows], len(shifts)) for name, each in model.columns(log).items()
    }
    point |= {
        x: (path[x][rows] + shift[:, None]).ravel() for x, shift in zip(model.states, shifts.T, strict=True)
    }
    rates = evaluate(list(model.rates.values()), point | dict(zip(model.params, model.values, strict=True)))
    rates = rates.reshape(len(nudges), len(shifts), len(rows))
    return np.asarray(
        np.nan_to_num((rates[:, 1:] - rates[:, :1]) / nudges[:, None]).transpose(2, 0, 1).clip(-1e100, 1e100)
    )


def ahead(values: Floats, log: Log) -> Floats:
    """One row later, which the last row of a run does not have."""
    return np.where(np.roll(log.elapsed, -1) > 0, np.roll(values, -1), np.nan)
