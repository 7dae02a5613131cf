"""Repair: change a law as little as it takes, one failure at a time, and prove it again."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from autoaxiom.errors import SourceError
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import lowering_for
from autoaxiom.language.ir import Expr, call, const, distinct, node_at, rewrite, symbols
from autoaxiom.language.lookups import NO_ELEMENT
from autoaxiom.language.printer import show
from autoaxiom.language.size import domain_cache
from autoaxiom.language.validate import analyse
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.blame import blame, faulty_node, formula, with_formula
from autoaxiom.verify.closed_loop import base_name, declared
from autoaxiom.verify.decision import Failure
from autoaxiom.verify.invariants.guard import Guard, safety_guard
from autoaxiom.verify.probe import Witness
from autoaxiom.verify.prover import Finding, examine, verify
from autoaxiom.verify.repair.definedness import defined_forms
from autoaxiom.verify.repair.red_lines import within_line
from autoaxiom.verify.repair.saturate import limits, saturate
from autoaxiom.verify.repair.tier_one import UNREAD, well_formed
from autoaxiom.verify.verdict import Verdict

# Proofs that one search may spend, and how many of them may end as `unknown`, which is dear.
_MOST_PROOFS = 40
_MOST_DOUBTS = 5
_MOST_SEARCHES = 1
# A repair that multiplies a law's size by more is unreadable, and slow to prove.
_MOST_GROWTH = 10
REPLACED = "found no smaller repair, and replaced the whole law by the fallback"
GUARDED = "put the law inside the domain's guard, which acts only where later would be too late"

Edits = Iterator[tuple[Law, str]]


@dataclass(frozen=True)
class Repair:
    """`verdict` is that of `law`, and its `seconds` those of the whole repair.

    If nothing could be proved, the law is the one given and there are no steps.
    """

    law: Law
    verdict: Verdict
    steps: tuple[str, ...] = ()


def repair(
    domain: Domain, law: Law, *, fallback: Law | None = None, strict: bool = False, effort: int = 1
) -> Repair:
    """A proved law that agrees with `law` wherever that was safe, as far as one can be found.

    `fallback` is a proved law to use where nothing smaller helps. By default it is the starting law,
    or else an end of the controls' ranges, if one of those is proved. The rest are as for `verify`.
    """
    began = time.perf_counter()
    finding = examine(domain, law, effort=effort).judged(strict=strict)
    # Bounds on several controls can chase each other, since each repeats the others' rules.
    searches = (_Search(domain, fallback, law, effort, strict=strict, blunt=blunt) for blunt in (False, True))
    result = next(filter(None, (search.run(law, finding, ()) for search in searches)), None)
    if result is None:
        # A law with a word that nobody can read is better sent back than swapped unasked.
        is_unread = any(fault.kind in UNREAD for fault in finding.faults)
        spares = filter(None, [fallback] if is_unread else [fallback, _safe_law(domain)])
        proofs = (
            Repair(spare, verify(domain, spare, strict=strict, effort=effort), (REPLACED,))
            for spare in spares
        )
        result = next((proof for proof in proofs if proof.verdict.proved), Repair(law, finding.verdict))
    return replace(result, verdict=replace(result.verdict, seconds=time.perf_counter() - began))


def _range_ends(domain: Domain) -> list[Law]:
    """Each control at its lower end, at its upper end, and as near to zero as it can be."""
    spans = {symbol.name: declared(symbol) for symbol in domain.with_role("control")}
    ends = [
        Law({name: const(min(max(aim, low), high)) for name, (low, high, _) in spans.items()})
        for aim in (-math.inf, math.inf, 0.0)
    ]
    return ends if all(symbol.bounds for symbol in domain.with_role("control")) else ends[::-1]


@domain_cache
def _safe_law(domain: Domain) -> Law | None:
    laws = (domain.law, *_range_ends(domain))
    return next((law for law in laws if examine(domain, law).verdict.proved), None)


class _Search:
    """Depth first through the edits. The first edit nearly always leads to a proof."""

    def __init__(
        self, domain: Domain, fallback: Law | None, law: Law, effort: int, *, strict: bool, blunt: bool
    ) -> None:
        self._domain, self._fallback, self._strict, self._blunt = domain, fallback, strict, blunt
        self._largest = _MOST_GROWTH * max(law.size, 40)
        self._tried: set[Law] = set()
        self._doubts, self._effort, self._searches = 0, effort, 0 if blunt else _MOST_SEARCHES
        self._own = {*law.rules, *law.states} - set(domain.controls)

    def _spare(self) -> Law:
        """A safe law that can stand beside the one in repair, since they share no name of their own."""
        usable = self._fallback and not check_law(self._domain, self._fallback)
        spare = self._fallback if usable else _safe_law(self._domain)
        fits = spare and self._own.isdisjoint([*spare.rules, *spare.states])
        return spare if spare and fits else _range_ends(self._domain)[0]

    def _examined(self, law: Law) -> Finding:
        """Most edits need no invariant, so few get a search for one. A proof is always the full verdict."""
        finding = examine(self._domain, law, effort=0, sturdy=True)
        if finding.provisional and self._effort and (finding.verdict.proved or self._searches > 0):
            self._searches -= not finding.verdict.proved
            return examine(self._domain, law, effort=self._effort)
        return finding

    def _completed(self, law: Law) -> Law:
        """With the states and locals that it borrows from the spare, and none that it has stopped reading."""
        known = {*law.rules, *law.states, *analyse(self._domain).scope.shapes}
        if not known.issuperset(symbols(*law.formulas)):
            law = self._spare().updated(law, self._domain.controls)
        return law.needed_by(self._domain.controls)

    def run(self, law: Law, finding: Finding, steps: tuple[str, ...]) -> Repair | None:
        if finding.verdict.proved:
            return Repair(law, finding.verdict, steps)
        self._tried.add(law)
        for edit, step in self._edits(law, finding):
            edited = edit if finding.faults and not step.startswith("added") else self._completed(edit)
            if len(self._tried) > _MOST_PROOFS or self._doubts > _MOST_DOUBTS:
                break
            # A cure that is needed again and again is not working.
            if edited in self._tried or steps.count(step) > (0 if step.startswith("switched") else 2):
                continue
            if step == GUARDED:
                self._largest += edited.size
            if edited.size > self._largest:
                continue
            try:
                after = self._examined(edited).judged(strict=self._strict)
            except SourceError:
                # With its vectors written out, the edit is past the limit on size.
                continue
            self._doubts += after.verdict.status == "unknown"
            if self._is_progress(finding, after) and (found := self.run(edited, after, (*steps, step))):
                return found
        return None

    @staticmethod
    def _is_progress(before: Finding, after: Finding) -> bool:
        if not after.faults or not before.faults:
            return not after.faults
        old, new = before.faults[0], after.faults[0]
        same_place = new.control == old.control and new.path[: len(old.path)] == old.path
        return not same_place or old.kind in ("forbidden_write", "unknown_symbol", "unknown_function")

    def _edits(self, law: Law, finding: Finding) -> Edits:
        if finding.faults:
            yield from well_formed(self._domain, law, finding.faults[0], self._spare())
        if (failure := finding.failure) is None:
            yield from self._guarded(law) if finding.verdict.rests_on else ()
            return
        obligation = failure.obligation
        if fault := faulty_node(failure):
            yield from _made_defined(self._domain, law, failure, fault)
        if obligation.kind == "range" and obligation.symbol in failure.loop.flat.law.rules:
            yield _saturated(law, failure)
        elif obligation.kind != "defined":
            seen = finding.verdict.counterexample or {}
            guard = safety_guard(self._domain) if obligation.source else None
            # Where the next step is all that matters, solving the line gives the shorter law.
            yield from self._guarded(law) if guard and guard.looks_ahead else ()
            yield from within_line(self._domain, law, failure, seen, self._spare, blunt=self._blunt)
            yield from self._guarded(law) if guard else ()

    def _guarded(self, law: Law) -> Edits:
        if (guard := safety_guard(self._domain)) and not guard.core_of(law):
            yield guard.around(_unlimited(self._domain, law, guard)), GUARDED


def _unlimited(domain: Domain, law: Law, guard: Guard) -> Law:
    """Without the limits to the controls' ranges, which the guard has too."""
    for name in guard.wrappers:
        (inner, low, high), bounds = limits(law.rules[name]), declared(domain.symbols[name])
        law = with_formula(law, name, inner) if low <= bounds.low and bounds.high <= high else law
    return law


def _saturated(law: Law, failure: Failure) -> tuple[Law, str]:
    obligation = failure.obligation
    name, (low, high, _) = (
        base_name(obligation.symbol),
        declared(failure.loop.flat.symbols[obligation.symbol]),
    )
    if obligation.written.op == "<=":
        rule, step = saturate(law.rules[name], high=high), f"capped {name} at {show(const(high))}"
    else:
        rule, step = saturate(law.rules[name], low=low), f"raised {name} to at least {show(const(low))}"
    return with_formula(law, name, rule), step


def _made_defined(domain: Domain, law: Law, failure: Failure, fault: Expr) -> Edits:
    if (site := blame(failure, domain, law, fault)) is None:
        return
    rule = formula(law, site.control)
    node, present = node_at(rule, site.path), set(distinct(rule))
    replacements = [const(0)]
    if node.op == "at" and fault == NO_ELEMENT:
        last = len(lowering_for(domain, law).elements(node.args[0])) - 1
        replacements = [call("at", node.args[0], call("clamp", node.args[1], 0, last))]
    elif site.inlined is fault and (node.op, len(node.args)) == (fault.op, len(fault.args)):
        scope = failure.scopes.whole(failure.obligation, REALS)
        at = spans = [scope.enclose(arg)[:2] for arg in fault.args]
        if isinstance(failure.outcome, Witness):
            at = [(float(failure.probe[arg][0]),) * 2 for arg in fault.args]
        replacements = list(defined_forms(node, spans, at))
    for new in replacements:
        if new != node and not (new.op == "if" and new in present):
            # An earlier guard may have copied the node into its condition.
            edited = rewrite(rule, lambda old, new=new: new if old == node else old)  # type: ignore[misc]
            yield with_formula(law, site.control, edited), f"replaced '{show(node)}' by '{show(new)}'"
