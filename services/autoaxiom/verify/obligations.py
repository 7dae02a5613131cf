"""What must be proved of a law, and what a proof assumes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law
from autoaxiom.language.flatten import elements
from autoaxiom.language.forms import MEMORY
from autoaxiom.language.ir import Expr, call, const, distinct, sym, symbols
from autoaxiom.language.printer import show
from autoaxiom.verify.closed_loop import ClosedLoop, Step, base_name, declared, is_supplied
from autoaxiom.verify.logic import conjuncts, joined

Kind = Literal["defined", "range", "always", "invariant", "initial"]


class Line(NamedTuple):
    """A scalar part of the `always` that the user wrote as `source`."""

    part: Expr
    source: Expr
    invariant: bool


@dataclass(frozen=True, eq=False)
class Obligation:
    """Wherever `given` holds, `claim` is defined and, unless the kind is `defined`, true.

    `written` is the claim before the rules were inlined, and `symbol` the name that it is about, if
    there is just one. The nodes in `total` are left to the obligations that say they are defined.
    `source` is the red line that it is a part of.
    """

    kind: Kind
    written: Expr
    claim: Expr
    step: Step
    symbol: str = ""
    given: Expr | None = None
    total: frozenset[Expr] = frozenset()
    source: Expr | None = None

    @property
    def roots(self) -> tuple[Expr, ...]:
        return (self.claim,) if self.given is None else (self.claim, self.given)

    def title(self, flat: Domain) -> str:
        if self.kind == "defined":
            return f"{self.symbol} is defined"
        # A part is more telling than the whole line, unless it is a vector written out.
        line = self.source if self.source and self.source.size < self.written.size else self.written
        text = _range(flat, self.symbol) if self.symbol else f"always({show(line)})"
        return f"{text} at the start" if self.kind == "initial" else text


def _range(flat: Domain, name: str) -> str:
    low, high, _ = declared(flat.symbols[name])
    return f"{name} in {show(const(low))}..{show(const(high))}"


def in_range(flat: Domain, name: str) -> list[Expr]:
    bounds = flat.symbols[name].bounds or declared(flat.symbols[name])
    return [call(">=", sym(name), bounds[0]), call("<=", sym(name), bounds[1])]


def roles_read(flat: Domain, condition: Expr) -> set[str]:
    """What a condition is about, once the fixed rules that it reads are written out.

    The roles are `state`, `control`, `next`, and `input` for a draw, a series or a plant's sensor.
    """
    pending, seen, roles = [condition], set(), set()
    while pending:
        for node in distinct(pending.pop()):
            if node.op == "next" or node.op in DISTRIBUTIONS:
                roles.add("next" if node.op == "next" else "input")
            if node.op != "sym" or node.name in seen:
                continue
            seen.add(node.name)
            role = flat.symbols[node.name].role if node.name in flat.symbols else None
            if role in ("control", "state", "hidden"):
                roles.add("control" if role == "control" else "state")
            elif node.name in flat.rules:
                pending.append(flat.rules[node.name])
            elif role == "aux":
                roles.add("input")
    return roles


def red_lines(domain: Domain, flat: Domain) -> list[Line]:
    """Split into conjuncts, so that a part about states alone cannot hide beside one about a control."""
    return [
        Line(part, source, roles_read(flat, part) == {"state"})
        for source in domain.always
        for element in elements(domain, source)
        for part in conjuncts(element)
    ]


def initial_obligations(loop: ClosedLoop, names: Iterable[str], lines: list[Line]) -> Iterator[Obligation]:
    """These symbols start in their ranges, and the first state meets the lines about states."""
    flat, start = loop.flat, loop.start
    for symbol in (flat.symbols[name] for name in names):
        value = symbol.value
        if value is None or symbol.role not in ("param", "state", "hidden"):
            continue
        # Nothing is assumed of a param without a range, however large: it is just its value.
        if not symbol.bounds and (symbol.role == "param" or value.op in DISTRIBUTIONS):
            continue
        is_fixed = symbol.role == "param" or is_supplied(flat, symbol.name)
        stated = start.inline(value if is_fixed else sym(symbol.name), f"the initial draw of {symbol.name}")
        for bound in in_range(flat, symbol.name):
            yield Obligation("initial", bound, loop.call(bound.op, stated, bound.args[1]), start, symbol.name)
    for part, source, invariant in lines:
        if invariant:
            yield Obligation("initial", part, start.inline(part), start, source=source)


def step_obligations(loop: ClosedLoop, lines: list[Line], law: Law) -> Iterator[Obligation]:
    """Each may lean on the lines about states, which are proved together by induction."""
    flat, now = loop.flat, loop.now
    held = [now.inline(line.part) for line in lines if line.invariant]
    given = joined("and", held) if held else None
    own = [name for name in flat.rules if base_name(name) in law.rules]
    for name in sorted(own, key=lambda name: name not in flat.symbols):
        yield Obligation("defined", sym(name), now.inline(sym(name)), now, name, given)
    total = frozenset(now.inline(sym(name)) for name in flat.controls)
    remembered = _remembered_formulas(flat, law)
    for name in flat.nexts:
        if base_name(name) in law.nexts or name in remembered:
            update = call("next", sym(name))
            yield Obligation("defined", update, now.inline(update), now, f"next {name}", given, total)
    sensors = [s.name for s in flat.with_role("aux") if s.name in flat.rules]
    for name in (*flat.controls, *sensors):
        if flat.symbols[name].bounds:
            for bound in in_range(flat, name):
                yield Obligation("range", bound, now.inline(bound), now, name, given, total)
    for part, source, invariant in lines:
        kind: Kind = "invariant" if invariant else "always"
        claim = (now.later if invariant else now).inline(part)
        yield Obligation(kind, part, claim, now, given=given, total=total, source=source)


def _remembered_formulas(flat: Domain, law: Law) -> set[str]:
    """The states in which a law keeps an expression for `delay` or `ewma`. Each is updated at every step."""
    forms = [node for node in distinct(*law.formulas) if node.op in MEMORY]
    if all(node.args[0].op == "sym" for node in forms):
        return set()
    own = [
        rule
        for name, rule in (*flat.rules.items(), *flat.nexts.items())
        if base_name(name) in (*law.rules, *law.nexts)
    ]
    found = set[str]()
    for rule in own:
        fresh = [name for name in symbols(rule) if "(" in name and name not in found]
        found.update(fresh)
        own += [flat.nexts[name] for name in fresh]
    return {name for name in found if flat.nexts[name].args}


def assumptions(flat: Domain, assumed: Collection[str] = ()) -> tuple[str, ...]:
    """In words: the inputs, and the `assumed` states. The elements of a vector share one line."""
    lines: dict[str, None] = {}
    for name, symbol in flat.symbols.items():
        is_claim = (
            name in flat.rules or symbol.role == "control" or (name in flat.nexts and name not in assumed)
        )
        if is_claim or (symbol.role == "param" and symbol.bounds is None):
            continue
        lines[_whole(name, _range(flat, name)) + (", whole numbers" if symbol.integer else "")] = None
    for name, rule in flat.rules.items():
        if rule.op in DISTRIBUTIONS:
            support = "its whole support" if name.endswith("]") else f"the whole support of {show(rule)}"
            lines[_whole(name, f"{name} takes any value in {support}")] = None
    return (*lines, "t in 0..1e12")


def _whole(name: str, text: str) -> str:
    return text.replace(name, name[: name.rindex("[")], 1) if name.endswith("]") else text
