"""The rounds of RSRM: search with no form and inside the current one, then discover the next form."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.algebra import multiplied_out
from autoaxiom.language.ir import Expr, call, const, distinct, rewrite
from autoaxiom.regress.constants import refit
from autoaxiom.regress.problem import Budget, Found, Meter, Task
from autoaxiom.regress.rsrm.episode import Episode, error_weights, grammar_for
from autoaxiom.regress.rsrm.forms import Form, Scored, discover
from autoaxiom.regress.rsrm.hyperparameters import CONSTANT_STARTS, Ablation, Hyperparameters
from autoaxiom.regress.rsrm.parity import Parity, find_parity, mirror
from autoaxiom.regress.rsrm.tree import new_tree
from autoaxiom.runtime.tape import evaluate

DEFAULT_EVALUATIONS = 5_000_000


@cache
def load_kernels() -> None:
    """Compiling takes seconds on a new installation, and must not come out of a time limit."""
    x, settings = np.arange(1.0, 7.0), Hyperparameters(simulations=2, population=4, generations=1)
    task = Task(x[:, None], x % 4, ("x",))
    episode = Episode(task, settings, grammar_for(task, settings, fitted_constants=True), None, None)
    episode.run(new_tree(uses_uct=True, uses_q=True), np.ones(1, np.uint64), Meter(Budget(), 1000))
    refit(const(1.0), task.columns, task.y)


def meter_for(budget: Budget) -> Meter:
    load_kernels()
    return Meter(budget, DEFAULT_EVALUATIONS)


def search(
    task: Task,
    budget: Budget | Meter,
    seed: int,
    *,
    ablation: Ablation | None = None,
    fitted_constants: bool = False,
    settings: Hyperparameters = Hyperparameters(),  # noqa: B008 (a tuple)
) -> Found:
    """Without `fitted_constants`, numbers are built from the variables, as x/x is."""
    if ablation not in (None, "A", "B", "C", "D") or settings.constant_start not in CONSTANT_STARTS:
        raise InputError("the ablation is one of A to D, and the constants' start one of 1 to 7")
    meter, generator = budget if isinstance(budget, Meter) else meter_for(budget), np.random.default_rng(seed)
    whole, task = task, _sample(task, settings.max_rows, generator)
    random = generator.integers(2**64, size=1, dtype=np.uint64)
    grammar = grammar_for(task, settings, fitted_constants=fitted_constants)
    can_mirror = ablation != "D" and {"+", "-", "/"} <= set(task.operators)
    parity = find_parity(task, settings.symmetry_error) if can_mirror else None
    front = _Front(task, settings)

    def episode(form: Form | None) -> list[Scored]:
        if front.exact or meter.exhausted:
            return []
        # A tree kept between rounds would commit to the same prefix, and seed the same population.
        tree = new_tree(uses_uct=ablation != "B", uses_q=ablation != "A")
        survivors, by_length = Episode(task, settings, grammar, form, parity).run(tree, random, meter)
        for scored in by_length:
            front.offer(scored.expr, parity, scored.error)
        return survivors

    winners = []
    if task.start is not None:
        start = refit(task.start, task.columns, task.y, task.weights)[0] if fitted_constants else task.start
        winners = [Scored(error, start)] if math.isfinite(error := front.offer(start)) else []
    for _ in range(settings.rounds):
        forms = [] if ablation == "C" else discover(winners, settings, fitted_constants=fitted_constants)
        forms = [form for form in forms if form.op in task.operators]
        sums, others = [f for f in forms if f.op == "+"], [f for f in forms if f.op != "+"]
        chosen = sums + ([others[generator.integers(len(others))]] if others else [])
        formed = _ranked([scored for form in chosen for scored in episode(form)])
        # A form that has stopped paying is given up, or a wrong one would be kept for ever.
        pays = bool(formed) and formed[0].error < winners[0].error / 2
        winners = _ranked(episode(None) + (formed if pays else []))
        meter.report(front.result()[0])
        if front.exact or meter.exhausted:
            break
    best, formulas = front.result()
    if fitted_constants and front.exact:
        front.offer(rewrite(best, _rounded))
        best, formulas = front.result()
    elif fitted_constants:
        final = {expr: refit(expr, whole.columns, whole.y, whole.weights)[0] for expr in formulas}
        best, formulas = final[best], list(final.values())
    return Found(best, formulas, meter.evaluations, meter.timed_out)


def _rounded(node: Expr) -> Expr:
    """An exact fit drives the constants that it does not need to 0 or 1, but for rounding."""
    return const(round(node.value, 9)) if node.op == "const" else node


def _ranked(scored: list[Scored]) -> list[Scored]:
    return sorted(scored, key=lambda item: item.error)


def _sample(task: Task, rows: int, generator: np.random.Generator) -> Task:
    if len(task.y) <= rows:
        return task
    weighty = np.arange(len(task.y)) if task.weights is None else np.flatnonzero(task.weights)
    chosen = generator.permutation(weighty)[:rows]
    weights = None if task.weights is None else task.weights[chosen]
    return replace(task, x=task.x[chosen], y=task.y[chosen], weights=weights)


class _Front:
    """The closest whole formula of each size, within the task's size limit and operators."""

    def __init__(self, task: Task, settings: Hyperparameters) -> None:
        self._task, self._settings, self._weights = task, settings, error_weights(task)
        self._allowed = {*task.operators, "const", "sym", "neg"}
        self._by_size: dict[int, Scored] = {}
        self.offer(const(np.average(task.y, weights=task.weights)))

    @property
    def exact(self) -> bool:
        return any(error < self._settings.exact_error for error, _ in self._by_size.values())

    def offer(self, expr: Expr, parity: Parity | None = None, known_error: float = 0.0) -> float:
        """Keep whichever spellings of `expr` earn a place, and return its error."""
        if any(size <= expr.size // 2 and kept.error < known_error for size, kept in self._by_size.items()):
            return known_error
        spellings = [expr, call(parity, expr, mirror(expr, self._task.names)) / 2] if parity else [expr]
        spellings += [multiplied_out(spelling) for spelling in spellings]
        with np.errstate(over="ignore"):
            errors = np.linalg.norm(
                (evaluate(spellings, self._task.columns) - self._task.y) * self._weights, axis=1
            )
        for spelling, error in zip(spellings, errors.tolist(), strict=True):
            kept = self._by_size.get(spelling.size)
            fits = (
                spelling.size <= self._task.max_size and {n.op for n in distinct(spelling)} <= self._allowed
            )
            if fits and error < (max(kept.error, self._settings.exact_error) if kept else math.inf):
                self._by_size[spelling.size] = Scored(error, spelling)
        return float(errors[0])

    def result(self) -> tuple[Expr, list[Expr]]:
        """The shortest exact formula, or else the best by the BIC on its nodes; and the front."""
        front: list[Scored] = []
        for _, scored in sorted(self._by_size.items()):
            if not front or (
                front[-1].error >= self._settings.exact_error and scored.error < 0.999999 * front[-1].error
            ):
                front.append(scored)
        per_node = len(self._task.y) ** (0.5 / len(self._task.y))
        best = front[-1] if self.exact else min(front, key=lambda s: s.error * per_node**s.expr.size)
        return best.expr, [expr for _, expr in front]
