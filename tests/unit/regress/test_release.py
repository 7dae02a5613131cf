"""What the first release saved and pickled still opens. The fixtures were written by that release."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from autoaxiom.errors import InputError
from autoaxiom.regress.fit import Fit
from autoaxiom.regress.fit.plot import plot
from autoaxiom_api.cli import main
from autoaxiom_api.cli.render.fits import show_fit

RELEASE = Path(__file__).parents[2] / "fixtures" / "release_1"
# Its columns are called pi and atan.
TABLE = pd.read_csv(RELEASE / "fit-table.csv")


def test_a_saved_fit_opens_whole(capsys):
    stored = json.loads((RELEASE / "fit.json").read_bytes())
    fit = Fit.load((RELEASE / "fit.json").read_bytes())
    assert fit.model_dump(mode="json", exclude_unset=True) == stored
    np.testing.assert_allclose(fit.predict(TABLE).values, stored["points"]["predicted"], rtol=1e-15)
    show_fit(fit)
    assert "2.6918252 to 2.7369296" in capsys.readouterr().out
    assert plot(fit, "svg") and "atan" in fit.export("c")
    with pytest.raises(InputError, match="saved without its errors"):
        fit.band(TABLE)


def test_a_saved_fit_can_be_continued(capsys):
    arguments = ["--resume", str(RELEASE / "fit.json"), "--evaluations", "100", "--json"]
    assert main(["fit", str(RELEASE / "fit-table.csv"), *arguments]) == 0
    assert json.loads(capsys.readouterr().out)["r2"] > 0.9998


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_pickled_estimator_predicts_and_can_be_fitted_again():
    model, rows = pickle.loads((RELEASE / "estimator.pickle").read_bytes()), TABLE[["pi", "atan"]]
    assert model.predict(rows)[:3] == pytest.approx(
        [2.258462666635462, 1.6909789045604582, 0.545572127892901]
    )
    assert {symbol.name for symbol in model.expression_.free_symbols} == {"pi", "atan"}
    assert "<table>" in model._repr_mimebundle_()["text/html"]
    assert Fit.load(model.result_.model_dump_json().encode()).formula == model.formula_
    assert clone(model).fit(rows, 2 * rows["pi"]).formula_ == "2 * pi"
