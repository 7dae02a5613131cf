"""Repairs for Tier I's faults. None guesses at mathematics: a word is respelt only where it is a slip."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from autoaxiom.language.check import Fault
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law
from autoaxiom.language.foreign import meaning
from autoaxiom.language.ir import Expr, call, const, node_at, replace_at, substitute, sym, walk
from autoaxiom.language.parser import parse_expr
from autoaxiom.verify.blame import formula, with_formula

# The faults of a word or a call whose meaning is not known.
UNREAD = ("unknown_symbol", "unknown_function", "arity")

# A condition to a number, a number to a condition, and a vector to a number.
_CONVERSIONS = (("if", (1, 0)), ("!=", (0,)), ("mean", ()))
# A word of this length is still itself without one of its letters, and of this with a wrong one.
_ONE_MISSING, _ONE_WRONG = 4, 6


def well_formed(domain: Domain, law: Law, fault: Fault, spare: Law) -> Iterator[tuple[Law, str]]:
    """Laws without this fault, best first, each with what was done. `spare` sets every control."""
    name = fault.control
    if fault.kind == "missing_control":
        yield with_formula(law, name, spare.rules[name]), f"added a rule for {name}"
    elif fault.kind == "forbidden_write":
        yield from _without_write(domain, law, fault)
    elif place := _place(law, fault):
        caution = "; check that any factor of 1 is the right conversion" if fault.kind == "unit" else ""
        rule = formula(law, place)
        for node in _stand_ins(domain, node_at(rule, fault.path), fault):
            yield (
                with_formula(law, place, replace_at(rule, fault.path, node)),
                f"mended {place}: {fault.message}{caution}",
            )


def _place(law: Law, fault: Fault) -> str | None:
    """The formula that a fault is in. One under a state's name may instead be in its initial value."""
    if fault.control in law.rules:
        return fault.control
    update = law.nexts.get(fault.control)
    nodes = dict(walk(update)) if update else {}
    return (
        f"next {fault.control}"
        if fault.path in nodes and nodes[fault.path].position == fault.position
        else None
    )


def _without_write(domain: Domain, law: Law, fault: Fault) -> Iterator[tuple[Law, str]]:
    name = fault.control
    if name in law.rules:
        rules = dict(law.rules)
        rule = rules.pop(name)
        rest = replace(law, rules=rules)
        if fault.suggestion:
            yield with_formula(rest, fault.suggestion, rule), f"renamed {name} to {fault.suggestion}"
        if name not in {*domain.symbols, *domain.rules, *law.states} and rule.op not in DISTRIBUTIONS:
            rest = rest.map(lambda expr: substitute(expr, {name: rule}))
        yield rest, f"removed the rule for {name}, which is not a control"
    elif name in law.states:
        new = f"own_{name}"
        renamed = law.map(lambda expr: substitute(expr, {name: sym(new)}))
        states = {
            new if old == name else old: replace(state, name=new) if old == name else state
            for old, state in law.states.items()
        }
        nexts = {new if old == name else old: update for old, update in renamed.nexts.items()}
        yield Law(renamed.rules, states, nexts), f"renamed the law's state {name} to {new}"
    else:
        nexts = {other: update for other, update in law.nexts.items() if other != name}
        yield replace(law, nexts=nexts), f"removed next {name}, which is not a state of the law's"


def _stand_ins(domain: Domain, node: Expr, fault: Fault) -> Iterator[Expr]:
    word = node.name or node.op
    if fault.kind in UNREAD:
        if text := meaning(node):
            yield substitute(parse_expr(text), dict(zip("abc", node.args, strict=False)))
        elif fault.suggestion and _is_slip(word, fault.suggestion):
            yield sym(fault.suggestion) if node.op == "sym" else call(fault.suggestion, *node.args)
        return
    if fault.kind == "cycle":
        yield call("previous", node)
    if node.name in domain.symbols and (value := domain.symbols[node.name].value):
        yield value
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
    if fault.kind in ("forbidden_read", "cycle"):
        yield const(0)


def _is_slip(written: str, meant: str) -> bool:
    """Whether only the fingers slipped. `sign` is no slip for `sin`, nor `x1` for `x2`."""
    written, meant = written.lower(), meant.lower()
    if re.findall(r"\d+", written) != re.findall(r"\d+", meant):
        return False
    single = (re.sub(r"(.)\1+", r"\1", word.replace("_", "")) for word in (written, meant))
    swaps = (meant[:at] + meant[at + 1] + meant[at] + meant[at + 2 :] for at in range(len(meant) - 1))
    if len(set(single)) == 1 or written in swaps:
        return True
    shared = sum(block.size for block in SequenceMatcher(None, written, meant).get_matching_blocks())
    if shared == len(written) == len(meant) - 1:
        return len(meant) >= _ONE_MISSING
    return max(len(written), len(meant)) - shared == 1 and len(meant) >= _ONE_WRONG
