"""The Python API for one law: load, parse, verify, repair, simulate and export."""

import pickle

import numpy as np
import pytest

import autoaxiom
from tests.support.commands import command

KILN = "examples/kiln.axiom"
BUCKET = """
param leak = 1 in 0..2
aux level in -1000..1000
control u in 0..1
u = 0
simulate 10 steps of 1
metric lost
minimize lost
"""


def leaky_bucket():
    class Bucket:
        STEP_SECONDS = 1e-7

        def simulate(self, loop):
            for _ in range(loop.steps):
                loop.tick({"level": np.zeros(len(loop.seeds))})
            return {"lost": np.full(len(loop.seeds), loop.param("leak"))}

    return Bucket()


def test_the_answers_are_those_of_the_commands():
    kiln = autoaxiom.load(KILN, set={"gain": 11.5})
    arguments = KILN, "--set", "gain=11.5", "--json", "--law"
    assert kiln.verify().verdict == "proved"
    assert kiln.verify("power = 1").verdict == "refuted"
    assert kiln.repair("power = 1").law == command("repair", *arguments, "power = 1").json()["law"]
    simulation = kiln.simulate("power = 0.7", seeds=10)
    printed = command("simulate", *arguments, "power = 0.7", "--seeds", "10").json()
    assert simulation.objective.mean == printed["objective"]["mean"]
    assert simulation.metrics["energy"].mean == pytest.approx(0.7)
    assert "NOT PROVED" in kiln.export("c", "power = 1")


def test_simulate_gives_the_reason_for_its_verdict():
    said = command("simulate", KILN, "--law", "power = 2", "--seeds", "2").text()
    assert " ".join(autoaxiom.load(KILN).verify("power = 2").message.split()[:4]) in said


def test_robust_draws_each_ranged_param_for_each_seed_and_the_law_keeps_the_stated_value():
    system = autoaxiom.parse(
        "param k = 1 in 0..4; control u; u = k; simulate 3 steps of 1\n"
        "metric plant = final(k); metric law = final(u); minimize plant"
    )
    plain, robust = (system.simulate(seeds=400, robust=flag) for flag in (False, True))
    assert (plain.objective.mean, robust.metrics["law"].mean) == (1, 1)
    assert robust.objective.mean == pytest.approx(2, abs=0.2)
    assert robust.objective.ci95 == pytest.approx(1.96 * 4 / 12**0.5 / 20, rel=0.1)
    assert "no effect" in autoaxiom.load("examples/cart.axiom").simulate(seeds=2, robust=True).notes[0]


def test_a_plant_object_runs_here_travels_by_value_and_meets_each_seeds_params():
    system = autoaxiom.parse(BUCKET, plant=leaky_bucket())
    assert pickle.loads(pickle.dumps(system)).simulate(seeds=4).objective.mean == 1
    assert system.simulate(seeds=50, robust=True).objective.ci95 == pytest.approx(0.165, rel=0.2)


def test_mistakes_are_named():
    with pytest.raises(autoaxiom.InputError, match="must define reset"):
        autoaxiom.parse(BUCKET, plant=object())
    with pytest.raises(autoaxiom.InputError, match="a law is text"):
        autoaxiom.load(KILN).verify(1)


def test_what_jupyter_draws_is_escaped():
    system = autoaxiom.parse(
        'domain d "<script>"\nstate x = 0 in 0..9; control u in 0..1; u = if(x < 1, 2, 0)'
    )
    assert "<script>" not in system._repr_html_()
    assert "refuted" in system.verify()._repr_html_()
    assert "x &lt; 1" in system.repair()._repr_html_()
