"""Where a fit's formulas come from: a search, the user's start, or the user's model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.printer import show
from autoaxiom.regress import rsrm
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import estimate
from autoaxiom.regress.choice.ranking import Choice, choose, mean_of
from autoaxiom.regress.fit.job import Job
from autoaxiom.regress.fit.models.groups import across_groups, each_group
from autoaxiom.regress.fit.models.starts import from_many_starts
from autoaxiom.regress.fit.models.template import filled
from autoaxiom.regress.problem import SEARCH_OPERATORS, Budget, Mask, Meter, Task
from autoaxiom.regress.search import meter_for, propose

_START_NATS = 0.0  # the user believes in the start, so only clear evidence puts another formula first
_NATS_PER_NODE = 1.5  # of a formula that did not come through the search's normal form
_START_SHARE = 0.1  # of the budget


class Sources:
    def __init__(self, job: Job, budget: Budget) -> None:
        self.job, self.random = job, np.random.default_rng(job.options.seed)
        self.meter: Meter = rsrm.meter_for(budget) if job.options.method == "rsrm" else meter_for(budget)

    def choice(self, held: Mask) -> tuple[Choice, Formula | None]:
        """And the start, refitted. The search never sees the rows that are `held`."""
        task, model = self.job.task, self.job.model
        if model and not model.free_parts:
            formula = self._in_each_group(model.formula, task)
            if formula is None or (best := estimate(formula, task)) is None:
                raise InputError(
                    f"found no constants at which {show(model.written)} is defined on every row; give guesses"
                )
            return Choice(best, [best], []), None
        start = None
        if task.start is not None:
            with self.meter.portion(_START_SHARE):
                start = self._in_each_group(Formula.written(task.start, _START_NATS), task)
        if self.job.labels:
            formulas = across_groups(self._searched, task, self.meter, self.random)
        else:
            formulas = self._searched(task.rows(~held))
        return choose([*filter(None, [start]), *([] if model else [mean_of(task)]), *formulas], task), start

    def _in_each_group(self, formula: Formula, task: Task) -> Formula | None:
        values, groups = [], each_group(task)
        for number, group in enumerate(groups):
            with self.meter.portion(1 / (len(groups) - number)):
                fitted = from_many_starts(formula, group, self.meter, self.random)
            if fitted is None:
                return None
            values.append(fitted.values[0])
        return formula.at(np.array(values))

    def _searched(self, task: Task) -> list[Formula]:
        if self.job.model:
            return filled(self.job.model, task, self.meter, self.random)
        if not np.ptp(task.y):
            return []
        earlier = [Formula.found(expr, _NATS_PER_NODE * expr.size) for expr in task.earlier]
        if self.job.options.method == "full":
            return propose(task, self.meter, self.random) + earlier
        task = replace(task, operators=tuple(op for op in task.operators if op in SEARCH_OPERATORS))
        found = rsrm.search(task, self.meter, self.job.options.seed, fitted_constants=True)
        return [Formula.found(expr, _NATS_PER_NODE * expr.size) for expr in found.front] + earlier
