import numpy as np
import pytest
from scipy.interpolate import pade
from scipy.special import factorial

from autoaxiom.language.ir import call, const, sym
from autoaxiom.language.parser import parse_expr
from autoaxiom.papers.judge import _precisely, is_recovered
from autoaxiom.regress.problem import SEARCH_OPERATORS
from autoaxiom.runtime.tape import evaluate


def judged(formula, target, low=-1.0, high=1.0, noise=0.0):
    data = dict(zip("xy", np.random.default_rng(1).uniform(low, high, (2, 40)), strict=True))
    formula = parse_expr(formula) if isinstance(formula, str) else formula
    return is_recovered(formula, parse_expr(target), data, noise)


@pytest.mark.parametrize(
    ("formula", "target", "low"),
    [
        ("(exp(x) - exp(-x))/2", "sinh(x)", -1),
        ("x*(1 + x*(1 + x))", "x^3 + x^2 + x", -1),
        ("sin(x + y) + sin(x - y)", "2*sin(x)*cos(y)", -1),
        ("log(x^3 + x^2 + x + 1)", "log(x + 1) + log(x^2 + 1)", 0),
        ("exp(y*log(x))", "x^y", 0),
        ("(x + 1e12) - 1e12", "x", -1),  # doubles lose this one
        ("1.10905*sqrt(x)", "sqrt(1.23*x)", 0),
        ("0.000002 + 1.00001*sin(1.49999*x)", "sin(1.5*x)", -1),
        ("6.0221e23*x", "6.02214076e23*x", 0),
    ],
)
def test_other_spellings_of_the_target_count(formula, target, low):
    assert judged(formula, target, low)


@pytest.mark.parametrize(
    ("formula", "target", "low"),
    [
        ("x + x^3/6 + x^5/120 + x^7/5040 + x^9/362880 + x^11/39916800", "sinh(x)", -1),
        ("sin(1.51*x)", "sin(1.5*x)", -1),
        ("x^0.333", "x^(1/3)", 0),
        ("x^2 + 0.001*y", "x^2", -1),
        ("x^2 + 1", "x^2", -1),
        ("2e-23*x", "1e-23*x", 0),
        ("0", "1e-23*x", 0),
        ("sqrt((2 - x)^2)", "2 - x", 0),  # equal on all of the data
        ("exp(log(2 - x))", "2 - x", 0),  # undefined beyond it
        ("x + exp(-exp(exp(exp(exp(9 - x)))))*1e-3 + z", "x", 0),
        ("exp(exp(exp(exp(exp(9 + x)))))", "x", 0),
    ],
)
def test_impostors_do_not(formula, target, low):
    assert not judged(formula, target, low)


def test_a_rational_function_that_matches_sinh_to_rounding_error_does_not():
    x, orders = sym("x"), np.arange(16)
    top, bottom = (
        sum((const(c) * x**k for k, c in enumerate(p.coeffs[::-1])), const(0))
        for p in pade(orders % 2 / factorial(orders), 6)
    )
    grid = np.linspace(-1, 1, 99)
    assert evaluate([top / bottom], {"x": grid})[0] == pytest.approx(np.sinh(grid), abs=1e-14)
    assert not judged(top / bottom, "sinh(x)")


def test_noise_widens_the_rounding_but_admits_no_extra_term():
    assert judged("2.02*exp(-0.495*x)", "2*exp(-x/2)", noise=0.01)
    assert not judged("2.02*exp(-0.495*x)", "2*exp(-x/2)")
    assert not judged("2*exp(-x/2) + 0.003*y", "2*exp(-x/2)", noise=0.01)


@pytest.mark.parametrize("op", [*SEARCH_OPERATORS, "neg"])
def test_high_precision_knows_every_operator_of_a_search(op):
    expr = call(op, *[sym("x"), 0.7][: 2 if op in "+-*/^" else 1])
    assert float(_precisely(expr, {"x": 0.3})) == pytest.approx(evaluate([expr], {"x": 0.3})[0, 0])
