"""Telling odd and even functions from their samples, by a spline or a network (RSRM, Appendix G)."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from autoaxiom.language.parser import parse_expr
from autoaxiom.papers.studies.fitting import Curve, network
from autoaxiom.papers.studies.options import Part, Row, StudyOptions
from autoaxiom.regress.problem import Floats
from autoaxiom.runtime.tape import evaluate

FUNCTIONS = {
    "odd-1": "x",
    "odd-2": "x + sinh(x) + x^3",
    "odd-3": "x^3 + x + x^5 + sin(x)*cosh(x)",
    "even-1": "x^2",
    "even-2": "x*sinh(x)",
    "even-3": "x^4 + log(x^2 + 1) + cos(x)*exp(0.1*x^2)",
    "none": "x^3 + log(x^2 + 1) + x^7 + sinh(x)",
}
REACHES = (1, 5)
CUTOFF = 1e-4


def parts(options: StudyOptions) -> list[Part]:
    cases = product(FUNCTIONS, REACHES, range(options.runs))
    return [partial(measure, options, *case) for case in cases]


def measure(options: StudyOptions, name: str, reach: int, seed: int) -> list[Row]:
    """`loss` is the lesser of the mean squares of f(x) + f(-x) and f(x) - f(-x). `seconds` is CPU time."""
    x = np.unique(np.random.default_rng(seed).uniform(-reach, reach, options.rows))
    y = evaluate([parse_expr(FUNCTIONS[name])], {"x": x})[0]
    fit = _fitter(options.method)
    started = time.thread_time()
    curve = fit(x, y, seed)
    here, mirrored = curve(x), curve(-x)
    loss, parity = min((np.mean((here + mirrored) ** 2), "odd"), (np.mean((here - mirrored) ** 2), "even"))
    seconds = time.thread_time() - started
    right = name.startswith(parity if loss < CUTOFF else "none")
    case = {"function": name, "reach": reach, "seed": seed}
    return [case | {"loss": float(loss), "right": right, "seconds": seconds}]


def _fitter(method: str) -> Callable[[Floats, Floats, int], Curve]:
    """Imports here, so that the first run is not charged for it."""
    if method == "spline":
        from scipy.interpolate import CubicSpline

        return lambda x, y, _: CubicSpline(x, y)
    import sklearn.neural_network  # noqa: F401

    # The paper cuts the learning rate whenever the loss rises. Taken literally, that ends training at once.
    return partial(
        network,
        hidden_layer_sizes=(128, 128, 64, 64),
        activation="tanh",
        learning_rate_init=0.01,
        max_iter=2000,
        early_stopping=True,
        validation_fraction=0.5,
        n_iter_no_change=30,
    )
