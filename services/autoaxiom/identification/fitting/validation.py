"""Free-run error on rows that a model was not fitted to, and how long a free run can usefully be."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autoaxiom.identification.fitting.shooting import FOLDS, Linear, Point, Segments, Shooting, damped
from autoaxiom.identification.logs.log import Log, correlation_rows, cut
from autoaxiom.identification.options import WARMUP
from autoaxiom.runtime.machine import Floats

# The first segments last twice the log's memory, within these bounds. Each later cut is this much longer.
_SHORTEST, _LONGEST_FIRST, _LENGTHENING = 20, 100, 3
# Segments stop growing where a run magnifies an error in its start this much, as an unstable plant's does.
_MOST_MAGNIFIED = 10.0
# They also stop where the error passes this share of the sensors' spread, and is still growing this fast.
_POOR, _GROWING = 0.35, 1.3
# A linear forecast of a refit is not believed beyond this multiple of the fitted error.
_MOST_FORECAST = 3.0
_ITERATIONS, _TOLERANCE = 12, 1e-3
_SETTLING = 20
_ANCHORED_LENGTH = 10 * WARMUP


class HeldOut(NamedTuple):
    """`score` is weighted. It also counts the error of whole segments that pass through the held-out rows."""

    predicted: Floats  # [row, sensor], NaN where there is none
    rmse: Floats  # [sensor]
    steps: int  # of the longest free run
    score: float


def first_length(log: Log) -> int:
    return min(max(2 * log.memory, _SHORTEST), _LONGEST_FIRST)


def fitted_error(shooting: Shooting, point: Point) -> float:
    """The root mean square of the weighted residuals."""
    residuals = shooting.residuals(point.values[None], point.starts[None])
    return float(np.sqrt(np.square(residuals).sum() / shooting.segments.seen.sum()))


def forecast_error(segments: Segments, linear: Linear, extra: float) -> float:
    """About what `held_out` would find, weighted. One Gauss-Newton step stands for each fold's refit.

    `extra` is added to the sum of squares.
    """
    slopes, residuals, folds = linear.slopes, linear.residuals.ravel(), segments.folds.ravel()
    gram, pull, total = slopes @ slopes.T, slopes @ residuals, 0.0
    for fold in range(FOLDS):
        own, left = slopes[:, folds == fold], residuals[folds == fold]
        step = np.linalg.lstsq(damped(gram - own @ own.T, 1e-8), pull - own @ left, rcond=1e-15)[0]
        total += np.square(left - step @ own).sum()
    fitted = float(residuals @ residuals)
    freedom = max(segments.seen.sum() - linear.by_start.shape[0] * linear.by_start.shape[1], 1)
    return float(np.sqrt((np.clip(total, fitted, _MOST_FORECAST**2 * fitted) + extra) / freedom))


def held_out(shooting_on: Callable[[Segments], Shooting], shooting: Shooting, point: Point) -> HeldOut:
    """Refit without each fold in turn, and forecast it: the rows just before a free run set its start."""
    segments, log = shooting.segments, shooting.segments.log
    warm = min(WARMUP, max(int(np.median(segments.inside.sum(axis=1))) // 3, 1))
    folds = segments.by_row(segments.folds[:, :, :1])[:, 0]
    errors, bridged, longest = np.full(log.observed.shape, np.nan), 0.0, 0
    for fold in range(FOLDS):
        hidden = segments.seen & (segments.folds == fold)
        hidden[:, :warm] = False
        refitted = shooting.fit(point, _ITERATIONS, _TOLERANCE, segments.seen & ~hidden)
        bridged += np.square(shooting.residuals(refitted.values[None], refitted.starts[None], hidden)).sum()
        stretches = [
            (max(a + warm, int(own[0])), int(own[-1]) + 1)
            for a, b in segments.spans
            if (own := a + np.flatnonzero(folds[a:b] == fold)).size
        ]
        pieces = cut([(a, b) for a, b in stretches if a < b], max(segments.length - warm, 1))
        if pieces:
            before = Segments(log, [(a - warm, a) for a, _ in pieces], warm, segments.weights)
            start = warmed_up(shooting_on(before), recut(shooting, refitted, before))
            runs = Segments(log, [(a - warm, b) for a, b in pieces], log.rows, segments.weights)
            left = (
                shooting_on(runs).residuals(start.values[None], start.starts[None]).reshape(runs.seen.shape)
            )
            is_free = runs.inside & (np.arange(runs.length) >= warm)
            errors[runs.rows[is_free]] = np.where(runs.seen, left / runs.weights, np.nan)[is_free]
            longest = max(longest, runs.length - warm)
    counts = np.maximum(np.isfinite(errors).sum(axis=0), 1)
    rmse = np.sqrt(np.nansum(np.square(errors), axis=0) / counts)
    score = np.sqrt((np.mean((rmse * segments.weights) ** 2) + bridged / segments.seen.sum()) / 2)
    return HeldOut(log.observed + errors, rmse, longest, float(score))


def warmed_up(shooting: Shooting, guess: Point) -> Point:
    """The most likely starts. A state that the rows hardly show stays near its usual value."""
    point = shooting.settle(guess, _SETTLING)
    left = shooting.residuals(point.values[None], point.starts[None])[0]
    doubt = np.array([np.square(each).mean() * correlation_rows(each) for each in left])
    usual = np.broadcast_to(shooting.states.usual, point.starts.shape)
    return shooting.settle(
        point, _SETTLING, prior=(np.nan_to_num(usual), doubt[:, None] * np.isfinite(usual))
    )


def anchored(shooting_on: Callable[[Segments], Shooting], shooting: Shooting, point: Point) -> Point:
    """Refit the params with each long segment's start set by its first rows alone, as a forecast's is.

    An integrator never forgets its start, so a free one would hide a part of its drift from the params.
    """
    segments = shooting.segments
    lengths = segments.inside.sum(axis=1)
    if lengths.min() < _ANCHORED_LENGTH:
        return point
    first = Segments(segments.log, [(row, row + WARMUP) for row in segments.first], WARMUP, segments.weights)
    pinned = shooting_on(segments)
    for _ in range(2):  # the starts depend a little on the params
        point = warmed_up(shooting_on(first), point)
        pinned.states = pinned.states._replace(low=point.starts, high=point.starts)
        point = pinned.fit(point, _ITERATIONS, _TOLERANCE)
    return point


def recut(old: Shooting, point: Point, new: Segments) -> Point:
    """The same runs, as starts for other segments of the same rows."""
    path = old.segments.by_row(old.trace(point)[1])
    return Point(point.values, np.nan_to_num(path[new.first]))


def lengthened(
    shooting_on: Callable[[Segments], Shooting],
    shooting: Shooting,
    point: Point,
    most: int,
    *,
    while_useful: bool = False,
) -> tuple[Shooting, Point]:
    """Refit on ever longer segments: up to `most` rows."""
    log, spans, weights = shooting.segments.log, shooting.segments.spans, shooting.segments.weights
    longest = min(most, max(stop - start for start, stop in spans))
    error, poor = fitted_error(shooting, point), _POOR * float(np.sqrt(np.mean((weights * log.spreads) ** 2)))
    length = shooting.segments.length
    while length < longest:
        length = min(_LENGTHENING * length, longest)
        longer = shooting_on(Segments(log, spans, length, weights))
        moved = longer.fit(recut(shooting, point, longer.segments), _ITERATIONS, _TOLERANCE)
        before, error = error, fitted_error(longer, moved)
        magnified = magnification(longer.segments, longer.linearise(moved, params=False))
        if while_useful and (error > max(poor, _GROWING * before) or magnified > _MOST_MAGNIFIED):
            break
        shooting, point = longer, moved
    return shooting, point


def magnification(segments: Segments, linear: Linear) -> float:
    """How many spreads a sensor moves at most when a start moves by its own, on average over the segments."""
    slopes = linear.by_start.reshape(*linear.by_start.shape[:2], *segments.seen.shape[1:])
    return float(
        np.abs(slopes / (segments.weights * segments.log.spreads)).max(axis=(1, 2, 3), initial=0).mean()
    )
