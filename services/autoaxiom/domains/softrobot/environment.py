"""The soft robot as a Gymnasium environment. It needs the extra `gym`."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from autoaxiom.domains import load_domain
from autoaxiom.domains.softrobot import policy
from autoaxiom.domains.softrobot.course import DRAWS, PARAMS, Course
from autoaxiom.domains.softrobot.physics import VOXELS
from autoaxiom.errors import InputError
from autoaxiom.language.settings import with_params

Vector = NDArray[np.float32]
NAME = "AutoAxiom/SoftRobot-v0"


class SoftRobotEnv(gymnasium.Env[Vector, Vector]):
    """The plant of the domain `softrobot`. An episode's rewards add up to its metric `reward`."""

    def __init__(self, **settings: float) -> None:
        """`settings` change the domain's params, as `--set` does."""
        domain = with_params(load_domain("softrobot"), settings)
        assert domain.horizon is not None
        self._params = {name: value.value for name in PARAMS if (value := domain.symbols[name].value)}
        self._tick, self._limit = domain.horizon.dt, domain.horizon.steps
        self.action_space = gymnasium.spaces.Box(-1, 1, (VOXELS,), np.float32)
        self.observation_space = gymnasium.spaces.Box(-10, 10, (policy.OBSERVATIONS,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Vector, dict[str, Any]]:
        super().reset(seed=seed)
        self.course = Course(self._params, self.np_random.random((DRAWS, 1)), self._tick)
        self._steps, self._earned = 0, 0.0
        return self._observation(), {}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action)
        if action.shape != (VOXELS,) or not np.isfinite(action).all():
            raise InputError(f"an action is {VOXELS} finite numbers, one for each voxel")
        self.course.step(policy.command(action.astype(float)[:, None]))
        self._steps += 1
        before, self._earned = self._earned, float(self.course.reward()[0])
        finished = self.course.finished
        out_of_time = not finished and self._steps >= self._limit
        metrics = self.course.metrics() if finished or out_of_time else {}
        info = {name: float(values[0]) for name, values in metrics.items()}
        return self._observation(), self._earned - before, finished, out_of_time, info

    def _observation(self) -> Vector:
        return policy.observation(self.course.readings, self._steps * self._tick)[:, 0].astype(np.float32)


gymnasium.register(NAME, entry_point=SoftRobotEnv)
