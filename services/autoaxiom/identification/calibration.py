"""`--model`: fitting the params of a user's own equations, within their ranges."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.identification.fitting.replay import Replay
from autoaxiom.identification.fitting.shooting import Point, Segments, Shooting
from autoaxiom.identification.fitting.validation import first_length, fitted_error, lengthened
from autoaxiom.identification.writing import rounded
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import const
from autoaxiom.runtime.machine import Floats

MAX_PARAMS = 50
_ROWS = 20_000
# Beside the stated values, this many others are tried briefly, and the best few are fitted in full.
_STARTS, _FINALISTS = 32, 6
# All these starts may do about this much work, in instructions on one lane.
_WORK = 5e10
# A range whose ends differ by this factor is sampled by its logarithm.
_WIDE = 10.0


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


def calibrated(replay: Replay, effort: float) -> tuple[Shooting, Point]:
    log, meter = replay.log, replay.playback.meter
    short = Segments(log, log.sample(_ROWS), first_length(log))
    shooting, tried = replay.shooting(short), list[Point]()
    for values in _first_values(replay, max(round(_STARTS * effort), 1)):
        if not tried or meter.work < effort * _WORK:
            tried.append(shooting.fit(replay.guess(short, values), 6, 1e-2))
    tried.sort(key=lambda point: fitted_error(shooting, point))
    best = lengthened(
        replay.shooting, shooting, shooting.fit(tried[0], 30, 1e-4), log.rows, while_useful=True
    )
    long, fits = best[0], [best[1]]
    for point in tried[:_FINALISTS]:
        if meter.work < 2 * effort * _WORK:
            # Starts that were fitted one by one can hold a model in a poor minimum, so also begin without
            # them.
            fits.append(long.fit(replay.guess(long.segments, point.values), 20, 1e-3))
            fits.append(lengthened(replay.shooting, shooting, point, long.segments.length)[1])
    point = long.fit(min(fits, key=lambda each: fitted_error(long, each)), 60, 1e-6)
    if not np.isfinite(long.trace(point)[0]).all():
        raise InputError(
            f"'{replay.flat.name}' blows up or is undefined on this log, for all params that were tried: "
            "guard its roots and "
            "divisions, as in sqrt(max(x, 0)), or give it more `substeps`"
        )
    return long, point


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
