"""The processor's queue, compiled. Its temperature follows the rules in the domain's file."""

from __future__ import annotations

from autoaxiom.domains.composition.scores import scores
from autoaxiom.domains.queueing.server import mean_waits
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.loop import Loop

STEP_SECONDS = 1.2e-7


def simulate(loop: Loop) -> dict[str, Floats]:
    return scores(loop, mean_waits(loop, arrivals="lambda_in", speed="mu", used="used"))
