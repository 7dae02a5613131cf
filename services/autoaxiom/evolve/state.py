"""All that a study remembers between rounds. The controller stores it as JSON with each of them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, PlainSerializer, PlainValidator

from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.examiner import Rank
from autoaxiom.language.domain import Law
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.system.reports import Estimate

Item = TypeVar("Item")

VERSION: Literal[2] = 2
HISTORY_ROUNDS = 5
FAMILIES = 4
_ELITE, _PAST_BEST, _IMPROVEMENTS = 8, 6, 3
# A score with a large offset is judged by its lead over the start, but never by less than this share.
_LEAST_SHARE = 0.05


def _as_law(given: Law | str) -> Law:
    return given if isinstance(given, Law) else parse_law(given) if given else Law({})


StoredLaw = Annotated[Law, PlainValidator(_as_law), PlainSerializer(show_law, str)]


class Scale(NamedTuple):
    """What differences in score are measured against."""

    best: float = 0.0  # the size of the best score
    lead: float = 0.0  # its distance from the starting law's

    @property
    def difference(self) -> float:
        """The size of a difference that matters: the best score, or its lead if that is smaller."""
        return min(self.best, max(self.lead, _LEAST_SHARE * self.best)) or self.lead or 1.0


class Member(BaseModel):
    """A law with its score on the search seeds. Only one without a `failure` can win."""

    key: str
    round: int  # 0 for a law that the study began with
    family: str = ""  # the law that it began with, or the key of the new shape that it descends from
    core: StoredLaw
    guard: StoredLaw
    size: int
    loss: float
    fragility: float = 0.0  # what it is charged for collapsing when a constant changes by 1%
    variance: float
    excess: float
    rests_on: list[str] = []  # the states whose ranges its proof assumes
    violated: bool  # whether it needed a repair
    failure: str | None
    objective: Estimate | None
    metrics: dict[str, Estimate]
    annealed: float | None = None  # the paper's J, where the selection uses it

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.core, self.guard)

    @property
    def law(self) -> Law:
        return self.candidate.law

    @property
    def rank(self) -> Rank:
        return Rank(self.objective is None, self.excess, self.failure is not None, self.loss + self.fragility)


class Lesson(BaseModel):
    """What became of one proposal: the paper's triple of law, J and counter-example."""

    round: int
    law: str
    objective: float | None
    annealed: float | None
    trouble: str | None
    proposer: str | None = None
    # A model's own law, whose trouble it is, and what was done to make `law` of it.
    given: str | None = None
    given_objective: float | None = None
    changes: str = ""


class Improvement(BaseModel):
    before: str
    after: str
    gain: float


class State(BaseModel):
    """A new field needs a default. The members of an earlier `version` were proved by an earlier prover."""

    version: Literal[1, 2] = VERSION
    round: int = 0
    # The seconds of one seed, from which the budget follows. Where it is measured, a resumed run must not
    # measure again.
    cost: float | None = None
    last_gain: int = 0  # the last round that improved the best score by much
    small_gains: float = 0.0  # in the loss, since then
    members: list[Member] = []
    guard: StoredLaw = Law({})  # the domain's, found once
    # The starting law and the given one, or their repairs.
    start: Member | None = None
    given: Member | None = None
    history: list[Lesson] = []
    improvements: list[Improvement] = []
    proposals: int = 0
    violations: int = 0
    repairs: int = 0
    simulations: int = 0
    # The model's replies that held a law, and its other replies since the last of those.
    usable: int = 0
    unusable: int = 0
    tokens: int = 0
    usd: float = 0.0
    seconds: float = 0.0
    models: dict[str, str] = {}
    notes: list[str] = []
    overran: bool = False
    stopped: Literal["clock", "cap"] | None = None

    @property
    def ranked(self) -> list[Member]:
        return sorted(self.members, key=lambda member: (member.rank, member.size))

    @property
    def best(self) -> Member:
        return self.ranked[0]

    @property
    def eligible(self) -> list[Member]:
        return [member for member in self.members if member.failure is None]

    @property
    def front(self) -> list[Member]:
        return pareto_front((m.size, m.rank.loss, m) for m in self.eligible if not m.excess)

    @property
    def heads(self) -> list[Member]:
        """The best member of each of the best families."""
        heads: dict[str, Member] = {}
        for member in self.ranked:
            heads.setdefault(member.family, member)
        return list(heads.values())[:FAMILIES]

    @property
    def scale(self) -> Scale:
        if not self.members:
            return Scale()
        best = self.best.loss
        return Scale(abs(best), abs(self.start.loss - best) if self.start and self.start.objective else 0.0)

    def note(self, *notes: str) -> None:
        self.notes = list(dict.fromkeys([*self.notes, *notes]))

    def trim(self, leader: Member) -> None:
        """Keep the front, the elite, and the best of past rounds in case later ones are overfitted."""
        ranked = self.ranked
        past = pareto_front((member.round, place, member) for place, member in enumerate(ranked))
        kept = (leader, *ranked[:_ELITE], *self.front, *self.heads, *past[-_PAST_BEST:])
        keys = {member.key for member in kept}
        self.members = [member for member in self.members if member.key in keys]
        self.history = [lesson for lesson in self.history if lesson.round > self.round - HISTORY_ROUNDS]
        self.improvements = sorted(self.improvements, key=lambda step: -step.gain)[:_IMPROVEMENTS]


def pareto_front(points: Iterable[tuple[int, float, Item]]) -> list[Item]:
    """The items of (size, loss, item) that nothing as short beats, the shortest first."""
    front, lowest = [], math.inf
    for _, loss, item in sorted(points, key=lambda point: point[:2]):
        if loss < lowest:
            front.append(item)
            lowest = loss
    return front
