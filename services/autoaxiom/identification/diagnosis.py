"""What a log cannot tell, and the test that would."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from autoaxiom.identification.logs.log import Log
from autoaxiom.runtime.machine import Floats

# A control hardly moved if it changed fewer times than this, or by less than this share of its size.
_FEW_MOVES, _SMALL_MOVE = 2, 0.005
# A control is a function of others if they leave less than this share of its changes unexplained.
_DETERMINED = 0.05
_ALIKE = 0.995
# A test holds each level for about the system's memory, and has this many levels.
_LEVELS = 30


def doubts_about(log: Log, controls: Sequence[str], idle: Sequence[str]) -> Iterator[str]:
    """`idle` are the controls that the model does not read."""
    for index, name in enumerate(controls):
        values, reason = log.drivers[name], ""
        if _hardly_moves(values):
            reason = f"'{name}' hardly moved, so the log says little or nothing about what it does"
        elif _follows_the_sensors(values, log):
            reason = f"'{name}' is a fixed function of the sensors, so the log cannot tell cause from effect"
        elif twins := [other for other in controls[:index] if _is_alike(values, log.drivers[other])]:
            reason = f"'{name}' moved together with '{twins[0]}', so the log cannot tell their effects apart"
        elif name in idle:
            reason = f"'{name}' has no effect that the log can show, so no law on this model can use it"
        if reason:
            yield f"{reason}. {_test_signal(name, values, log)}"


def _hardly_moves(values: Floats) -> bool:
    span = float(np.ptp(values))
    crossings = np.count_nonzero(np.diff(values > values.min() + span / 2))
    # One step shows a gain and a lag, but not when nearly all the rows lie on one side of it.
    is_lopsided = not 0.02 < np.mean(values > values.min() + span / 2) < 0.98
    return bool(span <= _SMALL_MOVE * np.abs(values).max() or (crossings <= _FEW_MOVES and is_lopsided))


def _follows_the_sensors(values: Floats, log: Log) -> bool:
    """Tries a PID law where it is not saturated, any curve of one sensor, and a relay with hysteresis."""
    before = log.earlier(values, 1)
    is_known = (log.elapsed > 1) & np.isfinite(log.observed).all(axis=1)
    inside = (
        is_known & (np.minimum(values, before) > values.min()) & (np.maximum(values, before) < values.max())
    )
    table = np.column_stack(
        [np.ones(log.rows), *(log.earlier(y, age) for y in log.filled.T for age in range(3))]
    )
    allowed = _DETERMINED * np.sqrt(np.mean(np.square(values - before)))
    if inside.sum() > max(4 * table.shape[1], log.rows / 10):
        for target in (values[inside], (values - before)[inside]):
            left = target - table[inside] @ np.linalg.lstsq(table[inside], target, rcond=None)[0]
            if left.std() < min(allowed, _DETERMINED * (values - before)[inside].std()):
                return True
    rises, falls = is_known & (values > before), is_known & (values < before)
    for y in log.filled.T:
        if (
            np.abs(np.diff(values[np.argsort(y)])).sum() < 1.5 * np.ptp(values)
            and min(rises.sum(), falls.sum()) > 1
        ):
            return True
        if len(np.unique(values)) == 2 and min(rises.sum(), falls.sum()) > 3:
            high, y = values == values.max(), y * np.sign(y[falls].mean() - y[rises].mean())
            if y[rises].max() < y[~high & is_known].min() and y[falls].min() > y[high & is_known].max():
                return True
    return False


def _is_alike(one: Floats, other: Floats) -> bool:
    return bool(np.ptp(other) and abs(np.corrcoef(one, other)[0, 1]) > _ALIKE)


def _test_signal(name: str, values: Floats, log: Log) -> str:
    size = max(float(np.ptp(values)) / 4, abs(float(values.mean())) / 10) or 1.0
    hold, unit = max(log.memory, 2) * log.dt, f" {log.unit}" if log.unit else ""
    return (
        f"If it is safe, log a test: add +{size:.2g} or -{size:.2g} to '{name}', choose the sign at random "
        "every "
        f"{hold:.3g}{unit}, and go on for {_LEVELS * hold:.3g}{unit}."
    )
