"""What a user can choose about an evolution."""

from __future__ import annotations

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Ablation = Literal["no-iteration", "no-consensus", "no-verifier"]

ROUNDS, SEEDS, MAX_SIZE, TOLERANCE = 15, 100, 50, 0.005
PROPOSALS, MAX_TOKENS, MAX_USD = 3, 1_000_000, 5.0
# The hybrid proposer asks its model after this many rounds without a notable gain. One is often chance.
HYBRID_PATIENCE = 2


class LoopOptions(BaseModel):
    """What a `Study` is told, whatever its proposer and its selection."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    law: str | None = Field(None, max_length=20_000, description="Continue from this law.")
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds the search. The same seed gives the same law.")
    seeds: int = Field(SEEDS, ge=2, le=10_000, description="Seeds in each of the three seed sets.")
    max_size: int = Field(MAX_SIZE, ge=1, le=200, description="The most nodes that a law may have.")
    effort: float = Field(1.0, ge=0.01, le=100, description="Scales the simulations spent in a round.")
    tolerance: float = Field(
        TOLERANCE,
        ge=0,
        le=1,
        description="The result is the smallest law within this share of the best score.",
    )
    robust: bool = Field(False, description="Draw each param that has a range anew for each seed.")
    strict: bool = Field(False, description="Keep only laws whose proof rests on no state's range.")


class EvolutionOptions(LoopOptions):
    """The options of `autoaxiom run`, and of an experiment of kind `evolution`."""

    proposer: Literal["search", "llm", "hybrid"] = Field(
        "search", description="Who proposes laws. hybrid is the search, with a model when it stalls."
    )
    rounds: int = Field(ROUNDS, ge=1, le=1000, description="Rounds of proposal, proof and simulation.")
    faithful: bool = Field(False, description="The paper's loop: one proposal a round, untuned, chosen by J.")
    ablation: Ablation | None = Field(None, description="Leave out one part of the loop.")
    time_limit: float | None = Field(
        None, gt=0, le=7 * 86_400, description="Start no round after this many seconds. Not repeatable."
    )
    proposals: int = Field(
        PROPOSALS, ge=1, le=32, description="How many laws a model proposes at once in a round."
    )
    max_tokens: int = Field(MAX_TOKENS, ge=1, le=10**9, description="A hard cap on the model's tokens.")
    max_usd: float = Field(MAX_USD, ge=0, le=10**5, description="A hard cap on the model's cost.")

    @model_validator(mode="after")
    def _fit_the_proposer(self) -> Self:
        # Stored specs write every default out, so only another value shows that it was asked for.
        if self.proposals != PROPOSALS and (not self.asks_a_model or (self.faithful and self.proposals > 1)):
            raise ValueError(
                "proposals is for the llm proposer or the hybrid one, and a faithful run makes one in a round"
            )
        if self.faithful and self.proposer == "hybrid":
            raise ValueError("a faithful run makes one proposal in a round, so its proposer cannot be hybrid")
        return self

    @property
    def asks_a_model(self) -> bool:
        return self.proposer != "search"
