"""Free-run error on rows that a model was not fitted to, and how long a free run can usefully be."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from autoaxiom.identification.fitting.shooting import FOLDS, Linear, Point, Segments, Shooting, damped
from autoaxiom.identification.logs.log import Log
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


class HeldOut(NamedTuple):
    predicted: Floats  # [row, sensor], NaN where there is none
    rmse: Floats  # [sensor]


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


def held_out(shooting: Shooting, point: Point) -> HeldOut:
    """Refit without each fold in turn, and run freely through it.

    A segment's first rows only set its start.
    """
    segments = shooting.segments
    warming = np.zeros_like(segments.seen)
    warming[:, : min(WARMUP, max(int(np.median(segments.inside.sum(axis=1))) // 4, 1))] = True
    errors = np.full(segments.seen.shape, np.nan)
    for fold in range(FOLDS):
        hidden = segments.seen & (segments.folds == fold) & ~warming
        refitted = shooting.fit(point, _ITERATIONS, _TOLERANCE, segments.seen & ~hidden)
        residuals = shooting.residuals(refitted.values[None], refitted.starts[None])
        errors[hidden] = (residuals.reshape(errors.shape) / segments.weights)[hidden]
    counts = np.maximum(np.isfinite(errors).sum(axis=(0, 1)), 1)
    rmse = np.sqrt(np.nansum(np.square(errors), axis=(0, 1)) / counts)
    return HeldOut(segments.by_row(segments.observed + errors), rmse)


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
        if while_useful and (error > max(poor, _GROWING * before) or _magnifies(longer, moved)):
            break
        shooting, point = longer, moved
    return shooting, point


def _magnifies(shooting: Shooting, point: Point) -> bool:
    segments = shooting.segments
    slopes = shooting.linearise(point, params=False).by_start
    relative = slopes.reshape(*slopes.shape[:2], segments.length, -1) / (
        segments.weights * segments.log.spreads
    )
    return bool(np.abs(relative).max(axis=(1, 2, 3), initial=0).mean() > _MOST_MAGNIFIED)
