"""The paper's annealed objective J (its section 3.4, appendix B0.4 and Table 4)."""

from __future__ import annotations

import math

SCALE = 100.0
VIOLATION_DECAY = 3.0
PERSISTENCE_LAG = 10.0
PERSISTENCE_WEIGHT = 1.5
LOWEST, HIGHEST = -1500.0, 300.0


def diversity(length: int, start_length: int) -> float:
    """Eq. 7, on the lengths of two laws' texts."""
    return min(1.0, 2 * abs(length - start_length) / start_length)


def annealed(
    performance: float, variance: float, *, violated: bool, novelty: float, number: int, rounds: int
) -> float:
    """J in round `number`. Higher is better, for `performance` too."""
    violation = SCALE * math.exp(-number / VIOLATION_DECAY) * (0.2 if performance > 10 else 1.0)
    persistence = SCALE * (1 - math.exp(-number / PERSISTENCE_LAG)) * PERSISTENCE_WEIGHT
    exploration = SCALE * max(0.0, 1 - 2 * number / rounds)
    return performance - violation * violated - persistence * variance + exploration * novelty


def bounded(value: float) -> float:
    """Table 4's safe range, within which the paper's loop compares."""
    return min(max(value, LOWEST), HIGHEST)
