"""What `repair` and `simulate` answer. `model_dump` gives the JSON of the commands."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from pydantic import BaseModel, PlainSerializer, PlainValidator

from autoaxiom import display
from autoaxiom.simulate.outcome import Failure
from autoaxiom.verify.verdict import Verdict

# A verdict stays an object in Python, and is written as its JSON.
Proof = Annotated[
    Verdict, PlainValidator(lambda verdict: verdict), PlainSerializer(Verdict.to_json, dict[str, Any])
]


class Estimate(BaseModel):
    """A mean over seeds, and the half-width of its 95% interval."""

    mean: float
    ci95: float

    def __str__(self) -> str:
        return f"{self.mean:.5g} ± {float(f'{self.ci95:.2g}'):g}"


class Repaired(BaseModel):
    """The last law tried. It is a repair only if its verdict is `proved`."""

    law: str
    sympy: dict[str, str]
    verdict: str
    proof: Proof
    steps: list[str]
    distance: int | None  # nodes added, removed or changed; None for a law too long to compare

    def _repr_html_(self) -> str:
        return display.code(self.law) + display.bullets("Steps", self.steps) + self.proof._repr_html_()


class Simulation(BaseModel):
    """One law's figures beside its verdict. A fault leaves no `objective`."""

    domain: str
    law: str
    baseline: str | None
    engine: str
    seeds: int
    seed_set: str
    verdict: str
    proof: Proof
    sense: Literal["minimize", "maximize"] | None
    objective: Estimate | None
    metrics: dict[str, Estimate]
    failure: Failure | None
    step: int | None = None  # of the failure, in the replay of a trace
    seconds: float
    sra: Estimate | None
    s_score: Estimate | None
    notes: list[str]

    def _repr_html_(self) -> str:
        figures = [("objective", self.objective), *self.metrics.items(), ("SRA", self.sra)]
        rows = [(name, value) for name, value in figures if value]
        notes = [*([self.failure.message] if self.failure else []), *self.notes]
        return (
            display.code(self.law)
            + display.table(("", f"mean ± 95% over {self.seeds} seeds"), rows)
            + display.bullets("Notes", notes)
            + self.proof._repr_html_()
        )
