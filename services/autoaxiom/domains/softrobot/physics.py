"""Point masses and springs on rough ground, integrated for many bodies at once.

Node 2k is the foot of the body's k-th upright and node 2k+1 its top. Every array has one column a
lane, and the inner loops run along lanes without branches, so that they vectorise.
"""

from __future__ import annotations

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
DASHPOT = 12.0  # N s/m, along each spring: enough that no shaking turns a voxel inside out
STROKE = 0.5  # a voxel's side at rest is 1 + STROKE * (u - 1) metres
MAX_STRAIN = 0.4
MAX_RATE = 2.0  # m/s: how fast an actuator can change a side


# The rows of a table of rest lengths: each voxel's width, each voxel's diagonal, each upright's height.
_DIAGONAL, _UPRIGHT, _LENGTHS = VOXELS, 2 * VOXELS, 3 * VOXELS + 1


def _springs() -> NDArray[np.uint64]:
    """One row a spring: its two nodes, and where its rest length is."""
    rows = [(2 * k, 2 * k + 1, _UPRIGHT + k) for k in range(VOXELS + 1)]
    for k in range(VOXELS):
        foot = 2 * k
        rows += [(foot, foot + 2, k), (foot + 1, foot + 3, k)]
        rows += [(foot, foot + 3, _DIAGONAL + k), (foot + 1, foot + 2, _DIAGONAL + k)]
    return np.array(rows, dtype=np.uint64)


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
    lengths = np.empty((_LENGTHS, mass.size))
    support[:] = 0
    sliding[:] = 0
    for _ in range(steps):
        _actuate(command, side, lengths, dt)
        for s in range(SPRINGS.shape[0]):
            a, b, length = SPRINGS[s, 0], SPRINGS[s, 1], SPRINGS[s, 2]
            for i in range(lanes):
                dx, dy = position[0, b, i] - position[0, a, i], position[1, b, i] - position[1, a, i]
                du, dv = velocity[0, b, i] - velocity[0, a, i], velocity[1, b, i] - velocity[1, a, i]
                inverse = 1 / np.sqrt(dx * dx + dy * dy + 1e-18)
                rest = lengths[length, i]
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
def _actuate(command: Floats, side: Floats, lengths: Floats, dt: float) -> None:
    """Move each voxel's side towards its command, and set the springs' rest lengths to match."""
    lanes = np.uint64(side.shape[1])
    for k in range(VOXELS):
        for i in range(lanes):
            target = 1 + min(max(STROKE * (command[k, i] - 1), -MAX_STRAIN), MAX_STRAIN)
            side[k, i] += min(max(target - side[k, i], -MAX_RATE * dt), MAX_RATE * dt)
    for k in range(VOXELS + 1):
        left, right, upright = side[max(k - 1, 0)], side[min(k, VOXELS - 1)], lengths[_UPRIGHT + k]
        for i in range(lanes):
            upright[i] = (left[i] + right[i]) / 2
    for k in range(VOXELS):
        width, diagonal = lengths[k], lengths[_DIAGONAL + k]
        left, right = lengths[_UPRIGHT + k], lengths[_UPRIGHT + k + 1]
        for i in range(lanes):
            width[i] = side[k, i]
        # A trapezoid's diagonal, so that the springs agree on a shape. With a square's, a small voxel
        # between two large ones would snap inside out.
        for i in range(lanes):
            diagonal[i] = np.sqrt(side[k, i] * side[k, i] + left[i] * right[i])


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
