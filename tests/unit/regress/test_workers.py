"""A seed gives the same fit on any number of workers."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone

from autoaxiom import InputError, SymbolicRegressor
from autoaxiom.plans import follow
from autoaxiom.regress.fit import FitOptions, fit_table
from autoaxiom.regress.fit.run import begin_fit, end_fit, processes_for
from autoaxiom.regress.tables import read_table
from tests.support.plans import in_turn

RANDOM = np.random.default_rng(0)
X = RANDOM.uniform(1, 3, (240, 2))
Y = X[:, 0] * np.exp(-0.4 * X[:, 1]) + RANDOM.normal(0, 0.15, 240)


def test_one_process_two_and_a_controller_give_the_same_fit():
    rows = "".join(f"{a},{b},{y}\n" for (a, b), y in zip(X, Y, strict=True))
    table = read_table(f"a,b,y\n{rows}".encode(), "noisy.csv")
    options, widths = FitOptions(evaluations=70_000, operators=("+", "-", "*", "/", "exp"), max_size=15), []

    def counting(task, jobs):
        widths.append(len(jobs))
        return in_turn(task, jobs)

    with processes_for(options, 2) as runner:
        alone, shared = (fit_table(table, options, runner=each) for each in (None, runner))
    sealed = end_fit(table, options, 0, follow(begin_fit(table, options, 0)[0], counting))
    assert sum(width > 1 for width in widths) >= 3
    timeless = {"seconds": 0.0}
    assert alone.model_dump(mode="json") | timeless == shared.model_dump(mode="json") | timeless
    assert alone.model_dump(mode="json") | timeless == sealed | timeless


def test_n_jobs_is_as_in_scikit_learn():
    model = SymbolicRegressor(evaluations=3000, n_jobs=-1).fit(X, Y)
    assert clone(model).set_params(n_jobs=None).fit(X, Y).formula_ == model.formula_
    del model.n_jobs  # as in a pickle from before it existed
    assert pickle.loads(pickle.dumps(model)).n_jobs is None
    with pytest.raises(InputError, match="n_jobs"):
        SymbolicRegressor(n_jobs=0).fit(X, Y)
