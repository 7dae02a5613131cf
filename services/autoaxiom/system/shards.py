"""A simulation cut by seeds, for workers. A seed is a whole world, so the cut changes no figure."""

from __future__ import annotations

from collections.abc import Sequence

from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.simulate.scoring import Scores, end_to_end
from autoaxiom.simulate.simulator import Simulator
from autoaxiom.system.anchors import usable_baselines
from autoaxiom.system.system import System


def laws_to_run(domain: Domain, chosen: Law, *, anchors: bool) -> list[Law]:
    if not anchors or check_law(domain, domain.law):
        return [chosen]
    return list(dict.fromkeys([chosen, domain.law, *usable_baselines(domain).values()]))


class Gathered(System):
    """A system whose `simulate` reports on shards that have run already, in the order of their seeds."""

    def __init__(self, domain: Domain, shards: dict[Law, Sequence[Scores]]) -> None:
        super().__init__(domain)
        self._shards = shards

    def _run(self, simulator: Simulator, seeds: Sequence[int], law: Law) -> Outcome:
        return simulator.scorer.outcomes(end_to_end(self._shards[law]))[0]
