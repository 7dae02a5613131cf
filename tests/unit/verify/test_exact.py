"""The arguments in rationals never prove what Z3 refutes, and prove much of what it does."""

import random
from fractions import Fraction

import pytest

from autoaxiom.language.ir import call, const, sym
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.closed_loop import Input
from autoaxiom.verify.exact.ellipsoids import is_semidefinite
from autoaxiom.verify.exact.inequalities import Inequalities
from autoaxiom.verify.exact.polyhedra import is_positive_sum
from autoaxiom.verify.logic import joined
from autoaxiom.verify.scope import Scope
from autoaxiom.verify.smt.encoding import Encoding
from autoaxiom.verify.smt.questions import ask

X, Y, W = map(sym, "xyw")
INPUTS = {"x": Input(-float("inf"), float("inf")), "y": Input(-50.0, 50.0), "w": Input(-0.5, 1.0)}


def linear(rng):
    return X * round(rng.uniform(-1, 1), 1) + Y * round(rng.uniform(-1, 1), 1)


def switched(rng):
    a, b = linear(rng), linear(rng) + W
    shapes = [call("clamp", a, -0.5, 1), call("min", a, b), call("max", a, b), call("abs", b), b]
    return linear(rng) + rng.choice([*shapes, call("if", call("<", a, 0.2), b, a)]) * rng.choice([-1, 1])


@pytest.mark.parametrize("shape", ["polygon", "ellipse"])
def test_the_tightest_bound_that_is_proved_is_true(shape):
    rng, proved = random.Random(shape), 0
    for _ in range(12):
        sides = [call("<=", call("abs", linear(rng)), 1) for _ in range(6)]
        given = joined("and", sides) if shape == "polygon" else call("<=", X**2 + (X * 0.5 + Y) ** 2, 2)
        value = switched(rng) if shape == "polygon" else linear(rng) ** 2 + rng.choice([W, W * X, -(W * W)])
        scope = Scope({name: values[:2] for name, values in INPUTS.items()}, REALS)
        facts, low, high = Inequalities(given, scope.assuming(given)), -20.0, 20.0
        if not facts.hold(call("<=", value, high)):
            continue
        for _ in range(12):
            middle = (low + high) / 2
            low, high = (low, middle) if facts.hold(call("<=", value, middle)) else (middle, high)
        encoding, wrong = (
            Encoding(scope, INPUTS, standalone=True),
            call("and", given, call(">", value, const(high))),
        )
        encoding.add(wrong)
        assert ask(encoding, encoding.value[wrong], 10**6).status == "unsat"
        proved += 1
    assert proved >= 6


@pytest.mark.parametrize(
    ("matrix", "answer"),
    [([[1, 2], [2, 4]], True), ([[1, 2], [2, 4 - Fraction(1, 10**30)]], False), ([[0, 1], [1, 9]], False)],
)
def test_a_sum_of_squares_is_decided_exactly(matrix, answer):
    assert is_semidefinite([[Fraction(x) for x in row] for row in matrix]) == answer


def test_a_sum_of_rows_takes_no_negative_multiple_and_leaves_no_remainder():
    x, y = {(X,): Fraction(1)}, {(Y,): Fraction(1)}
    assert is_positive_sum({(X,): Fraction(2), (Y,): Fraction(1, 3)}, [x, y])
    assert not is_positive_sum({(X,): Fraction(2), (Y,): -Fraction(1, 10**30)}, [x, y])
    assert not is_positive_sum({(X,): Fraction(2), (Y,): Fraction(1, 10**30)}, [x])
