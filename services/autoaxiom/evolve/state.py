"""All that an evolution remembers between rounds. It is stored as JSON with each of them."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel

from autoaxiom.evolve.guards import Guarded
from autoaxiom.evolve.racing import pareto_front
from autoaxiom.evolve.records import Estimate
from autoaxiom.language.domain import Law
from autoaxiom.language.parser import parse_law

HISTORY_ROUNDS = 5
_ELITE, _PAST_BEST = 10, 12


class Member(BaseModel):
    """A law with its score on the search seeds. Only one without a `failure` can win."""

    key: str
    round: int
    law: str
    core: str
    guard: str
    size: int
    loss: float
    variance: float
    excess: float
    violated: bool  # whether it needed a repair
    failure: str | None
    objective: Estimate | None
    metrics: dict[str, Estimate]
    annealed: float = 0.0
    polished: int = 0  # how often tuning it again has gained nothing

    @property
    def guarded(self) -> Guarded:
        return Guarded(parse_law(self.core), parse_law(self.guard) if self.guard else Law({}))

    @property
    def rank(self) -> tuple[bool, float, bool, float, int]:
        return self.objective is None, self.excess, self.failure is not None, self.loss, self.size


class Lesson(BaseModel):
    """What became of one proposal: the paper's triple of law, J and counter-example."""

    round: int
    law: str
    objective: float | None
    annealed: float | None
    trouble: str | None


class Improvement(BaseModel):
    before: str
    after: str
    gain: float


class State(BaseModel):
    version: Literal[1] = 1
    round: int = 0
    members: list[Member] = []
    start: Member | None = None
    history: list[Lesson] = []
    improvements: list[Improvement] = []
    proposals: int = 0
    violations: int = 0
    repairs: int = 0
    simulations: int = 0
    tokens: int = 0
    usd: float = 0.0
    seconds: float = 0.0
    models: dict[str, str] = {}
    notes: list[str] = []
    overran: bool = False
    stopped: Literal["clock", "cap"] | None = None

    @property
    def best(self) -> Member:
        return min(self.members, key=lambda member: member.rank)

    @property
    def eligible(self) -> list[Member]:
        return [member for member in self.members if member.failure is None]

    @property
    def front(self) -> list[Member]:
        return pareto_front(
            (member.size, member.loss, member) for member in self.eligible if not member.excess
        )

    @property
    def scale(self) -> float:
        """The size of a difference that matters: the best score, or its lead over the start if smaller."""
        best = self.best.loss
        lead = abs(self.start.loss - best) if self.start and self.start.objective else 0.0
        return min(abs(best), max(lead, abs(best) / 20)) or lead or 1.0

    def trim(self) -> None:
        """Keep the front, the elite, and the best of past rounds in case later ones are overfitted."""
        ranked = sorted(self.members, key=lambda member: member.rank)
        past = pareto_front((member.round, place, member) for place, member in enumerate(ranked))
        by_annealed = max(self.members, key=lambda member: member.annealed)
        kept = (*ranked[:_ELITE], *self.front, *past[:2], *past[-_PAST_BEST:], by_annealed)
        keys = {member.key for member in kept}
        self.members = [member for member in self.members if member.key in keys]
        self.history = [lesson for lesson in self.history if lesson.round > self.round - HISTORY_ROUNDS]
        self.improvements = sorted(self.improvements, key=lambda improvement: -improvement.gain)[:3]
