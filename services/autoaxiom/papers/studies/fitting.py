"""What the studies share: a search by name, a formula's error, and a neural network."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from autoaxiom.language.ir import Expr
from autoaxiom.papers.studies.options import StudyOptions
from autoaxiom.regress.problem import Budget, Floats, Found, Task
from autoaxiom.runtime.tape import evaluate

Curve = Callable[[Floats], Floats]


def search(task: Task, options: StudyOptions, seed: int) -> Found:
    from autoaxiom.regress import rsrm
    from autoaxiom.regress import search as guided

    if options.method == "rsrm":
        return rsrm.search(task, Budget(options.evaluations), seed, fitted_constants=True)
    return guided.search(task, Budget(options.evaluations), seed)


def squared_error(formula: Expr, columns: Mapping[str, Floats], y: Floats) -> float:
    """The mean over the rows. It is infinite if the formula is undefined on any."""
    with np.errstate(over="ignore"):
        error = float(np.mean((evaluate([formula], columns)[0] - y) ** 2))
    return error if np.isfinite(error) else np.inf


def network(x: Floats, y: Floats, seed: int, **settings: Any) -> Curve:
    """A perceptron trained by Adam on standardised rows. `settings` are scikit-learn's."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    def scaled(points: Floats) -> Floats:
        return np.asarray((points - x.mean()) / x.std())[:, None]

    with warnings.catch_warnings():
        # The paper fixes the epochs.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = MLPRegressor(random_state=seed, **settings).fit(scaled(x), (y - y.mean()) / y.std())
    return lambda points: y.mean() + y.std() * model.predict(scaled(points))
