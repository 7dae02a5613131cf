"""Writing a core the short way, with its set points and the plant's cycles left whole."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from functools import lru_cache, partial

from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.conventions import Conventions, conventions_of
from autoaxiom.language.algebra import shortened
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import (
    Expr,
    const,
    node_at,
    replace_at,
    replaced,
    substitute,
    sym,
    walk,
)
from autoaxiom.language.printer import show
from autoaxiom.language.validate import analyse

_MOST_CONVERSIONS = 4  # factors of 1 that are put in to convert units
# A draft shares most of its formulas with its parent, and is tidied at each stage.
_shortened = lru_cache(1024)(shortened)


def tidied(domain: Domain, candidate: Candidate) -> Candidate | None:
    """The same law in fewer nodes, without memory that nothing reads. None if Tier I rejects it."""
    conventions = conventions_of(domain)
    core = _inlined(domain, with_errors_written_out(domain, candidate.core))
    core = core.map(partial(short, conventions=conventions))
    kept = candidate.around(core).law.needed_by(domain.controls)
    core = Law(
        {name: rule for name, rule in core.rules.items() if name in kept.rules}, kept.states, kept.nexts
    )
    for _ in range(_MOST_CONVERSIONS + 1):
        whole = candidate.around(_shared(domain, core))
        faults = check_law(domain, whole.law)
        if not faults:
            return whole
        if faults[0].kind != "unit":
            break
        core = _converted(domain, core, faults[0].control)
    return None


def short(expr: Expr, conventions: Conventions) -> Expr:
    atoms: dict[str, Expr] = {}

    def sealed(node: Expr) -> Expr:
        if not conventions.is_atom(node):
            return node.with_args(tuple(map(sealed, node.args)))
        atoms[name := f"({show(node)})"] = node
        return sym(name)

    return substitute(_shortened(sealed(expr)), atoms)


def unused_name(domain: Domain, law: Law, wanted: str) -> str:
    taken = {*analyse(domain).scope.shapes, *domain.metrics, *law.rules, *law.states}
    numbered = (wanted + str(number) * (number > 1) for number in range(1, len(taken) + 2))
    return next(name for name in numbered if name not in taken)


def with_errors_written_out(domain: Domain, core: Law) -> Law:
    """Without the locals that name an error from a set point."""
    for name, rule in core.rules.items():
        if name not in domain.symbols and conventions_of(domain).is_atom(rule):
            core = _without_local(core, name)
    return core


def _without_local(core: Law, name: str) -> Law:
    rest = replace(core, rules={other: expr for other, expr in core.rules.items() if other != name})
    return rest.map(partial(replaced, old=sym(name), new=core.rules[name]))


def _inlined(domain: Domain, core: Law) -> Law:
    """Without the locals that save no nodes."""
    for name in [name for name in core.rules if name not in domain.symbols]:
        reads = sum(node == sym(name) for expr in core.formulas for _, node in walk(expr))
        if reads == 1 or core.rules[name].size == 1:
            core = _without_local(core, name)
    return core


def _shared(domain: Domain, core: Law) -> Law:
    """With a local for each error from a set point that is written more than once."""
    is_atom = conventions_of(domain).is_atom
    errors = Counter(
        node for expr in core.formulas for _, node in walk(expr) if node.op == "-" and is_atom(node)
    )
    for error, count in errors.items():
        if count > 1:
            name = unused_name(domain, core, "error")
            named = core.map(partial(replaced, old=error, new=sym(name)))
            core = replace(named, rules={name: error, **named.rules})
    return core


def _converted(domain: Domain, core: Law, owner: str) -> Law:
    """With a factor of 1, which takes any unit, where two units meet: in the core, or else at its guard."""
    fault = next(iter(check_law(domain, core)), None)
    name, path = (fault.control, fault.path) if fault else (owner, ())
    part = "rules" if name in core.rules else "nexts"
    formula = getattr(core, part).get(name)
    if formula is None:
        return core
    node = node_at(formula, path)
    if fault and "mixes" in fault.message:
        path += (max(index for index, arg in enumerate(node.args) if arg.op != "const"),)
    converted = replace_at(formula, path, const(1) * node_at(formula, path))
    return replace(core, **{part: {**getattr(core, part), name: converted}})
