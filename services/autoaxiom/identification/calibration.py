"""`--model`: fitting the params of a user's own equations, within their ranges."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.identification.fitting.playback import Meter
from autoaxiom.identification.fitting.replay import Replay
from autoaxiom.identification.fitting.shooting import Point, Segments, Shooting
from autoaxiom.identification.fitting.validation import (
    HeldOut,
    anchored,
    first_length,
    fitted_error,
    held_out,
    lengthened,
)
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.writing import rounded
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import const
from autoaxiom.plans import Batch, Plan, after
from autoaxiom.runtime.machine import Floats

MAX_PARAMS = 50
CALIBRATION_ROWS = 20_000
# Beside the stated values, this many others are tried briefly, and the best few are fitted in full.
_STARTS, _FINALISTS = 32, 6
# All these starts may do about this much work, in instructions on one lane.
_WORK = 5e10
# A range whose ends differ by this factor is sampled by its logarithm.
_WIDE = 10.0
_STARTS_AT_ONCE = 8
# The most iterations and the tolerance of each fit, from the first look to the last polish.
_BRIEF, _FAIR, _CLOSE, _FINAL = (6, 1e-2), (20, 1e-3), (30, 1e-4), (60, 1e-6)


class Calibrated(NamedTuple):
    shooting: Shooting
    point: Point
    held_out: HeldOut


def self_contained(domain: Domain) -> Domain:
    """With each recorded series as a state, which the log then drives."""
    states = {
        name: replace(domain.symbols[name], role="state", value=const(series.values[0]))
        for name, series in domain.series.items()
    }
    return replace(domain, symbols={**domain.symbols, **states}, series={})


def check_params(replay: Replay) -> None:
    name = replay.flat.name
    if not replay.ranged:
        raise InputError(
            f"'{name}' has no param to fit: give those that the sensors depend on a range, as in `param k = "
            "1 in 0..5`"
        )
    if len(replay.ranged) > MAX_PARAMS:
        raise InputError(f"'{name}' has {len(replay.ranged):,} params to fit, and the limit is {MAX_PARAMS}")
    if vectors := [param.name.partition("[")[0] for param in replay.ranged if "[" in param.name]:
        raise InputError(
            f"the vector '{vectors[0]}' cannot be fitted: declare each element as a param of its own"
        )


class Calibration:
    """From many starts on short segments, and then from the best few on long ones."""

    def __init__(self, domain: Domain, log: Log, effort: float) -> None:
        self.domain, self.log, self.effort, self.meter = domain, log, effort, Meter()
        self.tried: list[tuple[float, Point]] = []

    def run(self) -> Plan[Calibrated]:
        starts = _first_values(Replay(self.domain, self.log), max(round(_STARTS * self.effort), 1))
        return self._try(starts, [])

    def _side_by_side(self, works: Sequence[Callable[[Replay], Any]]) -> Batch[list[Any]]:
        return Batch([partial(_metered, work, self.domain, self.log) for work in works], self.meter.counted)

    def _try(self, waiting: list[Floats], latest: list[tuple[float, Point]]) -> Plan[Calibrated]:
        self.tried = sorted(self.tried + latest, key=lambda pair: pair[0])
        if waiting and self.meter.work < self.effort * _WORK:
            batch = self._side_by_side([partial(_tried, values=v) for v in waiting[:_STARTS_AT_ONCE]])
            return after(batch, partial(self._try, waiting[_STARTS_AT_ONCE:]))
        return after(self._side_by_side([partial(_longest, first=self.tried[0][1])]), self._lengthen)

    def _lengthen(self, answers: list[tuple[int, float, float, Point]]) -> Plan[Calibrated]:
        ((length, work, *best),) = answers
        # Each of the others is fitted twice, at about the cost of the first.
        affordable = max(int((2 * self.effort * _WORK - self.meter.work) / (2 * work)), 0)
        others = [point for _, point in self.tried[: min(_FINALISTS, affordable)]]
        works = [partial(way, point=p, length=length) for p in others for way in (_afresh, _lengthened)]
        return after(self._side_by_side(works), partial(self._finish, length, best))

    def _finish(self, length: int, first: Any, others: list[tuple[float, Point]]) -> Calibrated:
        return _polished(Replay(self.domain, self.log), min([first, *others], key=lambda p: p[0])[1], length)


def _metered(work: Callable[[Replay], Any], domain: Domain, log: Log) -> tuple[Any, Meter]:
    replay = Replay(domain, log)
    return work(replay), replay.playback.meter


def _shooting(replay: Replay, length: int | None = None) -> Shooting:
    return replay.shooting(Segments(replay.log, replay.log.spans, length or first_length(replay.log)))


def _scored(shooting: Shooting, point: Point) -> tuple[float, Point]:
    return fitted_error(shooting, point), point


def _tried(replay: Replay, values: Floats) -> tuple[float, Point]:
    short = _shooting(replay)
    return _scored(short, short.fit(replay.guess(short.segments, values), *_BRIEF))


def _longest(replay: Replay, first: Point) -> tuple[int, float, float, Point]:
    """The longest segments that it can bear, the work of getting there, and its fit on them."""
    short = _shooting(replay)
    long, point = lengthened(
        replay.shooting, short, short.fit(first, *_CLOSE), replay.log.rows, while_useful=True
    )
    return long.segments.length, replay.playback.meter.work, *_scored(long, point)


def _afresh(replay: Replay, point: Point, length: int) -> tuple[float, Point]:
    """Starts that were fitted one by one can hold a model in a poor minimum, so this begins without them."""
    long = _shooting(replay, length)
    return _scored(long, long.fit(replay.guess(long.segments, point.values), *_FAIR))


def _lengthened(replay: Replay, point: Point, length: int) -> tuple[float, Point]:
    return _scored(*lengthened(replay.shooting, _shooting(replay), point, length))


def _polished(replay: Replay, best: Point, length: int) -> Calibrated:
    long = _shooting(replay, length)
    point = long.fit(best, *_FINAL)
    if not np.isfinite(long.trace(point)[0]).all():
        raise InputError(
            f"'{replay.flat.name}' blows up or is undefined on this log, for all params that were tried: "
            "guard its roots and "
            "divisions, as in sqrt(max(x, 0)), or give it more `substeps`"
        )
    tested = held_out(replay.shooting, long, point)
    return Calibrated(_shooting(replay, length), anchored(replay.shooting, long, point), tested)


def with_fitted(domain: Domain, replay: Replay, point: Point) -> Domain:
    """With the fitted params, and the state in which the log starts."""
    declared = dict(domain.symbols)
    for symbol, value in [
        *zip(replay.ranged, point.values, strict=False),
        *zip(replay.states, point.starts[0], strict=True),
    ]:
        own = declared.get(symbol.name)
        # An initial value that is a draw or a formula is the user's choice of scenario.
        if own and (own.role == "param" or (own.value and own.value.op == "const" and not own.integer)):
            declared[own.name] = replace(
                own, value=const(np.clip(rounded(value), *own.bounds or (-np.inf, np.inf)))
            )
    return replace(domain, symbols=declared)


def _first_values(replay: Replay, count: int) -> list[Floats]:
    lows, highs = replay.lows, replay.highs
    # A Latin hypercube: each param meets every part of its range.
    shares = (np.random.default_rng(0).random((count, len(lows))).argsort(axis=0) + 0.5) / count
    is_wide = (lows >= 0) & (highs > _WIDE * lows)
    least = np.where(is_wide, np.maximum(lows, highs / _WIDE**3), 1.0)
    spread = np.where(
        is_wide, least * (np.where(is_wide, highs, 1.0) / least) ** shares, lows + shares * (highs - lows)
    )
    spread[:, len(replay.ranged) :] = 0
    return [replay.values, *spread]
