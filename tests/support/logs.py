"""Logs of small plants whose equations are known."""

import numpy as np
import pandas as pd

from autoaxiom.identification.logs.recording import read_recording
from autoaxiom.identification.options import LogOptions

QUICK = 0.03  # an effort
OVEN = """domain oven
param gain = 1 in 0.01..5
param cooling = 0.5 in 0.001..1
state temp = 30 in 0..200
control power = 0 in 0..10
power = 5
der temp = gain * delay(power, 3) - cooling * (temp - 20)
always(temp < 150 or power == 0)
simulate 100 steps of 2 [s]
"""


def steps(rows, low, high, seed=0, hold=15):
    return np.repeat(np.random.default_rng(seed).uniform(low, high, rows // hold + 1), hold)[:rows]


def oven_log(rows=300, *, gain=0.3, seed=0, power=None, noise=0.1):
    """The exact steps of OVEN, with a cooling of 0.05."""
    power, temp, kept = steps(rows, 0, 10, seed) if power is None else power, [30.0], np.exp(-0.1)
    for row in range(rows - 1):
        temp.append(kept * temp[-1] + (1 - kept) * (20 + gain / 0.05 * power[max(row - 3, 0)]))
    read = temp + np.random.default_rng(seed + 1).normal(0, noise, rows)
    return pd.DataFrame({"time": 2.0 * np.arange(rows), "power": power, "temp": read})


def recording(log, **options):
    text = log if isinstance(log, str) else log.to_csv(index=False)
    return read_recording(text.encode(), "log.csv", LogOptions(**options))
