"""How much a round may simulate. It counts work from the domain's stated cost, so it repeats exactly."""

from __future__ import annotations

import math
from dataclasses import dataclass

from autoaxiom.evolve.options import EvolutionOptions

# In seconds of a nominal core. A round has more of them where simulation is slow.
_SHORTEST_ROUND, _LONGEST_ROUND, _RUNS_WANTED = 4.0, 12.0, 10_000
# What trying one setting costs besides its simulation.
_OVERHEAD = 3e-4
_TOLERABLE_NOISE = 0.08
_PROOF_SECONDS = 0.02


@dataclass(frozen=True)
class Tuning:
    seeds: int
    evaluations: int


@dataclass(frozen=True)
class Budget:
    candidates: int
    screening: Tuning  # for each candidate
    race_seeds: int
    finalists: int
    polishing: Tuning  # for each finalist
    cuts: int  # tries at pruning, for each finalist


def plan(cost: float, options: EvolutionOptions, *, noise: float, last: bool) -> Budget:
    """`cost` is the seconds that one seed takes, and `noise` the spread of its score as a share of the
    difference that matters. The last round polishes for longer."""
    seconds = _allowance(cost, options)
    slow = cost * options.seeds > seconds / 40
    finalists = 2 if slow else 4
    candidates = max(4, round((20 if slow else 44) * options.effort**0.5))
    screening = _share(0.45 * seconds / candidates, 130, cost, noise, options.seeds)
    polishing = _share((0.8 if last else 0.33) * seconds / finalists, 260, cost, noise, options.seeds)
    return Budget(
        candidates=candidates,
        screening=screening,
        race_seeds=min(options.seeds, max(8, 8 * screening.seeds)),
        finalists=finalists,
        polishing=polishing,
        cuts=max(4, polishing.evaluations // 12),
    )


def round_seconds(cost: float, options: EvolutionOptions) -> float:
    """About what a round takes. On a slow domain the least that it must simulate passes its allowance."""
    if options.faithful:
        return _PROOF_SECONDS + cost * options.seeds
    budget = plan(cost, options, noise=0, last=False)
    screened = budget.screening.seeds * budget.screening.evaluations + budget.race_seeds
    polished = budget.polishing.seeds * budget.polishing.evaluations + options.seeds
    simulating = cost * (budget.candidates * screened + budget.finalists * polished)
    return max(_allowance(cost, options), simulating) + budget.candidates * _PROOF_SECONDS


def _allowance(cost: float, options: EvolutionOptions) -> float:
    return options.effort * min(max(_RUNS_WANTED * cost, _SHORTEST_ROUND), _LONGEST_ROUND)


def _share(seconds: float, wanted: int, cost: float, noise: float, most_seeds: int) -> Tuning:
    """As many seeds as leave room for the evaluations wanted, or more if a few would be mostly noise."""
    needed = min((noise / _TOLERABLE_NOISE) ** 2, 4 * seconds / wanted / cost)
    affordable = max((seconds / wanted - _OVERHEAD / 2) / cost, needed, 2)
    # Powers of two fill the simulator's lanes.
    seeds = min(2 ** round(math.log2(affordable)), most_seeds)
    return Tuning(seeds, max(16, round(seconds / (seeds * cost + _OVERHEAD))))
