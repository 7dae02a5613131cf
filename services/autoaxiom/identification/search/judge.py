"""Fitting a candidate by free runs, and scoring it on rows that it was not fitted to."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from autoaxiom.identification.fitting.playback import Meter, Playback
from autoaxiom.identification.fitting.shooting import Linear, Point, Segments, Shooting, Unknowns
from autoaxiom.identification.fitting.validation import forecast_error, magnification
from autoaxiom.identification.logs.log import Log, correlation_rows, spread
from autoaxiom.identification.search.guesses import Guess
from autoaxiom.identification.search.model import ONE, Model, Term
from autoaxiom.identification.search.terms import Path, Shape, along, jacobians
from autoaxiom.language.integrate import integrate
from autoaxiom.language.ir import Expr, call, const, sym, symbols
from autoaxiom.plans import Batch
from autoaxiom.runtime.machine import Floats

_ITERATIONS, _TOLERANCE = 15, 3e-3
# A fit whose error is still this many times its rival's after its first iterations is left there.
_FIRST_ITERATIONS, _HOPELESS = 4, 1.5
# The rate, times the length of a sub-step, that fitting allows, and that at which Runge-Kutta is about to
# fail.
_FASTEST, _STIFF = 2.0, 2.5
# A model is unstable if the log of its growth over a segment passes this, and its error is then multiplied
# so.
_GROWING, _UNSTABLE = 0.5, 2.5
# A segment may magnify an error in its start this much before that counts against a model.
_MOST_MAGNIFIED = 100.0


@dataclass(frozen=True)
class Candidate:
    """`error` is the forecast of the held-out error. `weakness` is the share by which the squared error would
    grow without each fitted term, and `remedies` holds the params that would then be best.
    """

    model: Model
    starts: Floats
    error: float
    independent_rows: float
    weakness: Floats
    remedies: Floats

    @property
    def point(self) -> Point:
        return Point(self.model.values, self.starts)


def readings(log: Log) -> list[Expr]:
    """What each sensor shows of its state."""
    shown = []
    for index, stops in enumerate(log.stops):
        reading = sym(f"x{index}")
        for op, end in stops.items():
            reading = call(op, reading, end)
        shown.append(reading)
    return shown


@lru_cache(maxsize=8)
def _compiled(
    rates: tuple[tuple[str, Expr], ...],
    substeps: int,
    dt: float,
    shown: tuple[Expr, ...],
    params: tuple[str, ...],
) -> Playback:
    """Models that differ only in their numbers or dead times share this."""
    if substeps:
        return Playback(*integrate(dict(rates), {}, {}, dt, substeps), shown, params)
    return Playback({}, {x: sym(x) + rate * dt for x, rate in rates}, shown, params)


class Judge:
    """If `disturbed`, each segment has a steady disturbance of its own on each sensor, as a further state.

    What moves slowly then neither hides the quick dynamics, nor rewards a term that follows it by chance.
    """

    def __init__(self, segments: Segments, meter: Meter, disturbed: bool = False) -> None:
        self.segments, self.log, self.meter, self.disturbed = segments, segments.log, meter, disturbed

    def on(self, length: int, *, disturbed: bool = False) -> Judge:
        """With the same rows in segments of another length."""
        segments = Segments(self.log, self.segments.spans, length, self.segments.weights)
        return Judge(segments, self.meter, disturbed)

    def undisturbed(self, candidate: Candidate) -> Candidate:
        """With the mean of each disturbance as a constant term."""
        model, count = candidate.model, len(candidate.model.states)
        terms = dict(model.terms)
        for x, load in zip(self._loaded(model), candidate.starts[:, count:].T, strict=True):
            terms[Term(x, ONE)] = terms.get(Term(x, ONE), 0.0) + float(load.mean())
        return replace(candidate, model=replace(model, terms=terms), starts=candidate.starts[:, :count])

    def _loaded(self, model: Model) -> list[str]:
        """The states on which a disturbance acts."""
        return [model.highest_rate(x) for x in model.states[: len(self.log.sensors) * self.disturbed]]

    def side_by_side(self, works: Sequence[Callable[[Judge], Any]]) -> Batch[list[Any]]:
        """Each as a task with these segments. Their work is counted."""
        tasks = [partial(_metered, work, self.segments, self.disturbed) for work in works]
        return Batch(tasks, self.meter.counted)

    def guess(self, model: Model, starts: Floats) -> Guess:
        """With the path that it runs from these starts."""
        unscaled = Unknowns(np.ones(0))
        shooting = Shooting(self._playback(model), self.segments, model.columns(self.log), unscaled, unscaled)
        return Guess(model, self._path(model, _states(shooting, Point(model.values, starts))))

    def _path(self, model: Model, runs: Floats) -> Path:
        return dict(zip(model.states, np.ascontiguousarray(self.segments.by_row(runs).T), strict=False))

    def _playback(self, model: Model, pushed: Collection[str] = ()) -> Playback:
        rates = {x: rate + sym(push(x)) if x in pushed else rate for x, rate in model.rates.items()}
        for x in self._loaded(model):
            rates |= {x: rates[x] + sym(f"{x}_load"), f"{x}_load": const(0)}
        shown, params = tuple(readings(self.log)), tuple(model.params)
        return _compiled(tuple(rates.items()), model.substeps, self.log.dt, shown, params).metered_by(
            self.meter
        )

    def shooter(self, guess: Guess, pushes: Mapping[str, Floats] = {}) -> Callable[..., Shooting]:
        """The guess, compiled. `pushes` has a column to add to the rate of each state that it names."""
        model, log, playback = guess.model, self.log, self._playback(guess.model, pushes)
        columns = model.columns(log) | {push(x): column for x, column in pushes.items()}
        sizes = {x: spread(np.nan_to_num(guess.path[x][self.segments.rows])) for x in model.states}
        usual = [np.nanmean(guess.path[x]) if "_" in x else np.nan for x in model.states]
        loads = [sizes[x] / (log.memory * log.dt) for x in self._loaded(model)]
        states = Unknowns(np.array([*sizes.values(), *loads]), usual=np.array(usual + [np.nan] * len(loads)))
        return partial(Shooting, playback, columns=columns, params=self._params(guess, sizes), states=states)

    def point(self, guess: Guess) -> Point:
        starts = np.column_stack([guess.path[x][self.segments.first] for x in guess.model.states])
        return Point(
            guess.model.values, np.pad(np.nan_to_num(starts), [(0, 0), (0, len(self._loaded(guess.model)))])
        )

    def fitted(self, guess: Guess, rival: float) -> tuple[Candidate, Path]:
        shooting = self.shooter(guess)(self.segments)
        point = shooting.fit(self.point(guess), _FIRST_ITERATIONS, _TOLERANCE)
        linear = shooting.linearise(point)
        if np.sqrt(np.square(linear.residuals).sum() / self.segments.seen.sum()) < _HOPELESS * rival:
            point = shooting.fit(point, _ITERATIONS, _TOLERANCE)
            linear = shooting.linearise(point)
        return self._assessed(guess.model, shooting, point, linear)

    def _assessed(
        self, model: Model, shooting: Shooting, point: Point, linear: Linear
    ) -> tuple[Candidate, Path]:
        segments, count = self.segments, len(model.fitted_terms)
        runs = _states(shooting, point)
        # A sensor and its speed may jump where segments meet, since the plant is disturbed. Any other state
        # that does so is a knob for each segment, and what it gained is taken back.
        is_knob = np.array(
            [bool(x.partition("_")[2].removeprefix("rate")) for x in model.states]
            + [False] * len(self._loaded(model))
        )
        jumps = segments.jumps(runs) / shooting.states.scale
        residuals = linear.residuals.reshape(segments.seen.shape)[segments.inside]
        # Optimal brain surgery: what setting one coefficient to zero costs, once the others make up for it.
        scaled, inverse = point.values / shooting.params.scale, linear.inverse
        shares = (scaled / np.diag(inverse))[:count]
        model, path = model.with_values(point.values), self._path(model, runs)
        # An unstable model can follow a stable plant, by what its starts hide. So it must win clearly.
        suspicion = np.sqrt(max(magnification(segments, linear) / _MOST_MAGNIFIED, 1))
        suspicion *= _UNSTABLE if self._is_unstable(model, path) or model.differentiates_a_driver else 1
        weakness = np.abs(shares * scaled[:count]) / (np.square(residuals).sum() + 1e-300)
        # A disturbance stands in for any constant, which long runs will need.
        weakness[[self.disturbed and term.shape == ONE for term in model.fitted_terms]] = np.inf
        candidate = Candidate(
            model,
            point.starts,
            forecast_error(segments, linear, linear.cost_of(jumps, is_knob)) * suspicion,
            sum(len(each) / correlation_rows(each) for each in residuals.T),
            weakness,
            (scaled - shares[:, None] * inverse[:count]) * shooting.params.scale,
        )
        return candidate, path

    def _is_unstable(self, model: Model, path: Path) -> bool:
        """On average along its runs, by its equations or by being too stiff for its sub-steps."""
        poles = np.linalg.eigvals(jacobians(model, path, self.log).mean(axis=0)) * self.log.dt
        if not model.substeps:
            return bool(np.log(np.abs(1 + poles).max() + 1e-300) * self.segments.length > _GROWING)
        is_stiff = np.abs(poles).max() > _STIFF * model.substeps
        return bool(is_stiff or poles.real.max() * self.segments.length > _GROWING)

    def _params(self, guess: Guess, sizes: Mapping[str, float]) -> Unknowns:
        """A coefficient's size is what would move its state by its spread within the log's memory."""
        (model, path), log = guess, self.log
        shapes = along([Shape(term.shape) for term in model.fitted_terms], model, path, log)
        rows, fastest, narrowest = [], (_FASTEST * model.substeps or 1) / log.dt, dict[str, float]()
        for term, values in zip(model.fitted_terms, shapes, strict=True):
            size = float(np.abs(np.nan_to_num(values[self.segments.rows])).max()) or 1.0
            scale = max(abs(model.terms[term]), sizes[term.state] / (size * log.memory * log.dt))
            # A lag, a stop or friction that is too stiff for the step chatters, and its error is then jagged.
            own = [
                name
                for name in symbols(term.shape)
                if name.rpartition("_")[0] == term.state and name in model.knots
            ]
            if term.role == "lag":
                rows.append((scale, 1 / (log.rows * log.dt), fastest))
            elif term.shape.op == "-" and "_store" in term.shape.args[0].name and term.shape.args[1].name:
                rows.append((scale, 0.0, np.inf))  # a store takes from what is fuller, and never the reverse
            else:
                rows.append((scale, -fastest if own and term.shape.op in ("min", "max") else -np.inf, np.inf))
            if own and term.shape.op == "clamp":
                narrowest[own[0]] = abs(model.terms[term]) / fastest
        columns = {**model.columns(log), **path}
        for knot, value in model.knots.items():
            name, _, role = knot.rpartition("_")
            scale = sizes.get(name) or spread(columns[name])
            if role == "lead":
                rows.append((1.0, 0.0, 1.0))
            elif role in ("high", "low"):
                rows.append((scale, -np.inf, np.inf))
            else:
                rows.append((max(value, scale / 100), max(scale / 1000, narrowest.get(knot, 0)), np.inf))
        return Unknowns(*np.array(rows).reshape(-1, 3).T)


def _states(shooting: Shooting, point: Point) -> Floats:
    return np.nan_to_num(shooting.trace(point)[1]).clip(-1e30, 1e30)


def _metered(work: Callable[[Judge], Any], segments: Segments, disturbed: bool) -> tuple[Any, Meter]:
    judge = Judge(segments, Meter(), disturbed)
    return work(judge), judge.meter


def push(state: str) -> str:
    return f"push {state}"
