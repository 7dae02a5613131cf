"""NIST's reference problems for nonlinear regression, read as shipped and fitted with `--model`.

    AUTOAXIOM_DATA=FOLDER python benchmarks/nist.py

FOLDER/nist holds the .dat files of NIST's Statistical Reference Datasets. A fit passes with the certified
constants to four digits and their standard errors to two. The baseline is SciPy's `curve_fit`.
"""

import os
import re
import time
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit

from autoaxiom.regress.fit import FitOptions, fit_table
from autoaxiom.regress.fit.text import sides
from autoaxiom.regress.tables import read_table
from autoaxiom.runtime.tape import evaluate


def problem(text):
    """The model, and for each constant its two starts, its certified value and its standard error."""
    model = " ".join(
        re.search(r"^ +((?:log\[y\]|y) += .*?)\+ +e$", text, re.MULTILINE | re.DOTALL)[1].split()
    )
    rows = re.findall(r"^ +(b\d+) =((?: +\S+){4}) *$", text, re.MULTILINE)
    return (
        model,
        [name for name, _ in rows],
        np.array([numbers.split() for _, numbers in rows], dtype=float).T,
    )


def digits(found, certified):
    return -np.log10(max(np.max(np.abs(np.array(found, dtype=float) / certified - 1)), 1e-11))


def ours(table, model, names, start):
    fit = fit_table(table, FitOptions(model=model, guess=dict(zip(names, start, strict=False))))
    return [fit.parameters[n].value for n in names], [fit.parameters[n].stderr for n in names], fit.rss


def scipy(table, model, names, start):
    left, right = (
        lambda values, side=side: evaluate([side], table.columns | values)[0] for side in sides(model)
    )
    try:
        values, covariance = curve_fit(
            lambda _, *b: right(dict(zip(names, b, strict=True)) | {"pi": np.pi}),
            None,
            left({}),
            start,
            maxfev=10_000,
        )
    except RuntimeError:
        return start, np.zeros(len(start))
    return values, np.sqrt(np.diag(covariance))


def main():
    warnings.simplefilter("ignore")
    passed, seconds = Counter(), Counter()
    files = sorted(Path(os.environ["AUTOAXIOM_DATA"], "nist").glob("*.dat"))
    for file in files:
        text, table = file.read_text(encoding="utf-8"), read_table(file.read_bytes(), file.name)
        assert table.rows == int(re.search(r"Number of Observations: +(\d+)", text)[1])
        model, names, (*starts, certified, errors) = problem(text)
        cells = []
        for method in (ours, scipy):
            for start in starts:
                started = time.process_time()
                values, stderrs, *_ = method(table, model, names, start)
                seconds[method.__name__] += time.process_time() - started
                agreement = digits(values, certified), digits(stderrs, errors)
                passed[method.__name__] += agreement[0] >= 4 and agreement[1] >= 2
                cells.append("{:5.1f}{:5.1f}".format(*agreement))
        # Without guesses, like terms may come in another order, so the sum of squares is the judge.
        least = float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1])
        reached = ours(table, model, names, ())[2] < 1.0001 * least + 1e-22
        passed["unguessed"] += reached
        print(f"{file.stem:10}", *cells, f"without guesses: {reached}", sep="  |", flush=True)
    for name in ("ours", "scipy"):
        print(f"{name}: {passed[name]} of {2 * len(files)}, in {seconds[name]:.1f} CPU seconds")
    print(f"ours without guesses: {passed['unguessed']} of {len(files)} reach the certified sum of squares")


if __name__ == "__main__":
    main()
