"""`proved` is about every run from the start, and `refuted` shows one that crosses."""

import json
from dataclasses import replace
from functools import cache

import pytest

from autoaxiom.errors import InputError
from autoaxiom.export import export_law
from autoaxiom.export.smtlib import export_finding
from autoaxiom.language.parser import parse_expr, parse_law
from autoaxiom.simulate.replay import replay
from autoaxiom.simulate.simulator import Simulator
from autoaxiom.system.saved import trace_in
from autoaxiom.verify import verify
from autoaxiom.verify.prover import examine
from tests.support.proving import LOOPS, cvc5_says, domain_of, loop_of, verdict_of


def named(*patterns):
    return sorted(path.stem for pattern in patterns for path in LOOPS.glob(f"{pattern}.axiom"))


@cache
def finding(name):
    return examine(loop_of(name), loop_of(name).law)


@pytest.mark.parametrize("name", named("*.safe", "*.hinted"))
def test_a_safe_loop_is_proved_on_nothing(name):
    verdict, domain = finding(name).verdict, loop_of(name)
    assert (verdict.status, verdict.rests_on, verdict.overran) == ("proved", (), False)
    watched = replace(domain, always=tuple(map(parse_expr, verdict.invariant)))
    assert Simulator(watched).run(domain.law, range(8)).failure is None


@pytest.mark.parametrize("name", ["car.safe", "counters.safe", "filter.safe", "inventory.safe", "tanks.safe"])
def test_another_solver_confirms_the_proof_and_needs_its_invariant(name):
    domain, found = loop_of(name), finding(name)
    assert cvc5_says(export_finding(domain, domain.law, found)) == ["unsat"]
    assert cvc5_says(export_finding(domain, domain.law, replace(found, proof=None))) == ["sat"]


@pytest.mark.parametrize("name", named("*.unsafe", "doubles-*"))
def test_an_unsafe_loop_is_refuted_by_a_run_that_replays(name):
    verdict, domain = finding(name).verdict, loop_of(name)
    assert verdict.status == "refuted"
    saved = json.loads(json.dumps(verdict.to_json(), allow_nan=False))
    outcome, step = replay(domain, domain.law, trace_in(saved))
    assert (outcome.failure.kind, step) == ("red_line", verdict.trace.step)
    assert f"at step {step}" in verdict.message


ONE = "control u in 0..1; "


@pytest.mark.parametrize(
    ("plant", "last"),
    [
        # Only a solver threads this needle.
        (
            "state x = 0; w ~ uniform(0, 9); next x = if(abs(w - x - 2) < 1e-7, x + 1, 0); always(x < 3)",
            3,
        ),
        ("state n = 0 in 0..99; next n = min(n + 1, 50); always(n < 50)", 50),
        ("state x = 0 in 0..1; next x = x + 0.0005; always(x <= 2)", 4001),
        ("state x = 0; w ~ normal(0, 0.1); next x = 0.5 * x + w; always(x <= 10)", 1),
        ("param k = 0.5 in 0.4..0.6; state x = 0; next x = k * x + 1; always(x <= 2.49)", 11),
        ("state x = uniform(0, 1); next x = 0.5 * x; always(x <= 0.999)", 0),
        ("state x = 0; aux s in 0..1; next x = 0.5 * x + s; always(x <= 1.9)", 5),
        ("state x = 1; w ~ uniform(0, x); next x = x + w; always(x <= 30)", 5),
    ],
)
def test_a_crossing_is_found_wherever_it_hides_and_is_shortened(plant, last):
    verdict = verdict_of(ONE + plant, "u = 0")
    assert (verdict.status, verdict.trace.step) == ("refuted", last)
    assert replay(domain_of(ONE + plant), parse_law("u = 0"), verdict.trace).step == last


@pytest.mark.parametrize(
    "plant",
    [
        "state n = 0; next n = if(n == 200, 0, n + 1); always(n <= 200)",
        "state x = 1; state y = 0; next x = 0.6 * x - 0.8 * y; next y = 0.8 * x + 0.6 * y; always(x <= 1.01)",
        "state a = 7; state b = 3; w ~ uniform(0, 1); next a = a - w * a + 0.5 * b;"
        "next b = 0.5 * b + w * a; always(a <= 10)",
        "param k = 0.5 in 0.4..0.6; state x = 0; state y = 0; next x = k * x + 1; next y = x;"
        "always(y <= 2.51)",
        "state x = 20; state on = 0; w ~ uniform(0, 0.5); next on = if(x < 19, 1, if(x > 21, 0, on));"
        "next x = x + on - w; always(x >= 17.9 and x <= 23.1)",
        "state a = uniform(-0.3, 0.3); state v = 0; w ~ uniform(-0.1, 0.1); next a = a + 0.2 * v;"
        "next v = v + 0.2 * (-2 * sin(a) - 1.5 * v + w); always(abs(v) <= 0.5)",
    ],
)
def test_an_invariant_is_found_for_each_kind_of_loop(plant):
    verdict = verdict_of(ONE + plant, "u = 0")
    assert (verdict.status, verdict.rests_on) == ("proved", ())


NOISY = "state x = 0 in -50..50; state y = 0 in -9..9; control u in 0..1; w ~ normal(0, 1);"
NOISY += "next x = 0.5 * x + w; next y = clamp(y + w, -9, 9)"


def test_a_proof_rests_only_on_the_ranges_that_it_needs_and_cannot_prove():
    assert verdict_of(NOISY, "u = clamp(3 * x, 0, 1)").rests_on == ()
    assert verdict_of(NOISY, "u = abs(y) / 9").rests_on == ()
    verdict = verdict_of(NOISY, "u = abs(x) / 100 + abs(y) / 18")
    assert (verdict.status, verdict.rests_on) == ("proved", ("x",))
    assert "only while x stays in its range" in verdict.message
    assert "x in -50..50" in verdict.assumptions
    strict = verdict_of(NOISY, "u = abs(x) / 50", strict=True)
    assert (strict.status, strict.rests_on) == ("unknown", ("x",))


@pytest.mark.parametrize("to", ["python", "c", "latex", "sympy", "axiom"])
def test_an_export_says_what_its_proof_rests_on(to):
    domain, law = domain_of(NOISY), parse_law("u = abs(x) / 50")
    assert "only while x stays" in export_law(domain, law, to, proved=True, rests_on=["x"])
    assert "only while" not in export_law(domain, law, to, proved=True)


def test_the_exported_proof_assumes_those_ranges_and_says_so():
    domain, law = domain_of(NOISY), parse_law("u = abs(x) / 50")
    script = export_finding(domain, law, examine(domain, law))
    assert "only while x stays" in script
    assert cvc5_says(script) == ["unsat"]


def test_a_failure_from_a_state_that_no_run_reaches_is_unknown():
    wall = loop_of("wall")
    verdict = verify(wall, wall.law, effort=0)
    assert (verdict.status, verdict.trace) == ("unknown", None)
    assert verdict.counterexample["next(d)"] < 1 <= verdict.counterexample["d"]
    assert "no known run reaches" in verdict.message
    assert "No law at all could pass" in verdict.message
    assert verify(wall, wall.law).proved


def test_no_law_is_excused_where_another_could_pass():
    plant = "state x = 0 in 0..9; state y = 0 in 0..9; control u in -9..9;"
    plant += "next x = y + u; next y = x; always(x <= 5)"
    verdict = verdict_of(plant, "u = if(abs(x - y) > 1, 9, 1 - y / 2)", effort=0)
    assert verdict.status == "unknown"
    assert "No law at all" not in verdict.message


def test_a_line_on_the_states_serves_the_other_obligations():
    plant = "state x = 2 in 0..9; control u in 0..1; next x = 1 + x / 2"
    assert verdict_of(plant, "u = 1 / x").status == "refuted"
    assert verdict_of(plant + "; always(x >= 1)", "u = 1 / x").proved


def test_a_monitor_says_when_it_could_be_proved():
    plant = ONE + "state x = 0; w ~ uniform(0, 1); next x = 0.5 * x + w; monitor(x <= 2); monitor(x <= 1.9)"
    assert verdict_of(plant, "u = 0", monitors=True).provable == ("monitor(x <= 2)",)


def test_a_monitor_that_a_run_touches_is_not_called_provable():
    plant = ONE + "state x = 0; w ~ uniform(0, 1); next x = min(x + w, 9); monitor(x < 9); monitor(x <= 9)"
    assert verdict_of(plant, "u = 0", monitors=True).provable == ("monitor(x <= 9)",)


SENSED = "aux e in -12..12; control u in -3..3"


@pytest.mark.parametrize(
    "law",
    [
        "state i = 0; next i = clamp(i + 0.1 * e, -3, 3); u = i",
        "state i = 0; next i = i + 0.1 * e; u = clamp(1.5 * e + i, -3, 3)",
        "state f = 0; next f = f + 0.3 * (e - f); u = f / 4",
        "state on = 0; next on = if(e > 1, 1, if(e < -1, 0, on)); u = 3 * on",
        "state k = 0; next k = if(e > 0, 0, k + 1); u = clamp(sqrt(k), -3, 3)",
        "state p = 0; state q = 0; r = e - p; next p = p + 0.1 * q + 0.5 * r; next q = q + 0.1 * u + 0.3 * r;"
        "u = clamp(-p - 2 * q, -3, 3)",
    ],
)
def test_a_laws_own_states_need_no_declared_range(law):
    verdict = verdict_of(SENSED, law, effort=0)
    assert (verdict.status, verdict.rests_on) == ("proved", ())


def test_a_laws_state_that_explodes_is_not_proved_on_nothing():
    law = "state z = 1; next z = {} * z + e; u = clamp(z, -3, 3)"
    assert verdict_of(SENSED, law.format(2)).trace.step > 1000
    assert verdict_of(SENSED, law.format(1.001)).rests_on == ("z",)


@pytest.mark.parametrize(
    ("law", "pointer"),
    [("k = 1 / e; u = tanh(k)", "/k"), ("state i = 0; next i = tanh(log(e)); u = i", "/next i/args/0")],
)
def test_a_fault_in_a_local_or_an_update_is_refuted_there(law, pointer):
    verdict = verdict_of(SENSED, law)
    assert (verdict.status, verdict.pointer) == ("refuted", pointer)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"draws": {"demand": [11.0] * 5}}, "demand is not possible"),
        ({"draws": {"demand": [1.0]}}, "needs 5"),
        ({"draws": {}}, "lacks the draw 'demand'"),
        ({"draws": {"demnd": []}}, "did you mean 'demand'"),
        ({"start": {"stock": 3.0}}, "stock = 3 is not possible"),
        ({"draws": {"demand": [float("nan")] * 5}}, "finite"),
        ({"step": -1}, "from 0"),
    ],
)
def test_a_trace_that_is_no_run_of_the_domain_is_refused(change, words):
    domain, trace = loop_of("inventory.unsafe"), finding("inventory.unsafe").verdict.trace
    with pytest.raises(InputError, match=words):
        replay(domain, domain.law, trace_in(trace.to_json() | change))


def test_a_trace_replays_under_another_law():
    domain, trace = loop_of("inventory.unsafe"), finding("inventory.unsafe").verdict.trace
    assert replay(domain, loop_of("inventory.safe").law, trace).outcome.failure is None


def test_a_line_never_follows_from_the_range_of_its_own_state():
    plant = ONE + "state x = 0 in 0..1; next x = x + 1e-9; always(x <= 1)"
    assert verdict_of(plant, "u = 0", effort=0).status == "unknown"


@pytest.mark.parametrize(
    ("step", "quick"), [("next x = 0.5 * x + feed", "proved"), ("der x = feed - 0.5 * x", "unknown")]
)
def test_a_quick_verdict_never_refutes_a_filter_that_only_the_law_keeps_small(step, quick):
    plant = "state x = 0.5 in 0..100; control feed in 0..50; control u in 0..2;"
    plant += f"{step}; simulate 50 steps of 0.5"
    law = "state f = 0; next f = 0.7 * f + 0.3 * x; u = f; feed = 0.5"
    assert verdict_of(plant, law, effort=0).status == quick
    assert verdict_of(plant, law).proved
