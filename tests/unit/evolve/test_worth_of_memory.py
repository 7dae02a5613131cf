"""Which laws with states a search keeps."""

import numpy as np
import pytest

import autoaxiom
from autoaxiom.evolve.conventions import COMPARISONS
from autoaxiom.evolve.examiner import Trial
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.proposers.search import Search
from autoaxiom.evolve.selection.racing import Racing
from autoaxiom.evolve.state import Member, State
from autoaxiom.language.ir import distinct, symbols
from tests.support.commands import AUTOSCALER

FILTERED = "state f = 0; next f = 0.5 * (f + x); u = f"
OVEN = """
state temp = 100 in 0..300
param loss = 40 in 20..70
control power in 0..100
power = clamp(40 + 2 * (100 - temp), 0, 100)
next temp = clamp(temp + 0.1 * (power - loss), 0, 300)
simulate 60 steps of 1
metric miss = average(abs(temp - 100))
minimize miss
"""
PI = "state integral = 40; power = clamp(integral + 2 * (100 - temp), 0, 100); next integral = "


def contender(key, law, size, loss, *, spread=0.1, **fields):
    blank = {"variance": 0, "excess": 0, "violated": False, "failure": None, "objective": None, "metrics": {}}
    member = Member(key=key, core=law, guard="", size=size, loss=loss, **{"round": 1, **blank, **fields})
    return member, Trial(np.array([loss - spread, loss + spread]), None, 0.0)


def preferred(*contenders, **options):
    return [member.key for member, _ in Racing().preferred(contenders, State(), LoopOptions(**options))]


@pytest.mark.parametrize("sign", [1, -1], ids=["cost", "gain"])
@pytest.mark.parametrize(("gain", "order"), [(0.8, ["plain"]), (1.2, ["filtered", "plain"])])
def test_memory_must_gain_one_percent(sign, gain, order):
    plain = contender("plain", "u = x", 10, sign * 100)
    assert preferred(plain, contender("filtered", FILTERED, 20, sign * 100 - gain)) == order


def test_without_a_tolerance_any_gain_is_kept():
    laws = contender("plain", "u = x", 10, 100), contender("filtered", FILTERED, 20, 99.9)
    assert preferred(*laws, tolerance=0) == ["filtered", "plain"]


def test_a_wide_tolerance_asks_no_more_of_memory():
    laws = contender("plain", "u = x", 10, 100), contender("filtered", FILTERED, 20, 95)
    assert preferred(*laws, tolerance=0.2) == ["plain", "filtered"]


@pytest.mark.parametrize(
    ("plain", "filtered"),
    [({"size": 30}, {}), ({}, {"round": 0}), ({"rests_on": ["x"]}, {}), ({}, {"spread": 0})],
    ids=["shorter", "given", "rests on nothing", "never fails"],
)
def test_memory_may_pay_otherwise_than_by_its_score(plain, filtered):
    laws = (
        contender("plain", "u = x", **{"size": 10, "loss": 100, **plain}),
        contender("filtered", FILTERED, 20, 99.2, **filtered),
    )
    assert preferred(*laws)[0] == "filtered"


def test_memory_comes_back_when_the_law_without_it_fails_on_the_test_seeds():
    lag = """
    state y = 0 in -9..9
    hidden z = 0 in -9..9
    control u in -9..9
    u = -3
    w ~ normal(0, 0.9)
    next y = clamp(w, -9, 9)
    next z = y
    monitor(u - z < 2.8)
    simulate 50 steps of 1
    metric cost = average(100 + 0.1 * y + (u - z)^2)
    minimize cost
    """
    best = autoaxiom.Study(autoaxiom.parse(lag), seeds=20, effort=0.3).run(3).best
    assert any("failed on the test seeds" in note for note in best.notes)
    assert best.objective.mean < 100.1


def test_the_autoscaler_gets_a_short_law():
    assert autoaxiom.Study(autoaxiom.load(AUTOSCALER)).run(progress=False).best.size <= 18


@pytest.mark.parametrize("robust", [False, True])
@pytest.mark.parametrize(
    "update", ["clamp(integral + 0.3 * (100 - temp), 0, 100)", "integral + 0.15 * (power - integral)"]
)
def test_a_robust_search_sets_no_threshold_on_an_integrator(robust, update):
    drafts = []

    class Watched:
        name = "search"

        def propose(self, brief):
            drafts.extend(item.candidate.core for item in Search(200).propose(brief).items)
            return Search(1).propose(brief)

    system = autoaxiom.parse(OVEN)
    autoaxiom.Study(system, law=PI + update, robust=robust, proposer=Watched(), seeds=8, effort=0.05).run(1)
    compared = {
        name
        for core in drafts
        for node in distinct(*core.formulas)
        if node.op in COMPARISONS
        for name in symbols(node)
    }
    assert "temp" in compared
    assert ("integral" in compared) is not robust
