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


def test_a_model_with_groups_known_errors_and_bands():
    x, groups = np.tile(np.arange(1.0, 7.0), 2)[:, None], np.repeat([1, 2], 6)
    model = SymbolicRegressor(model="k*x0").fit(x, groups * x[:, 0], sigma=0.1, groups=groups)
    assert model.predict([[2], [2]], groups=[2.0, 1.0]) == pytest.approx([4, 2])
    low, high = model.predict_band([[2]], groups=[2], of_mean=True)
    assert high - low == pytest.approx(2 * 1.959964 * 2 * 0.1 / np.sqrt(91))
    assert str(model.expression_) == "k*x0"


def test_several_targets_and_a_display_in_which_names_stay_text():
    frame = pd.DataFrame({"<b>": np.arange(1.0, 9.0)})
    y = np.column_stack([2 * frame["<b>"], frame["<b>"] ** 2])
    model = SymbolicRegressor().fit(frame, y)
    np.testing.assert_allclose(model.predict(frame), y)
    assert model._repr_mimebundle_()["text/plain"] == "y0 = 2 * b\ny1 = b^2"
    assert "<b>y1</b>" in model._repr_mimebundle_()["text/html"]


def test_a_warm_start_goes_on_from_the_last_fit():
    x = np.linspace(1, 3, 30)[:, None]
    y = np.sin(2.3 * np.exp(0.7 * x[:, 0]))
    model = SymbolicRegressor(start="sin(2.29*exp(0.71*x0))", evaluations=2000).fit(x, y)
    assert model.set_params(start=None, evaluations=10, warm_start=True).fit(x, y).score(
        x, y
    ) == pytest.approx(1)
