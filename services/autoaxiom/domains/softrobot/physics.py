"""Point masses and springs on rough ground, integrated for many bodies at once.

Node 2k is the foot of the body's k-th upright and node 2k+1 its top. Every array has one column a
lane, and the inner loops run along lanes without branches, so that they vectorise.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from autoaxiom.runtime.jit import kernel

Floats = NDArray[np.float64]

VOXELS = 5
NODES = 2 * (VOXELS + 1)
ZONES = 3
ZONE_LENGTH = 10.0  # m
GRAVITY = 9.81  # m/s^2
STIFFNESS = 400.0  # N/m
DASHPOT = 4.0  # N s/m, along each spring
STROKE = 0.5  # a voxel's side at rest is 1 + STROKE * (u - 1) metres
MAX_STRAIN = 0.4
MAX_RATE = 2.0  # m/s: how fast an actuator can change a side


def _springs() -> Floats:
    """One row a spring: its two nodes, the two voxels that set its length, and that length in sides."""
    rows = [(2 * k, 2 * k + 1, max(k - 1, 0), min(k, VOXELS - 1), 1.0) for k in range(VOXELS + 1)]
    for k in range(VOXELS):
        foot = 2 * k
        rows += [(foot, foot + 2, k, k, 1.0), (foot + 1, foot + 3, k, k, 1.0)]
        rows += [(foot, foot + 3, k, k, math.sqrt(2)), (foot + 1, foot + 2, k, k, math.sqrt(2))]
    return np.array(rows)


SPRINGS = _springs()


@kernel
def advance(
    command: Floats,
    side: Floats,
    position: Floats,
    velocity: Floats,
    mass: Floats,
    terrain: Floats,
    support: Floats,
    sliding: Floats,
    seconds: float,
    steps: int,
) -> None:
    """Hold `command` for `seconds`, in `steps` steps of semi-implicit Euler.

    `terrain[:, node]` is the friction, linear drag and quadratic drag that the node meets. `support`
    receives each node's mean normal force, and `sliding` its mean speed over the ground it touches.
    """
    lanes = np.uint64(mass.size)
    dt = seconds / steps
    force = np.zeros((2, NODES, mass.size))
    pull = np.empty((2, mass.size))
    support[:] = 0
    sliding[:] = 0
    for _ in range(steps):
        for voxel in range(VOXELS):
            wanted, now = command[voxel], side[voxel]
            for i in range(lanes):
                target = 1 + min(max(STROKE * (wanted[i] - 1), -MAX_STRAIN), MAX_STRAIN)
                now[i] += min(max(target - now[i], -MAX_RATE * dt), MAX_RATE * dt)
        for s in range(SPRINGS.shape[0]):
            a, b = np.uint64(SPRINGS[s, 0]), np.uint64(SPRINGS[s, 1])
            left, right, half = np.uint64(SPRINGS[s, 2]), np.uint64(SPRINGS[s, 3]), SPRINGS[s, 4] / 2
            for i in range(lanes):
                dx, dy = position[0, b, i] - position[0, a, i], position[1, b, i] - position[1, a, i]
                du, dv = velocity[0, b, i] - velocity[0, a, i], velocity[1, b, i] - velocity[1, a, i]
                inverse = 1 / np.sqrt(dx * dx + dy * dy + 1e-18)
                rest = half * (side[left, i] + side[right, i])
                tension = STIFFNESS * (1 - rest * inverse) + DASHPOT * (dx * du + dy * dv) * inverse * inverse
                pull[0, i], pull[1, i] = tension * dx, tension * dy
            for axis in range(2):
                for i in range(lanes):
                    force[axis, a, i] += pull[axis, i]
                for i in range(lanes):
                    force[axis, b, i] -= pull[axis, i]
        for node in range(NODES):
            for i in range(lanes):
                u, v, per_mass = velocity[0, node, i], velocity[1, node, i], dt / mass[i]
                drag = terrain[1, node, i] + terrain[2, node, i] * np.sqrt(u * u + v * v)
                pull[0, i] = u + per_mass * (force[0, node, i] - drag * u)
                pull[1, i] = v + per_mass * (force[1, node, i] - drag * v) - dt * GRAVITY
            _touch_down(
                pull[0], pull[1], position[1, node], terrain[0, node], support[node], sliding[node], dt
            )
            for axis in range(2):
                for i in range(lanes):
                    velocity[axis, node, i] = pull[axis, i]
                    position[axis, node, i] += dt * pull[axis, i]
                    force[axis, node, i] = 0
    for node in range(NODES):
        for i in range(lanes):
            support[node, i] *= mass[i] / seconds
            sliding[node, i] /= steps


@kernel
def _touch_down(
    u: Floats, v: Floats, height: Floats, friction: Floats, support: Floats, sliding: Floats, dt: float
) -> None:
    """Contact as impulses: the ground stops a node dead, and Coulomb friction can hold it still."""
    rate = 1 / dt
    for i in range(np.uint64(u.size)):
        normal = max(-height[i] * rate - v[i], 0.0)
        grip = friction[i] * normal
        slide = u[i] - min(max(u[i], -grip), grip)
        u[i] = slide
        v[i] += normal
        support[i] += normal
        sliding[i] += abs(slide) if normal > 0 else 0.0


@kernel
def survey(position: Floats, zones: Floats, terrain: Floats) -> None:
    """Give each node the coefficients of the zone that it is in. The end zones go on for ever."""
    for node in range(NODES):
        for i in range(position.shape[2]):
            x = position[0, node, i]
            zone = int(x >= ZONE_LENGTH) + int(x >= 2 * ZONE_LENGTH)
            for coefficient in range(3):
                terrain[coefficient, node, i] = zones[coefficient, zone, i]
