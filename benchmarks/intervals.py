"""How often a 95% interval holds the true constant, when the noise has to be told from the rows.

    python benchmarks/intervals.py [--trials 500]

Each trial fits a known model with the loss `auto`. The baseline is SciPy's plain least squares.
"""

import argparse
from collections import Counter

import numpy as np
from scipy import optimize, stats

from autoaxiom.regress.fit import FitOptions
from autoaxiom.regress.fit.data import Data
from autoaxiom.regress.fit.run import fit_data

MODEL, TRUTH = "a*exp(-b*x) + c", {"a": 20.0, "b": 0.6, "c": 1.5}
X = np.linspace(0, 8, 40)


def curve(x, a, b, c):
    return a * np.exp(-b * x) + c


def measured(noise, random):
    y, errors = curve(X, **TRUTH), random.standard_normal(len(X))
    if noise == "outliers":
        wild = random.permutation(len(X)) < 3
        errors += wild * random.uniform(5, 30, len(X)) * random.choice([-1, 1], len(X))
    return y + errors * (0.1 * y if noise == "relative" else 0.3)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=500)
    trials, truth = parser.parse_args().trials, np.array(list(TRUTH.values()))
    # One evaluation: the guesses are near enough that no other start is needed.
    options = FitOptions(model=MODEL, guess={"a": 10, "b": 1, "c": 1}, loss="auto", evaluations=1)
    for number, noise in enumerate(("absolute", "relative", "outliers")):
        ours, plain, named = np.zeros(3), np.zeros(3), Counter()
        for trial in range(trials):
            y = measured(noise, np.random.default_rng([number, trial]))
            fit = fit_data([Data(X[:, None], y, np.arange(len(X)), {"x": "x"}, "y")], options)
            ours += [fit.parameters[name].low <= TRUTH[name] <= fit.parameters[name].high for name in TRUTH]
            named[fit.noise.kind + " with outliers" * fit.noise.robust] += 1
            values, covariance = optimize.curve_fit(curve, X, y, truth)
            plain += np.abs(values - truth) <= stats.t.ppf(0.975, len(X) - 3) * np.sqrt(np.diag(covariance))
        print(f"{noise:9} ours {100 * ours / trials}, SciPy {100 * plain / trials}, taken for {dict(named)}")


if __name__ == "__main__":
    main()
