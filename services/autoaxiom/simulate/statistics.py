"""Means with intervals, and the paper's two normalised scores."""

from __future__ import annotations

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Estimate(NamedTuple):
    mean: float
    ci95: float  # half the width


def mean_ci(values: ArrayLike) -> Estimate:
    """The mean and Student's 95% interval. One value shows no spread, and is given a width of 0."""
    from scipy.special import stdtrit

    sample = np.asarray(values, dtype=np.float64)
    if sample.size == 1 or (sample == sample[0]).all():
        return Estimate(float(sample[0]), 0.0 if math.isfinite(sample[0]) else math.nan)
    error = sample.std(ddof=1) / math.sqrt(sample.size)
    return Estimate(float(sample.mean()), float(stdtrit(sample.size - 1, 0.975) * error))


def sra(
    values: ArrayLike, start: ArrayLike, best: ArrayLike, sense: Literal["minimize", "maximize"] = "maximize"
) -> Estimate | None:
    """Scaled relative advantage, from each seed's objective: the starting law is 0.5, and `best` is 1.

    The two anchors' means are taken as exact. A `best` that is worse than the start scores 0.
    None if the anchors tie or any figure is missing.
    """
    anchor = float(np.mean(np.asarray(start)))
    gap = abs(float(np.mean(np.asarray(best))) - anchor)
    gain = (np.asarray(values, dtype=np.float64) - anchor) * (1 if sense == "maximize" else -1)
    if not (gap > 1e-12 * abs(anchor) and np.isfinite(gain).all()):
        return None
    return mean_ci(0.5 + 0.5 * gain / gap)


def s_score(rewards: ArrayLike, start: ArrayLike, sigma: float | None = None) -> Estimate | None:
    """The sigmoid of each seed's gain in reward over the starting law's mean, which maps to 0.5.

    `sigma` defaults to the size of that mean. None if it is 0 or any figure is missing.
    """
    anchor = float(np.mean(np.asarray(start)))
    scale = abs(anchor) if sigma is None else sigma
    gain = np.asarray(rewards, dtype=np.float64) - anchor
    if not (scale > 0 and np.isfinite(gain).all()):
        return None
    # The same as 1 / (1 + exp(-2x)), and it cannot overflow.
    return mean_ci(0.5 + 0.5 * np.tanh(gain / scale))
