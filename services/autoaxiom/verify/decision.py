"""Deciding one obligation, by the cheapest means that can. Every limit counts work, not time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from autoaxiom.language.ir import Expr, distinct, sym
from autoaxiom.verify.arithmetic import DOUBLES, REALS, Arithmetic
from autoaxiom.verify.bisection import Bisection, doubt
from autoaxiom.verify.closed_loop import ClosedLoop, Input, has_rates
from autoaxiom.verify.exact.inequalities import Inequalities
from autoaxiom.verify.obligations import Obligation
from autoaxiom.verify.outline import outline
from autoaxiom.verify.poles import find_pole
from autoaxiom.verify.probe import Point, Probe, Witness, finite, lenient
from autoaxiom.verify.scope import Scope
from autoaxiom.verify.smt.encoding import Encoding
from autoaxiom.verify.smt.questions import ask, ask_plainly, violation
from autoaxiom.verify.smt.rounding import RoundedEncoding

# Why an obligation stayed open: over the reals, only in doubles, or because a solver was ended.
Doubt = Literal["effort", "rounding", "overran"]

# Each stage: nodes of interval evaluation, then questions to Z3, then its resource units for each.
STAGES = ((300, 4, 30_000), (12_000, 12, 60_000))
# After this many open obligations, the rest are not searched for a counter-example.
_MOST_DOUBTS = 3
# From this many obligations with one hypothesis, it pays to put them to Z3 together.
_MANY = 8
# From this depth, a claim about integrated rates gets so many nodes of bisection before Z3 is asked.
_NESTED_DEPTH, _NESTED_WORK = 40, 150_000
# Four stages of a square times a param reach degree 31, and those of a cube 121.
_MOST_DEGREE = 30


class Scopes:
    """What a loop's obligations share. Make it once all of them have been listed.

    `ranges` stand in for the declared ranges of some inputs, and `effort` multiplies every limit on work.
    """

    def __init__(self, loop: ClosedLoop, ranges: Mapping[str, Input] | None = None, effort: int = 1) -> None:
        self.loop, self.flat, self.effort = loop, loop.flat, max(effort, 1)
        self.inputs = {**loop.inputs, **(ranges or {})}
        self.overran = False
        self._inequalities: dict[Scope, Inequalities] = {}
        self._made: dict[tuple[Arithmetic, frozenset[Expr], Expr | None], Scope | None] = {}
        self._boxes = {
            REALS: {name: values[:2] for name, values in self.inputs.items()},
            DOUBLES: {name: finite(values)[:2] for name, values in self.inputs.items()},
        }

    def whole(self, obligation: Obligation, numbers: Arithmetic) -> Scope:
        key = numbers, obligation.total, None
        scope = self._made[key] = self._made.get(key) or Scope(
            self._boxes[numbers], numbers, obligation.total
        )
        return scope

    def under_hypothesis(self, obligation: Obligation, numbers: Arithmetic) -> Scope | None:
        key, whole = (numbers, obligation.total, obligation.given), self.whole(obligation, numbers)
        if key not in self._made and obligation.given is not None:
            self._made[key] = whole.assuming(obligation.given)
        return self._made[key]

    def in_doubt(self, obligation: Obligation) -> list[Arithmetic]:
        # The step of an induction is the plant's arithmetic, which is proved over the reals alone.
        systems = (REALS,) if obligation.kind == "invariant" else (REALS, DOUBLES)
        return [n for n in systems if doubt(obligation, self.under_hypothesis(obligation, n))]

    def by_algebra(self, obligation: Obligation) -> bool:
        """Whether the obligation holds over the reals, without a solver."""
        scope = self.under_hypothesis(obligation, REALS)
        if scope is None or not doubt(obligation, scope):
            return True
        if scope not in self._inequalities:
            self._inequalities[scope] = Inequalities(obligation.given, scope)
        return self._inequalities[scope].hold(obligation.claim)

    def unsettled(self, obligations: Sequence[Obligation]) -> dict[Obligation, Point | None]:
        """Those not proved over the reals, each with a point where it may fail, if one is known.

        They must share their hypothesis, and the nodes that they take to be defined.
        """
        assert len({(obligation.given, obligation.total) for obligation in obligations}) <= 1
        hard = [obligation for obligation in obligations if not self.by_algebra(obligation)]
        samples = {o: Decision(o, self, [REALS]).at_a_sample() for o in hard} if len(hard) < _MANY else {}
        unsettled: dict[Obligation, Point | None] = {o: found.point for o, found in samples.items() if found}
        hard = [obligation for obligation in hard if obligation not in unsettled]
        for obligation in [o for o in hard if self._is_integrated(o)]:
            if outcome := Decision(obligation, self, [REALS]).by_bisection(_NESTED_WORK * self.effort):
                hard.remove(obligation)
                unsettled |= {obligation: outcome.point} if isinstance(outcome, Witness) else {}
        # Z3 spends its whole clock on such a claim, and settles none.
        unsettled |= {o: None for o in hard if has_rates(self.flat) and _degree(o.claim) > _MOST_DEGREE}
        if hard := [obligation for obligation in hard if obligation not in unsettled]:
            answers = ask_plainly(hard, self.whole(hard[0], REALS), self.inputs, self.effort)
            for obligation, (status, point) in zip(hard, answers, strict=True):
                self.overran |= status == "overran"
                unsettled |= {} if status == "unsat" else {obligation: point if status == "sat" else None}
        return unsettled

    def _is_integrated(self, obligation: Obligation) -> bool:
        """The stages of a `der` nest its rate many times over, which intervals bear far better than Z3
        does.
        """
        return obligation.claim.depth > _NESTED_DEPTH and has_rates(self.flat)


def _degree(claim: Expr) -> float:
    """As a polynomial, with any other function taken as a straight line."""
    degrees: dict[Expr, float] = {}
    for node in distinct(claim):
        own = [degrees[arg] for arg in node.args] or [float(node.op == "sym")]
        times = abs(node.args[1].value) if node.op == "^" and node.args[1].op == "const" else 1
        degrees[node] = sum(own) if node.op in ("*", "/") else max(own) * times
    return degrees[claim]


class Decision:
    """An obligation that intervals left open over some of the number systems."""

    def __init__(self, obligation: Obligation, scopes: Scopes, systems: list[Arithmetic]) -> None:
        self.obligation, self._scopes, self._systems = obligation, scopes, systems
        self.probe = Probe(obligation, scopes.inputs)
        if obligation.given is not None and (scope := scopes.under_hypothesis(obligation, REALS)):
            # Random points would seldom meet a hypothesis about many inputs.
            for name, values in self.probe.inputs.items():
                if not values.integer:
                    self.probe.inputs[name] = Input(*scope.enclose(sym(name))[:2])

    def at_a_sample(self) -> Witness | None:
        return self.probe.failure(self.probe.samples())

    def by_bisection(self, work: int) -> Witness | bool:
        return Bisection(self.probe, self._scopes.whole(self.obligation, REALS)).run(work)

    def sample(self) -> Witness | None:
        """A failure at a sample, or a pole between two."""
        found, scope = self.at_a_sample(), self._scopes.whole(self.obligation, REALS)
        if found is None and scope.enclose(self.obligation.claim).suspect:
            return find_pole(self.probe, scope, self.probe.samples())
        return found

    def settle(self) -> Witness | Doubt | None:
        """A counter-example, the reason for giving up, or None for a proof."""
        verdict: Doubt | None = None
        for numbers in self._systems:
            outcome = next(filter(None, self._attempts(self._scopes.whole(self.obligation, numbers))), False)
            if isinstance(outcome, Witness) or outcome == "overran":
                return outcome
            if not outcome:
                verdict = verdict or ("effort" if numbers is REALS else "rounding")
        return verdict or self._rounded_out_of_range()

    def _rounded_out_of_range(self) -> Witness | None:
        """A range that holds over the reals may fail in doubles, on a branch too narrow for sampling."""
        obligation, scope = self.obligation, self._scopes.whole(self.obligation, DOUBLES)
        if obligation.kind != "range" or scope.enclose(tolerant := lenient(obligation.claim)).low == 1:
            return None
        encoding = RoundedEncoding(scope, self._scopes.inputs)
        encoding.add(tolerant)
        status, model = ask(encoding, f"(not {encoding.value[tolerant]})", STAGES[0][2])
        return self.probe.failure(self.probe.near(encoding.point(model))) if status == "sat" else None

    def _attempts(self, scope: Scope) -> Iterator[Witness | bool | Literal["overran"]]:
        is_real, times = scope.numbers is REALS, self._scopes.effort
        yield is_real and (self._scopes.by_algebra(self.obligation) or self._holds_in_outline(scope))
        bisection = Bisection(self.probe, scope)
        encoding = (Encoding if is_real else RoundedEncoding)(scope, self._scopes.inputs)
        condition, overran, refinable = "", False, True
        for stage, (work, questions, effort) in enumerate(STAGES):
            if stage and is_real and self.obligation.given is not None and encoding.exact and not overran:
                # A hypothesis that ties inputs together is beyond bisection, and wants a lean encoding.
                status, point = ask_plainly([self.obligation], scope, self._scopes.inputs, times)[0]
                yield self._replay(point, scope, False) or False if status == "sat" else status == "unsat"
            yield bisection.run(work * times)
            condition = condition or violation(encoding, self.obligation)
            for _ in range(questions if refinable and not overran else 0):
                status, model = ask(encoding, condition, effort * times)
                yield status == "unsat"
                overran = status == "overran"
                if status != "sat":
                    break
                yield self._replay(encoding.point(model), scope, encoding.exact) or False
                if not (refinable := encoding.refine(model)):
                    break
        yield overran and "overran"

    def _holds_in_outline(self, scope: Scope) -> bool:
        if (outlined := outline(self.obligation, self._scopes.flat, scope)) is None:
            return False
        obligation, cores = outlined
        inputs = {**self._scopes.inputs, **cores}
        encoding = Encoding(Scope({name: values[:2] for name, values in inputs.items()}, REALS), inputs)
        return ask(encoding, violation(encoding, obligation), STAGES[0][2]).status == "unsat"

    def _replay(self, point: dict[str, float], scope: Scope, certain: bool) -> Witness | None:
        probe, points = self.probe, self.probe.near(point)
        if found := probe.failure(points) or find_pole(probe, scope, points):
            return found
        # A violation within the run-time tolerance counts only if it is no artefact of rounding.
        found = probe.failure(points, strict=True)
        if found is None or certain:
            return found
        there = Scope({name: (x, x) for name, x in found.point.items()}, REALS)
        return found if there.enclose(self.obligation.claim).high == 0 else None


class Failure(NamedTuple):
    """An obligation that was not proved, with a counter-example or the reason for having none."""

    loop: ClosedLoop
    obligation: Obligation
    probe: Probe
    scopes: Scopes
    outcome: Witness | Doubt


def first_failure(scopes: Scopes, obligations: Sequence[Obligation]) -> Failure | None:
    """Every obligation gets the cheap tests before any gets the dear ones. A refutation beats a doubt."""
    doubted = {obligation: systems for obligation in obligations if (systems := scopes.in_doubt(obligation))}
    lines = [obligation for obligation in doubted if obligation.kind == "invariant"]
    settled = set(lines) - scopes.unsettled(lines).keys() if len(lines) >= _MANY else set()
    decisions = []
    for obligation, systems in doubted.items():
        if obligation not in settled:
            decisions.append(decision := Decision(obligation, scopes, systems))
            if witness := decision.sample():
                return Failure(scopes.loop, obligation, decision.probe, scopes, witness)
    doubts: list[Failure] = []
    for decision in decisions:
        if len(doubts) < _MOST_DOUBTS and (outcome := decision.settle()):
            failure = Failure(scopes.loop, decision.obligation, decision.probe, scopes, outcome)
            if isinstance(outcome, Witness):
                return failure
            doubts.append(failure)
    return doubts[0] if doubts else None
