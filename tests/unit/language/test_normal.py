import functools
import os
import random
import subprocess
import sys

import numpy as np
import pytest

from autoaxiom.language.check import check_law
from autoaxiom.language.distance import tree_distance
from autoaxiom.language.domain import Law
from autoaxiom.language.normal import fingerprint, normalize
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.language.printer import show
from autoaxiom.runtime.tape import evaluate
from tests.support.expressions import BRANCHING, random_expr
from tests.support.sources import load

POINTS = [0, 1, -1, 2, -2, 0.5, -2.5, 3, 1e-300, 710, -710, 1e308, -1e308]


def test_normalising_changes_neither_values_nor_definedness():
    rng = random.Random(1)
    x, y = (axis.ravel() for axis in np.meshgrid(POINTS, POINTS))
    for _ in range(1500):
        expr = random_expr(rng, ("x", "y"), rng.randint(3, 25), operators=rng.choice((None, BRANCHING)))
        normal = normalize(expr, ())
        before, after = evaluate([expr, normal], {"x": x, "y": y})
        np.testing.assert_array_equal(before, after, err_msg=show(expr))
        assert normalize(normal, ()) == normal
        assert normal.size <= expr.size


def test_normalising_never_turns_an_accepted_law_into_a_rejected_one():
    domain = load("state x [m] = 0\nstate y [s] = 0\nstate z = 0\ncontrol u [m]")
    rng, accepted = random.Random(2), 0
    for _ in range(3000):
        law = Law({"u": random_expr(rng, ("x", "y", "z"), rng.randint(3, 12))})
        if not check_law(domain, law):
            accepted += 1
            for dimensioned in (None, {"x", "y"}):
                normal = normalize(law.rules["u"], dimensioned)
                assert not check_law(domain, Law({"u": normal})), show(law.rules["u"])
    assert accepted > 1000


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("1 + x * (2 + 3)", "5 * x + 1"),
        ("1 * x + 0 - -y", "x + y"),
        ("x - x + 0 * y", "0"),
        ("if(1 < 2 and 3 < x, x^1, log(y))", "if(x > 3, x, log(y))"),
        ("max(1, max(2, abs(-x)))", "max(abs(x), 2)"),
        ("0 * log(x)", "0 * log(x)"),
        ("x / x", "x / x"),
        ("1 / 0", "1 / 0"),
        ("if(1 / x > 0, y, y)", "if(1 / x > 0, y, y)"),
        ("x^(y - y + 2)", "x^(y - y + 2)"),
        ("sum(0 * v + 1)", "sum(0 * v + 1)"),
        ("grad(v + 0)", "grad(v + 0)"),
    ],
)
def test_normal_forms(text, normal):
    assert show(normalize(parse_expr(text), ())) == normal


def test_a_factor_of_one_stays_where_it_converts_a_unit():
    assert show(normalize(parse_expr("x * 1 + y / 1"), {"x"})) == "1 * x + y"


def test_equal_parts_are_shared():
    left, right = normalize(parse_expr("exp(x + y) / (y + x)")).args
    assert left.args[0] is right


def test_the_fingerprint_is_the_same_in_every_process():
    script = (
        "from autoaxiom.language.normal import fingerprint; from autoaxiom.language.parser import parse_law;"
        "print(fingerprint(parse_law('v = 1 + 1; u = max(b, a) * 2')))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    other = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert other.stdout.strip() == fingerprint(parse_law("u = 2 * max(a, b); v = 2"))
    assert fingerprint(parse_law("u = a - b")) != fingerprint(parse_law("u = b - a"))


@functools.cache
def forest_distance(a, b):
    """The definition, by recursion on the rightmost roots."""
    if not a or not b:
        return sum(tree.size for tree in a + b)
    x, y = a[-1], b[-1]
    relabel = (x.op, x.name, x.value) != (y.op, y.name, y.value)
    return min(
        forest_distance(a[:-1] + x.args, b) + 1,
        forest_distance(a, b[:-1] + y.args) + 1,
        forest_distance(a[:-1], b[:-1]) + forest_distance(x.args, y.args) + relabel,
    )


def test_tree_distance_meets_its_definition():
    assert tree_distance(parse_expr("x + 1"), parse_expr("clamp(x + 2, 0, 5)")) == 4
    rng = random.Random(3)
    for _ in range(200):
        a, b = (random_expr(rng, size=rng.randint(1, 12)) for _ in range(2))
        assert tree_distance(a, b) == forest_distance((a,), (b,))
