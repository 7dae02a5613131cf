"""A domain and a law as one closed loop of scalar rules, for the prover, simulators and exports."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from autoaxiom.language.check import law_scope
from autoaxiom.language.domain import DISTRIBUTIONS, SUBSTEPS, Domain, Law, Symbol
from autoaxiom.language.forms import in_order, needs
from autoaxiom.language.integrate import integrate
from autoaxiom.language.ir import Expr, call, const, rewrite, sym
from autoaxiom.language.lower import Elements, Lowering, element_names, fold, spread
from autoaxiom.language.operators import constant_value
from autoaxiom.language.shapes import Inference
from autoaxiom.language.size import domain_cache
from autoaxiom.language.validate import analyse


@dataclass(frozen=True)
class _Plant:
    """All that does not depend on the law: the flat domain, and its rules under their source names."""

    flat: Domain
    rules: Mapping[str, Mapping[str, Expr]]
    known: Mapping[str, Elements]
    stated: Mapping[str, Elements]
    stages: Mapping[str, Expr]  # the rules that integrate each `der`


def flatten(domain: Domain, law: Law) -> Domain:
    """The closed loop of a law that passes Tier I.

    `rules` holds every rule and draw, the law's too, in dependency order. Vectors become the symbols
    `x[0]`, `x[1]`, ..., memory becomes states, and each `der` a `next`. The law reads each param's stated
    value, while the plant keeps the symbol. Only scalar operators remain, with distributions at the
    root of a draw and `next(state)` in conditions.
    """
    plant = _plant(domain)
    flat, scope = plant.flat, analyse(domain).scope
    if law.states or not law.rules.keys() <= domain.symbols.keys():
        scope = law_scope(domain, law, Inference(), baseline=True)
    lowering = Lowering(scope, {**plant.known, **plant.stated})

    own = law.rules.keys() - domain.symbols.keys()
    graph = {name: needs(expr, domain.boundaries, own) for name, expr in law.rules.items()}
    rules: dict[str, Expr] = {}
    controls: dict[str, Expr] = {}
    for name in in_order({**analyse(domain).graph, **graph}):
        group = _rule(lowering, name, law.rules[name]) if name in graph else plant.rules[name]
        rules |= group
        if name in graph and name in domain.symbols:
            controls |= group
    rules |= plant.stages
    symbols = _symbols(lowering, law.states.values())
    nexts = _nexts(lowering, law.nexts)
    for name, (symbol, update) in lowering.memory.items():
        if name not in flat.symbols:
            symbols[name], nexts[name] = symbol, update
    return replace(
        flat,
        symbols={**flat.symbols, **symbols} if symbols else flat.symbols,
        rules=rules,
        nexts={**flat.nexts, **nexts} if nexts else flat.nexts,
        law=Law(controls),
    )


def lowering_for(domain: Domain, law: Law, *, stated: bool = False) -> Lowering:
    """Writes out expressions over the domain's names and the law's own. Params may be `stated`."""
    plant, scope = _plant(domain), law_scope(domain, law, Inference(), baseline=True)
    return Lowering(scope, {**plant.known, **plant.stated} if stated else plant.known)


def ahead(flat: Domain, expr: Expr) -> Expr:
    """A flat condition with each `next(x)` written out."""
    return rewrite(expr, lambda n: flat.nexts.get(n.args[0].name, n.args[0]) if n.op == "next" else n)


def stepped(flat: Domain, state: str) -> Expr:
    """A state after a step. The step that ends a run leaves it as it is."""
    update = flat.nexts.get(state, sym(state))
    return (
        call("if", ahead(flat, flat.until[0]), sym(state), update)
        if flat.until and state in flat.nexts
        else update
    )


def elements(domain: Domain, expr: Expr) -> tuple[Expr, ...]:
    """The scalar elements of an expression over the domain's names: one for a scalar."""
    return Lowering(analyse(domain).scope, _plant(domain).known).elements(expr)


@domain_cache
def _plant(domain: Domain) -> _Plant:
    analysis = analyse(domain)
    dt = domain.horizon.dt if domain.horizon else 1
    known = {"dt": (const(dt),)}
    lowering = Lowering(analysis.scope, known)
    rules = {name: _rule(lowering, name, domain.rules[name]) for name in analysis.graph}
    symbols = _symbols(lowering, domain.symbols.values())
    nexts = _nexts(lowering, domain.nexts)
    stages: dict[str, Expr] = {}
    if rates := _nexts(lowering, domain.rates):
        held = {name: rule for group in rules.values() for name, rule in group.items()}
        formulas = {name: rule for name, rule in held.items() if rule.op not in DISTRIBUTIONS}
        declared = (symbol for symbol in symbols.values() if symbol.role == "param")
        params = {s.name: s.value if s.value and not s.bounds else sym(s.name) for s in declared}
        stages, integrated = integrate(rates, formulas, params, dt, domain.substeps or SUBSTEPS)
        nexts |= integrated
    endings = [fold("and", lowering.elements(condition)) for condition in domain.until]
    # Metrics have names of their own, which may be those of vectors.
    scoring = Lowering(
        analysis.scope, {**known, **{name: (Expr("sym", name=name),) for name in domain.metrics}}
    )
    objective = domain.objective
    flat = replace(
        domain,
        always=tuple(part for condition in domain.always for part in lowering.elements(condition)),
        monitors=tuple(part for condition in domain.monitors for part in lowering.elements(condition)),
        eventually=tuple(fold("and", lowering.elements(condition)) for condition in domain.eventually),
        metrics={
            name: metric and replace(metric, expr=lowering.elements(metric.expr)[0])
            for name, metric in domain.metrics.items()
        },
        objective=objective and replace(objective, expr=scoring.elements(objective.expr)[0]),
        limits=tuple(scoring.elements(limit)[0] for limit in domain.limits),
        until=(fold("or", endings),) if endings else (),
        rates={},
        baselines={},
        boundaries={},
    )
    for name, (symbol, update) in lowering.memory.items():
        symbols[name], nexts[name] = symbol, update
    stated = {
        param.name: tuple(symbols[name].value or const(0) for name in element_names(param.name, param.length))
        for param in domain.with_role("param")
    }
    return _Plant(replace(flat, symbols=symbols, nexts=nexts), rules, lowering.known, stated, stages)


def _assigned(lowering: Lowering, name: str, expr: Expr) -> dict[str, Expr]:
    shape = lowering.scope.shapes[name]
    length = shape.length if shape else None
    return dict(zip(element_names(name, length), spread(lowering.elements(expr), length), strict=True))


def _rule(lowering: Lowering, name: str, expr: Expr) -> dict[str, Expr]:
    rules = _assigned(lowering, name, expr)
    shape, symbol = lowering.scope.shapes[name], lowering.scope.symbols.get(name)
    if shape and shape.type == "bool":
        # A named condition is written out where it is used, so that every symbol is a number.
        lowering.known[name] = tuple(rules.values())
        return {}
    return {flat: call("round", rule) for flat, rule in rules.items()} if symbol and symbol.integer else rules


def _nexts(lowering: Lowering, nexts: Mapping[str, Expr]) -> dict[str, Expr]:
    return {
        flat: rule for name, expr in nexts.items() for flat, rule in _assigned(lowering, name, expr).items()
    }


def _symbols(lowering: Lowering, declared: Iterable[Symbol]) -> dict[str, Symbol]:
    symbols = {}
    for symbol in declared:
        values = _assigned(lowering, symbol.name, symbol.value) if symbol.value else {}
        for name in element_names(symbol.name, symbol.length):
            value = values.get(name)
            if value and symbol.role == "param":
                value = const(constant_value(value))
            symbols[name] = replace(symbol, name=name, value=value, length=None)
    return symbols
