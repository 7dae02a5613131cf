"""Trains the PPO baseline with the settings of the paper's Table 13. It needs the extra `ppo`.

    python -m autoaxiom.domains.softrobot.train FOLDER

writes ppo.npz and ppo-log.csv there.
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
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from autoaxiom.domains.softrobot.environment import SoftRobotEnv

_UPDATE = 2048  # steps
_ENVIRONMENTS = 16
# The table fixes the actions' deviation at 1, but gives no scale for them. Ours run from -1 to 1,
# and noise of 1 would drown any gait.
_NOISE = 0.3
_LOG_EVERY = 10  # updates
_LOG_EPISODES = 5


def train(folder: Path, steps: int, seed: int) -> None:
    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy",
        VecNormalize(make_vec_env(SoftRobotEnv, _ENVIRONMENTS, seed=seed), norm_obs=False),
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
        log.append(progress | {"cpu_seconds": round(time.process_time())} | _evaluate(model))
        _save(model, log, folder)


def _evaluate(model: Any) -> dict[str, float]:
    """The mean action's metrics. They are logged, and choose nothing: the last weights are kept."""
    environment, episodes = SoftRobotEnv(), []
    for seed in range(_LOG_EPISODES):
        observed, metrics = environment.reset(seed=1000 + seed)
        while not metrics:
            observed, *_, metrics = environment.step(model.predict(observed, deterministic=True)[0])
        episodes.append(metrics)
    return {name: round(float(np.mean([run[name] for run in episodes])), 2) for name in episodes[0]}


def _save(model: Any, log: list[dict[str, Any]], folder: Path) -> None:
    hidden = model.policy.mlp_extractor.policy_net
    arrays = {}
    for k, layer in enumerate((hidden[0], hidden[2], model.policy.action_net)):
        arrays[f"weight{k}"] = layer.weight.detach().numpy()
        arrays[f"bias{k}"] = layer.bias.detach().numpy()
    np.savez_compressed(folder / "ppo.npz", **arrays)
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
