"""How much a round may simulate. It counts work from the domain's stated cost, so it repeats exactly."""

from __future__ import annotations

import math
from dataclasses import dataclass

from autoaxiom.evolve.options import LoopOptions

# A round is worth the runs wanted, but no less and no more than these seconds of a nominal core.
_SHORTEST_ROUND, _LONGEST_ROUND, _RUNS_WANTED = 2.2, 8.0, 16_000
# Where seeds differ much, a comparison needs more of them. At this noise and above, a round is twice as long.
_GREAT_NOISE = 0.5
# What trying one setting costs besides its simulation, in seconds.
_OVERHEAD = 8e-5
# A domain is slow if one law on every seed takes more than this share of a round.
_SLOW_SHARE = 1 / 40
# The candidates that are screened, those that are tuned further, and those that are polished.
_FIELD, _SLOW_FIELD = (32, 7, 3), (16, 4, 2)
# Each of those stages' share of a round, and the settings that it would like to try for a candidate.
_SHARES, _SETTINGS_WANTED = (0.42, 0.3, 0.28), (150, 300, 250)
# The share of a candidate's time that goes to comparing its best settings.
_JUDGING_SHARE = 0.06
# After this many rounds without a notable gain, only this share of the candidates is screened.
_PATIENCE, _STALLED_SHARE = 3, 0.5
_FEWEST_SETTINGS, _FEWEST_JUDGING_SEEDS = 16, 4
# The noise of a mean, as a share of the difference that matters, below which more seeds buy nothing.
_TOLERABLE_NOISE = 0.08
# For more seeds where noise needs them, the settings may fall to this share of those wanted.
_SETTINGS_FOR_SEEDS = 0.4


@dataclass(frozen=True)
class Stage:
    candidates: int
    settings: int  # for each candidate
    seeds: int  # for each setting
    judging_seeds: int  # on which the best few settings are compared, and then the candidates


@dataclass(frozen=True)
class Budget:
    screening: Stage
    deepening: Stage
    polishing: Stage


def plan(cost: float, options: LoopOptions, *, noise: float, stalled: int = 0) -> Budget:
    """`cost` is the seconds that one seed takes, and `noise` the spread of its score as a share of the
    difference that matters. `stalled` counts the rounds since the last notable gain."""
    seconds = options.effort * min(max(_RUNS_WANTED * cost, _SHORTEST_ROUND), _LONGEST_ROUND)
    seconds *= 1 + min(noise / _GREAT_NOISE, 1)
    screened, deepened, polished = _SLOW_FIELD if cost * options.seeds > _SLOW_SHARE * seconds else _FIELD
    # Effort widens a round as well as deepening it.
    widening = options.effort**0.5
    counts = (
        max(6, round(screened * widening)),
        max(3, round(deepened * widening)),
        round(polished * max(widening, 1)),
    )
    times = [share * seconds / count for share, count in zip(_SHARES, counts, strict=True)]
    if stalled >= _PATIENCE:
        counts = max(6, round(_STALLED_SHARE * counts[0])), *counts[1:]
    return Budget(
        *(
            _stage(count, time, wanted, cost, noise, options.seeds)
            for count, time, wanted in zip(counts, times, _SETTINGS_WANTED, strict=True)
        )
    )


def _stage(count: int, seconds: float, wanted: int, cost: float, noise: float, most_seeds: int) -> Stage:
    affordable = (seconds / wanted - _OVERHEAD) / cost
    needed = min((noise / _TOLERABLE_NOISE) ** 2, affordable / _SETTINGS_FOR_SEEDS)
    seeds = _lanes(max(affordable, needed, 2), most_seeds)
    judging = _lanes(max(_JUDGING_SHARE * seconds / cost, 2 * seeds, _FEWEST_JUDGING_SEEDS), most_seeds)
    return Stage(count, max(_FEWEST_SETTINGS, round(seconds / (seeds * cost + _OVERHEAD))), seeds, judging)


def _lanes(seeds: float, most: int) -> int:
    """Powers of two fill the simulator's lanes."""
    return min(int(2 ** round(math.log2(seeds))), most)
