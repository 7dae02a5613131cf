import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from autoaxiom.regress.estimator import SymbolicRegressor


@pytest.mark.filterwarnings("ignore:.*outside the data fitted", "ignore::sklearn.exceptions.SkipTestWarning")
def test_passes_the_checks_of_scikit_learn():
    model = SymbolicRegressor(evaluations=5000)
    statuses = [check["status"] for check in check_estimator(model)]
    assert statuses.count("passed") > 50
    check_dataframe_column_names_consistency("SymbolicRegressor", model)


def test_a_pickled_model_keeps_its_formula_and_warns_outside_its_data():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (40, 2)), columns=["N", "flow (l/s)"])
    model = SymbolicRegressor().fit(frame, 1.5 * frame["N"] / frame["flow (l/s)"])
    copy = pickle.loads(pickle.dumps(model))
    assert copy.formula_ == "1.5 * N / flow" and copy.score(frame, model.predict(frame)) == 1
    assert "double" in copy.export("c")
    with pytest.warns(UserWarning, match="40 of 40 rows lie outside"):
        np.testing.assert_allclose(copy.predict(frame * 10), model.predict(frame))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"operators": ["erf"]}, "not an operator"),
        ({"max_size": 0}, "max_size"),
        ({"units": {"v": "m"}}, "x0"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        SymbolicRegressor(**parameters).fit([[1], [2], [3]], [1, 2, 3])
