"""From samples at any times to runs of even steps. Whatever is moved, filled or dropped is noted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.logs.recording import Recording, Rows
from autoaxiom.runtime.machine import Floats

MAX_STEPS = 1_000_000
MAX_RUNS = 1000
LEAST_RUN = 8
# So many steps without any sample end a run.
_LONG_GAP = 10
# A sample within this share of a step from the grid counts as on it.
_SLACK = 0.1
_LARGEST = 1e15
_NOTES = {
    "untimed": "dropped {:,} samples that have no time",
    "unordered": "put {:,} samples in order of time",
    "repeated": "kept the last sample where a time was repeated, and dropped {:,}",
    "held": "held a control or an input at its last value through {:,} gaps",
    "missing": "{:,} readings are missing, and are left out of the errors",
    "early": "dropped {:,} rows from before every control and input had a value",
    "short": f"dropped {{:,}} stretches that lack a column, or have fewer than {LEAST_RUN} steps",
}


class Signal(NamedTuple):
    times: Floats
    values: Floats


def on_a_grid(
    recording: Recording, drivers: Sequence[str], sensors: Sequence[str], step: float | None
) -> Log:
    """A sensor is interpolated, and a driver is held until its next sample and averaged over each step."""
    counts, notes, file = Counter[str](), list(recording.notes), recording.file
    runs: dict[tuple[int, int], dict[str, Signal]] = {}
    restarts = np.full(len(recording.times), -1)
    for name in (*drivers, *sensors):
        values, assumed = recording.values(name)
        if np.nanmax(np.abs(values)) > _LARGEST:
            raise InputError(
                f"'{name}' in {file} holds a number beyond {_LARGEST:g}: blank it, or change its unit"
            )
        notes += assumed
        counts["held"] += int(np.isnan(values).sum()) * (name in drivers)
        rows = recording.sources[name].rows
        for key, own in _by_run(recording, rows, counts):
            restarts[rows[own]] = key[1]
            runs.setdefault(key, {})[name] = _tidy(recording.times[rows[own]], values[own], counts)
    gaps = np.concatenate(
        [[], *(np.diff(run[n].times) for run in runs.values() for n in sensors if n in run)]
    )
    if not gaps.size:
        raise InputError(
            f"{file} has no two readings at different times; name its column of times with --time"
        )
    usual = float(np.quantile(gaps, 0.5, method="lower"))
    usual = float(f"{gaps[np.abs(gaps - usual) < usual / 2].mean():.6g}")
    dt, columns, spans = step or usual, {name: list[Floats]() for name in (*drivers, *sensors)}, [(0, 0)]
    places, is_even = np.full(len(restarts), np.nan), True
    for (label, restart), run in runs.items():
        rows = np.flatnonzero((recording.runs == label) & (restarts == restart))
        rows = rows[np.argsort(recording.times[rows], kind="stable")]
        for own in np.split(
            rows, np.flatnonzero(np.diff(recording.times[rows]) > _LONG_GAP * max(dt, usual)) + 1
        ):
            stretch = _stretch(
                run, recording.times[own], drivers, sensors, dt, usual, MAX_STEPS - spans[-1][1]
            )
            if stretch is None:
                counts["short"] += 1
                continue
            for name, values in stretch.columns.items():
                columns[name].append(values)
            counts["early"] += int(np.isnan(stretch.places).sum())
            places[own], is_even = spans[-1][1] + stretch.places, is_even and stretch.is_even
            spans.append((spans[-1][1], spans[-1][1] + len(stretch.columns[sensors[0]])))
            if len(spans) > MAX_RUNS + 1:
                raise InputError(
                    f"{file} falls into more than {MAX_RUNS:,} runs; use part of it, or a longer step"
                )
    joined = {name: np.concatenate([[], *parts]) for name, parts in columns.items()}
    if not all(np.isfinite(joined[name]).any() for name in sensors):
        raise InputError(
            f"{file} has no stretch of {LEAST_RUN} steps of {dt:g} in which every column has values"
        )
    counts["missing"] = sum(int(np.isnan(joined[name]).sum()) for name in sensors)
    notes += (_NOTES[what].format(count) for what, count in counts.items() if count)
    notes += [f"resampled to even steps of {dt:g} {recording.unit or ''}".strip()] * (not is_even)
    notes += [f"the log holds {len(spans) - 1:,} runs, each with a start of its own"] * (len(spans) > 2)
    driven, read = ({name: joined[name] for name in names} for names in (drivers, sensors))
    return Log(driven, read, spans[1:], dt, recording.unit, _file_rows(recording, sensors, places), notes)


def _by_run(recording: Recording, rows: Rows, counts: Counter[str]) -> list[tuple[tuple[int, int], Rows]]:
    """Indices into `rows`, for each labelled run and each time that its clock starts again."""
    timed = np.flatnonzero(np.isfinite(recording.times[rows]))
    counts["untimed"] += len(rows) - len(timed)
    timed = timed[np.argsort(recording.runs[rows[timed]], kind="stable")]
    found = []
    for own in (
        np.split(timed, np.flatnonzero(np.diff(recording.runs[rows[timed]])) + 1) if timed.size else ()
    ):
        times = recording.times[rows[own]]
        # A clock starts again if it falls back over a good many samples, to times that it has shown.
        edges = np.flatnonzero(np.diff(times) < 0) + 1
        pieces = np.split(times, edges)
        is_restarted = min(map(len, pieces)) >= LEAST_RUN and all(
            after[0] <= before[-LEAST_RUN] and before[0] <= after[LEAST_RUN - 1]
            for before, after in pairwise(pieces)
        )
        label = int(recording.runs[rows[own[0]]])
        found += [
            ((label, index), part) for index, part in enumerate(np.split(own, edges if is_restarted else []))
        ]
    if len(found) > MAX_RUNS:
        raise InputError(f"{recording.file} has more than {MAX_RUNS:,} runs; use part of it")
    return found


def _tidy(times: Floats, values: Floats, counts: Counter[str]) -> Signal:
    times, values = times[np.isfinite(values)], values[np.isfinite(values)]
    counts["unordered"] += int((np.diff(times) < 0).sum())
    order = np.argsort(times, kind="stable")
    kept = order[np.diff(times[order], append=np.inf) > 0]
    counts["repeated"] += len(order) - len(kept)
    return Signal(times[kept], values[kept])


class _Stretch(NamedTuple):
    columns: dict[str, Floats]
    places: Floats
    is_even: bool


def _stretch(
    run: Mapping[str, Signal],
    times: Floats,
    drivers: Sequence[str],
    sensors: Sequence[str],
    dt: float,
    usual: float,
    room: int,
) -> _Stretch | None:
    """The grid over `times`, which are in order. It starts once every driver has a value."""
    if any(name not in run or not run[name].times.size for name in (*drivers, *sensors)):
        return None
    known = np.unique(times[times >= max((run[name].times[0] for name in drivers), default=-np.inf)])
    if len(known) < 2:
        return None
    if (known[-1] - known[0]) / dt > room:
        raise InputError(f"at a step of {dt:g} the log has more than {MAX_STEPS:,} steps; use part of it")
    # Times that were rounded, or that jitter a little, keep their values.
    strides = np.diff(known) / dt
    is_even = bool((np.abs(strides - strides.round()) < _SLACK).all() and strides.min() > _SLACK)
    steps = np.concatenate([[0], np.cumsum(strides.round() if is_even else strides)])
    grid = np.arange(int(steps[-1] + _SLACK) + 1, dtype=np.float64)
    if len(grid) < LEAST_RUN:
        return None

    def placed(moments: Floats) -> Floats:
        beyond = (np.minimum(moments - known[0], 0) + np.maximum(moments - known[-1], 0)) / dt
        return np.asarray(np.interp(moments, known, steps) + beyond)

    columns = {}
    for name in (*drivers, *sensors):
        own, values = run[name]
        first, last = np.searchsorted(own, [known[0], known[-1]], side="right")
        near = slice(max(first - 1, 0), last + 1)
        at, values = placed(own[near]), values[near]
        reach = _SLACK if is_even and usual < 1.5 * dt else max(usual / dt, 1) / 2 + _SLACK
        columns[name] = _held(at, values, grid) if name in drivers else _read(at, values, grid, reach)
    places = placed(times)
    return _Stretch(columns, np.where(places > -1, places.clip(0, grid[-1]), np.nan), is_even)


def _held(at: Floats, values: Floats, grid: Floats) -> Floats:
    """The mean over each step, which is the value itself where it does not change within the step."""
    first, last = (np.searchsorted(at, grid + end, side="right") - 1 for end in (1e-9, 1 - 1e-9))
    edges = np.append(at, max(at[-1], grid[-1]) + 1)
    areas = np.concatenate([[0], np.cumsum(values * np.diff(edges))])
    means = np.interp(grid + 1, edges, areas) - np.interp(grid, edges, areas)
    changes = np.cumsum(np.diff(values, prepend=values[0]) != 0)
    return np.where(changes[first] == changes[last], values[first], means)


def _read(at: Floats, values: Floats, grid: Floats, reach: float) -> Floats:
    """A step with no sample within `reach` has no reading."""
    after = np.searchsorted(at, grid).clip(0, len(at) - 1)
    distance = np.minimum(np.abs(at[after] - grid), np.abs(at[(after - 1).clip(0)] - grid))
    return np.where(distance <= reach, np.interp(grid, at, values), np.nan)


def _file_rows(recording: Recording, sensors: Sequence[str], places: Floats) -> Floats:
    """A long table's rows are those of its first sensor."""
    return places[recording.sources[sensors[0]].rows]
