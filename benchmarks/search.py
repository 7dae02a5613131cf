"""How good the `search` proposer's laws are, with default settings, on the test seeds.

    python benchmarks/search.py [DOMAIN ...] [--runs 5] [--random] [--keep FILE]

Each law is paired, seed by seed, with the best rival: the textbook optimum where there is one, and
else the best of the paper's law, the best constant, and each baseline with its constants tuned.
`--random` adds a random search that gets as many simulations. Runs kept in FILE are not repeated.
"""

import argparse
import json
import random
import time
from pathlib import Path

import numpy as np
from optima import OPTIMA

from autoaxiom.domains import load_domain
from autoaxiom.evolve.constants import stated_values, with_numbers
from autoaxiom.evolve.guards import apart, bare, saturated
from autoaxiom.evolve.lab import Lab, pack
from autoaxiom.evolve.local import evolve_here
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.sample import Sample, States
from autoaxiom.evolve.search.shapes import Shapes
from autoaxiom.evolve.tuning import tune
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import const
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.simulate.seeds import seed_set
from autoaxiom.simulate.statistics import mean_ci

EXAMPLES = Path(__file__).parents[1] / "examples"
SEARCH, TEST = seed_set("search", 100), seed_set("test", 100)
LINEAR = "replicas = clamp(1.07*seen/rate + 0.064*backlog + 1.85*(seen/rate - ready) + 0.58, 1, 60)"


def sample_of(lab, law):
    return Sample(lab.domain, States.visited(lab, law, SEARCH[:4], np.random.default_rng(0)))


def tuned(lab, law):
    """The law with its constants and params fitted by the search's own tuner, coarsely and then finely."""
    guarded = saturated(lab.domain, apart(lab.domain, law))
    guarded = guarded.around(with_numbers(guarded.core, stated_values(lab.domain)))
    seeds = SEARCH[: int(np.clip(0.01 / lab.simulator.cost, 8, 100))]
    for seed, step in enumerate((0.6, 0.15), start=1):
        sample = sample_of(lab, guarded.law)
        guarded, _ = tune(lab, guarded, sample, seeds, evaluations=120, step=step, seed=seed)
    return guarded.law


def rivals(name, lab):
    """Rivals by name. Their red lines are not proved, which favours them."""
    domain = lab.domain
    if name in OPTIMA:
        return {"optimum": parse_law(OPTIMA[name]())}
    if name == "autoscaler":
        return {"linear": parse_law(LINEAR)}
    middle = Law({c.name: const(np.mean(c.bounds or 1)) for c in domain.with_role("control")})
    laws = {"constant": tuned(lab, middle), "start, tuned": tuned(lab, domain.law)}
    for label, law in domain.baselines.items():
        laws[label] = law
        if label != "ppo":
            laws[f"{label}, tuned"] = tuned(lab, law)
    return laws


def random_search(lab, simulations, seed):
    """Whole laws drawn from the same shapes, untuned, each on 10 seeds. The best 20 get all 100."""
    sample, rng = sample_of(lab, lab.domain.law), random.Random(seed)
    shapes = {control: Shapes(sample, control, rng) for control in sample.scales}
    seeds = max(10, simulations // 4000)  # drawing more laws than this would take longer than the search
    scored = []
    while len(scored) * min(seeds, 100) < simulations - 2000:
        law = saturated(lab.domain, bare(Law({name: shape.law() for name, shape in shapes.items()}))).law
        if not check_law(lab.domain, law):
            scored.append((lab.run(law, SEARCH[:seeds]).rank, law))
    best = [law for _, law in sorted(scored, key=lambda pair: pair[0])[:20]]
    return min(best, key=lambda law: lab.run(law, SEARCH).rank)


def kept(file, key, compute):
    lines = file.read_text().splitlines() if file and file.exists() else []
    known = dict(map(json.loads, lines))
    if key not in known:
        known[key] = compute()
        if file:
            with file.open("a") as stream:
                print(json.dumps([key, known[key]]), file=stream)
    return known[key]


def measure(name, arguments):
    example = EXAMPLES / f"{name}.axiom"
    lab = Lab(pack(load_domain(str(example) if example.exists() else name)), 100)

    def losses(law):
        trial = lab.run(law, TEST)
        return trial.losses.tolist() if trial.scored else None

    def evolve(seed):
        started = time.process_time()
        result, _ = evolve_here(lab.domain, EvolutionOptions(seed=seed))
        seconds = time.process_time() - started
        return {"losses": losses(parse_law(result.law)), "seconds": seconds} | result.model_dump(
            include={"law", "size", "simulations"}
        )

    def score_rivals():
        return {label: [losses(law), show_law(law)[:200]] for label, law in rivals(name, lab).items()}

    others = {
        label: found[0]
        for label, found in kept(arguments.keep, f"{name}/rivals", score_rivals).items()
        if found[0]
    }
    ppo = others.pop("ppo", None)
    label = min(others, key=lambda label: np.mean(others[label]))
    rival = np.array(others[label])
    runs = [
        kept(arguments.keep, f"{name}/{seed}", lambda seed=seed: evolve(seed))
        for seed in range(arguments.runs)
    ]
    leads = [mean_ci(rival - run["losses"]) for run in runs]
    wins, defeats = (
        sum(lead.mean > lead.ci95 for lead in leads),
        sum(-lead.mean > lead.ci95 for lead in leads),
    )
    scores = [lab.sign * np.mean(run["losses"]) for run in runs]
    cells = [
        f"`{name}`",
        f"{np.mean(scores):.5g} ({min(scores):.5g} to {max(scores):.5g})",
        f"{lab.sign * rival.mean():.5g} ({label})" + (f"; PPO {lab.sign * np.mean(ppo):.5g}" if ppo else ""),
        f"{min(lead.mean for lead in leads) / abs(rival.mean()):+.2%}",
        f"{wins} / {len(runs) - wins - defeats} / {defeats}",
        max(run["size"] for run in runs),
        f"{max(run['seconds'] for run in runs):.0f}",
    ]
    if arguments.random:
        drawn = kept(
            arguments.keep, f"{name}/random", lambda: losses(random_search(lab, runs[0]["simulations"], 0))
        )
        cells.append(f"{lab.sign * np.mean(drawn):.5g}")
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("domains", nargs="*", default=[*OPTIMA, "autoscaler"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--random", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    print("| Domain | Ours (range) | Best rival | Worst lead | Win / tie / loss | Nodes | CPU s |", end="")
    print(" Random search |" if arguments.random else "")
    for name in arguments.domains:
        measure(name, arguments)
