import numpy as np
import pytest

from autoaxiom.language.ir import call, const, sym
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.template import parametrize
from autoaxiom.regress.constants import Fitter, refit
from autoaxiom.regress.problem import SEARCH_OPERATORS
from autoaxiom.runtime.tape import evaluate

X = {"x": np.linspace(0.1, 1, 30)}


@pytest.mark.parametrize("op", [*SEARCH_OPERATORS, "neg", "sigmoid"])
def test_a_constant_is_fitted_through_every_operator(op):
    def formula(a, b):
        return call(op, *[sym("x") * a, call("exp", sym("x") * b)][: len(OPERATORS[op].takes)])

    _, fitted = refit(formula(0.6, 0.9), X, evaluate([formula(0.8, 1.2)], X)[0], iterations=12)
    assert fitted.values == pytest.approx([0.8, 1.2][: len(fitted.values)], rel=1e-9)


def test_weights_and_extreme_scales():
    y, weights = 1e23 * np.array([1.0, 2.0, 4.0]), np.array([1.0, 1.0, 2.0])
    assert refit(const(1), {}, y, weights)[0].value == pytest.approx(2.75e23)


def test_whole_exponents_are_not_constants():
    assert parametrize(parse_expr("3*x^2 + x^0.5"))[1].tolist() == [3, 0.5]


def test_an_undefined_start_has_an_infinite_loss():
    assert Fitter(call("log", sym("#0") * sym("x")), X, X["x"]).fit([-1.0]).loss == np.inf
