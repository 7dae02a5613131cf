"""The PPO baseline's network, evaluated with NumPy alone."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import numpy as np

from autoaxiom.domains.softrobot.course import READINGS, SENSORS
from autoaxiom.domains.softrobot.physics import Floats

WEIGHTS = Path(__file__).with_name("ppo.npz")
OBSERVATIONS = READINGS + 2
REACH = 0.8  # an action from -1 to 1 is the command from 1 - REACH to 1 + REACH
_CLOCK = 4.0  # rad/s: the starting law's frequency

# Brings each reading to about one.
_SCALE = np.ones((READINGS, 1))
_SCALE[SENSORS["F_contact"]] = 0.1
_SCALE[SENSORS["strain"]] = 2.5


def observation(readings: Floats, t: float | Floats) -> Floats:
    """What a law can read, one column a lane. Time enters as a phase, which a network can use."""
    observed = np.empty((OBSERVATIONS, readings.shape[1]))
    observed[:-2], observed[-2], observed[-1] = readings * _SCALE, np.sin(_CLOCK * t), np.cos(_CLOCK * t)
    return observed


def command(action: Floats) -> Floats:
    return 1 + REACH * np.clip(action, -1, 1)


def act(observed: Floats) -> Floats:
    """The policy's mean action."""
    *hidden, (last, offset) = _layers()
    for matrix, bias in hidden:
        observed = np.tanh(_times(matrix, observed) + bias)
    return _times(last, observed) + offset


def _times(matrix: Floats, columns: Floats) -> Floats:
    # One product a lane: BLAS would round a lane differently according to how many there are.
    product: Floats = np.matmul(matrix, np.ascontiguousarray(columns.T)[:, :, None])
    return product[:, :, 0].T


@cache
def _layers() -> list[tuple[Floats, Floats]]:
    with np.load(WEIGHTS) as arrays:
        return [
            (arrays[f"weight{k}"].astype(float), arrays[f"bias{k}"].astype(float)[:, None]) for k in range(3)
        ]
