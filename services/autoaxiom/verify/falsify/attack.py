"""The search for a crossing run, from a glance to a climb."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import sym
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate
from autoaxiom.runtime.tolerance import lenient, lenient_but_for_ties
from autoaxiom.runtime.trace import MOST_STEPS
from autoaxiom.verify.dynamics import Dynamics
from autoaxiom.verify.falsify.hostile import cuts, hostile, variations
from autoaxiom.verify.falsify.runs import Choices, Runs, Watch
from autoaxiom.verify.obligations import Obligation
from autoaxiom.verify.probe import Point, finite


class Size(NamedTuple):
    """A batch of runs: lanes, the least and most steps, and the most instructions over all of them."""

    lanes: int
    shortest: int
    longest: int
    work: int


_GLANCE = Size(16, 100, 600, 1_000_000)
_BROAD = Size(256, 400, 1000, 30_000_000)
# A slow drift shows only long after the horizon.
_LONG = Size(8, 20_000, 20_000, 10_000_000)
_CLIMB = Size(96, 300, 300, 4_000_000)
_FEWEST_LANES, _FEWEST_STEPS = 8, 20
# The lines with the least room get a climb. It ends after so many rounds, or so many without a gain.
_CLIMBED_LINES, _CLIMB_ROUNDS, _CLIMB_PATIENCE = 3, 30, 2
# A climb that could not reach the line in this many rounds at its latest pace is given up.
_HOPELESS = 200
_CUT_ROUNDS, _CUT_LANES = 6, 32
_MOST_POINTS = 4000


class Crossing(NamedTuple):
    """A run whose last step crosses a line."""

    runs: Runs
    choices: Choices


class Attack:
    """Looks for a run that breaks one of the `counted` obligations. It ignores the states' ranges."""

    def __init__(self, dynamics: Dynamics, counted: Sequence[Obligation], effort: int = 1) -> None:
        self.dynamics, self._counted, self._effort = dynamics, counted, max(effort, 1)
        self._runs = Runs(dynamics, counted)
        self._random = np.random.default_rng(0)
        self.has_choices = bool(self._runs.at_start or self._runs.each_step)

    def glance(self) -> Crossing | None:
        return self._first(self._runs, self._choices(_GLANCE, 1))

    def thorough(self) -> Crossing | None:
        """Many runs, a few long ones, and then a climb from those that came nearest."""
        choices, watch = self._broad
        return (
            self._first(self._runs, choices, watch)
            or self._first(self._runs, self._choices(_LONG, self._effort))
            or self._climbs(choices, watch)
        )

    def wild(self) -> Crossing | None:
        """With the unbounded draws far out in their tails."""
        if {*self._runs.at_start.values(), *self._runs.each_step.values()} <= {"share"}:
            return None
        return self._first(self._runs, self._choices(_GLANCE._replace(lanes=64), 1, wild=True))

    def at_a_tie(self) -> Crossing | None:
        """A run that touches a strict line, which the tolerance would excuse."""
        lines = [obligation.written for obligation in self._counted if obligation.source]
        if all(lenient_but_for_ties(line) == lenient(line) for line in lines):
            return None
        return self._first(Runs(self.dynamics, self._counted, ties=True), self._broad[0])

    def follow(self, point: Point, steps: int) -> Crossing | None:
        """The run from `loop.start` that a solver found over the reals, if the evaluator agrees."""
        loop = self.dynamics.loop
        choices = [loop.start.inline(sym(name)) for name in self._runs.at_start]
        choices += [
            loop.start.after(k).inline(sym(name)) for k in range(steps) for name in self._runs.each_step
        ]
        defaults = {name: min(max(0.0, values.low), values.high) for name, values in loop.inputs.items()}
        values, split = np.nan_to_num(evaluate(choices, {**defaults, **point})), len(self._runs.at_start)
        return self._literally(Choices(values[:split], values[split:].reshape(steps, -1, 1)))

    def repeat(self, point: Mapping[str, float]) -> Crossing | None:
        """The run that starts as near to a counter-example as it can, and gets its inputs at every step."""

        def column(names: Mapping[str, object]) -> Floats:
            return np.array([point.get(name, point.get(f"draw of {name}", 0.0)) for name in names])[:, None]

        steps = np.repeat(column(self._runs.each_step)[None], _GLANCE.shortest, axis=0)
        return self._first(
            Runs(self.dynamics, self._counted, literal=True), Choices(column(self._runs.at_start), steps)
        )

    def keeps_every_range(self) -> bool:
        """Whether no run so far has broken an obligation that is not counted."""
        return bool((self._broad[1].margins >= 0).all())

    def reached(self) -> dict[str, Floats]:
        """Points that the runs have passed, with every extreme among them. The other inputs are at random."""
        names = [*self.dynamics.states, *(p.name for p in self.dynamics.flat.with_role("param") if p.bounds)]
        if not names:
            return {}
        values = self._runs.watch(self._broad[0], names).values
        points = values.transpose(1, 0, 2).reshape(len(names), -1)
        points = points[:, np.isfinite(points).all(axis=0)]
        if not points.size:
            return {}
        early = np.arange(min(_MOST_POINTS // 4, points.shape[1]))
        some = self._random.integers(0, points.shape[1], _MOST_POINTS)
        points = points[:, np.concatenate([points.argmin(axis=1), points.argmax(axis=1), early, some])]
        others = {
            name: at_random(finite(values), points.shape[1], self._random)
            for name, values in self.dynamics.loop.inputs.items()
        }
        return {**others, **dict(zip(names, points, strict=True))}

    @cached_property
    def _broad(self) -> tuple[Choices, Watch]:
        choices = self._choices(_BROAD, self._effort)
        return choices, self._runs.watch(choices)

    def _shape(self, size: Size, effort: int) -> tuple[int, int]:
        horizon, cells = self.dynamics.flat.horizon, effort * size.work // self._runs.work
        steps = min(max(horizon.steps if horizon else 0, size.shortest), size.longest)
        # Long runs get longer with more effort, and the others more numerous.
        steps, lanes = (
            (min(steps * effort, MOST_STEPS), size.lanes) if size is _LONG else (steps, size.lanes * effort)
        )
        lanes = min(lanes, max(cells // steps, _FEWEST_LANES))
        return min(steps, max(cells // lanes, _FEWEST_STEPS)), lanes

    def _choices(self, size: Size, effort: int, *, wild: bool = False) -> Choices:
        at_start, each_step = tuple(self._runs.at_start.values()), tuple(self._runs.each_step.values())
        return hostile(at_start, each_step, *self._shape(size, effort), wild=wild)

    def _literally(self, choices: Choices) -> Crossing | None:
        tries = (Runs(self.dynamics, self._counted, literal=True, ties=ties) for ties in (False, True))
        return next(filter(None, (self._first(runs, choices) for runs in tries)), None)

    def _first(self, runs: Runs, choices: Choices, watch: Watch | None = None) -> Crossing | None:
        """The earliest crossing among these runs, shortened."""
        best = _earliest(choices, watch or runs.watch(choices))
        if best is None:
            return None
        for _ in range(_CUT_ROUNDS if runs.each_step else 0):
            shorter = cuts(best, _CUT_LANES, self._random)
            found = _earliest(shorter, runs.watch(shorter))
            if found is None or len(found.steps) == len(best.steps):
                break
            best = found
        return Crossing(runs, best)

    def _climbs(self, choices: Choices, watch: Watch) -> Crossing | None:
        steps, lanes = self._shape(_CLIMB, self._effort)
        margins = watch.margins[:steps]
        least = margins.min(axis=(0, 2))
        spread = np.where(np.isfinite(margins), margins, least[:, None]).max(axis=(0, 2)) - least
        with np.errstate(divide="ignore", invalid="ignore"):
            room = least / spread
        for line in [line for line in np.argsort(room, kind="stable") if 0 < room[line] < np.inf][
            :_CLIMBED_LINES
        ]:
            # The start does its harm early, and the draws do theirs once they have had time.
            late = 2 * len(margins) // 3
            is_early = margins[:, line].min(axis=1).argmin() < late
            for since in (0, late) if is_early and self._runs.each_step else (0,):
                lane = int(margins[since:, line].min(axis=0).argmin())
                if found := self._climb(choices.lane(lane, steps), int(line), since, lanes):
                    return found
        return None

    def _climb(self, best: Choices, line: int, since: int, lanes: int) -> Crossing | None:
        """Try many small changes at once, then those that helped together: in a linear loop, gains add up."""
        runs, idle = self._runs, 0
        free = Choices(
            *(np.array([kind == "share" for kind in k.values()]) for k in (runs.at_start, runs.each_step))
        )
        margins = runs.watch(best).margins[:, line, 0]
        for _ in range(_CLIMB_ROUNDS * self._effort if free.start.any() or free.steps.any() else 0):
            end = since + int(margins[since:].argmin())
            tried = variations(best, end, free, lanes, self._random)
            watch = runs.watch(tried)
            if (watch.crossed < 0).all():
                tried = _combined(
                    best, tried, watch.margins[end, line] - margins[end], watch.margins[since:, line]
                )
                watch = runs.watch(tried)
            if (watch.crossed >= 0).any():
                return self._first(runs, tried, watch)
            lane = int(watch.margins[since:, line].min(axis=0).argmin())
            gain = margins[end] - watch.margins[since:, line, lane].min()
            if gain > 0:
                best, margins = tried.lane(lane), watch.margins[:, line, lane]
            idle = 0 if gain * _HOPELESS * self._effort > margins[since:].min() else idle + 1
            if idle >= _CLIMB_PATIENCE:
                break
        return None


def at_random(values: tuple[float, float, bool], count: int, random: np.random.Generator) -> Floats:
    """Mostly the ends of a finite range."""
    low, high, integer = values
    shares = np.clip(random.uniform(-1, 2, count), 0, 1)
    points = np.clip((1 - shares) * low + shares * high, low, high)
    return np.round(points) if integer else points


def _earliest(choices: Choices, watch: Watch) -> Choices | None:
    crossing = np.flatnonzero(watch.crossed >= 0)
    if not len(crossing):
        return None
    lane = int(crossing[watch.crossed[crossing].argmin()])
    return choices.lane(lane, int(watch.crossed[lane]) + 1)


def _combined(best: Choices, tried: Choices, changes: Floats, margins: Floats) -> Choices:
    """The lane that came nearest, and lanes that make the best 1, 2, 3, ... changes together."""
    helpful = [int(lane) for lane in np.argsort(changes, kind="stable") if changes[lane] < 0]
    lanes, current = [tried.lane(int(margins.min(axis=0).argmin()))], best
    for lane in helpful[: 2 * _FEWEST_LANES - 1]:
        parts = zip(best, current, tried.lane(lane), strict=True)
        lanes.append(current := Choices(*(np.where(now == old, new, now) for old, now, new in parts)))
    return Choices(*(np.concatenate(parts, axis=-1) for parts in zip(*lanes, strict=True)))
