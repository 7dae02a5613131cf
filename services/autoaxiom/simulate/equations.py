"""A flattened domain as what a run needs: equations, checks and tallies."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from autoaxiom.language.domain import DISTRIBUTIONS, UNBOUNDED, Domain, Symbol
from autoaxiom.language.flatten import ahead, stepped
from autoaxiom.language.integrate import INTERNAL
from autoaxiom.language.ir import Expr, call, const, distinct, sym, symbols
from autoaxiom.language.lookups import NO_ELEMENT
from autoaxiom.language.lower import HAS_STARTED
from autoaxiom.language.printer import show
from autoaxiom.runtime.tolerance import lenient, widened
from autoaxiom.runtime.trace import given
from autoaxiom.simulate.outcome import Kind
from autoaxiom.simulate.stepping import LAST, PEAK, SUM

# The first row of a seed's window on the recorded series.
WINDOW = "@window"

_MOST_SHOWN_NODES = 300
_TALLIES = {"average": SUM, "total": SUM, "final": LAST, "peak": PEAK}

# Each distribution, from the standard noise that `noise(kind, *args)` gives. Only Poisson's noise
# depends on its argument, so the others' is the same under every law.
SAMPLERS: dict[str, Callable[..., Expr]] = {
    "normal": lambda noise, m, s: m + given(call(">=", s, 0), s) * noise("normal"),
    "uniform": lambda noise, a, b: a + given(call("<=", a, b), b - a) * noise("uniform"),
    "exponential": lambda noise, rate: noise("exponential") / given(call(">", rate, 0), rate),
    "bernoulli": lambda noise, p: call(
        "<", noise("uniform"), given(call("and", call(">=", p, 0), call("<=", p, 1)), p)
    ),
    "poisson": lambda noise, rate: noise("poisson", rate),
}


class Check(NamedTuple):
    """`expr` must be defined, and in `bounds` if it has them. A condition has none, and must hold."""

    kind: Kind
    symbol: str
    expr: Expr
    bounds: tuple[float, float] | None = None
    # When the value is that of the next step, or is set once at the start.
    ahead: bool = False
    initial: bool = False

    @property
    def allowed(self) -> tuple[float, float]:
        if self.bounds is not None:
            return widened(*self.bounds)
        return (-sys.float_info.max, sys.float_info.max) if self.kind == "fault" else (1.0, 1.0)


@dataclass(frozen=True)
class Equations:
    """A part of a closed loop: a plant, its law-independent world, or a law.

    Noise is a node whose operator reads `~kind stream`. `inputs` are written from outside at each step.
    """

    initial: Mapping[str, Expr] = field(default_factory=dict)  # params first, since states may read them
    rules: Mapping[str, Expr] = field(default_factory=dict)
    nexts: Mapping[str, Expr] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    controls: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    tallies: tuple[tuple[int, Expr], ...] = ()
    # What is recorded at every step: the samples of quantiles, or the columns of a world.
    outputs: tuple[Expr, ...] = ()
    # Conditions, any of which makes a step the last of its run.
    endings: tuple[Expr, ...] = ()

    @cached_property
    def reads(self) -> frozenset[str]:
        """The symbols that are read. The check of a symbol's own range does not count."""
        conditions = (check.expr for check in self.checks if check.expr.args or check.ahead)
        tallied = (expr for _, expr in self.tallies)
        return frozenset(
            symbols(
                *self.rules.values(),
                *self.nexts.values(),
                *conditions,
                *tallied,
                *self.outputs,
                *self.endings,
            )
        )


def plant_equations(flat: Domain, *, robust: bool = False) -> Equations:
    """Everything but the law. Tallies count the steps, then follow the metrics and each `eventually`."""
    controls = tuple(symbol.name for symbol in flat.with_role("control"))
    rules: dict[str, Expr] = {}
    offset = 0
    for name, series in flat.series.items():
        rules[name] = call("~series ", sym(WINDOW) + offset)
        offset += len(series.values)
    rules |= {name: _sampled(name, rule) for name, rule in flat.rules.items() if name not in controls}
    states = flat.with_role("state", "hidden")
    sensors = [symbol for symbol in flat.with_role("aux") if symbol.name not in rules]
    if flat.plant is not None:
        sensors += [state for state in states if state.name not in flat.nexts]  # a plant may write these

    metrics = {name: metric for name, metric in flat.metrics.items() if metric is not None}
    goals = [ahead(flat, goal) for goal in flat.eventually]
    endings = tuple(ahead(flat, condition) for condition in flat.until)
    # A fault in a stage of integration is named by the state that it reaches.
    named = [name for name in rules if not name.startswith(INTERNAL)]
    checks = [
        *(
            _assumed(state)._replace(initial=True)
            for state in states
            if state.name in flat.nexts or flat.plant is None
        ),
        *(_assumed(sensor) for sensor in sensors),
        *(_assumed(flat.symbols[name]) if name in flat.series else _ruled(flat, name) for name in named),
        *(
            Check("fault", named_condition("until", c), ending)
            for c, ending in zip(flat.until, endings, strict=True)
        ),
        *_next_checks(flat, {name: stepped(flat, name) for name in flat.nexts}),
        *(
            Check("red_line", named_condition("always", line), lenient(ahead(flat, line)))
            for line in flat.always
        ),
        *(Check("monitor", named_condition("monitor", line), ahead(flat, line)) for line in flat.monitors),
        *(Check("fault", named_condition("eventually", goal), ahead(flat, goal)) for goal in flat.eventually),
        *(Check("fault", name, metric.expr) for name, metric in metrics.items()),
    ]
    tallies = [(_TALLIES[m.aggregate], m.expr) for m in metrics.values() if m.aggregate != "quantile"]
    params = [_drawn(param) if robust else param for param in flat.with_role("param")]
    return Equations(
        initial=_initial([*params, *states]),
        rules=rules,
        nexts=flat.nexts,
        inputs=tuple(sensor.name for sensor in sensors),
        controls=controls,
        checks=tuple(checks),
        tallies=((SUM, const(1)), *tallies, *((PEAK, goal) for goal in goals)),
        outputs=tuple(metric.expr for metric in metrics.values() if metric.aggregate == "quantile"),
        endings=endings,
    )


def named_condition(keyword: str, condition: Expr) -> str:
    """Written out, a look-up or an average is nothing that its author would recognise."""
    is_plain = condition.size <= _MOST_SHOWN_NODES and not {NO_ELEMENT, HAS_STARTED} & {*distinct(condition)}
    if is_plain:
        return f"{keyword}({show(condition)})"
    return f"{keyword}(...)" + (f" on line {condition.position.line}" if condition.position else "")


def law_equations(flat: Domain, plant: Equations) -> Equations:
    """What the closed loop `flat` adds to the plant: the controls' rules, and the law's locals and states."""
    rules = {name: _sampled(name, rule) for name, rule in flat.rules.items() if name not in plant.rules}
    nexts = {name: expr for name, expr in flat.nexts.items() if name not in plant.nexts}
    taken = {*plant.initial, *plant.inputs}
    states = [state for state in flat.with_role("state", "hidden") if state.name not in taken]
    checks = (
        *(_assumed(state)._replace(initial=True) for state in states),
        *(_ruled(flat, name) for name in rules),
        *_next_checks(flat, nexts),
    )
    return Equations(_initial(states), rules, nexts, checks=checks)


def _drawn(param: Symbol) -> Symbol:
    return replace(param, value=call("uniform", *param.bounds)) if param.bounds else param


def _initial(declared: Iterable[Symbol]) -> dict[str, Expr]:
    return {s.name: _sampled(f"initial {s.name}", s.value) for s in declared if s.value is not None}


def _sampled(stream: str, expr: Expr) -> Expr:
    """A draw in terms of noise. Any other expression is left as it is."""
    if expr.op not in DISTRIBUTIONS:
        return expr
    return SAMPLERS[expr.op](lambda kind, *rate: call(f"~{kind} {stream}", *rate), *expr.args)


def _assumed(symbol: Symbol) -> Check:
    return Check("assumption", symbol.name, sym(symbol.name), symbol.bounds or (-UNBOUNDED, UNBOUNDED))


def _ruled(flat: Domain, name: str) -> Check:
    bounds = flat.symbols[name].bounds if name in flat.symbols else None
    return Check("fault" if bounds is None else "red_line", name, sym(name), bounds)


def _next_checks(flat: Domain, nexts: Mapping[str, Expr]) -> list[Check]:
    return [_assumed(flat.symbols[name])._replace(expr=expr, ahead=True) for name, expr in nexts.items()]
