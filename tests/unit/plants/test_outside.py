"""Python files, Gymnasium environments and FMUs as plants, each in its own process."""

import math
import sys

import gymnasium
import numpy as np
import pytest

import autoaxiom
from autoaxiom.errors import InputError
from autoaxiom.evolve.state import State
from autoaxiom.plants import environments
from tests.support.commands import ROOT, command
from tests.support.fmus import built
from tests.support.sources import contents

DOMAIN = """
plant python "sim.py"
param leak = 0.5
aux level in 0..100
aux gauges[2]
control valve integer in 0..3
valve = 2
simulate 20 steps of 1
metric spilt
metric steps = total(1)
minimize spilt
"""
SIM = """
import random
from sibling import BRIM

def readings():
    return {"level": level, "gauges": [level, -level], "spilt": max(level - BRIM, 0), "done": level > BRIM}

def reset(seed, params):
    global level, leak
    random.seed(seed)
    level, leak = random.random(), params["leak"]
    print("a new world")
    return readings()

def step(controls):
    global level
    level += [0, 1, 2, 3][controls["valve"]] - leak
    MORE
    return readings()
"""


def written(folder, more="", sim=SIM):
    (folder / "sibling.py").write_text("BRIM = 10")
    (folder / "sim.py").write_text(sim.replace("MORE", more))
    (folder / "tank.axiom").write_text(DOMAIN)
    return folder / "tank.axiom"


def test_a_file_with_reset_and_step_runs_and_ends_and_its_prints_stay_out_of_the_json(tmp_path):
    report = command("simulate", written(tmp_path), "--set", "leak=0", "--seeds", 5, "--json").json()
    assert report["metrics"]["steps"]["mean"] == 5
    assert 0 < report["objective"]["mean"] < 1
    assert "its sensors' ranges are assumptions" in report["proof"]["message"]
    system = autoaxiom.load(tmp_path / "tank.axiom")
    for form in ("axiom", "json"):
        (tmp_path / f"tank.{form}").write_text(system.export(form))
        assert contents(autoaxiom.load(tmp_path / f"tank.{form}").domain) == contents(system.domain)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("1 / (level < 4)", r"raised ZeroDivisionError at sim\.py:18 in step, on seed 42 after 3 steps"),
        ("while level > 4: pass", r"hung: it made no progress for 1 s, at sim\.py:18 in step"),
        ("import ctypes; ctypes.string_at(0)", r"crashed with SIGSEGV, at sim\.py:18 in step"),
        ("level += random.SystemRandom().random()", "ignores its seed: two runs of seed 42 gave different"),
        ("return level", "step of the plant 'sim.py' must return a dict of its sensors, not float"),
    ],
)
def test_a_plant_that_misbehaves_is_named_with_the_cause(tmp_path, monkeypatch, more, message):
    monkeypatch.setenv("AUTOAXIOM_PLANT_SECONDS", "1" if "while" in more else "30")
    with pytest.raises(InputError, match=message):
        autoaxiom.load(written(tmp_path, more)).simulate(seeds=2)


def test_a_file_may_hold_the_protocol_over_lanes_and_one_without_chance_gets_a_note(tmp_path):
    lanes = "def simulate(loop):\n    loop.tick({'level': 1, 'gauges': 0})\n    return {'spilt': 3}"
    report = autoaxiom.load(written(tmp_path, sim=lanes)).simulate()
    assert report.objective.mean == 3
    assert "ran alike on two seeds" in report.notes[0]


def test_a_study_of_a_simpy_model_keeps_the_measured_cost_when_it_is_resumed():
    def study():
        system = autoaxiom.load(ROOT / "examples" / "clinic" / "clinic.axiom")
        return autoaxiom.Study(system, seeds=6, effort=0.01)

    first = study().run(1, progress=False)
    resumed = autoaxiom.Study(first._system.priced(100.0, robust=False), seeds=6, effort=0.01)
    resumed.state = State.model_validate(first.state.model_dump(mode="json"))
    assert resumed.run(1, progress=False).best.law == first.run(1, progress=False).best.law
    assert resumed.best.simulations == first.best.simulations
    assert "measured cost" in first.best.notes[-1]


def episodes(env_id, policy, seeds):
    env, totals = gymnasium.make(env_id), []
    for seed in seeds:
        (observation, _), ended = env.reset(seed=seed), False
        totals.append(0)
        while not ended:
            observation, reward, *endings, _ = env.step(policy(observation.tolist()))
            totals[-1], ended = totals[-1] + reward, any(endings)
    return totals


@pytest.mark.parametrize(
    ("env_id", "law", "as_action"),
    [
        ("CartPole-v1", "action = if(obs[2] + 0.01 * obs[3] > 0, 1, 0)", int),
        ("MountainCarContinuous-v0", "action = sign(obs[1])", lambda x: np.float32([x])),
    ],
)
def test_a_new_domain_scores_a_law_as_gymnasium_scores_its_export(tmp_path, env_id, law, as_action):
    command("new", "--gymnasium", env_id, "-o", tmp_path / "task.axiom").text()
    system = autoaxiom.load(tmp_path / "task.axiom")
    assert system.verify(strict=True).proved
    exec(system.export("python", law), names := {})
    expected = episodes(env_id, lambda obs: as_action(names[f"{system.name}_law"](obs)), range(42, 52))
    assert system.simulator().run(system.law(law), range(42, 52)).objective == pytest.approx(expected)
    assert len(set(expected)) > 1


def test_a_control_outside_its_range_fails_the_law_and_never_reaches_the_plant(tmp_path):
    command("new", "--gymnasium", "CartPole-v1", "-o", tmp_path / "task.axiom").text()
    for file, law in ((tmp_path / "task.axiom", "action = -1"), (written(tmp_path), "valve = 7")):
        system = autoaxiom.load(file)
        assert system.simulator().run(system.law(law), range(3)).failure.kind == "red_line"


def test_a_vector_environment_is_used_where_there_is_one():
    kinds = [
        type(environments.GymnasiumPlant(id, environments.make(id))._worlds)
        for id in ("CartPole-v1", "Acrobot-v1")
    ]
    assert kinds == [environments._Together, environments._Separate]


@pytest.mark.parametrize(
    ("env_id", "message"),
    [
        ("os:system", "cannot name a module"),
        ("CartPol-v1", "CartPole"),
        ("FrozenLake-v1", "only a Box can be read"),
    ],
)
def test_new_refuses_what_it_cannot_serve(env_id, message):
    assert message in command("new", "--gymnasium", env_id).refusal()


@pytest.mark.parametrize(
    ("option", "library", "extra"), [("--gymnasium", "gymnasium", "gym"), ("--fmu", "fmpy", "fmu")]
)
def test_a_missing_extra_is_named_with_its_command(monkeypatch, option, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    assert f'pip install ".[{extra}]"' in command("new", option, "anything").refusal()


def test_the_starter_is_proved_and_never_overwrites(tmp_path):
    command("new", "-o", tmp_path / "my room.axiom").text()
    assert command("simulate", tmp_path / "my room.axiom", "--json").json()["verdict"] == "proved"
    assert "exists already" in command("new", "-o", tmp_path / "my room.axiom").refusal()


@pytest.mark.parametrize("version", [2, 3])
def test_an_fmu_gives_its_names_ranges_and_units_and_follows_its_equation(tmp_path, monkeypatch, version):
    (tmp_path / "domains").mkdir()
    file = tmp_path / "domains" / "block.axiom"
    command("new", "--fmu", built(tmp_path, version), "-o", file).text()
    lines = file.read_text().splitlines()
    assert {'plant fmu "../block.fmu"', "aux block_T [K] in 0..2000", "simulate 40 steps of 0.5 [s]"} <= {
        *lines
    }
    assert {'control power = 0 in 0..1 "share of full power"', "param gain [K] = 50"} <= {*lines}
    assert command("simulate", file, "--seeds", 2, "--json").json()["verdict"] == "proved"

    def last(gain, law="power = 1; on = 1"):
        file.write_text("\n".join([*lines, "metric end = final(block_T)", "metric steps = total(1)"]))
        metrics = autoaxiom.load(file, set={"gain": gain}).simulate(law, seeds=2).metrics
        return metrics["end"].mean, metrics["steps"].mean

    assert last(80) == pytest.approx((80 * (1 - math.exp(-1.95)), 40))
    assert last(2000)[1] == 14  # the model asks to end
    if version == 3:
        monkeypatch.setenv("AUTOAXIOM_PLANT_SECONDS", "1")
        with pytest.raises(InputError, match="hung"):
            last(-1)
