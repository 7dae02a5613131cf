"""What a batch's evolutions may cost in a model's tokens."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.proposers.llm.prices import calls_in
from autoaxiom_api.controller.specs import options_of, parse_spec
from autoaxiom_api.reproduce.archive import Job


class Spending(NamedTuple):
    calls: int
    cap_usd: float


def spending(jobs: Iterable[Job]) -> Spending:
    calls, cap = 0, 0.0
    for spec, _, begun in jobs:
        if spec.get("proposer") == "llm":
            options = options_of(parse_spec(spec), EvolutionOptions)
            calls += calls_in(options, options.rounds - (begun.progress.done if begun else 0)).most
            cap += options.max_usd
    return Spending(calls, cap)
