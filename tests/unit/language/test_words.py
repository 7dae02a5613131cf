"""The words for episodes, rates, delays, tables and look-ups, from the text to the proof and the exports."""

import math
import random
from pathlib import Path

import numpy as np
import pytest

import autoaxiom
from autoaxiom.errors import InputError
from autoaxiom.language.operators import OPERATORS
from tests.support.sources import contents

ROOT = Path(__file__).parents[3]
XS = [-7.5, -3, -1, -0.25, 0, 0.3, 1, 2, 2.5, 9]
TABLES = "param xs[3] = [0, 1, 3]; param ys[3] = [5, 1, 2]; param A = [[1, 2], [0, -1], [3, 0.5]]"


def traced(text, name, law=None):
    system = autoaxiom.parse(text)
    return system.simulator().trace(system.law(law), [42])[name][:, 0].tolist()


def score(text, **options):
    return autoaxiom.parse(text).simulate(**{"seeds": 1, **options})


@pytest.mark.parametrize(
    ("formula", "meaning"),
    [
        ("sign(x)", np.sign),
        ("sin(pi * x)", lambda x: math.sin(math.pi * x)),
        ("mod(x, 0.1)", lambda x: x % 0.1),
        ("mod(x, -2)", lambda x: x % -2),
        ("atan2(x, -1)", lambda x: math.atan2(x, -1)),
        ("atan2(-x, x)", lambda x: math.atan2(0 - x, x)),
        ("interp(x, xs, ys)", lambda x: np.interp(x, [0, 1, 3], [5, 1, 2])),
        ("interp(x, [-1, 2], [x, 4])", lambda x: np.interp(x, [-1, 2], [x, 4])),
        ("argmax([1, x, 2, -x, 2])", lambda x: np.argmax([1, x, 2, -x, 2])),
        ("argmin(ys * x)", lambda x: np.argmin([5 * x, x, 2 * x])),
        ("ys[clamp(x, -3, 2)]", lambda x: [5, 1, 2][min(max(round(x), -3), 2)]),
        ("sum(ys[[0, 2]])", lambda x: 7),
        ("(A @ [x, 1])[2]", lambda x: 3 * x + 0.5),
        ("-0.5 * [[2, 4, x]] @ A @ [1, x]", lambda x: -0.5 * (2 * (1 + 2 * x) - 4 * x + x * (3 + 0.5 * x))),
    ],
)
def test_a_function_is_simulated_proved_written_and_exported(formula, meaning):
    text = f"{TABLES}; aux x in -9..9; x = {XS}[t]; control u in -500..500; u = {formula}"
    assert traced(f"{text}; simulate 10 steps of 1", "u") == pytest.approx([*map(meaning, XS)], abs=1e-12)
    system = autoaxiom.parse(
        f"domain d; {TABLES}; state x = 0 in -9..9; control u in -500..500; u = {formula}"
    )
    assert system.verify().proved
    for form in ("axiom", "json"):
        assert contents(autoaxiom.parse(system.export(form)).domain) == contents(system.domain)
    exec(system.export("python"), names := {})
    arguments = names["d_law"].__code__.co_argcount
    assert [names["d_law"](*[x][:arguments]) for x in XS] == pytest.approx([*map(meaning, XS)], abs=1e-12)
    assert all(system.export(form) for form in ("c", "latex", "sympy", "smtlib", "promql"))


@pytest.mark.parametrize(
    ("law", "message", "kept"),
    [
        ("u = ys[x]", "'ys[x]' has an index outside its vector", "ys[clamp(x, 0, 2)]"),
        ("u = mod(3, x)", "'mod(3, x)' divides by zero", "mod(3, x)"),
        ("u = sign(log(x))", "'log(x)' takes the log", "sign(log(max(x"),
        ("u = if(x > 1, tanh(ewma(1 / x, 0.5)), 0)", "'1 / x' divides by zero", "ewma(if(abs(x)"),
        ("u = tanh(delay(sqrt(x), 2))", "'sqrt(x)' takes the sqrt", "delay(sqrt(max(x, 0)), 2)"),
    ],
)
def test_a_fault_is_named_and_repaired_where_it_stands(law, message, kept):
    system = autoaxiom.parse(f"{TABLES}; state x = 0 in -9..9; control u in -9..9")
    verdict, repaired = system.verify(law), system.repair(law)
    assert (verdict.status, repaired.verdict) == ("refuted", "proved")
    assert message in verdict.message
    assert kept in repaired.law


@pytest.mark.parametrize(
    ("law", "verdict"),
    [
        ("u = mod(x, 4)", "proved"),
        ("u = mod(x, 4.1)", "refuted"),
        ("u = atan2(abs(x), x)", "proved"),
        ("u = atan2(x, -1)", "refuted"),
        ("u = interp(x, [0, 0.3, 0.7], [0, 4, 0.1])", "proved"),
        ("u = 4 * argmax([x, 1])", "proved"),
        ("u = 4 * argmax([x, 1, x - 8 * sign(x - 8.999)])", "refuted"),
    ],
)
def test_bounds_are_tight(law, verdict):
    assert autoaxiom.parse("state x = 0 in -9..9; control u in 0..4").verify(law).status == verdict


@pytest.mark.parametrize("op", ["mod", "atan2"])
def test_narrow_intervals_hold_the_value_at_and_between_their_ends(op):
    from autoaxiom.verify.arithmetic import DOUBLES, REALS
    from autoaxiom.verify.intervals import RULES

    rng = random.Random(op)
    for _ in range(3000):
        spans = [
            sorted(rng.choice([0, 0.1, -0.1, 0.3, 1, -1, -1e-20, rng.uniform(-3, 3)]) + 0.0 for _ in "ab")
            for _ in "xy"
        ]
        point = [rng.choice([*span, rng.uniform(*span)]) for span in spans]
        for numbers in (DOUBLES, REALS) if point[1] or op == "atan2" else ():
            low, high, _ = RULES[op](numbers, *map(tuple, spans))
            assert low <= OPERATORS[op].meaning(*point) <= high, (spans, point)


def test_a_delay_starts_from_the_initial_value_or_else_from_zero():
    text = "param lag = 2; state x = 5; next x = x + 1; control u in -9..99; simulate 5 steps of 1; u = "
    assert traced(text + "delay(x, lag)", "u") == [5, 5, 5, 6, 7]
    assert traced(text + "delay(2 * x, 1)", "u") == [0, 10, 12, 14, 16]
    assert traced(text + "delay(u, 2) + 1", "u") == [1, 1, 2, 2, 3]
    assert traced(text + "ewma(2 * x, 0.5)", "u") == [10, 11, 12.5, 14.25, 16.125]
    random_start = text.replace("x = 5", "x = uniform(0, 9)") + "x - delay(x, 3)"
    assert traced(random_start, "u") == pytest.approx([0, 1, 2, 3, 3])


def test_a_delay_depends_on_its_element_alone():
    text = "param flow[2] = [7, 8]; state x = 1; state y = 5; control u; simulate 4 steps of 1; u = "
    assert traced(text + "delay(flow[mod(t, 2)], 1)", "u") == [0, 7, 8, 7]
    assert traced(text + "delay(flow[1], 2)", "u") == [8] * 4
    assert traced(text + "delay(y, 2) + delay([x, y], 2)[1]", "u") == [10] * 4


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("state x = 1 in 1..2; w ~ uniform(1, 2); next x = w; u = ewma(2 * x, 0.1)", "proved"),
        ("param v[3] = [1, 2, 3]; state i = 0 in 0..2; next i = mod(i + 1, 3); u = v[i]", "proved"),
        ("param k = 2 in 0.5..2; state x = 0; der x = 1 - k * x; always(x <= 2.1); u = 1", "proved"),
        ("until t >= 5; always(t <= 6); u = 1", "unknown"),
        ("param v[3] = [1, 2, 3]; law { state i = 0; next i = mod(i + 1, 3); u = v[i] }", "proved"),
        (
            "state h = 1 in 0..5; der h = u / 4 - 0.4 * sqrt(max(h, 0)); always(h <= 2); u = clamp(5 - 2 * "
            "h, 1, 4)",
            "proved",
        ),
    ],
)
def test_no_value_that_cannot_occur_refutes_a_law(text, verdict):
    system = autoaxiom.parse(f"control u in 1..4; simulate 50 steps of 0.1; {text}")
    assert system.verify(strict=True).status == verdict


def test_a_long_delay_is_proved_and_exported():
    system = autoaxiom.parse("domain d; control u = 0 in 0..9; u = min(delay(u, 350) + 1, 9)")
    assert system.verify(strict=True).proved
    exec(system.export("python"), names := {})
    memory = {}
    assert [names["d_law"](memory) for _ in range(351)][-2:] == [1, 2]


def test_a_red_line_behind_a_dead_time_gets_its_guard():
    system = autoaxiom.parse(
        "state x = 0 in -99..99; control u = 0 in -1..1; next x = x + delay(u, 2); always(x <= 10); u = 1"
    )
    assert system.verify().trace.step == 13
    assert "delay(u, 2)" in system.repair().law


COUNTER = "state x = 0 in 0..10; control u in 0..1; u = 1; next x = x + u; simulate 50 steps of 1; "


def test_the_step_at_which_until_holds_is_the_last():
    run = score(
        COUNTER + "until x >= 10; metric n = total(1); metric a = average(x); "
        "metric f = final(x); metric q = quantile(x, 1)"
    )
    assert run.failure is None
    assert [metric.mean for metric in run.metrics.values()] == [11, 5, 10, 10]
    assert score(COUNTER + "until next(x) >= 10; until t > 20; metric f = final(x)").metrics["f"].mean == 9


def test_each_seed_ends_in_its_own_time_whatever_shares_its_batch():
    text = "control u; u = 0; w ~ bernoulli(0.1); until w == 1; simulate 200 steps of 1"
    text += "; metric n = total(1); minimize n"
    simulator, law = (system := autoaxiom.parse(text)).simulator(), system.law()
    together = simulator.run(law, range(1000)).objective
    assert together.mean() == pytest.approx(10, abs=0.8)
    assert [simulator.run(law, [seed]).objective[0] for seed in range(5)] == together[:5].tolist()


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ("until x >= 10; always(x <= 11)", "proved"),
        ("until x >= 12; always(x <= 11)", "refuted"),
        ("until next(x) > 8; always(next(x) <= 8)", "refuted"),
    ],
)
def test_a_proof_is_about_the_steps_that_a_run_takes(lines, verdict):
    assert autoaxiom.parse(COUNTER + lines).verify(strict=True).status == verdict


@pytest.mark.parametrize(
    ("rates", "exact"),
    [
        ("der x = -x + u", lambda t: 2 - math.exp(-t)),
        ("der x = v; der v = -k * x", lambda t: math.cos(2 * t)),
        ("der x = v; der v = -spring; spring = doubt * x", lambda t: math.cos(2 * t)),
        ("der x = u - doubt * x", lambda t: (1 + math.exp(-4 * t)) / 2),
        ("der x = cos(t)", lambda t: 1 + math.sin(t)),
        ("der x = -loss; loss = x^2", lambda t: 1 / (1 + t)),
        ("when t < 9: der x = u", lambda t: 1 + 2 * t),
    ],
)
def test_a_rate_is_integrated_to_fourth_order(rates, exact):
    def error(substeps):
        text = f"""param k = 4; param doubt = 4 in 3..5; state x = 1; state v = 0; control u; u = 2; {rates}
        substeps {substeps}; simulate 9 steps of 0.25"""
        system = autoaxiom.parse(text)
        for form in ("axiom", "json"):
            assert contents(autoaxiom.parse(system.export(form)).domain) == contents(system.domain)
        return abs(traced(text, "x")[-1] - exact(2))

    assert error(4) < 2e-5
    assert error(8) <= error(4) / 12 + 1e-14


def test_a_control_and_a_draw_are_held_through_a_step():
    text = "state x = 1; control u; u = -x; w ~ uniform(0, 1); der x = u + w * (1 + 0 * x^2)"
    text += "; simulate 3 steps of 1"
    assert traced(text, "x")[1:] == pytest.approx(traced(text, "w")[:-1])


def test_what_is_remembered_is_held_through_a_step():
    text = "control u; u = 0; simulate 3 steps of 1; state x = "
    assert traced(text + "1; der x = -ewma(x, 1)", "x") == [1, 0, 0]
    assert traced(text + "uniform(1, 1); der x = -delay(x, 5)", "x") == [1, 0, -1]


def test_coarse_sub_steps_get_a_warning():
    text = "state x = 1; control u; u = 0; der x = -10 * x; simulate 5 steps of 1"
    text += "; metric m = total(x); minimize m"
    assert "with 8 sub-steps of half the length, in place of 4" in score(text).notes[0]
    assert not score(text + "; substeps 32").notes


@pytest.mark.parametrize("rate", ["(60 * u - x) / 10", "6 * u - 0.1 * x - 0.001 * max(x, 0)^2"])
def test_a_loop_with_rates_is_proved_refuted_and_repaired(rate):
    system = autoaxiom.parse(f"state x = 0 in 0..60; control u in 0..1; der x = {rate}; always(x <= 35)")
    assert system.verify("u = if(x < 25, 1, 0)").proved
    refuted = system.verify("u = 1")
    assert refuted.trace
    assert "@" not in refuted.message + "".join(refuted.counterexample)
    assert system.repair("u = 1").verdict == "proved"


def test_a_file_takes_over_another_with_the_files_that_it_names(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "rain.csv").write_text("mm\n" + "2\n" * 9)
    (tmp_path / "models" / "base.axiom").write_text(
        'series rain = "rain.csv" column "mm"; state x = 0; next x = 0'
    )
    (tmp_path / "models" / "tank.axiom").write_text('use "base.axiom"; control u; der x = rain - u; u = 0')
    goal = tmp_path / "goal.axiom"
    goal.write_text('use "models/tank.axiom"; u = 1; simulate 4 steps of 1; metric m = final(x); minimize m')
    assert autoaxiom.load(goal).simulate().objective.mean == pytest.approx(3)
    (tmp_path / "models" / "base.axiom").write_text('use "tank.axiom"')
    with pytest.raises(InputError, match=r"models/base\.axiom:1:5: models/tank\.axiom uses itself"):
        autoaxiom.load(goal)


@pytest.mark.parametrize(
    "word", ["until", "der", "delay", "pi", "sign", "mod", "atan2", "argmax", "interp", "substeps", "python"]
)
def test_a_new_word_is_still_a_name(word):
    scored = "simulate 3 steps of 1; metric m = final(u); minimize m"
    for text in (
        f"param {word} = 7; control u; u = {word}",
        f"state {word} = 5; next {word} = {word} + 1; control u; u = {word}",
        f"aux {word}; {word} = 7; control u; u = {word}",
        f"aux y; {word}[0] = 7; {word}[1] = 0; y = {word}[0]; control u; u = y",
        f"aux y; {word} ~ uniform(7, 7); y = {word}; control u; u = y",
        f"control u; law {{ state {word} = 7; u = {word} }}",
    ):
        assert score(f"{text}; {scored}").objective.mean == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("der x = 1; next x = 1", "has both a 'next' and a 'der'"),
        ("der u = 1", "'der' is for states"),
        ("param pi = 3; param q = 2 * pi", "cannot read 'pi', which is a name in this file"),
        ("pi = 3; state y = 0 in -pi..pi", "cannot read 'pi'"),
        ("substeps 3", "no state has one"),
        ("state h [m] = 0; state g [m] = 0; der h = g; simulate 1 steps of 1 [s]", "'der h' is not a rate"),
        ("until x", "must be a condition"),
        ("y = delay(x, 0)", "a whole number from 1 to 1000"),
        ("y = delay(x, x)", "a param without a range"),
        ("y = interp(x, [2, 1], [0, 1])", "numbers that rise"),
        ("y = interp(x, [1, 2], [0, 1, 2])", "a value for each of its 2 points"),
        ("y = [[1, 2], [3, 4]] * [x, x]", "as in A @ x"),
        ("y = [[1, 2], [3, 4]] @ [x, x, x]", "rows of 2 cannot multiply a vector of 3"),
        ("param A = [[1, 2], [3]]", "must be of one length"),
        ('plant gymnasium "os:system"', "it cannot name a module"),
        ('plant pyhton "sim.py"', "did you mean 'python'"),
        ("y = acos(x)", r"for acos\(a\), write .* - asin\(a\)"),
        ("y = gmod(x, 2) ", "did you mean 'mod'"),
        ("y = smooth(x)", r"unknown function 'smooth'$"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(InputError, match=message):
        autoaxiom.parse(f"state x = 0; control u; {text}")


@pytest.mark.parametrize(
    ("example", "before", "tolerance"),
    [
        ("deadtime", "pid", 1e-5),
        ("mountaincar",) * 2 + (1e-12,),
        ("lostsales",) * 2 + (1e-3,),
        ("binpack",) * 2 + (1e-12,),
    ],
)
def test_an_example_scores_as_its_longer_form_does(example, before, tolerance):
    short, long = (
        autoaxiom.load(ROOT / path)
        for path in (f"examples/{example}.axiom", f"benchmarks/loops/{before}.axiom")
    )
    assert short.simulate().objective.mean == pytest.approx(long.simulate().objective.mean, rel=tolerance)
    assert short.verify().proved
    assert len(short.export("axiom")) < len(long.export("axiom"))
