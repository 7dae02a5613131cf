"""Benchmark problems: a known formula, and how each run draws its own rows."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

import numpy as np

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom.language.ir import Expr, const, substitute
from autoaxiom.language.parser import parse_expr
from autoaxiom.papers.datasets import fetch
from autoaxiom.papers.published import published
from autoaxiom.regress.problem import DEFAULT_OPERATORS, Dimension, Floats
from autoaxiom.runtime.tape import evaluate

PAPER_SUITES = ("nguyen", "nguyen-c", "livermore", "r", "aifeynman")
SUITES = (*PAPER_SUITES, "paper", "feynman", "strogatz", "science", "science-holdout")

# x1', x2', and the box that trajectories start from.
_STROGATZ = {
    "bacres": ("20-x1-x1*x2/(1+0.5*x1^2)", "10-x1*x2/(1+0.5*x1^2)", "3..7 9..11"),
    "barmag": ("0.5*sin(x1-x2)-sin(x1)", "0.5*sin(x2-x1)-sin(x2)", "0..6.28 0..6.28"),
    "glider": ("-0.05*x1^2-sin(x2)", "x1-cos(x2)/x1", "3..7 -0.3..0.3"),
    "lv": ("3*x1-2*x1*x2-x1^2", "2*x2-x1*x2-x2^2", "1..8 1..3"),
    "predprey": ("x1*(4-x1-x2/(1+x1))", "x2*(x1/(1+x1)-0.075*x2)", "3..7 9..11"),
    "shearflow": ("cos(x1)/tan(x2)", "(cos(x2)^2+0.1*sin(x2)^2)*sin(x1)", "-3.14..3.14 0.2..1.4"),
    "vdp": ("10*(x2-(x1^3-x1)/3)", "-x1/10", "0..1 0..1"),
}
_TRAJECTORIES, _DURATION = 4, 10.0


@dataclass(frozen=True)
class Problem:
    """`formula` reads x1, x2, ..., one for each range. A column that it does not read is a decoy.

    `sampling` is uniform, grid, or trajectories: of the system `flow`, from points within the ranges.
    `published` has the recovery rates in the RSRM paper, in percent, and `printed_as` that paper's
    formula where it differs from the standard one.
    """

    name: str
    suite: str
    formula: str
    ranges: tuple[tuple[float, float], ...]
    points: int
    sampling: str = "uniform"
    operators: tuple[str, ...] = DEFAULT_OPERATORS
    flow: tuple[str, ...] = ()
    dimensions: tuple[Dimension | None, ...] | None = None
    printed_as: str = ""
    published: Mapping[str, float] = field(default_factory=dict)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"x{index + 1}" for index in range(len(self.ranges)))

    @property
    def target(self) -> Expr:
        return _target(self.formula)

    def sample(self, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Rows of inputs, and the target's exact values."""
        low, high = np.array(self.ranges).T
        if self.sampling == "grid":
            x = np.linspace(low, high, self.points)
        elif self.sampling == "trajectories":
            x = self._trajectories(random.uniform(low, high, (_TRAJECTORIES, len(low))))
        else:
            x = random.uniform(low, high, (self.points, len(low)))
        y = evaluate([self.target], dict(zip(self.names, x.T, strict=True)))[0]
        return x[np.isfinite(y)], y[np.isfinite(y)]

    def widened(self) -> Problem:
        """1,000 points on [-10, 10], or on [0, 10] if need be: like the RSRM authors' own files."""
        wide = replace(self, ranges=((-10.0, 10.0),) * len(self.ranges), points=1000, sampling="uniform")
        defined = len(wide.sample(np.random.default_rng(0))[1]) == wide.points
        return wide if defined else replace(wide, ranges=((0.0, 10.0),) * len(self.ranges))

    def _trajectories(self, starts: Floats) -> Floats:
        from scipy.integrate import odeint

        flow = [parse_expr(text) for text in self.flow]

        def slope(state: Floats, _time: float) -> Floats:
            return evaluate(flow, dict(zip(self.names, state.reshape(len(flow), -1), strict=True))).ravel()

        times = np.linspace(0, _DURATION, self.points // len(starts), endpoint=False)
        states = odeint(slope, starts.T.ravel(), times, rtol=1e-6, atol=1e-8)
        rows: Floats = states.reshape(len(times), len(flow), -1).transpose(2, 0, 1).reshape(-1, len(flow))
        return rows


@cache
def _target(formula: str) -> Expr:
    return substitute(parse_expr(formula), {"pi": const(math.pi)})


def problems(selection: str) -> list[Problem]:
    """The problems of suites and single names, joined by commas, in any letter case."""
    chosen = {p.name: p for part in selection.split(",") for p in _select(part.strip())}
    return list(chosen.values())


def _select(name: str) -> list[Problem]:
    key = name.lower()
    known = _feynman() if key.startswith("feynman") else _shipped()
    wanted = PAPER_SUITES if key == "paper" else (key,)
    if found := [p for p in known if p.suite in wanted or p.name.lower() == key]:
        return found
    hint = did_you_mean(name, [*SUITES, *(p.name for p in known)]) or f"the suites are {', '.join(SUITES)}"
    raise InputError(f"there is no suite or problem '{name}' ({hint})")


def _ranges(text: str) -> tuple[tuple[float, float], ...]:
    return tuple((float(low), float(high)) for low, high in (pair.split("..") for pair in text.split()))


def _rows(content: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), restval=""))


@cache
def _shipped() -> Sequence[Problem]:
    rates = {name: row for table in ("S4", "S5", "S6", "S7") for name, row in published(table).items()}
    listed = [
        Problem(
            row["name"], row["suite"], row["formula"], _ranges(row["ranges"]), int(row["points"]),
            row["sampling"], printed_as=row.get("printed_as", ""),
            published={method: float(rate) for method, rate in rates.get(row["name"], {}).items()},
        )
        for file in ("paper.csv", "science.csv")
        for row in _rows((files("autoaxiom.papers") / "data" / file).read_bytes())
    ]  # fmt: skip
    integrated = [
        Problem(
            f"Strogatz-{name}{index}", "strogatz", formula, _ranges(box), 400, "trajectories", flow=(f, g)
        )
        for name, (f, g, box) in _STROGATZ.items()
        for index, formula in enumerate((f, g), 1)
    ]
    return listed + integrated


def _feynman() -> Sequence[Problem]:
    equations, units = fetch("feynman/FeynmanEquations.csv"), fetch("feynman/units.csv")
    try:
        dimensions = {
            row["Variable"]: {base: float(row[base]) for base in ("m", "s", "kg", "T", "V")}
            for row in _rows(units)
            if row["Variable"]
        }
        return [_feynman_problem(row, dimensions) for row in _rows(equations) if row["Formula"]]
    except (KeyError, ValueError, csv.Error) as error:
        raise InputError(f"the Feynman tables are not laid out as the published ones: {error!r}") from error


def _feynman_problem(row: Mapping[str, str], dimensions: Mapping[str, Dimension]) -> Problem:
    # The table's own count of variables is wrong in ten rows.
    slots = [f"v{index}" for index in range(1, 11) if row.get(f"v{index}_name")]
    variables = [row[f"{slot}_name"] for slot in slots]
    spelling = {"arcsin": "asin", "ln": "log"} | {name: f"x{i}" for i, name in enumerate(variables, 1)}
    return Problem(
        f"Feynman-{row['Filename']}",
        "feynman",
        re.sub(r"\b[A-Za-z_]\w*", lambda word: spelling.get(word[0], word[0]), row["Formula"]),
        tuple((float(row[f"{slot}_low"]), float(row[f"{slot}_high"])) for slot in slots),
        points=1000,
        operators=(*DEFAULT_OPERATORS, "tanh", "asin"),
        dimensions=tuple(dimensions.get(name) for name in (*variables, row["Output"])),
    )
