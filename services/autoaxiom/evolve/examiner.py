"""Where a task proves and scores laws, with a count of what that cost."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from autoaxiom.evolve.conventions import conventions_of
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.verifier import QUICK, THOROUGH, Verifier
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import Expr, call
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.system import System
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
        if not self.scored:
            return Rank(True, math.inf, True, math.inf)
        return Rank(False, self.excess, not self.eligible, self.loss)


class Examiner:
    def __init__(self, system: System, options: LoopOptions, verifier: Verifier) -> None:
        self.domain, self.simulator = system.domain, system.simulator(robust=options.robust)
        self.conventions = conventions_of(self.domain)
        assert self.domain.objective is not None
        self.sign = 1.0 if self.domain.objective.sense == "minimize" else -1.0
        self.work = Work()
        self._explained = partial(system.explained, robust=options.robust)
        self._verifier, self._full_seeds = verifier, options.seeds

    def verify(self, law: Law, effort: int = THOROUGH) -> Verdict | None:
        """None if the study has no verifier."""
        if verdict := self._verifier.verify(self.domain, law, effort):
            self.work.add(Work(smt_seconds=verdict.seconds, overran=verdict.overran))
        return verdict

    def proves(self, law: Law, resting_on: Collection[str] | None = None) -> bool:
        """Quickly, and if `resting_on` is given, assuming the range of no other state."""
        verdict = self.verify(law, QUICK)
        if verdict is None or not verdict.proved:
            return False
        return resting_on is None or set(verdict.rests_on) <= set(resting_on)

    def repair(self, law: Law, fallback: Law | None, effort: int) -> Repair:
        started = time.perf_counter()
        repaired = self._verifier.repair(self.domain, law, fallback, effort)
        self.work.add(Work(smt_seconds=time.perf_counter() - started, overran=repaired.verdict.overran))
        return repaired

    def run(self, law: Law, seeds: Sequence[int]) -> Trial:
        return self._trial(self.simulator.run(law, seeds))

    def run_explained(self, law: Law, seeds: Sequence[int]) -> Trial:
        """For a law whose failure a user will read: finding the expression at fault takes more runs."""
        return self._trial(self._explained(law, self.simulator.run(law, seeds)))

    def sweep(self, law: Law, constants: Mapping[str, Floats], seeds: Sequence[int]) -> list[Trial]:
        return [self._trial(outcome) for outcome in self.simulator.sweep(law, constants, seeds)]

    def trace(self, law: Law, seeds: Sequence[int]) -> dict[str, Floats]:
        self.work.simulations += len(seeds)
        return self.simulator.trace(law, seeds)

    def _trial(self, outcome: Outcome) -> Trial:
        self.work.simulation_seconds += outcome.seconds
        self.work.simulations += len(outcome.objective)
        excess = sum(self._excess(limit, outcome) for limit in self.domain.limits)
        return Trial(self.sign * outcome.objective, outcome, excess)

    def _excess(self, limit: Expr, outcome: Outcome) -> float:
        """A slope for the tuner to descend where a limit is not met. 0 where there is none to give."""
        if limit.op == "and":
            return sum(self._excess(part, outcome) for part in limit.args)
        if limit.op not in ("<", "<=", ">", ">="):
            return 0.0
        low, high = limit.args if limit.op in ("<", "<=") else limit.args[::-1]
        # The last lane holds the means, on which a limit is judged.
        inputs = {name: np.append(values, values.mean()) for name, values in outcome.metrics.items()}
        sides = [low - high, call("abs", low) + call("abs", high)]
        gap, size = evaluate(sides, {**self.domain.stated_values, **inputs})
        excess = gap[-1] + _LIMIT_MARGIN * gap[:-1].std() / math.sqrt(self._full_seeds)
        return float(excess / size[-1]) if excess > 0 and size[-1] > 0 else 0.0
