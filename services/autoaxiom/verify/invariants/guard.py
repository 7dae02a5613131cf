"""A guard that keeps any law inside a domain's red lines, and acts as late as it can.

It is drawn from a linear model of the plant, and then proved on the plant itself, for any core at all.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf

import numpy as np

from autoaxiom.caching import while_alive
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import Expr, call, const, distinct, rewrite, substitute, sym
from autoaxiom.language.lower import fold
from autoaxiom.language.normal import normalize
from autoaxiom.language.parser import parse_expr
from autoaxiom.runtime.machine import Floats
from autoaxiom.verify.closed_loop import Input, base_name, declared
from autoaxiom.verify.dynamics import Dynamics
from autoaxiom.verify.falsify.attack import at_random
from autoaxiom.verify.invariants.braking import brakes
from autoaxiom.verify.invariants.induction import Induction
from autoaxiom.verify.invariants.linear import Linearisation, UnboundedError
from autoaxiom.verify.invariants.polytopes import DIGITS, conditions, largest
from autoaxiom.verify.invariants.samples import Samples, weighted
from autoaxiom.verify.invariants.search import common_facts, open_loop
from autoaxiom.verify.logic import excesses
from autoaxiom.verify.obligations import in_range
from autoaxiom.verify.probe import finite

# Where a guard holds its core.
HOLE = sym("the_guarded_core")

_MOST_STATES, _POINTS = 10, 4000
# The size that a state without a range is taken to have. It only sets the scale of the margins.
_TYPICAL = 100.0


@dataclass(frozen=True)
class Guard:
    """For some controls, an expression around `HOLE`. Whatever fills it, `lines` and `invariant` hold.

    Unless it `looks_ahead`, it only keeps the very next state inside the lines.
    """

    wrappers: Mapping[str, Expr]
    lines: tuple[Expr, ...] = ()
    invariant: tuple[Expr, ...] = ()
    looks_ahead: bool = True

    def around(self, core: Law) -> Law:
        wrapped = {name: substitute(w, {HOLE.name: core.rules[name]}) for name, w in self.wrappers.items()}
        return Law({**core.rules, **wrapped}, core.states, core.nexts)

    def core_of(self, law: Law) -> Law | None:
        """What the guard holds in a law. None if the law is not inside it."""
        cores = {name: _held(wrapper, law.rules[name]) for name, wrapper in self.wrappers.items()}
        found = {name: core for name, core in cores.items() if core is not None}
        return Law({**law.rules, **found}, law.states, law.nexts) if len(found) == len(cores) else None


@while_alive
def safety_guard(domain: Domain) -> Guard | None:
    """The domain's guard, or None if it has no line on its states that one was found for."""
    proofs = (
        next(filter(None, (_proved(domain, draft) for draft in drafts)), None) for drafts in _drafts(domain)
    )
    if not (parts := list(filter(None, proofs))):
        return None
    return Guard(
        {control: wrapper for part in parts for control, wrapper in part.wrappers.items()},
        tuple(line for part in parts for line in part.lines),
        tuple(dict.fromkeys(fact for part in parts for fact in part.invariant)),
        any(part.looks_ahead for part in parts),
    )


def guard_facts(domain: Domain, law: Law) -> tuple[Expr, ...]:
    """What the domain's guard keeps true, if the law is inside it. A guard is proved only if it may be."""
    if not any(_is_limited(law.rules[name]) for name in domain.controls):
        return ()
    if not any(draft.core_of(law) for drafts in _drafts(domain) for draft in drafts):
        return ()
    guard = safety_guard(domain)
    return guard.invariant if guard and guard.core_of(law) else ()


def safe_sets(domain: Domain) -> list[tuple[Expr, ...]]:
    """Sets that some law can probably stay in. A guard written by hand often stays in one."""
    return [draft.invariant for drafts in _drafts(domain) for draft in drafts]


def _proved(domain: Domain, draft: Guard) -> Guard | None:
    if check_law(domain, draft.around(Law(dict.fromkeys(domain.controls, const(0))))):
        return None
    law, shared = Law(draft.wrappers), open_loop(domain)
    dynamics = Dynamics(flatten(domain, law), shared.lines, law)
    dynamics.loop.inputs[HOLE.name] = Input(-inf, inf)
    proof = Induction(dynamics)
    proof.adopt(_known(domain, dynamics.cone(dynamics.states_in(*draft.lines, *draft.invariant))))
    if draft.invariant and not proof.admit(draft.invariant, all_or_none=True):
        return None
    ahead = [o for o in dynamics.obligations if o.kind == "always" and o.written in draft.lines]
    return None if proof.failure(ahead) else replace(draft, invariant=tuple(proof.facts))


def _known(domain: Domain, states: Sequence[str]) -> list[Expr]:
    return [fact for name in dict.fromkeys(map(base_name, states)) for fact in common_facts(domain, name)]


@while_alive
def _drafts(domain: Domain) -> list[list[Guard]]:
    """For each control, guesses at a guard for the lines that it affects and no earlier one guards."""
    dynamics, drafts = open_loop(domain), []
    waiting = [
        o.written
        for o in dynamics.obligations
        if o.source and dynamics.is_about_runs(o) and excesses(o.written)
    ]
    for control in domain.with_role("control"):
        mine = [line for line in waiting if _affects(dynamics, control.name, line)]
        if mine and control.bounds and not control.length:
            drafts.append(list(_drafts_for(domain, control.name, mine)))
            waiting = [line for line in waiting if not (drafts[-1] and line in mine)]
    return drafts


def _affects(dynamics: Dynamics, control: str, line: Expr) -> bool:
    states = dynamics.cone(dynamics.states_in(dynamics.loop.now.inline(line)))
    return any(
        node.name == control
        for node in distinct(dynamics.loop.now.inline(line), *map(dynamics.update, states))
    )


def _drafts_for(domain: Domain, control: str, lines: list[Expr]) -> Iterator[Guard]:
    dynamics = open_loop(domain)
    flat, now, proof = dynamics.flat, dynamics.loop.now, Induction(dynamics)
    cone = dynamics.cone(dynamics.states_in(*map(now.inline, lines)))
    # What a law cannot read is a disturbance.
    states = [name for name in cone if flat.symbols[name].role == "state" and not name.startswith("ewma")]
    if not 0 < len(states) <= _MOST_STATES:
        return
    proof.adopt(_known(domain, cone))
    starts = [dynamics.loop.start.inline(sym(name)) for name in states]
    samples, updates = Samples(proof, states, _anywhere(proof)), [dynamics.update(name) for name in states]
    low, high, integer = declared(flat.symbols[control])
    terms = [excess for line in lines for excess in excesses(now.inline(line)) or ()]
    ends = [const(low) - sym(control), sym(control) - high]
    ranges = [
        x
        for name in states
        if flat.symbols[name].bounds
        for side in in_range(flat, name)
        for x in excesses(side) or ()
    ]
    try:
        linear = Linearisation(samples, [*states, control], [*updates, *terms, *ends, *ranges], None)
    except UnboundedError:
        return
    steps, held = (
        linear.models(updates),
        [line.part for line in dynamics.lines if line.invariant and line.part in lines],
    )

    def guard(
        invariant: Sequence[Expr], lower: list[Expr], upper: list[Expr], looks_ahead: bool = True
    ) -> Guard:
        if integer:
            lower, upper = [call("ceil", x) for x in lower], [call("floor", x) for x in upper]
        capped = call("min", HOLE, fold("min", upper)) if upper else HOLE
        limited = call("max", capped, fold("max", lower)) if lower else capped
        wrapper = rewrite(call("clamp", limited, low, high), _as_written)
        return Guard({control: wrapper}, tuple(lines), tuple(dict.fromkeys([*held, *invariant])), looks_ahead)

    for braking in brakes(states, steps, linear.models(terms), (low, high)):
        yield guard(*braking)
    # Where speeds have no bound, neither has the number of facets. Then the declared ranges are kept too.
    tries = (
        largest(samples, steps, linear.models([*terms, *ends, *more]), linear.stops, samples.of(starts))
        for more in ([], ranges)
    )
    if found := next(filter(None, tries), None):
        lower, upper = (
            [
                weighted(states, -row[:-2] / row[-2], DIGITS, row[-1] / row[-2])
                for row in found.bounds
                if sign * row[-2] > 0
            ]
            for sign in (-1, 1)
        )
        limits = [x for x in lower if x != const(low)], [x for x in upper if x != const(high)]
        if any(limits):
            yield guard(conditions(states, found.facets), *limits, found.looks_ahead)


def _anywhere(proof: Induction) -> dict[str, Floats]:
    """Points all over the declared ranges, as far as the facts allow."""
    random, known, points = np.random.default_rng(0), proof.ranges(), {}
    for name, values in proof.dynamics.loop.inputs.items():
        low, high, integer = finite(values)
        least, most, _ = known.get(name, values)
        if name in known and not proof.dynamics.flat.symbols[name].bounds:
            low, high = min(most, 0) - _TYPICAL, max(least, 0) + _TYPICAL
        points[name] = at_random((max(low, least), min(high, most), integer), _POINTS, random)
    return points


def _as_written(node: Expr) -> Expr:
    """A flat name, such as `x[0]` or `previous(u)`, as a law reads it."""
    return parse_expr(node.name) if node.name and not node.name.isidentifier() else node


def _is_limited(rule: Expr) -> bool:
    return rule.op == "clamp" and rule.args[0].op in ("min", "max")


def _held(wrapper: Expr, rule: Expr) -> Expr | None:
    if wrapper == HOLE:
        return rule
    if (wrapper.op, len(wrapper.args)) != (rule.op, len(rule.args)):
        return None
    # The normal form orders the arguments of `min` and `max` in its own way.
    for first, *limits in [rule.args] if rule.op == "clamp" else [rule.args, rule.args[::-1]]:
        if all(a == b or normalize(a) == normalize(b) for a, b in zip(wrapper.args[1:], limits, strict=True)):
            return _held(wrapper.args[0], first)
    return None
