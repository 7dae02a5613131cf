"""Verdicts and repairs for random laws, with each proof checked by dense sampling.

    python benchmarks/proofs.py [--laws 10000] [--points 20000] [--seed 0]

The check shares only the evaluator with the prover. It doubles as the baseline: how many of the
refuted laws would sampling alone have passed?
"""

import argparse
import math
import random
import statistics
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

from autoaxiom.language.check import check_law, readable
from autoaxiom.language.domain import DISTRIBUTIONS, TOLERANCE, UNBOUNDED, Law
from autoaxiom.language.flatten import flatten
from autoaxiom.language.ir import Expr, call, const, rewrite, substitute, sym, symbols
from autoaxiom.language.load import parse_domain
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.printer import show, show_law
from autoaxiom.runtime.tape import evaluate
from autoaxiom.verify import verify
from autoaxiom.verify.repair import repair
from autoaxiom.verify.repair.steps import REPLACED

EXAMPLES = Path(__file__).parents[1] / "examples"
SIGNED = """
domain signed
state x = 0 in -10..10
state y = 1 in 0.5..4
aux z in 0..1
control u in -5..5
u = 0
"""
TANK = """
domain tank
param leak = 0.05 in 0.04..0.06
state level = 20 in 0..120
state demand = 3 in 0..8
control pumps integer = 0 in 0..6
pumps = 0
rain ~ uniform(0, 2)
next level = max(level + 1.5 * pumps + rain - leak * level - demand, 0)
always(level <= 100)
always(pumps <= previous(pumps) + 2)
"""
ARITHMETIC = ["+", "-", "*", "/"]
# Half of the operators are arithmetic. The rest are drawn evenly from all the others.
OTHERS = [op for op, operator in OPERATORS.items() if operator.gives == "real" and op not in ARITHMETIC]
CONDITIONS = [op for op, operator in OPERATORS.items() if operator.gives == "bool"]


def domains():
    texts = [(EXAMPLES / name).read_text(encoding="utf-8") for name in ("autoscaler.axiom", "kiln.axiom")]
    return [parse_domain(text) for text in (*texts, SIGNED, TANK)]


def random_expr(rng, names, size, kind="real"):
    """About `size` nodes."""
    if kind == "real" and size <= 1:
        if rng.random() < 0.6:
            return sym(rng.choice(names))
        return const(
            rng.choice([rng.randint(0, 5), float(f"{rng.choice([1, 1, -1]) * 10 ** rng.uniform(-2, 3):.2g}")])
        )
    pool = (ARITHMETIC if rng.random() < 0.5 else OTHERS) if kind == "real" else CONDITIONS
    op = rng.choice([op for op in pool if size > 6 or op not in ("and", "or", "not")])
    if op == "^" and rng.random() < 0.7:
        return random_expr(rng, names, size - 2) ** rng.choice([2, 2, 3, -1, 0.5, 1.5, -2])
    takes = OPERATORS[op].takes
    cuts = [0, *sorted(rng.randint(0, max(size - 1, 0)) for _ in takes[1:]), size - 1]
    return call(
        op, *(random_expr(rng, names, b - a, k) for a, b, k in zip(cuts, cuts[1:], takes, strict=False))
    )


def random_law(rng, domain, most=30):
    """Passes Tier I. Half are clamped to the control's range, so that the deeper obligations are reached."""
    names = [symbol.name for symbol in readable(domain)]
    (control,) = domain.with_role("control")
    while True:
        rule = random_expr(rng, names, rng.randint(1, most))
        if rng.random() < 0.5:
            rule = call("clamp", rule, *control.bounds)
        law = Law({control.name: rule})
        if law.size <= most and not check_law(domain, law):
            return law


def dense(rng, low, high, count):
    """Uniform, with a share at the ends, at whole numbers and at every scale around zero."""
    uniform = rng.uniform(low, high, count)
    scales = rng.choice([-1, 1], count) * 10 ** rng.uniform(-9, 4, count)
    kinds = [uniform, rng.choice([low, high], count), np.round(uniform), scales]
    values = np.choose(rng.choice(4, count, p=[0.55, 0.15, 0.1, 0.2]), kinds)
    return np.where((low <= values) & (values <= high), values, uniform)


def sample_inputs(flat, count, seed=0):
    """Values within a proof's assumptions, for every symbol that no rule computes."""
    rng = np.random.default_rng(seed)
    inputs = {"t": dense(rng, 0, UNBOUNDED, count)}
    for name, symbol in flat.symbols.items():
        if symbol.role == "param" and not symbol.bounds:
            inputs[name] = np.full(count, symbol.value.value)
        elif name not in flat.rules:
            values = dense(rng, *(symbol.bounds or (-UNBOUNDED, UNBOUNDED)), count)
            inputs[name] = np.round(values) if symbol.integer else values
    supports = {"bernoulli": (0, 1), "poisson": (0, 1e4), "exponential": (0, 1e4), "normal": (-1e4, 1e4)}
    for name, rule in flat.rules.items():
        if rule.op in DISTRIBUTIONS:
            values = dense(rng, *supports.get(rule.op) or [arg.value for arg in rule.args], count)
            inputs[name] = np.round(values) if rule.op in ("bernoulli", "poisson") else values
    return inputs


def failures(flat, inputs, tolerance=TOLERANCE):
    """For each point, whether the law is undefined there or crosses a red line by more than the tolerance."""

    def lenient(node):
        if node.op == "next":
            return flat.nexts.get(node.args[0].name, node.args[0])
        if node.op in ("<", "<=", ">", ">="):
            slack = call("max", call("abs", node.args[1]), 1) * (tolerance if "<" in node.op else -tolerance)
            return call(node.op, node.args[0], node.args[1] + slack)
        return node

    values = dict(inputs)
    for name, rule in flat.rules.items():
        if rule.op not in DISTRIBUTIONS:
            (values[name],) = evaluate([rule], {"t": values["t"], **{s: values[s] for s in symbols(rule)}})
    fixed = {symbol.name for symbol in flat.with_role("state", "hidden", "param")}
    invariants = [line for line in flat.always if set(symbols(line)) <= fixed and "'next'" not in repr(line)]
    lines = [rewrite(line, lenient) for line in flat.always if line not in invariants]
    for symbol in flat.with_role("control", "aux"):
        if symbol.name in flat.rules and symbol.bounds:
            ends = zip((">=", "<="), symbol.bounds, strict=True)
            lines += [lenient(call(op, sym(symbol.name), end)) for op, end in ends]
    failed = (evaluate(lines, values) != 1).any(axis=0)
    kept = evaluate([substitute(rewrite(line, lenient), flat.nexts) for line in invariants], values) == 1
    return (evaluate(invariants, values) == 1).all(axis=0) & (failed | ~kept.all(axis=0))


def contradicted(flat, verdict, inputs):
    """Whether one step fails from a point inside a proof's invariant. A deeper induction says less."""
    conditions = [
        rewrite(parse_expr(text), lambda node: sym(show(node)) if node.op == "previous" else node)
        for text in verdict.invariant
    ]
    inside = evaluate(conditions, inputs) == 1
    return verdict.depth == 1 and bool((failures(flat, inputs) & inside.all(axis=0)).any())


def replays(flat, verdict, inputs):
    """Whether the evaluator shows the counter-example: a failure, or a divisor that changes sign."""
    pair = [verdict.counterexample, verdict.across or verdict.counterexample]
    points = {
        name: np.array([point.get(name, column[0]) for point in pair]) for name, column in inputs.items()
    }
    if not verdict.across:
        return bool(failures(flat, points, tolerance=0).all())
    found = []
    rule = substitute(flat.rules[verdict.control], flat.rules)
    rewrite(rule, lambda node: found.append(Expr("cos", node.args) if node.op == "tan" else node) or node)
    signs = np.sign(evaluate(found, points))
    close = all(abs(a - b) <= 2 * math.ulp(a) for a, b in points.values())
    return close and bool((signs[:, 0] * signs[:, 1] < 0).any())


def processor_seconds():
    """Of this process and of Z3's, including any that were ended."""
    this = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (this, *this.children()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--laws", type=int, default=10_000)
    parser.add_argument("--points", type=int, default=20_000)
    parser.add_argument("--effort", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--list", action="store_true", help="print each law that is unknown or unrepaired")
    options = parser.parse_args()
    rng, count = random.Random(options.seed), Counter()
    verdict_times, repair_times, growth = [], [], []
    cases = [(domain, sample_inputs(flatten(domain, domain.law), options.points)) for domain in domains()]
    began = processor_seconds()
    for index in range(options.laws):
        domain, inputs = cases[index % len(cases)]
        law = random_law(rng, domain)
        before = time.process_time()
        verdict, flat = verify(domain, law, effort=options.effort), flatten(domain, law)
        verdict_times.append(time.process_time() - before)
        sampled = failures(flat, inputs).any()
        notes = [verdict.status, *["overran"] * verdict.overran]
        if verdict.proved and contradicted(flat, verdict, inputs):
            notes.append("false proof")
        if verdict.status == "refuted":
            before = time.process_time()
            fixed = repair(domain, law, effort=options.effort)
            repair_times.append(time.process_time() - before)
            notes += [] if sampled else ["missed by sampling"]
            notes += [] if replays(flat, verdict, inputs) else ["did not replay"]
            if fixed.verdict.proved and REPLACED not in fixed.steps:
                growth.append(fixed.law.size - law.size)
                notes += (
                    ["false proof"] if contradicted(flatten(domain, fixed.law), fixed.verdict, inputs) else []
                )
            else:
                notes.append("unrepaired")
        count.update(notes)
        if {"false proof", "did not replay", *["unknown", "unrepaired"] * options.list} & {*notes}:
            print(f"{domain.name}: {show_law(law)}  {notes} {verdict.message}", flush=True)

    def spread(times):
        return " / ".join(f"{1000 * x:.2f}" for x in (*np.quantile(times, [0.5, 0.9, 0.99]), max(times)))

    rows = [
        ("proved / refuted", f"{count['proved']} / {count['refuted']}", ""),
        ("false proofs, repairs included", count["false proof"], "0"),
        ("counter-examples that do not replay", count["did not replay"], "0"),
        ("unknown", f"{count['unknown'] / options.laws:.2%} ({count['overran']} overran)", "at most 2%"),
        ("refuted laws repaired", f"{len(growth) / count['refuted']:.2%}", "at least 99%"),
        ("median nodes added by repair", statistics.median(growth), ""),
        ("refuted, yet passed by sampling alone", count["missed by sampling"], ""),
        ("verdict CPU ms, median / 90% / 99% / most", spread(verdict_times), "median at most 5"),
        ("repair CPU ms, median / 90% / 99% / most", spread(repair_times), ""),
        ("processor seconds, checks included", f"{processor_seconds() - began:.0f}", ""),
    ]
    for name, value, target in rows:
        print(f"{name:<44}{value!s:<34}{target}")


if __name__ == "__main__":
    main()
