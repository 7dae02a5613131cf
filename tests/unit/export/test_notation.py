import random

import numpy as np
import pytest
import sympy

from autoaxiom.export import export_law, latex, symbolic, sympy_law, sympy_text, tex, to_sympy
from autoaxiom.export.symbolic import sympy_name
from autoaxiom.language.ir import distinct
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.runtime.tape import evaluate
from tests.support.expressions import random_expr
from tests.support.sources import EVERYTHING, contents, example, load


def test_no_notation_misses_an_operator():
    assert symbolic.FORMS.keys() == symbolic.constructors().keys() == tex.FORMS.keys() == OPERATORS.keys()


def test_sympy_agrees_with_the_evaluator():
    rng, compared = random.Random(8), 0
    point = {"x": 0.731, "N": 1.377}
    for _ in range(150):
        expr = random_expr(rng, tuple(point), rng.randint(3, 10))
        parts = evaluate(distinct(expr), point)
        if np.isfinite(parts).all() and np.abs(parts).max() < 1e6:
            compared += 1
            for built in (sympy.sympify(sympy_text(expr)), to_sympy(expr)):
                value = built.subs({sympy.Symbol(name): value for name, value in point.items()})
                assert float(value) == pytest.approx(parts[-1].item(), abs=1e-9), sympy_text(expr)
    assert compared > 80


@pytest.mark.parametrize("text", ["round(x)", "round(round(x))"])
def test_sympy_rounds_halves_to_even(text):
    rounded = sympy.sympify(sympy_text(parse_expr(text)))
    points = [-2.5, -1.5, -0.5, 0.4, 0.5, 0.6, 1.5, 2.5, 3]
    assert [rounded.subs("x", x) for x in points] == [round(x) for x in points]


@pytest.mark.parametrize(
    "name", ["N", "S", "E", "I", "pi", "gamma", "lambda", "sum", "Symbol", "None", "µ", "rate"]
)
def test_sympy_misreads_no_name(name):
    assert sympy.sympify(sympy_text(parse_expr(f"2 * {name}"))) == 2 * sympy.Symbol(name)


def test_every_name_that_sympy_exports_is_spelt_out():
    assert [name for name in sympy.__all__ if sympy_name(name) == name] == []


def test_constants_are_written_in_full():
    assert (
        sympy_text(parse_expr("0.30000000000000004 * x^-2 + 1e-20")) == "0.30000000000000004 * x**-2 + 1e-20"
    )


def test_a_law_in_sympy_uses_stated_values():
    kiln, law = example("kiln"), parse_law("power = 2 * error / gain")
    assert sympy_law(kiln, law) == {"power": "2 * error / 12"}
    assert sympy.sympify(export_law(kiln, law, "sympy", proved=False)) == sympy.Symbol("error") / 6


def test_several_controls_are_one_sympy_dictionary():
    domain = load(EVERYTHING)
    controls = sympy.sympify(export_law(domain, domain.law, "sympy", proved=False))
    assert controls[sympy.Symbol("u[1]")] == pytest.approx(0.3)
    assert sympy.Symbol("previous(n)") in controls[sympy.Symbol("n")].free_symbols


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(x + 1) / y^2", r"\frac{x + 1}{{y}^{2}}"),
        ("lambda_p * (x1 - -2)", r"\lambda_{p} \cdot \left(x_{1} - -2\right)"),
        ("(-μ)^1e-7", r"{\left(-\mu\right)}^{1 \times 10^{-7}}"),
        ("max(v) + Q_len_max", r"\operatorname{max}\left(v\right) + Q_{\mathrm{len\_max}}"),
    ],
)
def test_latex(text, expected):
    assert latex(parse_expr(text)) == expected


def test_latex_is_balanced():
    rng = random.Random(9)
    for _ in range(200):
        text = latex(random_expr(rng, ("x", "_a_b_"), 25))
        assert all(
            text.count(a) == text.count(b) for a, b in ("{}", (r"\left", r"\right"), (r"\begin", r"\end"))
        )


@pytest.mark.parametrize("to", ["axiom", "json"])
def test_a_law_is_written_into_its_domain(to):
    kiln, law = example("kiln"), parse_law("power = 0.5")
    assert contents(load(export_law(kiln, law, to, proved=False))) == contents(kiln) | {"law": law}
