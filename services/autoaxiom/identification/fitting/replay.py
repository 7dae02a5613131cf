"""Any domain, made ready to run against a log whose columns have the names of its symbols."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.identification.fitting.playback import Playback
from autoaxiom.identification.fitting.shooting import Point, Segments, Shooting, Unknowns
from autoaxiom.identification.logs.log import Log
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import Expr, call, const, sym, symbols
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate

MAX_STATES = 100
# The param `NAME_lead`, if no rule reads it, is the share of the next row's NAME that a step of the log felt.
LEAD = "_lead"
# An unbounded draw is taken to reach this many standard deviations.
_REACH = 4
# Each draw as its mean at z = 0, and as the ends of its reach at z = -1 and 1.
_DRAWS: dict[str, Callable[..., Expr]] = {
    "normal": lambda z, mean, deviation: mean + z * deviation * _REACH,
    "uniform": lambda z, low, high: (low + high + z * (high - low)) / 2,
    "poisson": lambda z, rate: call("max", rate + z * call("sqrt", rate) * _REACH, 0),
    "exponential": lambda z, rate: call("max", z * _REACH + 1, 0) / rate,
    "bernoulli": lambda z, chance: call("clamp", chance + z, 0, 1),
}


def flat_plant(domain: Domain) -> Domain:
    if domain.plant:
        raise InputError(
            f"'{domain.name}' runs on the plant '{domain.plant}', which cannot be set to a log's state: "
            "only a domain whose file holds its equations can run against a log"
        )
    return flatten(domain, Law(dict.fromkeys(domain.controls, const(0))))


def sources_of(flat: Domain, name: str, stops: Collection[str] = ()) -> set[str]:
    """All that a symbol depends on, now or earlier, without looking behind the `stops`."""
    found, waiting = set(), [name]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            if each not in stops:
                waiting += symbols(*(part[each] for part in (flat.rules, flat.nexts) if each in part))
    return found


def is_exogenous(flat: Domain, name: str) -> bool:
    """Whether only chance or a recording moves it, so that the file has no model of it."""
    others = sources_of(flat, name) - {name}
    if name in flat.series or not others:
        return name in flat.series or name not in flat.nexts
    is_drawn = any(flat.rules[n].op in DISTRIBUTIONS for n in (name, *others) if n in flat.rules)
    return is_drawn and not any(n in flat.nexts or n in flat.controls or n in flat.series for n in others)


class Replay:
    """Its params are those with ranges, and then one for each draw, which is at its mean unless told."""

    def __init__(self, domain: Domain, log: Log) -> None:
        self.domain, self.flat, self.log = domain, flat_plant(domain), log
        flat, self.columns = self.flat, self._columns()
        needed = set().union(*(sources_of(flat, sensor, self.columns) for sensor in log.sensors)) - {
            *self.columns
        }
        if missing := sorted(needed & {*flat.controls, *flat.series}):
            raise InputError(f"the log has no column for '{missing[0]}', which drives '{domain.name}'")
        self.ranged = [each for each in flat.with_role("param") if each.bounds and each.name in needed]
        self.states = [each for each in flat.with_role("state", "hidden") if each.name in needed]
        if len(self.states) > MAX_STATES:
            raise InputError(
                f"'{domain.name}' has {len(self.states):,} states to set, and the limit is {MAX_STATES}"
            )
        exact = {
            n: const(v) for n, v in flat.stated_values.items() if n in needed and not flat.symbols[n].bounds
        }
        rules = {name: rule for name, rule in flat.rules.items() if name in needed}
        draws = {n: _DRAWS[r.op](sym(f"~{n}"), *r.args) for n, r in rules.items() if r.op in DISTRIBUTIONS}
        self.playback = Playback(
            exact | rules | draws,
            {state.name: flat.nexts.get(state.name, sym(state.name)) for state in self.states},
            list(map(sym, log.sensors)),
            [*(param.name for param in self.ranged), *(f"~{name}" for name in draws)],
        )
        self.values = np.array(
            [*(flat.stated_values[param.name] for param in self.ranged), *[0.0] * len(draws)]
        )
        bounds = np.array(
            [*(param.bounds for param in self.ranged), *[(-1, 1)] * len(draws)], dtype=np.float64
        )
        self.lows, self.highs = bounds.reshape(-1, 2).T
        self.measured = {
            state: index for index, name in enumerate(log.sensors) if (state := self._state_of(name))
        }

    def on(self, log: Log) -> Replay:
        """The same, beside other readings."""
        other = copy(self)
        other.log = log
        return other

    def is_disturbance(self, name: str) -> bool:
        """A state that only chance moves, about zero. Its best forecast is zero."""
        bounds = self.flat.symbols[name].bounds
        return (
            name in self.flat.nexts
            and bool(bounds and bounds[0] == -bounds[1])
            and is_exogenous(self.flat, name)
        )

    def shooting(self, segments: Segments, held: Mapping[str, Floats | float] = {}) -> Shooting:
        """Draws stay at their means, and the states in `held` start where it says. The log overrules the
        range of a state that it measures.
        """
        low, high = np.empty((2, len(segments.first), len(self.states)))
        scales = []
        for index, (state, start) in enumerate(zip(self.states, self.stated_start(), strict=True)):
            is_measured = state.name in self.measured
            ends = (-np.inf, np.inf) if is_measured or not state.bounds else state.bounds
            low[:, index], high[:, index] = (held[state.name],) * 2 if state.name in held else ends
            spread = self.log.spreads[self.measured[state.name]] if is_measured else (ends[1] - ends[0]) / 6
            scales.append(spread if 0 < spread < np.inf else abs(start) or 1.0)
        is_draw = np.arange(len(self.values)) >= len(self.ranged)
        sizes = np.maximum(np.abs(self.values), (self.highs - self.lows) / 100) + 1e-300
        params = Unknowns(sizes, np.where(is_draw, 0, self.lows), np.where(is_draw, 0, self.highs))
        return Shooting(
            self.playback,
            segments,
            self.columns,
            params,
            Unknowns(np.array(scales), low, high, (low + high) / 2),
        )

    def stated_start(self) -> Floats:
        """The states' initial values, with any draw at its mean."""
        starts = [state.value or const(0) for state in self.states]
        means = [_DRAWS[x.op](const(0), *x.args) if x.op in DISTRIBUTIONS else x for x in starts]
        return np.nan_to_num(evaluate(means, self.flat.stated_values)[:, 0])

    def guess(self, segments: Segments, values: Floats) -> Point:
        """Measured states start at their readings, and the others where a run from the stated start has
        them.
        """
        whole = Segments(self.log, segments.spans, self.log.rows)
        runs = self.shooting(whole).trace(Point(values, self._measured(self.stated_start(), whole.first)))[1]
        starts, states = whole.by_row(runs)[segments.first], self.shooting(segments).states
        starts = np.where(np.isfinite(starts), starts, self.stated_start())
        return Point(values, self._measured(starts, segments.first).clip(states.low, states.high))

    def _measured(self, starts: Floats, rows: Sequence[int] | np.ndarray) -> Floats:
        starts = np.broadcast_to(starts, (len(rows), len(self.states))).copy()
        for index, state in enumerate(self.states):
            if state.name in self.measured:
                starts[:, index] = self.log.filled[rows, self.measured[state.name]]
        return starts

    def _state_of(self, sensor: str) -> str | None:
        """The state that a sensor shows as it is, apart from noise and saturation."""
        names, waiting, shown = {state.name for state in self.states}, [sym(sensor)], set()
        while waiting:
            node = waiting.pop()
            if node.name in names:
                shown.add(node.name)
            elif node.name in self.flat.rules and node.name not in self.columns:
                waiting.append(self.flat.rules[node.name])
            elif node.op in ("+", "min", "max", "clamp"):
                waiting += node.args
        return shown.pop() if len(shown) == 1 else None

    def _columns(self) -> dict[str, Floats]:
        """The log's drivers, and the states that only pass one on, as those of a dead time do."""
        flat, log = self.flat, self.log
        columns = {"t": log.clock * (flat.horizon.dt if flat.horizon else 1)}
        read = set(symbols(*flat.rules.values(), *flat.nexts.values()))
        for name, values in log.drivers.items():
            lead = 0.0 if name + LEAD in read else flat.stated_values.get(name + LEAD, 0.0)
            columns[name] = values + lead * (log.following(values) - values)
        while passing := {n: x.name for n, x in flat.nexts.items() if x.name in columns and n not in columns}:
            if not (passing := {n: source for n, source in passing.items() if n not in log.sensors}):
                break
            columns |= {name: log.earlier(columns[source], 1) for name, source in passing.items()}
        return columns
