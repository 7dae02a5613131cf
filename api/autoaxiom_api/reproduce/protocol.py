"""How much is run: the papers' protocol, or a quick one."""

from __future__ import annotations

from typing import Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

Value = TypeVar("Value")


class Protocol(BaseModel):
    """The options of `autoaxiom reproduce` that decide which experiments the tables need."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    quick: bool = Field(False, description="Every section, with fewer runs and problems and smaller budgets.")
    runs: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Runs of each regression problem. Default: the paper's, or 1 if quick.",
    )
    proposer: Literal["search", "llm"] = Field("search", description="Who proposes laws.")

    def pick(self, full: Value, quick: Value) -> Value:
        return quick if self.quick else full

    @property
    def paper_rounds(self) -> int:
        """Of a run of the paper's loop."""
        return self.pick(15, 4)

    def repeats(self, full: int, quick: int = 1) -> int:
        return self.runs or self.pick(full, quick)
