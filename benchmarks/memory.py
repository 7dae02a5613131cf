"""The default search on loops that need memory or structure, beside their textbook controllers.

    python benchmarks/memory.py [LOOP ...] [--runs 5] [--keep FILE]

Scores are on the test seeds, and `pendulum`'s on an even grid of starts. `battery` reads its series from
the folder that AUTOAXIOM_DATA names. Runs kept in FILE are not repeated.
"""

import argparse
import math
import os
import time
from pathlib import Path

import numpy as np
from keeping import kept
from references import REFERENCES

import autoaxiom
from autoaxiom.domains import parse_source
from autoaxiom.domains.registry import files_beside

LOOPS = Path(__file__).parent / "loops"


def loaded(name):
    data = files_beside(Path(os.environ.get("AUTOAXIOM_DATA", ".")))
    return autoaxiom.System(parse_source((LOOPS / f"{name}.axiom").read_text(), name, data))


def on_the_grid(best):
    """The exported pendulum law's mean cost from the middles of 100 x 10 cells of angle and speed."""
    names, total = {}, 0.0
    exec(best.export("python"), names)
    law = names["pendulum_law"]
    wanted = law.__code__.co_varnames[: law.__code__.co_argcount]
    for start in np.linspace(-math.pi, math.pi, 201)[1::2].tolist():
        for speed in np.linspace(-1, 1, 21)[1::2].tolist():
            th, w, memory = start, speed, {}
            for step in range(200):
                readings = {"th": th, "w": w, "t": step * 0.05, "memory": memory}
                u = law(*(readings[name] for name in wanted))
                total += th**2 + 0.1 * w**2 + 0.001 * u**2
                w = min(max(w + 0.05 * (15 * math.sin(th) + 3 * u), -8), 8)
                th = math.remainder(th + 0.05 * w, math.tau)
    return total / 1000


def measure(name, arguments):
    system, (label, reference) = loaded(name), REFERENCES[name]

    def textbook():
        return system.simulate(reference(system), seed_set="test").objective.mean

    def search(seed):
        started = time.process_time()
        best = autoaxiom.Study(system, seed=seed).run(progress=False).best
        seconds = time.process_time() - started
        score = on_the_grid(best) if name == "pendulum" else best.objective.mean
        return {"score": score, "seconds": seconds, "size": best.size, "law": best.law}

    target = kept(arguments.keep, f"{name}/reference", textbook) if callable(reference) else reference
    runs = [
        kept(arguments.keep, f"{name}/{seed}", lambda seed=seed: search(seed))
        for seed in range(arguments.runs)
    ]
    scores, sizes, seconds = ([run[key] for run in runs] for key in ("score", "size", "seconds"))
    cells = [
        f"`{name}`",
        f"{np.median(scores):.4g} ({min(scores):.4g} to {max(scores):.4g})",
        f"{target:.4g}, {label}",
        f"{np.median(scores) / target - 1:+.1%}",
        f"{np.median(sizes):.0f}",
        f"{max(seconds):.0f}",
    ]
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("loops", nargs="*", default=list(REFERENCES))
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    print("| Loop | Median (range) | Reference | Median against it | Median nodes | CPU s, at most |")
    for name in arguments.loops:
        measure(name, arguments)
