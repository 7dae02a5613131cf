"""A fit from start to end: hold rows out, search, fit the constants to every row, report."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from autoaxiom.errors import InputError
from autoaxiom.language.ir import Expr, const, symbols
from autoaxiom.regress.fit.data import Data, select
from autoaxiom.regress.fit.options import FitOptions
from autoaxiom.regress.fit.result import Entry, Fit, Points, Score, parse_formula
from autoaxiom.regress.problem import Budget, Found, Task
from autoaxiom.regress.tables import Table

MIN_ROWS_TO_HOLD_OUT = 20
PLOTTED_ROWS = 300
_WORTH = 0.99  # a larger formula joins the front if it cuts the error to this share
Mask = NDArray[np.bool_]


class Candidate(NamedTuple):
    expr: Expr
    score: Score
    held_out: Score | None


def fit_table(table: Table, options: FitOptions | None = None) -> Fit:
    options = options or FitOptions()
    return fit_data(select(table, options), options)


def check_fit(table: Table, options: FitOptions) -> None:
    """Raise the InputError that `fit_table` would, without searching."""
    _task(select(table, options), options)


def fit_data(data: Data, options: FitOptions) -> Fit:
    from autoaxiom.export import latex, sympy_text
    from autoaxiom.language.printer import show
    from autoaxiom.regress.fit.scores import intervals

    started = time.perf_counter()
    task = _task(data, options)
    rows, notes = len(task.y), list(data.notes)
    order = np.random.default_rng(options.seed).permutation(rows)
    held = order < (math.ceil(options.holdout * rows) if rows >= MIN_ROWS_TO_HOLD_OUT else 0)
    if options.holdout and not held.any():
        notes.append(
            f"with fewer than {MIN_ROWS_TO_HOLD_OUT} rows none is held out, so nothing checks the fit"
        )
    found = _search(_rows(task, ~held), options)
    best, front = _finish(found, task, held)
    if found.timed_out:
        notes.append("the time limit stopped the search, so another run may give another formula")
    return Fit(
        formula=show(best.expr),
        sympy=sympy_text(best.expr),
        latex=latex(best.expr),
        size=best.expr.size,
        target=data.target,
        variables=data.variables,
        ranges={name: (column.min(), column.max()) for name, column in task.columns.items()},
        r2=best.score.r2,
        rmse=best.score.rmse,
        rows=rows,
        dropped_rows=data.dropped_rows,
        dropped_columns=list(data.dropped_columns),
        held_out=best.held_out,
        constants=intervals(best.expr, task),
        front=[
            Entry(
                size=expr.size,
                formula=show(expr),
                sympy=sympy_text(expr),
                r2=score.r2,
                rmse=score.rmse,
                held_out_r2=held_out.r2 if held_out else None,
            )
            for expr, score, held_out in front
        ],
        notes=notes,
        method=options.method,
        seed=options.seed,
        evaluations=found.evaluations,
        repeatable=not found.timed_out,
        points=_points(best.expr, task, held, options.seed),
        seconds=time.perf_counter() - started,
    )


def _task(data: Data, options: FitOptions) -> Task:
    names = list(data.variables)
    weights = None if data.weights is None else data.weights / data.weights.max()
    task = Task(data.x, data.y, tuple(names), options.operators, options.max_size, weights)
    if data.units:
        from autoaxiom.language.units import dimensions

        if options.method == "rsrm":
            raise InputError("the method rsrm takes no units; leave them out, or use the method full")
        units = [data.units.get(column) for column in (*data.variables.values(), data.target)]
        task = replace(task, dimensions=tuple(None if unit is None else dimensions(unit) for unit in units))
    if options.start is not None:
        start = parse_formula(options.start, names, "the starting formula")
        if start.size > options.max_size:
            raise InputError(
                f"the starting formula has {start.size} nodes, past the limit of {options.max_size}"
            )
        task = replace(task, start=start)
    return task


def _rows(task: Task, chosen: Mask) -> Task:
    weights = None if task.weights is None else task.weights[chosen]
    return replace(task, x=task.x[chosen], y=task.y[chosen], weights=weights)


def _search(task: Task, options: FitOptions) -> Found:
    from autoaxiom.regress import rsrm
    from autoaxiom.regress import search as guided

    if (task.y == task.y[0]).all():
        return Found(const(task.y[0]), [const(task.y[0])], 0, False)
    budget = Budget(options.evaluations, options.time_limit)
    if options.method == "rsrm":
        return rsrm.search(task, budget, options.seed, fitted_constants=True)
    return guided.search(task, budget, options.seed)


def _finish(found: Found, task: Task, held: Mask) -> tuple[Candidate, list[Candidate]]:
    """The search's choice and its front, fitted to every row. A formula undefined on a row is left out."""
    from autoaxiom.regress.fit.scores import refit, score

    unseen = _rows(task, held) if held.any() else None
    mean = const(np.average(task.y[~held], weights=None if task.weights is None else task.weights[~held]))
    candidates: dict[Expr, Candidate] = {}
    for expr in dict.fromkeys([found.best, *found.front, mean]):
        final = refit(expr, task) if unseen else expr
        if overall := score(final, task):
            candidates[expr] = Candidate(final, overall, score(expr, unseen) if unseen else None)
    best = candidates.get(found.best) or min(
        candidates.values(), key=lambda c: (c.expr.size > found.best.size, c.score.rmse)
    )
    front: list[Candidate] = []
    for candidate in sorted(candidates.values(), key=lambda c: (c.expr.size, c is not best, c.score.rmse)):
        last = front[-1] if front else None
        if (
            not last
            or candidate is best
            or (candidate.expr.size > last.expr.size and candidate.score.rmse < _WORTH * last.score.rmse)
        ):
            front.append(candidate)
    return best, front


def _points(expr: Expr, task: Task, held: Mask, seed: int) -> Points:
    from autoaxiom.regress.fit.scores import compute

    shown = np.random.default_rng([seed, 1]).permutation(len(task.y)) < PLOTTED_ROWS
    sample, read = _rows(task, shown), symbols(expr)
    return Points(
        observed=sample.y.tolist(),
        predicted=compute(expr, sample.columns, len(sample.y)).tolist(),
        held_out=held[shown].tolist(),
        x=sample.columns[read[0]].tolist() if len(read) == 1 else None,
    )
