"""What a search gets out of one machine. Run it on an otherwise idle one.

python -m benchmarks.speed candidate           # one candidate, beside the same loop in C (needs gcc)
python -m benchmarks.speed run --release DIR   # a default run, beside a checkout that has its own .venv
python -m benchmarks.speed start --release DIR # the wait for `verify` and `simulate`
python -m benchmarks.speed growth              # ten times the seeds, steps and states, and many domains
"""

import argparse
import ctypes
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
import timeit
import tracemalloc
from contextlib import closing
from pathlib import Path
from statistics import median

import numpy as np
import psutil

import autoaxiom
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import substitute, sym
from autoaxiom.language.parser import parse_law
from autoaxiom.simulate import cache
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.simulate.simulator import Simulator

ROOT = Path(__file__).parents[1]
SEEDS, SETTINGS, STEPS_OF_THE_AUTOSCALER = seed_set("search", 100), 16, 600
# Each loop of by_hand.c: its file, its law, the law's constants, and the columns of its world.
LOOPS = {
    "autoscaler": (
        "examples/autoscaler.axiom",
        "replicas = clamp(k0 * seen + k1 * backlog - k2 * ready + k3, 1, 60)",
        [0.05, 0.03, 0.5, 13],
        ["seen", "arrivals"],
    ),
    "heater": (
        "benchmarks/loops/heater.axiom",
        "state i = 0; next i = i + k2 * (target - temp)\n"
        "power = clamp(k0 + k1 * (target - temp) + i, 0, 100)",
        [45, 1.2, 0.05],
        ["load"],
    ),
    "lostsales": (
        "benchmarks/loops/lostsales.axiom",
        "order = clamp(k0 - k1 * stock - sum(pipe), 0, 20)",
        [28, 0.9],
        ["demand"],
    ),
}


def candidate(_):
    """A tuner asks for 16 settings at once, so that is what a candidate costs in a search."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-fno-trapping-math", "-shared", "-fPIC"]
        subprocess.run(["gcc", *flags, ROOT / "benchmarks/by_hand.c", "-o", f"{folder}/loops.so"], check=True)
        by_hand = ctypes.CDLL(f"{folder}/loops.so")
    print("Microseconds for 100 seeds, the least of 300 tries in turn")
    print(f"{'':<12}{'C':>8}{'in a sweep':>12}{'ratio':>7}{'alone':>8}{'ratio':>7}{'not compiled':>14}")
    for name, loop in LOOPS.items():
        c, swept, alone, interpreted = _candidate_times(getattr(by_hand, name), *loop)
        print(
            f"{name:<12}{c:8.0f}{swept:12.0f}{swept / c:7.1f}{alone:8.0f}{alone / c:7.1f}{interpreted:14.0f}"
        )


def _candidate_times(in_c, file, text, constants, columns):
    domain, values = autoaxiom.load(ROOT / file).domain, {f"k{at}": x for at, x in enumerate(constants)}
    simulator, written = Simulator(domain), parse_law(text)
    law = written.map(lambda expr: substitute(expr, {name: sym(f"#{name[1:]}") for name in values}))
    one, many = ({f"#{at}": [x] * count for at, x in enumerate(constants)} for count in (1, SETTINGS))
    world = np.stack([_every_step(domain, name) for name in columns], axis=1)
    arrays = world, np.array(constants, dtype=float), (scores := np.zeros(len(SEEDS)))
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in arrays]
    in_c(*pointers)
    np.testing.assert_allclose(simulator.scores(law, one, SEEDS, 10**9).figures[-1, 0], scores, rtol=1e-9)
    ways = (
        lambda: in_c(*pointers),
        lambda: simulator.scores(law, many, SEEDS),
        lambda: simulator.scores(law, one, SEEDS),
    )
    c, swept, alone = np.min([[timeit.timeit(way, number=1) for way in ways] for _ in range(300)], axis=0)
    fresh = [Simulator(domain) for _ in range(20)]
    for other in fresh:
        other.scores(law, one, SEEDS)
    interpreted = min(other.scores(law, one, SEEDS).seconds for other in fresh)
    return 1e6 * np.array([c, swept / SETTINGS, alone, interpreted])


def _every_step(domain, name):
    """A column of the world, from the same streams. A trace would keep only some of the steps."""
    worlds = Simulator(domain)._worlds
    return worlds.of(np.array(SEEDS))[:, worlds.columns.index(name)]


def _command(checkout, home, *words):
    """Its output, its seconds, and the whole machine's CPU seconds, since Ray's are not its children's."""
    program, environment = checkout / ".venv/bin/autoaxiom", os.environ | {"AUTOAXIOM_HOME": home}
    before, started = psutil.cpu_times(), time.perf_counter()
    done = subprocess.run([program, *words], cwd=checkout, env=environment, capture_output=True, check=True)
    seconds, after = time.perf_counter() - started, psutil.cpu_times()
    return done.stdout, seconds, after.user + after.system - before.user - before.system


def run(arguments):
    rows = {"release": [], "now": []}
    with tempfile.TemporaryDirectory() as home:
        for seed in range(-1, arguments.passes):
            for name, checkout in (("release", arguments.release), ("now", ROOT)):
                options = ["--seed", str(seed)] if seed >= 0 else ["--rounds", "1"]  # which loads the kernels
                words = "run", "examples/autoscaler.axiom", "--json", *options
                printed, seconds, cpu = _command(checkout, f"{home}/{name}", *words)
                result = json.loads(printed)["result"]
                rate = result["simulations"] * STEPS_OF_THE_AUTOSCALER / cpu / 1e6
                best = min(law["objective"]["mean"] for law in result["front"])
                rows[name] += [(seconds, cpu, rate, result["objective"]["mean"], result["size"], best)] * (
                    seed >= 0
                )
    print(f"Medians of {arguments.passes} seeds. The front's best law is scored on the choice seeds.")
    print(f"{'':<10}{'seconds':>9}{'CPU s':>8}{'M steps/CPU s':>15}{'score':>8}{'nodes':>7}{'front':>8}")
    for name, values in rows.items():
        print("{:<10}{:9.1f}{:8.1f}{:15.1f}{:8.3f}{:7.0f}{:8.3f}".format(name, *np.median(values, axis=0)))


def start(arguments):
    print(f"Seconds, the median of {3 * arguments.passes}\n{'':<36}{'release':>8}{'now':>7}")
    with tempfile.TemporaryDirectory() as home:
        for file in ("examples/autoscaler.axiom", "examples/tower.axiom"):
            for verb in ("verify", "simulate"):
                times = [
                    [
                        _command(checkout, home, verb, arguments.release / file)[1]
                        for checkout in (arguments.release, ROOT)
                    ]
                    for _ in range(3 * arguments.passes)
                ]
                print("{:<36}{:8.2f}{:7.2f}".format(f"{verb} {file}", *map(median, zip(*times, strict=True))))


def _chain(states, steps, leak=0.1):
    return autoaxiom.parse(f"""domain chain
        state x[{states}] = 0 in -1000..1000
        control u in -5..5
        u = clamp(-0.1 * x[0], -5, 5)
        w ~ normal(0, 1)
        next x = x - {leak} * x + 0.1 * (u + w)
        simulate {steps} steps of 1
        metric miss = average(mean(x^2))
        minimize miss""")


def _tuning_cost(seeds, steps, states):
    """The seconds and peak bytes of 100 runs of one law, from its text, with compiling and worlds."""

    def work():
        cache.forget()
        domain = _chain(states, steps).domain
        simulator, law = Simulator(domain), Law(domain.law.rules)
        for _ in range(100):
            simulator.run(law, seed_set("search", seeds))

    seconds = min(timeit.repeat(work, number=1, repeat=3))
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak])


def _after_many_domains(count):
    for number in range(count):
        system = _chain(2 + number % 8, 200 + number, leak=0.1 + number / 1000)
        autoaxiom.Study(system, effort=0.3).run(1, progress=False)
    return psutil.Process().memory_info().rss / 2**20


def growth(_):
    usual = {"seeds": 128, "steps": 500, "states": 8}
    base = _tuning_cost(**usual)
    for name, size in usual.items():
        seconds, memory = _tuning_cost(**usual | {name: 10 * size}) / base
        print(f"ten times the {name + ':':<8}{seconds:5.1f} times the time, {memory:4.1f} times the memory")
    with closing(multiprocessing.get_context("spawn").Pool(1)) as pool:
        print(
            f"A process holds {pool.apply(_after_many_domains, (100,)):.0f} MB after searching 100 domains."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = {part.__name__: part for part in (candidate, run, start, growth)}
    parser.add_argument("part", choices=parts)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--passes", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.part in ("run", "start") and arguments.release is None:
        parser.error("give the checkout to compare with as --release")
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()
