"""What an exported function reads, computes and remembers, whatever its language."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from autoaxiom.errors import InputError
from autoaxiom.language.check import readable
from autoaxiom.language.domain import DISTRIBUTIONS, UNBOUNDED, Domain, Law, Symbol
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import Expr, const, substitute, symbols
from autoaxiom.language.lower import element_names
from autoaxiom.language.operators import constant_value
from autoaxiom.language.printer import show_law, show_number, show_resting


@dataclass(frozen=True)
class Program:
    """Inputs and outputs are clamped to their `bounds`. The other fields use flat names.

    `memory` holds each remembered value's start and its update.
    """

    name: str
    description: list[str]
    inputs: list[Symbol]
    rules: Mapping[str, Expr]
    outputs: list[Symbol]
    memory: Mapping[str, tuple[float, Expr]]


def program_of(domain: Domain, law: Law, *, proved: bool, rests_on: Sequence[str] = ()) -> Program:
    flat = flatten(domain, law)
    stated = {param.name: param.value for param in flat.with_role("param") if param.value}
    computed = _Computable(domain, law, flat)
    needed = list(flat.law.rules)
    for name in needed:
        if computed.holds(name) and name not in stated:
            needed += [read for read in symbols(computed.rule(name)) if read not in needed]

    rules = {
        name: substitute(rule, stated)
        for name, rule in flat.rules.items()
        if name in needed and computed.holds(name)
    }
    memory = {
        name: (
            constant_value(substitute(flat.symbols[name].value or const(0), stated)),
            substitute(computed.rule(name), stated),
        )
        for name in needed
        if name not in flat.rules and name not in stated and computed.holds(name)
    }
    if any(rule.op in DISTRIBUTIONS for rule in rules.values()) or any(
        math.isnan(start) for start, _ in memory.values()
    ):
        raise InputError("a law with random draws, or with an undefined initial value, cannot be exported")

    given = [name for name in needed if not computed.holds(name)]
    inputs = [
        symbol
        if symbol.bounds or symbol.name in domain.rules
        else replace(symbol, bounds=(-UNBOUNDED, UNBOUNDED))
        for symbol in (*domain.symbols.values(), readable(domain)[-1])
        if not set(given).isdisjoint(element_names(symbol.name, symbol.length))
    ]
    inputs += [flat.symbols[name] for name in given if not computed.is_declared(name) and name != "t"]
    outputs = [
        replace(control, bounds=_limits(control) if proved else None)
        for control in domain.with_role("control")
    ]
    return Program(
        f"{domain.name}_law", _description(domain, law, proved, rests_on), inputs, rules, outputs, memory
    )


class _Computable:
    """Which flat names the function works out for itself.

    A sensor that follows from other inputs is computed, so that callers cannot pass a pair of values
    that the proof never considered.
    """

    def __init__(self, domain: Domain, law: Law, flat: Domain) -> None:
        self._domain, self._flat = domain, flat
        self._own = {*law.rules, *law.states}
        self._readable = {symbol.name for symbol in readable(domain) if symbol.role != "param"}
        self._known: dict[str, bool] = {}
        for name in (*flat.rules, *flat.nexts):  # in dependency order, so that recursion stays shallow
            self.holds(name)

    def rule(self, name: str) -> Expr:
        return self._flat.rules.get(name) or self._flat.nexts.get(name) or Expr("sym", name=name)

    def is_declared(self, name: str) -> bool:
        return _source(name) in self._domain.symbols

    def holds(self, name: str) -> bool:
        if name not in self._known:
            self._known[name] = True  # a remembered value may read itself
            self._known[name] = self._decide(name)
        return self._known[name]

    def _decide(self, name: str) -> bool:
        flat = self._flat
        if _source(name) in self._own:
            return True
        if name in flat.symbols and flat.symbols[name].role == "param":
            return flat.symbols[name].bounds is None
        remembered = name in flat.nexts and not self.is_declared(name)
        if not remembered and (name not in flat.rules or flat.rules[name].op in DISTRIBUTIONS):
            return False
        return all(_source(read) in self._readable or self.holds(read) for read in symbols(self.rule(name)))


def _source(name: str) -> str:
    """`x` for `x[3]`."""
    return name.partition("[")[0]


def _limits(control: Symbol) -> tuple[float, float] | None:
    if control.bounds and control.integer:
        return float(math.ceil(control.bounds[0])), float(math.floor(control.bounds[1]))
    return control.bounds


def _description(domain: Domain, law: Law, proved: bool, rests_on: Sequence[str]) -> list[str]:
    verdict = ["NOT PROVED: this law may be undefined, leave its range or cross a red line."]
    if proved:
        runs = f", but {show_resting(rests_on)}" if rests_on else " on every run from the start"
        verdict = [
            f"Proved, over the reals, to keep the domain's red lines{runs}.",
            "That is for the domain's model of the plant, and for inputs within the ranges below.",
        ]
        verdict += ["The plant's own code is no part of that model."] * bool(domain.outside)
    rules = [f"    {line}" for line in show_law(law).split("\n")]
    return [f"The control law of the domain {domain.name}, exported by AutoAxiom.", "", *rules, "", *verdict]


def describe(symbol: Symbol, name: str) -> str:
    """One line about an input or an output, which is called `name` in the code."""
    words = [
        name + (f"[{symbol.length}]" if symbol.length else ""),
        f"({symbol.name})" * (name != symbol.name),
        f"[{symbol.unit}]" if symbol.unit else "",
        "a whole number" * symbol.integer,
        f"in {'..'.join(map(show_number, symbol.bounds))}" if symbol.bounds else "",
    ]
    return "    " + " ".join(filter(None, words)) + (f": {symbol.about}" if symbol.about else "")
