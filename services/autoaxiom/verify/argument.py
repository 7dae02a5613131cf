"""From a closed loop's obligations to a proof, a run that crosses a line, or a failure at one point."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from autoaxiom.language.domain import UNBOUNDED, Domain
from autoaxiom.language.ir import Expr, distinct, symbols
from autoaxiom.runtime.trace import Trace
from autoaxiom.verify.closed_loop import declared, has_rates
from autoaxiom.verify.decision import Failure, Scopes, first_failure
from autoaxiom.verify.dynamics import Dynamics
from autoaxiom.verify.falsify.attack import Attack, Crossing
from autoaxiom.verify.falsify.record import record
from autoaxiom.verify.invariants.growth import may_explode
from autoaxiom.verify.invariants.guard import guard_facts, stopping_sets
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.invariants.search import bound, bound_on_ranges, by_invariant, by_ranges, is_small
from autoaxiom.verify.obligations import Obligation
from autoaxiom.verify.probe import Witness, finite

# The lengths of run that the solver searches exhaustively, and the most nodes that it is given.
_BOUNDS, _MOST_UNROLLED = (1, 2, 4, 8, 12, 16, 24), 1200
# With more states than this, no attempt is made to do without some of their ranges.
_MOST_DISPENSED = 12


class Outcome(NamedTuple):
    """A proof, or else a failure. With a trace, `crossing` is the failure at that run's end.

    `unreached` marks a failure that refutes nothing, because it takes a run to refute that obligation.
    """

    proof: Induction | None = None
    failure: Failure | None = None
    trace: Trace | None = None
    crossing: Failure | None = None
    unreached: bool = False
    overran: bool = False


def declared_name(state: str) -> str:
    """The name in the file that a flat state belongs to: `x` for `x[2]`, `previous(x)` and `ewma(x, 0.1)`.

    What remembers an expression has only its own.
    """
    named = re.fullmatch(r"(?:\w+\()?(\w+)(?:\[\d+\])?(?:,[^()]*)?\)?", state)
    return named[1] if named else state


class Argument:
    """An `effort` of 0 guesses no invariant beyond the states' bounds, and only glances for a run."""

    def __init__(self, domain: Domain, dynamics: Dynamics, effort: int) -> None:
        self._domain, self._dynamics, self._effort = domain, dynamics, effort
        self._proof = Induction(dynamics, max(effort, 1))
        # A sensor's range is no line of the user's. A run that breaks it counts only where one step can.
        self._counted = [o for o in dynamics.obligations if not dynamics.is_sensors_range(o)]

    def outcome(self, *, sturdy: bool) -> Outcome:
        dynamics = self._dynamics
        own = (o for o in dynamics.obligations if o.kind == "defined" or o.symbol in dynamics.flat.controls)
        if sturdy and (bare := [replace(o, given=None) for o in own if o.given]):
            failure = first_failure(Scopes(dynamics.loop), bare)
            if failure and isinstance(failure.outcome, Witness) and not self._unranged(failure):
                return Outcome(failure=failure)
        return self._outcome()._replace(overran=self._proof.meter.overran)

    def _outcome(self) -> Outcome:
        dynamics, proof = self._dynamics, self._proof
        ends = (end for name in dynamics.changing for end in declared(dynamics.flat.symbols[name])[:2])
        # Doubles follow a state without a bound up to 1e12, which then covers its declared range too.
        if all(abs(end) <= UNBOUNDED for end in ends):
            proof.settle_by_intervals()
        about_runs = dict.fromkeys(filter(dynamics.is_about_runs, proof.open))
        pointwise = [obligation for obligation in proof.open if obligation not in about_runs]
        failure = self._on_ranges(pointwise)
        if failure and (lasting := self._at_a_glance(failure, pointwise)):
            return Outcome(failure=lasting, unreached=True)
        failure = failure and self._in_earnest(failure, pointwise)
        if failure and not self._is_unbounded(failure, proof):
            return self._at_a_point(failure)
        if failure := failure or self._on_ranges(list(about_runs)):
            return self._beyond_one_step(failure)
        return self._without_ranges()

    def _on_ranges(self, obligations: Sequence[Obligation]) -> Failure | None:
        """The first failure at a point of the declared ranges."""
        scopes = Scopes(self._dynamics.loop, effort=self._effort) if obligations else None
        failure = first_failure(scopes, obligations) if scopes else None
        if not failure:
            self._proof.on_ranges.update(obligations)
        return failure

    def _in_earnest(self, failure: Failure, obligations: Sequence[Obligation]) -> Failure | None:
        """A state without a range is only as large as it can be shown to be, not anything up to 1e12."""
        if not (unranged := self._unranged(failure)):
            return failure
        bound(self._domain, self._proof, unranged)
        return self._within(self._proof, obligations)

    def _at_a_glance(self, failure: Failure, obligations: Sequence[Obligation]) -> Failure | None:
        """A failure that lasts when the states without a range are bounded by those that have one.

        Tighter bounds might remove it. But under a `der` they take seconds, which no effort of 0 should.
        """
        if self._effort or not has_rates(self._dynamics.flat) or not (unranged := self._unranged(failure)):
            return None
        trusting = bound_on_ranges(self._domain, self._proof, unranged)
        lasting = self._within(trusting, obligations)
        return lasting if lasting and not self._is_unbounded(lasting, trusting) else None

    def _within(self, proof: Induction, obligations: Sequence[Obligation]) -> Failure | None:
        """The first failure on the declared ranges, and on the proof's bounds for states that have none."""
        ranges = proof.ranges()
        narrowed = {
            name: finite(ranges[name])
            for name in self._dynamics.changing
            if not self._dynamics.flat.symbols[name].bounds
        }
        return first_failure(Scopes(self._dynamics.loop, narrowed, self._effort), obligations)

    def _unranged(self, failure: Failure) -> list[str]:
        flat, read = self._dynamics.flat, symbols(failure.obligation.claim)
        return [name for name in read if name in self._dynamics.changing and not flat.symbols[name].bounds]

    def _is_unbounded(self, failure: Failure, proof: Induction) -> bool:
        """Whether the failure may only show that a state without a range has no bound yet, or too loose a
        one.
        """
        if failure.obligation.kind == "defined":
            return bool(self._unranged(failure))
        ranges = proof.ranges()
        widths = (ranges[name].high - ranges[name].low for name in self._unranged(failure))
        return any(map(math.isinf, widths))

    def _at_a_point(self, failure: Failure) -> Outcome:
        """A point of the declared ranges is enough, but a run that shows the same is more telling."""
        if not (self._effort and self._dynamics.lines and isinstance(failure.outcome, Witness)):
            return Outcome(failure=failure)
        if failure.obligation.kind == "defined":
            return Outcome(failure=failure)
        attack = Attack(self._dynamics, [failure.obligation])
        found = attack.glance() or attack.repeat(failure.outcome.point)
        trace, crossing = record(found, [failure.obligation, *self._counted]) if found else (None, None)
        return Outcome(failure=failure, trace=trace, crossing=crossing)

    def _beyond_one_step(self, failure: Failure) -> Outcome:
        """One step from the declared ranges fails, so it takes an invariant or a run to decide."""
        dynamics, proof = self._dynamics, self._proof
        counted = list(dict.fromkeys([*self._counted, failure.obligation]))
        attack = Attack(dynamics, counted, self._effort)

        def refuted(found: Crossing) -> Outcome:
            trace, crossing = record(found, counted)
            return Outcome(failure=failure, trace=trace, crossing=crossing)

        if found := attack.glance():
            return refuted(found)
        proof.adopt(guard_facts(self._domain, dynamics.law))
        if (proof.facts and proof.settle()) or by_ranges(self._domain, proof):
            return self._proved(proof)
        if self._effort:
            point = failure.outcome.point if isinstance(failure.outcome, Witness) else {}
            if found := attack.thorough() or attack.wild() or attack.repeat(point):
                return refuted(found)
            if complete := by_invariant(proof, attack.reached(), self._stopping_sets):
                return self._proved(complete)
            if found := attack.at_a_tie() or self._within_bounds(attack, counted):
                return refuted(found)
        if proof.facts and (resting := self._resting(proof)):
            return self._proved(resting)
        # Better a state that the facts allow, than one that they already rule out.
        return Outcome(failure=self._inside_facts(failure), unreached=True)

    def _inside_facts(self, failure: Failure) -> Failure:
        if not (self._effort and self._proof.facts):
            return failure
        inner = self._proof.fork(self._dynamics.changing).failure([failure.obligation])
        return inner if inner and isinstance(inner.outcome, Witness) else failure

    def _without_ranges(self) -> Outcome:
        """Every obligation holds on the declared ranges. It remains to prove those, or to do without them."""
        dynamics, proof = self._dynamics, self._proof
        if not proof.open or (not proof.uncovered(self._read_by(proof.open)) and proof.settle()):
            return self._proved(proof)
        if by_ranges(self._domain, proof):
            return self._proved(proof)
        attack = Attack(dynamics, self._counted, self._effort)
        # Where only sensors' ranges are open, every red line is proved already.
        searched = not all(map(dynamics.is_sensors_range, proof.open))
        found = attack.glance() if searched else None
        if found := found or (attack.thorough() or attack.at_a_tie() if searched and self._effort else None):
            return self._refuted(found)
        # No invariant can hold what some run breaks, however unlikely that run is.
        if self._effort and is_small(proof) and not attack.wild() and attack.keeps_every_range():
            if complete := by_invariant(proof, attack.reached(), self._stopping_sets):
                return self._proved(complete, searched=searched)
            if found := self._within_bounds(attack, self._counted):
                return self._refuted(found)
        if resting := self._resting(proof):
            return self._proved(resting, searched=searched)
        failure = proof.fork(dynamics.changing).failure(proof.open)
        return Outcome(failure=failure, unreached=True)

    def _refuted(self, found: Crossing) -> Outcome:
        trace, crossing = record(found, self._counted)
        return Outcome(failure=crossing, trace=trace, crossing=crossing)

    def _proved(self, proof: Induction, *, searched: bool = False) -> Outcome:
        """A proof is over the reals, so some runs in doubles come last."""
        dynamics = self._dynamics
        if exploding := may_explode(proof):
            bound(self._domain, proof, exploding)
            proof = proof.fork(may_explode(proof))
        has_runs = any(o.source and dynamics.is_about_runs(o) for o in dynamics.obligations)
        if (has_runs or proof.assumed) and (exploding or not searched):
            attack = Attack(dynamics, self._counted, self._effort)
            if found := attack.glance() or (attack.thorough() if proof.assumed and self._effort else None):
                return self._refuted(found)
        return Outcome(proof=proof)

    def _resting(self, proof: Induction) -> Induction | None:
        """The proof on as few declared ranges as it takes, if all of them are enough."""
        loose = proof.uncovered(self._read_by(proof.open))
        best = proof.fork(loose)
        if not best.settle():
            return None
        names = list(dict.fromkeys(map(declared_name, loose)))
        for name in names if 1 < len(names) <= _MOST_DISPENSED else ():
            fewer = proof.fork(state for state in best.assumed if declared_name(state) != name)
            best = fewer if fewer.settle() else best
        return best

    def _stopping_sets(self) -> Iterable[Sequence[Expr]]:
        return stopping_sets(self._domain)

    def _read_by(self, obligations: Iterable[Obligation]) -> list[str]:
        return self._dynamics.states_in(*(root for obligation in obligations for root in obligation.roots))

    def _within_bounds(self, attack: Attack, counted: Sequence[Obligation]) -> Crossing | None:
        """Bounded model checking: the solver finds a short run however narrow the way to it is."""
        goals = [o.written for o in self._proof.open if o in counted and o.kind != "defined"]
        nodes, checked = len(distinct(*map(self._dynamics.update, self._dynamics.changing))), 0
        for steps in _BOUNDS if goals and attack.has_choices else ():
            if steps * nodes > _MOST_UNROLLED * self._effort:
                break
            doubts = self._proof.doubts_at_start(goals, range(checked, steps))
            for point in doubts.values():
                if point is not None and (found := attack.follow(point, steps)):
                    return found
            if None in doubts.values():
                break
            checked = steps
        return None
