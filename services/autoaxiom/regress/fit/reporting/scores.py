"""How closely a formula fits."""

from __future__ import annotations

import math

import numpy as np

from autoaxiom.regress.fit.result import Score
from autoaxiom.regress.problem import Floats, Task


def score(prediction: Floats, task: Task) -> Score | None:
    """Weighted, if the rows have weights. None if the formula is undefined on a row."""
    # Dividing by a power of two is exact, and keeps squares in range.
    scale = math.ldexp(1.0, math.frexp(np.abs(task.y).max())[1] - 1)
    y = task.y / scale
    mse = float(np.average((prediction / scale - y) ** 2, weights=task.weights))
    if not math.isfinite(math.sqrt(mse) * scale):
        return None
    variance = float(np.average((y - np.average(y, weights=task.weights)) ** 2, weights=task.weights))
    r2 = 1 - mse / variance if np.ptp(y) and variance else None if mse else 1.0
    return Score(rows=len(y), r2=r2, rmse=math.sqrt(mse) * scale)
