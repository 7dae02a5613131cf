"""How good the `search` proposer's laws are, with default settings, on the test seeds.

    python benchmarks/search.py [DOMAIN ...] [--runs 5] [--random | --alone] [--keep FILE]

Each law is paired, seed by seed, with the best rival: the textbook optimum where there is one, and
else the best of the paper's law, the best constant, and each baseline with its constants tuned.
`--random` adds a random search that gets as many simulations, and `--alone` leaves the rivals out.
Runs kept in FILE are not repeated.
"""

import argparse
import random
import time
from pathlib import Path

import numpy as np
from keeping import kept
from optima import OPTIMA
from rivals import SEARCH, TEST, examiner_of, tuned

import autoaxiom
from autoaxiom.evolve.candidate import Candidate
from autoaxiom.evolve.guards import apart, saturated
from autoaxiom.evolve.proposers.search.draft import Draft
from autoaxiom.evolve.proposers.search.forms import PLAIN_FORMS
from autoaxiom.evolve.proposers.search.shapes import Shapes
from autoaxiom.evolve.proposers.search.signals import Signals
from autoaxiom.evolve.sample import observe
from autoaxiom.evolve.tuning.template import filled
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import const, substitute
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.simulate.statistics import mean_ci

EXAMPLES = Path(__file__).parents[1] / "examples"
LINEAR = "replicas = clamp(1.07*seen/rate + 0.064*backlog + 1.85*(seen/rate - ready) + 0.58, 1, 60)"


def fitted(examiner, law):
    """The law with its constants and params tuned, coarsely and then finely."""
    candidate = saturated(examiner.domain, apart(examiner.domain, law))
    numbers = {name: const(value) for name, value in examiner.domain.stated_values.items()}
    candidate = candidate.around(candidate.core.map(lambda expr: substitute(expr, numbers)))
    return tuned(examiner, candidate, (0.6, 0.15), settings=96)


def rivals(name, examiner):
    """Rivals by name. Their red lines are not proved, which favours them."""
    domain = examiner.domain
    if name in OPTIMA:
        return {"optimum": parse_law(OPTIMA[name]())}
    if name == "autoscaler":
        return {"linear": parse_law(LINEAR)}
    middle = Law({c.name: const(np.mean(c.bounds or 1)) for c in domain.with_role("control")})
    laws = {"constant": fitted(examiner, middle), "start, tuned": fitted(examiner, domain.law)}
    for label, law in domain.baselines.items():
        laws[label] = law
        if label != "ppo":
            laws[f"{label}, tuned"] = fitted(examiner, law)
    return laws


def random_search(examiner, simulations, seed):
    """Whole laws drawn from the same shapes, untuned, each on 10 seeds. The best 20 get all 100."""
    domain, rng = examiner.domain, random.Random(seed)
    sample = observe(examiner, domain.law, SEARCH[:4])
    signals = {control: Signals(sample, control.length, ()) for control in domain.with_role("control")}
    seeds = max(10, simulations // 4000)  # drawing more laws than this would take longer than the search
    scored = []
    while len(scored) * min(seeds, 100) < simulations - 2000:
        draft = Draft(domain, Law({}), rng)
        for control, readable in signals.items():
            shapes = Shapes(sample, readable, control, None, draft, rng)
            (form,) = rng.choices(list(PLAIN_FORMS), list(PLAIN_FORMS.values()))
            draft.rule(control.name, form(shapes) or const(shapes.centre))
        core = filled(draft.core, draft.guesses.settings[0] if draft.guesses else [])
        law = saturated(domain, Candidate(core)).law
        if not check_law(examiner.domain, law):
            scored.append((examiner.run(law, SEARCH[:seeds]).rank, law))
    best = [law for _, law in sorted(scored, key=lambda pair: pair[0])[:20]]
    return min(best, key=lambda law: examiner.run(law, SEARCH).rank)


def measure(name, arguments):
    example = EXAMPLES / f"{name}.axiom"
    system = autoaxiom.load(example if example.exists() else name)
    examiner = examiner_of(system)

    def losses(law):
        trial = examiner.run(law, TEST)
        return trial.losses.tolist() if trial.scored else None

    def evolve(seed):
        started = time.process_time()
        result = autoaxiom.Study(system, seed=seed).run(progress=False).best
        seconds = time.process_time() - started
        return {"losses": losses(parse_law(result.law)), "seconds": seconds} | result.model_dump(
            include={"law", "size", "simulations"}
        )

    def score_rivals():
        return {label: [losses(law), show_law(law)[:200]] for label, law in rivals(name, examiner).items()}

    runs = [
        kept(arguments.keep, f"{name}/{seed}", lambda seed=seed: evolve(seed))
        for seed in range(arguments.runs)
    ]
    scores = [examiner.sign * np.mean(run["losses"]) for run in runs]
    ours = [
        f"`{name}`",
        f"{np.median(scores):.5g} ({min(scores):.5g} to {max(scores):.5g})",
        max(run["size"] for run in runs),
        f"{max(run['seconds'] for run in runs):.0f}",
    ]
    if arguments.alone:
        print("|", " | ".join(map(str, ours)), "|", flush=True)
        return
    others = {
        label: found[0]
        for label, found in kept(arguments.keep, f"{name}/rivals", score_rivals).items()
        if found[0]
    }
    ppo = others.pop("ppo", None)
    label = min(others, key=lambda label: np.mean(others[label]))
    rival = np.array(others[label])
    leads = [mean_ci(rival - run["losses"]) for run in runs]
    wins, defeats = (
        sum(lead.mean > lead.ci95 for lead in leads),
        sum(-lead.mean > lead.ci95 for lead in leads),
    )
    cells = [
        *ours,
        f"{examiner.sign * rival.mean():.5g} ({label})"
        + (f"; PPO {examiner.sign * np.mean(ppo):.5g}" if ppo else ""),
        f"{min(lead.mean for lead in leads) / abs(rival.mean()):+.2%}",
        f"{wins} / {len(runs) - wins - defeats} / {defeats}",
    ]
    if arguments.random:
        drawn = kept(
            arguments.keep,
            f"{name}/random",
            lambda: losses(random_search(examiner, runs[0]["simulations"], 0)),
        )
        cells.append(f"{examiner.sign * np.mean(drawn):.5g}")
    print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("domains", nargs="*", default=[*OPTIMA, "autoscaler"])
    parser.add_argument("--runs", type=int, default=5)
    compared = parser.add_mutually_exclusive_group()
    compared.add_argument("--random", action="store_true")
    compared.add_argument("--alone", action="store_true")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    print("| Domain | Median (range) | Nodes | CPU s |", end="")
    print("" if arguments.alone else " Best rival | Worst lead | Win / tie / loss |", end="")
    print(" Random search |" if arguments.random else "")
    for name in arguments.domains:
        measure(name, arguments)
