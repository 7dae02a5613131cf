"""The one interface behind which the `search` and `llm` proposers stand."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

from autoaxiom.evolve.guards import Guarded
from autoaxiom.evolve.lab import Work
from autoaxiom.evolve.records import Agent, Cost
from autoaxiom.evolve.sample import Sample
from autoaxiom.evolve.state import Member, State
from autoaxiom.language.ir import Expr


@dataclass(frozen=True)
class Step:
    """One link of a law's lineage."""

    role: Agent
    operator: str | None
    law: str
    size: int
    verdict: dict[str, Any] | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Proposal:
    """`guarded` is None when no agent gave a usable law: the steps then say why."""

    parent: str | None
    steps: tuple[Step, ...]
    guarded: Guarded | None
    fresh: bool = False  # a new shape, far from tuned
    inherited: frozenset[Expr] = frozenset()  # its parent's constants, with either sign


@dataclass(frozen=True)
class Brief:
    """What a proposer is told. It builds on `parents`, the first of which leads."""

    number: int
    state: State
    parents: list[Member]
    sample: Sample
    count: int


@dataclass
class Proposals:
    items: list[Proposal]
    cost: Cost = field(default_factory=Cost)
    work: Work = field(default_factory=Work)
    models: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    capped: bool = False


class Proposer(Protocol):
    def propose(self, brief: Brief) -> Proposals: ...
