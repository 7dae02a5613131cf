"""Bodies on the three-zone course: where they start, what they sense, and what is charged to them."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from autoaxiom.domains.softrobot.physics import (
    NODES,
    VOXELS,
    ZONE_LENGTH,
    ZONES,
    Floats,
    advance,
    survey,
)
from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain
from autoaxiom.runtime.jit import kernel

NODE_MASS = 0.5  # kg
LENGTH = ZONES * ZONE_LENGTH
ZONE_NAMES = ("flat", "ice", "mud")
# Uniform numbers that make one world: posture, three coefficients a zone, and mass.
DRAWS = 2 * NODES + 3 * ZONES + 1

# Each sensor's rows in `Course.readings`, and the readings at which they saturate.
VOXEL_SENSORS = ("slip", "is_contact", "F_contact", "strain", "mu_fric")
SENSORS: dict[str, slice | int] = {
    **{name: slice(k * VOXELS, (k + 1) * VOXELS) for k, name in enumerate(VOXEL_SENSORS)},
    "v": 5 * VOXELS,
    "drag": 5 * VOXELS + 1,
}
READINGS = 5 * VOXELS + 2
MAX_SPEED, MAX_FORCE = 10.0, 100.0
TOUCH = 1.0  # N: a lighter graze is no contact, or the sensor would depend on the integrator's step
STILL = 0.01  # m/s: a foot that slides more slowly than this is not slipping

# The settings under which the integrator is stable.
_LIMITS = {
    "physics_step": (1e-4, 0.005),
    "roughness": (0, 1),
    **dict.fromkeys(("mu_flat", "mu_ice", "mu_mud", "d_air", "d_mud", "c_mud"), (0, 5)),
}
_PRICES = ("w_distance", "w_time", "w_energy", "w_slip")
PARAMS = (*_LIMITS, *_PRICES)


def params_of(domain: Domain) -> dict[str, float]:
    return {name: value.value for name in PARAMS if (value := domain.symbols[name].value) is not None}


class Course:
    """One body in each lane. `uniforms` has DRAWS rows of numbers from 0 to 1, one column a lane."""

    def __init__(self, params: Mapping[str, float], uniforms: Floats, tick: float) -> None:
        for name, (low, high) in _LIMITS.items():
            if not low <= params[name] <= high:
                raise InputError(f"the soft robot needs {name} from {low} to {high}, not {params[name]:g}")
        self._tick = tick
        self._prices = [params[name] for name in _PRICES]
        self._substeps = math.ceil(tick / params["physics_step"] - 1e-9)
        lanes = uniforms.shape[1]
        posture, roughness, mass = np.split(2 * uniforms - 1, [2 * NODES, DRAWS - 1])

        upright, level = np.divmod(np.arange(NODES), 2)
        # The centre starts on the starting line, just high enough for no foot to be under ground.
        square = np.array([upright - VOXELS / 2, level + 0.05])
        self.position = np.ascontiguousarray(square[:, :, None] + 0.05 * posture.reshape(2, NODES, lanes))
        self.position[0] -= self.position[0].sum(axis=0) / NODES
        self.velocity = np.zeros((2, NODES, lanes))
        self.side = np.ones((VOXELS, lanes))
        self._mass = NODE_MASS * (1 + 0.001 * mass[0])

        nominal = np.array(
            [
                [params["mu_flat"], params["mu_ice"], params["mu_mud"]],
                [params["d_air"], params["d_air"], params["d_mud"]],
                [0, 0, params["c_mud"]],
            ]
        )
        self._zones = nominal[:, :, None] * (1 + params["roughness"] * roughness.reshape(3, ZONES, lanes))
        self._terrain = np.empty((3, NODES, lanes))
        self._support, self._sliding = np.zeros((2, NODES, lanes))

        self.readings = np.empty((READINGS, lanes))
        self.distance = np.zeros(lanes)
        # Time, energy and slip in each zone.
        self.ledger = np.zeros((3, ZONES, lanes))
        self._observe()

    @property
    def finished(self) -> bool:
        return bool((self.distance >= LENGTH).all())

    def step(self, command: Floats) -> None:
        """Hold each voxel's command for one tick."""
        advance(
            command,
            self.side,
            self.position,
            self.velocity,
            self._mass,
            self._terrain,
            self._support,
            self._sliding,
            self._tick,
            self._substeps,
        )
        self._observe()
        _charge(command, self.position, self.readings, self._tick, self.distance, self.ledger)

    def restart(self, lane: int, fresh: Course) -> None:
        """Put the one body of `fresh`, and its world, in place of a lane's."""
        for name, values in vars(fresh).items():
            if isinstance(values, np.ndarray):
                getattr(self, name)[..., lane] = values[..., 0]

    def reward(self) -> Floats:
        progress, *prices = self._prices
        time, energy, slip = self.ledger[:, 0] + self.ledger[:, 1] + self.ledger[:, 2]
        reward: Floats = progress * self.distance - prices[0] * time - prices[1] * energy - prices[2] * slip
        return reward

    def metrics(self) -> dict[str, Floats]:
        metrics = {"reward": self.reward(), "distance": self.distance.copy()}
        for name, by_zone in zip(("time", "energy", "slip_time"), self.ledger, strict=True):
            metrics[name] = by_zone.sum(axis=0)
            metrics |= {f"{name}_{zone}": row.copy() for zone, row in zip(ZONE_NAMES, by_zone, strict=True)}
        return metrics

    def _observe(self) -> None:
        survey(self.position, self._zones, self._terrain)
        _sense(self.position, self.velocity, self._terrain, self._support, self._sliding, self.readings)


@kernel
def _sense(
    position: Floats, velocity: Floats, terrain: Floats, support: Floats, sliding: Floats, readings: Floats
) -> None:
    for i in range(readings.shape[1]):
        for voxel in range(VOXELS):
            # All four corners count, so that a body on its back still feels the ground.
            first = 2 * voxel
            slip = force = 0.0
            for node in range(first, first + 4):
                slip += sliding[node, i] / 2
                force += support[node, i] / 2
            dx = position[0, first + 2, i] - position[0, first, i]
            dy = position[1, first + 2, i] - position[1, first, i]
            readings[voxel, i] = min(slip, MAX_SPEED)
            readings[VOXELS + voxel, i] = force > TOUCH
            readings[2 * VOXELS + voxel, i] = min(force, MAX_FORCE)
            readings[3 * VOXELS + voxel, i] = min(np.sqrt(dx * dx + dy * dy) - 1, 1.0)
            readings[4 * VOXELS + voxel, i] = (terrain[0, first, i] + terrain[0, first + 2, i]) / 2
        speed = drag = 0.0
        for node in range(NODES):
            speed += velocity[0, node, i] / NODES
            drag += terrain[1, node, i] / NODES
        readings[5 * VOXELS, i] = min(max(speed, -MAX_SPEED), MAX_SPEED)
        readings[5 * VOXELS + 1, i] = drag


@kernel
def _charge(
    command: Floats, position: Floats, readings: Floats, tick: float, distance: Floats, ledger: Floats
) -> None:
    """Book a tick to the zone in which it began. Nothing counts after the finishing line."""
    for i in range(distance.size):
        before = distance[i]
        if before >= LENGTH:
            continue
        after = 0.0
        for node in range(NODES):
            after += position[0, node, i] / NODES
        seconds = tick if after < LENGTH else tick * (LENGTH - before) / (after - before)
        zone = int(before >= ZONE_LENGTH) + int(before >= 2 * ZONE_LENGTH)
        ledger[0, zone, i] += seconds
        for voxel in range(VOXELS):
            ledger[1, zone, i] += seconds * abs(command[voxel, i] - 1)
            if readings[voxel, i] > abs(after - before) / tick + STILL:
                ledger[2, zone, i] += seconds / VOXELS
        distance[i] = min(after, LENGTH)
