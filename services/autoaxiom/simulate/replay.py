"""Running a law on a trace's start, params and draws, in place of a seed's."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.domain import DISTRIBUTIONS, Domain, Horizon, Law, Symbol
from autoaxiom.language.flatten import ahead, flatten
from autoaxiom.language.ir import Expr, call, const, sym
from autoaxiom.runtime.tolerance import lenient, lenient_but_for_ties
from autoaxiom.runtime.trace import MOST_STEPS, SUPPORTS, Trace
from autoaxiom.simulate.equations import Check, law_equations, named_condition, plant_equations
from autoaxiom.simulate.loop import Loop, Scenario
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.simulate.program import Compiled
from autoaxiom.simulate.scoring import Scorer, breach
from autoaxiom.simulate.stepping import run_steps
from autoaxiom.simulate.windows import Windows

_NAMED = "the trace's {}".format


class Replay(NamedTuple):
    """`step` is that of the outcome's failure, if it has one."""

    outcome: Outcome
    step: int | None


def replay(domain: Domain, law: Law, trace: Trace) -> Replay:
    """The law need not be the one that the trace was found for. The states' ranges are not checked."""
    began = time.perf_counter()
    flat, columns, possible = _fixed(flatten(domain, law), trace)
    horizon = flat.horizon
    assert horizon
    plant = plant_equations(flat)
    own, scenario = law_equations(flat, plant), Scenario(domain, flat, horizon, Windows(flat, horizon.steps))
    world = np.array(list(columns.values())).T.reshape(horizon.steps, len(columns), 1)

    def run(checks: list[Check]) -> tuple[Loop, list[Check]]:
        program = Compiled(replace(plant, checks=tuple(checks))).link(replace(own, checks=()))
        program = program.fed(list(columns), every=True)
        loop = Loop(scenario, program, np.zeros(1, dtype=np.int64), world=world, recorded=program.outputs)
        run_steps(loop.machine, loop.steps)
        return loop, list(program.checks)

    for checks in (possible, *_rounds(flat, [*plant.checks, *own.checks])):
        loop, listed = run(checks)
        index, step, value = loop.machine.breaches[:, 0].tolist()
        # A draw that is undefined is the plant's fault or the law's, which a later round names.
        if index >= 0 and checks is possible and value == 0:
            raise InputError(
                f"{listed[int(index)].symbol} is not possible in {domain.name}, at step {step:.0f}"
            )
        if index >= 0 and checks is not possible:
            break
    figures = Scorer(flat).score(loop, listed, {}, 1).figures[:, 0]
    failure = breach(listed[int(index)], None, step, loop.dt, value) if index >= 0 else None
    metrics = dict(zip(flat.metrics, figures[:-1], strict=True))
    outcome = Outcome(figures[-1], metrics, failure, time.perf_counter() - began)
    return Replay(outcome, int(step) if failure else None)


def _rounds(flat: Domain, checks: list[Check]) -> Iterator[list[Check]]:
    """A lane keeps only its first breach. So the red lines come first, then sensors' ranges, then ties."""
    kept = [check for check in checks if check.kind in ("fault", "red_line") or check.ahead]
    kept = [check._replace(kind="fault", bounds=None) if check.ahead else check for check in kept]
    yield [check for check in kept if check.bounds is None or check.symbol in flat.controls]
    yield kept
    yield [
        Check("red_line", named_condition("always", line), lenient_but_for_ties(ahead(flat, line)))
        for line in flat.always
    ]


def _fixed(flat: Domain, trace: Trace) -> tuple[Domain, dict[str, list[float]], list[Check]]:
    """The loop with nothing left to chance, each step's inputs, and checks that they are possible."""
    if not 0 <= trace.step < MOST_STEPS:
        raise InputError(f"a trace's step must be from 0 to {MOST_STEPS - 1:,}, not {trace.step:,}")
    symbols, rules, checks = dict(flat.symbols), dict(flat.rules), list[Check]()
    draws = [name for name, rule in flat.rules.items() if rule.op in DISTRIBUTIONS]
    states = [s for s in flat.with_role("state", "hidden") if s.name in flat.nexts or flat.plant is None]
    sensors = [s for s in flat.with_role("aux", "state", "hidden") if s.name not in rules and s not in states]
    params = flat.with_role("param")
    _require(trace.draws, draws, draws, "draw")
    _require(trace.inputs, [s.name for s in sensors], [s.name for s in sensors], "input")
    _require(trace.params, [], [param.name for param in params], "param")
    _require(trace.start, [s.name for s in states if s.value and s.value.op in DISTRIBUTIONS], None, "start")

    def check(name: str, value: Expr, rule: Expr, *, initial: bool = False) -> None:
        nearest = SUPPORTS[rule.op](value, *rule.args) if rule.op in DISTRIBUTIONS else rule
        checks.append(Check("assumption", _NAMED(name), lenient(call("==", value, nearest)), initial=initial))

    for symbol in (*params, *states):
        chosen = (trace.params if symbol.role == "param" else trace.start).get(symbol.name)
        if chosen is not None and symbol.value:
            ranged = call("uniform", *symbol.bounds) if symbol.role == "param" and symbol.bounds else None
            symbols[symbol.name] = replace(symbol, value=const(chosen))
            check(f"{symbol.name} = {chosen:g}", const(chosen), ranged or symbol.value, initial=True)
    columns = {}
    for name, values in (*trace.draws.items(), *trace.inputs.items()):
        if len(values) <= trace.step:
            raise InputError(f"{_NAMED(name)} has {len(values):,} values, and needs {trace.step + 1:,}")
        columns[name] = list(values[: trace.step + 1])
        if name in rules:
            check(name, sym(name), rules.pop(name))
            symbols[name] = Symbol(name, "aux")
        elif bounds := symbols[name].bounds:
            check(name, sym(name), call("uniform", *bounds))
    metrics = {name: metric for name, metric in flat.metrics.items() if metric is not None}
    fixed = replace(
        flat,
        symbols=symbols,
        rules=rules,
        series={},
        horizon=Horizon(trace.step + 1, flat.horizon.dt if flat.horizon else 1.0),
        metrics=metrics,
        objective=flat.objective if len(metrics) == len(flat.metrics) else None,
        limits=(),
        eventually=(),
    )
    return fixed, columns, checks


def _require(given: Mapping[str, object], needed: list[str], known: list[str] | None, what: str) -> None:
    """With no `known` names, others are allowed: a trace holds the start of its own law's states too."""
    if known is not None and (strange := [name for name in given if name not in known]):
        hint = did_you_mean(strange[0], known) or "is it from another domain?"
        raise InputError(f"the trace has the {what} '{strange[0]}', which the domain lacks ({hint})")
    for name in needed:
        if name not in given:
            raise InputError(f"the trace lacks the {what} '{name}' (is it from another domain?)")
