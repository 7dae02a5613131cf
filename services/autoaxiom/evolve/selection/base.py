"""The one interface behind which our selection and the paper's stand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from autoaxiom.evolve.assignment import Dispatcher
from autoaxiom.evolve.candidate import Proposal
from autoaxiom.evolve.examiner import Trial
from autoaxiom.evolve.finishing import Finalist
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.state import Member, State
from autoaxiom.language.domain import Domain, Law

# A law that can win, with its trial on the choice seeds.
Contender = tuple[Member, Trial]


class Selection(Protocol):
    def head_starts(self, domain: Domain) -> dict[str, Law]:
        """The baselines that may breed, beside the starting law and the given one."""

    def parents(self, state: State, options: LoopOptions) -> list[Member]:
        """The laws to build on. The first leads."""

    def finalists(
        self, dispatcher: Dispatcher, state: State, parents: Sequence[Member], proposals: Sequence[Proposal]
    ) -> list[Finalist]:
        """The proposals that are to be proved and scored."""

    def annealed(self, member: Member, trial: Trial, state: State) -> float | None:
        """The paper's J, if this selection uses it."""

    def best(self, state: State) -> Member:
        """The law to report for a round."""

    def preferred(
        self, contenders: Sequence[Contender], state: State, options: LoopOptions
    ) -> list[Contender]:
        """In the order in which they would make the result."""

    def floor(self, state: State) -> list[Member]:
        """The laws that the result must be no worse than."""


@dataclass(frozen=True)
class FromTheStart:
    """The paper's ablation of iteration: as `inner`, but every proposal builds on the starting law."""

    inner: Selection

    def head_starts(self, domain: Domain) -> dict[str, Law]:
        return {}

    def parents(self, state: State, options: LoopOptions) -> list[Member]:
        return [state.start or state.members[0]]

    def finalists(
        self, dispatcher: Dispatcher, state: State, parents: Sequence[Member], proposals: Sequence[Proposal]
    ) -> list[Finalist]:
        return self.inner.finalists(dispatcher, state, parents, proposals)

    def annealed(self, member: Member, trial: Trial, state: State) -> float | None:
        return self.inner.annealed(member, trial, state)

    def best(self, state: State) -> Member:
        return self.inner.best(state)

    def preferred(
        self, contenders: Sequence[Contender], state: State, options: LoopOptions
    ) -> list[Contender]:
        return self.inner.preferred(contenders, state, options)

    def floor(self, state: State) -> list[Member]:
        return self.inner.floor(state)
