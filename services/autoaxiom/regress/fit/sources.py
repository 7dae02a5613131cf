"""Where a fit's formulas come from: a search, the user's start, or the user's model."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.printer import show
from autoaxiom.plans import Plan, after, carry_out
from autoaxiom.regress import rsrm
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import estimate
from autoaxiom.regress.choice.ranking import Choice, choose, mean_of
from autoaxiom.regress.fit.job import Job
from autoaxiom.regress.fit.models.groups import across_groups, each_group
from autoaxiom.regress.fit.models.starts import from_many_starts
from autoaxiom.regress.fit.models.template import filled
from autoaxiom.regress.problem import SEARCH_OPERATORS, Budget, Mask, Meter, Task
from autoaxiom.regress.search import meter_for
from autoaxiom.regress.search.driver import followed_by, proposing

_START_NATS = 0.0  # the user believes in the start, so only clear evidence puts another formula first
_NATS_PER_NODE = 1.5  # of a formula that did not come through the search's normal form
_START_SHARE = 0.1  # of the budget


class Gathered(NamedTuple):
    """The `start` is refitted. Nothing here holds the table, which may be too large to pass on."""

    start: Formula | None
    meter: Meter
    started: float
    formulas: list[Formula]


def choice_among(gathered: Gathered, job: Job) -> Choice:
    task, model, formulas = job.task, job.model, gathered.formulas
    if model and not model.free_parts:
        if not formulas or (best := estimate(formulas[0], task)) is None:
            raise InputError(
                f"found no constants at which {show(model.written)} is defined on every row; give guesses"
            )
        return Choice(best, [best], [])
    return choose(
        [*filter(None, [gathered.start]), *([] if model else [mean_of(task)]), *formulas],
        task,
        gathered.meter.runner,
    )


class Sources:
    def __init__(self, job: Job, budget: Budget) -> None:
        self.job, self.random, self.started = job, np.random.default_rng(job.options.seed), time.time()
        self.meter: Meter = rsrm.meter_for(budget) if job.options.method == "rsrm" else meter_for(budget)

    def gather(self, held: Mask) -> Plan[Gathered]:
        """The search never sees the rows that are `held`."""
        task, model, start = self.job.task, self.job.model, None
        if model and not model.free_parts:
            fitted = self._in_each_group(model.formula, task)
            return Gathered(None, self.meter, self.started, [fitted] if fitted else [])
        if task.start is not None:
            with self.meter.portion(_START_SHARE):
                start = self._in_each_group(Formula.written(task.start, _START_NATS), task)
        gathered = partial(Gathered, start, self.meter, self.started)
        if self.job.labels:
            return gathered(across_groups(self._in_one_group, task, self.meter, self.random))
        return after(self._searched(task.rows(~held)), gathered)

    def _in_one_group(self, task: Task) -> list[Formula]:
        return carry_out(self._searched(task), self.meter.runner)

    def _in_each_group(self, formula: Formula, task: Task) -> Formula | None:
        values, groups = [], each_group(task)
        for number, group in enumerate(groups):
            with self.meter.portion(1 / (len(groups) - number)):
                fitted = from_many_starts(formula, group, self.meter, self.random)
            if fitted is None:
                return None
            values.append(fitted.values[0])
        return formula.at(np.array(values))

    def _searched(self, task: Task) -> Plan[list[Formula]]:
        if self.job.model:
            return filled(self.job.model, task, self.meter, self.random)
        if not np.ptp(task.y):
            return []
        earlier = [Formula.found(expr, _NATS_PER_NODE * expr.size) for expr in task.earlier]
        if self.job.options.method == "full":
            return after(proposing(task, self.meter, self.random), partial(followed_by, earlier))
        task = replace(task, operators=tuple(op for op in task.operators if op in SEARCH_OPERATORS))
        found = rsrm.search(task, self.meter, self.job.options.seed, fitted_constants=True)
        return [Formula.found(expr, _NATS_PER_NODE * expr.size) for expr in found.front] + earlier
