"""Fits the free params of the domain `software` to the three baseline rows of the paper's Table 7.

The row of the paper's evolved law takes no part. Prints the params, and our rows beside the paper's.
"""

import numpy as np
from scipy.optimize import least_squares

from autoaxiom.domains import load_domain, simulator_for
from autoaxiom.language.overrides import with_params
from autoaxiom.simulate.seeds import seed_set

METRICS = ("progress_rate", "error_rate", "sd_complexity", "W_H")
PAPER = {
    "start": (0.10, 0.10, 0.21, 5.55),
    "velocity": (0.94, 0.16, 0.27, 6.74),
    "agile": (0.89, 0.09, 0.19, 5.38),
}
GUESS = {
    "rot": 0.01,
    "debt": 0.005,
    "tidy": 0.1,
    "friction": 0.05,
    "defects": 0.3,
    "haste": 0.05,
    "lead": 4,
    "tangle": 0.5,
    "k": 15,
    "gamma_1": 15,
    "gamma_2": 8,
}
# The table leaves some directions free. A weak pull towards the guess settles them.
PULL = 0.01


def rows(values):
    domain = with_params(load_domain("software"), dict(zip(GUESS, values, strict=True)))
    laws = {"start": domain.law, **domain.baselines}
    outcomes = [simulator_for(domain).run(laws[name], seed_set("search", 100)) for name in PAPER]
    return np.array([[outcome.metrics[metric].mean() for metric in METRICS] for outcome in outcomes])


def main():
    guess, target = np.array(list(GUESS.values())), np.array(list(PAPER.values()))

    def residuals(logs):
        return np.append(rows(guess * np.exp(logs)) / target - 1, PULL * logs)

    fit = least_squares(residuals, np.zeros(len(guess)), bounds=(-2, 2), max_nfev=25)
    values = [float(f"{value:.3g}") for value in guess * np.exp(fit.x)]
    for name, value in zip(GUESS, values, strict=True):
        print(f"param {name} = {value:g}")
    print("law".ljust(10), *(metric.rjust(14) for metric in METRICS))
    for name, ours in zip(PAPER, rows(values), strict=True):
        print(
            name.ljust(10), *(f"{a:.2f} ({b:.2f})".rjust(14) for a, b in zip(ours, PAPER[name], strict=True))
        )


if __name__ == "__main__":
    main()
