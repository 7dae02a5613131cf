"""What a verdict promises, rule by rule."""

import json
import math
from dataclasses import replace

import pytest

from autoaxiom.language.parser import parse_law
from autoaxiom.verify import verify
from tests.support.proving import domain_of, verdict_of

FREE = "state x = 1 in 0..20; state y = 1 in -3..3; control u"
UNIT = "state x = 1 in 0..20; control u in 0..1"


@pytest.mark.parametrize(
    ("rule", "path", "words"),
    [
        ("1 / x", (), "divides by zero"),
        ("clamp(1 / (x - 3.3), 0, 1)", (0,), "divides by zero"),
        ("tanh(1 / y)", (0,), "divides by zero"),
        ("0 * log(x)", (1,), "log of 0"),
        ("sqrt(y)", (), "sqrt of -3"),
        ("asin(y)", (), "asin of"),
        ("tanh(y^0.5)", (0,), "not a constant whole number"),
        ("y^round(x / 20)", (), "not a constant whole number"),
        ("x^-1", (), "divides by zero"),
        ("clamp(1, x, 5)", (), "crossed bounds"),
        ("exp(40 * x) / exp(40 * x)", (0,), "overflows"),
        ("0 * (x * 1e200)^2", (1,), "overflows"),
        ("log(1 - tanh(x))", (), "log of 0"),
        ("if(x > 1, 1, log(x))", (2,), "log of 0"),
        ("if(log(x) > 0 and x > 0, 1, 0)", (0, 0, 0), "log of 0"),
        ("if(x > 0, tanh(1 / x), 0)", (1, 0), "overflows"),
        ("tanh(1 / (x - 7.123456789)^2)", (0,), "divides by zero"),
    ],
)
def test_a_fault_is_refuted_where_it_arises(rule, path, words):
    verdict = verdict_of(FREE, f"u = {rule}")
    assert (verdict.status, verdict.obligation, verdict.path) == ("refuted", "u is defined", path)
    assert verdict.pointer == "/u" + "".join(f"/args/{index}" for index in path)
    assert words in verdict.message


@pytest.mark.parametrize(
    "rule",
    [
        "if(x > 0, log(x), 0)",
        "if(x > y, log(x - y), 0)",
        "if(x > 0 and log(x) > 1, 1, 0)",
        "if(x == 0 or log(x) > 1, 1, 0)",
        "piecewise { x < 1: 0, x < 30: log(x), else: 1 / 0 }",
        "if(x != 5, 1 / (x - 5), 0)",
        "if(abs(y) > 0.01, x / y, 0)",
        "y^3 + y^(4 / 2) + x^0 + x^x",
        "clamp(x, y, y + 1)",
        "sqrt(x - min(x, y))",
        "sqrt(1 - sin(x)^2) + asin(y / (1 + abs(y)))",
        "log(1 - tanh(x / 2))",
        "1 / (2 - atan(x / (1 + y^2)))",
        "sqrt(1 - 0.05 * x)",
        "1 / (x * x - 2 * x + 2)",
        "1 / (floor(x) - 2.5)",
        "1 / if(y > 0, 1, -1)",
    ],
)
def test_only_what_is_evaluated_must_be_defined(rule):
    assert verdict_of(FREE, f"u = {rule}").status == "proved"


def test_a_symbol_may_have_the_name_of_a_function():
    domain = "state atan = 1 in 0..1; state pi = 1 in 0..1; control u in 0..2"
    assert verdict_of(domain, "u = atan(atan) + pi").status == "proved"
    assert verdict_of(domain, "u = atan + 2 * pi").status == "refuted"


@pytest.mark.parametrize("rule", ["sqrt(x * x - 2 * x + 1)", "1 / ((x + 1e-17) - x)", "log(exp(-50 * x))"])
def test_a_law_that_rounding_can_make_undefined_is_not_proved(rule):
    assert verdict_of(FREE, f"u = {rule}").status in ("refuted", "unknown")


@pytest.mark.parametrize(
    ("rule", "pole"),
    [("1 / (x * x - 2)", math.sqrt(2)), ("1 / abs(x * x - 2)^2", math.sqrt(2)), ("tan(x / 10)", 5 * math.pi)],
)
def test_a_pole_that_no_double_hits_is_a_pair_of_points(rule, pole):
    verdict = verdict_of(UNIT, f"u = clamp({rule}, 0, 1)")
    low, high = sorted((verdict.counterexample["x"], verdict.across["x"]))
    assert verdict.status == "refuted"
    assert high == math.nextafter(low, math.inf)
    assert low == pytest.approx(pole, rel=1e-14)


@pytest.mark.parametrize(
    ("bounds", "rule", "status"),
    [
        ("0..0.37", "x * exp(-x)", "proved"),
        ("0..0.3678", "x * exp(-x)", "refuted"),
        ("1..1", "x - x + 1", "proved"),
        ("0..2", "0.1 * x", "proved"),
        ("0..20", "x / 3 * 3", "proved"),
        ("0..1", "sin(x)^2 + cos(x)^2", "proved"),
        ("0..1", "x / (1 + x)", "proved"),
        ("0..100", "x * (20 - x)", "proved"),
        ("0..99.999999", "x * (20 - x)", "refuted"),
        ("0..5", "5.000000000001", "refuted"),
        ("0..1", "2 * exp(-((x - 3.3) / 0.0001)^2)", "refuted"),
        ("0..1", "if(abs(x - 7.31) < 0.00005, 2, 0)", "refuted"),
        ("0..1", "if(x == 7.31, 2, 0)", "refuted"),
        ("0..1", "0^0", "proved"),
        ("0..1", "if(abs(x - 7.3) < 0.0001, ((x + 1e17) - 1e17) - x, 0)", "refuted"),
        ("0..1", "if(abs(x - 7.3) < 0.0001 and x + 1e17 == 1e17, 5, 0)", "refuted"),
    ],
)
def test_a_controls_range_is_proved_over_the_reals(bounds, rule, status):
    assert verdict_of(f"state x = 1 in 0..20; control u in {bounds}", f"u = {rule}").status == status


def test_a_sensor_with_a_rule_is_an_obligation_and_one_without_is_an_assumption():
    ruled = verdict_of(f"{UNIT}; aux a in 0..10; a = x * u", "u = 1")
    assert (ruled.status, ruled.obligation) == ("refuted", "a in 0..10")
    assert verdict_of(f"{UNIT}; aux a in 0..10; a = x * u", "u = 0.5").proved
    supplied = verdict_of(f"{UNIT}; aux a in 0..10", "u = a / 10")
    assert supplied.proved
    assert "a in 0..10" in supplied.assumptions


@pytest.mark.parametrize("name", ["t", "z"])
def test_time_and_a_symbol_without_a_range_reach_1e12(name):
    domain = "state z = 0; control u in -1..1"
    assert verdict_of(domain, f"u = {name} / 1e12").proved
    assert abs(verdict_of(domain, f"u = {name} / 0.99e12").counterexample[name]) > 0.99e12
    assert verdict_of(domain, f"u = 0 * sqrt({name})").proved == (name == "t")


def test_the_verdict_lists_what_it_assumed_and_what_is_only_monitored():
    document = json.loads(json.dumps(verdict_of("kiln", "power = 0").to_json(), allow_nan=False))
    assert document["assumptions"] == [
        "gain in 11..13",
        "loss in 0.008..0.012",
        "temp in 280..1180",
        "draught takes any value in the whole support of uniform(-2, 2)",
        "t in 0..1e12",
    ]
    assert (document["verdict"], document["monitored"]) == ("proved", ["eventually(temp > 1090)"])
    assert {"tier", "obligation", "counterexample", "pointer", "seconds"} <= set(document)


@pytest.mark.parametrize(
    ("draw", "status"),
    [
        ("uniform(-1, 1)", "proved"),
        ("uniform(-1, 1.001)", "refuted"),
        ("uniform(0, x / 20)", "proved"),
        ("bernoulli(0.5)", "proved"),
        ("normal(0, 1e-9)", "refuted"),
        ("normal(1, 0)", "proved"),
        ("poisson(0.001)", "refuted"),
        ("exponential(1000)", "refuted"),
    ],
)
def test_next_holds_for_a_draws_whole_support(draw, status):
    assert verdict_of(f"{UNIT}; w ~ {draw}; next x = u + w; always(next(x) <= 2)", "u = 1").status == status


def test_a_normal_has_no_bound_at_all():
    assert not verdict_of(f"{UNIT}; w ~ normal(0, 1); next x = w; always(next(x) <= 1e15)", "u = 1").proved


HEATER = (
    "param gain = 12 in 11..13; state temp = 293 in 280..1180; aux room_left in 0..900;"
    "control power in 0..1; room_left = 1180 - temp; next temp = temp + gain * power - 2;"
)


@pytest.mark.parametrize(
    "line",
    ["temp <= 1180", "room_left >= 0", "temp <= 1180 and power <= 1", "not (temp > 1180 or power > 1)"],
)
def test_an_invariant_never_follows_from_the_assumed_range(line):
    verdict = verdict_of(f"{HEATER} always({line})", "power = 1")
    assert verdict.status == "refuted"
    assert verdict.counterexample["temp"] <= 1180 < verdict.counterexample["next(temp)"]
    assert verdict_of(f"{HEATER} always({line})", "power = if(temp < 1100, 1, 0)").proved


def test_invariants_hold_at_the_start_and_lean_on_each_other():
    pair = (
        "state a = {} in 0..9; state b = 0 in 0..9; control u in 0..1; next a = b; next b = a; always(a <= 5)"
    )
    assert verdict_of(pair.format(0) + "; always(b <= 5)", "u = 0").proved
    assert "b <= 0" in verdict_of(pair.format(0), "u = 0").invariant
    assert (
        verdict_of(pair.format(6) + "; always(b <= 5)", "u = 0").obligation == "always(a <= 5) at the start"
    )


@pytest.mark.parametrize(
    ("initial", "status"),
    [("uniform(0, 9)", "proved"), ("uniform(0, 10)", "refuted"), ("normal(4, 1)", "refuted")],
)
def test_a_random_initial_state_must_meet_the_assumptions(initial, status):
    assert verdict_of(f"state x = {initial} in 0..9; control u in 0..9", "u = x").status == status


def test_assumptions_that_nothing_meets_prove_nothing():
    domain = domain_of(UNIT)
    empty = replace(domain, symbols={**domain.symbols, "x": replace(domain.symbols["x"], bounds=(2.0, 1.0))})
    assert verify(empty, parse_law("u = 7")).status == "rejected"
    assert verdict_of(f"{UNIT}; always(x < 1); always(x > 2)", "u = 0").status == "refuted"


def test_a_law_does_not_know_a_ranged_param():
    law = "power = clamp((1182 - temp) / {}, 0, 1)"
    verdict = verdict_of(f"{HEATER} always(next(temp) <= 1180)", law.format("gain"))
    assert verdict.status == "refuted"
    assert verdict.counterexample["gain"] > 12
    assert verdict_of(f"{HEATER} always(next(temp) <= 1180)", law.format(13)).proved
    # The law itself reads the stated value, so the rest of the range is no pole.
    assert verdict_of(HEATER, "power = 1 / (gain - 11)").proved


def test_a_state_that_the_plant_supplies_is_not_taken_for_constant():
    domain = domain_of(f"{UNIT}; always(x <= 20)")
    assert verify(domain, parse_law("u = 0")).proved
    assert not verify(replace(domain, plant="outside"), parse_law("u = 0")).proved


def test_rounding_an_integer_control_is_inside_the_proof():
    domain = "state x = 1 in 0..20; control n integer = 1 in 1..5; always(x < 10 or n >= 3)"
    assert verdict_of(domain, "n = 2.6").proved
    assert verdict_of(domain, "n = 5.4").proved
    assert verdict_of(domain, "n = 2.5").counterexample["n"] == 2


def test_previous_bounds_flapping():
    domain = "state x = 1 in 0..20; control n integer = 1 in 1..9; always(abs(n - previous(n)) <= 2)"
    assert verdict_of(domain, "n = clamp(clamp(x, 1, 9), previous(n) - 2, previous(n) + 2)").proved
    point = verdict_of(domain, "n = clamp(x, 1, 9)").counterexample
    assert abs(point["n"] - point["previous(n)"]) > 2


def test_a_field_of_fifty_elements():
    rod = (
        "state T[50] = 20 in 0..200; control q[50] in 0..5;"
        "next T = T + 0.2 * laplacian(T) + q; always(max(T) <= 100)"
    )
    assert verdict_of(rod, "q = clamp(0.6 * (100 - T), 0, 5)").proved
    assert verdict_of(rod, "q = clamp(0.7 * (101 - T), 0, 5)").status == "refuted"
    assert verdict_of(rod, "q = tanh(sd(T) / mean(T))").path == (0,)


def test_tier_one_rejects_before_any_proof():
    verdict = verdict_of("autoscaler", "replicas = 30 + burst")
    assert (verdict.status, verdict.tier, verdict.pointer) == ("rejected", 1, "/replicas/args/1")


def test_a_baseline_with_its_own_state_gets_a_verdict():
    domain = domain_of(f"{UNIT}; baseline pi {{; state i = 0; next i = i + x; u = clamp(i, 0, 1); }}")
    verdict = verify(domain, domain.baselines["pi"], baseline=True)
    assert verdict.proved
    assert verdict.rests_on == ()


def test_a_fault_is_not_blamed_on_another_control_that_guards_the_same_term():
    verdict = verdict_of("state y = 1 in 0..3; control a; control b", "a = if(y > 1, 1 / y, 0); b = 1 / y")
    assert (verdict.status, verdict.pointer) == ("refuted", "/b")
