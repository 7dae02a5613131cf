"""What an evolution reports. Each record is stored as its JSON."""

from __future__ import annotations

from typing import Any, Literal, Self

from pydantic import BaseModel, PrivateAttr

from autoaxiom import display
from autoaxiom.evolve.candidate import Agent
from autoaxiom.system import System
from autoaxiom.system.reports import Estimate, Proof


class Cost(BaseModel):
    """Seconds are summed over tasks."""

    llm_seconds: float = 0.0
    smt_seconds: float = 0.0
    simulation_seconds: float = 0.0
    tokens: int = 0
    usd: float = 0.0


class Axiom(BaseModel):
    """One law in the lineage. `key` is unique within an experiment, and `parent` is a key."""

    key: str
    parent: str | None
    role: Agent
    operator: str | None
    law: str
    size: int
    verdict: Proof | None = None  # None when it never reached the verifier
    objective: Estimate | None = None  # on the search seeds
    loss: float | None = None  # its mean, signed so that lower is better
    metrics: dict[str, Estimate] = {}
    annealed: float | None = None  # the paper's J
    failure: str | None = None  # why it has no score
    proposer: str | None = None  # None for a law that the study began with, or that repair or tuning made
    reason: str | None = None  # a model's own
    call: str | None = None  # the key of the model's stored reply, which holds the prompt


class Round(BaseModel):
    number: int
    axioms: list[Axiom]
    best: str | None  # the key of the best proved law so far
    best_law: str | None
    objective: Estimate | None
    metrics: dict[str, Estimate]
    candidates: int
    simulations: int  # runs of one law on one seed
    cost: Cost


class Score(BaseModel):
    """A law on the test seeds. A law that failed there has a `failure` and no mean."""

    mean: float | None
    ci95: float | None
    law: str
    verdict: str
    failure: str | None = None
    metrics: dict[str, Estimate] = {}
    advantage: Estimate | None = None  # how much better the result is, paired by seed

    @property
    def objective(self) -> Estimate | None:
        return None if self.mean is None or self.ci95 is None else Estimate(mean=self.mean, ci95=self.ci95)


class FoundLaw(BaseModel):
    """A law that a study hands over."""

    law: str
    size: int
    objective: Estimate
    core: str | None = (
        None  # the law without the domain's guard, if it is inside it. `size` counts only this.
    )
    _system: System = PrivateAttr()

    def export(self, to: str, **options: Any) -> str:
        """As source text. `options` are those of `System.export`."""
        return self._system.export(to, self.law, **options)

    def of(self, system: System) -> Self:
        self._system = system
        return self

    def _repr_html_(self) -> str:
        return display.code(self.law) + display.paragraph(f"Size {self.size}, objective {self.objective}")


class Front(list[FoundLaw]):
    """The proved laws that no shorter one beats, shortest first, scored on the choice seeds."""

    def _repr_html_(self) -> str:
        rows = [(point.size, point.objective, point.law) for point in self]
        points = [(point.size, point.objective.mean) for point in self]
        return display.staircase(points, "nodes", "objective") + display.table(
            ("nodes", "objective", "law"), rows
        )


class Sensitivity(BaseModel):
    """How the objective moves when one constant is made 1% smaller, and 1% larger. None is a fault."""

    formula: str
    constant: float
    smaller: float | None
    larger: float | None


class Rates(BaseModel):
    """The rows of the paper's ablation table."""

    s_score: Estimate | None
    violation_rate: float | None  # proposals that did not pass the verifier
    repair_rate: float | None  # those of them whose repair was proved
    success: bool  # 1.5 times as good as the starting law
    iterations: int  # the round that found the result


class Result(FoundLaw):
    """The law chosen, and its scores on the test seeds."""

    key: str
    guard: str | None = None  # the domain's, around the word `core`, if the law is inside it
    sympy: dict[str, str]
    sympy_memory: dict[str, dict[str, str]]  # the `initial` and `next` value of each of the law's own states
    verdict: str
    proof: Proof | None  # None with the verifier off
    fallback: str | None  # what the law is, if the search found none of its own that is better
    proposer: str
    models: dict[str, str]  # by role; empty for the search proposer
    sense: Literal["minimize", "maximize"]
    metrics: dict[str, Estimate]
    start: Score
    baselines: dict[str, Score]
    sra: float | None
    sra_ci95: float | None
    improved: bool  # better than the starting law, by a paired 95% interval
    sensitivity: list[Sensitivity]
    front: list[FoundLaw]
    rates: Rates
    simulations: int
    repeatable: bool
    notes: list[str]

    def _repr_html_(self) -> str:
        rivals = {"starting law": self.start} | {f"baseline {name}": s for name, s in self.baselines.items()}
        rows: list[tuple[str, object, str]] = [("this law", self.objective, self.verdict)]
        rows += [(name, rival.objective or rival.failure, rival.verdict) for name, rival in rivals.items()]
        return (
            (display.paragraph(f"Only a fallback: {self.fallback}.") if self.fallback else "")
            + display.code(self.core or self.law)
            + (
                display.paragraph("Inside the domain's guard:") + display.code(self.guard)
                if self.guard
                else ""
            )
            + display.table(("on the test seeds", f"objective, to {self.sense}", "verdict"), rows)
            + (self.proof._repr_html_() if self.proof else "")
            + display.bullets("Notes", self.notes)
        )
