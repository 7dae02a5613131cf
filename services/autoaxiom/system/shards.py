"""A simulation cut by seeds, for workers. A seed is a whole world, so the cut changes no figure."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.simulate.scoring import Scored
from autoaxiom.simulate.simulator import Simulator
from autoaxiom.system.anchors import usable_baselines
from autoaxiom.system.system import System


class Shard(NamedTuple):
    """One law on some of the seeds."""

    scored: Scored
    seconds: float


def laws_to_run(domain: Domain, chosen: Law, *, anchors: bool) -> list[Law]:
    if not anchors or check_law(domain, domain.law):
        return [chosen]
    return list(dict.fromkeys([chosen, domain.law, *usable_baselines(domain).values()]))


def run_shard(simulator: Simulator, law: Law, seeds: Sequence[int]) -> Shard:
    outcome = simulator.run(law, seeds)
    # A limit is on the mean over all the seeds.
    failure = None if outcome.failure and outcome.failure.kind == "limit" else outcome.failure
    return Shard(Scored(np.array([*outcome.metrics.values(), outcome.objective]), failure), outcome.seconds)


class Gathered(System):
    """A system whose `simulate` reports on shards that have run already, in the order of their seeds."""

    def __init__(self, domain: Domain, shards: dict[Law, Sequence[Shard]]) -> None:
        super().__init__(domain)
        self._shards = shards

    def _run(self, simulator: Simulator, seeds: Sequence[int], law: Law) -> Outcome:
        shards = self._shards[law]
        return simulator.outcome([shard.scored for shard in shards], sum(shard.seconds for shard in shards))
