"""The queue's metrics, for either engine."""

from __future__ import annotations

from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.loop import Loop


def scores(loop: Loop, wait: Floats) -> dict[str, Floats]:
    physics_score = 100 / (1 + wait)
    return {
        "Wq": wait,
        "L_avg": loop.param("lambda_p") * wait,
        "resilience": 1 / (1 + 0.1 * loop.metric("utilization")),
        "physics_score": physics_score,
        "reward": 0.7 * physics_score,  # the paper adds a term that it never defines
    }
