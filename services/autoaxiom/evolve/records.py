"""What an evolution reports. Each record is stored as its JSON."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import BaseModel

from autoaxiom.system.reports import Estimate as Estimate

Agent = Literal["start", "radical", "guardian", "consensus", "repair", "tuner"]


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
    verdict: dict[str, Any] | None = None  # Verdict.to_json(); None when it never reached the verifier
    objective: Estimate | None = None  # on the search seeds
    metrics: dict[str, Estimate] = {}
    annealed: float | None = None  # the paper's J
    failure: str | None = None  # why it has no score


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


class FrontPoint(BaseModel):
    """A proved law that no shorter one beats, with its objective on the choice seeds."""

    law: str
    size: int
    objective: Estimate


class Rates(BaseModel):
    """The rows of the paper's ablation table."""

    s_score: Estimate | None
    violation_rate: float | None  # proposals that did not pass the verifier
    repair_rate: float | None  # those of them whose repair was proved
    success: bool  # 1.5 times as good as the starting law
    iterations: int  # the round that found the result


class Result(BaseModel):
    """The law chosen, and its scores on the test seeds."""

    law: str
    key: str
    sympy: dict[str, str]
    size: int
    verdict: str
    proof: dict[str, Any] | None  # Verdict.to_json(); None with the verifier off
    proposer: str
    models: dict[str, str]  # by role; empty for the search proposer
    sense: Literal["minimize", "maximize"]
    objective: Estimate
    metrics: dict[str, Estimate]
    start: Score
    baselines: dict[str, Score]
    sra: float | None
    sra_ci95: float | None
    improved: bool  # better than the starting law, by a paired 95% interval
    front: list[FrontPoint]
    rates: Rates
    simulations: int
    repeatable: bool
    notes: list[str]
