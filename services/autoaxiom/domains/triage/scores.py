"""The emergency room's metrics, for either engine."""

from __future__ import annotations

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.loop import Loop

SENSORS = ("Q_c", "Q_m", "W_c", "W_m")


def service_rate(loop: Loop) -> float:
    if (rate := loop.param("mu")) <= 0:
        raise InputError(f"the service rate mu = {rate:g} must be positive")
    return rate


def scores(counts: Floats) -> dict[str, Floats]:
    """The rows: critical and minor arrivals, their total waits, critical patients seen, and seen in time."""
    critical, minor, critical_waits, minor_waits, seen, in_time = counts
    w_c, w_m = critical_waits / np.maximum(critical, 1), minor_waits / np.maximum(minor, 1)
    w_all = (critical_waits + minor_waits) / np.maximum(critical + minor, 1)
    # With no critical patient, none was missed.
    coverage, within = (1 - (critical - count) / np.maximum(critical, 1) for count in (seen, in_time))
    return {
        "Wc": w_c,
        "Wm": w_m,
        "W_all": w_all,
        "C_cov": coverage,
        "C_win": within,
        "physics_score": 100 * coverage / (1 + w_all),
        "reward": 50 * within + 10 * coverage - w_c - 5 * w_m,
    }
