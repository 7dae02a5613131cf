"""Comparing laws on the same seeds, and dropping the clear losers early."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from autoaxiom.evolve.lab import Lab
from autoaxiom.language.domain import Law
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.statistics import mean_ci

Item = TypeVar("Item")


@dataclass(frozen=True)
class Entrant:
    index: int
    size: int
    losses: Floats
    # The mean distance past the limits, and whether any run failed.
    excess: float = 0.0
    failed: bool = False

    @property
    def rank(self) -> tuple[float, bool, float]:
        return self.excess, self.failed, float(self.losses.mean())


def clearly_worse(losses: Floats, rival: Floats) -> bool:
    """By a paired 95% interval."""
    mean, ci95 = mean_ci(losses - rival)
    return mean > ci95


def pareto_front(points: Iterable[tuple[int, float, Item]]) -> list[Item]:
    """The items of (size, loss, item) that nothing as short beats, the shortest first."""
    front, lowest = [], math.inf
    for _, loss, item in sorted(points, key=lambda point: point[:2]):
        if loss < lowest:
            front.append(item)
            lowest = loss
    return front


def race(lab: Lab, laws: Sequence[Law], seeds: Sequence[int], first: int) -> list[Entrant]:
    """The laws still running after all `seeds`, the best first.

    The seeds double at each stage, from `first`. A law goes on if it is not clearly worse than the
    leader and is in the better half, or if it is the best of its size.
    """
    field = [Entrant(index, law.size, np.empty(0)) for index, law in enumerate(laws)]
    done = 0
    while field and done < len(seeds):
        stage = seeds[done : max(first, 2 * done)]
        trials = [(entrant, lab.run(laws[entrant.index], stage)) for entrant in field]
        field = [
            replace(
                entrant,
                losses=np.append(entrant.losses, trial.losses),
                excess=(entrant.excess * done + trial.excess * len(stage)) / (done + len(stage)),
                failed=entrant.failed or not trial.eligible,
            )
            for entrant, trial in trials
            if trial.scored
        ]
        field.sort(key=lambda entrant: entrant.rank)
        done += len(stage)
        shortest = pareto_front((entrant.size, place, entrant.index) for place, entrant in enumerate(field))
        field = [
            entrant
            for place, entrant in enumerate(field)
            if entrant.index in shortest
            or (place <= len(field) // 2 and not clearly_worse(entrant.losses, field[0].losses))
        ]
    return field
