"""The one interface behind which the proposers stand."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from autoaxiom.evolve.assignment import Assignment, Dispatcher
from autoaxiom.evolve.candidate import Proposal
from autoaxiom.evolve.records import Cost
from autoaxiom.evolve.sample import Sample
from autoaxiom.evolve.state import Member, State
from autoaxiom.language.domain import Domain


class Parent(NamedTuple):
    member: Member
    sample: Sample  # the states that it visits


@dataclass(frozen=True)
class Brief:
    """What a proposer is told. It builds on `parents`, the first of which leads."""

    state: State
    parents: list[Parent]
    dispatcher: Dispatcher  # for tasks of the proposer's own

    @property
    def assignment(self) -> Assignment:
        return self.dispatcher.assignment

    @property
    def domain(self) -> Domain:
        return self.assignment.system.domain


@dataclass
class Proposals:
    items: list[Proposal]
    cost: Cost = field(default_factory=Cost)
    models: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    capped: bool = False
    usable: int = 0  # of a model's replies
    unusable: int = 0


class Proposer(Protocol):
    """The loop proves, repairs, tunes and scores what it proposes, so a proposer need not be trusted."""

    @property
    def name(self) -> str: ...

    def propose(self, brief: Brief) -> Proposals:
        """Any chance must come from the assignment's seed and number, so that a resumed study repeats."""
