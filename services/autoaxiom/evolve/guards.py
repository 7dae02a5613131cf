"""Finding the guard in a law, and making it thicker or thinner."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from autoaxiom.evolve.candidate import Candidate
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, call, const, distinct, replaced, substitute, walk
from autoaxiom.verify import HOLE, Guard

_LIMITERS = ("clamp", "min", "max")


def core_inside(guard: Law, law: Law) -> Law | None:
    """What the domain's guard holds in a law. None if there is no such guard around it."""
    is_set = guard.rules and guard.rules.keys() <= law.rules.keys()
    return Guard(guard.rules).core_of(law) if is_set else None


def counted_size(guard: Law, law: Law) -> int:
    """The domain's guard is the same around every law, and is not the search's to shorten."""
    return (core_inside(guard, law) or law).size


def within_guard(domain: Domain, candidate: Candidate, guard: Law) -> Candidate:
    """Inside the domain's guard, and in range."""
    candidate = saturated(domain, candidate)
    if not guard.rules or guard.rules.items() <= candidate.guard.rules.items():
        return candidate
    if core := core_inside(guard, candidate.law):
        candidate = split(domain, core, candidate.core)
    guards = dict(candidate.guard.rules)
    for name, wrapper in guard.rules.items():
        own = _within_bounds(guards.get(name, HOLE), domain.symbols[name].bounds or ())
        # A repair may have put more limits around the domain's guard.
        guards[name] = (
            guards[name] if wrapper.args[0] in distinct(own) else substitute(wrapper, {HOLE.name: own})
        )
    return saturated(domain, replace(candidate, guard=Law(guards)))


def saturated(domain: Domain, candidate: Candidate) -> Candidate:
    """With each control clamped to its range, unless its guard already does more."""
    guards = dict(candidate.guard.rules)
    for control in domain.with_role("control"):
        if control.bounds is None:
            continue
        clamp = call("clamp", HOLE, *control.bounds)
        guard = guards.get(control.name, HOLE)
        if guard == HOLE or guard in _thinner(clamp):
            guards[control.name] = clamp
    return replace(candidate, guard=Law(guards))


def split(domain: Domain, law: Law, core: Law | None = None) -> Candidate:
    """Take a law apart: around `core` where that is still in it, and else at its range's bounds."""
    cores = {}
    for control in domain.with_role("control"):
        expr = law.rules[control.name]
        inner = core.rules.get(control.name) if core else None
        if inner is None or inner.size == 1 or inner not in distinct(expr):
            inner = _within_bounds(expr, control.bounds or ())
        cores[control.name] = inner
    return _around(law, cores)


def apart(domain: Domain, law: Law) -> Candidate:
    """`split`, for a law that Tier I may yet reject."""
    return Candidate(law) if check_law(domain, law) else split(domain, law)


def thicker_guards(domain: Domain, candidate: Candidate) -> Iterator[Candidate]:
    """The same law, with one more of its outer limits counted to the guard each time."""
    law, cores = candidate.law, {name: candidate.core.rules[name] for name in domain.controls}
    while (inner := {name: _limited(core) for name, core in cores.items()}) != cores:
        cores = inner
        yield _around(law, cores)


def thinner_guards(domain: Domain, candidate: Candidate) -> Iterator[Candidate]:
    """The same core under each guard that has one piece fewer, the shortest first.

    A law with states keeps the ends of its controls' ranges. To do without one would save it a node, and
    cost each of its children a proof about whole runs.
    """
    for name, guard in candidate.guard.rules.items():
        ends = (domain.symbols[name].bounds or ()) if candidate.core.states else ()
        kept = set(map(const, ends)).intersection(distinct(guard))
        for thinner in sorted(_thinner(guard), key=lambda expr: expr.size):
            if kept.issubset(distinct(thinner)):
                yield replace(candidate, guard=Law({**candidate.guard.rules, name: thinner}))


def _around(law: Law, cores: dict[str, Expr]) -> Candidate:
    # A number may stand in a rule for other reasons too, so it cannot mark the hole.
    cores = {name: core for name, core in cores.items() if core.op != "const"}
    guards = {name: _hollow(law.rules[name], core) for name, core in cores.items()}
    return Candidate(replace(law, rules={**law.rules, **cores}), Law(guards))


def _hollow(expr: Expr, core: Expr) -> Expr:
    return replaced(expr, core, HOLE)


def _limited(expr: Expr) -> Expr:
    """What the outermost limit or override acts on. Without one, `expr`."""
    if expr.op == "clamp":
        return expr.args[0]
    if expr.op in _LIMITERS and len(expr.args) == 2:
        return max(expr.args, key=lambda arg: arg.size)
    if expr.op == "if":
        return max(expr.args[1:], key=lambda arg: arg.size)
    return expr


def _within_bounds(expr: Expr, bounds: tuple[float, ...]) -> Expr:
    limits = [const(bound) for bound in bounds]
    while expr.op in _LIMITERS and len(expr.args) > 1:
        free = [arg for arg in expr.args if arg not in limits]
        if len(free) != 1:
            break
        expr = free[0]
    return expr


def _thinner(guard: Expr) -> list[Expr]:
    options = []
    for _, node in walk(guard):
        pieces = [arg for arg in node.args if HOLE in distinct(arg)]
        if node.op == "clamp" and pieces:
            inner, low, high = node.args
            pieces += [call("max", inner, low), call("min", inner, high)]
        if node.op == "if" and not pieces:
            options += [replaced(guard, node, branch) for branch in node.args[1:]]
        elif node.op in (*_LIMITERS, "if"):
            usable = pieces if node.op != "if" else [piece for piece in pieces if piece is not node.args[0]]
            options += [substitute(_hollow(guard, node), {HOLE.name: piece}) for piece in usable]
    return [option for option in options if option.size < guard.size]
