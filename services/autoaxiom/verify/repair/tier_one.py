"""Repairs for Tier I's faults."""

from __future__ import annotations

from collections.abc import Iterator

from autoaxiom.language.check import Fault
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law
from autoaxiom.language.ir import Expr, call, const, node_at, replace_at, substitute, sym
from autoaxiom.language.operators import OPERATORS

# A condition to a number, a number to a condition, and a vector to a number.
_CONVERSIONS = (("if", (1, 0)), ("!=", (0,)), ("mean", ()))


def well_formed(domain: Domain, law: Law, fault: Fault, spare: Law) -> Iterator[tuple[Law, str]]:
    """Laws without this fault, best first, each with what was done. `spare` sets every control."""
    rules, name = dict(law.rules), fault.control
    if law.states or law.nexts:
        held = {name: state.value or const(0) for name, state in law.states.items()}
        rules = {name: substitute(rule, held) for name, rule in rules.items()}
        yield Law(rules), "held the law's own states at their initial values"
    elif fault.kind == "missing_control":
        yield Law({**rules, name: spare.rules[name]}), f"added a rule for {name}"
    elif fault.kind == "forbidden_write":
        rule = rules.pop(name)
        if fault.suggestion:
            yield Law({**rules, fault.suggestion: rule}), f"renamed {name} to {fault.suggestion}"
        if name not in domain.symbols and name not in domain.rules and rule.op not in DISTRIBUTIONS:
            rules = {other: substitute(expr, {name: rule}) for other, expr in rules.items()}
        yield Law(rules), f"removed the rule for {name}, which is not a control"
    elif name in rules:
        caution = "; check that any factor of 1 is the right conversion" if fault.kind == "unit" else ""
        for node in _stand_ins(domain, node_at(rules[name], fault.path), fault):
            yield (
                Law({**rules, name: replace_at(rules[name], fault.path, node)}),
                f"mended {name}: {fault.message}{caution}",
            )


def _stand_ins(domain: Domain, node: Expr, fault: Fault) -> Iterator[Expr]:
    if fault.suggestion:
        yield sym(fault.suggestion) if node.op == "sym" else call(fault.suggestion, *node.args)
    if fault.kind == "cycle":
        yield call("previous", node)
    if node.name in domain.symbols and (value := domain.symbols[node.name].value):
        yield value
    if fault.kind == "arity" and node.op in OPERATORS:
        yield Expr(node.op, node.args[: len(OPERATORS[node.op].takes)])
    if fault.kind == "unit":
        # A number takes whatever unit its place needs, so the law's values stay as they were.
        scaled = tuple(arg if arg.op == "const" else const(1) * arg for arg in node.args)
        yield from (replace_at(node, (index,), arg) for index, arg in reversed(list(enumerate(scaled))))
        yield const(1) * node
    if fault.kind == "type":
        for op, others in _CONVERSIONS:
            yield call(op, node, *others)
            for index, arg in enumerate(node.args):
                yield replace_at(node, (index,), call(op, arg, *others))
    if fault.kind != "too_large":
        yield from sorted(node.args, key=lambda arg: -arg.size)
        yield const(0)
