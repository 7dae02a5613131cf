"""How a round's work is cut among workers changes no answer."""

import pickle
import random
import threading
from collections import Counter

import numpy as np
import pytest

import autoaxiom
from autoaxiom.evolve.benches import OwnBench, SpreadBench
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.tuning.budget import plan
from autoaxiom.evolve.tuning.strategy import Strategy
from autoaxiom.evolve.verifier import Verifier
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import sym
from tests.support.evolving import TANK

FRAGILE = """
state x = 0 in -4..4
control u in -1..1
u = 0
w ~ normal(0, 1)
next x = x + u + w + 0 * sqrt(x + 7)
simulate 20 steps of 1
metric far = average(abs(x))
limit far < 2
minimize far
"""


class Claiming:
    """Claims to have many workers, and sends each job and answer through pickle as a cluster would."""

    def __init__(self, workers):
        self.workers, self.tasks = workers, Counter()

    def map(self, task, jobs):
        self.tasks[task.__name__] += len(jobs)
        return [pickle.loads(pickle.dumps(task(job))) for job in jobs]

    def checkpoint(self):
        pass


def test_a_sweep_gives_the_same_figures_and_failures_however_it_is_cut():
    own, rng, kinds = OwnBench(autoaxiom.parse(FRAGILE), False, Verifier()), random.Random(0), set()
    law = Law({"u": sym("#0") * sym("x")})
    for _ in range(40):
        gains = {"#0": np.array([rng.choice([0, -0.05, -0.2, 0.3]) for _ in range(rng.randint(1, 6))])}
        seeds, pieces = range(rng.randrange(50), rng.randint(50, 60)), rng.randint(1, 30)
        spread = SpreadBench(own, Claiming(pieces), 1.0, lambda pieces=pieces: pieces)
        whole, cut = (bench.scores(law, gains, seeds, 0) for bench in (own, spread))
        np.testing.assert_array_equal(cut.figures, whole.figures)
        assert spread.scorer.failures(cut) == own.scorer.failures(whole)
        kinds |= {failure and failure.kind for failure in own.scorer.failures(whole)}
    assert {None, "fault", "assumption"} <= kinds


@pytest.mark.parametrize("cost", [1e-5, 0.05], ids=["bundled", "spread"])
def test_a_study_gives_the_same_result_on_any_number_of_workers(cost):
    def result(runner):
        system = autoaxiom.parse(TANK).priced(cost, robust=False)
        best = autoaxiom.Study(system, seeds=16, effort=0.1, runner=runner).run(2, progress=False).best
        return best.model_dump(exclude={"proof"})

    one, many = Claiming(1), Claiming(16)
    assert result(one) == result(many)
    assert many.tasks.total() > one.tasks.total()
    assert bool(many.tasks["serve"]) == (cost > 0.01)


def test_an_error_in_one_piece_ends_the_other_tasks():
    class Breaking(Claiming):
        def map(self, task, jobs):
            if self.tasks["serve"] > 60 and not broken:
                broken.append(task)
                raise autoaxiom.InputError("the plant broke")
            late.extend(broken)
            return super().map(task, jobs)

    broken, late, before = [], [], set(threading.enumerate())
    system = autoaxiom.parse(TANK).priced(0.05, robust=False)
    with pytest.raises(autoaxiom.InputError, match="the plant broke"):
        autoaxiom.Study(system, seeds=16, effort=16, runner=Breaking(16)).run(1, progress=False)
    asked = len(late)
    for thread in (threads := set(threading.enumerate()) - before):
        thread.join()
    assert len(late) - asked <= len(threads)


def test_effort_widens_every_stage():
    usual, great = (plan(1e-5, LoopOptions(effort=effort), noise=0) for effort in (1, 16))
    for stage in ("screening", "deepening", "polishing"):
        assert getattr(great, stage).candidates == 4 * getattr(usual, stage).candidates


@pytest.mark.parametrize("dimensions", [1, 3, 8])
def test_the_strategy_learns_a_narrow_valley_that_lies_askew(dimensions):
    rng = np.random.default_rng(dimensions)
    turn = np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0] * np.geomspace(1, 1000, dimensions)
    bottom, strategy = rng.normal(0, 3, dimensions), Strategy(dimensions, 16, seed=0)
    for _ in range(50 * dimensions):
        strategy.tell(np.argsort(np.square((strategy.ask() - bottom) @ turn).sum(axis=1)).tolist())
        if strategy.has_ended:
            break
    assert strategy.mean == pytest.approx(bottom, abs=1e-5)
