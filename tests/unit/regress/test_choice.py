"""What is preferred among formulas that fit, and what is proved of the one chosen."""

import math

import numpy as np
import pytest
import sympy
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from autoaxiom.language.ir import call, const, distinct, sym
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.printer import show
from autoaxiom.regress.choice.charges import charges
from autoaxiom.regress.choice.derivative import derivative
from autoaxiom.regress.choice.dimensions import unit_fault
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.proofs import prove
from autoaxiom.regress.choice.ranking import choose, mean_of
from autoaxiom.regress.fit import FitOptions, check_fit
from autoaxiom.regress.fit.text import with_symbol_pi
from autoaxiom.regress.problem import SEARCH_OPERATORS, Requirements, Task
from autoaxiom.runtime.tape import evaluate
from tests.support.fitting import fit_case, fit_of, table_of, values_of

X = np.linspace(1, 9, 60)
A, B = np.random.default_rng(0).uniform(1, 5, (2, 60))
NOISE = np.random.default_rng(1).standard_normal(60)


def test_a_peak_shows_its_centre_and_width():
    constants = values_of(fit_case("gaussian-peak"))
    assert (constants["centre"], constants["width"]) == pytest.approx((1.4, 0.11), abs=0.005)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("30*exp(-1.5*x) + 4*exp(-0.1*x)", {"rate1", "rate2"}),
        ("2.3 + 0.7*max(x - 4.4, 0)", {"knee"}),
        ("6.1/(1 + exp(-(x - 5.2)/0.8))", {"centre", "run"}),
    ],
)
def test_a_noisy_laboratory_shape_holds_beyond_its_data(formula, names):
    y, (far,) = (evaluate([parse_expr(formula)], {"x": x})[0] for x in (X, [13]))
    fit = fit_of({"x": X, "y": y * (1 + 0.01 * NOISE)}, evaluations=50_000)
    assert names <= set(fit.parameters) and fit.predict({"x": 13}).values == pytest.approx(far, rel=0.03)
    assert all(each.low <= each.value <= each.high for each in fit.beyond)


@pytest.mark.parametrize(
    ("formula", "is_charged"),
    [("sin(2.1*x)", False), ("sin(2801*x)", True), ("sin(0.3*x)", True), ("x^2.5", False), ("x^64.5", True),
     ("1000*exp(0.001*x) - 1000", True), ("(x - 5.01)^2", False)],
)  # fmt: skip
def test_charges(formula, is_charged):
    assert (charges(parse_expr(formula), {"x": X}) > 0) == is_charged


def test_no_wave_looks_up_a_few_levels():
    fit = fit_case("few-levels-alias")
    assert "F^2" in fit.formula and fit.proofs[0].verdict == "proved"
    assert not {"sin", "cos"} & {node.op for node in distinct(fit.expression())}


def chosen(y, *texts, **options):
    task = Task(X[:, None], y, ("x",), **options)
    formulas = [Formula.written(parse_expr(text), 2.0 * parse_expr(text).size) for text in texts]
    with np.errstate(all="ignore"):
        return texts[
            [f.template for f in formulas].index(
                choose([mean_of(task), *formulas], task).best.formula.template
            )
        ]


def test_a_pole_within_the_data_is_never_chosen():
    assert (
        chosen(2 * X + 0.5 / (X - 5.01) + 0.01 * NOISE, "2*x + 0.5/(x - 5.01)", "2*x", loss="absolute")
        == "2*x"
    )


def test_a_residual_far_below_the_precision_is_not_chased():
    y = 2 * X + 1e-6 * (X**2 - 0.1 * X**3 + 0.01 * X**4) + 1e-7 * NOISE
    assert chosen(y, "2*x", "2*x + 1e-6*x^2 + 1e-7*x^3 + 1e-8*x^4") == "2*x"
    assert chosen(2 * X + 0.01 * X**2 + 1e-3 * NOISE, "2*x", "2*x + 0.01*x^2") != "2*x"


@pytest.mark.parametrize(
    ("formula", "wanted", "verdicts", "margin"),
    [
        ("1/(x - 5.01)", {}, ["refuted"], 0),
        ("1/(x - 11)", {}, ["proved"], 0.1),
        ("x*exp(-x)", {"positive": True, "monotone": {"x": -1}}, ["proved"] * 3, 0),
        ("x^2/(3 + x^2)", {"monotone": {"x": 1}}, ["proved"] * 2, 0.5),
        ("sqrt(x - 1)", {"monotone": {"x": 1}}, ["proved"] * 2, 0),
        ("x - 0.01*exp(-1e5*(x - 3.01)^2)", {"monotone": {"x": 1}}, ["proved", "refuted"], 0),
        ("if(x > 3, x - 0.001, x)", {"monotone": {"x": 1}}, ["proved", "refuted"], 0),
        ("(x - 3.01)^2 - 1e-9", {"positive": True}, ["proved", "refuted"], 0),
    ],
)
def test_claims_are_proved_and_not_only_sampled(formula, wanted, verdicts, margin):
    proof = prove([parse_expr(formula)], Task(X[:, None], X, ("x",), requirements=Requirements(**wanted)))
    assert ([claim.verdict for claim in proof.claims], proof.margin) == (verdicts, margin)


def test_requirements_change_the_choice():
    fit = fit_of({"t": X, "y": (X - 3) ** 2 - 1}, monotone={"t": "either"}, positive=True)
    assert [(each.claim, each.verdict) for each in fit.proofs[1:]] == [
        ("positive", "proved"),
        ("increasing in t", "proved"),
    ]
    values = fit.predict({"t": X}).values
    assert fit.r2 > 0.9 and values.min() > 0 and (np.diff(values) >= 0).all()


def test_units_that_do_not_agree_get_a_note_and_strict_ones_forbid_it():
    columns, units = {"L": A, "t": B, "v": A + B}, {"L": "m", "t": "s", "v": "m/s"}
    assert "'L + t' mixes dimensions" in fit_of(columns, units=units).notes[-1]
    strict = fit_of(columns, units=units, strict_units=True)
    assert strict.formula.endswith(" * L / t") and strict.meets_requirements and "poor fit" in strict.notes[0]
    with pytest.raises(ValueError, match="no product of the inputs"):
        check_fit(table_of(columns), FitOptions(units=units | {"v": "kg"}, strict_units=True))


def test_strict_units_allow_a_sum_of_like_terms():
    columns = {"x0": X, "v": A, "t": B, "x": X + A * B}
    fit = fit_of(columns, units={"x0": "m", "v": "m/s", "t": "s", "x": "m"}, strict_units=True)
    assert fit.r2 == pytest.approx(1) and fit.size == 5


@pytest.mark.parametrize(
    ("formula", "is_sound"),
    [("2*a", True), ("sqrt(a*b)*exp(a/b)", True), ("max(a - b, 0)", True), ("a + 1", False), ("a*b", False),
     ("a*log(b)", False), ("a^0.9*b^0.1000001", False)],
)  # fmt: skip
def test_numbers_cannot_convert_units(formula, is_sound):
    task = Task(np.ones((1, 2)), np.ones(1), ("a", "b"), dimensions=({"[length]": 1},) * 3)
    assert (unit_fault(parse_expr(formula), task) is None) == is_sound


def test_formulas_in_pieces():
    assert fit_case("switch", operators="+ - * / ^ if", evaluations=150_000).formula == "if(a > 3, b^2, b)"
    assert fit_case("min-operator", operators="+ - * / min", evaluations=150_000).formula == "min(x, 8)"


def test_atan_is_found():
    assert fit_of({"a": A, "b": B, "y": np.arctan(A / B)}, operators="+ * / atan").formula == "atan(a / b)"


def test_pi_is_written_as_pi_unless_a_column_has_that_name():
    fit = fit_of({"q": A, "r": B, "y": A / (2 * math.pi * B)})
    assert (
        fit.formula == "q / (2 * pi * r)"
        and sympy.sympify(fit.sympy) == fit.to_sympy()
        and fit.to_sympy().has(sympy.pi)
    )
    assert fit.predict({"q": 2, "r": 1}).values == pytest.approx(1 / math.pi)
    assert fit_of({"pi": A, "y": math.pi * A}).formula == f"{math.pi} * pi"
    assert (
        show(with_symbol_pi(parse_expr(f"1 - sin({-4 * math.pi / 3} * a / b)")))
        == "1 - sin(-4 * pi * a / (3 * b))"
    )


def nodes(children):
    ops = st.sampled_from([*SEARCH_OPERATORS, "neg", "min", "max", "sigmoid"])
    return st.builds(lambda op, *args: call(op, *args[: len(OPERATORS[op].takes)]), ops, children, children)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.recursive(st.sampled_from([sym("x"), sym("x"), const(0.37), const(2)]), nodes, max_leaves=5))
def test_a_derivative_is_the_slope(expr):
    below, above = evaluate([expr], {"x": [0.61 - 1e-6, 0.61 + 1e-6]})[0]
    (slope,) = evaluate([derivative(expr, "x")], {"x": 0.61})[0]
    assume(abs(above) < 1e3 and abs(slope) < 1e3)
    assert slope == pytest.approx((above - below) / 2e-6, rel=1e-4, abs=1e-5)


def test_a_tiny_exponent_is_charged_as_a_vast_one_is():
    columns = {"x": np.linspace(1, 9, 20)}
    tiny, usual, vast = (charges(parse_expr(f"x^{power}"), columns) for power in (0.125, 0.5, 8))
    assert (tiny, usual) == (vast, 0)
    assert tiny > 0
