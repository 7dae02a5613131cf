"""From `new --gymnasium` and a default `run` to exported Python, scored in Gymnasium on new episodes.

    python benchmarks/gymnasium_tasks.py [ID ...] [--seed 0] [--episodes 1000]

LunarLander needs `pip install "gymnasium[box2d]"`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time

import gymnasium
import numpy as np

TASKS = ("CartPole-v1", "MountainCarContinuous-v0", "Pendulum-v1", "LunarLander-v3")
# Far from the seeds that a search uses.
FIRST_SEED = 900_000_000


def command(*words, home):
    line = [sys.executable, "-m", "autoaxiom_api.cli", *map(str, words)]
    environment = os.environ | {"AUTOAXIOM_HOME": home}
    return subprocess.run(line, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def returns(env_id, source, episodes):
    exec(source, names := {})
    law = next(function for name, function in names.items() if name.endswith("_law"))
    wanted, env = law.__code__.co_varnames[: law.__code__.co_argcount], gymnasium.make(env_id)
    space, totals = env.action_space, np.zeros(episodes)
    for episode in range(episodes):
        (obs, _), memory, ended = env.reset(seed=FIRST_SEED + episode), {}, False
        while not ended:
            action = law(*({"obs": obs, "memory": memory}[name] for name in wanted))
            obs, reward, *endings, _ = env.step(np.array(action, space.dtype).reshape(space.shape)[()])
            totals[episode], ended = totals[episode] + reward, any(endings)
    return totals


def measure(env_id, seed, episodes):
    with tempfile.TemporaryDirectory() as home:
        command("new", "--gymnasium", env_id, "-o", file := f"{home}/task.axiom", home=home)
        started = time.perf_counter()
        experiment = json.loads(command("run", file, "--seed", seed, "--json", home=home))
        seconds = time.perf_counter() - started
        totals = returns(env_id, command("export", experiment["id"], "--to", "python", home=home), episodes)
    result, threshold = experiment["result"], gymnasium.spec(env_id).reward_threshold
    score = f"{totals.mean():.1f} ± {1.96 * totals.std() / np.sqrt(episodes):.1f}"
    print(
        f"| {env_id} | {score} | {threshold} | {result['size']} | {seconds:.0f} |\n{result['law']}\n",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--episodes", type=int, default=1000)
    arguments = parser.parse_args()
    print("| Task | Return | Gymnasium's threshold | Nodes | Seconds |")
    for task in arguments.tasks:
        measure(task, arguments.seed, arguments.episodes)
