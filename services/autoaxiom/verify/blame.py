"""Finding the sub-expression of a law, as it was written, that a failure comes from."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.flatten import lowering_for
from autoaxiom.language.ir import Expr, Path, distinct, node_at, walk
from autoaxiom.language.lookups import NO_ELEMENT
from autoaxiom.verify.arithmetic import DOUBLES, REALS
from autoaxiom.verify.closed_loop import base_name, declared
from autoaxiom.verify.decision import Failure
from autoaxiom.verify.intervals import magnitude
from autoaxiom.verify.logic import BRANCHING
from autoaxiom.verify.probe import Witness

_NEXT = "next "


class Site(NamedTuple):
    """A node of the law, and what it became in the closed loop. `control` may be a local, or `next x`."""

    control: str
    path: Path
    inlined: Expr


def formula(law: Law, name: str) -> Expr:
    """The rule of a control or a local, or the update that is named `next x`."""
    return law.nexts[name.removeprefix(_NEXT)] if name.startswith(_NEXT) else law.rules[name]


def with_formula(law: Law, name: str, expr: Expr) -> Law:
    if name.startswith(_NEXT):
        return replace(law, nexts={**law.nexts, name.removeprefix(_NEXT): expr})
    return replace(law, rules={**law.rules, name: expr})


def busiest_first(flat: Domain, controls: Iterable[str], values: Mapping[str, float]) -> list[str]:
    """Of several controls in a red line, the one that uses most of its range is the likeliest cause."""

    def use(name: str) -> float:
        size = magnitude(declared(flat.symbols[name])[:2])[1] if name in flat.symbols else math.inf
        return abs(values.get(name, 0.0)) / (size or 1)

    return sorted(controls, key=use, reverse=True)


def faulty_node(failure: Failure) -> Expr | None:
    """The closed loop's node that is undefined, or that could not be shown to be defined.

    The probe must last have run on the counter-example, if there is one.
    """
    probe, claim, outcome = failure.probe, failure.obligation.claim, failure.outcome
    if not isinstance(outcome, Witness):
        suspects = (
            failure.scopes.whole(failure.obligation, n).enclose(claim).suspect for n in (REALS, DOUBLES)
        )
        return next(filter(None, suspects), None)
    if outcome.pole or not math.isnan(probe[claim][0]):
        return outcome.pole
    node = claim
    while faulty := [
        i for i in _taken(node, lambda arg: probe[arg][0]) if math.isnan(probe[node.args[i]][0])
    ]:
        node = node.args[faulty[0]]
    return node


def _taken(node: Expr, value: Callable[[Expr], float]) -> list[int]:
    """The indices of the arguments that are evaluated."""
    if node.op not in BRANCHING:
        return list(range(len(node.args)))
    test = value(node.args[0])
    if node.op == "if" and not math.isnan(test):
        return [0, 1 if test else 2]
    return [0, 1] if test == (node.op == "and") else [0]


def blame(failure: Failure, domain: Domain, law: Law, fault: Expr | None) -> Site | None:
    """The node that faults; otherwise the branch that gave a control its value."""
    site = _by_descent(failure, law, fault)
    if (
        fault
        and law.rules
        and not (site and _is_alike(node_at(formula(law, site.control), site.path), fault))
    ):
        return _inside_a_form(failure, domain, law, fault) or site
    return site


def _is_alike(written: Expr, fault: Expr) -> bool:
    return (
        written.op == "at"
        if fault == NO_ELEMENT
        else (written.op, len(written.args)) == (fault.op, len(fault.args))
    )


def _inside_a_form(failure: Failure, domain: Domain, law: Law, fault: Expr) -> Site | None:
    """A form such as `sum` or `sign` is written out in another shape, so the descent stops above its
    arguments.
    """
    lowering = lowering_for(domain, law, stated=True)
    for name in (*law.rules, *(_NEXT + state for state in law.nexts)):
        # The innermost first, since an index may hold another.
        for path, node in reversed(list(walk(formula(law, name)))):
            for element in lowering.elements(node) if _is_alike(node, fault) else ():
                inlined = failure.loop.now.inlined.get(element)
                if inlined is fault or (inlined and fault == NO_ELEMENT and fault in inlined.args):
                    return Site(name, path, inlined)
    return None


def _by_descent(failure: Failure, law: Law, fault: Expr | None) -> Site | None:
    flat, inlined, probe = failure.loop.flat, failure.loop.now.inlined, failure.probe
    refuted, reached = isinstance(failure.outcome, Witness), set(probe.nodes)

    def guilty(node: Expr) -> bool:
        # Another control may hold the same node, safely guarded, and be no part of this obligation.
        return inlined.get(node) in reached and (not fault or fault in distinct(inlined[node]))

    formulas = {name: rule for name, rule in flat.rules.items() if base_name(name) in law.rules}
    if fault:
        formulas |= {_NEXT + name: rule for name, rule in flat.nexts.items() if base_name(name) in law.nexts}
    own = [name for name, rule in formulas.items() if guilty(rule) and (fault or name in flat.symbols)]
    if not own:
        return None
    if refuted and not fault:
        own = busiest_first(flat, own, {name: probe[inlined[formulas[name]]][0] for name in own})
    # Rules are in dependency order, so the first to hold a fault is where it arises.
    name = failure.obligation.symbol if failure.obligation.symbol in own and not fault else own[0]
    node, written, path = formulas[name], formula(law, base_name(name)), []
    if name in flat.symbols and flat.symbols[name].integer:
        node = node.args[0]
    if written.op == "vector":
        path.append(int(name[name.index("[") + 1 : -1]))
        written = written.args[path[0]]
    while (node.op, len(node.args)) == (written.op, len(written.args)) and inlined[node] is not fault:
        taken = _taken(node, lambda arg: probe[inlined[arg]][0]) if refuted else range(len(node.args))
        if fault:
            inside = [index for index in taken if guilty(node.args[index])]
        else:
            inside = list(taken)[1:] if refuted and node.op == "if" else []
        if not inside:
            break
        path.append(inside[0])
        node, written = node.args[inside[0]], written.args[inside[0]]
    return Site(base_name(name), tuple(path), inlined[node])
