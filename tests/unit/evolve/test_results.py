"""What a study finds where memory is needed, and what its result says to an engineer."""

import re

import pytest

import autoaxiom
from autoaxiom.evolve.runner import InProcess
from autoaxiom.language.parser import parse_law
from tests.support.evolving import TANK, evolved, tank

OVEN = """
param target = 100
state temp = 100 in 0..300
hidden loss = uniform(20, 70) in 0..100
control power in 0..100
power = clamp(45 + (target - temp), 0, 100)
next temp = clamp(temp + 0.1 * (power - loss), 0, 300)
simulate 120 steps of 1
metric miss = average(abs(temp - target))
metric strain = average((power - loss)^2)
minimize miss + strain / 200
"""
UNKEEPABLE = "state x = 0 in 0..9; control u in 0..1; u = 0; always(u > x + 2)\n"
SCORED = "simulate 5 steps of 1; metric m = average(u); minimize m"


def studied(text, rounds=2, **options):
    return autoaxiom.Study(autoaxiom.parse(text), **{"seeds": 16, "effort": 0.2, **options}).run(rounds)


@pytest.fixture(scope="module")
def oven():
    return studied(OVEN)


def test_it_invents_an_integrator_that_follows_the_set_point(oven):
    assert parse_law(oven.best.law).states
    cooler = autoaxiom.parse(OVEN + "metric end = final(temp)", set={"target": 80})
    assert cooler.simulate(oven.best.law).metrics["end"].mean == pytest.approx(80, abs=0.2)
    assert set(oven.best.sympy_memory) == set(parse_law(oven.best.law).states)
    assert "memory" in oven.best.export("python")


def test_a_law_that_never_fails_is_not_given_up_for_a_shorter_one_that_seldom_does():
    lapse = """
    aux draw in 0..1
    draw = uniform(0, 1)
    control u in 0..1
    u = 0
    baseline following { u = if(draw > 0.998, 1, 0) }
    simulate 50 steps of 1
    metric upright = total(if(draw > 0.998, u, 1 - u))
    maximize upright
    """
    study = studied(lapse, rounds=1, seeds=100)
    assert study.best.objective.mean == 50
    assert study.front[0].size < study.best.size
    assert 50 * 0.995 < study.front[0].objective.mean < 50


def test_the_headline_is_the_smallest_law_within_the_tolerance_and_the_best_stays_on_the_front(oven):
    lowest = oven.front[-1].objective.mean
    assert oven.best.law == next(p.law for p in oven.front if p.objective.mean <= 1.005 * lowest)
    loose = studied(TANK, tolerance=0.2, seed=2)
    assert loose.best.size < loose.front[-1].size
    assert loose.best.objective.mean < 1.25 * loose.front[-1].objective.mean


def test_no_constant_is_long_and_each_has_its_sensitivity(oven):
    assert not re.search(r"[1-9]\d*\.?\d{6}", " ".join(point.law for point in oven.front))
    row = next(row for row in oven.best.sensitivity if row.formula == "power" and row.constant > 0)
    system = autoaxiom.parse(OVEN)
    changed = re.sub(rf"(?<![\d.]){row.constant:g} \*", f"{1.01 * row.constant} *", oven.best.law, count=1)
    before, after = (system.simulate(law, seeds=16, seed_set="test") for law in (oven.best.law, changed))
    assert row.larger == pytest.approx(after.objective.mean - before.objective.mean)


def test_it_keeps_no_memory_that_does_not_pay():
    assert not parse_law(studied(TANK + "hidden unseen = 0", rounds=3).best.law).states


def test_it_finds_hysteresis_where_switching_is_dear():
    relay = """
    state temp = 20 in -100..100
    control heat integer = 0 in 0..1
    heat = if(temp < 20, 1, 0)
    gust ~ uniform(-0.1, 0.1)
    next temp = clamp(temp + 0.4 * heat - 0.2 + gust, -100, 100)
    simulate 150 steps of 1
    metric miss = average((temp - 20)^2)
    metric starts = average(abs(heat - previous(heat)))
    minimize miss + 10 * starts
    """
    by_hand = "heat = if(temp < 19, 1, if(temp > 21, 0, previous(heat)))"
    reference = autoaxiom.parse(relay).simulate(by_hand, seeds=16, seed_set="test").objective.mean
    assert studied(relay, effort=0.3).best.objective.mean < 1.05 * reference


def test_it_switches_on_a_particular_hour():
    shop = """
    state hour = 0 in 0..11
    control open in 0..1
    open = 0.5
    next hour = if(hour >= 11, 0, hour + 1)
    simulate 72 steps of 1
    metric waste = average(if(hour == 7, 11 * (1 - open), open))
    minimize waste
    """
    assert studied(shop, rounds=3, seeds=2, effort=0.3).best.objective.mean < 0.01


def test_each_element_of_a_short_control_gets_its_own_formula():
    crossed = """
    state x[3] = 0 in -1..1
    control u[2] in -9..9
    u = 0
    fresh[3] ~ uniform(-1, 1)
    next x = fresh
    simulate 20 steps of 1
    metric miss = average((u[0] - 2 * x[2])^2 + (u[1] + x[0])^2)
    minimize miss
    """
    assert studied(crossed, rounds=3, effort=0.3).best.objective.mean < 0.01


def test_the_result_is_never_worse_than_the_given_law_and_says_that_it_is_a_fallback():
    optimum = "u = min(2 * level / 3 + 1 / 3, 20)"
    result, _ = evolved(tank(), law=optimum, max_size=1)
    assert result.law == optimum
    assert result.fallback == "the search found nothing clearly better than the given law"


@pytest.mark.parametrize(
    ("extra", "law", "why"),
    [
        ("", "u = level", "replaced by its repair. It is refuted"),
        ("monitor(u <= 4)", "u = 5", "The given law cannot win: monitor(u <= 4) does not hold"),
    ],
)
def test_a_given_law_that_is_dropped_gets_a_note(extra, law, why):
    assert why in evolved(tank(extra), law=law, rounds=1)[0].notes[0]


def test_a_failure_carries_the_verdict_and_the_counterexample():
    with pytest.raises(autoaxiom.AutoAxiomError, match=r"starting law is refuted: .*Counter-example: .*x = "):
        studied(UNKEEPABLE + SCORED)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"robust": True}, "robust"),
        ({"max_usd": 1}, "max_usd"),
        ({"faithful": True, "tolerance": 0.1}, "tolerance"),
    ],
)
def test_an_option_without_effect_gets_a_note(options, name):
    assert any(
        f"The option {name} had no effect" in note for note in evolved(tank(), rounds=1, **options)[0].notes
    )


def test_a_robust_law_allows_for_the_whole_range_of_a_param():
    text = """
    param need = 1 in 1..5; control u in 0..9; u = 0; simulate 2 steps of 1
    metric miss = average((u - need)^2); minimize miss
    """
    plain, robust = (studied(text, seeds=200, effort=0.03, robust=flag).best for flag in (False, True))
    assert plain.law == "u = 1"
    assert float(robust.law.removeprefix("u = ")) == pytest.approx(3, abs=0.25)


@pytest.mark.parametrize("stage", [3, 9])
def test_an_interrupt_keeps_the_work_and_the_study_goes_on_to_the_same_law(stage):
    class Interrupted(InProcess):
        calls = 0

        def map(self, task, jobs):
            self.calls += 1
            if self.calls == stage:
                raise KeyboardInterrupt
            return super().map(task, jobs)

    study = autoaxiom.Study(autoaxiom.parse(TANK), seeds=16, effort=0.05, runner=Interrupted())
    with pytest.raises(KeyboardInterrupt):
        study.run(2)
    assert study.best.verdict == "proved"
    assert len(study.rounds) == (stage > 3)
    whole = studied(TANK, effort=0.05)
    assert study.run(2 - len(study.rounds)).best.law == whole.best.law
    assert [axiom.law for axiom in study.rounds[0].axioms] == [axiom.law for axiom in whole.rounds[0].axioms]


def test_progress_goes_to_standard_error(capsys):
    studied(TANK, rounds=1, effort=0.01)
    assert capsys.readouterr().err.startswith("round 1/1  best ")


def test_bad_arguments_are_named():
    with pytest.raises(autoaxiom.InputError, match="tolerance"):
        autoaxiom.Study(autoaxiom.parse(TANK), tolerance=-1)
    with pytest.raises(autoaxiom.InputError, match="not 'llm'"):
        autoaxiom.Study(autoaxiom.parse(TANK), proposer="llm")
    with pytest.raises(autoaxiom.InputError, match=r"autoaxiom\.load"):
        autoaxiom.Study("tank.axiom")


LAG = """
param target = 5
control u in -20..20
w ~ uniform(-0.1, 0.1)
next x = clamp(0.9 * x + 0.2 * u + w, -50, 50)
simulate 80 steps of 1
metric end = final(x)
minimize miss
"""
SEEN, MISS = "state x = 0 in -50..50", "metric miss = average((x - target)^2)"


@pytest.mark.parametrize(
    "lines",
    [
        [SEEN, MISS, "u = if(x < target - 1, 20, 2)"],
        [SEEN, "metric miss = average((x / target - 1)^2)", "u = 0"],
        [SEEN, "metric miss = average((previous(x) - target)^2)", "u = 0"],
        ["hidden x = 0 in -50..50", "aux kelvin in 0..400", "kelvin = x + 273", MISS, "u = 0"],
    ],
    ids=["in a threshold", "as a share", "a step late", "through a sensor with an offset"],
)
def test_the_law_follows_its_set_point_however_the_file_writes_it(lines):
    text = LAG + "\n".join(lines)
    law = studied(text).best.law
    moved = autoaxiom.parse(text, set={"target": 9}).simulate(law)
    assert moved.metrics["end"].mean == pytest.approx(9, abs=1)


def test_a_law_that_ignores_a_set_point_or_the_size_limit_gets_a_note():
    notes = " ".join(
        studied(f"{LAG}{SEEN}\n{MISS}\nu = clamp(27 - 5 * x, -20, 20)", 1, max_size=2).best.notes
    )
    assert "does not read target" in notes
    assert "more than the 2 nodes" in notes


def test_what_mended_a_pole_is_not_handed_down():
    assert "1e-6" not in studied(f"{LAG}{SEEN}\n{MISS}\nu = 1 / x").best.law


def test_a_law_improves_on_a_start_that_cannot_win():
    result = studied(TANK.replace("u = 1\n", "u = 3\nmonitor(u <= 2)\n"), 1, law="u = 2").best
    assert result.start.failure
    assert result.improved


def test_a_ranking_learns_to_pass_over_a_band():
    text = """
    state size[12] = uniform(0, 10) in 0..10
    control rank[12] in -99..99
    rank = size
    picked = size[argmin(rank + 20 * if(size < 2, 1, 0))]
    simulate 2 steps of 1
    metric waste = average(if(abs(picked - 3) < 2, 20, picked))
    minimize waste
    """
    best = studied(text, effort=0.3).best
    assert best.objective.mean < 0.5 * best.start.mean
