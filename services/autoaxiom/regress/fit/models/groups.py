"""One form for all the groups of a table, with constants for each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import normalised
from autoaxiom.regress.choice.ranking import mean_of, pareto, rank, sample_of
from autoaxiom.regress.constants import Fitter
from autoaxiom.regress.fit.models.starts import from_many_starts
from autoaxiom.regress.problem import Floats, Meter, Task

_SEARCHED = 3  # of the largest groups
_TELLING_ROWS = 10  # smaller groups show little of a form, so the rows are also searched all together
_SEARCH_SHARE = 0.8  # of the budget
_CARRIED = 8  # of each search's best formulas, beside its front
_MUCH_WORSE = 4.0  # times the share of the variance left in the first group: then other starts are tried
_ROUNDS = 2  # of such starts


def each_group(task: Task) -> list[Task]:
    return [replace(task.rows(rows), groups=None) for rows in task.members]


def across_groups(
    propose: Callable[[Task], list[Formula]], task: Task, meter: Meter, random: np.random.Generator
) -> list[Formula]:
    """What `propose` finds in a few groups, fitted to them all."""
    groups = each_group(sample_of(task))
    searched = sorted(groups, key=lambda group: -len(group.y))[:_SEARCHED]
    if len(searched[0].y) < _TELLING_ROWS:
        searched.append(replace(sample_of(task), groups=None))
    found = []
    with meter.portion(_SEARCH_SHARE):
        for number, group in enumerate(searched):
            with meter.portion(1 / (len(searched) - number)):
                found += [(formula, group) for formula in _best_of(propose(group), group)]
    spread: dict[object, Formula] = {}
    for formula, source in sorted(found, key=lambda pair: pair[0].price):
        if formula.template not in spread:
            spread[formula.template] = formula.at(
                np.array(list(_each(formula, source, groups, meter, random)))
            )
    return list(spread.values())


def _best_of(formulas: list[Formula], group: Task) -> Iterator[Formula]:
    """With their snapped numbers freed, since another group will want other values."""
    constant = mean_of(group)
    ranked = [entry.fitted for entry in rank([*formulas, constant], group)]
    exact = [formula for formula in formulas if formula.exact]
    for formula in (*exact, *(fitted.formula for fitted in (*ranked[:_CARRIED], *pareto(ranked)))):
        if formula.template is not constant.template:
            yield formula if formula.names else Formula.written(formula.expr(), formula.price)


def _each(
    formula: Formula, source: Task, groups: list[Task], meter: Meter, random: np.random.Generator
) -> Iterator[Floats]:
    def fit(group: Task) -> tuple[Floats, float]:
        fitter = Fitter(formula.template, group.columns, group.y)
        fitter.w = normalised(group.root_weights, group.y)
        values, loss, _ = fitter.fit(formula.values[0])
        return values, loss / len(group.y)

    bar = _MUCH_WORSE * fit(source)[1]
    for group in groups:
        values, loss = fit(group)
        again = from_many_starts(formula, group, meter, random, _ROUNDS) if loss > bar else None
        yield values if again is None else again.values[0]
