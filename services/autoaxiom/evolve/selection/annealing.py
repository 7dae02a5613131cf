"""The paper's selection, by its annealed objective J (its section 3.4, appendix B0.4 and Table 4)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autoaxiom.evolve.assignment import Dispatcher
from autoaxiom.evolve.candidate import Proposal
from autoaxiom.evolve.examiner import Trial
from autoaxiom.evolve.finishing import Finalist
from autoaxiom.evolve.options import ROUNDS, LoopOptions
from autoaxiom.evolve.selection.base import Contender
from autoaxiom.evolve.state import Member, State
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.printer import show_law

SCALE = 100.0
VIOLATION_DECAY = 3.0
PERSISTENCE_LAG = 10.0
PERSISTENCE_WEIGHT = 1.5
LOWEST, HIGHEST = -1500.0, 300.0


@dataclass(frozen=True)
class Annealing:
    """Every proposal is proved and scored untuned, and the law with the highest J breeds and wins.

    Exploration fades over the first half of `rounds`. With None, J is the law's performance alone.
    """

    rounds: int | None = ROUNDS

    def head_starts(self, domain: Domain) -> dict[str, Law]:
        return {}

    def parents(self, state: State, options: LoopOptions) -> list[Member]:
        return [self.best(state)]

    def finalists(
        self, dispatcher: Dispatcher, state: State, parents: Sequence[Member], proposals: Sequence[Proposal]
    ) -> list[Finalist]:
        return [Finalist(proposal, polish=False) for proposal in proposals]

    def annealed(self, member: Member, trial: Trial, state: State) -> float:
        if not trial.scored:
            return 2 * LOWEST
        # The paper guides its loop by a domain's reward, where it has one.
        performance = trial.outcome.metrics["reward"] if "reward" in member.metrics else -trial.losses
        if self.rounds is None:
            return bounded(float(performance.mean()))
        start = state.start or member
        return bounded(
            annealed(
                float(performance.mean()),
                float(performance.var()),
                violated=member.violated,
                novelty=diversity(len(show_law(member.law)), len(show_law(start.law))),
                number=member.round,
                rounds=self.rounds,
            )
        )

    def best(self, state: State) -> Member:
        """The earliest of equals."""
        return max(state.eligible or state.members, key=_j)

    def preferred(
        self, contenders: Sequence[Contender], state: State, options: LoopOptions
    ) -> list[Contender]:
        return sorted(contenders, key=lambda contender: -_j(contender[0]))

    def floor(self, state: State) -> list[Member]:
        return []


def _j(member: Member) -> float:
    return 2 * LOWEST if member.annealed is None else member.annealed


def diversity(length: int, start_length: int) -> float:
    """Eq. 7, on the lengths of two laws' texts."""
    return min(1.0, 2 * abs(length - start_length) / start_length)


def annealed(
    performance: float, variance: float, *, violated: bool, novelty: float, number: int, rounds: int
) -> float:
    """J in round `number`. Higher is better, for `performance` too."""
    violation = SCALE * math.exp(-number / VIOLATION_DECAY) * (0.2 if performance > 10 else 1.0)
    persistence = SCALE * (1 - math.exp(-number / PERSISTENCE_LAG)) * PERSISTENCE_WEIGHT
    exploration = SCALE * max(0.0, 1 - 2 * number / rounds)
    return performance - violation * violated - persistence * variance + exploration * novelty


def bounded(value: float) -> float:
    """Table 4's safe range, within which the paper's loop compares."""
    return min(max(value, LOWEST), HIGHEST)
