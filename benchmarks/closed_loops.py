"""Random domains with random laws: does a simulation ever cross a red line that was proved?

    python benchmarks/closed_loops.py [--domains 200] [--seed 0] [--list]

Each domain has a real, an integer and a vector control, memory, `when`, draws and an uncertain param. Its
states are clamped, so that no run leaves the assumptions and any failure contradicts the proof. The
simulator knows nothing of obligations or induction, which makes it an independent check of them.
"""

import argparse
import random
from collections import Counter

from autoaxiom.language.load import parse_domain
from autoaxiom.language.overrides import with_params
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.simulate.simulator import Simulator
from autoaxiom.verify import verify
from autoaxiom.verify.repair import repair
from autoaxiom.verify.repair.steps import REPLACED

PLANT = """
param gain = 1 in 0.5..1.5
state x = uniform(0, 2) in -20..20
state v[3] = 1 in -20..20
hidden h = 0 in -1..1
aux y = 0 in -22..22
control u = 0 in -3..3
control n integer = 0 in 0..6
control q[3] = 0 in 0..2
u = 0; n = 0; q = 0
w ~ {draw}
y = {sensor}
next h = clamp(0.5 * h + w, -1, 1)
next x = clamp({drift} * x + {push} + 0.2 * h, -20, 20)
when {guard}: next x = clamp(0.5 * x + {other}, -20, 20)
next v = clamp(0.8 * v + 0.1 * laplacian(v) + gain * q, -20, 20)
simulate 60 steps of 0.5
metric m = average(x)
minimize m
"""
CHOICES = {
    "draw": ["uniform(-1, 1)", "normal(0, 1)", "bernoulli(0.3)", "poisson(0.5)", "uniform(-2, abs(u))"],
    "sensor": ["x", "x + h", "x + gain * h", "ewma(x, 0.3)", "x + previous(h)", "max(v)"],
    "drift": ["0.5", "0.9", "-0.7"],
    "push": ["u", "gain * u", "gain * n", "dt * (u + n)", "previous(u)", "mean(q)", "tanh(u) * n"],
    "guard": ["x > 15", "n == 3", "h > 0.5 and u < 0", "t > 20"],
    "other": ["0", "n", "h", "u * gain"],
}
# Each takes a threshold from 2 to 9.
LINES = [
    "x <= {}",
    "abs(x) <= {}",
    "next(x) <= max(x, {})",
    "next(x) - x <= 30 + {} and u <= 2",
    "not (x > {} and u > 0)",
    "y < {} or n == 0",
    "abs(n - previous(n)) <= {} / 2",
    "abs(u - previous(u)) <= {} / 4",
    "u + n <= {}",
    "sum(q) <= {} / 2",
    "max(v) <= {}",
    "v < {} or q == 0",
    "q - previous(q) <= 2 / {}",
    "n * gain <= {}",
    "ewma(u, 0.5) <= {} / 4 + 1 or u <= 0",
    "previous(y) + x <= 2 * {}",
]
SCALARS = ["x", "y", "t", "v[0]", "mean(v)", "sd(v)", "previous(u)", "previous(n)", "ewma(y, 0.2)", "1", "3"]
VECTORS = ["v", "previous(q)", "grad(v)", "ewma(v, 0.5)", "x", "2"]
FORMS = [
    *(f"({{}} {op} {{}})" for op in "+-*/+-"),
    *(f"{op}({{}})" for op in ("tanh", "abs", "floor", "sqrt", "exp", "sin")),
    "min({}, {})",
    "max({}, {})",
    "if({} < 4, {}, 0)",
    "0.3 * {}",
]


def random_domain(rng):
    plant = PLANT.format(**{name: rng.choice(options) for name, options in CHOICES.items()})
    lines = [f"always({line.format(rng.randint(2, 9))})" for line in rng.sample(LINES, rng.randint(1, 2))]
    return plant + "\n".join(lines)


def random_law(rng):
    def expr(leaves, depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice(leaves)
        return rng.choice(FORMS).format(expr(leaves, depth - 1), expr(leaves, depth - 1))

    rules = (("u", SCALARS, "-3, 3"), ("n", SCALARS, "0, 6"), ("q", VECTORS, "0, 2"))
    return parse_law("\n".join(f"{name} = clamp({expr(leaves, 2)}, {ends})" for name, leaves, ends in rules))


def failure_in_simulation(domain, law):
    """The laws do not read `gain`, so setting it changes the plant alone."""
    runs = (Simulator(with_params(domain, {"gain": gain})).run(law, range(32)) for gain in (0.5, 1.5))
    return next((run.failure for run in runs if run.failure), None)


def trial(rng):
    """What became of one law on one domain, and the text that shows it."""
    source, law = random_domain(rng), random_law(rng)
    domain = parse_domain(source)
    verdict = verify(domain, law)
    notes, text = [verdict.status], f"{source}\n# {verdict.message}\n{show_law(law)}"
    if not verdict.proved:
        notes += ["caught by simulation"] if failure_in_simulation(domain, law) else []
        fixed = repair(domain, law, effort=0)
        if not fixed.verdict.proved:
            return [*notes, "no proved law found"], text
        partly = any(step.startswith("gave") for step in fixed.steps)
        notes.append("replaced" if REPLACED in fixed.steps else "replaced in part" if partly else "repaired")
        law, text = fixed.law, f"{text}\n# Repaired:\n{show_law(fixed.law)}"
    if failure := failure_in_simulation(domain, law):
        return [*notes, "false proof"], f"{text}\n# {failure.message}"
    return notes, text


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--domains", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--list", action="store_true", help="print each law that is unknown or replaced")
    options = parser.parse_args()
    rng, count = random.Random(options.seed), Counter({"false proof": 0})
    for _ in range(options.domains):
        notes, text = trial(rng)
        count.update(notes)
        if {"false proof", *["unknown", "replaced"] * options.list} & {*notes}:
            print(notes, text, flush=True)
    for note, times in count.most_common():
        print(f"{note:<24}{times}")


if __name__ == "__main__":
    main()
