"""Fits the constants that the paper's Eqs. 11 and 12 leave out, with the tuner that fits our own laws.

Prints the baseline `paper` of `software`, `heat` and their priced variants.
"""

from rivals import SEARCH, examiner_of, tuned

import autoaxiom
from autoaxiom.evolve.guards import split
from autoaxiom.language.ir import const, rewrite, sym
from autoaxiom.language.parser import parse_law
from autoaxiom.language.printer import show_law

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
    examiner = examiner_of(autoaxiom.parse(f"domain fit\nuse {name}\nparam one = 1\n"))
    law = tuned(examiner, split(examiner.domain, parse_law(guess)), STEPS, settings=400)
    law = law.map(lambda expr: rewrite(expr, for_printing))
    print(f"{name}: objective {examiner.run(law, SEARCH).outcome.objective.mean():.4g}")
    print(f"baseline paper {{ {show_law(law)} }}")


if __name__ == "__main__":
    for name, guess in GUESSES.items():
        fit(name, guess)
