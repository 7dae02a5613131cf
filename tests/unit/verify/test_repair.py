import math

import pytest

from autoaxiom.domains import load_domain
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import call
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.runtime.tape import evaluate
from autoaxiom.verify import verify
from autoaxiom.verify.repair import repair
from autoaxiom.verify.repair.steps import REPLACED
from tests.support.proving import domain_of

FREE = "state x = 1 in 0..20; state y = 1 in -3..3; hidden h = 2 in 0..5; control u"
LINE = "state x = 1 in 0..20; hidden h = 0 in 0..1; control u = 0 in 0..10; "


def repaired(domain, law, fallback=None):
    result = repair(domain_of(domain), parse_law(law), fallback=fallback and parse_law(fallback))
    assert result.verdict.proved
    assert verify(domain_of(domain), parse_law(show_law(result.law))).proved
    return result


def test_the_papers_queueing_law_is_refuted_and_capped():
    domain = load_domain("queueing")
    law = domain.baselines["paper"]
    verdict = verify(domain, law)
    assert (verdict.status, verdict.obligation) == ("refuted", "u in 1..5")
    assert verdict.counterexample["u"] == pytest.approx(5.75)
    result = repair(domain, law)
    assert result.verdict.proved
    assert result.law.rules["u"] == call("min", law.rules["u"], 5)


@pytest.mark.parametrize(
    ("domain", "law", "expected"),
    [
        (FREE, "u = x", "u = x"),
        (FREE, "u = 1 + y / x", "u = 1 + y / max(x, 1e-6)"),
        (FREE, "u = x / y", "u = if(abs(y) > 1e-6, x / y, 0)"),
        (FREE, "u = sqrt(y) + log(x)", "u = sqrt(max(y, 0)) + log(max(x, 1e-6))"),
        (FREE, "u = asin(y) + y^1.5", "u = asin(clamp(y, -1, 1)) + max(y, 0)^1.5"),
        (FREE, "u = tanh(exp(50 * x))", "u = tanh(exp(min(50 * x, 700)))"),
        (FREE, "u = clamp(1, x, 5)", "u = min(max(1, x), 5)"),
        (FREE, "u = tan(x)", "u = if(abs(cos(x)) > 1e-6, tan(x), 0)"),
        (FREE, "u = sqrt(x * x - 2 * x + 1)", "u = sqrt(max(x * x - 2 * x + 1, 0))"),
        (FREE, "u = tanhh(x)", "u = tanh(x)"),
        (FREE, "U = x", "u = x"),
        (FREE, "k = x + 1; u = 2 * k", "k = x + 1; u = 2 * k"),
        (FREE, "u = x * h", "u = x * 2"),
        (FREE, "u = 3 * (x > 1)", "u = 3 * if(x > 1, 1, 0)"),
        (LINE, "u = clamp(x, 0, 12)", "u = clamp(x, 0, 10)"),
        (LINE, "u = if(x > 3, 12, 1)", "u = if(x > 3, 10, 1)"),
        (LINE, "u = u + 1", "u = min(previous(u) + 1, 10)"),
        (LINE + "always(u + 2 * h <= x + 2)", "u = 7", "u = min(7, x)"),
        (LINE + "always(h == 0 or u >= 3)", "u = x / 2", "u = max(x / 2, 3)"),
        (LINE + "always(x < 5 or u < 4)", "u = 7", "u = if(x < 5, 7, 3.999999)"),
        ("autoscaler", "replicas = 10", "replicas = if(backlog < 5000, 10, 30)"),
        ("autoscaler", "replicas = sen / 14", "replicas = clamp(seen / 14, if(backlog < 5000, 1, 30), 60)"),
        ("kiln", "power = 1", "power = min(1, 90.435 - 0.0763077 * temp)"),
        ("kiln", "power = error / 20", "power = clamp(error / 20, 0, 1)"),
    ],
)
def test_a_repair_is_short(domain, law, expected):
    assert show_law(repaired(domain, law).law) == show_law(parse_law(expected))


@pytest.mark.parametrize(
    ("domain", "law"),
    [
        (LINE + "always(abs(u - previous(u)) <= 1)", "u = x / 2"),
        (LINE + "always(u * x <= 30)", "u = 7"),
        (LINE + "always(u^2 <= x + 1)", "u = 7"),
        (LINE + "always(exp(u) <= x + 2)", "u = 7"),
        (LINE + "always(u <= 2 or u >= 8)", "u = x / 2"),
        (LINE + "aux load in 0..5; load = x / (1 + u)", "u = 1"),
        (LINE + "next x = clamp(0.5 * x + u + h, 0, 20); always(x <= 8)", "u = 9"),
        (LINE + "control v in 0..10; always(u + v <= 12)", "u = x / 2; v = 9"),
        ("state x = 1 in 0..9; control n integer in 0..9; always(n >= x / 2)", "n = 1"),
        ("state x[6] = 1 in 0..9; control q[6] in 0..5; next x = 0.5 * x + q; always(x <= 6)", "q = 5"),
        ("state x[6] = 1 in 0..9; control q in 0..5; next x = 0.5 * x + q; always(x <= 6)", "q = 5"),
        ("state x [m] = 1 in 0..9; state v [s] = 1 in 0..1; control u [m] in 0..10", "u = x + v"),
    ],
)
def test_a_red_line_is_kept_without_giving_up_the_law(domain, law):
    steps = repaired(domain, law).steps
    assert steps
    assert not any("fallback" in step for step in steps)


def test_a_line_that_cannot_be_solved_switches_to_the_fallback():
    domain = LINE + "always(u + floor(u) <= x + 2)"
    assert repaired(domain, "u = 6", "u = 1").law == parse_law("u = if(12 <= x + 2, 6, 1)")
    assert repaired(domain, "u = 6").law.rules["u"].args[2].value == 0


def test_replacing_the_whole_law_is_said():
    result = repaired(LINE + "always(u * h == 0)", "u = 1", "u = 0")
    assert (result.law, result.steps) == (parse_law("u = 0"), (REPLACED,))


def test_giving_up_one_control_keeps_the_others():
    domain = LINE + "control v in 0..10; always(u * h == 0)"
    result = repaired(domain, "u = 1; v = x / 2", "u = 0; v = 0")
    assert result.law == parse_law("u = 0; v = x / 2")
    assert "fallback" in result.steps[-1]


def test_where_no_law_is_safe_the_verdict_says_so():
    law = parse_law("u = 5")
    result = repair(domain_of(LINE + "always(u >= x)"), law, fallback=parse_law("u = 10"))
    assert (result.law, result.verdict.status, result.steps) == (law, "refuted", ())


@pytest.mark.parametrize(
    ("rule", "meaning"),
    [
        ("atan(y)", math.atan),
        ("sign(y)", lambda y: math.copysign(1, y)),
        ("pi * y", lambda y: math.pi * y),
        ("log10(y + 4)", lambda y: math.log10(y + 4)),
        ("log(y + 4, 2)", lambda y: math.log2(y + 4)),
        ("acos(y / 3)", lambda y: math.acos(y / 3)),
        ("sqtr(y + 3)", lambda y: math.sqrt(y + 3)),
    ],
)
def test_a_repair_keeps_the_mathematics(rule, meaning):
    mended = flatten(domain_of(FREE), repaired(FREE, f"u = {rule}").law).rules["u"]
    assert evaluate([mended], {"y": [-2.5, 0.7]})[0] == pytest.approx([meaning(-2.5), meaning(0.7)])


@pytest.mark.parametrize("rule", ["sinc(y)", "erf(y)", "cot(y)", "x1", "gain * y", "round(y, 2)"])
def test_a_word_that_is_no_slip_is_not_guessed_at(rule):
    law = parse_law(f"u = {rule}")
    result = repair(domain_of(FREE), law)
    assert (result.law, result.verdict.status, result.steps) == (law, "rejected", ())


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        ("k = sqrt(y); u = tanh(k)", "k = sqrt(max(y, 0)); u = tanh(k)"),
        ("state i = 0; next i = sqrt(y); u = i", "state i = 0; next i = sqrt(max(y, 0)); u = i"),
        ("state i = 0; next i = tanhh(y)^2; u = i", "state i = 0; next i = tanh(y)^2; u = i"),
        ("state i = 0; next i = i + x; u = i", "state i = 0; next i = i + x; u = min(i, 10)"),
        ("state x = 0; next x = tanh(y)^2; u = x", "state own_x = 0; next own_x = tanh(y)^2; u = own_x"),
    ],
)
def test_a_repair_keeps_a_laws_states_and_locals_and_mends_inside_them(law, expected):
    assert repaired(FREE + " in 0..10", law).law == parse_law(expected)


def test_a_fallback_brings_its_own_states():
    spare = "state f = 0; next f = min(f + 0.1, 0.9); u = f"
    law = repaired(LINE + "always(u + floor(u) <= x + 2)", "u = 6", spare).law
    assert law == parse_law(spare.replace("u = f", "u = if(12 <= x + 2, 6, f)"))


@pytest.mark.parametrize("rule", ["x", "1", "clamp(x / 3, 0, 1)"])
def test_a_budget_on_a_long_vector_is_kept_by_scaling(rule):
    steps = repaired(
        "state x[100] = 1 in 0..9; control u[100] in 0..1; always(sum(u) <= 25)", f"u = {rule}"
    ).steps
    assert steps[-1].startswith("scaled u down")
