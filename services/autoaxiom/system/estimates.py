"""From one number for each seed to the figures that are reported."""

from __future__ import annotations

import numpy as np

from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.outcome import Outcome
from autoaxiom.simulate.statistics import mean_ci
from autoaxiom.system.reports import Estimate


def estimate(values: Floats) -> Estimate:
    mean, ci95 = mean_ci(values)
    return Estimate(mean=mean, ci95=ci95)


def metric_estimates(outcome: Outcome) -> dict[str, Estimate]:
    return {name: estimate(values) for name, values in outcome.metrics.items() if np.isfinite(values).all()}
