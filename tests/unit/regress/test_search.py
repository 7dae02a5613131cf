from itertools import pairwise

import numpy as np
import pytest

from autoaxiom.errors import InputError
from autoaxiom.language.ir import const, distinct, symbols
from autoaxiom.language.parser import parse_expr
from autoaxiom.papers.judge import is_recovered
from autoaxiom.regress.problem import Budget, Task
from autoaxiom.regress.search import search
from autoaxiom.runtime.tape import evaluate

QUICK = Budget(evaluations=20_000)


def task_for(formula, names="x", rows=120, low=0.5, high=4.0, noise=0.0, **options):
    random = np.random.default_rng(3)
    x = random.uniform(low, high, (rows, len(names)))
    y = evaluate([parse_expr(formula)], dict(zip(names, x.T, strict=True)))[0]
    return Task(x, y + noise * random.standard_normal(rows), tuple(names), **options)


def recovers(formula, task, budget=Budget(evaluations=150_000), noise=0.0):  # noqa: B008
    found = search(task, budget, 0)
    assert is_recovered(found.best, parse_expr(formula), task.columns, noise), found.best
    return found


def errors(task, formulas):
    return ((evaluate(formulas, task.columns) - task.y) ** 2).sum(axis=1)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("1.7*x^0.37/y^2", "xyz"),
        ("(x^3 - 2)/(x^2 + x + 3)", "x"),
        ("log(x + 0.4) + log(x^2 + 2.2)", "x"),
        ("cos(x^2) + exp(-y)", "xy"),
        ("x*y/((x - z)^2 + (y - w)^2)", "xyzw"),
        ("3.3*exp(-0.71*x) + 1.2", "xy"),
        ("x/(exp(0.3*y/z) - 1)", "xyz"),
        ("6.02e23*x/(2.5 + x)", "x"),
        ("1.38e-23*x*sin(1.3*y)", "xy"),
    ],
)
def test_exact_formulas_are_recovered(formula, names):
    recovers(formula, task_for(formula, names))


def test_a_short_formula_beats_an_exact_impostor():
    task = task_for("sinh(x)", rows=20, low=-1, high=1)
    assert recovers("sinh(x)", task).best.size <= 9


def test_constants_are_snapped():
    found = search(task_for("1.5*x^2 + 3.141592653589793*y^(1/3)", "xy"), Budget(evaluations=150_000), 0)
    assert {node.value for node in distinct(found.best) if node.op == "const"} == {1.5, 2, np.pi, 1 / 3}


def test_noise_gives_a_front_and_the_true_form():
    task = task_for("4.3*x/(0.9 + x)", "xy", noise=0.01)
    found = recovers("4.3*x/(0.9 + x)", task, Budget(evaluations=60_000), noise=0.01)
    assert found.best in found.front and len(found.front) > 2
    assert all(a.size < b.size for a, b in pairwise(found.front))
    assert (np.diff(errors(task, found.front)) < 0).all()


def test_pure_noise_gives_a_constant_and_an_early_stop():
    found = search(task_for("5 + 0*x", noise=1.0, rows=60), Budget(evaluations=10**7), 0)
    assert found.best.op == "const" and found.evaluations < 10**6


def test_a_seed_repeats_and_the_budget_holds():
    task = task_for("x*sin(y)", "xy", noise=0.3)
    found = search(task, QUICK, 5)
    assert found == search(task, QUICK, 5)
    # The step under way is finished, and the answer is polished.
    assert 0 <= found.evaluations - QUICK.evaluations < 10_000 and not found.timed_out


def test_a_time_limit_is_reported():
    found = search(task_for("x*sin(y)", "xy", noise=0.3), Budget(seconds=1e-6), 0)
    assert found.timed_out and found.evaluations < 1000


def test_a_large_table_is_searched_on_a_sample_and_fitted_on_all_rows():
    task = task_for("2.137*x + 0.713*y", "xy", rows=50_000, noise=0.1)
    best = search(task, QUICK, 0).best
    least = np.linalg.lstsq(task.x, task.y)[1][0]
    assert errors(task, [best])[0] == pytest.approx(least, rel=1e-9)


def test_the_columns_that_matter_are_found_among_many():
    names = [f"c{index}" for index in range(40)]
    found = recovers("c7*c31 + c19^2", task_for("c7*c31 + c19^2", names, rows=300))
    assert set(symbols(found.best)) == {"c7", "c31", "c19"}


@pytest.mark.parametrize("operators", [("+", "*"), ("-", "/"), ("+", "*", "cos"), ("*", "^"), ()])
def test_only_the_allowed_operators_are_used(operators):
    found = search(task_for("x^2*y - sin(x)", "xy", operators=operators), QUICK, 0)
    assert {node.op for node in distinct(*found.front)} <= {*operators, "neg", "const", "sym"}


def test_a_power_is_spelled_out_when_it_must_be():
    recovers("x^3 - 2*y", task_for("x^3 - 2*y", "xy", operators=("+", "*")))


@pytest.mark.parametrize("size", [1, 3, 6])
def test_the_size_limit_holds(size):
    found = search(task_for("x^3 + 2*x*y + 7", "xy", max_size=size), QUICK, 0)
    assert max(formula.size for formula in found.front) <= size


def test_rows_without_weight_are_ignored():
    clean = task_for("x^2 + 3")
    weights = (np.arange(120) % 4 > 0) * 2.0
    recovers("x^2 + 3", Task(clean.x, np.where(weights, clean.y, 99.0), clean.names, weights=weights))


def test_a_starting_formula_has_its_constants_fitted():
    target = "sin(2.1*exp(x/y) + 0.7*log(x + z))"
    start = parse_expr("sin(2.09*exp(x/y) + 0.72*log(x + z))")
    recovers(target, task_for(target, "xyz", low=1.5, start=start), Budget(evaluations=3000))


def test_units_reduce_the_problem():
    formula, names = "a*b/c*sin(d*e*f/(g*h))", "abcdefgh"
    units = [{"A": 1}, {"B": 1}, {"C": 1}, {"D": 1}, {"E": 1}, {"F": 1}, {"G": 1}]
    units += [{"D": 1, "E": 1, "F": 1, "G": -1}, {"A": 1, "B": 1, "C": -1}]
    recovers(formula, task_for(formula, names, low=1, high=2, dimensions=tuple(units)))


@pytest.mark.parametrize("value", [0.0, -7.25, 1e-23, 0.1234567890123])
def test_a_constant_target_gives_that_constant(value):
    task = Task(np.arange(10.0)[:, None], np.full(10, value), ("x",))
    assert search(task, Budget(), 0).best == const(value)


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (2, 1), (3, 2), (5, 20), (8, 0)])
def test_tiny_tables_give_a_defined_formula(rows, columns):
    random = np.random.default_rng(rows)
    names = tuple(f"c{index}" for index in range(columns))
    task = Task(random.integers(-2, 3, (rows, columns)).astype(float), random.normal(size=rows), names)
    assert np.isfinite(errors(task, search(task, QUICK, 0).front)).all()


@pytest.mark.parametrize(
    "change",
    [{"y": np.array([1.0, np.nan])}, {"names": ("a", "b")}, {"operators": ("sine",)}, {"max_size": 0},
     {"weights": np.zeros(2)}, {"dimensions": (None,)}, {"start": parse_expr("b")}],
)  # fmt: skip
def test_a_bad_task_is_refused(change):
    with pytest.raises(InputError):
        Task(**{"x": np.ones((2, 1)), "y": np.ones(2), "names": ("a",)} | change)


def test_a_rounded_table_ends_the_search_early():
    clean = task_for("2.7*x/(0.4 + y)", "xy")
    task = Task(clean.x, np.array([float(f"{value:.6g}") for value in clean.y]), clean.names)
    assert recovers("2.7*x/(0.4 + y)", task, Budget()).evaluations < 150_000


@pytest.mark.parametrize("rows", [3, 4, 5])
def test_a_tiny_table_gets_its_trend(rows):
    x, y = np.arange(1.0, rows + 1)[:, None], np.array([2.1, 3.9, 6.2, 7.8, 10.1][:rows])
    found = search(Task(x, y, ("x",)), QUICK, 0)
    assert np.abs(evaluate([found.best], {"x": x[:, 0]})[0] - y).max() < 0.25
