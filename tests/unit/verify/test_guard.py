"""A domain's guard keeps any law inside its red lines, and acts late."""

import numpy as np
import pytest

from autoaxiom.export.smtlib import export_obligations
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.simulate.simulator import Simulator
from autoaxiom.verify import safety_guard, verify
from autoaxiom.verify.repair import repair
from autoaxiom.verify.repair.steps import GUARDED
from tests.support.evolving import evolved
from tests.support.proving import cvc5_says, domain_of, loop_of

SCORED = "; simulate 200 steps of 0.2; metric m = average(a); minimize m"
PLANTS = {
    "dead time": "state d = 9 in 0..20; state p = 0 in 0..1; state q = 0 in 0..1; control a in 0..1;"
    "w ~ uniform(0, 0.1); next p = a; next q = p; next d = min(d - q + w, 20); always(d >= 1)",
    "drag": "state d = 9 in 0..20; state v = 0 in 0..6; control a in -4..2; w ~ uniform(-0.1, 0.1);"
    "next d = d - dt * v; next v = clamp(v + dt * (a - 0.05 * v + w), 0, 6); always(d >= 1)",
    "gravity": "state d = 9 in 0..20; state v = 0 in -30..30; control a in -15..0; w ~ uniform(-0.1, 0.1);"
    "next d = d + dt * v + dt^2 / 2 * (w - a - 9.81); next v = v + dt * (w - a - 9.81); always(d >= 1)",
}


@pytest.mark.parametrize("name", [*PLANTS, "wall"])
def test_a_reckless_law_is_let_right_up_to_the_line(name):
    domain = domain_of(PLANTS[name] + SCORED) if name in PLANTS else loop_of(name)
    result = repair(domain, parse_law("a = 100"))
    assert (result.verdict.status, result.verdict.rests_on, result.steps[-1]) == ("proved", (), GUARDED)
    assert verify(domain, parse_law(show_law(result.law))).proved
    assert 1 - 1e-9 <= np.nanmin(Simulator(domain).trace(result.law, range(8))["d"]) < 1.1


def test_the_guard_holds_a_core_with_states_and_gives_it_back():
    domain = loop_of("cruise")
    core = parse_law("state f = 0; next f = f + 0.1 * (a - f); a = tanh(gap * vl) - f")
    guard = safety_guard(domain)
    assert guard is safety_guard(domain)
    assert guard.core_of(guard.around(core)) == core
    assert guard.core_of(core) is None
    assert verify(domain, guard.around(core), strict=True, effort=0).proved
    assert verify(domain, guard.around(parse_law("a = 1 / v"))).status == "refuted"


def test_a_guard_that_is_loosened_is_not_taken_for_the_domains():
    domain = loop_of("wall")
    law = show_law(safety_guard(domain).around(parse_law("a = 2")))
    assert cvc5_says(export_obligations(domain, parse_law(law))) == ["unsat"]
    assert verify(domain, parse_law(law.replace("250 * d", "260 * d"))).status == "refuted"


def test_a_braking_guard_written_by_hand_is_proved():
    law = "w = v + 0.4; a = if(d - 0.2 * v >= 1 + w^2 / 10 + 0.2 * w, 2, -5)"
    assert verify(loop_of("wall"), parse_law(law), strict=True).proved


def test_where_no_control_can_keep_a_line_there_is_no_guard():
    plant = "state x = 0 in 0..9; control a in 0..1; w ~ uniform(0, 2); next x = x + w - a; always(x <= 5)"
    assert safety_guard(domain_of(plant)) is None


def test_a_search_goes_on_inside_the_guard_which_its_size_leaves_out():
    result, _ = evolved(loop_of("cruise"), rounds=1, seeds=4, max_size=20, strict=True)
    assert (result.verdict, result.proof.rests_on) == ("proved", ())
    assert result.size == parse_law(result.core).size <= 20 < parse_law(result.law).size
    assert result.guard.startswith("a = clamp(min(core, ")
