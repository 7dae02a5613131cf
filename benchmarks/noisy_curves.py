"""Whether a default fit of a noisy laboratory curve holds beyond its data.

    python benchmarks/noisy_curves.py working
    python benchmarks/noisy_curves.py aside

A fit passes if, over 1.5 times the measured range, its error is at most 3 times that of the baseline: the
true form, refitted under the true noise and without the outliers. The `aside` half is for reporting only.
"""

import argparse
import time
import zlib
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from autoaxiom.language.parser import parse_expr
from autoaxiom.regress.fit import FitOptions, fit_table
from autoaxiom.regress.tables import read_table
from autoaxiom.runtime.tape import evaluate

REACH, TOLERANCE = 1.5, 3


class Curve(NamedTuple):
    """`noise` is a share of each value if `relative`, and otherwise of the curve's range."""

    name: str
    form: str
    constants: tuple
    span: tuple
    rows: int
    noise: float
    relative: bool = False
    outliers: int = 0

    def at(self, x, constants):
        return evaluate([parse_expr(self.form)], {"x": x, **dict(zip("abcdef", constants, strict=False))})[0]


# fmt: off
CURVES = [
    Curve("enzyme rate", "a*x/(b + x)", (7.3, 1.9), (0.1, 12), 30, 0.04, True),
    Curve("cooling", "a*exp(-b*x) + c", (63, 0.071, 21.4), (0, 45), 46, 0.015),
    Curve("decay counts", "a*exp(-b*x)", (940, 0.23), (0, 14), 40, 0.06, True, 2),
    Curve("charging", "a*(1 - exp(-x/b))", (4.8, 2.7), (0, 8), 35, 0.02, False, 2),
    Curve("dose response", "a*x^c/(b^c + x^c)", (96, 3.4, 2.6), (0.2, 10), 40, 0.03),
    Curve("colony growth", "a/(1 + exp(-(x - b)/c))", (1.35, 9.5, 1.7), (0, 18), 55, 0.025),
    Curve("tumour growth", "a*exp(-b*exp(-c*x))", (2200, 5.2, 0.16), (0, 28), 60, 0.03, True),
    Curve("spectral line", "a*exp(-((x - b)/c)^2) + d", (3.1, 532, 4.4, 0.6), (515, 545), 90, 0.03),
    Curve("resonance", "a/(1 + ((x - b)/c)^2)", (12.5, 48, 3.3), (30, 62), 70, 0.02, False, 3),
    Curve("two compartments", "a*exp(-b*x) + c*exp(-d*x)", (38, 1.4, 9, 0.12), (0.1, 16), 48, 0.03, True),
    Curve("oral dose", "a*(exp(-b*x) - exp(-c*x))", (17, 0.18, 1.3), (0.2, 14), 32, 0.04, True),
    Curve("ring down", "a*exp(-b*x)*cos(c*x + d)", (2.4, 0.21, 3.1, 0.5), (0, 10), 120, 0.02),
    Curve("rate constant", "a*exp(-b/x)", (3.7e6, 5200), (290, 380), 20, 0.05, True),
    Curve("metabolic rate", "a*x^b", (3.4, 0.73), (0.5, 80), 50, 0.08, True, 2),
    Curve("yield point", "a + b*max(x - c, 0)", (1.2, 0.85, 4.3), (0, 10), 45, 0.02),
    Curve("calibration", "a*x + b", (0.0437, 0.112), (0, 50), 24, 0.02, False, 1),
    Curve("braking", "a*x + b*x^2", (0.31, 0.0062), (10, 120), 36, 0.04, True),
    Curve("electrode", "a + b*log(x)", (0.222, 0.0257), (0.02, 5), 28, 0.02),
    Curve("substrate inhibition", "a*x/(b + x + x^2/c)", (11, 1.6, 7.5), (0.1, 25), 60, 0.02),
    Curve("glass relaxation", "a*exp(-(x/b)^c)", (1.8, 3.9, 0.62), (0.05, 15), 80, 0.01),
    Curve("diode", "a*(exp(x/b) - 1)", (0.013, 0.21), (0.05, 1), 30, 0.03, True),
    Curve("second order", "a/(1 + b*x)", (0.82, 0.37), (0, 20), 26, 0.03, True, 1),
    Curve("lamp", "a/x^2 + b", (410, 2.6), (1, 9), 33, 0.04, True),
    Curve("magnetisation", "a*tanh(x/b)", (1.55, 240), (0, 600), 50, 0.015),
    Curve("impulse response", "a*x*exp(-x/b)", (5.6, 2.2), (0, 9), 64, 0.04, False, 3),
    Curve("tide", "a*sin(b*x + c) + d", (1.3, 0.506, 1.1, 2.9), (0, 40), 100, 0.06),
    Curve("low pass", "a/sqrt(1 + (x/b)^2)", (9.7, 155), (10, 800), 40, 0.02, True),
    Curve("melting", "a + b/(1 + exp(-(x - c)/d))", (0.52, 0.19, 61, 3.2), (35, 80), 75, 0.03, False, 3),
    Curve("inhibitor", "d + a/(1 + (x/b)^c)", (88, 2.1, 1.7, 9), (0.1, 14), 44, 0.02),
    Curve("column efficiency", "a + b/x + c*x", (0.9, 2.4, 0.21), (0.4, 12), 30, 0.02, True),
    Curve("doublet", "a*exp(-((x - b)/c)^2) + d*exp(-((x - e)/f)^2)", (5, 3.2, 0.7, 2.9, 5.9, 1.1), (0, 9),
          110, 0.025),
    Curve("pendulum", "a*sqrt(x)", (2.007,), (0.1, 1.6), 20, 0.02, True),
    Curve("pair potential", "a*((b/x)^12 - (b/x)^6)", (4.1, 3.4), (3.3, 7), 60, 0.02),
    Curve("hot body", "a/(x^5*(exp(b/x) - 1))", (3700, 4.8), (0.4, 3), 70, 0.03),
    Curve("heat capacity", "a*x + b*x^3", (0.69, 0.048), (0.5, 9), 38, 0.03, True, 2),
    Curve("pipe flow", "a*x^b + c", (0.42, 1.8, 3.5), (0, 12), 42, 0.015),
    Curve("saturating amplifier", "min(a*x, b)", (3.3, 11.8), (0, 6), 50, 0.02, False, 2),
    Curve("particle sizes", "a*exp(-(log(x/b)/c)^2)", (14, 3.6, 0.75), (0.3, 12), 66, 0.03),
    Curve("viscosity", "a*exp(b/(x - c))", (0.029, 510, 149), (275, 365), 25, 0.01, True),
    Curve("drifting peak", "a*exp(-((x - b)/c)^2) + d + e*x", (6.2, 11, 1.8, 1.1, 0.14), (0, 24), 96, 0.05,
          False, 3),
]
# fmt: on
_SHUFFLED = [CURVES[index] for index in np.random.default_rng(40).permutation(len(CURVES))]
HALVES = {"working": _SHUFFLED[:20], "aside": _SHUFFLED[20:]}


def measure(curve, seed):
    """The rows, each one's true error, and which are not outliers."""
    random = np.random.default_rng([seed, zlib.crc32(curve.name.encode())])
    x = np.linspace(*curve.span, curve.rows)
    truth = curve.at(x, curve.constants)
    sigma = curve.noise * (np.abs(truth) if curve.relative else np.full(curve.rows, np.ptp(truth)))
    y = truth + sigma * random.standard_normal(curve.rows)
    wild = random.permutation(curve.rows) < curve.outliers
    y += wild * sigma * random.uniform(8, 25, curve.rows) * random.choice([-1, 1], curve.rows)
    return x, y, sigma, ~wild


def error_ratio(curve, seed, predict):
    x, y, sigma, sound = measure(curve, seed)
    refitted = least_squares(
        lambda constants: ((curve.at(x, constants) - y) / sigma)[sound], curve.constants, x_scale="jac"
    ).x
    low, high = curve.span
    grid = np.linspace(low, low + REACH * (high - low), 300)
    truth = curve.at(grid, curve.constants)
    ours, baseline = (np.linalg.norm(values - truth) for values in (predict(grid), curve.at(grid, refitted)))
    return ours / baseline if np.isfinite(ours) else np.inf


def fitted(curve, seed, **options):
    x, y, _, _ = measure(curve, seed)
    text = "x,y\n" + "".join(f"{a:.6g},{b:.6g}\n" for a, b in zip(x, y, strict=True))
    return fit_table(read_table(text.encode(), "curve.csv"), FitOptions(**options))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("half", choices=HALVES)
    parser.add_argument("--seed", type=int, default=0, help="of the noise")
    given = parser.parse_args()
    passed = 0
    for curve in HALVES[given.half]:
        started = time.process_time()
        fit = fitted(curve, given.seed)
        seconds = time.process_time() - started
        ratio = error_ratio(curve, given.seed, lambda grid, fit=fit: fit.predict({"x": grid}).values)
        passed += ratio <= TOLERANCE
        print(f"{curve.name:22}{ratio:9.2f}{seconds:6.1f} s  {fit.formula}", flush=True)
    print(f"{passed} of {len(HALVES[given.half])} are within {TOLERANCE} times the true form's error")


if __name__ == "__main__":
    main()
