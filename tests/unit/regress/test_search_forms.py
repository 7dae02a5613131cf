"""Every pass over the normal form must keep a formula's values."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from autoaxiom.language.ir import call, const, substitute
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.printer import show
from autoaxiom.regress import short_numbers
from autoaxiom.regress.problem import SEARCH_OPERATORS, Budget, Meter
from autoaxiom.regress.search.direct.reduction import by_slopes
from autoaxiom.regress.search.direct.sparse import select
from autoaxiom.regress.search.forms.convert import INDEXED, Writer, read, variable
from autoaxiom.regress.search.forms.form import tidy
from autoaxiom.regress.search.forms.program import Program
from autoaxiom.regress.search.forms.readable import most_readable
from autoaxiom.regress.search.forms.rewrite import equivalents
from autoaxiom.regress.search.sample import Sample
from autoaxiom.runtime.tape import evaluate

X = np.random.default_rng(0).uniform(0.3, 0.9, (2, 9))
LEAVES = st.sampled_from([variable(0), variable(1), variable(0), const(2), const(0.37), const(-1.5)])


def nodes(children):
    ops = st.sampled_from([*SEARCH_OPERATORS, "neg", *"++--**/"])
    return st.builds(lambda op, *args: call(op, *args[: len(OPERATORS[op].takes)]), ops, children, children)


def values(expr):
    return evaluate([expr], {"0": X[0], "1": X[1]})[0]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.recursive(LEAVES, nodes, max_leaves=6))
def test_reading_rewriting_compiling_and_writing_agree(expr):
    expected = values(expr)
    assume(np.isfinite(expected).all() and np.abs(expected).max() < 1e3)
    form = read(expr)
    for spelling in (form, *map(tidy, equivalents(form))):
        program = Program(spelling, X, [0.5, 0.7])
        assume(np.isfinite(program.run()).all())  # the root of a product of negatives is given up
        assert program.run() == pytest.approx(expected, abs=1e-7)
        assert values(INDEXED.write(program.with_values(program.values))) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("value", "tolerance", "short"),
    [(0.5001, 1e-3, 0.5), (-3.14159265, 1e-7, -math.pi), (0.3333334, 1e-6, 1 / 3),
     (6.0220001e23, 1e18, 6.022e23), (0.7312986123456, 1e-13, None)],
)  # fmt: skip
def test_the_shortest_number_in_reach(value, tolerance, short):
    assert short_numbers.shortest(value, tolerance) == short


def test_meeting_in_the_middle_finds_a_pair_that_greed_cannot():
    terms = np.random.default_rng(0).standard_normal((5000, 20))
    terms[4000] = terms[70] + 0.01 * terms[4000]
    target = 3 * terms[70] - 3 * terms[4000] + 5
    assert [4000, 70] in list(select(terms, np.ones((1, 20)), target, singles=1, steps=1))


def in_columns(formula):
    return substitute(parse_expr(formula), {"x": variable(0), "y": variable(1)})


def sample_of(formula):
    x = np.random.default_rng(1).uniform(1.1, 3.0, (2, 60))
    y = evaluate([in_columns(formula)], {"0": x[0], "1": x[1]})[0]
    return Sample(x, y, np.ones(60), Meter(Budget(), 10**6))


@pytest.mark.parametrize(
    ("found", "plain"),
    [
        ("sin(x + y) - sin(y - x)", "2 * cos(y) * sin(x)"),
        ("cos(x - y) - cos(x + y)", "2 * sin(x) * sin(y)"),
        ("x*(log(x) - log(y))", "x * log(x / y)"),
        ("x*(5*(x^2 + 1)^2 - (1 - x)^4)/4", "x + x^2 + x^3 + x^4 + x^5"),
        ("(x^3 - 1)/(x - 1)", "x + x^2 + 1"),
        ("(x^3 + 3*x^2 + 3*x + 1)/(x^2 + 7)", "(x + 1)^3 / (x^2 + 7)"),
        ("(8.3*x*y^2 - 364*y + 14.56)/(y^2*(y - 0.04))", "8.3 * x / (y - 0.04) - 364 / y^2"),
        ("1/y - 1/(x + y)", "x / (y * (x + y))"),
        ("2.4/(1 + 5.1/x^2.7)", "2.4 * x^2.7 / (x^2.7 + 5.1)"),
        ("y/((x - 4)*(-86*x - 1))", "y / ((4 - x) * (86 * x + 1))"),
        ("log(x/7.389056098930650 + 1/7.389056098930650)", "log(x + 1) - 2"),
        ("sqrt(x)/sqrt(y + 2)", "sqrt(x / (y + 2))"),
        ("sqrt((x^2 - 14*x + 49)*y)", "(7 - x) * sqrt(y)"),
        ("-log(y/x)", "log(x / y)"),
        ("1.5707963267948966 - atan(y/x)", "atan(x / y)"),
        ("atan(y/(3*x)) - 1.5707963267948966", "-atan(3 * x / y)"),
        ("1 - cos(x)^2", "sin(x)^2"),
        ("y - y*sin(x)^2", "y * cos(x)^2"),
        ("(cos(2*x*y) + 1)/2", "cos(x * y)^2"),
        ("(1 - cos(2*x))/2", "sin(x)^2"),
        ("1 - cos(x)", "1 - cos(x)"),
    ],
)
def test_a_formula_is_spelled_plainly(found, plain):
    writer = Writer(["x", "y"], SEARCH_OPERATORS)
    assert show(writer.write(most_readable(sample_of(found), read(in_columns(found)), writer, 50))) == plain


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.recursive(LEAVES, nodes, max_leaves=7))
def test_respelling_keeps_the_values(expr):
    expected = values(expr)
    assume(np.isfinite(expected).all() and 1e-3 < np.abs(expected).max() < 1e3)
    sample = Sample(X, expected, np.ones(len(expected)), Meter(Budget(), 10**6))
    assume(np.isfinite(sample.program(read(expr)).run()).all())
    with np.errstate(all="ignore"):
        spelling = most_readable(sample, read(expr), INDEXED, 100)
    assert values(INDEXED.write(spelling)) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("formula", "scale", "argument"),
    [("y^2*log(1 + x)", "y^2", "x"), ("exp(x*y)", "1", "x*y"), ("sin(x - y) + 2", "1", "x - y")],
)
def test_slopes_show_a_problem_in_fewer_variables(formula, scale, argument):
    reduction = by_slopes(sample_of(formula), read(in_columns(formula)), [0, 1])
    assert [read(expr) for expr in (reduction.scale, *reduction.variables)] == [
        read(in_columns(text)) for text in (scale, argument)
    ]


def test_slopes_leave_a_problem_that_needs_its_columns():
    assert by_slopes(sample_of("x + exp(y)"), read(in_columns("x + exp(y)")), [0, 1]) is None
