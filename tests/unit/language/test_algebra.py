"""Collecting like terms keeps an expression's values."""

import random

import numpy as np
import pytest

from autoaxiom.language.algebra import collect, expand, multiplied_out, shortened
from autoaxiom.language.ir import call, const, sym
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.printer import show
from autoaxiom.runtime.tape import evaluate


@pytest.mark.parametrize(
    ("text", "short"),
    [
        ("1 + 2 * x + -3 * x + 4", "5 - x"),
        ("2 * (3 * x) / y + 0 * z", "6 * x / y"),
        ("2 * (x + y + z)", "2 * (x + y + z)"),
        ("if(1 < 2, x, y) + if(x < 1, y, y)", "x + y"),
        ("x - -0.5 * y + -1 * z", "x + 0.5 * y - z"),
        ("2 * (x - 1) + 5", "2 * x + 3"),
        ("0.2 * (target - temp)", "0.2 * (target - temp)"),
        ("sin(t / 95)", "sin(t / 95)"),
        ("0.1 * x + 0.2 * x", "0.3 * x"),
        ("1e300 * (1e300 * x)", "1e+300 * (1e+300 * x)"),
    ],
)
def test_the_short_way_to_write_it(text, short):
    assert show(shortened(parse_expr(text))) == short


def test_equal_polynomials_multiply_out_to_one_tree():
    spellings = ("(x + 1)^2 * y / y", "1 + x * (2 + x)", "x^2 + x + (x + 1)")
    assert {show(multiplied_out(parse_expr(text))) for text in spellings} == {"2 * x + x^2 + 1"}


def random_expr(rng, depth):
    if not depth:
        return rng.choice((sym("x"), sym("y"), const(rng.choice((0, 1, -1, 2, 0.3, 7)))))
    op = rng.choice(("+", "-", "*", "*", "/", "neg", "^", "tanh", "max"))
    args = [random_expr(rng, rng.randrange(depth)) for _ in range(1 if op in ("neg", "tanh") else 2)]
    return args[0] ** rng.choice((1, 2, 3)) if op == "^" else call(op, *args)


def test_every_spelling_keeps_the_values_wherever_they_are_defined():
    rng, points = (
        random.Random(0),
        dict(zip("xy", np.random.default_rng(0).uniform(-2, 2, (2, 8)), strict=True)),
    )
    for _ in range(400):
        expr = random_expr(rng, 5)
        spellings = [shortened(expr), multiplied_out(expr), collect(expand(expr))]
        given, *others = evaluate([expr, *spellings], points)
        usable = np.abs(given) < 1e6
        for values in others:
            assert values[usable] == pytest.approx(given[usable], rel=1e-6, abs=1e-8), show(expr)
        assert spellings[0].size <= expr.size
