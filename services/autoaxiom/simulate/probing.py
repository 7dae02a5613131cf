"""Trying a plant that we did not write: whether a seed repeats, and what a run costs."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import const
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.seeds import FIRST_SEED

if TYPE_CHECKING:
    from autoaxiom.simulate.simulator import Simulator

# The seeds that are timed together: as many as a search runs at once, if they fit in about so many seconds.
_MOST_SEEDS, _SECONDS = 128, 1.0


class Probed(NamedTuple):
    varies: bool  # from one seed to the next
    seconds_of_a_run: float


def probe(simulator: Simulator) -> Probed:
    """Raises InputError if one seed gives two worlds: laws could then not be compared, nor a result
    repeated.
    """
    domain, seed = simulator.domain, FIRST_SEED["search"]
    law = _some_law(domain)
    first, other = (_observed(simulator, law, one) for one in (seed, seed + 1))
    started = time.perf_counter()
    again = _observed(simulator, law, seed)
    seconds = (time.perf_counter() - started) / 2
    if differing := _differing(first, again):
        raise InputError(
            f"the plant {domain.plant} ignores its seed: two runs of seed {seed} gave different values of "
            f"{differing[0]}. Draw all chance from the seed, and keep nothing from one run to the next"
        )
    return Probed(bool(_differing(first, other)), seconds)


def measured_step_seconds(simulator: Simulator, probed: Probed) -> float:
    """For one step of one seed. It is a power of two, so that most measurements of one plant agree."""
    law, first = _some_law(simulator.domain), FIRST_SEED["search"]
    seeds = range(first, first + min(math.ceil(_SECONDS / probed.seconds_of_a_run), _MOST_SEEDS))
    horizon = simulator.domain.horizon
    assert horizon is not None
    taken = max(float(np.isfinite(simulator.trace(law, seeds)["t"]).mean()), 1 / horizon.steps)
    before = simulator.resetting_seconds
    seconds = simulator.run(law, seeds).seconds
    resetting = simulator.resetting_seconds - before
    # A poor law may end its runs early. A good one takes every step, and resets no more often.
    whole_runs = resetting + (seconds - resetting) / taken
    return float(2 ** round(math.log2(whole_runs / len(seeds) / horizon.steps)))


def _some_law(domain: Domain) -> Law:
    if not check_law(domain, domain.law):
        return domain.law
    return Law(
        {control.name: const(sum(control.bounds or ()) / 2) for control in domain.with_role("control")}
    )


def _observed(simulator: Simulator, law: Law, seed: int) -> dict[str, Floats]:
    return {**simulator.trace(law, [seed]), **simulator.run(law, [seed]).metrics}


def _differing(a: dict[str, Floats], b: dict[str, Floats]) -> list[str]:
    return [name for name in a if not np.array_equal(a[name], b[name], equal_nan=True)]
