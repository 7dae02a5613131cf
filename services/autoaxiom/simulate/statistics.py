"""Means with intervals, and the paper's two normalised scores."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

_NODES, _NEWTON_STEPS = 20, 10


class Estimate(NamedTuple):
    mean: float
    ci95: float  # half the width


def mean_ci(values: ArrayLike) -> Estimate:
    """The mean and Student's 95% interval. One value shows no spread, and is given a width of 0."""
    sample = np.asarray(values, dtype=np.float64)
    if sample.size == 1 or (sample == sample[0]).all():
        return Estimate(float(sample[0]), 0.0 if math.isfinite(sample[0]) else math.nan)
    error = sample.std(ddof=1) / math.sqrt(sample.size)
    return Estimate(float(sample.mean()), float(_student_95(sample.size - 1) * error))


@lru_cache
def _student_95(freedom: int) -> float:
    """The t within which 95% lies. SciPy has it too, but takes longer to load than a simulation to run.

    With t = sqrt(freedom) tan(a), the density is in proportion to cos(a)^(freedom - 1). Newton's method
    climbs its integral, which is concave, from below.
    """
    total = math.sqrt(math.pi) / 2 * math.exp(math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2))
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    angle = 0.0
    for _ in range(_NEWTON_STEPS):
        area = angle / 2 * float(weights @ np.cos(angle / 2 * (nodes + 1)) ** (freedom - 1))
        angle += (0.95 * total - area) / math.cos(angle) ** (freedom - 1)
    return math.sqrt(freedom) * math.tan(angle)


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
