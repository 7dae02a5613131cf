"""From a law to its verdict."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass, replace

from autoaxiom.caching import while_alive
from autoaxiom.errors import InputError
from autoaxiom.language.check import Fault, check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import Expr
from autoaxiom.language.pointer import pointer
from autoaxiom.language.printer import show
from autoaxiom.verify.argument import Argument
from autoaxiom.verify.closed_loop import ClosedLoop, declared
from autoaxiom.verify.decision import Failure, Scopes, first_failure
from autoaxiom.verify.dynamics import Dynamics
from autoaxiom.verify.explain import explain, explain_outcome, not_strictly
from autoaxiom.verify.falsify.attack import Attack
from autoaxiom.verify.falsify.record import record
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.invariants.search import open_loop
from autoaxiom.verify.obligations import Line, assumptions, initial_obligations
from autoaxiom.verify.verdict import Verdict

MOST_EFFORT = 100


@dataclass(frozen=True)
class Finding:
    """A verdict, with the working that repair and the export of a proof need."""

    verdict: Verdict
    faults: tuple[Fault, ...] = ()
    failure: Failure | None = None
    proof: Induction | None = None
    # Whether more effort might change the verdict.
    provisional: bool = False

    def judged(self, *, strict: bool) -> Finding:
        return replace(self, verdict=not_strictly(self.verdict)) if strict else self


def verify(
    domain: Domain,
    law: Law,
    *,
    baseline: bool = False,
    strict: bool = False,
    effort: int = 1,
    monitors: bool = False,
) -> Verdict:
    """Prove that no run from the start crosses a red line, or find one that does.

    If `strict`, a proof that rests on a state's range is `unknown`. `effort` multiplies the limits on work;
    with 0, no invariant is sought beyond the states' bounds and the domain's guard. `monitors` also asks
    which monitors could be proved. The same arguments give the same verdict, unless it is marked `overran`.
    """
    began = time.perf_counter()
    verdict = examine(domain, law, baseline=baseline, effort=effort).verdict
    if monitors and verdict.proved:
        provable = (m for m in domain.monitors if _could_be_proved(domain, law, m, verdict, baseline, effort))
        verdict = replace(verdict, provable=tuple(f"monitor({show(monitor)})" for monitor in provable))
    verdict = not_strictly(verdict) if strict else verdict
    return replace(verdict, seconds=time.perf_counter() - began)


def examine(
    domain: Domain, law: Law, *, baseline: bool = False, effort: int = 1, sturdy: bool = False
) -> Finding:
    """A `sturdy` law must be defined and in its ranges even past the red lines, as far as the ranges go."""
    if not 0 <= effort <= MOST_EFFORT:
        raise InputError(f"the effort must be from 0 to {MOST_EFFORT}, not {effort}")
    if faults := check_law(domain, law, baseline=baseline):
        return Finding(_rejection(faults[0]), tuple(faults))
    blank, flat = _before_any_law(domain), flatten(domain, law)
    if blank.tier == 1:
        return Finding(blank)
    shared = open_loop(domain)
    dynamics = Dynamics(flat, shared.lines, law)
    if not blank.proved:
        return Finding(_with_a_first_step(dynamics, blank))
    own = [name for name in flat.symbols if name not in shared.flat.symbols]
    if own and not (start := _at_the_start(flat, own, [], blank)).proved:
        return Finding(start)
    outcome = Argument(domain, dynamics, effort).outcome(sturdy=sturdy)
    verdict = explain_outcome(outcome, domain, law, blank)
    verdict = replace(verdict, overran=True) if outcome.overran else verdict
    return Finding(verdict, (), outcome.failure, outcome.proof, outcome.unreached or bool(verdict.rests_on))


def unproved(domain: Domain, law: Law) -> Induction:
    """A law's obligations, with no fact to lean on and no range assumed."""
    return Induction(Dynamics(flatten(domain, law), open_loop(domain).lines, law))


def _could_be_proved(
    domain: Domain, law: Law, monitor: Expr, proved: Verdict, baseline: bool, effort: int
) -> bool:
    stricter = replace(domain, always=(*domain.always, monitor))
    dynamics = Dynamics(flatten(stricter, law), open_loop(stricter).lines, law)
    # Seeking an invariant takes far longer than finding a run that sits on the line, as at a clamp's end.
    if effort and Attack(dynamics, [o for o in dynamics.obligations if o.kind == "invariant"]).at_a_tie():
        return False
    verdict = examine(stricter, law, baseline=baseline, effort=effort).verdict
    return verdict.proved and set(verdict.rests_on) <= set(proved.rests_on)


def _rejection(fault: Fault) -> Verdict:
    where = pointer(fault.control, fault.path) if fault.control else None
    obligation = "the law is well formed"
    return Verdict(
        "rejected", 1, str(fault), obligation, pointer=where, control=fault.control, path=fault.path
    )


@while_alive
def _before_any_law(domain: Domain) -> Verdict:
    """What every verdict on the domain starts from. It is not `proved` if the start is already at fault."""
    monitored = (
        *(f"monitor({show(condition)})" for condition in domain.monitors),
        *(f"eventually({show(condition)})" for condition in domain.eventually),
        *(f"limit {show(condition)}" for condition in domain.limits),
    )
    shared = open_loop(domain)
    blank = Verdict("proved", 2, "", assumptions=assumptions(shared.flat), monitored=monitored)
    return _at_the_start(shared.flat, shared.flat.symbols, shared.lines, blank)


def _at_the_start(flat: Domain, names: Collection[str], lines: list[Line], blank: Verdict) -> Verdict:
    for name in names:
        low, high, _ = declared(flat.symbols[name])
        if low > high:
            message = f"No value of {name} lies in its range, so any proof would be empty."
            return replace(
                blank, status="rejected", tier=1, message=message, obligation="the ranges can be met"
            )
    loop = ClosedLoop(flat, start_label="{}")
    obligations = list(initial_obligations(loop, names, lines))
    failure = first_failure(Scopes(loop), obligations)
    return blank if failure is None else explain(failure, flat, Law({}), blank)


def _with_a_first_step(dynamics: Dynamics, verdict: Verdict) -> Verdict:
    """A start that crosses a line is a run that does."""
    lines = [obligation for obligation in dynamics.obligations if obligation.kind == "invariant"]
    if not (lines and verdict.counterexample is not None):
        return verdict
    found = Attack(dynamics, lines).repeat(verdict.counterexample)
    return (
        replace(verdict, trace=record(found, lines)[0])
        if found and len(found.choices.steps) == 1
        else verdict
    )
