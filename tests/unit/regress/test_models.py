"""A form that the user gives: whole, with free parts, or as a start."""

import numpy as np
import pytest
from scipy import optimize, stats

from autoaxiom.errors import InputError
from autoaxiom.regress.fit import Fit, FitOptions, check_fit
from tests.support.fitting import fit_case, fit_of, table_of, values_of

X = np.linspace(0.5, 10, 40)
NOISE = np.random.default_rng(1).standard_normal(40)
RISE = {"y": 240 * (1 - np.exp(-0.35 * X)) + 2 * NOISE, "x": X}
MODEL = "b1*(1-exp(-b2*x))"


@pytest.mark.parametrize("guess", [{}, {"b1": 1, "b2": 30}, {"b2": 0.1}])
def test_constants_errors_and_correlations_are_scipys(guess):
    values, covariance = optimize.curve_fit(
        lambda x, a, b: a * (1 - np.exp(-b * x)), X, RISE["y"], (240, 0.3)
    )
    errors = np.sqrt(np.diag(covariance))
    fit = fit_of(RISE, model=MODEL, guess=guess)
    assert (fit.target, fit.model, fit.held_out) == ("y", "b1 * (1 - exp(-b2 * x))", None)
    assert list(values_of(fit).values()) == pytest.approx(values, rel=1e-6)
    assert [each.stderr for each in fit.parameters.values()] == pytest.approx(errors, rel=1e-4)
    assert fit.correlations["b1"]["b2"] == pytest.approx(covariance[0, 1] / errors.prod(), rel=1e-4)
    assert fit.rss == pytest.approx(40 * fit.rmse**2)


def test_intervals_and_bands_are_those_of_linear_regression():
    y = 1.3 * X + 4 + 0.2 * NOISE
    line, t = stats.linregress(X, y), stats.t.ppf(0.975, 38)
    fit = Fit.load(fit_of({"x": X, "y": y}, model="a*x + b").model_dump_json().encode())
    assert fit.parameters["a"].high == pytest.approx(line.slope + t * line.stderr)
    deviation, leverage = np.sqrt(fit.rss / 38), 1 / 40 + (20 - X.mean()) ** 2 / (40 * X.var())
    for of_mean, variance in ((True, leverage), (False, 1 + leverage)):
        low, high = fit.band({"x": [20]}, of_mean=of_mean)
        assert (high - low) / 2 == pytest.approx(t * deviation * np.sqrt(variance))


def test_two_peaks_are_found_without_a_guess():
    x = np.linspace(400, 460, 90)
    y = 5 * np.exp(-(((x - 418) / 3) ** 2)) + 2 * np.exp(-(((x - 441) / 5) ** 2))
    fit = fit_of({"x": x, "y": y}, model="a*exp(-((x-b)/c)^2) + d*exp(-((x-e)/k)^2)")
    assert sorted(values_of(fit).values()) == pytest.approx([2, 3, 5, 5, 418, 441])


def test_bounds_and_fixed_values_hold():
    bounded = fit_of(RISE, model=MODEL, bounds={"b1": (0, 200)})
    fixed = fit_of(RISE, model=MODEL, fix={"b1": 200})
    assert values_of(bounded) == pytest.approx(values_of(fixed)) and values_of(bounded)["b1"] == 200
    assert "a bound holds b1" in bounded.notes[-1]
    assert fixed.parameters["b1"].fixed and fixed.noise.freedom == 39
    assert np.isfinite(fixed.band({"x": [1]})).all()


def test_constants_that_can_trade_off_have_no_error():
    fit = fit_of({"x": X, "y": 6 * X + 1 + 0.1 * NOISE}, model="a*b*x + c")
    assert [each.stderr is None for each in fit.parameters.values()] == [True, True, False]
    assert "the data do not fix a, b" in fit.notes


@pytest.mark.parametrize(
    ("model", "y", "expected"),
    [
        ("log[y] = a - b*x", np.exp(2 - 0.3 * X), {"a": 2, "b": 0.3}),
        ("y = a*arctan(x/pi) + b*log10(x)", 2 * np.arctan(X / np.pi) + np.log10(X), {"a": 2, "b": 1}),
        ("min(a*x, b)", np.minimum(3 * X, 14), {"a": 3, "b": 14}),
        ("if(x > 4, a*log(x - 4), b)", np.where(X > 4, 2 * np.log(np.abs(X - 4)), 7), {"a": 2, "b": 7}),
    ],
)
def test_models_as_handbooks_write_them(model, y, expected):
    assert values_of(fit_of({"x": X, "y": y}, model=model)) == pytest.approx(expected)


def test_a_free_part_is_filled():
    y = 3 * np.exp(-0.05 * X**2) + 1
    fit = fit_of({"T": X, "y": y + 0.003 * NOISE}, model="a * exp(-f(T)) + b", evaluations=20_000)
    assert fit.formula.count("exp(-") == 1 and [values_of(fit)[name] for name in "ab"] == pytest.approx(
        [3, 1], abs=0.02
    )
    assert fit.predict({"T": [0, 15]}).values == pytest.approx([4, 1], abs=0.02)


@pytest.mark.parametrize("options", [{}, {"model": "V*S/(K + S)"}])
def test_each_group_gets_its_constants_in_one_form(options):
    fit = Fit.load(fit_case("per-group-constants", group="enzyme", **options).model_dump_json().encode())
    found = [list(values_of(fit.groups[label]).values()) for label in "ABC"]
    np.testing.assert_allclose(found, [[2, 0.5], [5, 3], [9, 1.2]], rtol=0.06)
    values, _, warnings = fit.predict({"S": [3, 3], "enzyme": ["B", "D"]})
    assert values[0] == pytest.approx(2.5, rel=0.03) and "1 of 2 rows are in no group" in warnings[0]
    exec(fit.export("python"), scope := {})
    assert scope["formula"](3, 5, 3) == 2.5


@pytest.mark.parametrize(
    ("case", "start", "expected"),
    [
        ("start-replaced", "8*(1-exp(-0.05*x))", "* (1 - exp(-0.04"),
        ("sigmoid-nine-rows", "70/(1+exp(2.6-0.068*t))", "/ (1 + exp(2."),
    ],
)
def test_a_start_is_refitted_as_written_and_kept(case, start, expected):
    fit = fit_case(case, start=start)
    assert expected in fit.start.formula and fit.start in fit.front and fit.start.r2 > 0.998


def test_a_wrong_start_is_shown_beside_a_better_formula():
    fit = fit_of({"x": X, "y": 2 * X**2}, start="min(3*x, 50)")
    assert fit.formula == "2 * x^2" and fit.start.formula.startswith("min(") and fit.start in fit.front


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "a*X"}, "reads no column"),
        ({"model": "a*x + y", "target": "y"}, "is the target"),
        ({"model": "a*exq(x)"}, "did you mean 'exp'"),
        ({"model": "a*x > 1"}, "not a condition"),
        ({"model": "a*f(b*x)"}, "must be given columns"),
        ({"model": "log(y - 100) = a*x"}, "undefined on line 2"),
        ({"model": MODEL, "guess": {"B1": 1}}, "did you mean 'b1'"),
        ({"model": MODEL, "guess": {"b1": 5}, "bounds": {"b1": (0, 1)}}, "outside its bounds"),
        ({"guess": {"b1": 5}}, "constants of a model"),
        ({"model": MODEL, "group": "y"}, "none is left to explain"),
    ],
)
def test_a_bad_model_is_refused_before_any_fitting(options, message):
    with pytest.raises(ValueError, match=message):
        check_fit(table_of(RISE), FitOptions(**options))


def test_a_model_that_is_nowhere_defined_is_refused():
    with pytest.raises(InputError, match="give guesses"):
        fit_of(RISE, model="a*log(-x)")
