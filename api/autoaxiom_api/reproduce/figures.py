"""Figures with their 95% intervals, and the verdict on one beside another."""

from __future__ import annotations

import math
import statistics
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from autoaxiom.simulate.statistics import mean_ci
from autoaxiom_api.text import estimate, number

Verdict = Literal["matches", "better", "worse", "inconclusive", "not comparable", "not run"]
Direction = Literal["higher", "lower"] | None

# An interval is too wide to tell anything if it reaches further than this share of its figure, or of 100%.
TOO_WIDE = 0.2
_Z = statistics.NormalDist().inv_cdf(0.975)


class Figure(BaseModel):
    """A published figure's interval also covers its rounding. One that was measured once has no width."""

    value: float
    low: float
    high: float
    text: str
    wide: bool = False


class Rule(NamedTuple):
    """Which way is better. Figures also match within `factor` of each other, or if both are under `floor`."""

    better: Direction
    factor: float = 1.0
    floor: float = -math.inf


def single(value: float) -> Figure:
    return Figure(value=value, low=value, high=value, text=number(value, 3))


def interval(stored: Mapping[str, Any], scale: float | None = None) -> Figure:
    """From a stored `mean` and `ci95`. A difference has the `scale` of what it is a difference of."""
    middle, half = stored["mean"], stored["ci95"] or 0.0
    text = estimate(stored) if half > 1e-9 * abs(middle) else number(middle)
    wide = half > TOO_WIDE * abs(middle if scale is None else scale)
    return Figure(value=middle, low=middle - half, high=middle + half, text=text, wide=wide)


def mean(values: Sequence[float]) -> Figure:
    return interval(mean_ci(values)._asdict())


def median(values: Sequence[float]) -> Figure:
    """For errors, where one wild run would swamp a mean. Up to 8 runs, the interval is their whole range."""
    ordered, size = sorted(values), len(values)
    outside = 0
    while sum(math.comb(size, below) for below in range(outside + 2)) <= 0.025 * 2**size:
        outside += 1
    middle, low, high = statistics.median(ordered), ordered[outside], ordered[-1 - outside]
    spread = f" [{number(low, 2)}, {number(high, 2)}]" if low < high else ""
    wide = max(high - middle, middle - low) > TOO_WIDE * abs(middle)
    return Figure(value=middle, low=low, high=high, text=number(middle, 3) + spread, wide=wide)


def rate(counts: Sequence[tuple[float, int]]) -> Figure:
    """The mean of several rates of (hits, runs), in percent, with Wilson's interval."""
    share = statistics.fmean(hits / runs for hits, runs in counts)
    size = len(counts) ** 2 / sum(1 / runs for _, runs in counts)
    half = _Z * math.sqrt(size * share * (1 - share) + _Z**2 / 4)
    low, high = (100 * (size * share + _Z**2 / 2 + side) / (size + _Z**2) for side in (-half, half))
    low, high = max(low, 0.0), min(high, 100.0)
    text = f"{100 * share:.3g} [{low:.0f}, {high:.0f}]"
    wide = max(high - 100 * share, 100 * share - low) > TOO_WIDE * 100
    return Figure(value=100 * share, low=low, high=high, text=text, wide=wide)


def printed(text: str) -> Figure:
    middle, _, half = text.partition(" ± ")
    reach = float(half or 0) + 0.5 * 10.0 ** int(Decimal(middle).as_tuple().exponent) * ("e" not in middle)
    value = float(middle)
    wide = float(half or 0) > TOO_WIDE * abs(value)
    return Figure(value=value, low=value - reach, high=value + reach, text=text, wide=wide)


def printed_rate(percentages: Sequence[str], runs: int) -> Figure:
    """The mean of published rates, each of `runs` runs."""
    figure = rate([(float(text) / 100 * runs, runs) for text in percentages])
    return figure.model_copy(update={"text": f"{figure.value:.4g}"})


def agree(ours: Figure, theirs: Figure, rule: Rule) -> bool:
    return (ours.low <= theirs.high and theirs.low <= ours.high) or _near(ours.value, theirs.value, rule)


def _near(ours: float, theirs: float, rule: Rule) -> bool:
    least, most = sorted((ours, theirs))
    return most <= rule.floor or (least > 0 and most <= least * rule.factor)


def compare(ours: Figure, theirs: Figure, rule: Rule) -> tuple[Verdict, str]:
    """The verdict, and the reason if there can be none."""
    if agree(ours, theirs, rule):
        if ours.wide and not all(_near(end, theirs.value, rule) for end in (ours.low, ours.high)):
            return "inconclusive", "our interval is too wide to tell a match from a difference"
        if theirs.wide:
            return "inconclusive", "the paper's interval is too wide to tell a match from a difference"
        return "matches", ""
    if rule.better is None:
        return "not comparable", "the figures differ, and neither more nor less is better"
    return "better" if (ours.value > theirs.value) == (rule.better == "higher") else "worse", ""
