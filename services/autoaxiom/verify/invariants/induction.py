"""The checker: whatever the search guesses becomes a fact only here, by exact reasoning.

It is one induction over the steps of a run. A fact holds at the start, and at each later step if the facts
and the red lines held at the steps before. An obligation holds at a step if the facts do. So nothing is
known until every obligation is settled, and then all of it is.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from autoaxiom.language.ir import Expr, call, distinct, sym, symbols
from autoaxiom.verify.closed_loop import Input, Step, declared
from autoaxiom.verify.decision import Failure, Scopes, first_failure
from autoaxiom.verify.dynamics import Dynamics
from autoaxiom.verify.logic import ascending, is_whole, joined
from autoaxiom.verify.obligations import Obligation, in_range
from autoaxiom.verify.probe import Point

Doubts = dict[Expr, Point | None]

# A question that Z3 gives up on takes about as long as this many nodes.
_GIVING_UP = 8000


def whole(state: str) -> Expr:
    return call("==", sym(state), call("floor", sym(state)))


@dataclass
class Meter:
    """The work done so far, in nodes that were put to the checker, and whether a clock cut any short."""

    nodes: int = 0
    overran: bool = False


class Induction:
    """A proof in the making, for the runs on which the `assumed` states keep to their declared ranges.

    `open` are the obligations that are not settled yet. Those in `on_ranges` hold on the declared ranges.
    """

    def __init__(self, dynamics: Dynamics, effort: int = 1) -> None:
        self.dynamics, self.effort = dynamics, effort
        self.facts: list[Expr] = []
        self.assumed: tuple[str, ...] = ()
        self.depth, self.meter = 1, Meter()
        self.open = list(dynamics.obligations)
        self.on_ranges: set[Obligation] = set()
        self._lines = [line.part for line in dynamics.lines if line.invariant]
        # Sensors' ranges would add much to each question, and little to what is known.
        self._kept = [
            o for o in dynamics.obligations if o.kind != "defined" and not dynamics.is_sensors_range(o)
        ]

    def fork(self, assumed: Iterable[str] = ()) -> Induction:
        """The same proof so far, to be taken further on its own, with more ranges assumed."""
        other = copy(self)
        other.facts, other.open, other.assumed = [*self.facts], [*self.open], (*self.assumed, *assumed)
        return other

    def adopt(self, facts: Iterable[Expr]) -> None:
        """Take over facts that were admitted for a loop of which this one is a special case."""
        self.facts = list(dict.fromkeys([*self.facts, *facts]))

    def admit(self, candidates: Iterable[Expr], depth: int = 1, *, all_or_none: bool = False) -> list[Expr]:
        """Make facts of as many candidates as carry each other, by dropping those that do not (Houdini)."""
        kept = [candidate for candidate in dict.fromkeys(candidates) if candidate not in self.facts]
        doubts: Doubts = self.doubts_at_start(kept, range(depth))
        while kept := [] if doubts and all_or_none else [c for c in kept if c not in doubts]:
            if not (doubts := self.doubts(kept, depth)):
                break
        if kept:
            self.facts += kept
            self.depth = max(self.depth, depth)
        return kept

    def admit_whole(self, states: Sequence[str]) -> None:
        """Make facts of the states that start whole, and are only ever given whole values."""
        loop = self.dynamics.loop
        while True:
            values = {name: (loop.start.inline(sym(name)), self.dynamics.update(name)) for name in states}
            found: set[Expr] = set()
            for node in distinct(*(value for pair in values.values() for value in pair)):
                if node.name in values or (
                    loop.inputs[node.name].integer if node.name else is_whole(node, found)
                ):
                    found.add(node)
            if len(kept := [name for name in states if found.issuperset(values[name])]) == len(states):
                break
            states = kept
        self.adopt(whole(name) for name in states if not self.dynamics.flat.symbols[name].integer)

    def doubts_at_start(self, conditions: Sequence[Expr], steps: Iterable[int]) -> Doubts:
        """The conditions that may fail at one of these steps of a run."""
        start = self.dynamics.loop.start
        claims = {
            Obligation("always", condition, start.after(step).inline(condition), start): condition
            for step in steps
            for condition in conditions
        }
        return self._unsettled(claims, self.dynamics.free_ranges())

    def doubts(self, conditions: Sequence[Expr], depth: int = 1) -> Doubts:
        """The conditions that may fail after all of them have held for `depth` steps."""
        now = self.dynamics.loop.now
        before = [
            *self._assumptions(),
            *self.facts,
            *conditions,
            *(obligation.written for obligation in self._kept),
        ]
        held = [part for step in range(depth) for part in self._inlined(before, now.after(step))]
        # No range is assumed of the last step, or a line could follow from the range of its own state.
        held += self._inlined(self.facts, now.after(depth)) if depth > 1 else ()
        given = joined("and", dict.fromkeys(held)) if held else None
        total = frozenset(now.inline(sym(name)) for name in self.dynamics.flat.controls)
        claims = {
            Obligation("invariant", c, now.after(depth).inline(c), now, given=given, total=total): c
            for c in conditions
        }
        return self._unsettled(claims, self.ranges(conditions))

    def ranges(self, conditions: Iterable[Expr] = (), *, lines: bool = True) -> dict[str, Input]:
        """The box that the facts, the `lines` and some further conditions put the states in."""
        dynamics, ranges = self.dynamics, self.dynamics.free_ranges()
        for condition in (*self._assumptions(), *self._lines * lines, *self.facts, *conditions):
            if name := self._bounded_state(condition):
                low, high, integer = ranges.get(name) or declared(dynamics.flat.symbols[name])
                small, large = ascending(condition)
                if condition.op == "==":
                    integer = True
                elif small.name:
                    high = min(high, large.value)
                else:
                    low = max(low, small.value)
                ranges[name] = Input(low, high, integer)
        return {name: _tightened(values) for name, values in ranges.items()}

    def uncovered(self, states: Iterable[str]) -> list[str]:
        """The states that are not known to keep to their declared ranges."""
        ranges, flat = self.ranges(), self.dynamics.flat
        spans = {name: declared(flat.symbols[name]) for name in states if name in self.dynamics.changing}
        return [
            name
            for name, (low, high, _) in spans.items()
            if ranges[name].low < low or ranges[name].high > high
        ]

    def settle_by_intervals(self) -> None:
        scopes = Scopes(self.dynamics.loop, self.ranges())
        self.open = [obligation for obligation in self.open if scopes.in_doubt(obligation)]

    def settle(self) -> bool:
        """Try the open obligations on the facts so far. Whether the proof is complete."""
        loose = set(self.uncovered(self.dynamics.changing))
        self.open = [
            obligation
            for obligation in self.open
            if not (obligation in self.on_ranges and loose.isdisjoint(symbols(*obligation.roots)))
            and not (obligation.kind == "invariant" and obligation.written in self.facts)
        ]
        if lines := [obligation.written for obligation in self.open if obligation.kind == "invariant"]:
            doubts = self.doubts(lines)
            self.open = [o for o in self.open if o.kind != "invariant" or o.written in doubts]
        others = [obligation for obligation in self.open if obligation.kind != "invariant"]
        if len(others) == len(self.open) and self.failure(others) is None:
            self.open = []
        return not self.open

    def failure(self, obligations: Collection[Obligation]) -> Failure | None:
        """The first of these obligations that the facts do not settle, by every means that there is."""
        if not obligations:
            return None
        now = self.dynamics.loop.now
        held = self._inlined([*self._lines, *self.facts], now)
        given = joined("and", dict.fromkeys(held)) if held else None
        narrowed = [replace(obligation, given=given) for obligation in obligations]
        return first_failure(Scopes(self.dynamics.loop, self.ranges(), self.effort), narrowed)

    def _unsettled(self, claims: Mapping[Obligation, Expr], ranges: Mapping[str, Input]) -> Doubts:
        self.meter.nodes += len(distinct(*(root for obligation in claims for root in obligation.roots)))
        scopes = Scopes(self.dynamics.loop, ranges, self.effort)
        unsettled = scopes.unsettled(list(claims))
        self.meter.nodes += _GIVING_UP * self.effort * (None in unsettled.values())
        self.meter.overran |= scopes.overran
        return {claims[obligation]: point for obligation, point in unsettled.items()}

    def _assumptions(self) -> list[Expr]:
        return [bound for name in self.assumed for bound in in_range(self.dynamics.flat, name)]

    def _inlined(self, conditions: Iterable[Expr], step: Step) -> list[Expr]:
        """Without what the box says at the first step. Whole states stay whole without being told."""
        is_first = step is self.dynamics.loop.now
        return [
            step.inline(condition)
            for condition in conditions
            if not (
                self._bounded_state(condition)
                and (condition.op == "==" or (is_first and "=" in condition.op))
            )
        ]

    def _bounded_state(self, condition: Expr) -> str:
        """The state that a condition bounds by a number, or says is whole."""
        if condition.op in ("<", "<=", ">", ">="):
            state, bound = sorted(condition.args, key=lambda side: side.op == "const")
            return state.name if bound.op == "const" and state.name in self.dynamics.states else ""
        name = condition.args[0].name if condition.op == "==" else ""
        return name if name in self.dynamics.states and condition == whole(name) else ""


def _tightened(values: Input) -> Input:
    low, high, integer = values
    return Input(float(np.ceil(low)), float(np.floor(high)), True) if integer else values
