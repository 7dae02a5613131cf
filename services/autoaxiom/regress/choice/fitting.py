"""A formula's constants on a task's rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.constants import Fitter
from autoaxiom.regress.problem import Floats, Task

_ITERATIONS, _TOLERANCE = 50, 1e-9


class Fitting:
    """A formula compiled for each group of a task's rows. Arrays over rows are in the task's order."""

    def __init__(self, formula: Formula, task: Task) -> None:
        self.formula, self.task = formula, task
        self.fitters = [
            Fitter(formula.template, {name: x[rows] for name, x in task.columns.items()}, task.y[rows])
            for rows in task.members
        ]

    def predict(self, values: Floats) -> Floats:
        prediction = np.empty(len(self.task.y))
        for fitter, rows, own in zip(self.fitters, self.task.members, values, strict=True):
            prediction[rows] = fitter.predict(own)
        return prediction

    def fit(self, values: Floats, w: Floats, iterations: int = _ITERATIONS) -> Floats:
        """The constants that minimise the errors times `w`, from `values`."""
        pairs, bounds = zip(self._weighed(w), values, strict=True), self.formula.bounds
        if bounds is not None:
            return np.array([fitter.settle(own, bounds).values for fitter, own in pairs])
        return np.array([fitter.fit(own, iterations, _TOLERANCE).values for fitter, own in pairs])

    def jacobians(self, values: Floats, w: Floats) -> list[Floats]:
        return [fitter.jacobian(own) for fitter, own in zip(self._weighed(w), values, strict=True)]

    def _weighed(self, w: Floats) -> Sequence[Fitter]:
        for fitter, rows in zip(self.fitters, self.task.members, strict=True):
            fitter.w = w[rows]
        return self.fitters


def norms(vectors: Floats) -> Floats:
    """The length of each row, even where its squares are out of a double's range."""
    largest = np.abs(vectors).max(axis=1, keepdims=True, initial=0.0)
    lengths: Floats = largest[:, 0] * np.linalg.norm(vectors / np.where(largest > 0, largest, 1.0), axis=1)
    return lengths
