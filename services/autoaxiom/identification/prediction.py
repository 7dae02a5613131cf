"""`predict DOMAIN LOG`: a free run beside the log, and how often the log breaks what proofs assume."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from warnings import catch_warnings

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.identification.fitting.replay import Replay, flat_plant, is_exogenous
from autoaxiom.identification.fitting.shooting import Point, Segments
from autoaxiom.identification.fitting.validation import first_length, warmed_up
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.logs.recording import Recording
from autoaxiom.identification.logs.resampling import on_a_grid
from autoaxiom.identification.logs.times import SECONDS
from autoaxiom.identification.names import column_of
from autoaxiom.identification.result import Breach, Prediction, listed
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import Expr, call, distinct, sym, symbols
from autoaxiom.language.printer import show, show_number
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate
from autoaxiom.system.cautions import OUTSIDE_LOG

_ITERATIONS = 15
# The noise and the disturbance are checked on at most this many rows.
_CHECKED_ROWS = 20_000
# A reading may miss by this share of its sensor's spread even in a model without noise, since logs are
# rounded.
_ROUNDING = 1e-3
# A proof is called stale once this share of the rows breaks one assumption.
STALE = 0.05


def roles(domain: Domain, recording: Recording) -> tuple[dict[str, str], dict[str, str]]:
    """The column of each symbol that the log drives, and of each that it is compared with."""
    flat = flat_plant(domain)
    declared = flat.with_role("control", "state", "aux", "hidden")
    found = {each.name: column for each in declared if (column := column_of(each, recording.sources))}
    drivers = {n: column for n, column in found.items() if n in flat.controls or is_exogenous(flat, n)}
    return drivers, {name: column for name, column in found.items() if name not in drivers}


def log_for(
    domain: Domain, recording: Recording, drivers: Mapping[str, str], sensors: Mapping[str, str]
) -> Log:
    """At the domain's step, with its symbols' names."""
    dt, unit = (domain.horizon.dt, domain.horizon.unit) if domain.horizon else (None, None)
    step = dt if recording.is_timed else None
    if step and unit in SECONDS and recording.unit in SECONDS:
        step *= SECONDS[str(unit)] / SECONDS[str(recording.unit)]
    log = on_a_grid(recording, list(drivers.values()), list(sensors.values()), step)
    return replace(
        log,
        drivers={name: log.drivers[column] for name, column in drivers.items()},
        sensors={name: log.sensors[column] for name, column in sensors.items()},
    )


def predict(domain: Domain, recording: Recording, warmup: int) -> Prediction:
    drivers, sensors = roles(domain, recording)
    if not sensors:
        names = ", ".join(each.name for each in domain.with_role("state", "aux")) or "none"
        raise InputError(
            f"{recording.file} has no column for a sensor of '{domain.name}', which are: {names}"
        )
    log = log_for(domain, recording, drivers, sensors)
    with (
        np.errstate(all="ignore"),
        catch_warnings(action="ignore"),
    ):  # a forecast may have no readings to compare
        replay = Replay(domain, log)
        warm = _warm_steps(log, warmup)
        is_free = np.concatenate(
            [np.arange(stop - start) >= n for (start, stop), n in zip(log.runs, warm, strict=True)]
        )
        if not is_free.any():
            raise InputError(f"{recording.file} has no rows after the {warmup} of warm-up; lower --warmup")
        predicted = _free_run(replay, warm)
        errors = np.where(np.isfinite(predicted), predicted - log.observed, np.inf)[is_free]
        rmse = np.sqrt(np.nanmean(np.square(errors), axis=0))
        spreads = np.nanstd(log.observed[is_free], axis=0)
        breaches = [*_broken_conditions(replay), *_unexplained(replay)]
    warnings = [
        f"{each.share:.1%} of the rows break “{each.assumption}”: a proof on this model may no longer hold"
        for each in breaches
        if each.share >= STALE
    ]
    if not np.isfinite(predicted).all():
        step = int(np.argmin(np.isfinite(predicted).all(axis=1)))
        warnings.append(
            f"the model blows up or is undefined at step {step:,}, and predicts nothing for that run after it"
        )

    def by_file_row(table: Floats) -> dict[str, list[float | None]]:
        rows = (np.interp(log.places, np.arange(log.rows), column) for column in table.T)
        return dict(zip(sensors.values(), map(listed, rows), strict=True))

    return Prediction(
        domain=domain.name,
        warmup=warmup,
        time=listed(log.places * log.dt),
        unit=log.unit,
        observed=by_file_row(log.observed),
        predicted=by_file_row(predicted),
        rmse=dict(zip(sensors.values(), listed(rmse), strict=True)),
        spread=dict(zip(sensors.values(), listed(spreads), strict=True)),
        breaches=breaches,
        warnings=warnings,
        notes=list(log.notes),
    )


def _warm_steps(log: Log, warmup: int) -> list[int]:
    """For each run, the steps that its first rows in the file cover."""
    places, counts = np.sort(log.places[np.isfinite(log.places)]), []
    for start, stop in log.runs:
        first, last = np.searchsorted(places, [start, stop])
        own = places[first:last][:warmup]
        counts.append(int(own[-1]) + 1 - start if own.size else 0)
    return counts


def _free_run(replay: Replay, warm: Sequence[int]) -> Floats:
    """[row, sensor]. Of the readings, only those of each run's first steps are used."""
    log = replay.log
    starts = np.tile(replay.stated_start(), (len(log.runs), 1))
    if min(warm):
        spans = [(start, start + steps) for (start, _), steps in zip(log.runs, warm, strict=True)]
        is_warm = Segments(log, spans, log.rows).by_row(np.ones((len(spans), max(warm), 1)))[:, 0]
        if all(np.isfinite(y * is_warm).any() for y in log.sensors.values()):
            blind = replace(log, sensors={name: y * is_warm for name, y in log.sensors.items()})
            starts = _warmed_up(replay.on(blind), Segments(blind, spans, log.rows))
    predicted = []
    for run, start in zip(
        log.runs, starts, strict=True
    ):  # one at a time, since their lengths may differ widely
        shooting = replay.shooting(Segments(log, [run], log.rows))
        predicted.append(replay.playback.run(replay.values[None], start[None, None], shooting.feed)[0, 0])
    return np.concatenate(predicted)


def _warmed_up(replay: Replay, segments: Segments) -> Floats:
    calm = {state.name: 0.0 for state in replay.states if replay.is_disturbance(state.name)}
    return warmed_up(replay.shooting(segments, calm), replay.guess(segments, replay.values)).starts


def _broken_conditions(replay: Replay) -> Iterator[Breach]:
    """The ranges and red lines that the log's own columns decide."""
    flat, log = replay.flat, replay.log
    known: dict[str, Floats | float] = {**flat.stated_values, **log.drivers, **log.sensors}
    known |= {state: log.observed[:, index] for state, index in replay.measured.items()}
    conditions: dict[str, Expr] = {}
    for name in dict.fromkeys((*log.drivers, *log.sensors, *replay.measured)):
        if bounds := flat.symbols[name].bounds:
            inside = call("and", call(">=", sym(name), bounds[0]), call("<=", sym(name), bounds[1]))
            conditions[f"{name} in {'..'.join(map(show_number, bounds))}"] = inside
    conditions |= {f"always({show(line)})": line for line in flat.always}
    if metric := flat.metrics.get(OUTSIDE_LOG):
        conditions["the sensors stay where the model's own log had them"] = call("==", metric.expr, 0)
    for text, condition in conditions.items():
        if {*symbols(condition)} <= {*known} and all(node.op != "next" for node in distinct(condition)):
            (holds,) = evaluate([condition], known)
            yield Breach(assumption=text, rows=int((holds == 0).sum()), of=int(np.isfinite(holds).sum()))


def _unexplained(replay: Replay) -> Iterator[Breach]:
    """Readings that no start, param, draw or disturbance within its range accounts for, over a short
    window.
    """
    log = replay.log
    segments = Segments(log, log.sample(_CHECKED_ROWS), first_length(log))
    shooting = replay.shooting(segments)
    point = shooting.settle(replay.guess(segments, replay.values), _ITERATIONS)
    centre = shooting.trace(point)[0]
    below, above = centre - _ROUNDING * log.spreads, centre + _ROUNDING * log.spreads
    for index, ends in enumerate(zip(replay.lows, replay.highs, strict=True)):
        values = np.tile(point.values, (2, 1))
        values[:, index] = ends
        shifts = np.nan_to_num([shooting.trace(Point(each, point.starts))[0] - centre for each in values])
        below, above = below + shifts.min(axis=0, initial=0), above + shifts.max(axis=0, initial=0)
    broken = segments.seen & ~((below <= segments.observed) & (segments.observed <= above))
    for name, rows, seen in zip(
        log.sensors, broken.sum(axis=(0, 1)), segments.seen.sum(axis=(0, 1)), strict=True
    ):
        yield Breach(
            assumption=f"{name} follows the model, within its uncertainty", rows=int(rows), of=int(seen)
        )
