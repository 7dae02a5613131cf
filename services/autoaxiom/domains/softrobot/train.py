"""Trains the PPO baseline with the settings of the paper's Table 13. It needs the extra `ppo`.

    python -m autoaxiom.domains.softrobot.train FOLDER

writes ppo-log.csv there, and as ppo.npz the weights of the log's best row.
"""

from __future__ import annotations

import argparse
import csv
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from autoaxiom.domains.softrobot.environment import SoftRobotEnv, SoftRobots, Vector

_UPDATE = 2048  # steps
_ENVIRONMENTS = 16
# The table fixes the actions' deviation at 1, but gives no scale for them. Ours run from -1 to 1,
# and noise of 1 would drown any gait.
_NOISE = 0.3
_LOG_EVERY = 10  # updates
_LOG_EPISODES, _LOG_SEED = 16, 1000


class _Lanes(DummyVecEnv):  # type: ignore[misc]
    """Takes its spaces and attributes from the Gymnasium environment, and steps all the robots at once."""

    def __init__(self, seed: int) -> None:
        super().__init__([SoftRobotEnv] * _ENVIRONMENTS)
        self._robots = SoftRobots(_ENVIRONMENTS, seed)

    def reset(self) -> Vector:
        return self._robots.observations()

    def step_wait(self) -> tuple[Any, ...]:
        rewards, finished, late = self._robots.step(self.actions)
        infos: list[dict[str, Any]] = [{} for _ in rewards]
        for lane in np.flatnonzero(finished | late).tolist():
            last = self._robots.observations()[lane]
            infos[lane] = {"terminal_observation": last, "TimeLimit.truncated": late[lane]}
            self._robots.restart(lane)
        return self._robots.observations(), rewards, finished | late, infos


def train(folder: Path, steps: int, seed: int) -> None:
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        VecNormalize(_Lanes(seed), norm_obs=False),
        learning_rate=3e-4,
        n_steps=_UPDATE // _ENVIRONMENTS,
        batch_size=64,
        n_epochs=4,
        gamma=0.99,
        gae_lambda=0.95,
        clip_range=0.2,
        ent_coef=0.01,
        vf_coef=0.5,
        max_grad_norm=0.5,
        policy_kwargs={
            "net_arch": [64, 64],
            "activation_fn": torch.nn.Tanh,
            "log_std_init": math.log(_NOISE),
        },
        seed=seed,
        device="cpu",
    )
    model.policy.log_std.requires_grad_(False)

    folder.mkdir(parents=True, exist_ok=True)
    updates = math.ceil(steps / _UPDATE)
    log = []
    for done in range(0, updates, _LOG_EVERY):
        count = min(_LOG_EVERY, updates - done)
        model.learn(count * _UPDATE, reset_num_timesteps=False)
        progress = {"update": done + count, "steps": model.num_timesteps}
        progress["cpu_seconds"] = round(time.process_time())
        progress["critic_loss"] = round(float(model.logger.name_to_value["train/value_loss"]), 5)
        log.append(progress | _evaluate(model))
        _save_log(log, folder)
        if max(log, key=lambda row: row["reward"]) is log[-1]:
            _save_weights(model, folder)


def _evaluate(model: Any) -> dict[str, float]:
    """The mean action's metrics, in worlds that neither training nor any set of seeds uses."""
    robots = SoftRobots(_LOG_EPISODES, _LOG_SEED)
    ended = False
    while not ended:
        _, finished, late = robots.step(model.predict(robots.observations(), deterministic=True)[0])
        ended = bool((finished | late).all())
    return {name: round(float(values.mean()), 2) for name, values in robots.course.metrics().items()}


def _save_weights(model: Any, folder: Path) -> None:
    hidden = model.policy.mlp_extractor.policy_net
    arrays = {}
    for k, layer in enumerate((hidden[0], hidden[2], model.policy.action_net)):
        arrays[f"weight{k}"] = layer.weight.detach().numpy()
        arrays[f"bias{k}"] = layer.bias.detach().numpy()
    np.savez_compressed(folder / "ppo.npz", **arrays)


def _save_log(log: list[dict[str, Any]], folder: Path) -> None:
    with (folder / "ppo-log.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(log[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(log)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the soft robot's PPO baseline.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
