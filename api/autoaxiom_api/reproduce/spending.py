"""What a batch's evolutions may cost in a model's tokens."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom_api.reproduce.archive import Job

# A guess at one call. The caps do not depend on it.
PROMPT_TOKENS, REPLY_TOKENS = 2000, 300


class Spending(NamedTuple):
    calls: int
    usd: float
    cap_usd: float


def spending(jobs: Iterable[Job], model: ModelSettings) -> Spending:
    calls, cap = 0, 0.0
    for spec, _, begun in jobs:
        if spec.get("proposer") == "llm":
            agents = 1 if spec["ablation"] == "no-consensus" else 3
            rounds = spec["rounds"] - (begun.progress.done if begun else 0)
            calls += rounds * agents * (1 if spec["faithful"] else spec["proposals"])
            cap += spec["max_usd"]
    return Spending(calls, calls * model.price(model.model, PROMPT_TOKENS, REPLY_TOKENS), cap)
