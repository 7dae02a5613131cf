"""Repairs for a red line: bound the control by what the line allows, or else switch to a safe law."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction

from autoaxiom.language.algebra import Polynomial, collect, plus
from autoaxiom.language.domain import UNBOUNDED, Domain, Law
from autoaxiom.language.flatten import elements
from autoaxiom.language.ir import Expr, call, const, replace_at, substitute, symbols
from autoaxiom.language.operators import OPERATORS, constant_value
from autoaxiom.language.printer import show
from autoaxiom.verify.blame import busiest_first, with_formula
from autoaxiom.verify.closed_loop import Input, base_name
from autoaxiom.verify.decision import Failure
from autoaxiom.verify.intervals import magnitude
from autoaxiom.verify.logic import ascending, conjuncts, joined
from autoaxiom.verify.repair.isolate import Bound, Isolation
from autoaxiom.verify.repair.saturate import limits, saturate
from autoaxiom.verify.repair.worst_case import WorstCase, opened
from autoaxiom.verify.smt.terms import loosened

_DIGITS = 6
_MOST_CONTROLS = 4


def within_line(
    domain: Domain,
    law: Law,
    failure: Failure,
    seen: Mapping[str, float],
    safe: Callable[[], Law],
    *,
    blunt: bool,
) -> Iterator[tuple[Law, str]]:
    """Laws that should keep the red line that failed at `seen`, best first, each with what was done.

    If `blunt`, no control is bounded, and the controls in the line may lose their rules to the safe law's.
    """
    flat, obligation = failure.loop.flat, failure.obligation
    title, read = obligation.title(flat), opened(domain, flat, obligation)[0].inputs
    controls = [name for name in flat.law.rules if name in read]
    values = {
        name: call("round", rule) if domain.symbols[name].integer else rule
        for name, rule in law.rules.items()
        if name in domain.controls
    }
    if obligation.source:
        yield from _scaled(domain, law, obligation.source)
    cases = []
    for control in busiest_first(flat, controls, seen)[:_MOST_CONTROLS]:
        cases.append(case := WorstCase(domain, flat, obligation, control, seen))
        name = base_name(control)
        # A list of rules is bounded in the one element.
        path = (int(control[len(name) + 1 : -1]),) if law.rules[name].op == "vector" else ()
        for bounds in () if blunt else Isolation(control, case.scope).solve(case.condition):
            rule = law.rules[name].args[path[0]] if path else law.rules[name]
            for bound in _broken(bounds, control, seen) or bounds:
                rule = _obeying(rule, bound, case, case.inputs[control])
            # A law cannot read a control, so a bound that involves one repeats its rule.
            rule = replace_at(law.rules[name], path, _now(rule, values))
            yield with_formula(law, name, rule), f"bounded {name} by what {title} allows"
    # The line as it was written is exact, if the law can read all that it names.
    written = [obligation.source] if obligation.source else []
    for condition in (*written, *(case.written(case.condition) for case in cases[:1])):
        if names := [name for name in symbols(condition) if name in values]:
            test = _now(condition, values)
            switched = {name: call("if", test, law.rules[name], safe().rules[name]) for name in names}
            yield (
                replace(law, rules={**law.rules, **switched}),
                f"switched to the fallback where {title} would fail",
            )
    involved = list(dict.fromkeys(map(base_name, busiest_first(flat, controls, seen)))) if blunt else []
    for name in involved:
        if (given_up := with_formula(law, name, safe().rules[name])) != safe():
            yield given_up, f"gave {name} the fallback's rule, to keep {title}"


def _scaled(domain: Domain, law: Law, line: Expr) -> Iterator[tuple[Law, str]]:
    """A budget such as sum(u) <= b is kept by shrinking all elements in proportion."""
    for part in conjuncts(line):
        if part.op not in ("<=", ">="):
            continue
        spent, budget = ascending(part)
        if spent.op in ("sum", "mean") and (name := spent.args[0].name) in law.rules:
            rule = law.rules[name]
            whole = (
                rule
                if len(elements(domain, rule)) > 1
                else call("fill", rule, len(elements(domain, spent.args[0])))
            )
            excess = call(spent.op, whole) if budget == const(1) else call(spent.op, whole) / budget
            scaled = rule / call("max", excess, 1)
            scaled = call("floor", scaled) if domain.symbols[name].integer else scaled
            yield with_formula(law, name, scaled), f"scaled {name} down to keep always({show(part)})"


def _now(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    """With this step's values for the controls. `previous` and `delay` still need the name."""
    if expr.op in ("previous", "delay"):
        return expr
    new = values.get(expr.name) or expr.with_args(tuple(_now(arg, values) for arg in expr.args))
    if new.op == "if" and not math.isnan(test := constant_value(new.args[0])):
        return new.args[1 if test else 2]
    if new.op == "/" and new.args[1] == const(1):
        return new.args[0]
    is_number = new is not expr and new.op in OPERATORS and OPERATORS[new.op].gives == "real"
    return const(value) if is_number and not math.isnan(value := constant_value(new)) else new


def _broken(bounds: list[Bound], control: str, seen: Mapping[str, float]) -> list[Bound]:
    """The bounds that the counter-example breaks. The law may already keep the others."""
    values = {name: const(value) for name, value in seen.items()}

    def holds(bound: Bound) -> Expr:
        limit = collect(bound.above) / collect(bound.below)
        return joined(
            "or", (*bound.unless, call("<" if bound.upper else ">", Expr("sym", name=control), limit))
        )

    return [bound for bound in bounds if constant_value(substitute(holds(bound), values)) != 1]


def _obeying(rule: Expr, bound: Bound, case: WorstCase, control: Input) -> Expr:
    """The rule, moved only where it breaks the bound."""
    limit, op = case.written(_limit(bound, case, control)), "min" if bound.upper else "max"
    if not bound.unless and limit.op == "const":
        return saturate(rule, high=limit.value) if bound.upper else saturate(rule, low=limit.value)
    inner, low, high = limits(rule)
    if bound.unless:
        excuse = case.written(joined("or", bound.unless))
        if rule.op == limit.op == "const":
            return call("if", excuse, rule, (min if bound.upper else max)(rule.value, limit.value))
        free = min(high, control.high) if bound.upper else max(low, control.low)
        if limit.op == "const" and max(low, control.low) <= limit.value <= min(high, control.high):
            # The limit that the rule already has on this side takes the condition in.
            edge, other = call("if", excuse, free, limit), low if bound.upper else high
            if math.isinf(other):
                return call(op, inner, edge)
            return call("clamp", inner, *((other, edge) if bound.upper else (edge, other)))
        limit = call("if", excuse, free, limit)
    return rule if rule.op == op and limit in rule.args else call(op, rule, limit)


def _limit(bound: Bound, case: WorstCase, control: Input) -> Expr:
    """The bound with short constants. Any rounding is to its safe side."""
    inwards = -1 if bound.upper else 1
    scale = Fraction(repr(min(control.high - control.low, 1) or 1.0))
    gap = inwards * scale / 10**_DIGITS if bound.strict and not control.integer else Fraction(0)
    above = plus(bound.above, bound.below, gap)
    limit = collect(above) / collect(bound.below)
    if list(bound.below) == [()]:
        terms = plus({}, above, 1 / bound.below[()])
        short = _shortened(
            terms, case, inwards, tolerance=Fraction(min(control.high - control.low, UNBOUNDED))
        )
        limit = limit if short is None else collect(short)
        whole = all(c.denominator == 1 and all(_is_whole(a, case) for a in term) for term, c in terms.items())
        if control.integer and whole:
            return collect(plus(terms, {(): Fraction(inwards * bound.strict)}))
    if control.integer:
        limit = call("floor" if bound.upper != bound.strict else "ceil", limit)
        limit = call("-" if bound.upper else "+", limit, 1) if bound.strict else limit
    return limit if symbols(limit) or math.isnan(value := constant_value(limit)) else const(value)


def _is_whole(atom: Expr, case: WorstCase) -> bool:
    return atom.op == "sym" and case.inputs[atom.name].integer


def _shortened(terms: Polynomial, case: WorstCase, inwards: int, tolerance: Fraction) -> Polynomial | None:
    """Round the coefficients, and move the constant by the most that this can change the sum."""
    short, error = {}, Fraction(0)
    for term, coefficient in terms.items():
        if term:
            short[term] = Fraction(f"{float(coefficient):.{_DIGITS}g}")
            size = magnitude(case.scope.enclose(collect({term: Fraction(1)}))[:2])[1]
            error += abs(short[term] - coefficient) * Fraction(min(size, 1e300))
    if error > min(tolerance, Fraction(1000)) / 100:
        return None
    constant = terms.get((), Fraction(0)) + inwards * error
    if Fraction(f"{float(constant):.12g}") != constant or error:
        constant = loosened(float(constant), up=inwards > 0, digits=_DIGITS) or constant
    return plus(short, {(): constant})
