"""Known plants are found from their logs, and the file says what the log does not know."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import solve_ivp

import autoaxiom
from autoaxiom.identification.api import model_text
from autoaxiom.identification.diagnosis import doubts_about
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.options import IdentifyOptions
from autoaxiom.identification.prediction import predict
from autoaxiom.identification.run import begin_stage, conclude
from autoaxiom.plans import follow
from tests.support.logs import OVEN, QUICK, oven_log, recording, steps
from tests.support.plans import in_turn, opened


def identify(log, **options):
    return autoaxiom.identify(
        log, **{"controls": ["power"], "sensors": ["temp"], "effort": QUICK, "workers": 1, **options}
    )


def coefficients(line):
    return sorted(map(float, re.findall(r"(?<![\w^])\d+\.\d+", line)))


@pytest.fixture(scope="module")
def oven():
    return identify(oven_log())


def test_it_finds_the_order_the_dead_time_and_the_constants(oven):
    (line,) = oven.equations
    assert "delay(power, 3)" in line and oven.warnings == [] and oven.beats_mean
    assert coefficients(line)[:2] == pytest.approx([0.05, 0.3], rel=0.02)
    assert oven.rmse["temp"] == pytest.approx(0.1, rel=0.25)
    assert [entry.size for entry in oven.front if entry.chosen] == [oven.size]
    assert any(each.low < 0.3 < each.high < 0.31 for each in oven.parameters.values())


def test_a_law_reads_only_the_log_and_needs_feedback(oven):
    domain, log = oven.domain.domain, oven_log()
    assert [each.name for each in domain.with_role("state", "aux")] == ["temp"]
    assert domain.symbols["power"].bounds == pytest.approx((log.power.min(), log.power.max()), abs=0.1)
    assert oven.domain.verify().proved and oven.domain.verify("power = temp_true / 20").status == "rejected"
    steady = "(temp_target - 20) / 6"
    laws = (steady, f"{steady} + 0.3 * (temp_target - temp)")
    blind, fed_back = (oven.domain.simulate(f"power = clamp({law}, 1, 9)", robust=True) for law in laws)
    assert fed_back.metrics["temp_miss"].mean < 0.7 * blind.metrics["temp_miss"].mean


def test_a_result_says_when_its_law_leaves_the_log(oven):
    most = oven.domain.domain.symbols["power"].bounds[1]
    inside, outside = (oven.domain.simulate(f"power = {power}", seeds=5).notes for power in (5, most))
    assert len(inside) == 1 and "a proof is about this model" in inside[0]
    assert "outside the range of that log" in outside[1]


def test_predict_reads_no_sensor_after_the_warm_up(oven):
    log = oven_log(seed=5)
    run = predict(oven.domain.domain, recording(log), 50)
    blind = predict(oven.domain.domain, recording(log.assign(temp=log.temp.where(log.index < 50, 0))), 50)
    blank = predict(oven.domain.domain, recording(log.assign(temp=log.temp[:50])), 50)
    assert blank.predicted == run.predicted and blank.rmse == {"temp": None}
    assert len(run.predicted["temp"]) == len(log) and run.predicted == blind.predicted
    assert run.rmse["temp"] == pytest.approx(0.1, rel=0.25)


def test_predict_sees_that_the_plant_has_changed(oven):
    same, changed = (
        predict(oven.domain.domain, recording(oven_log(gain=g, seed=5)), 50) for g in (0.3, 0.24)
    )
    assert same.breaches[-1].share < 0.02 and changed.breaches[-1].share > 0.3
    assert "may no longer hold" in changed.warnings[-1]


def test_predict_runs_a_hand_written_domain_at_its_own_step_and_unit():
    source = OVEN.replace("steps of 2 [s]", "steps of 2 [min]").replace("temp < 150", "temp < 50")
    domain = autoaxiom.parse(source, set={"gain": 0.3, "cooling": 0.05}).domain
    log = oven_log(noise=0)
    twice = (
        pd.concat([log, log]).assign(time=120.0 * np.r_[:300, 900:1200]).rename(columns={"time": "time (s)"})
    )
    run = predict(domain, recording(twice), 10)
    assert run.predicted["temp"] == pytest.approx(twice.temp.tolist(), abs=1e-4)
    assert [each.rows for each in run.breaches if "always" in each.assumption] == [2 * (log.temp >= 50).sum()]


def test_an_unstable_plant_is_found_from_a_closed_loop():
    targets, x, speed, rows = steps(400, -1, 1, hold=30), 0.0, 0.0, []
    for row, target in enumerate(targets):
        push = 8 * (target - x) - 3 * speed
        rows.append((0.05 * row, push, x))
        for _ in range(50):
            x, speed = x + 0.001 * speed, speed + 0.001 * (4 * x + 2 * push)
    log = pd.DataFrame(rows, columns=["t", "push", "x"]) + np.random.default_rng(0).normal(
        0, [0, 0, 0.01], (400, 3)
    )
    position, rate = identify(log, controls=["push"], sensors=["x"]).equations
    assert position == "der x = x_rate" and coefficients(rate) == pytest.approx([2, 4], rel=0.05)


def test_a_time_series_gives_its_differential_equations():
    times = 0.1 * np.arange(200)
    clean = solve_ivp(
        lambda _, v: [v[0] - 0.5 * v[0] * v[1], 0.2 * v[0] * v[1] - 0.7 * v[1]],
        (0, 20),
        [6, 1],
        t_eval=times,
        rtol=1e-8,
    ).y
    prey, foxes = clean + np.random.default_rng(0).normal(0, 0.02, clean.shape)
    found = identify(
        {"time": times, "prey": prey, "red foxes": foxes}, controls=[], sensors=["prey", "red foxes"]
    )
    assert [re.sub(r"[\d.]+ \* ", "", line) for line in found.equations] == [
        "der prey = prey - prey * red_foxes",
        "der red_foxes = prey * red_foxes - red_foxes",
    ]
    assert coefficients(found.equations[1]) == pytest.approx([0.2, 0.7], rel=0.02)
    assert found.variables["red_foxes"] == "red foxes" and found.domain.simulate(seeds=2).failure is None


def test_a_measured_input_drives_the_model_and_wanders_in_its_file():
    log = oven_log().rename(columns={"power": "sun"}).assign(power=steps(300, 0, 1, seed=9))
    found = identify(log.set_index(pd.to_datetime(log.pop("time"), unit="s")), inputs=["sun"])
    assert "delay(sun, 3)" in found.equations[0] and "'power' has no effect" in found.warnings[0]
    assert "sun" in found.domain.domain.nexts and found.step == 2
    assert predict(found.domain.domain, recording(log), 50).rmse["temp"] < 0.15


def test_a_model_of_ones_own_is_calibrated_and_keeps_its_red_lines():
    found = identify(oven_log(), model=autoaxiom.parse(OVEN), effort=0.2)
    values = {name: each.value for name, each in found.parameters.items()}
    assert values == pytest.approx({"gain": 0.3, "cooling": 0.05}, rel=0.01)
    assert "always(temp_true < 150 or power == 0)" in found.source and "temp_noise ~" in found.source
    assert found.domain.domain.symbols["temp_true"].value.value == pytest.approx(30, abs=0.2)


@pytest.mark.parametrize("model", [None, OVEN])
def test_one_process_two_and_a_controller_find_the_same_model(model):
    log, roles = oven_log(120), {"controls": ["power"], "sensors": ["temp"], "effort": 0.01}
    own = model and autoaxiom.parse(model)
    alone, shared = (autoaxiom.identify(log, **roles, model=own, workers=count) for count in (1, 2))
    job = log.to_csv(index=False).encode(), "log", IdentifyOptions(**roles, model=own and model_text(own))
    result = None
    for stage in range(job[2].stages):
        result = follow(begin_stage(*job, stage, result and opened(result)), in_turn)
    timeless = {"seconds": 0}
    assert (
        alone.model_dump() | timeless == shared.model_dump() | timeless == conclude(*job, result) | timeless
    )


def test_a_long_log_is_fitted_on_an_excerpt_and_shown_at_its_own_times(monkeypatch):
    monkeypatch.setattr("autoaxiom.identification.run._SHOWN_POINTS", 9000)
    log = oven_log(9000)
    found = identify(log, effort=0.01)
    assert "delay(power, 3)" in found.equations[0] and found.rmse["temp"] == pytest.approx(0.1, rel=0.25)
    shown = log.set_index("time").temp[found.held_out.time]
    assert shown.index[-1] > 17_000 and found.held_out.observed["temp"] == pytest.approx(shown.tolist())
    assert "of the 9,000 steps" in found.notes[-1]


def test_noise_is_not_explained():
    found = identify(oven_log(120, gain=0, noise=30), effort=0.01)
    assert not found.beats_mean and "No model beats the mean" in found.warnings[0]


def looped(law):
    rng, y, u, rows = np.random.default_rng(0), 0.0, 0.0, []
    for _ in range(400):
        rows.append((u := law(y, u), y))
        y = 0.9 * y + 0.1 * u + rng.normal(0, 0.05)
    return np.array(rows).T


@pytest.mark.parametrize(
    ("law", "doubt"),
    [
        (lambda y, u: 5.0, "hardly moved"),
        (lambda y, u: np.clip(1 - 2 * y, 0, 0.5), "fixed function"),
        (lambda y, u: u + 0.1 * (1 - y), "fixed function"),
        (lambda y, u: np.exp(-8 * y), "fixed function"),
        (lambda y, u: 1.0 if y < 0.3 else 0.0 if y > 0.7 else u, "fixed function"),
        (lambda y, u: 1 - 2 * y + np.sin(1e6 * y), None),
        (lambda y, u: u if np.sin(1e6 * y) < 0.99 else 1 - u, None),
    ],
)
def test_it_says_when_a_control_cannot_be_judged_and_suggests_a_test(law, doubt):
    u, y = looped(law)
    found = list(doubts_about(Log({"u": u}, {"y": y}, [(0, len(y))], 1.0), ["u"], []))
    assert [doubt in each and "log a test" in each for each in found] == [True] * bool(doubt)


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (oven_log(20), {}, "at least 30"),
        (oven_log().assign(temp=1), {}, "never changes"),
        (oven_log(), {"sensors": ["tmep"]}, "did you mean 'temp'"),
        (oven_log(), {"inputs": ["power"]}, "given twice"),
        (oven_log(), {"sensors": []}, "sensors"),
        (oven_log(), {"model": "queueing"}, "runs on the plant"),
        (oven_log(), {"model": autoaxiom.parse(re.sub(r"(param.*) in .*", r"\1", OVEN))}, "no param to fit"),
        (oven_log(), {"model": autoaxiom.parse(OVEN), "controls": []}, "no column for 'power'"),
        ("missing.csv", {}, "cannot read"),
    ],
)
def test_bad_input_is_refused_with_the_cause(log, options, message):
    with pytest.raises(autoaxiom.InputError, match=message):
        identify(log, **options)
