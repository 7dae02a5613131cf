from types import SimpleNamespace

import numpy as np
import pytest

from autoaxiom.errors import InputError
from autoaxiom.language.parser import parse_law
from autoaxiom.simulate.simulator import Simulator
from tests.support.simulation import from_text

DOMAIN = from_text("""
plant mine
param gain = 3
aux y[2] in 0..100
aux costly in 0..1
control u[2]
u = gain * y
simulate 4 steps of 1
metric own
metric mean = average(u[1])
metric middle = quantile(t, 0.5)
minimize own + mean
""")


def drive(simulate, law=DOMAIN.law):
    return Simulator(DOMAIN, SimpleNamespace(simulate=simulate, STEP_SECONDS=1e-6)).run(law, [1, 2])


def readings(loop, step):
    return {"y": [loop.seeds, loop.seeds + step], **({"costly": 1} if loop.reads("costly") else {})}


def steady(loop):
    controls = [loop.tick(readings(loop, step)) for step in range(loop.steps)]
    return {"own": controls[0]["u"][0] / loop.param("gain")}


def test_vectors_go_in_and_out():
    outcome = drive(steady)
    assert outcome.failure is None
    assert outcome.objective.tolist() == [1 + 7.5, 2 + 10.5]


def test_a_sensor_is_asked_for_only_if_it_is_read():
    assert drive(steady, parse_law("u = costly")).metrics["mean"].tolist() == [1, 1]


def test_a_run_may_end_early():
    def early(loop):
        for step in range(loop.steps):
            loop.live[0] = step < 2
            loop.tick(readings(loop, step))
        return {"own": loop.metric("mean")}

    metrics = drive(early).metrics
    assert metrics["own"].tolist() == metrics["mean"].tolist() == [4.5, 10.5]
    assert metrics["middle"].tolist() == [0.5, 1.5]


def test_a_probe_is_checked_but_not_recorded():
    def probing(loop):
        assert loop.probe({"y": 200, "costly": 0})["u"].tolist() == [[600, 600]] * 2
        return steady(loop)

    outcome = drive(probing)
    assert outcome.objective.tolist() == drive(steady).objective.tolist()
    assert (outcome.failure.kind, outcome.failure.symbol) == ("assumption", "y[0]")


@pytest.mark.parametrize("sensors", [{"costly": 0}, {"costly": 0, "y": np.inf}])
def test_a_missing_or_infinite_reading_is_a_fault(sensors):
    failure = drive(lambda loop: loop.tick(sensors) and {"own": 0}).failure
    assert (failure.kind, failure.symbol) == ("fault", "y[0]")


@pytest.mark.parametrize(
    ("simulate", "message"),
    [
        (lambda loop: loop.param("gains"), "did you mean 'gain'"),
        (lambda loop: loop.row("z"), "'z'"),
        (lambda loop: loop.metric("own"), "metric 'own'"),
        (lambda loop: loop.tick({"gain": 1}), "sensor"),
        (lambda loop: steady(loop) and loop.tick({}), "more than the file's 4 steps"),
        (lambda loop: loop.tick({"costly": [1, 2, 3]}), "one number for each seed"),
        (lambda loop: steady(loop) and {}, "must return the metric 'own'"),
        (lambda loop: steady(loop) and None, "must return"),
    ],
)
def test_a_plant_that_does_not_fit_its_file_is_told_why(simulate, message):
    with pytest.raises(InputError, match=message):
        drive(simulate)
