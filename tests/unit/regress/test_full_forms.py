"""Every pass over the normal form must keep a formula's values."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from autoaxiom.language.ir import call, const
from autoaxiom.language.operators import OPERATORS
from autoaxiom.regress.full import numerals
from autoaxiom.regress.full.convert import INDEXED, read, variable
from autoaxiom.regress.full.form import tidy
from autoaxiom.regress.full.program import Program
from autoaxiom.regress.full.rewrite import equivalents
from autoaxiom.regress.full.sparse import select
from autoaxiom.regress.problem import SEARCH_OPERATORS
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
    assert numerals.shortest(value, tolerance) == short


def test_meeting_in_the_middle_finds_a_pair_that_greed_cannot():
    terms = np.random.default_rng(0).standard_normal((5000, 20))
    terms[4000] = terms[70] + 0.01 * terms[4000]
    target = 3 * terms[70] - 3 * terms[4000] + 5
    assert [4000, 70] in list(select(terms, np.ones((1, 20)), target, singles=1, steps=1))
