"""Noisy fits and an identification on one core and on two, by the clock.

    python benchmarks/cores.py [--only rough] [--repeats 3]

Each is the whole command, held to its cores by the processor affinity (Linux). The call is the part of that
which follows the imports and the reading of the table. Run it on an idle machine: it says if it was not.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

INCUBATOR = Path(__file__).parents[1] / "examples" / "incubator.csv"


def noisy(folder, name):
    """A `plain` formula is found early. No short formula explains a `rough` table, as with most real ones."""
    random = np.random.default_rng(0)
    a, b, c, d = random.uniform(1, 3, (4, 1000))
    y = 2.7 * a * np.exp(-0.43 * b) / (1 + c)
    if name == "rough":
        for weights in random.normal(size=(8, 5)):
            y += 0.2 * np.tanh(weights @ [a - 2, b - 2, c - 2, d - 2, np.ones(len(y))] * 2)
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "y": y + random.normal(0, 0.02, len(y))})
    frame.to_csv(file := Path(folder, f"{name}.csv"), index=False)
    return ["fit", file]


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(words, cores):
    started, before = time.perf_counter(), processor_seconds()
    done = subprocess.run(
        [sys.executable, "-m", "autoaxiom_api.cli", *words, "--json", "--workers", str(len(cores))],
        preexec_fn=partial(os.sched_setaffinity, 0, cores),
        capture_output=True,
        check=True,
    )
    result = json.loads(done.stdout)
    seconds = time.perf_counter() - started
    if len(cores) == 1 and processor_seconds() - before < 0.95 * seconds:
        print("something else used this core, so the next figure is too good")
    return seconds, result.pop("seconds"), result


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", action="append", choices=("plain", "rough", "identify"))
    parser.add_argument("--repeats", type=int, default=1)
    given, cores = parser.parse_args(), sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("this needs two cores")
    with tempfile.TemporaryDirectory() as folder:
        cases = {name: noisy(folder, name) for name in ("plain", "rough")}
        cases["identify"] = ["identify", INCUBATOR, "--control=heater", "--input=room", "--sensor=temp"]
        timed([*cases["plain"], "--evaluations", "1000"], cores)  # so that no kernel is left to compile
        for name in given.only or cases:
            runs = [[timed(cases[name], own) for own in (cores[:1], cores)] for _ in range(given.repeats)]
            figures = []
            for index, part in enumerate(("command", "call")):
                one, two = (median(pair[side][index] for pair in runs) for side in (0, 1))
                figures.append(f"{part} {one:.1f} s and {two:.1f} s, {one / two:.2f} times")
            is_same = all(run[2] == runs[0][0][2] for pair in runs for run in pair)
            print(f"{name}: {'; '.join(figures)}; {'the same' if is_same else 'ANOTHER'} result", flush=True)


if __name__ == "__main__":
    main()
