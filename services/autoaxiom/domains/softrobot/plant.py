"""The soft robot, driven by a law."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from autoaxiom.domains.softrobot import policy
from autoaxiom.domains.softrobot.course import DRAWS, LENGTH, PARAMS, SENSORS, Course
from autoaxiom.domains.softrobot.physics import Floats
from autoaxiom.simulate import streams
from autoaxiom.simulate.loop import Loop

STEP_SECONDS = 5e-6


def simulate(loop: Loop, watch: Callable[[Course], None] | None = None) -> dict[str, Floats]:
    """`watch` is shown the course after each step."""
    worlds = np.array([streams.generator(int(seed), "course").random(DRAWS) for seed in loop.seeds])
    course = Course({name: loop.param(name) for name in PARAMS}, worlds.T, loop.dt)
    # Views, which follow the course as it moves.
    sensors = {name: course.readings[rows] for name, rows in SENSORS.items() if loop.reads(name)}
    wants_network = loop.reads("network")
    for step in range(loop.steps):
        if wants_network:
            sensors["network"] = policy.command(
                policy.act(policy.observation(course.readings, step * loop.dt))
            )
        command = loop.tick(sensors)["u"]
        course.step(np.where(loop.live, command, 1.0))
        if watch:
            watch(course)
        loop.live &= course.distance < LENGTH
        if not loop.live.any():
            break
    return course.metrics()
