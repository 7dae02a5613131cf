"""An outcome in words that a user can act on."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.integrate import INTERNAL
from autoaxiom.language.ir import Expr, call, node_at, symbols
from autoaxiom.language.lookups import NO_ELEMENT
from autoaxiom.language.lower import STARTED
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.pointer import pointer
from autoaxiom.language.printer import show, show_resting
from autoaxiom.runtime.trace import Trace
from autoaxiom.verify.argument import Outcome, declared_name
from autoaxiom.verify.blame import blame, faulty_node, formula
from autoaxiom.verify.closed_loop import Input, Step, base_name
from autoaxiom.verify.decision import Failure, Scopes
from autoaxiom.verify.dynamics import Dynamics
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.invariants.search import open_loop
from autoaxiom.verify.logic import whole_exponent
from autoaxiom.verify.obligations import assumptions
from autoaxiom.verify.probe import Point, Witness
from autoaxiom.verify.verdict import Verdict

_DOUBTS = {
    "effort": "within the prover's effort limit",
    "rounding": "for doubles: it holds over the reals, but rounding or overflow might make it undefined",
    "overran": "before the solver overran its limit and was ended",
}
_MOST_VALUES = 8


def explain_outcome(outcome: Outcome, domain: Domain, law: Law, blank: Verdict) -> Verdict:
    """`blank` holds what every verdict on the domain says."""
    if outcome.proof:
        return _proof(outcome.proof, blank)
    if outcome.trace and outcome.crossing:
        return _crossing(outcome.trace, outcome.crossing, domain, law, blank)
    assert outcome.failure
    verdict = explain(outcome.failure, domain, law, blank)
    if not (outcome.unreached and verdict.status == "refuted"):
        return verdict
    message = (
        f"No proof of {verdict.obligation} was found, and no run that crosses it. "
        f"One step fails from a state that no known run reaches. {verdict.message}"
    )
    if _no_law_passes(domain, outcome.failure):
        message += " No law at all could pass from that state, so a proof must show that no run gets there."
    return replace(verdict, status="unknown", message=message)


def not_strictly(verdict: Verdict) -> Verdict:
    """What a verdict comes to where a proof may rest on nothing."""
    if not (verdict.proved and verdict.rests_on):
        return verdict
    message = f"The proof holds {show_resting(verdict.rests_on)}. A strict proof may rest on no such range."
    return replace(
        verdict, status="unknown", message=message, obligation=f"{verdict.rests_on[0]} stays in its range"
    )


def _proof(proof: Induction, blank: Verdict) -> Verdict:
    flat, ranges = proof.dynamics.flat, proof.ranges()
    rests_on = tuple(dict.fromkeys(map(declared_name, proof.assumed)))
    message = "On every run from the start, the law is defined and keeps every red line."
    if rests_on:
        message = (
            f"The law is defined and keeps every red line, but {show_resting(rests_on)}. "
            "No run was found that crosses a line."
        )
    if flat.outside:
        message += " The plant's own code is not part of the proof, so its sensors' ranges are assumptions."
    listed = assumptions(flat, proof.assumed) if rests_on or proof.dynamics.law.states else blank.assumptions
    if any(math.isinf(ranges[name].high - ranges[name].low) for name in _read_by_law(proof.dynamics)):
        listed += ("no state grows past 1e12, as far as rounding and overflow go",)
    invariant = _conditions(proof)
    return replace(
        blank, message=message, assumptions=listed, rests_on=rests_on, invariant=invariant, depth=proof.depth
    )


def _conditions(proof: Induction) -> tuple[str, ...]:
    """The facts as AxiomDSL, without the lines themselves, and with one bound for a whole vector."""
    dynamics, ranges = proof.dynamics, proof.ranges()
    lines = {obligation.written for obligation in dynamics.obligations}
    lengths = Counter(map(base_name, dynamics.states))
    # The flag that starts an average has no name in the language.
    facts = [fact for fact in proof.facts if fact not in lines and STARTED not in symbols(fact)]
    texts: dict[str, list[str]] = {}
    for fact in facts:
        state, is_bound = fact.args[0].name, fact.op in ("<=", ">=") and fact.args[1].op == "const"
        if not (is_bound and state in ranges):
            texts[show(fact)] = [show(fact)]
        elif ranges[state].integer or fact.args[1].value == ranges[state][fact.op == "<="]:
            texts.setdefault(f"{base_name(state)} {fact.op} {show(fact.args[1])}", []).append(show(fact))
    return tuple(
        text
        for whole, parts in texts.items()
        for text in ([whole] if len(parts) == lengths[whole.split()[0]] and "(" not in whole else parts)
    )


def _read_by_law(dynamics: Dynamics) -> list[str]:
    read = dynamics.states_in(*(o.claim for o in dynamics.obligations if o.kind == "defined"))
    return [name for name in read if name in dynamics.changing]


def _crossing(trace: Trace, failure: Failure, domain: Domain, law: Law, blank: Verdict) -> Verdict:
    verdict = explain(failure, domain, law, blank)
    if faulty_node(failure):
        return replace(
            verdict, message=f"At step {trace.step} of a run from the start, {verdict.message}", trace=trace
        )
    last = {name: value for name, values in trace.values.items() if (value := values[-1]) is not None}
    message = (
        f"A run from the start crosses the red line {verdict.obligation} at step {trace.step}{_at(last)}."
    )
    return replace(verdict, message=message, trace=trace)


def _no_law_passes(domain: Domain, failure: Failure) -> bool:
    """Whether the obligation fails at the counter-example whatever the controls are."""
    dynamics, outcome = open_loop(domain), failure.outcome
    same = [o for o in dynamics.obligations if o.written == failure.obligation.written]
    if not same or not isinstance(outcome, Witness):
        return False
    fixed = {name: Input(x, x) for name, x in outcome.point.items() if name in dynamics.loop.inputs}
    fails = replace(same[0], kind="always", claim=call("not", same[0].claim), given=None)
    return not Scopes(dynamics.loop, {**dynamics.free_ranges(), **fixed}).unsettled([fails])


def explain(failure: Failure, domain: Domain, law: Law, proved: Verdict) -> Verdict:
    """The verdict for a failure at one point. It keeps the assumptions of `proved`."""
    title, outcome = failure.obligation.title(failure.loop.flat), failure.outcome
    witness = outcome if isinstance(outcome, Witness) else None
    across = _values(failure, witness.across) if witness and witness.across else None
    values = _values(failure, witness.point) if witness else None
    fault = faulty_node(failure)
    site = blame(failure, domain, law, fault)
    culprit = site and _quoted(node_at(formula(law, site.control), site.path))
    if site and fault and node_at(formula(law, site.control), site.path).op == "sym":
        culprit = f"{_quoted(fault)}, in {culprit},"  # a sensor's name does not show what is wrong with it
    if isinstance(outcome, str):
        message = f"'{title}' could not be proved {_DOUBTS[outcome]}. No counter-example was found."
        if fault:
            message += f" Check that {culprit or _quoted(fault)} is always defined."
    elif fault:
        problem = _pole(outcome) if outcome.across else _fault(failure, fault)
        subject = failure.obligation.symbol or title
        message = f"{subject} is undefined{_at(values)}: {culprit or _quoted(fault)} {problem}."
    else:
        when = " one step later" if failure.obligation.kind == "invariant" else ""
        message = f"The red line {title} is crossed{when}{_at(values)}."
        if failure.obligation.kind == "initial":
            message = f"The initial state does not meet {title.removesuffix(' at the start')}{_at(values)}."
        if site:
            message += f" There {site.control} comes from {culprit}."
    return replace(
        proved,
        status="refuted" if witness else "unknown",
        message=message,
        obligation=title,
        counterexample=values,
        across=across,
        pointer=site and pointer(site.control, site.path),
        control=site and site.control,
        path=site and site.path,
        overran=outcome == "overran",
    )


def _quoted(expr: Expr) -> str:
    if expr == NO_ELEMENT:
        return "an element that is looked up"
    # An inlined expression can be far too large to print.
    text = show(expr) if expr.size < 1000 else f"{expr.op}(...)"
    return f"'{text}'" if len(text) <= 120 else f"'{text[:117]}...'"


def _values(failure: Failure, point: Point) -> dict[str, float]:
    """The inputs, and each named value that the obligation computes from them. It runs the probe there."""
    probe, flat = failure.probe, failure.loop.flat
    probe.run(np.array(list(point.values())).reshape(-1, 1))
    values = {name: value for name, value in point.items() if not name.startswith("draw of ")}
    reached = set(probe.nodes)
    step: Step | None = failure.obligation.step
    while step:
        for name, node in step.values.items():
            is_param = name in flat.symbols and flat.symbols[name].role == "param"
            is_named = not (is_param or name.startswith(INTERNAL))
            if node in reached and is_named and not math.isnan(value := float(probe[node][0])):
                values[step.label.format(name)] = value + 0.0
        step = step.following
    return values


def _plainly(name: str) -> str:
    """Nobody can count the brackets of next(next(next(x)))."""
    steps = 0
    while name.startswith("next(", 5 * steps):
        steps += 1
    return f"{name[5 * steps : -steps]} after {steps} steps" if steps > 2 else name


def _at(values: Mapping[str, float] | None) -> str:
    shown = [f"{_plainly(name)} = {value:.12g}" for name, value in (values or {}).items()]
    if len(shown) > _MOST_VALUES:
        shown[_MOST_VALUES // 2 : -_MOST_VALUES // 2] = ["..."]
    return f" where {', '.join(shown)}" if shown else ""


def _pole(witness: Witness) -> str:
    assert witness.across
    name = next(name for name, value in witness.point.items() if value != witness.across[name])
    low, high = sorted((witness.point[name], witness.across[name]))
    return f"has a pole between {name} = {low!r} and {high!r}"


def _fault(failure: Failure, node: Expr) -> str:
    if node == NO_ELEMENT:
        return "has an index outside its vector"
    args = [float(failure.probe[arg][0]) for arg in node.args]
    if (node.op in ("/", "mod") and args[1] == 0) or (node.op == "^" and args[0] == 0):
        return "divides by zero"
    if node.op == "^" and args[0] < 0 and whole_exponent(node) is None:
        return f"raises {args[0]:.12g} to a power that is not a constant whole number"
    if OPERATORS[node.op].support:
        return f"takes the {node.op} of {args[0]:.17g}"
    if node.op == "clamp":
        return f"has crossed bounds, {args[1]:.12g} above {args[2]:.12g}"
    return "overflows"
