"""A guard that keeps any law inside a domain's red lines, and acts as late as it can.

It is drawn from a linear model of the plant, and then proved on the plant itself, for any core at all.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from math import inf

import numpy as np

from autoaxiom.caching import while_alive
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import Expr, call, const, rewrite, substitute, sym, symbols
from autoaxiom.language.lower import fold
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
    parts: list[Guard] = []
    for control in _guardable(domain):
        lines = [line for line in _lines_of(domain, control) if all(line not in part.lines for part in parts)]
        model = _Model.of(domain, control, lines)
        drafts = chain(model.braking(), model.polytope()) if model else ()
        parts += islice(filter(None, (_proved(domain, draft) for draft in drafts)), 1)
    if not parts:
        return None
    return Guard(
        {control: wrapper for part in parts for control, wrapper in part.wrappers.items()},
        tuple(line for part in parts for line in part.lines),
        tuple(dict.fromkeys(fact for part in parts for fact in part.invariant)),
        any(part.looks_ahead for part in parts),
    )


def guard_facts(domain: Domain, law: Law) -> tuple[Expr, ...]:
    """What the domain's guard keeps true, if the law is inside it. It is sought only if the law may be."""
    guard = safety_guard(domain) if any(_is_limited(law.rules[name]) for name in domain.controls) else None
    return guard.invariant if guard and guard.core_of(law) else ()


def stopping_sets(domain: Domain) -> Iterator[tuple[Expr, ...]]:
    """Sets from which full braking probably stops in time. A guard written by hand keeps to one."""
    models = (_Model.of(domain, control, _lines_of(domain, control)) for control in _guardable(domain))
    return (draft.invariant for model in models if model for draft in model.braking())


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


def _guardable(domain: Domain) -> list[str]:
    if HOLE.name in domain.symbols or HOLE.name in domain.rules:
        return []
    return [control.name for control in domain.with_role("control") if control.bounds and not control.length]


def _lines_of(domain: Domain, control: str) -> list[Expr]:
    """The inequalities about runs that a control affects, sooner or later."""
    dynamics, lines = open_loop(domain), []
    for obligation in dynamics.obligations:
        if obligation.source and dynamics.is_about_runs(obligation) and excesses(obligation.written):
            updates = map(dynamics.update, dynamics.cone(dynamics.states_in(obligation.claim)))
            lines += [obligation.written] * (control in symbols(obligation.claim, *updates))
    return lines


class _Model:
    """A plant's linear model, with one control. Other controls and what no law can read are disturbances."""

    def __init__(self, proof: Induction, states: list[str], control: str, lines: list[Expr]) -> None:
        dynamics = self._dynamics = proof.dynamics
        flat, loop = dynamics.flat, dynamics.loop
        self._states, self._control, self._lines = states, control, lines
        self._span = declared(flat.symbols[control])
        self._starts = [loop.start.inline(sym(name)) for name in states]
        updates = [dynamics.update(name) for name in states]
        self._terms = [excess for line in lines for excess in excesses(loop.now.inline(line)) or ()]
        self._ends = [const(self._span.low) - sym(control), sym(control) - self._span.high]
        sides = (side for name in states if flat.symbols[name].bounds for side in in_range(flat, name))
        self._ranges = [excess for side in sides for excess in excesses(side) or ()]
        self._samples = Samples(proof, states, _anywhere(proof))
        roots = [*updates, *self._terms, *self._ends, *self._ranges]
        self._linear = Linearisation(self._samples, [*states, control], roots, None)
        self._steps = self._linear.models(updates)

    @classmethod
    def of(cls, domain: Domain, control: str, lines: list[Expr]) -> _Model | None:
        dynamics = open_loop(domain)
        cone = dynamics.cone(dynamics.states_in(*map(dynamics.loop.now.inline, lines)))
        states = [s for s in cone if dynamics.flat.symbols[s].role == "state" and not s.startswith("ewma")]
        if not 0 < len(states) <= _MOST_STATES:
            return None
        proof = Induction(dynamics)
        proof.adopt(_known(domain, cone))
        try:
            return cls(proof, states, control, lines)
        except UnboundedError:
            return None

    def braking(self) -> Iterator[Guard]:
        for found in brakes(self._states, self._steps, self._linear.models(self._terms), self._span[:2]):
            yield self._guard(*found, looks_ahead=True)

    def polytope(self) -> Iterator[Guard]:
        # Where speeds have no bound, neither has the number of facets. Then the declared ranges are kept too.
        for more in ([], self._ranges) if self._ranges else ([],):
            lines, starts = (
                self._linear.models([*self._terms, *self._ends, *more]),
                self._samples.of(self._starts),
            )
            if found := largest(self._samples, self._steps, lines, self._linear.stops, starts):
                lower = self._limits(found.bounds[found.bounds[:, -2] < 0], self._span.low)
                upper = self._limits(found.bounds[found.bounds[:, -2] > 0], self._span.high)
                if lower or upper:
                    yield self._guard(
                        conditions(self._states, found.facets), lower, upper, looks_ahead=found.looks_ahead
                    )
                return

    def _limits(self, rows: Floats, end: float) -> list[Expr]:
        limits = (weighted(self._states, -row[:-2] / row[-2], DIGITS, row[-1] / row[-2]) for row in rows)
        return [limit for limit in limits if limit != const(end)]

    def _guard(
        self, invariant: list[Expr], lower: list[Expr], upper: list[Expr], *, looks_ahead: bool
    ) -> Guard:
        low, high, integer = self._span
        if integer:
            lower, upper = [call("ceil", x) for x in lower], [call("floor", x) for x in upper]
        capped = call("min", HOLE, fold("min", upper)) if upper else HOLE
        limited = call("max", capped, fold("max", lower)) if lower else capped
        wrapper = rewrite(call("clamp", limited, low, high), _as_written)
        held = [line.part for line in self._dynamics.lines if line.invariant and line.part in self._lines]
        return Guard(
            {self._control: wrapper},
            tuple(self._lines),
            tuple(dict.fromkeys([*held, *invariant])),
            looks_ahead,
        )


def _anywhere(proof: Induction) -> dict[str, Floats]:
    """Points all over the declared ranges, as far as the facts allow."""
    known, points = proof.ranges(), {}
    for name, values in proof.dynamics.loop.inputs.items():
        low, high, integer = finite(values)
        least, most, _ = known.get(name, values)
        if name in known and not proof.dynamics.flat.symbols[name].bounds:
            low, high = min(most, 0) - _TYPICAL, max(least, 0) + _TYPICAL
        # By name, so that every process finds the same guard, whatever it has proved before.
        random = np.random.default_rng(zlib.crc32(name.encode()))
        points[name] = at_random((max(low, least), min(high, most), integer), _POINTS, random)
    return points


def _as_written(node: Expr) -> Expr:
    """A flat name, such as `x[0]` or `previous(u)`, as a law reads it."""
    return parse_expr(node.name) if node.name and not node.name.isidentifier() else node


def _is_limited(rule: Expr) -> bool:
    return rule.op == "clamp" and rule.args[0].op in ("min", "max")


def _held(wrapper: Expr, rule: Expr) -> Expr | None:
    """What stands in a rule where the wrapper has its hole, which is always in a first argument."""
    while wrapper != HOLE:
        if (wrapper.op, wrapper.args[1:]) != (rule.op, rule.args[1:]):
            return None
        wrapper, rule = wrapper.args[0], rule.args[0]
    return rule
