"""Random loops with a red line just inside or just outside their reach: is any proof false?

    python benchmarks/reach.py [--loops 2000] [--seed 0] [--rivals 100] [--list]

A linear loop's reach is exact, by support functions. Any other's is the furthest that a search got, so a
line inside it is surely crossed, and one outside it probably is not. That search runs the loop's text in
NumPy, and shares no code with the prover. It attacks every proof again, with other seeds and more runs, and
replays every trace. The first `--rivals` loops that are not known to cross also go to plain k-induction and
to Spacer.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import z3
from proofs import processor_seconds

from autoaxiom.language.load import parse_domain
from autoaxiom.verify import verify

KINDS = ("linear", "linear", "linear", "saturated", "switched", "curved")
# How far a line is from the reach, as a share of it. An estimate needs more room above it.
INSIDE, OUTSIDE, ABOVE_AN_ESTIMATE = 0.02, 0.02, 0.1
STEPS, DEPTH, RIVALS_EFFORT = 60, 10, 300_000
REPORT_EVERY = 100
NUMPY = {"clamp": np.clip, "tanh": np.tanh, "sin": np.sin, "where": np.where}
Z3 = {"clamp": lambda x, low, high: z3.If(x < low, low, z3.If(x > high, high, x)), "where": z3.If}


@dataclass
class Loop:
    """`law`, `updates` and `output` are text in x0, x1, ..., the control u and the draw w, in -1..1."""

    kind: str
    start: float
    law: str
    updates: list[str]
    output: str
    exact_reach: float | None = None

    def source(self, line):
        states = [f"state x{i} = uniform({-self.start}, {self.start})" for i in range(len(self.updates))]
        updates = [f"next x{i} = {update}" for i, update in enumerate(self.updates)]
        rest = ["control u", f"u = {self.law}", "w ~ uniform(-1, 1)", f"always({self.output} <= {line})"]
        return "\n".join([*states, *updates, *rest]).replace("where(", "if(")

    def stepper(self, functions):
        """From the states and the draw, the output and the next states."""
        names = ", ".join(f"x{i}" for i in range(len(self.updates)))
        body = f"(lambda u: ({self.output}, [{', '.join(self.updates)}]))({self.law})"
        return eval(f"lambda w, {names}: {body}", dict(functions))


def weighted(weights):
    return " + ".join(f"({weight}) * x{i}" for i, weight in enumerate(weights))


def random_loop(rng, kind):
    size = int(rng.choice([2, 2, 3] if kind == "linear" else [1, 2, 2]))
    closed = rng.normal(size=(size, size))
    closed = np.round(closed * rng.uniform(0.4, 0.92) / np.abs(np.linalg.eigvals(closed)).max(), 2)
    gains, push, noise, read = np.round(rng.uniform(0.2, 1, (4, size)) * rng.choice([-1, 1], (4, size)), 1)
    start, feedback = round(rng.uniform(0.1, 1), 1), weighted(gains)
    law = {
        "linear": feedback,
        "saturated": f"clamp({feedback}, -1, 1)",
        "switched": f"where(x0 > {rng.uniform(-1, 1):.1f}, {feedback}, {weighted(np.round(gains / 2, 2))})",
        "curved": f"{rng.choice(['tanh', 'sin'])}({feedback})",
    }[kind]
    # A linear loop is stable once it is closed. The others are stable without their control.
    push = push if kind == "linear" else np.round(push * 0.3, 2)
    plant = np.round(closed - np.outer(push, gains), 2) if kind == "linear" else closed
    updates = [
        f"{weighted(row)} + ({b}) * u + ({g}) * w" for row, b, g in zip(plant, push, noise, strict=True)
    ]
    loop = Loop(kind, start, law, updates, weighted(read))
    if kind == "linear":
        rows = [read]
        for _ in range(2000):
            rows.append(rows[-1] @ (plant + np.outer(push, gains)))
        driven = np.concatenate([[0], np.cumsum(np.abs(np.array(rows[:-1]) @ noise))])
        loop.exact_reach = float((start * np.abs(rows).sum(axis=1) + driven).max())
    return loop


def outputs(loop, starts, draws):
    step, states, seen = loop.stepper(NUMPY), list(starts), []
    with np.errstate(all="ignore"):
        for draw in draws:
            output, states = step(draw, *states)
            seen.append(output)
    return np.array(seen)


def furthest(loop, rng, rounds, runs=200):
    """The greatest output that a cross-entropy search over the corners finds."""
    size, best = len(loop.updates), -np.inf
    odds = np.full((size + STEPS, 1), 0.5)
    for _ in range(rounds):
        signs = np.where(rng.random((size + STEPS, runs)) < odds, 1.0, -1.0)
        seen = outputs(loop, signs[:size] * loop.start, signs[size:])
        best = max(best, seen.max())
        elite = signs[:, np.argsort(seen[-1])[-runs // 10 :]] > 0
        odds = np.clip(0.3 * odds + 0.7 * elite.mean(axis=1, keepdims=True), 0.02, 0.98)
    return float(best)


def crosses(loop, line, trace):
    starts, draws = np.array(list(trace.start.values())), np.array(trace.draws["w"])
    possible = np.abs(starts).max() <= loop.start and np.abs(draws).max() <= 1
    return possible and outputs(loop, starts, draws)[trace.step] > line


def k_induction(loop, line):
    """Only the step is checked: these loops are not known to cross, so it is counted generously."""
    solver, step = z3.Solver(), loop.stepper(Z3)
    solver.set("rlimit", RIVALS_EFFORT)
    states = z3.RealVector("x", len(loop.updates))
    for draw in z3.RealVector("w", DEPTH + 1):
        output, states = step(draw, *states)
        if solver.check(output > line) == z3.unsat:
            return True
        solver.add(output <= line, draw >= -1, draw <= 1)
    return False


def spacer(loop, line):
    solver, draw, states = z3.SolverFor("HORN"), z3.Real("w"), z3.RealVector("x", len(loop.updates))
    solver.set("rlimit", RIVALS_EFFORT)
    reached = z3.Function("reached", *[z3.RealSort()] * len(states), z3.BoolSort())
    output, later = loop.stepper(Z3)(draw, *states)
    rules = [
        (z3.And([z3.Abs(x) <= loop.start for x in states]), reached(*states)),
        (z3.And(reached(*states), z3.Abs(draw) <= 1), reached(*later)),
        (reached(*states), output <= line),
    ]
    solver.add([z3.ForAll([draw, *states], z3.Implies(*rule)) for rule in rules])
    return solver.check() == z3.sat


def trial(rng, kind, inside):
    """A loop, its line, and what became of it."""
    while True:
        loop = random_loop(rng, kind)
        reach = loop.exact_reach or furthest(loop, rng, rounds=8)
        if reach < 100:
            break
    share = 1 - INSIDE if inside else 1 + (OUTSIDE if loop.exact_reach else ABOVE_AN_ESTIMATE)
    line = round(reach * share, 4)
    domain = parse_domain(loop.source(line))
    verdict = verify(domain, domain.law, strict=True)
    notes = [verdict.status]
    if verdict.proved and (inside or furthest(loop, rng, rounds=16, runs=400) > line):
        notes.append("false proof")
    if verdict.status == "refuted" and not (verdict.trace and crosses(loop, line, verdict.trace)):
        notes.append("false refutation")
    return loop, line, notes


def report(counts, compared, seconds):
    columns = ("proved", "refuted", "unknown", "false proof", "false refutation")
    print(f"{len(seconds)} loops\n{'loop':<11}{'line':<9}" + "".join(f"{name:>18}" for name in columns))
    for (kind, side), count in counts.items():
        print(f"{kind:<11}{side:<9}" + "".join(f"{count[name]:>18}" for name in columns))
    print("proved:", ", ".join(f"{name} {count}" for name, count in compared.items()))
    spread = np.round(np.quantile(seconds, [0.5, 0.9, 1]), 2)
    print(f"processor seconds for a loop, median / 90% / most: {spread}\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--loops", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rivals", type=int, default=100)
    parser.add_argument("--list", action="store_true", help="print each loop that is unknown")
    options = parser.parse_args()
    counts, compared, seconds = defaultdict(Counter), Counter(), []
    for index in range(options.loops):
        kind, inside = KINDS[index // 2 % len(KINDS)], index % 2 == 1
        began = processor_seconds()
        loop, line, notes = trial(np.random.default_rng([options.seed, index]), kind, inside)
        seconds.append(processor_seconds() - began)
        counts[kind, "inside" if inside else "outside"].update(notes)
        if len(notes) > 1 or (options.list and notes == ["unknown"]):
            print(f"loop {index}: {notes}, {seconds[-1]:.1f} s\n{loop.source(line)}\n", flush=True)
        # Neither rival takes a tanh or a sine.
        if not inside and kind != "curved" and notes[0] != "refuted" and compared["loops"] < options.rivals:
            rivals = {"k-induction": k_induction(loop, line), "Spacer": spacer(loop, line)}
            compared.update(
                {"loops": 1, "AutoAxiom": int(notes[0] == "proved"), **{k: int(v) for k, v in rivals.items()}}
            )
        if (index + 1) % REPORT_EVERY == 0 or index + 1 == options.loops:
            report(counts, compared, seconds)


if __name__ == "__main__":
    main()
