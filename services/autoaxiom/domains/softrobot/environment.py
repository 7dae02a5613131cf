"""The soft robot as a Gymnasium environment. It needs the extra `gym`."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from autoaxiom.domains import load_domain
from autoaxiom.domains.softrobot import policy
from autoaxiom.domains.softrobot.course import DRAWS, LENGTH, Course, params_of
from autoaxiom.domains.softrobot.physics import VOXELS, Floats
from autoaxiom.errors import InputError
from autoaxiom.language.overrides import with_params

Vector = NDArray[np.float32]
Flags = NDArray[np.bool_]
NAME = "AutoAxiom/SoftRobot-v0"


class SoftRobotEnv(gymnasium.Env[Vector, Vector]):
    """The plant of the domain `softrobot`. An episode's rewards add up to its metric `reward`."""

    def __init__(self, **settings: float) -> None:
        """`settings` change the domain's params, as `--set` does."""
        domain = with_params(load_domain("softrobot"), settings)
        assert domain.horizon is not None
        self._params = params_of(domain)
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


class SoftRobots:
    """Many such environments in the lanes of one course, for training: a step costs about as much as one."""

    def __init__(self, count: int, seed: int) -> None:
        domain = load_domain("softrobot")
        assert domain.horizon is not None
        self._params, self._tick, self._limit = params_of(domain), domain.horizon.dt, domain.horizon.steps
        self._random = np.random.default_rng(seed)
        self.course = self._fresh(count)
        self._steps = np.zeros(count, dtype=np.int64)

    def observations(self) -> Vector:
        """One row a robot."""
        seconds = self._steps.astype(np.float64) * self._tick
        return policy.observation(self.course.readings, seconds).T.astype(np.float32)

    def step(self, actions: Vector) -> tuple[Floats, Flags, Flags]:
        """Each robot's reward, whether it has finished, and whether it is out of time."""
        before = self.course.reward()
        self.course.step(policy.command(np.ascontiguousarray(actions.T, dtype=np.float64)))
        self._steps += 1
        finished = self.course.distance >= LENGTH
        return self.course.reward() - before, finished, ~finished & (self._steps >= self._limit)

    def restart(self, lane: int) -> None:
        self.course.restart(lane, self._fresh(1))
        self._steps[lane] = 0

    def _fresh(self, count: int) -> Course:
        return Course(self._params, self._random.random((DRAWS, count)), self._tick)


gymnasium.register(NAME, entry_point=SoftRobotEnv)
