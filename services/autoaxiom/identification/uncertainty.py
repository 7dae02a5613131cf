"""What a model does not know, written into its domain so that proofs and `--robust` cover it."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from autoaxiom.identification.fitting.replay import Replay
from autoaxiom.identification.fitting.shooting import Point, Segments, Shooting
from autoaxiom.identification.fitting.validation import first_length, fitted_error
from autoaxiom.identification.logs.log import Log, Span, autocorrelation, correlation_rows
from autoaxiom.identification.names import Names
from autoaxiom.identification.writing import MARGIN, outward, rounded
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Metric, Symbol
from autoaxiom.language.ir import Expr, call, const, substitute, sym
from autoaxiom.runtime.machine import Floats
from autoaxiom.system.cautions import OUTSIDE_LOG

# A param's range reaches this many standard errors, and at most this share of its value, so that it keeps
# its sign.
_ERRORS, _MOST_SHARE = 3.0, 0.5
# A bound covers this share of what the log showed, times a margin.
_NOISE_COVERED, _LOAD_COVERED, _SAFETY = 0.999, 0.98, 1.25
# No log is long enough to rule out a disturbance of this share of the drivers' effect, or noise of this share
# of a sensor's spread.
_LEAST_LOAD, _LEAST_NOISE = 0.05, 1e-4
# A disturbance lasts between so many windows.
_LASTING = (4.0, 50.0)
# Windows are halved while that leaves at most this share of the noise, and so many rows for each free state.
_WHITER, _ROWS_FOR_A_STATE = 0.85, 4
_ITERATIONS = 15


class Doubt(NamedTuple):
    stderr: Floats
    reach: Floats  # half of the range


def doubts(shooting: Shooting, point: Point) -> Doubt:
    """Standard errors count only independent rows. Params are drawn one by one, so a range also stops where
    that param alone would double the squared error: wider ones hold only together.
    """
    linear, segments = shooting.linearise(point), shooting.segments
    left = linear.residuals.reshape(segments.seen.shape)[segments.inside]
    total, rows = float(np.square(left).sum()), sum(len(each) / correlation_rows(each) for each in left.T)
    stderr = np.sqrt(np.abs(np.diag(linear.inverse)) * total / rows) * shooting.params.scale
    alone = np.sqrt(total / (np.square(linear.slopes).sum(axis=1) + 1e-300)) * shooting.params.scale
    return Doubt(stderr, np.minimum(_ERRORS * stderr, alone))


def with_ranges(domain: Domain, reaches: Mapping[str, float]) -> Domain:
    """A range that the param had is only ever narrowed."""
    declared = dict(domain.symbols)
    for name, reach in reaches.items():
        value, known = domain.stated_values[name], declared[name].bounds
        reach = max(reach if known else min(reach, _MOST_SHARE * abs(value)), 1e-5 * abs(value), 1e-300)
        places = 1 - math.floor(math.log10(reach))
        low, high = round(value - reach, places), round(value + reach, places)
        declared[name] = replace(
            declared[name], bounds=(max(low, known[0]), min(high, known[1])) if known else (low, high)
        )
    return replace(domain, symbols=declared)


def with_residuals(
    domain: Domain, log: Log, spans: Sequence[Span], path: Mapping[str, Floats]
) -> tuple[Domain, dict[str, str]]:
    """The domain with noise and a disturbance for each sensor, and the name of each sensor's true value.

    Each short window of the log gets the constant disturbance that explains it best. The rest is noise.
    """
    names, plain = Names([*domain.symbols, *domain.rules]), Replay(domain, log)
    chains = {s: _chain(domain, x) for x, index in plain.measured.items() for s in [list(log.sensors)[index]]}
    pushed = {each[-1]: sensor for sensor, each in chains.items() if each[-1] in domain.updates}
    loads = {x: names.fresh(f"{sensor}_disturbance") for x, sensor in pushed.items()}
    domain = replace(
        domain,
        symbols={**domain.symbols, **{load: Symbol(load, "hidden", const(0)) for load in loads.values()}},
        rates={x: rate + sym(loads[x]) if x in loads else rate for x, rate in domain.rates.items()},
        nexts={x: rule + sym(loads[x]) if x in loads else rule for x, rule in domain.nexts.items()},
    )
    replay = Replay(domain, log)
    states = replay.playback.states
    is_chained = len(chains) == len(log.sensors)
    free = {*loads.values(), *chain(*chains.values())} if is_chained else {*states}
    windows = partial(_windows, replay, spans, path, free, loads)
    shooting, point, noise = windows(first_length(log))
    # What a shorter window takes out of the noise was a disturbance, which moves that quickly.
    while loads and (length := shooting.segments.length // 2) >= _ROWS_FOR_A_STATE * len(free) / len(
        log.sensors
    ):
        if (shorter := windows(length))[2] > _WHITER * noise:
            break
        shooting, point, noise = shorter
    segments = shooting.segments
    for load in loads.values():
        index = states.index(load)
        least = _LEAST_LOAD * _authority(shooting, point, index)
        domain = _with_drift(domain, load, point.starts[:, index], least, segments.length, names)
    left = (
        shooting.residuals(point.values[None], point.starts[None]).reshape(segments.seen.shape)
        / segments.weights
    )
    truths = {}
    for index, sensor in enumerate(log.sensors):
        errors = left[:, :, index][segments.seen[:, :, index]]
        domain, truths[sensor] = _with_noise(domain, sensor, errors, log, names)
    return domain, truths


def _windows(
    replay: Replay,
    spans: Sequence[Span],
    path: Mapping[str, Floats],
    free: Collection[str],
    loads: Mapping[str, str],
    length: int,
) -> tuple[Shooting, Point, float]:
    """Windows whose `free` states are fitted, while the others follow the `path`, and the noise left."""
    log, states, flat = replay.log, replay.playback.states, replay.flat
    segments = Segments(log, spans, length)
    starts = replay.guess(segments, replay.values).starts
    for index, x in enumerate(states):
        starts[:, index] = np.nan_to_num(path[x][segments.first]) if x in path else starts[:, index]
    shooting = replay.shooting(segments, {x: starts[:, i] for i, x in enumerate(states) if x not in free})
    sizes = shooting.states.scale
    for x, load in loads.items():
        per_step = flat.horizon.dt if x in replay.domain.rates and flat.horizon else 1
        sizes[states.index(load)] = sizes[states.index(x)] / (log.memory * per_step)
    point = shooting.settle(Point(replay.values, starts), _ITERATIONS)
    freedom = max(1 - len(free) * len(starts) / segments.seen.sum(), 1e-9)
    return shooting, point, fitted_error(shooting, point) / math.sqrt(freedom)


def has_chance(domain: Domain) -> bool:
    return any(rule.op in DISTRIBUTIONS for rule in domain.rules.values())


def with_wandering_inputs(domain: Domain, log: Log) -> Domain:
    """An input without a rule becomes a bounded random walk, with its column's mean and memory."""
    names = Names([*domain.symbols, *domain.rules])
    declared, rules, nexts = dict(domain.symbols), dict(domain.rules), dict(domain.nexts)
    for name, values in log.drivers.items():
        if name in declared and declared[name].role == "state" and name not in domain.updates:
            bounds = declared[name].bounds or outward(values.min(), values.max())
            pull, step = 1 - float(autocorrelation(values)[1]), names.fresh(f"{name}_step")
            rules[step] = call("normal", 0, rounded(values.std() * math.sqrt(pull * (2 - pull)), 2))
            moved = (
                sym(name) + const(rounded(pull, 2)) * (const(rounded(values.mean())) - sym(name)) + sym(step)
            )
            nexts[name] = call("clamp", moved, *bounds)
    return replace(domain, symbols=declared, rules=rules, nexts=nexts)


def with_the_logs_range(domain: Domain, log: Log) -> Domain:
    """A metric of how much of a run the log cannot vouch for. A result reports it."""
    beyond = []
    for name, values in log.sensors.items():
        low, high = outward(float(np.nanmin(values)), float(np.nanmax(values)))
        beyond += [call("<", sym(name), low), call(">", sym(name), high)]
    share = call("if", reduce(lambda a, b: call("or", a, b), beyond), 1, 0)
    if any(name not in domain.symbols for name in log.sensors):  # an element of a vector
        return domain
    return replace(domain, metrics={**domain.metrics, OUTSIDE_LOG: Metric("average", share)})


def _chain(domain: Domain, state: str) -> list[str]:
    """A state, its speed and so on. A disturbance is a force, and so acts on the last."""
    found = [state]
    while (speed := _leading_symbol(domain.rates.get(found[-1]))) in domain.rates and speed not in found:
        found.append(speed)
    return found


def _leading_symbol(rate: Expr | None) -> str:
    while rate is not None and rate.op in ("+", "-") and rate.args[1].op != "sym":
        rate = rate.args[0]
    return rate.name if rate else ""


def _authority(shooting: Shooting, point: Point, load: int) -> float:
    """The disturbance that would move the sensors, within a window, as much as the drivers' changes do."""
    readings = shooting.playback.run(point.values[None], point.starts[None], shooting.feed)
    is_time = np.array([name == "t" for name in shooting.playback.driven], dtype=np.bool_)[:, None]
    still = np.where(is_time, shooting.feed, shooting.feed.mean(axis=(0, 2), keepdims=True))
    moved = (
        shooting.playback.run(point.values[None], point.starts[None], still) - readings
    ) * shooting.segments.weights
    slopes = shooting.linearise(point, params=False).by_start[:, load]
    return float(
        np.sqrt(np.nansum(moved**2) / (np.square(slopes).sum() + 1e-300)) * shooting.states.scale[load]
    )


def _with_drift(domain: Domain, load: str, found: Floats, least: float, window: int, names: Names) -> Domain:
    # A log that holds few swings of a disturbance has not seen its largest.
    unseen = 1 + math.sqrt(correlation_rows(found) / len(found))
    bound = rounded(max(_SAFETY * unseen * float(np.quantile(np.abs(found), _LOAD_COVERED)), least, 1e-12), 2)
    size = max(unseen * float(np.sqrt(np.mean(np.square(found.clip(-bound, bound))))), bound / 3)
    alike = float(np.clip(found[1:] @ found[:-1] / (found @ found + 1e-300), 1e-3, 0.999))
    fading = rounded(1 / (window * float(np.clip(-1 / math.log(alike), *_LASTING))), 2)
    step, stride, start = (
        names.fresh(f"{load}_step"),
        rounded(size * math.sqrt(6 * fading), 2),
        min(rounded(1.7 * size, 2), bound),
    )
    symbol = Symbol(
        load, "hidden", call("uniform", -start, start), (-bound, bound), about="slow, and not explained"
    )
    return replace(
        domain,
        symbols={**domain.symbols, load: symbol},
        rules={**domain.rules, step: call("uniform", -stride, stride)},
        nexts={
            **domain.nexts,
            load: call("clamp", const(rounded(1 - fading, 9)) * sym(load) + sym(step), -bound, bound),
        },
    )


def _with_noise(domain: Domain, sensor: str, errors: Floats, log: Log, names: Names) -> tuple[Domain, str]:
    """The sensor's name goes to its reading. The plant, its red lines and its metrics keep the true value."""
    if sensor not in domain.symbols:  # an element of a vector
        return domain, sensor
    values, old = log.sensors[sensor], domain.symbols[sensor]
    errors = np.append(errors, _LEAST_NOISE * log.spreads[list(log.sensors).index(sensor)])
    deviation = rounded(float(np.sqrt(np.mean(np.square(errors)))), 2)
    bound = rounded(max(_SAFETY * float(np.quantile(np.abs(errors), _NOISE_COVERED)), deviation), 2)
    noise, is_state = names.fresh(f"{sensor}_noise"), old.role != "aux"
    truth = names.fresh(f"{sensor}_true" if is_state else f"{sensor}_exact")

    def renamed(expr: Expr) -> Expr:
        return substitute(expr, {sensor: sym(truth)})

    def all_renamed(part: Mapping[str, Expr]) -> dict[str, Expr]:
        return {truth if name == sensor else name: renamed(rule) for name, rule in part.items()}

    low, high = old.bounds or outward(float(np.nanmin(values)), float(np.nanmax(values)), MARGIN)
    value = (
        old.value
        if old.value and old.value.op == "const"
        else const(np.clip(rounded(np.nanmedian(values)), low, high))
    )
    # A reading's range would be a red line that nobody asked for, and a hard one to prove.
    bounds = outward(low - bound, high + bound) if old.bounds and not is_state else None
    declared = {}
    for name, each in domain.symbols.items():
        if name == sensor and is_state:
            declared[truth] = replace(old, name=truth, role="hidden", about="")
        declared[name] = (
            replace(old, role="aux", value=value, bounds=bounds, integer=False) if name == sensor else each
        )
    reading = {
        noise: call("normal", 0, deviation),
        sensor: sym(truth) + call("clamp", sym(noise), -bound, bound),
    }
    changed = replace(
        domain,
        symbols=declared,
        rules=all_renamed(domain.rules) | reading,
        rates=all_renamed(domain.rates),
        nexts=all_renamed(domain.nexts),
        metrics={
            name: each and replace(each, expr=renamed(each.expr)) for name, each in domain.metrics.items()
        },
        **{
            part: tuple(map(renamed, getattr(domain, part)))
            for part in ("always", "monitors", "eventually", "until")
        },  # type: ignore[arg-type]
    )
    return changed, truth
