"""How much a round may simulate. It counts work from the domain's stated cost, so it repeats exactly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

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
_FIELD, _SLOW_FIELD, _SMALLEST_FIELD = (32, 7, 3), (16, 4, 2), (6, 3, 1)
# Each of those stages' share of a round, and the settings that it would like to try for a candidate.
_SHARES, _SETTINGS_WANTED = (0.42, 0.3, 0.28), (150, 300, 250)
# The share of a candidate's time that goes to comparing its best settings.
_JUDGING_SHARE = 0.06
# After this many rounds without a notable gain, only this share of the candidates is screened.
_PATIENCE, _STALLED_SHARE = 3, 0.5
# Once a search has stalled that long and also this many times as long as it gained, it is likely over, and
# both screening and deepening take that share again. One that has yet to gain at all is never over.
_SETTLED = 1.5
_FEWEST_SETTINGS, _FEWEST_JUDGING_SEEDS = 16, 4
# The noise of a mean, as a share of the difference that matters, below which more seeds buy nothing.
_TOLERABLE_NOISE = 0.08
# For more seeds where noise needs them, the settings may fall to this share of those wanted.
_SETTINGS_FOR_SEEDS = 0.4
# A law may cost this many times the usual one before it loses seeds, and it keeps at least these.
_TOLERATED_PRICE, _FEWEST_DEAR_SEEDS = 1.5, 4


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
    seed_seconds: float  # under the usual law

    def for_a_dear_law(self, stage: Stage, extra_seconds: float) -> Stage:
        """A law whose own functions add that much to a seed is tuned on fewer of them."""
        affordable = stage.seeds * _TOLERATED_PRICE / (1 + extra_seconds / self.seed_seconds)
        return replace(stage, seeds=_lanes(max(affordable, _FEWEST_DEAR_SEEDS), stage.seeds))


def plan(cost: float, options: LoopOptions, *, noise: float, rounds: int = 0, last_gain: int = 0) -> Budget:
    """`cost` is the seconds that one seed takes, and `noise` the spread of its score as a share of the
    difference that matters. Of the `rounds` so far, `last_gain` was the last with a notable gain."""
    seconds = options.effort * min(max(_RUNS_WANTED * cost, _SHORTEST_ROUND), _LONGEST_ROUND)
    seconds *= 1 + min(noise / _GREAT_NOISE, 1)
    field = _SLOW_FIELD if cost * options.seeds > _SLOW_SHARE * seconds else _FIELD
    # Effort widens a round as well as deepening it.
    widening = options.effort**0.5
    full = _counts(field, (widening, widening, max(widening, 1)))
    times = [share * seconds / count for share, count in zip(_SHARES, full, strict=True)]
    overdue = rounds - last_gain - _PATIENCE
    is_stalled, is_settled = overdue >= 0, 0 < _SETTLED * last_gain <= overdue
    counts = _counts(full, (_STALLED_SHARE ** (is_stalled + is_settled), _STALLED_SHARE**is_settled, 1))
    screening, deepening, polishing = (
        _stage(count, time, wanted, cost, noise, options.seeds)
        for count, time, wanted in zip(counts, times, _SETTINGS_WANTED, strict=True)
    )
    return Budget(screening, deepening, polishing, cost)


def _counts(field: Sequence[int], factors: Sequence[float]) -> list[int]:
    return [
        max(fewest, round(count * factor))
        for fewest, count, factor in zip(_SMALLEST_FIELD, field, factors, strict=True)
    ]


def _stage(count: int, seconds: float, wanted: int, cost: float, noise: float, most_seeds: int) -> Stage:
    affordable = (seconds / wanted - _OVERHEAD) / cost
    needed = min((noise / _TOLERABLE_NOISE) ** 2, affordable / _SETTINGS_FOR_SEEDS)
    seeds = _lanes(max(affordable, needed, 2), most_seeds)
    judging = _lanes(max(_JUDGING_SHARE * seconds / cost, 2 * seeds, _FEWEST_JUDGING_SEEDS), most_seeds)
    return Stage(count, max(_FEWEST_SETTINGS, round(seconds / (seeds * cost + _OVERHEAD))), seeds, judging)


def _lanes(seeds: float, most: int) -> int:
    """Powers of two fill the simulator's lanes."""
    return min(int(2 ** round(math.log2(seeds))), most)
