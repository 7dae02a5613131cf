"""The prover's parts, fuzzed against the evaluator, exact arithmetic and another solver."""

import math
import random
from fractions import Fraction
from itertools import product

import mpmath
import numpy as np
import pytest

from autoaxiom.errors import InputError
from autoaxiom.export.smtlib import export_obligations
from autoaxiom.language.domain import DISTRIBUTIONS
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import call, const, sym
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_law
from autoaxiom.runtime.tape import evaluate
from autoaxiom.runtime.trace import SUPPORTS
from autoaxiom.verify import closed_loop, verify
from autoaxiom.verify.arithmetic import DOUBLES, REALS
from autoaxiom.verify.closed_loop import Input
from autoaxiom.verify.falsify.runs import PROPOSALS
from autoaxiom.verify.intervals import RULES
from autoaxiom.verify.logic import BRANCHING
from autoaxiom.verify.repair import repair
from autoaxiom.verify.repair.definedness import defined_forms
from autoaxiom.verify.scope import Scope
from autoaxiom.verify.smt import solver
from autoaxiom.verify.smt.curves import SLOPES
from autoaxiom.verify.smt.encoding import DOMAINS, Encoding
from autoaxiom.verify.smt.rounding import RoundedEncoding
from autoaxiom.verify.smt.terms import number
from benchmarks import closed_loops
from benchmarks.proofs import contradicted, dense, domains, random_expr, random_law, replays, sample_inputs
from tests.support.proving import cvc5_says, domain_of

ENDS = [0, 1, -1, 0.1, 0.5, 2, -3.7, 20, 710, -800, 1e12, -1e12, 1e-200, 5e-324, 1e300, math.pi / 2]


def test_every_operator_has_an_interval_and_an_encoding():
    encoded = {name for name, op in OPERATORS.items() if op.term or op.equation or op.facts}
    assert {*RULES, *BRANCHING} == set(OPERATORS) == encoded | set(SLOPES) == set(DOMAINS)


def test_every_distribution_has_a_support_and_a_way_to_be_drawn():
    assert set(DISTRIBUTIONS) == set(SUPPORTS) == set(PROPOSALS)
    assert set(DISTRIBUTIONS) - {"uniform"} == set(closed_loop.SUPPORTS) == set(closed_loop.DEGENERATE)


@pytest.mark.parametrize("op", [op for op, operator in OPERATORS.items() if set(operator.takes) == {"real"}])
def test_an_operator_is_defined_wherever_the_encoding_says_so_and_has_a_repair_if_not_everywhere(op):
    names = "xyz"[: len(OPERATORS[op].takes)]
    node, points = (
        call(op, *map(sym, names)),
        np.array([*product([-2.0, -1.0, 0.0, 0.5, 2.0], repeat=len(names))]),
    )
    faults = points[np.isnan(evaluate([node], dict(zip(names, points.T, strict=True)))[0])]
    cases = tuple(DOMAINS[op].format(*(number(Fraction(x)) for x in point)) for point in faults)
    assert not cases or {answer.status for answer in solver.solve_each("", cases, 10**6)} == {"unsat"}
    spans = [(-2.0, 2.0)] * len(names)
    assert DOMAINS[op] == "true" or next(defined_forms(node, spans, spans)) != const(0)


def test_intervals_contain_the_evaluators_values():
    rng, points = random.Random(0), np.random.default_rng(0)
    for _ in range(1500):
        expr = random_expr(rng, ["x", "y"], rng.randint(2, 14))
        box = {name: tuple(sorted(float(rng.choice(ENDS)) for _ in "ab")) for name in "xy"}
        (values,) = evaluate([expr], {name: dense(points, *span, 100) for name, span in box.items()})
        defined = values[~np.isnan(values)]
        for numbers in (REALS, DOUBLES):
            low, high, suspect = Scope(box, numbers).enclose(expr)
            assert ((low <= defined) & (defined <= high)).all(), (expr, box)
        assert suspect or len(defined) == len(values), (expr, box)


@pytest.mark.parametrize("op", ["+", "-", "*", "/", "sqrt", *SLOPES])
def test_real_intervals_contain_the_exact_value_of_decimals(op):
    rng = random.Random(op)
    function = {"sigmoid": mpmath.sigmoid, "^": mpmath.power}.get(op) or getattr(mpmath, op, None)
    for _ in range(200):
        args = [
            round(rng.uniform(-30, 30) / rng.choice([1, 30]), rng.randint(0, 4)) for _ in OPERATORS[op].takes
        ]
        low, high, suspect = Scope({}, REALS).enclose(call(op, *args))
        if suspect is None:
            with mpmath.workdps(80):
                exact = (function or OPERATORS[op].meaning)(*(mpmath.mpf(repr(arg)) for arg in args))
                slack = abs(exact) * mpmath.mpf("1e-70")
                assert mpmath.mpf(repr(low)) - slack <= exact <= mpmath.mpf(repr(high)) + slack, args


@pytest.mark.parametrize("kind", [Encoding, RoundedEncoding])
@pytest.mark.parametrize("op", [name for name, op in OPERATORS.items() if not op.term])
def test_an_encoding_admits_the_true_value_however_it_is_refined(op, kind):
    rng, x = random.Random(op), sym("x")
    expr = call(op, x, *[const(1.5)] * (len(OPERATORS[op].takes) - 1))
    low, high = (-1.0, 1.0) if op == "asin" else (0.0 if op in ("log", "sqrt", "^") else -4.0, 4.0)
    encoding = kind(
        Scope({"x": (low, high)}, REALS if kind is Encoding else DOUBLES), {"x": Input(low, high)}
    )
    encoding.add(expr)
    for curve in encoding.curves * 3:
        encoding.refine({curve.argument: rng.uniform(low, high), curve.value: 1e9})
    for point in (0.5, high, rng.uniform(low, high), rng.uniform(low, high)):
        value, error = Fraction(evaluate([expr], {"x": point})[0, 0]), Fraction(1, 10**11)
        pinned = [
            f"(assert (= {encoding.variables['x']} {number(Fraction(point))}))",
            f"(assert {encoding.defined[expr]})",
            f"(assert (<= {number(value - error)} {encoding.value[expr]} {number(value + error)}))",
        ]
        assert solver.solve("\n".join(encoding.lines + encoding.wholeness + pinned), 10**6).status == "sat"


@pytest.mark.parametrize("domain", domains(), ids=lambda domain: domain.name)
def test_sampling_never_contradicts_a_proof_and_counterexamples_replay(domain):
    rng, inputs = random.Random(1), sample_inputs(flatten(domain, domain.law), 2000)
    seen = set()
    for _ in range(60):
        law = random_law(rng, domain, 16)
        verdict = verify(domain, law, effort=0)
        seen.add(verdict.status)
        assert verdict == verify(domain, law, effort=0)
        assert verdict.status != "refuted" or replays(flatten(domain, law), verdict, inputs)
        result = repair(domain, law, effort=0)
        assert result.verdict.proved
        assert result.law == law or not verdict.proved
        assert not contradicted(flatten(domain, result.law), result.verdict, inputs)
    assert {"proved", "refuted"} <= seen


def test_no_simulation_of_a_random_domain_contradicts_a_proof():
    rng = random.Random(0)
    notes = [note for _ in range(10) for note in closed_loops.trial(rng)[0]]
    assert "false proof" not in notes
    assert {"repaired", "caught by simulation"} <= set(notes)


@pytest.mark.parametrize(
    ("domain", "law", "answer"),
    [
        ("kiln", "power = if(temp < 1100, 1, 0)", "unsat"),
        ("kiln", "power = 1", "sat"),
        ("autoscaler", "replicas = clamp(seen / 14, if(backlog < 5000, 1, 30), 60)", "unsat"),
        ("autoscaler", "replicas = clamp(seen / 14, 1, 60)", "sat"),
        ("autoscaler", "replicas = clamp(seen / backlog, 30, 60)", "sat"),
        ("state x = 1 in 0..20; control u in 0..0.37", "u = x * exp(-x)", "unsat"),
        ("state x = 1 in 0..20; control u in 0..0.36", "u = x * exp(-x)", "sat"),
        ("state div = 1 in 0..20; control n integer in 0..3", "n = if(div > 1, log(div), 0)", "unsat"),
        ("state x = uniform(0, 21) in 0..20; control u in 0..1", "u = 0", "sat"),
    ],
)
def test_another_solver_checks_the_exported_obligations(domain, law, answer):
    assert cvc5_says(export_obligations(domain_of(domain), parse_law(law))) == [answer]


def test_a_rejected_law_has_no_obligations_to_export():
    with pytest.raises(InputError, match="unknown symbol"):
        export_obligations(domain_of("kiln"), parse_law("power = tmp"))
