"""How well the rows fix a formula's constants, under the model of the errors that chose it."""

from __future__ import annotations

import math
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, const, substitute, sym, symbols
from autoaxiom.language.template import slot
from autoaxiom.regress import short_numbers
from autoaxiom.regress.choice.fitting import Fitting, norms
from autoaxiom.regress.choice.formula import Formula, with_plain_signs
from autoaxiom.regress.choice.noise import Estimate
from autoaxiom.regress.fit.result import Constants, Parameter
from autoaxiom.regress.problem import Floats, Mask, Task

_UPPER_QUANTILE = 0.975
_FLAT = 1e-10  # a combination of constants that moves the prediction less than this is not fixed by it
_TAKES_PART = 1e-4  # the share of such a combination, past which a constant is not fixed either


class Uncertainty(NamedTuple):
    """`model` has a name for each constant. An error of `deviation` / w is standard, and `quantile` of
    those make a 95% interval. Both are NaN if no row is left over to show the errors.
    """

    model: Expr
    groups: list[Constants]
    deviation: float
    quantile: float


def uncertainty(fitted: Estimate, task: Task, taken: Collection[str]) -> Uncertainty:
    """Intervals from the Jacobian at the least-squares fit of all the constants, snapped ones too."""
    from scipy.special import ndtri, stdtrit

    formula, snapped = _with_snapped_freed(fitted, task)
    fitting, w = Fitting(formula, task), fitted.w
    centres = fitting.fit(formula.values, w) if snapped.any() else formula.values
    if task.sigma is not None:
        deviation, quantile = float(np.max(w * task.sigma)), float(ndtri(_UPPER_QUANTILE))
    elif (freedom := fitted.rows - centres.size) > 0:
        deviation = math.sqrt(np.sum((w * (task.y - fitting.predict(centres))) ** 2) / freedom)
        quantile = float(stdtrit(freedom, _UPPER_QUANTILE))
    else:
        deviation = quantile = math.nan
    names, model, groups = _names(formula, taken), named(formula, taken), []
    in_order = [(names.index(name), name) for name in symbols(model) if name in names]
    for values, centre, jacobian in zip(formula.values, centres, fitting.jacobians(centres, w), strict=True):
        factors, loose = error_factors(jacobian)
        lengths = norms(factors)
        directions = factors / np.where(lengths > 0, lengths, 1.0)[:, None]
        errors = np.where(loose, np.nan, deviation * lengths)
        low = np.minimum(centre - quantile * errors, values)
        high = np.maximum(centre + quantile * errors, values)
        if formula.bounds:
            low, high = np.maximum(low, formula.bounds.low), np.minimum(high, formula.bounds.high)
        parameters = {
            name: Parameter(
                value=values[i], stderr=finite(errors[i]), low=finite(low[i]), high=finite(high[i]),
                snapped=bool(snapped[i]),
            )
            for i, name in in_order
        }  # fmt: skip
        known = [index for index, error in enumerate(errors) if math.isfinite(error)]
        alike = np.clip(directions @ directions.T, -1, 1)
        correlations = {names[i]: {names[j]: float(alike[i, j]) for j in known if j != i} for i in known}
        scaled = dict(zip(names, (deviation * factors).tolist(), strict=True)) if deviation >= 0 else {}
        groups.append(Constants(parameters=parameters, correlations=correlations, error_factors=scaled))
    return Uncertainty(model, groups, deviation, quantile)


def finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def error_factors(jacobian: Floats) -> tuple[Floats, Mask]:
    """R, where R R' is the inverse of J J'; and the constants that others can stand in for."""
    constants = len(jacobian)
    jacobian = np.nan_to_num(jacobian, posinf=0.0, neginf=0.0)
    lengths = norms(jacobian)
    lengths[lengths == 0] = 1.0
    # Rows of zeros make up for having fewer rows than constants.
    scaled = np.vstack([(jacobian / lengths[:, None]).T, np.zeros((constants, constants))])
    _, singular, directions = np.linalg.svd(scaled, full_matrices=False)
    flat = singular < _FLAT
    factors = directions[~flat].T / singular[~flat] / lengths[:, None]
    return factors, np.asarray((np.abs(directions[flat]) > _TAKES_PART).any(axis=0))


def named(formula: Formula, taken: Collection[str]) -> Expr:
    names = _names(formula, taken)
    return substitute(formula.template, {slot(index): sym(name) for index, name in enumerate(names)})


def _names(formula: Formula, taken: Collection[str]) -> list[str]:
    """Its own where it has them, and otherwise c1, c2, ..."""
    names = [name + "_" * (name in taken) for name in formula.names]
    numbered = (name for number in count(1) if (name := f"c{number}") not in (*taken, *names))
    return names + [next(numbered) for _ in range(formula.values.shape[1] - len(names))]


def _with_snapped_freed(fitted: Estimate, task: Task) -> tuple[Formula, Mask]:
    """A snapped number gets an interval too, unless it only sets a scale that the others share."""
    formula = fitted.formula
    if formula.names or task.groups is not None:
        return formula, np.zeros(formula.values.shape[1], bool)
    every = Formula.written(with_plain_signs(formula.expr(), task.operators), formula.price)
    values, (jacobian,) = every.values[0], Fitting(every, task).jacobians(every.values, fitted.w)
    snapped = np.array([short_numbers.cost(value) is not None for value in values.tolist()], dtype=bool)
    kept = ~snapped
    for index in np.flatnonzero(snapped):
        kept[index] = True
        kept[index] = not error_factors(jacobian[kept])[1][np.count_nonzero(kept[:index])]
    slots = {slot(index): const(value) for index, value in enumerate(values)}
    slots |= {slot(index): sym(slot(new)) for new, index in enumerate(np.flatnonzero(kept).tolist())}
    return Formula(substitute(every.template, slots), values[None, kept], formula.price), snapped[kept]
