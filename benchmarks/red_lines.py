"""Loops whose red line is only the natural one: their verdicts, and strict searches inside the guard.

python benchmarks/red_lines.py [verdicts] [searches]
"""

import sys
from pathlib import Path

from proofs import processor_seconds

import autoaxiom

HERE = Path(__file__).parent
# From speed v, full braking takes v^2 / 10 + v / 10 in steps of 0.2. This goes as fast as still stops at d
# = 2.
BRAKING = "a = clamp(5 * (sqrt(0.25 + 10 * max(d - 0.2 * v - 2, 0)) - 0.5 - v), -5, 2)"
LQR_COST = 1.259


def verdicts():
    autoaxiom.parse("state x = 0; control u in 0..1; next x = x + u; always(x <= 9)").verify("u = 1")  # warm
    for file in sorted(HERE.parent.glob("tests/unit/verify/loops/*.*.axiom")):
        system, started = autoaxiom.load(file), processor_seconds()
        verdict = system.verify()
        print(f"{file.stem:28}{verdict.status:9}{processor_seconds() - started:5.1f} s", *verdict.rests_on)


def searches():
    for name in ("acc", "wall"):
        system, started = autoaxiom.load(HERE / "loops" / f"{name}.axiom"), processor_seconds()
        best = autoaxiom.Study(system, strict=True).run(progress=False).best
        seconds = processor_seconds() - started
        reference = LQR_COST if name == "acc" else system.simulate(BRAKING, seed_set="test").objective.mean
        print(
            f"{name}: {best.objective.mean:.4g} against {reference:.4g}, {best.size} nodes, {seconds:.0f} s"
        )
        print(best.law, flush=True)


if __name__ == "__main__":
    for part in (verdicts, searches):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
