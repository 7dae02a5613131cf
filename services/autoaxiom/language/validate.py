"""Checking a domain's own statements, and what `check` and `flatten` then know about it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError

from autoaxiom.caching import while_alive
from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.domain import DISTRIBUTIONS, SUBSTEPS, Domain, Symbol
from autoaxiom.language.faults import Fault
from autoaxiom.language.forms import STENCILS, in_order, needs
from autoaxiom.language.integrate import STAGES
from autoaxiom.language.ir import Expr, Position, distinct, sym, symbols
from autoaxiom.language.limits import MAX_FLAT_NODES, MAX_LENGTH
from autoaxiom.language.lower import Lowering
from autoaxiom.language.measure import declared_units, unit_faults
from autoaxiom.language.operators import constant_value
from autoaxiom.language.shapes import NUMBER, Inference, Scope, Shape
from autoaxiom.language.statements import Clause, Statement, refuse
from autoaxiom.language.units import Unit, parse_unit

BUILT_IN = ("t", "dt")
Places = dict[tuple[str, object], Position]


@dataclass(frozen=True)
class Analysis:
    """Every name's shape and unit, and the names that each fixed rule needs, in dependency order."""

    scope: Scope
    units: Mapping[str, Unit]
    graph: Mapping[str, list[str]]


def shapes_of(declared: Iterable[Symbol]) -> dict[str, Shape | None]:
    return {symbol.name: Shape("real", symbol.length) for symbol in declared}


def describe_cycle(error: CycleError) -> tuple[list[str], str]:
    names = error.args[1][::-1]
    return names, f"these depend on each other in a cycle: {' -> '.join(names[:20])}"


def initial_scope(scope: Scope, symbol: Symbol) -> Scope:
    """A param's value reads nothing, and an initial value reads params."""
    if symbol.role == "param":
        why = "a param's value is a number, and cannot read '{}'; a rule can"
    else:
        why = "an initial value reads only params, not '{}'"
        why += f"; write the rule '{symbol.name} = ...' on its own line" * (symbol.role in ("aux", "control"))

    def allowed(name: str) -> bool:
        is_param = name in scope.symbols and scope.symbols[name].role == "param"
        return symbol.role != "param" and (is_param or name == "dt")

    # Going through every name for each of thousands of symbols would take quadratic time.
    sound = symbol.value is None or all(map(allowed, needs(symbol.value, scope.boundaries)))
    barred = {} if sound else {name: why.replace("{}", name) for name in scope.shapes if not allowed(name)}
    return replace(scope, barred=barred, memory_allowed=False)


def _raise_first(faults: list[Fault]) -> None:
    if faults:
        refuse(faults[0].message, faults[0].position, faults[0].hint)


@while_alive
def analyse(domain: Domain) -> Analysis:
    locals_ = domain.locals
    graph = {name: needs(expr, domain.boundaries, locals_) for name, expr in domain.rules.items()}
    try:
        order = in_order(graph)
    except CycleError as error:
        names, message = describe_cycle(error)
        refuse(
            message, domain.rules[names[0]].position, "a state with 'next' carries a value to the next step"
        )
    shapes = {
        **dict.fromkeys(domain.rules),
        **shapes_of(domain.symbols.values()),
        **dict.fromkeys(BUILT_IN, NUMBER),
    }
    matrices = {name: matrix.value for name, matrix in domain.matrices.items() if matrix.value}
    scope = Scope(shapes, domain.symbols, domain.boundaries, matrices=matrices)
    inference = Inference()
    for name in order:
        if wanted := shapes[name]:
            inference.expect(domain.rules[name], wanted, scope, name, f"'{name}'", draw=True)
        else:
            shapes[name] = inference.shape(domain.rules[name], scope, name, draw=True)
        _raise_first(inference.faults)
    return Analysis(scope, declared_units(domain), {name: graph[name] for name in order})


def validate(domain: Domain, start: Position, statements: Iterable[Statement] = ()) -> None:
    """Raise SourceError for the first mistake.

    `statements` give the places of what holds no expression, and `start` stands in for the rest.
    """
    places: Places = defaultdict(lambda: start)
    places |= {(one.field, one.key): one.position for one in statements if isinstance(one, Clause)}
    if not domain.symbols:
        refuse(
            "this declares nothing", start, "a domain needs at least a control, such as 'control u in 0..1'"
        )
    for symbol in domain.symbols.values():
        _check_declaration(domain, symbol)
    for matrix in domain.matrices.values():
        _check_matrix(domain, matrix)
    if domain.substeps and not domain.rates:
        refuse("'substeps' is for 'der', and no state has one", places["substeps", None])
    if domain.horizon:
        _check_unit(domain.horizon.unit, places["horizon", None])
    _check_targets(domain)
    analysis = analyse(domain)
    _check_expressions(domain, analysis)
    _check_objective(domain, analysis, places)
    for symbol in domain.with_role("param"):
        _check_param(analysis, symbol)


def _check_unit(unit: str | None, position: Position | None) -> None:
    try:
        if unit:
            parse_unit(unit)
    except InputError as error:
        refuse(str(error), position)


def _check_declaration(domain: Domain, symbol: Symbol) -> None:
    name, role, where = symbol.name, symbol.role, symbol.position
    if name in BUILT_IN:
        refuse(f"'{name}' is built in", where, "choose another name")
    _check_unit(symbol.unit, where)
    if symbol.value is None and (role == "param" or (role in ("state", "hidden") and not domain.plant)):
        refuse(f"the {role} '{name}' has no value", where, f"write: {role} {name} = 0")
    if role == "aux" and symbol.value and name not in domain.rules and not domain.plant:
        refuse(
            f"'{name}' has an initial value but no rule",
            where,
            f"write the rule '{name} = ...' on its own line",
        )
    if symbol.integer and role != "control":
        refuse("only a control can be declared integer", where, "use round() in its rule")
    if symbol.integer and symbol.bounds and math.ceil(symbol.bounds[0]) > symbol.bounds[1]:
        refuse(f"the range of '{name}' holds no whole number", where)
    if symbol.integer and symbol.value and symbol.value.op == "const" and symbol.value.value % 1:
        refuse(f"the initial value of '{name}' must be a whole number", where)
    if name in domain.series and symbol.length:
        refuse("a series is one number a step, not a vector", where)


def _check_matrix(domain: Domain, matrix: Symbol) -> None:
    assert matrix.value is not None
    name, rows, where = matrix.name, [row.args for row in matrix.value.args], matrix.position
    if matrix.bounds or matrix.length or matrix.unit or matrix.integer:
        refuse("a matrix has no length, unit or range", where, f"write: param {name} = [[1, 2], [3, 4]]")
    if name in BUILT_IN or name in domain.rules:
        refuse(f"the matrix '{name}' has the name of something else", where, "choose another name")
    if len(set(map(len, rows))) > 1 or max(len(rows), len(rows[0])) > MAX_LENGTH:
        refuse(f"the rows of '{name}' must be of one length, and it at most {MAX_LENGTH:,} each way", where)
    for entry in (entry for row in rows for entry in row if math.isnan(constant_value(entry))):
        hint = "one that reads params can be written where it is used: [[a, 0], [0, b]] @ x"
        refuse("a named matrix holds only numbers", entry.position, hint)


def _check_targets(domain: Domain) -> None:
    for name, expr in domain.rules.items():
        role = domain.symbols[name].role if name in domain.symbols else "aux"
        if name in BUILT_IN or name in domain.series:
            refuse(
                f"'{name}' is {'built in' if name in BUILT_IN else 'a series'}, so no rule can set it",
                expr.position,
            )
        if role != "aux":
            hint = "declare it as aux" if role == "param" else f"write 'next {name} = ...'"
            refuse(
                f"'{name}' is a {role.replace('hidden', 'hidden state')}, so no rule can set it",
                expr.position,
                hint,
            )
    states = [symbol.name for symbol in domain.with_role("state", "hidden")]
    for name, expr in domain.updates.items():
        if name not in states:
            hint = did_you_mean(name, states) or f"declare it: state {name} = 0"
            word = "der" if name in domain.rates else "next"
            refuse(f"'{word}' is for states, and '{name}' is not one", expr.position, hint)
        if name in domain.nexts and name in domain.rates:
            refuse(f"'{name}' has both a 'next' and a 'der'", expr.position, "keep one")
    for (name, _), end in domain.boundaries.items():
        if name not in domain.symbols or not domain.symbols[name].length:
            refuse(f"a boundary is for a declared vector, and '{name}' is not one", end.value.position)
        if any(node.op in STENCILS for node in distinct(end.value)):
            refuse("a boundary's value cannot use grad, laplacian or shift", end.value.position)


def _check_expressions(domain: Domain, analysis: Analysis) -> None:
    scope, inference = analysis.scope, Inference()

    def check(
        expr: Expr, wanted: Shape, what: str, within: Scope = scope, owner: str = "", draw: bool = False
    ) -> None:
        inference.expect(expr, wanted, within, "", what, draw=draw)
        _raise_first(inference.faults)
        _raise_first(unit_faults(expr, analysis.units, owner))

    for name, expr in domain.rules.items():
        _raise_first(unit_faults(expr, analysis.units, name))
    for (name, _), end in domain.boundaries.items():
        check(end.value, NUMBER, "a boundary's value", owner=name if end.kind == "dirichlet" else "")
    for name, symbol in domain.symbols.items():
        if symbol.value:
            draw, within = symbol.role in ("state", "hidden"), initial_scope(scope, symbol)
            check(symbol.value, Shape("real", symbol.length), f"the value of '{name}'", within, name, draw)
    for name, expr in domain.nexts.items():
        check(expr, Shape("real", domain.symbols[name].length), f"'next {name}'", owner=name)
    for name, expr in domain.rates.items():
        check(expr, Shape("real", domain.symbols[name].length), f"'der {name}'")
        change = Expr("*", (sym("dt"), expr), position=expr.position)
        if faults := unit_faults(change, analysis.units, name):
            refuse(f"'der {name}' is not a rate: over dt, {faults[0].message}", expr.position, faults[0].hint)
    if domain.rates and (cost := integration_size(domain, scope)) > MAX_FLAT_NODES:
        message = f"with its sub-steps written out, a step has about {cost:,} operations"
        refuse(message, next(iter(domain.rates.values())).position, f"the most is {MAX_FLAT_NODES:,}")
    for name, metric in domain.metrics.items():
        if metric:
            check(metric.expr, NUMBER, f"what the metric '{name}' measures")
    for keyword, conditions in (
        ("always", domain.always),
        ("monitor", domain.monitors),
        ("eventually", domain.eventually),
        ("until", domain.until),
    ):
        within = replace(scope, next_allowed=keyword != "eventually")
        for condition in conditions:
            length = (Inference().shape(condition, within) or NUMBER).length
            check(condition, Shape("bool", length), f"what '{keyword}' holds", within)


def integration_size(domain: Domain, scope: Scope) -> int:
    """About the operations that integrating adds to a step, at most."""
    inference, rules = Inference(), dict(domain.rules)
    for expr in (exprs := list(domain.rates.values())):
        inference.shape(expr, scope, draw=True)
        exprs += [rules.pop(name) for name in symbols(expr) if name in rules]
    states = sum(domain.symbols[name].length or 1 for name in domain.rates)
    return len(STAGES) * (domain.substeps or SUBSTEPS) * (inference.flat_nodes + 4 * states)


def _check_objective(domain: Domain, analysis: Analysis, places: Places) -> None:
    params = {symbol.name: symbol for symbol in domain.with_role("param")}
    for name, metric in domain.metrics.items():
        where = places["metrics", name]
        if name in params or name in BUILT_IN:
            refuse(f"the metric '{name}' has the name of a param", where, "rename one of them")
        if metric is None and not domain.plant:
            refuse(
                f"the metric '{name}' has no definition, and no plant supplies it",
                where,
                f"metric {name} = average(...)",
            )
    shapes = {**shapes_of(params.values()), **dict.fromkeys([*domain.metrics, "dt"], NUMBER)}
    barred = {
        name: f"only metrics and params can be read here, not '{name}'; add 'metric m = average({name})'"
        for name in analysis.scope.shapes
        if name not in shapes
    }
    scope, inference = (
        Scope(shapes, params, barred=barred, memory_allowed=False, matrices=analysis.scope.matrices),
        Inference(),
    )
    units = {name: unit for name, unit in analysis.units.items() if name in params}
    wanted = [(limit, Shape("bool"), "a limit") for limit in domain.limits]
    for expr, shape, what in wanted + (
        [(domain.objective.expr, NUMBER, "the objective")] if domain.objective else []
    ):
        inference.expect(expr, shape, scope, "", what)
        _raise_first(inference.faults)
        _raise_first(unit_faults(expr, units))


def _check_param(analysis: Analysis, symbol: Symbol) -> None:
    assert symbol.value is not None and symbol.value.op not in DISTRIBUTIONS
    low, high = symbol.bounds or (-math.inf, math.inf)
    for value in map(constant_value, Lowering(analysis.scope).elements(symbol.value)):
        if math.isnan(value):
            refuse(f"the value of '{symbol.name}' is undefined", symbol.position)
        if not low <= value <= high:
            refuse(
                f"the value of '{symbol.name}', {value:g}, is outside its range {low:g}..{high:g}",
                symbol.position,
            )
