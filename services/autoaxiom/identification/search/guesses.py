"""First guesses, by linear regression of rates on terms. Only free runs then fit and judge them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter, savgol_filter

from autoaxiom.identification.logs.log import Log, Span
from autoaxiom.identification.search.model import ONE, Model, Term, tap
from autoaxiom.identification.search.terms import Path, Shape, ahead, along, centred, polynomials
from autoaxiom.language.ir import sym
from autoaxiom.runtime.machine import Floats

MAX_DELAY = 200
_DELAYS_TRIED = 40
# The lags that are tried on the drivers, as shares of the log's memory.
_LAGS = (0.15, 0.6)
# A sparse guess keeps a term that lowers a rate's squared error by this share, and keeps at most this many.
_WORTH_A_TERM, _MOST_TERMS = 0.1, 6
# Smoothing aims at a slope whose noise is about a tenth of it.
_SMOOTHING = 30.0
# Up to this memory, in rows, a step is long beside the dynamics.
_QUICK = 3


class Guess(NamedTuple):
    model: Model
    path: Path


def lagged(values: Floats, rows: float, log: Log) -> Floats:
    """Through a first-order lag of so many rows, from rest at the start of each stretch of known values."""
    kept, result = np.exp(-1 / rows), np.full(len(values), np.nan)
    known = np.isfinite(values)
    edges = np.flatnonzero((log.elapsed == 0) | (known != np.roll(known, 1)))
    for start, stop in zip(edges, [*edges[1:], len(values)], strict=True):
        result[start:stop] = values[start] + lfilter(
            [0, 1 - kept], [1, -kept], values[start:stop] - values[start]
        )
    return result


def slope(values: Floats, log: Log) -> Floats:
    """By central differences, and one-sided ones at the ends."""
    forward = (ahead(values, log) - values) / log.dt
    backward = np.roll(forward, 1)
    return np.where(
        np.isnan(forward), backward, np.where(np.isnan(backward), forward, (forward + backward) / 2)
    )


def regressed(guess: Guess, log: Log, width: int = 1) -> tuple[Guess, float]:
    """With the coefficients that best explain the path's rates, and the log of what they leave."""
    model, path = guess
    terms, misfit = dict(model.terms), 0.0
    values = dict(zip(terms, along([Shape(term.shape) for term in terms], model, path, log), strict=True))
    for state in model.states:
        own = [term for term in terms if term.state == state]
        if free := [term for term in own if term.role != "exact"]:
            known = sum(values[term] for term in own if term.role == "exact")
            rate = (ahead(path[state], log) - path[state]) / log.dt - known
            table = _averaged(np.array([rate, *(values[term] for term in free)]), width)
            coefficients, left = _least_squares(table[1:], table[0])
            terms |= dict(zip(free, coefficients.tolist(), strict=True))
            misfit += np.log(left) * (free[0].role != "lag")
    return Guess(replace(model, terms=terms), path), misfit


def first_guesses(log: Log, spans: Sequence[Span]) -> Iterator[Guess]:
    """Linear models of first and second order, some with lagging drivers, and sparse polynomial ones."""
    width = _smoothing_width(log)
    sensors = tuple(f"x{index}" for index in range(len(log.sensors)))
    drivers = [tap(index) for index in range(len(log.drivers))]
    path = {name: _smoothed(y, spans, width) for name, y in zip(sensors, log.filled.T, strict=True)}
    blank = Model(sensors, {}, {}, (0,) * len(drivers), 2 if log.memory <= _QUICK else 1)

    def linear(base: Model, rated: Sequence[str], read: Sequence[str]) -> Model:
        shapes = [ONE, *(centred(name, log) for name in read)]
        return replace(base, terms={**base.terms, **{Term(x, shape): 0.0 for x in rated for shape in shapes}})

    speeds = {f"{x}_rate": slope(path[x], log) for x in sensors}
    exact = {Term(x, sym(f"{x}_rate"), "exact"): 1.0 for x in sensors}
    second = replace(blank, states=(*sensors, *speeds), terms=exact)
    plain = [
        Guess(linear(blank, sensors, [*sensors, *drivers]), path),
        Guess(linear(second, list(speeds), [*second.states, *drivers]), path | speeds),
    ]
    if log.memory <= _QUICK:
        plain.append(Guess(replace(plain[0].model, substeps=0), path))
    for guess in plain:
        yield (timed := _with_dead_times(guess, log, width))
        if any(timed.model.delays):  # a dead time can stand in for a lag, or for feedback
            yield regressed(guess, log, width)[0]
        yield _sparse(timed, log, width)
    lags = {Term(f"{u}_lag", sym(u) - sym(f"{u}_lag"), "lag"): 0.0 for u in drivers}
    behind = replace(blank, states=(*sensors, *(term.state for term in lags)), terms=lags)
    for share in _LAGS if drivers else ():
        guess = Guess(linear(behind, sensors, behind.states), path)
        yield (timed := _with_dead_times(guess, log, width, rows := max(share * log.memory, 1)))
        if any(timed.model.delays) and share == _LAGS[-1]:
            late = {
                f"{u}_lag": lagged(v, rows, log) for u, v in zip(drivers, log.drivers.values(), strict=True)
            }
            yield regressed(Guess(guess.model, path | late), log, width)[0]


def _with_dead_times(guess: Guess, log: Log, width: int, lag: float | None = None) -> Guess:
    """Scans one driver at a time. With `lag`, each driver also passes through one of so many rows."""
    filtered = [lagged(u, lag, log) for u in log.drivers.values()] if lag else []

    def tried(delays: tuple[int, ...]) -> tuple[Guess, float]:
        late = {f"u{i}_lag": log.earlier(u, delays[i]) for i, u in enumerate(filtered)}
        # Terms are taken at the start of a step, since those at its end would give the step away.
        model = replace(guess.model, delays=delays, substeps=0)
        return regressed(Guess(model, {**guess.path, **late}), log, width)

    longest = min(MAX_DELAY, max(stop - start for start, stop in log.runs) // 8)
    grid = np.unique(np.geomspace(1, longest + 1, _DELAYS_TRIED).round().astype(int) - 1).tolist()
    best = tried(guess.model.delays)
    for index in range(len(log.drivers)):
        delays = best[0].model.delays
        best = min(
            (tried((*delays[:index], d, *delays[index + 1 :])) for d in grid), key=lambda pair: pair[1]
        )
    return regressed(Guess(replace(best[0].model, substeps=guess.model.substeps), best[0].path), log, width)[
        0
    ]


def _sparse(guess: Guess, log: Log, width: int) -> Guess:
    """Forward selection among polynomials for each rate, and then backward."""
    model, path = guess
    shapes = list(polynomials(model.states, [tap(index) for index in range(len(log.drivers))], log))
    values = along([Shape(shape) for shape in shapes], model, path, log)
    terms = {term: value for term, value in model.terms.items() if term.role == "exact"}
    for state in [x for x in model.states if all(term.state != x for term in terms)]:
        table = _averaged(np.vstack([values, (ahead(path[state], log) - path[state]) / log.dt]), width)
        linear = [i for i, shape in enumerate(shapes) if Term(state, shape) in model.terms]
        terms |= {Term(state, shapes[index]): 0.0 for index in _selected(table[:-1], table[-1], linear)}
    return regressed(Guess(replace(model, terms=terms), path), log, width)[0]


def _selected(columns: Floats, target: Floats, chosen: list[int]) -> list[int]:
    def left(indices: list[int]) -> float:
        return _least_squares(columns[indices], target)[1]

    for _ in range(_MOST_TERMS):
        more = min(([*chosen, i] for i in range(len(columns)) if i not in chosen), key=left, default=chosen)
        if left(more) >= (1 - _WORTH_A_TERM) * left(chosen):
            break
        chosen = more
    while len(chosen) > 1:
        fewer = min(([i for i in chosen if i != dropped] for dropped in chosen), key=left)
        if len(chosen) <= _MOST_TERMS and (1 - _WORTH_A_TERM) * left(fewer) > left(chosen):
            break
        chosen = fewer
    return sorted(chosen)


def _least_squares(columns: Floats, target: Floats) -> tuple[Floats, float]:
    gram = columns @ columns.T
    sizes = np.sqrt(np.diag(gram)) + 1e-150
    solution = (
        np.linalg.lstsq(gram / np.outer(sizes, sizes), columns @ target / sizes, rcond=1e-12)[0] / sizes
    )
    return solution, float(np.square(target - solution @ columns).sum()) + 1e-300


def _averaged(table: Floats, width: int) -> Floats:
    """The known rows, averaged over a moving window. Both sides of an equation stay equal under that."""
    table = table[:, np.isfinite(table).all(axis=0)]
    for _ in range(2 if width > 1 and table.size else 0):
        table = uniform_filter1d(table, width, axis=1)
    return table


def _smoothing_width(log: Log) -> int:
    # White noise makes third differences with 20 times its variance, and a smooth signal makes next to none.
    noise = np.median(np.abs(np.diff(log.filled, 3, axis=0)), axis=0) / (0.6745 * np.sqrt(20))
    width = (_SMOOTHING * log.memory * (noise / log.spreads).max()) ** (2 / 3)
    return 2 * int(min(width, log.memory / 2) / 2) + 1


def _smoothed(values: Floats, spans: Sequence[Span], width: int) -> Floats:
    result = np.full(len(values), np.nan)
    for start, stop in spans:
        own = values[start:stop]
        result[start:stop] = savgol_filter(own, 2 * width + 1, 3) if 1 < width < len(own) / 2 else own
    return result
