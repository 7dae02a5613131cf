"""The least levels for some templates, such that no step from under all of them rises over one.

A swarm of points looks for steps that rise, and each that it finds raises a level. Then the checker looks.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from autoaxiom.language.ir import Expr, call, const, symbols
from autoaxiom.runtime.machine import Floats, execute
from autoaxiom.runtime.tape import Tape
from autoaxiom.verify.falsify.attack import at_random
from autoaxiom.verify.invariants.samples import Samples, short
from autoaxiom.verify.invariants.templates import Template
from autoaxiom.verify.logic import excesses, joined, negation
from autoaxiom.verify.probe import Point, finite

_LANES = 384
# Levels are multiples of a round number near this share of a template's width.
_GRAIN = 1 / 250
# A template that has grown by this many widths is taken to have no level.
_RUNAWAY = 4
# The swarm stops after so many rounds, or so many without a rise.
_MOST_ROUNDS, _QUIET = 500, 12
_MOST_CHECKS = 8
# A round takes about as long as checking this many nodes, and one more for each two templates.
_ROUND_COST = 8
# What stands for a template's value outside its condition.
_NOWHERE = -1e100


class Swarm:
    def __init__(self, samples: Samples, templates: Sequence[Template]) -> None:
        self._samples, self._templates, self._random = samples, templates, np.random.default_rng(0)
        proof, now = samples.proof, samples.dynamics.loop.now
        forms = [form if case is None else call("if", case, form, _NOWHERE) for form, case in templates]
        lines = [line.part for line in samples.dynamics.lines if line.invariant]
        known = [c for c in (*lines, *proof.facts) if set(symbols(c)) & set(samples.states)]
        walls = [excess for condition in known for excess in excesses(condition) or ()]
        goals = [o.claim for o in proof.open if o.kind != "defined"]
        self._tape = tape = Tape()
        self._here = [tape.emit(now.inline(form)) for form in (*forms, *walls)]
        self._next = [tape.emit(now.later.inline(form)) for form in forms]
        self._admitted = tape.emit(joined("and", map(now.inline, known)))
        self._safe = tape.emit(joined("and", goals))
        self._images = [tape.emit(samples.dynamics.update(name)) for name in samples.states]
        read = [node.name for node in tape.register_of if node.op == "sym"]
        self._names = list(dict.fromkeys([*samples.states, *read]))
        self._rows = [tape.emit(Expr("sym", name=name)) for name in self._names]
        self._code, self._registers = tape.cut(), tape.registers(_LANES)
        ranges = {**samples.dynamics.loop.inputs, **proof.ranges()}
        self._ranges = [finite(ranges[name]) for name in self._names]
        values = np.nan_to_num(samples.of([now.inline(form) for form in forms]), nan=_NOWHERE)
        highest, least = values.max(axis=1), np.where(values > _NOWHERE, values, np.inf).min(axis=1)
        width = np.where(
            highest - least > 1e-9 * np.abs(highest), highest - least, np.maximum(np.abs(highest), 1)
        )
        self._grain = _round_number(width * _GRAIN / proof.effort)
        self._levels = np.append(self._rounded_up(highest), np.zeros(len(walls)))
        self._ceilings = highest + _RUNAWAY * width
        self._pool = np.array([samples.points[name] for name in self._names])
        self._leaders = self._pool[:, values.argmax(axis=1)]

    def settle(self) -> list[Expr] | None:
        """Conditions that the checker finds inductive. None if the templates cannot hold the open goals."""
        found: list[Point] = []
        for check in range(_MOST_CHECKS * self._samples.proof.effort):
            if not self._grow(found):
                return None
            conditions = self._conditions()
            doubts = self._samples.proof.doubts(list(conditions.values()))
            if not doubts:
                return list(conditions.values())
            if None in doubts.values() and check:
                return None
            found = [point for point in doubts.values() if point]
            # The checker's points break a level by as little as they like, so each also earns a rise.
            for index, condition in conditions.items():
                self._levels[index] += self._grain[index] * (check + 1) * (condition in doubts)
        return None

    def _grow(self, found: Iterable[Point]) -> bool:
        count, quiet = len(self._templates), 0
        extra = np.array([[point.get(name, 0.0) for name in self._names] for point in found]).reshape(
            -1, len(self._names)
        )
        for _ in range(_MOST_ROUNDS * self._samples.proof.effort):
            self._samples.proof.meter.nodes += _ROUND_COST + count // 2
            points = self._proposals(np.hstack([self._leaders, extra.T])[:, : _LANES // 2])
            registers = self._run(points)
            inside = (registers[self._here] <= self._levels[:, None] + 1e-9).all(axis=0) & (
                registers[self._admitted] == 1
            )
            if (inside & (registers[self._safe] == 0)).any():
                return False
            rises = np.where(inside, np.nan_to_num(registers[self._next], nan=_NOWHERE), -np.inf)
            if not inside.any():
                return False
            self._leaders, extra = points[:, rises.argmax(axis=1)], extra[:0]
            images = points[:, inside].copy()
            images[: len(self._images)] = np.nan_to_num(registers[self._images][:, inside])
            self._pool = np.hstack([self._pool[:, -2 * _LANES :], points[:, inside], images])
            raised = np.maximum(self._levels[:count], self._rounded_up(rises.max(axis=1)))
            raised[raised > self._ceilings] = np.inf
            quiet = quiet + 1 if (raised == self._levels[:count]).all() else 0
            self._levels[:count] = raised
            if quiet >= _QUIET or np.isinf(raised).all() or self._samples.is_spent:
                break
        return quiet >= _QUIET

    def _proposals(self, leaders: Floats) -> Floats:
        """The leaders, and points around them and around the pool. Those that fall outside are drawn back."""
        random, size = self._random, len(self._images)

        def some(points: Floats) -> Floats:
            return points[:, random.integers(0, points.shape[1], _LANES)]

        anchors = np.where(random.random(_LANES) < 0.7, some(leaders), some(self._pool))
        anchors[:, : leaders.shape[1]] = leaders
        moves = random.standard_normal((size, _LANES)) * self._samples.radius[:, None]
        moves *= random.random((size, _LANES)) < 0.7
        # A difference of two points that are inside runs along a thin set.
        moves = np.where(random.random(_LANES) < 0.5, moves, (some(leaders) - some(self._pool))[:size])
        points = anchors.copy()
        points[:size] += moves * 10 ** random.uniform(-2.5, 0.7, _LANES)
        for row in range(size, len(self._names)):
            points[row] = np.where(
                random.random(_LANES) < 0.6, points[row], at_random(self._ranges[row], _LANES, random)
            )
        points[:, : leaders.shape[1]] = leaders
        low, high, integer = np.array(self._ranges).T[:, :, None]
        points = np.clip(points, low, high)
        # Towards a point well inside, so that a move slides along the boundary.
        anchors = np.where(random.random(_LANES) < 0.5, anchors, anchors * 0.7 + 0.3 * some(self._pool))
        near, far = (self._run(ends)[self._here] for ends in (anchors, points))
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = np.where(far > self._levels[:, None], (self._levels[:, None] - near) / (far - near), 1)
        share = np.nan_to_num(shares, nan=1).min(axis=0).clip(0, 1)
        points[:size] = anchors[:size] + share * (points[:size] - anchors[:size])
        return np.where(integer > 0, np.round(points), points).clip(low, high)

    def _run(self, points: Floats) -> Floats:
        self._registers[self._rows] = points
        execute(self._code, self._registers, _LANES)
        return self._registers

    def _rounded_up(self, values: Floats) -> Floats:
        rounded: Floats = np.ceil(values / self._grain - 1e-6) * self._grain
        return rounded

    def _conditions(self) -> dict[int, Expr]:
        conditions = {}
        for index, (form, case) in enumerate(self._templates):
            if np.isfinite(level := short(self._levels[index], 12)):
                bound = (
                    call(">=", form.args[0], const(-level)) if form.op == "neg" else call("<=", form, level)
                )
                conditions[index] = bound if case is None else call("or", negation(case), bound)
        return conditions


def _round_number(values: Floats) -> Floats:
    """1, 2 or 5 times a power of ten, at most the value."""
    power = 10 ** np.floor(np.log10(values))
    rounded: Floats = power * np.select([values >= 5 * power, values >= 2 * power], [5, 2], 1)
    return rounded
