"""What a user can choose about an evolution."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Ablation = Literal["no-iteration", "no-consensus", "no-verifier"]

_PROPOSALS = 3


class EvolutionOptions(BaseModel):
    """The options of `autoaxiom run`, and of an experiment of kind `evolution`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    proposer: Literal["search", "llm"] = Field("search", description="Who proposes laws.")
    rounds: int = Field(15, ge=1, le=1000, description="Rounds of proposal, proof and simulation.")
    seeds: int = Field(100, ge=2, le=10_000, description="Seeds in each of the three seed sets.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the search. The same seed gives the same law.")
    faithful: bool = Field(False, description="The paper's loop: one proposal a round, untuned, chosen by J.")
    ablation: Ablation | None = Field(None, description="Leave out one part of the loop.")
    law: str | None = Field(None, max_length=20_000, description="Continue from this law.")
    max_size: int = Field(40, ge=1, le=200, description="The most nodes that a law may have.")
    effort: float = Field(1.0, ge=0.01, le=100, description="Scales the simulations spent in a round.")
    time_limit: float | None = Field(
        None, gt=0, le=7 * 86_400, description="Start no round after this many seconds. Not repeatable."
    )
    proposals: int = Field(
        _PROPOSALS, ge=1, le=32, description="How many laws a model proposes at once in a round."
    )
    max_tokens: int = Field(1_000_000, ge=1, le=10**9, description="A hard cap on the model's tokens.")
    max_usd: float = Field(5.0, ge=0, le=10**5, description="A hard cap on the model's cost.")

    @model_validator(mode="after")
    def _fit_the_proposer(self) -> Self:
        # Stored specs write every default out, so only another value shows that it was asked for.
        if self.proposals != _PROPOSALS and (
            self.proposer != "llm" or (self.faithful and self.proposals > 1)
        ):
            raise ValueError("proposals is for the llm proposer, and a faithful run makes one in a round")
        return self
