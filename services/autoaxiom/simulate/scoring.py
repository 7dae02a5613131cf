"""From a finished loop to figures and named failures."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain
from autoaxiom.language.ir import Expr, substitute, sym, symbols
from autoaxiom.language.printer import show
from autoaxiom.runtime.machine import Floats, execute
from autoaxiom.runtime.tape import Tape
from autoaxiom.runtime.tolerance import lenient
from autoaxiom.simulate.equations import Check, named_condition
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.outcome import Failure, Outcome


class Scores(NamedTuple):
    """Some settings of a law, on some seeds. Limits are about all the seeds, so are not yet judged."""

    figures: Floats  # [each metric and then the objective, setting, seed]
    failures: list[Failure | None]  # of each setting
    seconds: float = 0.0


def side_by_side(parts: Sequence[Scores]) -> Scores:
    """From further settings on the same seeds."""
    if len(parts) == 1:
        return parts[0]
    failures = [failure for part in parts for failure in part.failures]
    return Scores(np.concatenate([part.figures for part in parts], axis=1), failures, _seconds(parts))


def end_to_end(parts: Sequence[Scores]) -> Scores:
    """From the same settings on consecutive blocks of seeds."""
    if len(parts) == 1:
        return parts[0]
    failures = [
        min(filter(None, met), key=lambda failure: failure.kind != "fault", default=None)
        for met in zip(*(part.failures for part in parts), strict=True)
    ]
    return Scores(np.concatenate([part.figures for part in parts], axis=2), failures, _seconds(parts))


def _seconds(parts: Sequence[Scores]) -> float:
    return sum(part.seconds for part in parts)


class Scorer:
    def __init__(self, flat: Domain) -> None:
        self._flat = flat
        self._labels = [*flat.metrics, "the objective"]
        self._objective = None if flat.objective is None else _OverMetrics(flat, [flat.objective.expr])
        self._limits = _OverMetrics(flat, [lenient(limit) for limit in flat.limits])

    def score(
        self, loop: Loop, checks: Sequence[Check], supplied: Mapping[str, ArrayLike], settings: int
    ) -> Scores:
        """The loop's lanes are `settings` runs of the same seeds, one after another."""
        machine = loop.machine
        figures = self._figures(loop, supplied)
        faulted = loop.faulted
        undefined = ~np.isfinite(figures if self._objective else figures[:-1])
        broken = faulted | undefined.any(axis=0)
        missed = machine.totals[len(machine.totals) - len(self._flat.eventually) :] != 1
        failed = (machine.breaches[0] >= 0) | missed.any(axis=0)
        figures[:, broken] = np.nan

        def failure(lane: int) -> Failure:
            seed = int(loop.seeds[lane])
            check, step, value = machine.breaches[:, lane].tolist()
            if broken[lane] and not faulted[lane]:
                label = self._labels[int(undefined[:, lane].argmax())]
                return Failure("fault", f"{label} is undefined on seed {seed}", label, seed)
            if check >= 0:
                return breach(checks[int(check)], seed, step, loop.dt, value)
            goal = named_condition("eventually", self._flat.eventually[int(missed[:, lane].argmax())])
            return Failure("eventually", f"{goal} never held on seed {seed}", goal, seed)

        failures: list[Failure | None] = [None] * settings
        severity = np.where(broken, 2, failed).reshape(settings, -1)
        for setting in np.flatnonzero(severity.any(axis=1)).tolist():
            failures[setting] = failure(setting * severity.shape[1] + int(severity[setting].argmax()))
        return Scores(figures.reshape(len(figures), settings, -1), failures)

    def failures(self, scores: Scores) -> list[Failure | None]:
        """Each setting's failure in a run, or else the first limit that it does not meet."""
        if not self._flat.limits:
            return scores.failures
        means = scores.figures[:-1].mean(axis=2)
        met = self._limits(means) == 1
        return [
            failure or self._unmet(met[:, at], means[:, at], scores.figures.shape[2])
            for at, failure in enumerate(scores.failures)
        ]

    def outcomes(self, scores: Scores) -> list[Outcome]:
        """The settings share the seconds."""
        seconds = scores.seconds / len(scores.failures)
        return [
            Outcome(figures[-1], dict(zip(self._flat.metrics, figures[:-1], strict=True)), failure, seconds)
            for figures, failure in zip(scores.figures.swapaxes(0, 1), self.failures(scores), strict=True)
        ]

    def _unmet(self, met: NDArray[np.bool_], means: Floats, seeds: int) -> Failure | None:
        if met.all():
            return None
        limit = self._flat.limits[int(met.argmin())]
        read = [name for name in symbols(limit) if name in self._flat.metrics]
        values = ", ".join(f"{name} = {means[self._labels.index(name)]:.6g}" for name in read)
        message = f"limit {show(limit)} is not met: on average over {seeds} seeds, {values}"
        return Failure("limit", message, read[0] if read else show(limit), None)

    def _figures(self, loop: Loop, supplied: Mapping[str, ArrayLike]) -> Floats:
        figures = np.full((len(self._labels), len(loop.seeds)), np.nan)
        for row, (name, metric) in enumerate(self._flat.metrics.items()):
            try:
                figures[row] = supplied[name] if metric is None else loop.metric(name)
            except (KeyError, ValueError):
                raise InputError(
                    f"the plant '{self._flat.plant}' must return the metric '{name}', with one number for "
                    f"each seed (it returned {', '.join(supplied) or 'none'})"
                ) from None
        if self._objective:
            figures[-1] = self._objective(figures[:-1])[0]
        return figures


class _OverMetrics:
    """Expressions over metrics and params, compiled once."""

    def __init__(self, flat: Domain, exprs: Sequence[Expr]) -> None:
        params = {param.name: param.value for param in flat.with_role("param") if param.value is not None}
        self._tape = Tape()
        self._inputs = [self._tape.emit(sym(name)) for name in flat.metrics]
        self._outputs = [self._tape.emit(substitute(expr, params)) for expr in exprs]
        self._code = self._tape.cut()

    def __call__(self, metrics: Floats) -> Floats:
        registers = self._tape.registers(metrics.shape[1])
        registers[self._inputs] = metrics
        execute(self._code, registers, metrics.shape[1])
        return registers[self._outputs]


def breach(check: Check, seed: int | None, step: float, dt: float, value: float) -> Failure:
    """A run without a seed is a trace's."""
    name, run = check.symbol, f"on step {step:.0f} of the trace" if seed is None else f"on seed {seed}"
    if not math.isfinite(value):
        message = f"{'next ' * check.ahead}{name} is undefined {run} at t = {step * dt:g}"
        return Failure("fault", message, name, seed)
    where = f"{run} at t = {(step + check.ahead) * dt:g}"
    if check.bounds is None:
        return Failure(check.kind, f"{name} does not hold {where}", name, seed)
    span = f"{'assumed ' * (check.kind == 'assumption')}range {check.bounds[0]:g}..{check.bounds[1]:g}"
    return Failure(check.kind, f"{name} = {value:.10g} is outside its {span} {where}", name, seed)
