import json

import numpy as np
import pytest
import sympy

from autoaxiom.errors import InputError
from autoaxiom.language.ir import distinct
from autoaxiom.regress.fit import Fit, FitOptions, check_fit
from autoaxiom.regress.fit.data import name_symbols, select
from autoaxiom.regress.fit.plot import plot
from autoaxiom.regress.tables import read_table
from tests.support.fitting import fit_of, table_of

A, B = np.random.default_rng(0).uniform(1, 5, (2, 60))
NOISE = np.random.default_rng(1).standard_normal(60)


def by_sympy(fit, columns):
    expr = sympy.sympify(fit.sympy)
    free = sorted(expr.free_symbols, key=str)
    return sympy.lambdify(free, expr, dummify=True)(*(columns[fit.variables[str(s)]] for s in free))


@pytest.fixture(scope="module")
def noisy():
    return fit_of({"a": A, "b": B, "y": 2.71 * A / B + 0.01 * NOISE})


@pytest.mark.parametrize(
    "names", [("N", "I"), ("lambda", "exec"), ("yield (%)", "θ"), ("pi", "sin"), ("or", "2nd $x$")]
)
def test_awkward_names_reach_every_export(names):
    columns = {names[0]: A, names[1]: B, "cost [$]": 3 * A / B}
    fit = fit_of(columns)
    assert list(fit.variables.values()) == list(names)
    np.testing.assert_allclose(by_sympy(fit, columns), 3 * A / B)
    np.testing.assert_allclose(fit.predict(columns).values, 3 * A / B)
    exec(fit.export("python"), scope := {})
    assert scope["formula"](2.0, 4.0) == pytest.approx(1.5)
    assert all(fit.export(to) for to in ("c", "latex", "sympy"))
    assert plot(fit, "svg").count(b"<svg") == 1


def test_symbols_never_collide():
    columns = ["T (K)", "T", "T [C]", "%", "x4", "or", "2nd", "flow rate"]
    assert list(name_symbols(columns)) == ["T_2", "T", "T_3", "x4_2", "x4", "or_", "x_2nd", "flow_rate"]


@pytest.mark.parametrize("scale", [6.02e23, 1.38e-23, 1e200, 1e-200])
def test_huge_and_tiny_targets(scale):
    fit = fit_of({"a": A, "b": B, "y": scale * A * B})
    assert fit.size == 5 and fit.r2 == pytest.approx(1) and fit.held_out.r2 == pytest.approx(1)
    assert fit.constants[0].value == pytest.approx(scale, rel=1e-9, abs=0)


@pytest.mark.parametrize("value", [0.0, 0.1, -7e30])
def test_a_constant_target_gives_that_constant(value):
    fit = fit_of({"a": A, "y": np.full(60, value)})
    assert (float(fit.formula), fit.r2, fit.rmse) == (value, 1.0, 0.0)
    assert fit.predict({"a": [1, 99]}).values.tolist() == [value, value]


def test_the_scores_are_those_of_the_printed_formulas(noisy):
    y = 2.71 * A / B + 0.01 * NOISE
    for entry in noisy.front:
        values = noisy.predict({"a": A, "b": B}, entry.size).values
        assert entry.rmse == pytest.approx(np.sqrt(np.mean((values - y) ** 2)), rel=1e-9)
    assert noisy.formula in [entry.formula for entry in noisy.front]
    assert noisy.r2 == pytest.approx(
        1 - np.mean((by_sympy(noisy, {"a": A, "b": B}) - y) ** 2) / y.var(), abs=1e-12
    )
    assert (noisy.size, noisy.rows, noisy.held_out.rows) == (5, 60, 12)
    assert noisy.constants[0].low < 2.71 < noisy.constants[0].high < 2.72


def test_the_same_seed_gives_the_same_fit(noisy):
    again = fit_of({"a": A, "b": B, "y": 2.71 * A / B + 0.01 * NOISE})
    assert again.model_dump(exclude={"seconds"}) == noisy.model_dump(exclude={"seconds"})


def test_held_out_rows_do_not_reach_the_search(noisy):
    spoiled = 2 * A / B + 50 * np.array(noisy.points.held_out)
    fit = fit_of({"a": A, "b": B, "y": spoiled})
    assert fit.formula == "2 * a / b" and fit.held_out.rmse == pytest.approx(50)


def test_a_saved_fit_predicts_and_warns(noisy):
    saved = Fit.load(noisy.model_dump_json().encode())
    assert saved == noisy
    values, outside, warnings = saved.predict({"b": [2, 2, 0, np.nan], "a": [2, 20, 2, 2]})
    np.testing.assert_allclose(values, [2.71, 27.1, np.nan, np.nan], rtol=1e-2)
    assert outside.tolist() == [False, True, True, False]
    assert [text.split(":")[0] for text in warnings[1:]] == [
        "1 of 4 rows lie outside the data fitted",
        "1 of 4 rows have a gap, and so no prediction",
        "the formula is undefined on 1 of 4 rows",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"rows": "many"}, "damaged at rows"),
        ({"formula": "open(a)"}, "cannot use 'open'"),
        ({"formula": "c"}, "reads 'c'"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(noisy, change, message):
    with pytest.raises(InputError, match=message):
        Fit.load(json.dumps(noisy.model_dump() | change).encode()).predict({"a": A, "b": B})


def test_gaps_text_and_a_row_index_are_left_out_aloud():
    text = ",site,a,y,remark\n0,p,1,2,ok\n1,q,,4,ok\n2,r,3,NA,\n3,s,4,8,ok\n4,t,5,10,ok\n"
    (data,) = select(read_table(text.encode(), "t.csv"), FitOptions())
    assert (data.target, data.variables, data.y.tolist()) == ("y", {"a": "a"}, [2, 8, 10])
    assert (data.dropped_rows, data.dropped_columns) == (2, ("site", "remark"))
    assert "dropped 2 rows of 5 for gaps: 1 in 'a', 1 in 'y'" in data.notes


def test_an_unreadable_column_matters_only_if_it_is_used():
    table = read_table(b"a,b,y\n1,<5,2\n2,7,4\n3,8,6\n", "t.csv")
    assert select(table, FitOptions(ignore=["b"]))[0].variables == {"a": "a"}
    with pytest.raises(InputError, match="line 2, column 'b'"):
        check_fit(table, FitOptions())


def test_weights_decide_which_rows_matter():
    weights = np.arange(60) % 4
    fit = fit_of({"a": A, "y": np.where(weights, 3 * A, 100), "w": weights}, weights="w")
    assert (fit.formula, fit.rows, fit.target) == ("3 * a", 45, "y")


@pytest.mark.parametrize("method", ["full", "rsrm"])
def test_operators_and_size_limit_hold_on_the_whole_front(method):
    fit = fit_of(
        {"a": A, "y": np.sin(A) / A}, operators="+ * exp", max_size=8, method=method, evaluations=5000
    )
    exprs = [fit.expression(entry.size) for entry in fit.front]
    assert max(expr.size for expr in exprs) <= 8
    assert {node.op for node in distinct(*exprs)} <= {"+", "*", "exp", "neg", "sym", "const"}


def test_a_starting_formula_is_improved():
    columns = {"a": A, "b": B, "y": 1.7 * np.sin(2.3 * A + np.exp(0.4 * B))}
    assert fit_of(columns, start="1.5*sin(2.2*a + exp(0.42*b))", evaluations=2000).r2 == pytest.approx(1)


def test_units_are_used():
    columns = {"l": A, "g": B, "T": 2 * np.pi * np.sqrt(A / B)}
    assert fit_of(columns, units={"l": "m", "g": "m/s^2", "T": "s"}).r2 == pytest.approx(1)
    with pytest.raises(InputError, match="furlongz"):
        check_fit(table_of(columns), FitOptions(units={"l": "furlongz"}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "yy"}, "did you mean 'y'"),
        ({"inputs": ["y"]}, "is the target"),
        ({"ignore": ["a", "b"]}, "a fit needs two"),
        ({"weights": "b"}, "line 2: a weight cannot be negative"),
        ({"start": "a +"}, "ends too soon"),
        ({"start": "a * y"}, "the inputs are a, b"),
        ({"start": "a * a", "max_size": 2}, "past the limit of 2"),
        ({"units": {"a": "m"}, "method": "rsrm"}, "takes no units"),
    ],
)
def test_bad_options_are_refused_before_the_search(options, message):
    with pytest.raises(InputError, match=message):
        check_fit(table_of({"a": A, "b": -B, "y": A}), FitOptions(**options))


def test_a_large_table_is_fitted_on_all_its_rows():
    random = np.random.default_rng(2)
    a = random.uniform(1, 5, 100_000)
    fit = fit_of({"a": a, "y": 1.2345 * a**2 + 0.1 * random.standard_normal(len(a))})
    (constant,) = fit.constants
    assert fit.rows == 100_000 and len(fit.points.observed) == 300
    assert constant.high - constant.low < 2e-4 and constant.value == pytest.approx(1.2345, abs=2e-4)
