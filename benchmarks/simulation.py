"""How long each built-in domain takes to score a law on 100 seeds, on one core.

    python benchmarks/simulation.py [--quick | --cost] [DOMAIN ...]

Kernels are loaded, and each timed law is new: the paper's law with its constants nudged. Times are CPU
time, the median of several laws. "Cold" is on seeds never met before, and "warm" on the search's seeds,
whose worlds are kept. Each domain runs in a process of its own, so that its peak memory is its own.

`--cost` instead sets `Simulator.cost`, which sizes a search's budget, beside the time that each law takes.
"""

from __future__ import annotations

import argparse
import multiprocessing
import resource
import time
from dataclasses import replace
from statistics import median

from autoaxiom.domains import builtin_names, load_domain, simulator_for
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, const, rewrite
from autoaxiom.simulate.seeds import seed_set

SEEDS = seed_set("search", 100)
WITH_SIMPY = ("queueing", "triage", "composition")
TARGETS = dict.fromkeys(WITH_SIMPY, "100x SimPy") | dict.fromkeys(("software", "heat", "allocation"), "10 ms")
TARGETS |= {"softrobot": "500 ms", "molecular": "1500 ms"}
COLUMNS = (
    "domain",
    "target",
    "cold ms",
    "warm ms",
    "10x seeds",
    "10x steps",
    "peak MB",
    "SimPy ms",
    "ratio",
    "means",
)


def new_law(domain: Domain, number: int) -> Law:
    def nudge(node: Expr) -> Expr:
        # Only factors: another number may be an index or an exponent.
        if node.op in ("*", "/"):
            return node.with_args(
                tuple(const(a.value * (1 + 1e-9 * number)) if a.op == "const" else a for a in node.args)
            )
        return node

    law = domain.baselines["paper"]
    return replace(law, rules={name: rewrite(rule, nudge) for name, rule in law.rules.items()})


def timed(domain: Domain, number: int, seeds: range, engine: str = "compiled") -> tuple[float, float]:
    simulator, law = simulator_for(domain, engine), new_law(domain, number)
    if domain.plant == "molecular":
        from autoaxiom.domains.molecular.chemistry import clear_caches

        clear_caches()
    started = time.process_time()
    outcome = simulator.run(law, seeds)
    return time.process_time() - started, float(outcome.objective.mean())


def measure(name: str, quick: bool) -> list[str]:
    domain = load_domain(name)
    timed(domain, 0, seed_set("test", 1))  # loads the kernels
    repeats = 3 if simulator_for(domain).cost > 1e-3 else 15
    cold = median(timed(domain, 1 + n, range(1000 + 100 * n, 1100 + 100 * n))[0] for n in range(repeats))
    mean = timed(domain, 0, SEEDS)[1]
    warm = median(timed(domain, 20 + n, SEEDS)[0] for n in range(repeats))
    row = [name, TARGETS.get(name, ""), f"{cold * 1e3:.1f}", f"{warm * 1e3:.1f}", "", ""]
    if name == "molecular":
        row[3] = ""  # always timed with empty caches; molecular_search.py times it within a search
    if not quick:
        longer = replace(domain, horizon=replace(domain.horizon, steps=10 * domain.horizon.steps))
        row[4] = f"{timed(domain, 40, range(5000, 6000))[0] / cold:.1f}x"
        row[5] = f"{timed(longer, 41, range(7000, 7100))[0] / cold:.1f}x"
    row.append(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}")
    if quick or name not in WITH_SIMPY:
        return [*row, "", "", ""]
    seconds, reference = timed(domain, 0, SEEDS, "simpy")
    return [*row, f"{seconds * 1e3:.0f}", f"{seconds / warm:.0f}x", f"{mean:.4f} {reference:.4f}"]


def compare_cost(name: str) -> None:
    domain = load_domain(name)
    simulator, times = simulator_for(domain), {}
    for label, law in {"start": domain.law, **domain.baselines}.items():
        simulator.run(law, SEEDS)
        started = time.process_time()
        simulator.run(law, SEEDS)
        times[label] = time.process_time() - started
    measured = ", ".join(f"{label} {seconds * 1e3:.1f}" for label, seconds in times.items())
    print(f"{name:<28}estimate {simulator.cost * len(SEEDS) * 1e3:6.1f} ms; {measured}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("domains", nargs="*", default=[n for n in builtin_names() if n in TARGETS])
    parser.add_argument("--quick", action="store_true", help="leave out SimPy and the tenfold runs")
    parser.add_argument("--cost", action="store_true", help="check the estimate that sizes a search")
    options = parser.parse_args()
    if options.cost:
        for name in options.domains:
            compare_cost(name)
        return
    line = "{:<14}{:<14}" + "{:>10}" * 7 + "  {}"
    print(line.format(*COLUMNS))
    for name in options.domains:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(line.format(*pool.apply(measure, (name, options.quick))), flush=True)


if __name__ == "__main__":
    main()
