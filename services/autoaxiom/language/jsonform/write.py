"""Writing the JSON form. Reading it back gives the same domain, with the same notes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any

from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Law, Metric, Series, Symbol
from autoaxiom.language.ir import Expr, call
from autoaxiom.language.jsonform.nodes import GUARDED, statement_notes, write_node
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.printer import show

Object = dict[str, Any]


def domain_json(domain: Domain) -> str:
    horizon, objective, outside = domain.horizon, domain.objective, domain.outside
    symbols = [
        _symbol(symbol, domain.series.get(name))
        for name, symbol in {**domain.matrices, **domain.symbols}.items()
    ]
    conditions = {
        "always": domain.always,
        "monitor": domain.monitors,
        "eventually": domain.eventually,
        "until": domain.until,
    }
    plain = domain.is_plain(domain.law)
    rules = _rule_modules({**(domain.law.rules if plain else {}), **domain.rules}, domain.nexts)
    rules["fixpoints"] += [entry for name, expr in domain.rates.items() for entry in _rates(name, expr)]
    modules = {
        "params": [symbol for symbol in symbols if symbol["role"] == "param"],
        "symbols": [symbol for symbol in symbols if symbol["role"] != "param"],
        **rules,
        "temporal": [
            {"type": kind, **_holding(expr)} for kind, exprs in conditions.items() for expr in exprs
        ],
        "boundary": [
            {"type": end.kind, "side": side, "lhs": name, **_holding(end.value, "rhs")}
            for (name, side), end in domain.boundaries.items()
        ],
    }
    ours = {
        "plant": {"kind": outside.kind, "target": outside.target} if outside else domain.plant,
        "starting_law": None if plain else _law(domain.law),
        "baselines": [{"name": name, **_law(law)} for name, law in domain.baselines.items()],
        "simulate": horizon and _given({"steps": horizon.steps, "dt": horizon.dt, "unit": horizon.unit}),
        "integrator": domain.substeps and {"substeps": domain.substeps},
        "metrics": [_metric(name, metric) for name, metric in domain.metrics.items()],
        "limits": [_holding(limit) for limit in domain.limits],
        "objective": objective and {"sense": objective.sense, **_holding(objective.expr)},
    }
    return _text(
        {**_given({"domain": domain.name, "desc": domain.about}), **modules, **_given(ours), **domain.notes}
    )


def vocabulary_json(domain: Domain) -> str:
    """The vocabulary that the domain was read with, or else one that describes it."""
    if "vocabulary" in domain.notes:
        return _text(domain.notes["vocabulary"])
    symbols = {name: _symbol(symbol) for name, symbol in domain.symbols.items()}
    return _text(
        {
            "domain": domain.name,
            "symbols": {
                name: {key: entry[key] for key in entry if key != "name"} for name, entry in symbols.items()
            },
            "operators": {
                name: {"sig": [*op.takes, op.gives], "unit": "auto"} for name, op in OPERATORS.items()
            },
            "constraints": {f"red_line_{number}": show(line) for number, line in enumerate(domain.always, 1)},
        }
    )


def _text(document: Object) -> str:
    return json.dumps(document, indent=1, ensure_ascii=False) + "\n"


def _given(entry: Object) -> Object:
    return {key: value for key, value in entry.items() if value}


def _holding(expr: Expr, key: str = "expr") -> Object:
    return {key: write_node(expr), **statement_notes(expr)}


def _symbol(symbol: Symbol, series: Series | None = None) -> Object:
    entry = {
        "name": symbol.name,
        "type": ("int" if symbol.integer else "real") + "[]" * bool(symbol.length),
        "role": symbol.role,
        "length": symbol.length,
        "unit": symbol.unit,
        "bounds": symbol.bounds,
        "desc": symbol.about,
        "series": series and {"file": series.source, "column": series.column},
    }
    start = {}
    if value := symbol.value:
        bare = value.op == "const" and not value.notes
        start["default" if symbol.role == "param" else "init"] = value.value if bare else write_node(value)
    return {**_given(entry), **start, **(symbol.notes or {})}


def _law(law: Law) -> Object:
    return _given({"symbols": [*map(_symbol, law.states.values())], **_rule_modules(law.rules, law.nexts)})


def _rule_modules(rules: Mapping[str, Expr], nexts: Mapping[str, Expr]) -> Object:
    draws = {name: expr for name, expr in rules.items() if expr.op in DISTRIBUTIONS}
    return {
        "rules": [
            entry for name, expr in rules.items() if name not in draws for entry in _assignments(name, expr)
        ],
        "stochastic": [
            {"lhs": name, "dist": draw.op, "args": [*map(write_node, draw.args)], **statement_notes(draw)}
            for name, draw in draws.items()
        ],
        "fixpoints": [entry for name, expr in nexts.items() for entry in _assignments(name, expr)],
    }


def _assignments(name: str, expr: Expr) -> Iterator[Object]:
    guarded = []
    while expr.op == "if" and GUARDED in (expr.notes or {}):
        guard, value, expr = expr.args
        guarded.append({"type": "guarded", "when": write_node(guard), "lhs": name, **_holding(value, "rhs")})
    yield {"type": "assign", "lhs": name, **_holding(expr, "rhs")}
    yield from guarded


def _rates(name: str, expr: Expr) -> Iterator[Object]:
    return (entry | {"type": "der"} for entry in _assignments(name, expr))


def _metric(name: str, metric: Metric | None) -> Object:
    if metric is None:
        return {"name": name}
    expr = call(metric.aggregate, metric.expr, *([] if metric.level is None else [metric.level]))
    return {"name": name, "expr": write_node(expr), **statement_notes(metric.expr)}
