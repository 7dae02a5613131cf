"""The choice: the likeliest formula that can be proved, with its rivals and the front."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.ir import Expr, const, symbols
from autoaxiom.plans import answers_to
from autoaxiom.processes import Processes
from autoaxiom.regress.choice.charges import charges
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import Estimate, estimate, estimate_like, price_share, rounding_loss
from autoaxiom.regress.choice.proofs import MARGINS, Screen, is_defined_in_each_input, prove
from autoaxiom.regress.problem import Floats, Task

CHOICE_ROWS = 2000
_STILL_EXACT = 1e6  # times the loss of rounding, to allow for another spelling and other weights
FINEST_SHARE = 1e-6  # of the variance; what is finer than this is seldom the law, unless it is exact
FEW_ROWS = 12  # what all the rows count for below the data's precision, and at least when they drift
_SURE_DRIFT = 2.0  # standard errors of the correlation between one row's residual and the next
_MOST_DIGITS = 8  # a target with more was not rounded

_MARGIN_NATS = dict(zip(MARGINS, (0.0, 4.0, 8.0), strict=True))  # for a proof that reaches only this far
# Rows may keep clear of the pole of 1/(a - b). Such a formula must be plain, and leave far less variance.
_PLAIN_PRICE, _UNDEFINED_RATIO = 40.0, 10.0
_MOST_PROOFS = 24
_UNDEFINED = "found no formula of that form that is defined on every row; give guesses for its constants"

_RIVAL_MISFIT = 3.0  # nats; a formula is as good as the choice if its errors cost no more than this extra
_RIVAL_NATS = 12.0  # and if, all told, it is no further behind than this
_MOST_RIVALS = 8
_SAME_DIGITS = 4
_FRONT_CHARGES = 12.0  # nats; a formula charged more is not worth showing
_WORTH = 0.98  # a larger formula joins the front if it cuts the squared error to this share


class Ranked(NamedTuple):
    """`misfit` is the part of `nats` that the size of the errors makes."""

    nats: float
    misfit: float
    fitted: Estimate


class Choice(NamedTuple):
    """`best` and the `front`, which holds it, are fitted to all rows under one model of the errors."""

    best: Estimate
    front: list[Estimate]
    rivals: list[Formula]


def choose(formulas: Iterable[Formula], task: Task, runner: Processes | None = None) -> Choice:
    """Of formulas with one template, the cheapest counts. At least one must be defined on every row."""
    different: dict[Expr, Formula] = {}
    for formula in sorted(formulas, key=lambda formula: (not formula.exact, formula.price)):
        if formula.expr().size <= task.max_size:
            different.setdefault(formula.template, formula)
    formulas = list(different.values())

    def is_shown(formula: Formula) -> bool:
        return not task.requirements or all(map(Screen(task).passes, formula.exprs()))

    for formula in formulas:
        if formula.exact and (best := estimate(formula, task)) and _is_still_exact(best, task):
            smaller = (f for f in formulas if f.expr().size < formula.expr().size and is_shown(f))
            return Choice(best, _front(best, sorted(smaller, key=lambda f: -f.price), task), [])
    sample = sample_of(task)
    ranking = rank(formulas, sample, runner)
    first, best = _first_proved(ranking, task)
    shown = (
        e.fitted
        for e in ranking
        if is_shown(e.fitted.formula) and _charges(e.fitted.formula, sample) < _FRONT_CHARGES
    )
    front = _front(best, [each.formula for each in pareto([first.fitted, *shown])[1:]], task)
    return Choice(best, front, _rivals(first, ranking, task))


def mean_of(task: Task) -> Formula:
    """The constant of each group. It is defined everywhere, so with it there is always a choice."""

    def mean(y: Floats, w: Floats) -> float:
        return float(np.average(y, weights=w**2) if np.ptp(y) else y[0])

    means = [[mean(task.y[rows], task.root_weights[rows])] for rows in task.members]
    return Formula.written(const(1), 0.0).at(np.array(means))


def sample_of(task: Task) -> Task:
    """At most CHOICE_ROWS, evenly from each group, with the rows at each column's extremes."""
    if len(task.y) <= CHOICE_ROWS:
        return task
    random, each = np.random.default_rng(0), max(FEW_ROWS, CHOICE_ROWS // len(task.members))
    chosen = [random.permutation(rows)[:each] for rows in task.members]
    return task.rows(np.unique(np.concatenate([*chosen, task.x.argmin(axis=0), task.x.argmax(axis=0)])))


def likeliest(formulas: Iterable[Formula], task: Task, runner: Processes | None = None) -> Estimate | None:
    """The best pair of a formula and a model of the errors."""
    priced = filter(None, answers_to([partial(_priced_estimate, f, task) for f in formulas], runner))
    return min(priced, key=lambda pair: pair[0], default=(0, None))[1]


def rank(formulas: Sequence[Formula], task: Task, runner: Processes | None = None) -> list[Ranked]:
    """From likely to unlikely, all under the model of the errors that suits the first."""
    leader = likeliest(formulas, task, runner)
    if leader is None:
        raise InputError(_UNDEFINED)
    ranking = _rank_like(leader, formulas, task)
    own = estimate(ranking[0].fitted.formula, task)
    if own and (own.relative != leader.relative or (own.outliers != leader.outliers).any()):
        return _rank_like(own, formulas, task)
    return ranking


def _priced_estimate(formula: Formula, task: Task) -> tuple[float, Estimate] | None:
    fitted = estimate(formula, task)
    return None if fitted is None else (fitted.nats + _price(fitted.formula, task), fitted)


def _charges(formula: Formula, task: Task) -> float:
    """Of the first group's formula."""
    return charges(formula.expr(), task.columns)


def _price(formula: Formula, task: Task) -> float:
    return (formula.price + _charges(formula, task)) * price_share(len(task.y))


def _rank_like(leader: Estimate, formulas: Sequence[Formula], task: Task) -> list[Ranked]:
    formulas = [leader.formula if f.template is leader.formula.template else f for f in formulas]
    rows, precision = _independent_rows(leader, task), _precision(leader, task)
    ranking = []
    for fitted in filter(None, (estimate_like(f, task, leader.w, leader.relative) for f in formulas)):
        if fitted.freedom > 0 or fitted.formula.template.size == 1:
            loss = max(fitted.loss, rounding_loss(fitted.rows))
            misfit = rows / 2 * math.log(max(loss, precision))
            misfit += min(rows, FEW_ROWS) / 2 * math.log(min(1.0, loss / precision))
            nats = fitted.nats - fitted.rows / 2 * math.log(loss) + misfit + _price(fitted.formula, task)
            ranking.append(Ranked(nats, misfit, fitted))
    return sorted(ranking, key=lambda entry: entry.nats)


def _independent_rows(leader: Estimate, task: Task) -> float:
    """Along one input, errors that drift together say less than so many separate ones."""
    read = [name for name in symbols(leader.formula.template) if name in task.names]
    if len(read) != 1 or len(task.members) > 1 or leader.is_exact or leader.rows <= FEW_ROWS:
        return leader.rows
    order = np.argsort(task.columns[read[0]], kind="stable")
    residual = (leader.w * (task.y - leader.prediction))[order[leader.w[order] > 0]]
    correlation = float(residual[1:] @ residual[:-1] / (residual @ residual))
    if correlation < _SURE_DRIFT / math.sqrt(leader.rows):
        return leader.rows
    return max(FEW_ROWS, leader.rows * (1 - correlation) / (1 + correlation))


def _precision(leader: Estimate, task: Task) -> float:
    """The loss below which the rows say little: that of their known errors or rounding, or a millionth."""
    errors = _last_digit(task.y) / math.sqrt(12) if task.sigma is None else task.sigma
    return max(float(np.sum((leader.w * errors) ** 2)) / 2, FINEST_SHARE * leader.spread)


def _last_digit(y: Floats) -> float:
    """The power of ten to which every value is rounded, or 0."""
    largest = math.floor(math.log10(np.abs(y).max() or 1.0))
    steps = (10.0 ** (largest - digits) for digits in range(_MOST_DIGITS))
    return next((step for step in steps if step and np.allclose(y / step, np.round(y / step), 0, 1e-6)), 0.0)


def _is_still_exact(fitted: Estimate, task: Task) -> bool:
    if fitted.loss > _STILL_EXACT * rounding_loss(fitted.rows):
        return False
    return not task.requirements or prove(fitted.formula.exprs(), task).holds


def _first_proved(ranking: Sequence[Ranked], task: Task) -> tuple[Ranked, Estimate]:
    """Each is fitted to all rows, and then pays for what could not be proved of it."""
    screen, proofs = Screen(task), 0
    tried: list[tuple[float, Ranked, Estimate]] = []
    for entry in ranking:
        if tried and entry.nats >= min(nats for nats, _, _ in tried):
            break
        is_constant = entry.fitted.formula.template.size == 1
        if (proofs >= _MOST_PROOFS and not is_constant) or not (
            final := estimate(entry.fitted.formula, task)
        ):
            continue
        exprs, charge = final.formula.exprs(), math.inf
        proof = prove(exprs, task) if all(map(screen.passes, exprs)) else None
        if proof and proof.holds:
            charge = _MARGIN_NATS[proof.margin]
        elif (
            final.formula.price < _PLAIN_PRICE
            and not task.requirements
            and is_defined_in_each_input(exprs, task)
        ):
            charge = final.rows / 2 * math.log(_UNDEFINED_RATIO)
        proofs += proof is not None
        tried.append((entry.nats + charge, entry, final))
    if not tried:
        raise InputError(_UNDEFINED)
    return min(tried, key=lambda each: each[0])[1:]


def _rivals(first: Ranked, ranking: Sequence[Ranked], task: Task) -> list[Formula]:
    """Those that fit to the same digits are one formula in two spellings."""
    screen, different = Screen(task), {round(first.misfit, _SAME_DIGITS): first.fitted.formula}
    for nats, misfit, fitted in ranking:
        is_close = misfit < first.misfit + _RIVAL_MISFIT and nats < first.nats + _RIVAL_NATS
        if is_close and all(map(screen.passes, fitted.formula.exprs())):
            different.setdefault(round(misfit, _SAME_DIGITS), fitted.formula)
    return list(different.values())[1 : 1 + _MOST_RIVALS]


def pareto(estimates: Iterable[Estimate]) -> list[Estimate]:
    """Those, in order of preference, that can join a front on which a larger formula is always closer.

    So a formula that is close by luck does not hide a likelier one of about its size.
    """
    front: dict[int, Estimate] = {}
    for each in estimates:
        size = each.formula.expr().size
        if size not in front and all(
            each.loss < _WORTH * other.loss and not other.is_exact
            if size > own
            else _WORTH * each.loss > other.loss
            for own, other in front.items()
        ):
            front[size] = each
    return list(front.values())


def _front(best: Estimate, formulas: Iterable[Formula], task: Task) -> list[Estimate]:
    others = filter(None, (estimate_like(f, task, best.w, best.relative) for f in formulas))
    return sorted(pareto([best, *others]), key=lambda each: each.formula.expr().size)
