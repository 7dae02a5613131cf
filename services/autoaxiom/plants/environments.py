"""A Gymnasium environment as a plant, with the sensor `obs`, the control `action` and the metric `reward`."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from autoaxiom.errors import InputError
from autoaxiom.language.domain import Domain
from autoaxiom.plants.extras import imported
from autoaxiom.runtime.machine import Floats
from autoaxiom.simulate.loop import Loop

SENSOR, CONTROL, METRIC = "obs", "action", "reward"
# A vector environment is used once it has matched separate ones on these seeds, for up to so many steps.
_COMPARED_SEEDS, _COMPARED_STEPS = (0, 1, 2, 3), 200

Flags = NDArray[np.bool_]


def make(env_id: str) -> Any:
    """An environment whose spaces we can serve."""
    gymnasium = imported("gymnasium")
    if ":" in env_id:
        raise InputError(f"a Gymnasium id cannot name a module, as {env_id!r} does")
    try:
        env = gymnasium.make(env_id, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot make {env_id}: {error}") from None
    box, discrete = gymnasium.spaces.Box, gymnasium.spaces.Discrete
    if not isinstance(env.observation_space, box):
        raise InputError(
            f"the observations of {env_id} are {env.observation_space}, and only a Box can be read"
        )
    if not isinstance(env.action_space, (box, discrete)):
        raise InputError(
            f"the actions of {env_id} are {env.action_space}, and only a Box or a Discrete can be set"
        )
    return env


def size_of(space: Any) -> int:
    return int(np.prod(space.shape))


def open_plant(env_id: str, domain: Domain, _scratch: Path) -> GymnasiumPlant:
    env = make(env_id)
    for name, role, space in ((SENSOR, "aux", env.observation_space), (CONTROL, "control", env.action_space)):
        symbol, size = domain.symbols.get(name), size_of(space)
        is_whole = role == "control" and np.issubdtype(space.dtype, np.integer)
        if (
            symbol is None
            or symbol.role != role
            or (symbol.length or 1) != size
            or (is_whole and not symbol.integer)
        ):
            wanted = f"{role} {name}" + f"[{size}]" * (size > 1) + " integer" * is_whole
            raise InputError(
                f"{env_id} needs '{wanted}' in the file: `autoaxiom new --gymnasium {env_id}` writes one"
            )
    return GymnasiumPlant(env_id, env)


class _Worlds(Protocol):
    """One episode for each lane. Observations are [lane, element]."""

    def reset(self, seeds: Sequence[int]) -> Floats: ...

    def step(self, actions: Any, running: Flags) -> tuple[Floats, Floats, Flags]:
        """The observations, the rewards and which episodes have ended. They count only where `running`."""


class GymnasiumPlant:
    def __init__(self, env_id: str, env: Any) -> None:
        self._id, self._space = env_id, env.action_space
        self._separate = _Separate(env_id, env)

    def simulate(self, loop: Loop) -> dict[str, Floats]:
        self._separate.on_step = loop.on_step
        worlds, total = self._worlds, np.zeros(len(loop.seeds))
        observations = worlds.reset(loop.seeds.tolist())
        for _ in range(loop.steps):
            running = loop.live.copy()
            actions = loop.tick(
                {SENSOR: observations.T.squeeze(0) if observations.shape[1] == 1 else observations.T}
            )
            running &= ~loop.faulted
            observations, rewards, ended = worlds.step(self._shaped(actions[CONTROL], running), running)
            total += rewards * running
            loop.live[ended] = False
            if not loop.live.any():
                break
        return {METRIC: total}

    def _shaped(self, actions: Floats, running: Flags) -> Any:
        """As [lane, ...].

        A vector environment steps its ended lanes too, so those get an action that it accepts.
        """
        idle = getattr(self._space, "start", 0)
        return np.where(running, actions, idle).T.reshape(-1, *self._space.shape).astype(self._space.dtype)

    @cached_property
    def _worlds(self) -> _Worlds:
        first = self._separate.envs[0]
        if first.spec.vector_entry_point is None:
            return self._separate
        together = _Together(self._id, first)
        return together if together.matches(self._separate, self._space) else self._separate


class _Separate:
    def __init__(self, env_id: str, env: Any) -> None:
        self._id, self.envs = env_id, [env]
        self.on_step: Callable[[], None] = lambda: None
        self._observations = np.empty((0, 0))

    def reset(self, seeds: Sequence[int]) -> Floats:
        with warnings.catch_warnings(action="ignore"):  # the first one has given them
            self.envs += [make(self._id) for _ in seeds[len(self.envs) :]]
        firsts = [np.ravel(env.reset(seed=seed)[0]) for env, seed in zip(self.envs, seeds, strict=False)]
        self._observations = np.array(firsts, dtype=np.float64)
        return self._observations

    def step(self, actions: Any, running: Flags) -> tuple[Floats, Floats, Flags]:
        rewards, ended = np.zeros(len(running)), np.zeros(len(running), dtype=np.bool_)
        for lane in np.flatnonzero(running).tolist():
            self.on_step()
            observation, rewards[lane], terminated, truncated, _ = self.envs[lane].step(actions[lane])
            self._observations[lane], ended[lane] = observation.ravel(), terminated or truncated
        return self._observations, rewards, ended


class _Together:
    """A vector environment draws all its starts from one seed. So each lane is given its own seed's state."""

    def __init__(self, env_id: str, env: Any) -> None:
        self._id, self._single = env_id, env
        self._by_lanes: dict[int, Any] = {}
        self._vector: Any = None

    def reset(self, seeds: Sequence[int]) -> Floats:
        if len(seeds) not in self._by_lanes:
            make_vec = imported("gymnasium").make_vec
            self._by_lanes[len(seeds)] = make_vec(
                self._id, len(seeds), vectorization_mode="vector_entry_point"
            )
        self._vector = self._by_lanes[len(seeds)]
        self._vector.reset(seed=0)
        starts = {}
        for seed in set(seeds):
            starts[seed] = np.ravel(self._single.reset(seed=seed)[0]), np.array(self._single.unwrapped.state)
        self._vector.unwrapped.state[...] = np.array([starts[seed][1] for seed in seeds]).T
        return np.array([starts[seed][0] for seed in seeds], dtype=np.float64)

    def step(self, actions: Any, running: Flags) -> tuple[Floats, Floats, Flags]:
        observations, rewards, terminated, truncated, _ = self._vector.step(actions)
        return observations.reshape(len(running), -1), rewards, terminated | truncated

    def matches(self, separate: _Separate, space: Any) -> bool:
        """One that keeps its state in another way, or that draws as it steps, does not."""
        try:
            self.reset(_COMPARED_SEEDS)
        except (AttributeError, TypeError, ValueError, ImportError):
            return False
        separate.reset(_COMPARED_SEEDS)
        space.seed(0)
        running = np.ones(len(_COMPARED_SEEDS), dtype=np.bool_)
        for _ in range(_COMPARED_STEPS):
            actions = np.array([space.sample() for _ in _COMPARED_SEEDS])
            ours, theirs = self.step(actions, running), separate.step(actions, running)
            if not all(
                np.allclose(a[running], b[running], rtol=1e-6) for a, b in zip(ours, theirs, strict=True)
            ):
                return False
            running &= ~theirs[2]
        return True
