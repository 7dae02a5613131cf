"""Fits the constants that the paper's Eqs. 11 and 12 leave out, with the tuner that fits our own laws.

Prints the baseline `paper` of `software`, `heat` and their priced variants.
"""

import numpy as np

from autoaxiom.domains import parse_source
from autoaxiom.evolve.guards import Guarded, split
from autoaxiom.evolve.lab import Lab, pack
from autoaxiom.evolve.sample import Sample, States
from autoaxiom.evolve.tuning import tune
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import const, rewrite, sym
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law
from autoaxiom.simulate.seeds import seed_set

# The tuner moves every number in a law, so the 1 of log(1 + Phi) is hidden in a param.
EQ_11 = "eta = clamp(eta_base * 25 * log(one + Phi) * sigmoid(CQ - 2 * sigma_c), 0, 1)"
EQ_12 = "alpha = clamp(alpha_base * 50 * tanh(0.01 * u_mean + 0.001 * grad_max), 0, 1)"
GUESSES = {"software": EQ_11, "software-priced": EQ_11, "heat": EQ_12, "heat-priced": EQ_12}
STEPS = (1.0, 0.3, 0.1)


def for_printing(node):
    if node == sym("one"):
        return const(1)
    return const(float(f"{node.value:.4g}")) if node.op == "const" else node


def fit(name, guess):
    domain = parse_source(f"domain fit\nuse {name}\nparam one = 1\n", name)
    lab, seeds = Lab(pack(domain), 100), seed_set("search", 100)
    guarded: Guarded = split(domain, parse_law(guess))
    for attempt, step in enumerate(STEPS):
        sample = Sample(domain, States.visited(lab, guarded.law, seeds[:10], np.random.default_rng(0)))
        guarded, _ = tune(lab, guarded, sample, seeds, evaluations=400, step=step, seed=attempt)
    law = Law({control: rewrite(expr, for_printing) for control, expr in guarded.law.rules.items()})
    print(f"{name}: objective {lab.run(law, seeds).outcome.objective.mean():.4g}")
    print(f"baseline paper {{ {show_law(law)} }}")


if __name__ == "__main__":
    for name, guess in GUESSES.items():
        fit(name, guess)
