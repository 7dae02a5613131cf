"""A finished fit on new rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from autoaxiom.errors import InputError
from autoaxiom.language.ir import Expr, const, substitute, sym
from autoaxiom.language.template import slot
from autoaxiom.regress.choice.fitting import norms
from autoaxiom.regress.constants import Fitter
from autoaxiom.regress.fit.result import Band, Constants, Fit, Prediction
from autoaxiom.regress.problem import Floats, Ints
from autoaxiom.regress.tables import labels_of
from autoaxiom.runtime.tape import evaluate

_CHUNK = 8192  # rows whose registers stay in the processor's cache


def compute(expr: Expr, columns: Mapping[str, Floats], rows: int) -> Floats:
    values = np.empty(rows)
    for start in range(0, rows, _CHUNK):
        part = slice(start, start + _CHUNK)
        values[part] = evaluate([expr], {name: column[part] for name, column in columns.items()})[0]
    return values


class _Rows:
    """The inputs that a formula reads, by symbol, and each row's group."""

    def __init__(self, fit: Fit, columns: Mapping[str, ArrayLike], size: int | None) -> None:
        needed = fit.columns(size)
        if absent := [name for name in (*needed, fit.group) if name is not None and name not in columns]:
            raise InputError(f"the formula needs the column '{absent[0]}'")
        self.inputs = {
            symbol: np.atleast_1d(np.asarray(columns[name], dtype=np.float64))
            for symbol, name in fit.variables.items()
            if name in needed
        }
        lengths = {len(values) for values in self.inputs.values()}
        self.fit, self.labels = fit, None
        if fit.group is not None:
            self.labels = np.array(labels_of(np.atleast_1d(np.asarray(columns[fit.group], dtype=object))))
            lengths.add(len(self.labels))
        if len(lengths) > 1:
            raise InputError("the columns differ in length")
        self.count = lengths.pop() if lengths else max((np.size(columns[c]) for c in columns), default=1)

    def parts(self) -> Iterator[tuple[str | None, Ints, dict[str, Floats]]]:
        """Each known group's label, rows and inputs. Without groups, all rows are one part."""
        for label in self.fit.groups or [None]:
            rows = np.arange(self.count) if self.labels is None else np.flatnonzero(self.labels == label)
            if len(rows):
                yield label, rows, {symbol: values[rows] for symbol, values in self.inputs.items()}


def predict(fit: Fit, columns: Mapping[str, ArrayLike], size: int | None) -> Prediction:
    given = _Rows(fit, columns, size)
    rows = given.count
    values, strangers = np.full(rows, np.nan), np.ones(rows, bool)
    for label, members, inputs in given.parts():
        values[members], strangers[members] = (
            compute(fit.expression(size, label), inputs, len(members)),
            False,
        )
    outside, gaps, warnings = np.zeros(rows, bool), np.zeros(rows, bool), []
    for symbol, column in given.inputs.items():
        low, high = fit.ranges[symbol]
        beyond = (column < low) | (column > high)
        outside |= beyond
        gaps |= np.isnan(column)
        if beyond.any():
            warnings.append(
                f"{beyond.sum():,} of {rows:,} rows lie outside the data fitted: "
                f"'{fit.variables[symbol]}' ran from {low:g} to {high:g} there"
            )
    if gaps.any():
        warnings.append(f"{gaps.sum():,} of {rows:,} rows have a gap, and so no prediction")
    if strangers.any():
        warnings.append(f"{strangers.sum():,} of {rows:,} rows are in no group that was fitted")
    if undefined := int((np.isnan(values) & ~gaps & ~strangers).sum()):
        warnings.append(f"the formula is undefined on {undefined:,} of {rows:,} rows")
    return Prediction(values, outside, warnings)


def band(fit: Fit, columns: Mapping[str, ArrayLike], of_mean: bool) -> Band:
    """The constants' errors are carried through the model to first order."""
    noise = fit.noise
    if noise is None or fit.model is None:
        raise InputError("this fit was saved without its errors, so it has no band; fit the table again")
    given, values = _Rows(fit, columns, None), predict(fit, columns, None).values
    errors = np.full(given.count, np.nan)
    if noise.size is None or noise.quantile is None:
        return Band(errors, errors)
    for label, members, inputs in given.parts():
        constants = fit if label is None else fit.groups[label]
        errors[members] = _curve_errors(
            fit.parse(fit.model, constants.parameters), constants, inputs, len(members)
        )
    if not of_mean:
        errors = np.hypot(
            errors, noise.size * (np.abs(values) + noise.floor if noise.kind == "relative" else 1)
        )
    return Band(values - noise.quantile * errors, values + noise.quantile * errors)


def _curve_errors(model: Expr, constants: Constants, inputs: Mapping[str, Floats], rows: int) -> Floats:
    free = constants.error_factors
    if not free:
        return np.zeros(rows)
    slots = {name: const(parameter.value) for name, parameter in constants.parameters.items()}
    slots |= {name: sym(slot(index)) for index, name in enumerate(free)}
    values = np.array([constants.parameters[name].value for name in free])
    slopes = Fitter(substitute(model, slots), inputs, np.zeros(rows)).jacobian(values)
    with np.errstate(all="ignore"):
        return norms(slopes.T @ np.array(list(free.values())))
