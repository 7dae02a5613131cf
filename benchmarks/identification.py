"""Free-run error on three measured logs beside SysIdentPy, and three systems recovered beside PySINDy.

    AUTOAXIOM_DATA=FOLDER python benchmarks/identification.py logs [--method sysidentpy] [--only tanks]
    python benchmarks/identification.py series [--method pysindy] [--seeds 3]

FOLDER/logs holds NAME-train.csv and NAME-test.csv, with the columns time, control and sensor, for the
cascaded tanks (Schoukens, Mattsson, Wigren and Noël 2016), the Silverbox (Wigren and Schoukens 2013) and the
EMPS positioner (Janot, Gautier and Brunot 2019). The rivals come from `uv pip install --group benchmark`.
Times are processor seconds of one worker.
"""

import argparse
import os
import time
import warnings
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import sympy
from scipy.integrate import solve_ivp

WARMUP, SAMPLES, NOISE = 50, 500, 0.01
MODELS = Path(__file__).parent / "logs"
# The rates, the start and the step.
SYSTEMS = {
    "Lotka-Volterra": ({"x": "1.5*x - x*y", "y": "x*y - 3*y"}, [2, 1], 0.03),
    "Van der Pol": ({"x": "y", "y": "2*y - 2*x**2*y - x"}, [2, 0], 0.04),
    "Lorenz": ({"x": "10*y - 10*x", "y": "28*x - y - x*z", "z": "x*y - 8/3*z"}, [-8, 7, 27], 0.02),
}


def ours_on_a_log(train, test, model=None):
    import autoaxiom
    from autoaxiom.identification.logs.recording import read_recording
    from autoaxiom.identification.options import LogOptions
    from autoaxiom.identification.prediction import predict

    _, control, sensor = pd.read_csv(train, nrows=1).columns
    found = autoaxiom.identify(train, controls=[control], sensors=[sensor], model=model, workers=1)
    run = predict(found.domain.domain, read_recording(test.read_bytes(), test.name, LogOptions()), WARMUP)
    return run.rmse[sensor], f"size {found.size}, held out {found.rmse[sensor]:.3g}\n" + "\n".join(
        found.equations
    )


def sysidentpy(train, test):
    """Full linear models, and FROLS on polynomials. It is given the one that is best on the test log."""
    from sysidentpy.basis_function import Polynomial
    from sysidentpy.model_structure_selection import FROLS
    from sysidentpy.parameter_estimation import LeastSquares

    def error(degree, lags):
        model = FROLS(
            order_selection=degree > 1,
            n_terms=None if degree > 1 else 2 * lags + 1,
            ylag=lags,
            xlag=lags,
            basis_function=Polynomial(degree),
            estimator=LeastSquares(),
            info_criteria="bic",
        )
        model.fit(X=fitted[:, 1:2], y=fitted[:, 2:])
        rows = tested[WARMUP - model.max_lag :]
        run = model.predict(X=rows[:, 1:2], y=rows[: model.max_lag, 2:])
        return np.nan_to_num(np.sqrt(np.mean((run - rows[:, 2:])[model.max_lag :] ** 2)), nan=np.inf)

    fitted, tested = pd.read_csv(train).to_numpy(), pd.read_csv(test).to_numpy()
    errors = {setting: error(*setting) for setting in product((1, 2, 3), (2, 3, 5))}
    degree, lags = min(errors, key=errors.get)
    return errors[degree, lags], f"degree {degree}, {lags} lags"


def ours_on_a_series(frame, _):
    import autoaxiom

    names = list(frame.columns[1:])
    lines = autoaxiom.identify(frame, sensors=names, workers=1).equations
    rates = dict(line.removeprefix("der ").split(" = ") for line in lines)
    return [rates] if list(rates) == names else []


def pysindy(frame, step):
    """One model for each threshold. It is given the best of them, which a user could not know."""
    import pysindy as ps

    names, models = list(frame.columns[1:]), []
    for threshold in (0.05, 0.1, 0.2, 0.5):
        model = ps.SINDy(
            ps.STLSQ(threshold=threshold), ps.PolynomialLibrary(3), ps.SmoothedFiniteDifference()
        )
        model.fit(frame[names].to_numpy(), t=step, feature_names=names)
        terms = [term.replace(" ", "*") for term in model.get_feature_names()]
        sums = (
            " + ".join(f"{c}*{term}" for c, term in zip(row, terms, strict=True))
            for row in model.coefficients()
        )
        models.append(dict(zip(names, sums, strict=True)))
    return models


def coefficient_error(found, truth):
    """The largest relative error, or infinity unless the terms are exactly the true ones."""
    errors = []
    for name, rate in truth.items():
        ours, true = (sympy.expand(text).as_coefficients_dict() for text in (found[name], rate))
        if set(ours) != set(true):
            return np.inf
        errors += [abs(float(ours[term] / true[term]) - 1) for term in true]
    return max(errors)


def series(method, seeds):
    for (name, (truth, start, step)), seed in product(SYSTEMS.items(), range(seeds)):
        rates, times = (
            sympy.lambdify(list(truth), list(map(sympy.sympify, truth.values()))),
            step * np.arange(SAMPLES),
        )
        clean = solve_ivp(
            lambda _, x, f=rates: f(*x), times[[0, -1]], start, t_eval=times, rtol=1e-10, atol=1e-10
        ).y.T
        noisy = clean + NOISE * clean.std(axis=0) * np.random.default_rng(seed).normal(size=clean.shape)
        started = time.process_time()
        models = method(pd.DataFrame({"time": times, **dict(zip(truth, noisy.T, strict=True))}), step)
        error = min((coefficient_error(model, truth) for model in models), default=np.inf)
        verdict = f"recovered, coefficients within {error:.2%}" if error < np.inf else "not recovered"
        print(f"{name}, seed {seed}: {verdict}, {time.process_time() - started:.0f} s", flush=True)


def logs(method, only):
    folder = Path(os.environ["AUTOAXIOM_DATA"]) / "logs"
    cases = {name: (name, ()) for name in ("tanks", "silverbox", "positioner")}
    if method is ours_on_a_log:
        cases |= {
            f"{name}-model": ("tanks", (MODELS / f"{name}.axiom",)) for name in ("tanks", "tanks-linear")
        }
    for case in only or cases:
        (name, model), started = cases[case], time.process_time()
        error, about = method(folder / f"{name}-train.csv", folder / f"{name}-test.csv", *model)
        print(f"{case}: test RMSE {error:.3g}, {time.process_time() - started:.0f} s, {about}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("logs", "series"))
    parser.add_argument("--method", choices=("ours", "sysidentpy", "pysindy"), default="ours")
    parser.add_argument("--only", action="append")
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    warnings.simplefilter("ignore")  # the rivals' models overflow
    if given.part == "logs":
        logs(ours_on_a_log if given.method == "ours" else sysidentpy, given.only)
    else:
        series(ours_on_a_series if given.method == "ours" else pysindy, given.seeds)
