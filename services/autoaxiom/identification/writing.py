"""A found model as a domain, in the names of the log's columns."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from autoaxiom.identification.fitting.replay import LEAD
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.names import Names, about, symbol_for
from autoaxiom.identification.search.judge import readings
from autoaxiom.identification.search.model import TAPS, Model, tap, times
from autoaxiom.language.domain import Domain, Horizon, Law, Metric, Objective, Symbol
from autoaxiom.language.ir import Expr, call, const, rewrite, substitute, sym
from autoaxiom.language.printer import show
from autoaxiom.runtime.machine import Floats

DIGITS = 6
# A state's range reaches this share of the log's beyond it on each side, so that a law has room to be judged.
MARGIN = 0.5
# A run lasts this many times the log's memory, within these bounds.
_MEMORIES, _STEPS = 10, (200, 1000)
# In the default objective, moving a control over its whole range costs as much as missing by this many
# spreads.
_WEAR = 1.0


class Written(NamedTuple):
    domain: Domain
    params: list[str]  # in the order of the model's values
    states: list[str]  # in the model's order
    variables: dict[str, str]  # the column of each symbol


def rounded(value: float, digits: int = DIGITS) -> float:
    return float(f"{value:.{digits}g}")


def outward(low: float, high: float, margin: float = 0.0) -> tuple[float, float]:
    """A range that holds both ends and the margin, to about a hundredth of its width."""
    width = high - low or abs(high) or 1.0
    pad, places = margin * width + (low == high) * width / 100, 2 - math.floor(math.log10(width))
    ends = round(low - pad, places), round(high + pad, places)
    return (
        round(ends[0] - 10.0**-places, places) if ends[0] > low - pad else ends[0],
        round(ends[1] + 10.0**-places, places) if ends[1] < high + pad else ends[1],
    )


def written(model: Model, path: Floats, log: Log, controls: Sequence[str], name: str) -> Written:
    """With neither uncertainty nor a goal. `path` is [row, state]."""
    names = Names()
    # Columns that are identifiers choose first, so that they keep their names.
    columns = sorted([*log.sensors, *log.drivers], key=lambda column: symbol_for(column) != column)
    symbol = {column: names.fresh(symbol_for(column)) for column in columns}
    bases = {f"x{i}": symbol[c] for i, c in enumerate(log.sensors)}
    bases |= {tap(i): symbol[c] for i, c in enumerate(log.drivers)}
    shown = dict(zip(log.sensors, readings(log), strict=True))

    def named(inner: str) -> str:
        base, mark, role = inner.partition("_")
        return names.fresh(bases[base] + mark + re.sub(r"\d", "", role))

    own = {x: named(x) for x in (*model.states[len(shown) :], *model.knots)}
    for x, reading in zip(model.states, shown.values(), strict=False):
        own[x] = named(f"{x}_true") if reading.args else bases[x]
    params = [own.get(param) or names.fresh(param) for param in model.params]
    meanings = {inner: sym(outer) for inner, outer in own.items()}
    for index, delay in enumerate(model.delays):
        for age in range(TAPS + 1):
            source = sym(bases[tap(index)])
            meanings[tap(index, age)] = call("delay", source, delay + age) if delay + age else source

    signs = np.where((model.values < 0) & (np.arange(len(params)) < len(model.fitted_terms)), -1.0, 1.0)
    declared = [
        Symbol(n, "param", const(rounded(v))) for n, v in zip(params, signs * model.values, strict=True)
    ]
    lead = "of the next row's value, felt in each step of the log"
    declared = [replace(each, about=lead) if each.name.endswith(LEAD) else each for each in declared]

    def column(name: str, **fields: object) -> Symbol:
        return Symbol(symbol[name], about="" if symbol[name] == name else about(name), **fields)  # type: ignore[arg-type]

    for driver, values in log.drivers.items():
        role, bounds = "control" if driver in controls else "state", outward(values.min(), values.max())
        declared.append(
            column(driver, role=role, value=const(np.clip(rounded(values[0]), *bounds)), bounds=bounds)
        )
    sensors = dict(zip(model.states, log.sensors, strict=False))
    for x, values in zip(model.states, path.T, strict=True):
        # A sensor starts at its reading, since a long run's fitted start also makes up for disturbances.
        values = np.concatenate([log.sensors[sensors[x]] if x in sensors else [], values])
        values = np.append(values[np.isfinite(values)], [] if np.isfinite(values).any() else [0.0])
        start = {"value": const(rounded(values[0])), "bounds": outward(values.min(), values.max(), MARGIN)}
        if x in sensors and not shown[sensors[x]].args:
            declared.append(column(sensors[x], role="state", **start))
        else:
            declared.append(Symbol(own[x], "hidden", **start))  # type: ignore[arg-type]
            declared += [column(sensors[x], role="aux", value=start["value"])] if x in sensors else []

    coefficients = dict(zip(model.fitted_terms, zip(params, signs, strict=True), strict=False))
    rates = {}
    for x in model.states:
        parts = []
        for term in (term for term in model.terms if term.state == x):
            shape, (param, sign) = substitute(term.shape, meanings), coefficients.get(term, ("", 1.0))
            parts.append((sign, sym(param) if param else None, shape))
        rates[own[x]] = _summed(parts)
    domain = Domain(
        name,
        symbols={each.name: each for each in declared},
        rules={symbol[c]: substitute(reading, meanings) for c, reading in shown.items() if reading.args},
        rates=rates if model.substeps else {},
        nexts={} if model.substeps else {x: sym(x) + sym("dt") * rate for x, rate in rates.items()},
        substeps=model.substeps or None,
        horizon=Horizon(int(np.clip(_MEMORIES * log.memory, *_STEPS)), log.dt, log.unit),
    )
    return Written(domain, params, [own[x] for x in model.states], {s: c for c, s in symbol.items()})


def _summed(parts: Sequence[tuple[float, Expr | None, Expr]]) -> Expr:
    """What adds comes first, and a constant last."""
    total = None
    for sign, factor, shape in sorted(parts, key=lambda part: (part[2].op == "const", -part[0])):
        if factor is not None:
            shape = times(-factor if total is None and sign < 0 else factor, shape)
        total = shape if total is None else total + shape if sign > 0 else total - shape
    return total or const(0)


def equations(domain: Domain, fitted: Sequence[str]) -> list[str]:
    """With the fitted params as short numbers."""
    stated = domain.stated_values
    values = {name: const(rounded(stated[name], 4)) for name in fitted if name in stated}
    parts = {"der ": domain.rates, "next ": domain.nexts, "": domain.rules}

    def shown(rule: Expr) -> str:
        return show(rewrite(substitute(rule, values), _with_one_sign))

    return [f"{word}{x} = {shown(rule)}" for word, part in parts.items() for x, rule in part.items()]


def _negated(term: Expr) -> Expr | None:
    """Its negative, if it begins with a negative number."""
    if term.op in ("*", "/") and (first := _negated(term.args[0])):
        return term.with_args((first, term.args[1]))
    return const(-term.value) if term.op == "const" and term.value < 0 else None


def _with_one_sign(node: Expr) -> Expr:
    if node.op in ("+", "-") and (term := _negated(node.args[1])):
        return call("-" if node.op == "+" else "+", node.args[0], term)
    return -node.args[0] if node.op == "neg" else node


def size(domain: Domain) -> int:
    return sum(rule.size for rule in (*domain.updates.values(), *domain.rules.values()))


def with_a_goal(domain: Domain, log: Log, truths: Mapping[str, str]) -> Domain:
    """Hold each sensor at its median without wearing the controls, from a law that holds each at its own."""
    if not domain.controls:
        return domain
    names, declared, metrics = (
        Names([*domain.symbols, *domain.rules]),
        dict(domain.symbols),
        dict(domain.metrics),
    )
    costs = []
    for (sensor, values), spread in zip(log.sensors.items(), log.spreads, strict=True):
        target = names.fresh(f"{sensor}_target")
        declared[target] = Symbol(target, "param", const(_middle(values)), about="the set point")
        miss = names.fresh(f"{sensor}_miss")
        metrics[miss] = Metric("average", call("abs", sym(truths[sensor]) - sym(target)))
        costs.append(sym(miss) / rounded(spread, 2))
    for control in domain.with_role("control"):
        wear, (low, high) = names.fresh(f"{control.name}_wear"), control.bounds or (0, 1)
        metrics[wear] = Metric(
            "average", call("abs", sym(control.name) - call("previous", sym(control.name)))
        )
        costs.append(sym(wear) / rounded((high - low) / _WEAR, 2))
    law = Law({name: const(_middle(log.drivers[name])) for name in domain.controls})
    objective = Objective("minimize", sum(costs[1:], costs[0]))
    return replace(domain, symbols=declared, metrics=metrics, law=law, objective=objective)


def _middle(values: Floats) -> float:
    """Halfway between the quartiles, as a short number."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    middle = float(np.nanquantile(values, [0.25, 0.75]).mean())
    return min(max(round(middle, 2 - math.floor(math.log10(high - low or 1))), low), high)
