"""A law as a core, which the search changes and tunes, inside a guard, which keeps the red lines.

A child inherits its parent's guard, so most children need no repair, and the tuner never moves
the constants that a proof rests on.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, call, const, distinct, rewrite, substitute, sym, walk

# Where a guard holds its core.
HOLE = sym("the_guarded_core")


@dataclass(frozen=True)
class Guarded:
    core: Law
    guard: Law

    @property
    def law(self) -> Law:
        rules = {
            name: substitute(self.guard.rules.get(name, HOLE), {HOLE.name: expr})
            for name, expr in self.core.rules.items()
        }
        return Law(rules, self.core.states, self.core.nexts)

    def around(self, core: Law) -> Guarded:
        return Guarded(core, self.guard)


def bare(law: Law) -> Guarded:
    return Guarded(law, Law({}))


def saturated(domain: Domain, guarded: Guarded) -> Guarded:
    """With each control clamped to its range, unless its guard already does more."""
    guards = dict(guarded.guard.rules)
    for control in domain.with_role("control"):
        if control.bounds is None:
            continue
        clamp = call("clamp", HOLE, *control.bounds)
        guard = guards.get(control.name, HOLE)
        if guard == HOLE or guard in _thinner(clamp):
            guards[control.name] = clamp
    return Guarded(guarded.core, Law(guards))


def split(domain: Domain, law: Law, core: Law | None = None) -> Guarded:
    """Take a law apart: around `core` where that is still in it, and else at its range's bounds."""
    cores, guards = dict(law.rules), {}
    for control in domain.with_role("control"):
        expr = law.rules[control.name]
        inner = core.rules[control.name] if core else None
        if inner is None or inner.size == 1 or inner not in distinct(expr):
            inner = _within_bounds(expr, control.bounds or ())
        if inner.op != "const":
            cores[control.name], guards[control.name] = inner, _hollow(expr, inner)
    return Guarded(Law(cores, law.states, law.nexts), Law(guards))


def apart(domain: Domain, law: Law) -> Guarded:
    """`split`, for a law that Tier I may yet reject."""
    return bare(law) if check_law(domain, law) else split(domain, law)


def thinner_guards(guarded: Guarded) -> Iterator[Guarded]:
    """The same core under each guard that has one piece fewer, the shortest first."""
    for name, guard in guarded.guard.rules.items():
        for thinner in sorted(_thinner(guard), key=lambda expr: expr.size):
            yield Guarded(guarded.core, Law({**guarded.guard.rules, name: thinner}))


def _hollow(expr: Expr, core: Expr) -> Expr:
    return rewrite(expr, lambda node: HOLE if node == core else node)


def _within_bounds(expr: Expr, bounds: tuple[float, ...]) -> Expr:
    limits = [const(bound) for bound in bounds]
    while expr.op in ("clamp", "min", "max") and len(expr.args) > 1:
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
        if node.op in ("clamp", "min", "max", "if"):
            usable = pieces if node.op != "if" else [piece for piece in pieces if piece is not node.args[0]]
            options += [substitute(_hollow(guard, node), {HOLE.name: piece}) for piece in usable]
    return [option for option in options if option.size < guard.size]
