"""Which model of the errors is chosen, and what the intervals and notes then say."""

import math

import numpy as np
import pytest

from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import estimate
from autoaxiom.regress.fit.text import parse_formula
from autoaxiom.regress.problem import Task
from tests.support.fitting import fit_case, fit_of

X = np.linspace(0.5, 10, 50)
DECAY = 40 * np.exp(-0.3 * X)
NOISE = np.random.default_rng(1).standard_normal(50)


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("outliers", [[], [4, 17, 18, 40]])
def test_the_evidence_names_the_noise(relative, outliers):
    formula, right = Formula.written(parse_formula("30*exp(-0.2*x)", ["x"]), 0.0), 0
    for seed in range(20):
        errors = np.random.default_rng(seed).standard_normal(50)
        errors[outliers] = 15
        y = DECAY + errors * (0.04 * DECAY if relative else 0.3)
        found = estimate(formula, Task(X[:, None], y, ("x",)))
        right += found.relative == relative and np.flatnonzero(found.outliers).tolist() == outliers
    assert right >= 18


def test_relative_noise_gives_an_interval_that_holds_the_constant():
    fit = fit_case("interval-relative-noise")
    (constant,) = fit.constants
    assert fit.noise.kind == "relative" and constant.low < 6.674e-11 < constant.high < 7.2e-11


def test_outliers_are_named_and_leave_no_pole():
    fit = fit_case("outliers-pole", evaluations=60_000)
    assert [outlier.line for outlier in fit.noise.outliers] == [
        13,
        35,
        49,
    ] and "lines 13, 35, 49" in fit.notes[0]
    t = np.linspace(0, 15, 200)
    assert fit.predict({"t": t}).values == pytest.approx(5 * np.exp(-0.4 * t) + 1, abs=0.03)


def test_a_model_is_plain_least_squares_until_the_loss_says_otherwise():
    columns = {"x": X, "y": DECAY + 0.3 * NOISE + 20 * (np.arange(50) == 30)}
    plain, robust = (fit_of(columns, model="a*exp(-b*x)", loss=loss) for loss in (None, "robust"))
    assert not plain.noise.robust and "look like outliers" in plain.notes[-1]
    assert [outlier.line for outlier in robust.noise.outliers] == [32]
    assert robust.parameters["b"].stderr < plain.parameters["b"].stderr / 5


@pytest.mark.parametrize("sigma", ["s", "0.1", 0.1])
def test_known_errors_give_the_intervals_and_chi_squared(sigma):
    columns = {"x": X, "s": np.full(50, 0.1), "y": 2 * X + 0.001 * NOISE}
    fit = fit_of(columns, model="a*x", sigma=sigma)
    assert fit.parameters["a"].stderr == pytest.approx(0.1 / np.linalg.norm(X))
    assert fit.noise.chi2 == pytest.approx(fit.rss / 0.01) and "errors are too large" in fit.notes[-1]


def test_rows_of_almost_no_weight_are_not_chased():
    assert fit_case("tiny-weights", weights="w", evaluations=60_000).formula == "3 * a + 1"


def test_the_rows_at_the_ends_are_never_held_out():
    for seed in range(10):
        points = fit_of({"x": X, "y": 2 * X}, holdout=0.5, seed=seed).points
        assert sum(points.held_out) == 25 and not (points.held_out[0] or points.held_out[-1])
    assert fit_case("edge-row-held-out").r2 > 0.999


def test_a_bad_fit_says_so():
    notes = " ".join(fit_of({"x": X, "y": np.sin(X)}, model="a*x + b").notes)
    assert "poor fit" in notes and "show a pattern" in notes


def test_a_snapped_constant_survives_the_last_fit():
    fit = fit_of({"x": X, "y": math.log(2) / X})
    assert fit.formula == f"{math.log(2)} / x" and fit.constants[0].snapped
