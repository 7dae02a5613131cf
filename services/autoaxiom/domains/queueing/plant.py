"""The queue, compiled."""

from __future__ import annotations

from autoaxiom.domains.queueing.scores import scores
from autoaxiom.domains.queueing.server import mean_waits
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.loop import Loop

STEP_SECONDS = 2.5e-8


def simulate(loop: Loop) -> dict[str, Floats]:
    return scores(loop, mean_waits(loop, arrivals="lambda_p", speed="u"))
