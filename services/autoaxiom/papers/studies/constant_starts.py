"""Fitting a known formula's constants from seven kinds of start (the RSRM paper's section C.6)."""

from __future__ import annotations

import re
import zlib
from functools import partial
from itertools import count, product

import numpy as np

from autoaxiom.language.ir import Expr, substitute, sym, symbols
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.template import with_values
from autoaxiom.papers.studies.options import Part, Row, StudyOptions
from autoaxiom.regress.constants import Fitter
from autoaxiom.regress.rsrm.hyperparameters import CONSTANT_STARTS
from autoaxiom.runtime.tape import evaluate

# The numbers in braces are fitted.
FORMULAS = {
    "Keijzer-1": "{0.3}*x1*sin({6.28}*x1)",
    "Keijzer-4": "{30}*x1*x2*x3/((x1-{10})*x2^2)",
    "Keijzer-14": "{8}/({2}+x1^2+x2^2)",
    "Keijzer-15": "x1^{0.6}+x2^{1.5}-x2-x1",
    "Nguyen-1c": "{3.39}*x1^3+{2.12}*x1^2+{1.78}*x1",
    "Nguyen-2c": "{0.48}*x1^4+{3.39}*x1^3+{2.12}*x1^2+{1.78}*x1",
    "Nguyen-5c": "sin(x1^2)*cos(x1)-{0.75}",
    "Nguyen-7c": "log(x1+{1.4})+log(x1^2+{1.3})",
    "Nguyen-8c": "sqrt({1.23}*x1)",
    "Nguyen-9c": "sin({1.5}*x1)+sin({0.5}*x2^2)",
    "Nguyen-10c": "sin({1.5}*x1)*cos({0.5}*x2)",
    "Nguyen-11c": "{2.7}*x1^x2",
    "Jin*-1": "{2.5}*x1^4-{1.3}*x1^3+{0.5}*x1^2-{1.7}*x1",
    "Jin*-2": "{8}*x1^3-{8}*x1^2+{15}*x1",
    "Jin*-3": "{0.7}*x1^3-{1.7}*x1",
    "Jin*-4": "{1.5}*exp(x1)+{5}*cos(x1)",
    "Jin*-5": "{6}*sin(x1)*cos(x1)",
    "Jin*-6": "{1.35}*x1^2+{5.5}*sin((x1-1)^2)",
}
RANGES = ((0, 1), (-1, 1), (0, 10), (-10, 10), (0, 50), (-50, 50))
SIZES = (20, 500)
EXACT = 1e-6  # RMSE, as a share of the target's deviation
_BRACES = re.compile(r"\{([\d.]+)\}")


def parts(options: StudyOptions) -> list[Part]:
    return [partial(measure, name, options.runs) for name in FORMULAS]


def measure(name: str, runs: int) -> list[Row]:
    """A row for each start in each setting. Ranges on which the formula is undefined are left out."""
    template, values = _template(FORMULAS[name])
    truth = with_values(template, values)
    random, names, rows = np.random.default_rng(zlib.crc32(name.encode())), sorted(symbols(truth)), []
    for (low, high), size in product(RANGES, SIZES):
        if not np.isfinite(evaluate([truth], {x: np.array([low + 1e-3]) for x in names})).all():
            continue
        recovered = dict.fromkeys(CONSTANT_STARTS, 0)
        for _ in range(runs):
            columns = {x: random.uniform(low, high, size) for x in names}
            y = evaluate([truth], columns)[0]
            fitter = Fitter(template, columns, y)
            for case, (gaussian, centre, spread) in CONSTANT_STARTS.items():
                draw = random.standard_normal if gaussian else partial(random.uniform, -1, 1)
                loss = fitter.fit(centre + spread * np.asarray(draw(len(values))), iterations=100).loss
                recovered[case] += bool(loss <= size * EXACT**2 * y.var())
        setting = {"formula": name, "low": low, "high": high, "points": size, "runs": runs}
        rows += [setting | {"start": case, "recovered": hits} for case, hits in recovered.items()]
    return rows


def _template(formula: str) -> tuple[Expr, list[float]]:
    values, slots = [float(number) for number in _BRACES.findall(formula)], count()
    named = parse_expr(_BRACES.sub(lambda _: f"c{next(slots)}", formula))
    return substitute(named, {f"c{slot}": sym(f"#{slot}") for slot in range(len(values))}), values
