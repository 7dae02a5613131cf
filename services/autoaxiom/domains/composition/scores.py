"""The processor's metrics, for either engine."""

from __future__ import annotations

import numpy as np

from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.loop import Loop


def scores(loop: Loop, latency: Floats) -> dict[str, Floats]:
    sync_error = _deviation(loop, "T") * _deviation(loop, "Q")
    return {
        "latency": latency,
        "sync_error": sync_error,
        "physics_score": 100 / (1 + sync_error + latency),
        "reward": (100 * loop.metric("C_sat") - 2 * latency - 10 * sync_error) / 10,
    }


def _deviation(loop: Loop, name: str) -> Floats:
    variance = loop.metric(f"{name}_square") - loop.metric(f"{name}_mean") ** 2
    return np.sqrt(np.maximum(variance, 0))
