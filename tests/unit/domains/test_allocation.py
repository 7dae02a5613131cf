import numpy as np
import pytest

from autoaxiom_api.reproduce.sections.laws import SCENARIOS
from tests.support.paper_domains import run, trace, vector


def tasks(**settings):
    traced = trace("allocation", **settings)
    return vector(traced, "remaining", 20)[0], vector(traced, "utility", 20)[0]


@pytest.mark.parametrize("settings", SCENARIOS.values(), ids=SCENARIOS)
def test_no_law_beats_the_makespan_bound_and_jsq_meets_it(settings):
    bound = tasks(**settings)[0].sum(axis=0) / settings.get("R_max", 100)
    for law in (None, "min_min", "paper", "AF = 100"):
        outcome = run("allocation", law, **settings)
        assert outcome.failure is None
        assert (outcome.metrics["makespan"] >= bound * (1 - 1e-9)).all()
        assert outcome.metrics["throughput"] * outcome.metrics["makespan"] == pytest.approx(20)
    fair = run("allocation", "jsq", **settings).metrics
    assert fair["makespan"] == pytest.approx(bound)
    assert fair["load_balance"] == pytest.approx(0, abs=1e-6)


def test_fixed_shares_finish_each_task_at_its_work_over_its_rate():
    work, utility = tasks()
    finish = work / (100 * utility / utility.sum(axis=0))
    makespan, balance = finish.max(axis=0), finish.std(axis=0)
    cost = 0.1 * work.sum(axis=0) / makespan
    metrics = run("allocation").metrics
    assert metrics["physics_score"] == pytest.approx(100 * 20 / makespan**2 / (1 + balance))
    assert metrics["reward"] == pytest.approx(
        (100 / makespan - makespan / 2 - 10 * balance - cost / 10) / 100
    )


def test_min_min_serves_the_shortest_task_first():
    finish = np.sort(tasks()[0], axis=0).cumsum(axis=0) / 100
    assert run("allocation", "min_min").metrics["load_balance"] == pytest.approx(finish.std(axis=0), rel=0.03)
