import itertools
import math
import random

import numpy as np
import pytest

from autoaxiom.language.ir import call, const, substitute, sym
from autoaxiom.language.operators import OPERATORS, apply, constant_value
from autoaxiom.language.parser import parse_expr
from autoaxiom.runtime import dispatching
from autoaxiom.runtime.machine import OPCODES, execute
from autoaxiom.runtime.tape import Tape, evaluate
from tests.support.expressions import random_expr

POINTS = {
    "real": [0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2, 3, 1e-310, 709, 711, -750, 1e308, -1e308],
    "bool": [0, 1],
}


def test_the_machine_misses_no_operator():
    assert OPCODES.keys() >= OPERATORS.keys()


@pytest.mark.parametrize("op", OPERATORS)
def test_each_operator_means_what_the_language_says(op):
    rows = list(itertools.product(*(POINTS[kind] for kind in OPERATORS[op].takes)))
    names = "abc"[: len(rows[0])]
    (found,) = evaluate([call(op, *map(sym, names))], dict(zip(names, zip(*rows, strict=True), strict=True)))
    expected = [math.nan if op == "^" and row[0] < 0 else apply(op, *map(float, row)) for row in rows]
    np.testing.assert_allclose(found, expected, rtol=1e-15)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, -1, -2, 0.5])
def test_constant_powers(exponent):
    (found,) = evaluate([sym("x") ** exponent], {"x": POINTS["real"]})
    np.testing.assert_allclose(found, [apply("^", x, exponent) for x in POINTS["real"]], rtol=1e-15)


@pytest.mark.parametrize("op", [op for op in OPERATORS if op not in ("if", "and", "or")])
def test_a_fault_passes_through(op):
    names = "abc"[: len(OPERATORS[op].takes)]
    for faulty, bad in itertools.product(names, (math.nan, math.inf)):
        inputs = {name: [0, 1] for name in names} | {faulty: bad}
        assert np.isnan(evaluate([call(op, *map(sym, names))], inputs)).all()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("if(x > 0, log(x), 7)", 7),
        ("if(x == 0 or 1 / x > 1, 7, 8)", 7),
        ("if(x != 0 and 1 / x > 1, 7, 8)", 8),
        ("x^0", 1),
        ("if(1 / x > 1 or x == 0, 7, 7)", math.nan),
        ("0 * (1 / x)", math.nan),
        ("clamp(1 / x, 0, 1)", math.nan),
        ("tanh(exp(x + 1000))", math.nan),
        ("clamp(x, 1, 0)", math.nan),
        ("(x - 1)^(x + 2)", math.nan),
        ("log(x)^0", math.nan),
    ],
)
def test_only_the_branch_taken_must_be_defined(text, expected):
    np.testing.assert_equal(evaluate([parse_expr(text)], {"x": 0}).item(), expected)


def test_random_expressions_agree_with_the_scalar_meaning():
    rng = random.Random(5)
    operators = [op for op in OPERATORS if op != "^"]
    for _ in range(500):
        expr = random_expr(rng, ("x",), 20, operators=operators)
        points = [0, 1, rng.uniform(-3, 3)]
        expected = [constant_value(substitute(expr, {"x": const(x)})) for x in points]
        np.testing.assert_allclose(evaluate([expr], {"x": points})[0], expected, rtol=1e-12)


def test_shared_parts_run_once_and_on_the_lanes_asked_for():
    tape = Tape()
    out = tape.emit(parse_expr("exp(x) + exp(x)"))
    code, registers = tape.cut(), tape.registers(3)
    registers[tape.register_of[sym("x")]] = 0
    execute(code, registers, 2)
    assert len(code) == 2
    np.testing.assert_equal(registers[out], [2, 2, math.nan])


def test_a_kernels_cache_key_follows_its_callees(tmp_path, monkeypatch):
    monkeypatch.setattr(dispatching, "_ROOT", tmp_path)
    (tmp_path / "autoaxiom").mkdir()
    caller = tmp_path / "caller.py"
    caller.write_text("from autoaxiom.callee import f\n")
    keys = set()
    for body in ("f = 1", "f = 2"):
        (tmp_path / "autoaxiom" / "callee.py").write_text(body)
        dispatching.source_key.cache_clear()
        keys.add(dispatching.source_key(caller))
    assert len(keys) == 2
