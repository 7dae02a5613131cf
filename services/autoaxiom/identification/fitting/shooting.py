"""Multiple shooting: the model runs freely through each segment of a log, from a start of its own.

Short segments keep the error of an unstable or badly guessed model finite, and long ones pin its slow parts.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.identification.fitting.playback import Playback
from autoaxiom.identification.logs.log import Log, Span, cut
from autoaxiom.runtime.machine import Floats

Mask = NDArray[np.bool_]

FOLDS = 5
# A run that has blown up is wrong by this many of its sensor's standard deviations, and no more.
WORST = 20.0
# A finite difference, as a share of a number's size.
NUDGE = 1e-6
# The dampings that one iteration tries side by side, as multiples of the last one that worked.
_DAMPINGS = np.array([0.01, 0.2, 4.0, 200.0])
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-3, 1e-10, 1e4
_RIDGE = 1e-11


class Unknowns(NamedTuple):
    """Some numbers' typical sizes, their bounds, and their usual values where those are known."""

    scale: Floats
    low: Floats | float = -np.inf
    high: Floats | float = np.inf
    usual: Floats | float = np.nan


class Point(NamedTuple):
    values: Floats  # [param]
    starts: Floats  # [segment, state]


class Segments:
    """What is compared. Arrays are [segment, step, sensor], or have the last two as one axis."""

    def __init__(self, log: Log, spans: Sequence[Span], length: int, weights: Floats | None = None) -> None:
        self.log, self.spans = log, spans
        self.weights = 1 / log.spreads if weights is None else weights
        self.first, stops = np.array(cut(spans, length)).T
        self.length = int((stops - self.first).max())
        rows = self.first[:, None] + np.arange(self.length)
        self.inside: Mask = rows < stops[:, None]
        self.rows = np.minimum(rows, stops[:, None] - 1)
        observed = log.observed[self.rows]
        self.seen: Mask = self.inside[:, :, None] & np.isfinite(observed)
        self.observed = np.nan_to_num(observed)

    def __reduce__(self) -> tuple[Any, ...]:
        """The arrays are quicker to make again than to send."""
        return Segments, (self.log, self.spans, self.length, self.weights)

    @cached_property
    def folds(self) -> NDArray[np.int64]:
        """Each step's fold. A fold is one stretch of time, since neighbouring rows share their errors."""
        order = np.cumsum(self.inside).reshape(self.inside.shape) - 1
        return np.broadcast_to((order * FOLDS // self.inside.sum())[:, :, None], self.seen.shape)

    def jumps(self, runs: Floats) -> Floats:
        """From each segment's start to where the segment before it was heading, as [segment, state]."""
        each, last = np.arange(len(self.first)), self.inside.sum(axis=1) - 1
        heading = np.roll(2 * runs[each, last] - runs[each, np.maximum(last - 1, 0)], 1, axis=0)
        is_joined = (np.roll(self.first + last + 1, 1) == self.first) & (self.log.elapsed[self.first] > 0)
        return np.asarray((heading - runs[:, 0]) * is_joined[:, None])

    def by_row(self, values: NDArray[Any]) -> Floats:
        """From [segment, step, column] to [row, column], with NaN for the rows outside the segments."""
        table = np.full((self.log.rows, values.shape[2]), np.nan)
        table[self.rows[self.inside]] = values[self.inside]
        return table


class Linear:
    """The residuals [segment, sample] at a point, and their slopes [segment, unknown, sample] in scaled
    units.
    """

    def __init__(self, residuals: Floats, by_value: Floats, by_start: Floats) -> None:
        self.residuals, self.by_value, self.by_start = residuals, by_value, by_start
        self.start_gram = by_start @ by_start.mT

    def without_starts(self, slopes: Floats) -> Floats:
        """What no change of the starts can imitate, as [unknown, all samples]."""
        shares = np.linalg.solve(damped(self.start_gram, _RIDGE), self.by_start @ slopes.mT)
        rest: Floats = (slopes - shares.mT @ self.by_start).transpose(1, 0, 2)
        return rest.reshape(len(rest), self.residuals.size)

    def cost_of(self, moves: Floats, moved: Mask) -> float:
        """The squared error that it adds to move some of the starts, when the others make up for it."""
        change, others = (moves * moved)[:, None] @ self.by_start, self.by_start[:, ~moved]
        shares = np.linalg.solve(damped(others @ others.mT, _RIDGE), others @ change.mT)
        return float(np.square(change - shares.mT @ others).sum())

    @cached_property
    def slopes(self) -> Floats:
        return self.without_starts(self.by_value)

    @cached_property
    def inverse(self) -> Floats:
        """Times the residuals' variance, this is the covariance of the scaled params."""
        return np.asarray(np.linalg.inv(damped(self.slopes @ self.slopes.T, _RIDGE)))


def damped(gram: Floats, damping: Floats | float) -> Floats:
    """Marquardt's scaling, with a floor for an unknown that has next to no effect."""
    diagonal = np.diagonal(gram, axis1=-2, axis2=-1)
    floor = 1e-8 * diagonal.max(axis=-1, keepdims=True, initial=0) + 1e-12
    return np.asarray(gram + (damping * (diagonal + floor))[..., None] * np.eye(gram.shape[-1]))


class Shooting:
    """One model on some segments. `columns` holds each driven symbol, by row."""

    def __init__(
        self,
        playback: Playback,
        segments: Segments,
        columns: Mapping[str, Floats],
        params: Unknowns,
        states: Unknowns,
    ) -> None:
        self.playback, self.segments, self.params, self.states = playback, segments, params, states
        self._last: tuple[Point, Linear] | None = None
        self.feed = np.empty((segments.length, len(playback.driven), len(segments.first)))
        for index, name in enumerate(playback.driven):
            self.feed[:, index] = columns[name][segments.rows.T]

    def residuals(self, values: Floats, starts: Floats, used: Mask | None = None) -> Floats:
        """Weighted, as [variant, segment, sample]."""
        return self.compared(self.playback.run(values, starts, self.feed), used)

    def compared(self, readings: Floats, used: Mask | None = None) -> Floats:
        segments = self.segments
        worst = WORST * segments.log.spreads
        readings -= segments.observed
        np.fmax(np.fmin(readings, worst, out=readings), -worst, out=readings)  # NaN becomes the worst
        readings *= (segments.seen if used is None else used) * segments.weights
        return readings.reshape(*readings.shape[:2], -1)

    def trace(self, point: Point) -> tuple[Floats, Floats]:
        """The readings and the states, each as [segment, step, column]."""
        (outputs,) = self.playback.run(point.values[None], point.starts[None], self.feed, with_states=True)
        sensors = len(self.segments.weights)
        return outputs[:, :, :sensors], outputs[:, :, sensors:]

    def linearise(self, point: Point, used: Mask | None = None, *, params: bool = True) -> Linear:
        """By finite differences, which take one lane for each unknown and segment."""
        is_plain = params and used is None
        if is_plain and self._last and all(map(np.array_equal, point, self._last[0])):
            return self._last[1]  # a fit often goes on, or is judged, where the last one stopped
        count, states = len(point.values) * params, point.starts.shape[1]
        values = np.tile(point.values, (1 + count + states, 1))
        starts = np.tile(point.starts, (len(values), 1, 1))
        values[1 : 1 + count] += np.diag(NUDGE * self.params.scale)[:count]
        starts[1 + count :] += np.diag(NUDGE * self.states.scale)[:, None]
        runs = self.residuals(values, starts, used)
        slopes = ((runs[1:] - runs[0]) / NUDGE).transpose(1, 0, 2)
        linear = Linear(runs[0], slopes[:, :count], slopes[:, count:])
        if is_plain:
            self._last = point, linear
        return linear

    def fit(self, point: Point, iterations: int, tolerance: float, used: Mask | None = None) -> Point:
        """Levenberg-Marquardt on params and starts, until a step gains less than the share `tolerance`."""
        damping = _FIRST_DAMPING
        point = Point(np.clip(point.values, self.params.low, self.params.high), point.starts)
        for _ in range(iterations):
            linear = self.linearise(point, used)
            before = after = float(np.square(linear.residuals).sum())
            while after >= before and damping < _MOST_DAMPING:
                values, starts = self._steps(point, linear, damping * _DAMPINGS)
                losses = np.square(self.residuals(values, starts, used)).sum(axis=(1, 2))
                best = int(losses.argmin())
                after = float(losses[best])
                damping = max(damping * _DAMPINGS[best], _LEAST_DAMPING) if after < before else damping * 1e5
            if after >= before:
                break
            point = Point(values[best], starts[best])
            if before - after < tolerance * before:
                break
        return point

    def settle(self, point: Point, iterations: int, prior: tuple[Floats, Floats] | None = None) -> Point:
        """Fit the starts alone. Segments are then independent, so each takes its own best step.

        `prior` holds a value for each start, and the weight of its squared distance from that, in scaled
        units.
        """
        states, values = self.states, np.tile(point.values, (len(_DAMPINGS), 1))
        starts = np.clip(point.starts, states.low, states.high)
        centre, weight = prior or (starts, np.zeros_like(starts))
        damping, each = np.full(len(starts), _FIRST_DAMPING), np.arange(len(starts))

        def loss(residuals: Floats, at: Floats) -> Floats:
            return np.asarray(
                np.square(residuals).sum(-1) + (weight * ((at - centre) / states.scale) ** 2).sum(-1)
            )

        for _ in range(iterations if starts.size else 0):
            linear, tried = (
                self.linearise(Point(point.values, starts), params=False),
                _DAMPINGS[:, None] * damping,
            )
            pull = (linear.by_start @ linear.residuals[:, :, None])[..., 0] + weight * (
                starts - centre
            ) / states.scale
            free = ~_is_pinned(starts, pull, states)
            gram = (
                (linear.start_gram + weight[:, None] * np.eye(starts.shape[1]))
                * free[:, :, None]
                * free[:, None]
            )
            steps = np.linalg.solve(damped(gram, tried[..., None]), (pull * free)[..., None])[..., 0]
            trials = np.clip(starts - steps * states.scale, states.low, states.high)
            losses, before = loss(self.residuals(values, trials), trials), loss(linear.residuals, starts)
            best = losses.argmin(axis=0)
            gains = before - losses[best, each]
            starts = np.where(gains[:, None] > 0, trials[best, each], starts)
            damping = np.clip(
                np.where(gains > 0, tried[best, each], 1e3 * damping), _LEAST_DAMPING, _MOST_DAMPING
            )
            if ((gains < NUDGE * before) & ((gains > 0) | (damping == _MOST_DAMPING))).all():
                break
        return Point(point.values, starts)

    def _steps(self, point: Point, linear: Linear, dampings: Floats) -> tuple[Floats, Floats]:
        """A start touches one segment only, so the starts are eliminated first (the Schur complement)."""
        residuals = linear.residuals[:, :, None]
        pull = (linear.by_value @ residuals).sum(axis=0)
        free = ~_is_pinned(point.values, pull[:, 0], self.params)[:, None]
        movable = np.broadcast_to(self.states.low < self.states.high, point.starts.shape)[..., None]
        cross = linear.by_start @ linear.by_value.mT * free.T
        both = np.concatenate([cross, linear.by_start @ residuals], axis=2) * movable
        solved = np.linalg.solve(
            damped(linear.start_gram * movable * movable.mT, dampings[:, None, None]), both
        )
        taken = (cross.mT @ solved).sum(axis=1)
        own = (linear.by_value @ linear.by_value.mT).sum(axis=0) * free * free.T
        gram = damped(own, dampings[:, None]) - taken[:, :, :-1]
        try:
            step = np.linalg.solve(gram, pull * free - taken[:, :, -1:])
        except np.linalg.LinAlgError:
            step = np.linalg.pinv(gram, hermitian=True) @ (pull * free - taken[:, :, -1:])
        moves = (solved[..., -1:] - solved[..., :-1] @ step[:, None])[..., 0]
        return (
            np.clip(point.values - step[..., 0] * self.params.scale, self.params.low, self.params.high),
            np.clip(point.starts - moves * self.states.scale, self.states.low, self.states.high),
        )


def _is_pinned(numbers: Floats, gradient: Floats, unknowns: Unknowns) -> Mask:
    """At a bound, with the descent pointing out of it."""
    return ((numbers <= unknowns.low) & (gradient > 0)) | ((numbers >= unknowns.high) & (gradient < 0))
