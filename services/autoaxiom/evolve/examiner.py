"""Where a task proves and scores laws, with a count of what that cost."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from autoaxiom.evolve.benches import Bench
from autoaxiom.evolve.conventions import conventions_of
from autoaxiom.evolve.verifier import QUICK, THOROUGH
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, call
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate
from autoaxiom.simulate.outcome import Failure, Outcome
from autoaxiom.simulate.scoring import Scores
from autoaxiom.verify import Verdict
from autoaxiom.verify.repair import Repair

# The search keeps this many standard errors inside a limit, so that its winner also meets the limit
# on seeds that it has not seen.
_LIMIT_MARGIN = 3.0


@dataclass
class Work:
    smt_seconds: float = 0.0
    simulation_seconds: float = 0.0
    simulations: int = 0
    overran: bool = False  # the clock ended a proof

    def add(self, other: Work) -> None:
        self.smt_seconds += other.smt_seconds
        self.simulation_seconds += other.simulation_seconds
        self.simulations += other.simulations
        self.overran |= other.overran


class Rank(NamedTuple):
    """Sorts the best first. Failures come last, the nearest to success leading."""

    unscored: bool
    excess: float  # how far past the limits on metrics, with their margin
    failed: bool
    loss: float

    def plus(self, charge: float) -> Rank:
        return self._replace(loss=self.loss + charge)


@dataclass(frozen=True)
class Trial:
    """One law on some seeds. Losses are objectives, signed so that lower is better."""

    losses: Floats
    outcome: Outcome
    excess: float

    @cached_property
    def loss(self) -> float:
        return float(self.losses.sum()) / len(self.losses)

    @property
    def scored(self) -> bool:
        """Whether there are figures at all: a fault leaves none."""
        return math.isfinite(self.loss)

    @property
    def failure(self) -> str | None:
        return self.outcome.failure.message if self.outcome.failure else None

    @property
    def eligible(self) -> bool:
        return self.scored and self.outcome.failure is None

    @property
    def rank(self) -> Rank:
        return _rank(self.loss, self.excess, self.outcome.failure)


def _rank(loss: float, excess: float, failure: Failure | None) -> Rank:
    if not math.isfinite(loss):
        return Rank(True, math.inf, True, math.inf)
    return Rank(False, excess, failure is not None, loss)


class Examiner:
    def __init__(self, domain: Domain, bench: Bench, full_seeds: int) -> None:
        self.domain, self.conventions = domain, conventions_of(domain)
        assert domain.objective is not None
        self.sign = 1.0 if domain.objective.sense == "minimize" else -1.0
        self.work = Work()
        self._bench, self._full_seeds = bench, full_seeds

    def verify(self, law: Law, effort: int = THOROUGH) -> Verdict | None:
        """None if the study has no verifier."""
        if verdict := self._bench.verify(law, effort):
            self.work.add(Work(smt_seconds=verdict.seconds, overran=verdict.overran))
        return verdict

    def proves(self, law: Law, resting_on: Collection[str] | None = None) -> bool:
        """Quickly, and if `resting_on` is given, assuming the range of no other state."""
        verdict = self.verify(law, QUICK)
        if verdict is None or not verdict.proved:
            return False
        return resting_on is None or set(verdict.rests_on) <= set(resting_on)

    def repair(self, law: Law, fallback: Law | None, effort: int) -> Repair:
        repaired, seconds = self._bench.repair(law, fallback, effort)
        self.work.add(Work(smt_seconds=seconds, overran=repaired.verdict.overran))
        return repaired

    def run(self, law: Law, seeds: Sequence[int]) -> Trial:
        return self.sweep(law, {}, seeds)[0]

    def run_explained(self, law: Law, seeds: Sequence[int]) -> Trial:
        """For a law whose failure a user will read: finding the expression at fault takes more runs."""
        trial = self.run(law, seeds)
        return trial if trial.scored else replace(trial, outcome=self._bench.explained(law, trial.outcome))

    def sweep(self, law: Law, constants: Mapping[str, Floats], seeds: Sequence[int]) -> list[Trial]:
        scores = self._scores(law, constants, seeds, 0)
        outcomes = zip(self._bench.scorer.outcomes(scores), self._excesses(scores), strict=True)
        return [Trial(self.sign * outcome.objective, outcome, excess) for outcome, excess in outcomes]

    def ranks(
        self, law: Law, constants: Mapping[str, Floats], seeds: Sequence[int], runs_ahead: int = 0
    ) -> list[Rank]:
        """Those of a sweep's trials. `runs_ahead` are the runs of this law that are still to come."""
        scores = self._scores(law, constants, seeds, runs_ahead)
        losses = self.sign * scores.figures[-1].sum(axis=1) / len(seeds)
        return list(map(_rank, losses.tolist(), self._excesses(scores), self._bench.scorer.failures(scores)))

    def trace(self, law: Law, seeds: Sequence[int]) -> dict[str, Floats]:
        self.work.simulations += len(seeds)
        return self._bench.trace(law, seeds)

    def _scores(
        self, law: Law, constants: Mapping[str, Floats], seeds: Sequence[int], runs_ahead: int
    ) -> Scores:
        scores = self._bench.scores(law, constants, seeds, runs_ahead)
        self.work.simulation_seconds += scores.seconds
        self.work.simulations += len(scores.failures) * len(seeds)
        return scores

    def _excesses(self, scores: Scores) -> list[float]:
        total = np.zeros(len(scores.failures))
        for limit in self.domain.limits:
            total += self._excess(limit, scores.figures[:-1])
        return total.tolist()

    def _excess(self, limit: Expr, metrics: Floats) -> Floats | float:
        """For each setting, a slope to descend where a limit is not met. 0 where there is none to give."""
        if limit.op == "and":
            return sum(self._excess(part, metrics) for part in limit.args)
        if limit.op not in ("<", "<=", ">", ">="):
            return 0.0
        low, high = limit.args if limit.op in ("<", "<=") else limit.args[::-1]
        # A setting's last lane holds its means, on which a limit is judged.
        lanes = np.concatenate([metrics, metrics.mean(axis=2, keepdims=True)], axis=2)
        inputs = dict(zip(self.domain.metrics, lanes.reshape(len(lanes), -1), strict=True))
        sides = [low - high, call("abs", low) + call("abs", high)]
        gap, size = evaluate(sides, {**self.domain.stated_values, **inputs}).reshape(2, *lanes.shape[1:])
        excess = gap[:, -1] + _LIMIT_MARGIN * gap[:, :-1].std(axis=1) / math.sqrt(self._full_seeds)
        has_slope = (excess > 0) & (size[:, -1] > 0)
        return np.where(has_slope, excess / np.where(has_slope, size[:, -1], 1), 0)
