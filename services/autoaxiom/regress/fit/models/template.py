"""Filling the free parts of a model, such as f in `a * exp(-f(T)) + b`.

To first order, the residual says what value each row wants of a part. The search looks for a formula
for those values, and each that it finds is then fitted within the whole model.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, call, const, distinct, substitute, sym, symbols
from autoaxiom.language.normal import normalize
from autoaxiom.language.template import slot, with_values
from autoaxiom.regress.choice.fitting import Fitting
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import Estimate, estimate, rounding_loss
from autoaxiom.regress.choice.ranking import sample_of
from autoaxiom.regress.constants import Fitter
from autoaxiom.regress.fit.models.model import Model, with_parts
from autoaxiom.regress.fit.models.starts import from_many_starts
from autoaxiom.regress.fit.reporting.uncertainty import error_factors
from autoaxiom.regress.problem import Bounds, Floats, Mask, Meter, Task
from autoaxiom.regress.search import propose

_PASSES = 3  # over the parts, since a better part gives better constants around it
_PASS_EVALUATIONS = 150_000
_FIRST_ROUNDS = 2  # of starts, for each first fill
_GAIN = 2.0  # nats; a pass that gains less is the last
_NATS_PER_NODE = 1.0  # of a first fill
_FIRST_SHARE = 0.3  # of the budget
_SAME_LOSS = 1e-4  # a share, by which pinning a constant that is not needed may raise the loss
_NEGLIGIBLE = 1e-8  # of the largest pull that a row has on a part


class _Filled(NamedTuple):
    """The whole model as fitted, and each of its parts with the values that it has there."""

    fitted: Estimate
    parts: Mapping[Expr, Formula]

    @property
    def nats(self) -> float:
        return self.fitted.nats + self.fitted.formula.price


def filled(model: Model, task: Task, meter: Meter, random: np.random.Generator) -> list[Formula]:
    """The model with each fill that is worth choosing among, best first."""
    filler = _Filler(model, sample_of(task), meter, random)
    with meter.portion(_FIRST_SHARE):
        found = list(filler.first_fills())
    record = math.inf
    for number in range(_PASSES):
        if not found or (nats := min(each.nats for each in found)) > record - _GAIN:
            break
        record = nats
        for index, part in enumerate(model.free_parts):
            searches_left = (_PASSES - number) * len(model.free_parts) - index
            with meter.portion(1 / searches_left, _PASS_EVALUATIONS):
                found += filler.better_fills(min(found, key=lambda each: each.nats), part)
    found = [each for each in found if all(symbols(fill.expr()) for fill in each.parts.values())] or found
    return [each.fitted.formula for each in sorted(found, key=lambda each: each.nats)]


class _Filler:
    def __init__(self, model: Model, task: Task, meter: Meter, random: np.random.Generator) -> None:
        self.model, self.task, self.meter, self.random = model, task, meter, random
        self.own = len(model.formula.names)

    def first_fills(self) -> Iterator[_Filled]:
        allowed = {*self.task.operators, "const", "sym"}
        for exprs in zip(*map(_plain_fills, self.model.free_parts), strict=True):
            if all(node.op in allowed for node in distinct(*exprs)):
                plain = (Formula.written(expr, _NATS_PER_NODE * expr.size) for expr in exprs)
                parts = {
                    part: fill.at(fill.values * np.nan)
                    for part, fill in zip(self.model.free_parts, plain, strict=True)
                }
                whole = self._whole(self.model.formula.values[0], parts)
                if started := from_many_starts(whole, self.task, self.meter, self.random, _FIRST_ROUNDS):
                    yield from self._fitted(started, parts)

    def better_fills(self, best: _Filled, part: Expr) -> list[_Filled]:
        outer = best.fitted.formula.values[0, : self.own]
        fills = propose(self._wanted(best, part), self.meter, self.random)
        choices = ({**best.parts, part: fill} for fill in fills)
        return list(chain.from_iterable(self._fitted(self._whole(outer, parts), parts) for parts in choices))

    def _wanted(self, best: _Filled, part: Expr) -> Task:
        """The values that the rows want of a part, each weighted by how much it matters there."""
        task, fitted = self.task, best.fitted
        fills = {each: fill.expr() for each, fill in best.parts.items()}
        outer = with_values(self.model.formula.template, fitted.formula.values[0, : self.own])
        nudged = Fitter(with_parts(outer, fills | {part: fills[part] + sym(slot(0))}), task.columns, task.y)
        slope = nudged.jacobian(np.zeros(1))[0]
        now = Fitter(fills[part], task.columns, task.y).predict(np.zeros(0))
        wanted, pull = now + (task.y - fitted.prediction) / slope, np.nan_to_num(np.abs(fitted.w * slope))
        rows = np.isfinite(wanted) & (pull > _NEGLIGIBLE * pull.max())
        if not rows.any():  # the part has no effect, so it is asked to stay as it is
            wanted, pull, rows = np.nan_to_num(now), np.ones(len(now)), np.ones(len(now), bool)
        names = tuple(arg.name for arg in part.args)
        x = np.column_stack([task.columns[name][rows] for name in names])
        room = task.max_size - fitted.formula.template.size + fills[part].size
        weights = (pull[rows] / pull.max()) ** 2
        return Task(x, wanted[rows], names, task.operators, max(1, room), weights, loss="absolute")

    def _whole(self, outer: Floats, parts: Mapping[Expr, Formula]) -> Formula:
        """The model's own slots come first."""
        model, fills, values = self.model.formula, {}, outer
        for part, fill in parts.items():
            moved = {slot(index): sym(slot(len(values) + index)) for index in range(fill.values.size)}
            fills[part], values = substitute(fill.template, moved), np.append(values, fill.values)
        free = np.full(len(values) - self.own, np.inf)
        return replace(
            model,
            template=with_parts(model.template, fills),
            values=values[None],
            price=sum(fill.price for fill in parts.values()),
            bounds=model.bounds
            and Bounds(np.append(model.bounds.low, -free), np.append(model.bounds.high, free)),
        )

    def _fitted(self, whole: Formula, parts: Mapping[Expr, Formula]) -> Iterator[_Filled]:
        if (fitted := estimate(whole, self.task)) is None:
            return
        values, pinned = self._pinned(fitted)
        first, now = self.own, {}
        for part, fill in parts.items():
            own = slice(first, first := first + fill.values.size)
            now[part] = _without(fill.at(values[None, own]), pinned[own])
        if not pinned.any() or (fitted := estimate(self._whole(values[: self.own], now), self.task)):
            yield _Filled(fitted, now)

    def _pinned(self, fitted: Estimate) -> tuple[Floats, Mask]:
        """The values, with 0 or 1 for each of the parts' constants that the model's own make needless."""
        fitting, values = Fitting(fitted.formula, self.task), fitted.formula.values[0]
        (jacobian,), (fitter,) = fitting.jacobians(values[None], fitted.w), fitting.fitters
        pinned = np.zeros(len(values), bool)
        bar = (1 + _SAME_LOSS) * fitted.loss + rounding_loss(fitted.rows)
        needless = np.flatnonzero(error_factors(jacobian)[1])
        for index in needless[needless >= self.own][::-1]:
            pinned[index] = True
            for plain in (0.0, 1.0):
                trial = fitter.fit(np.where(np.arange(len(values)) == index, plain, values), only=~pinned)
                if trial.loss <= bar:
                    values = trial.values
                    break
            else:
                pinned[index] = False
        return values, pinned


def _without(fill: Formula, pinned: Mask) -> Formula:
    if not pinned.any():
        return fill
    return Formula.found(normalize(fill.expr(), ()), fill.price)


def _plain_fills(part: Expr) -> list[Expr]:
    """Their numbers only mark where a constant stands."""
    c, columns = const(0.3), part.args

    def added(*terms: Expr) -> Expr:
        return sum(terms[1:], terms[0])

    shapes = [
        added(*(c * x for x in columns)),
        added(*(c / x for x in columns)),
        added(*(c * call("log", x) for x in columns)),
        reduce(Expr.__mul__, (x**c for x in columns), c),
        added(*(c * x + c * x**2 + c * x**3 for x in columns)),
    ]
    return [shape + c for shape in shapes]
