import numpy as np
import pytest

from autoaxiom.language.domain import DISTRIBUTIONS, Law
from autoaxiom.language.flatten import elements, flatten
from autoaxiom.language.ir import call, const, distinct, sym, symbols
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.runtime.tape import evaluate
from tests.support.sources import EVERYTHING, example, load, run_law

X = np.array([1.0, 4.0, 9.0, 2.0])


def values(text, boundary=""):
    exprs = elements(load(f"state x[4] = 0\n{boundary}"), parse_expr(text))
    return evaluate(exprs, {f"x[{index}]": value for index, value in enumerate(X)})[:, 0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("mean(x)", [X.mean()]),
        ("sd(x)", [X.std()]),
        ("sum(x^2)", [X @ X]),
        ("max(x) - min(x)", [8]),
        ("min(x, 3)", [1, 3, 3, 2]),
        ("x[1] + x[-1]", [6]),
        ("if(x > 3, index(x), [7, 8, 9, 10])", [7, 1, 2, 10]),
        ("sum(fill(2, 5))", [10]),
        ("shift(x, 1)", [4, 9, 2, 2]),
        ("shift(x, -2)", [1, 1, 1, 4]),
        ("laplacian(x)", [3, 2, -12, 7]),
        ("grad(x, 0.5)", [3, 8, -2, -7]),
    ],
)
def test_vector_forms(text, expected):
    assert values(text) == pytest.approx(expected)


def test_boundaries_give_the_cells_just_outside():
    ends = "boundary dirichlet(left): x = 10\nboundary neumann(right): x = 6"
    padded = np.array([10, *X, X[-1] + 6 * 0.5])
    assert values("laplacian(x, 0.5)", ends) == pytest.approx(np.diff(padded, 2) / 0.25)
    assert values("grad(x, 0.5)", ends) == pytest.approx(np.gradient(padded, 0.5)[1:-1])
    assert values("shift(x, -1)", "boundary neumann(x = 0): x = 3")[0] == X[0] - 3
    assert values("sum(laplacian(x))") == 0


@pytest.mark.parametrize("baseline", [None, "pid"])
def test_only_scalar_rules_remain_and_each_follows_what_it_needs(baseline):
    domain = load(EVERYTHING)
    flat = flatten(domain, domain.baselines.get(baseline, domain.law))
    known = {"t", *(name for name in flat.symbols if name not in flat.rules)}
    for name, rule in flat.rules.items():
        assert set(symbols(rule)) <= known
        known.add(name)
    conditions = [*flat.always, *flat.monitors, *flat.eventually]
    assert set(symbols(*flat.nexts.values(), *conditions)) <= known
    ops = {node.op for node in distinct(*flat.rules.values(), *flat.nexts.values(), *conditions)}
    assert ops <= {*OPERATORS, *DISTRIBUTIONS, "const", "sym", "next"}
    assert flat.law.rules.keys() == {"u[0]", "u[1]", "u[2]", "n"}
    assert flat.always[2] == call("<=", call("next", sym("x[2]")), 500)
    assert flat.symbols["x[1]"].value == call("normal", 300, 5)
    assert (flat.symbols["previous(n)"].bounds, flat.symbols["previous(n)"].integer) == ((1, 60), True)


def test_the_law_knows_only_a_params_stated_value():
    flat = flatten(example("kiln"), Law({"power": sym("#0") / sym("gain")}))
    assert flat.rules["power"] == sym("#0") / 12
    assert "gain" in symbols(flat.nexts["temp"])
    assert "dt" not in symbols(flat.nexts["temp"])


def test_a_param_without_a_range_is_a_constant_exponent():
    domain = load("param n = 3\nparam m = 3 in 2..4\nstate x = 0\ny = x^n\nz = x^m")
    assert flatten(domain, domain.law).rules == {"y": sym("x") ** const(3), "z": sym("x") ** sym("m")}


def test_previous_and_rounding():
    domain = load("aux x\ncontrol n integer = 10 in 0..99")
    steps = run_law(domain, parse_law("n = previous(n) + x"), [{"x": x} for x in (0.4, 0.5, 1.5, -2.6)])
    assert [step["n"] for step in steps] == [10, 10, 12, 9]


@pytest.mark.parametrize("law", ["u = smooth", "u = ewma(x, 0.25)", "u = ewma(x, weight)"])
def test_an_average_starts_from_its_first_sample(law):
    domain = load("param weight = 0.25\naux x in 1..99\naux smooth\nsmooth = ewma(x, weight)\ncontrol u")
    assert [step["u"] for step in run_law(domain, parse_law(law), [{"x": x} for x in (8, 16, 2)])] == [
        8,
        10,
        8,
    ]


def test_one_law_leaves_nothing_behind_for_the_next():
    domain = example("autoscaler")
    assert "ewma(seen, 0.5)" in flatten(domain, parse_law("replicas = ewma(seen, 0.5)")).symbols
    assert flatten(domain, domain.law).symbols.keys() == domain.symbols.keys()
