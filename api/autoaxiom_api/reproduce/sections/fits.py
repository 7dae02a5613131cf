"""Tables 16 and S11 to S13, and Figure S4: fits to data that no short formula gives exactly."""

from __future__ import annotations

import math
import statistics
from functools import partial

from autoaxiom.language.parser import parse_expr
from autoaxiom.papers.datasets import BALLS, falling_ball
from autoaxiom.papers.published import published
from autoaxiom.papers.studies import Row
from autoaxiom.papers.studies.drug_likeness import MOLECULES, NOISE
from autoaxiom.papers.studies.falling_balls import height_error
from autoaxiom.papers.studies.generalisation import DEVIATIONS
from autoaxiom_api.reproduce import plots
from autoaxiom_api.reproduce.archive import NOT_STORED, Archive, Stored
from autoaxiom_api.reproduce.figures import Figure, Rule, median, printed, single
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.sections.recovery import METHODS, METHODS_NOTE, OURS, QUICK_EVALUATIONS
from autoaxiom_api.reproduce.sections.studies import measure, rows_of, study
from autoaxiom_api.reproduce.tables import Measured, Missing, Table, counted

# The paper gives one error for each case, with no interval.
_ERROR = Rule("lower", factor=1.5, floor=1e-12)
_ERROR_NOTE = "Errors match within a factor of 1.5."


def drug_likeness(archive: Archive, protocol: Protocol) -> list[Table]:
    size, budget = protocol.pick(MOLECULES, 500), protocol.pick(None, QUICK_EVALUATIONS)
    stored = study(archive, "drug-likeness", "full", protocol.pick(120, 10), rows=size, evaluations=budget)
    table = Table(
        key="Table 16",
        title="regressing the molecules' reward",
        counts=f"Mean squared error of one run of `full` on {size:,} molecules, with {_budget(protocol)}.",
        notes=[f"The paper ran PySR. The noise alone gives an error of {NOISE**2:.2f}."],
    )
    unlike = "the paper's molecules are from ZINC, and ours those that ship with RDKit"
    for limit, row in (*published("16").items(), (None, None)):
        label, theirs = (f"up to {limit} nodes", printed(row["loss"])) if row else ("our choice", None)
        if isinstance(stored, Missing):
            table.put(label, "error", stored, theirs, own=True)
            continue
        fits = [fit for fit in rows_of(stored) if (fit["size"] <= int(limit) if limit else fit["chosen"])]
        best = min(fits, key=lambda fit: _error(fit, "loss"))
        ours = Measured(single(_error(best, "loss")), [stored.id], size)
        table.put(label, "error", ours, theirs, unlike=unlike, own=True)
        table.write(label, "formula", best["formula"], stored.id)
    return [table]


def falling_balls(archive: Archive, protocol: Protocol) -> list[Table]:
    table = Table(key="Table S11", title="falling balls", counts=_counts(protocol, "on the rows after 2 s"))
    table.notes = [
        METHODS_NOTE,
        "Our formulas are chosen on the first two seconds alone. The paper's figures are its printed "
        f"formulas, scored on the same test rows. {_ERROR_NOTE}",
    ]
    drops = archive.data(lambda _: {ball: falling_ball(ball) for ball in BALLS}, "falling-balls")
    if isinstance(drops, Missing):
        table.put("mean", OURS, drops, own=True)
        return [table]
    theirs = {
        ball: {method: height_error(parse_expr(text), drops[ball][1]) for method, text in row.items()}
        for ball, row in published("S11").items()
    }
    theirs["mean"] = {m: statistics.fmean(row[m] for row in theirs.values()) for m in ("RSRM", "SPL")}
    fits = {method: _searched(archive, protocol, "falling-balls", method, len(BALLS)) for method in METHODS}
    fits["cubic"] = study(archive, "falling-balls", "cubic", 0.5)
    for ball, errors in theirs.items():
        for method, stored in fits.items():
            if ball == "mean":
                ours = measure(stored, _mean_over_balls)
            else:
                ours = measure(stored, partial(_median, "test"), ball=ball)
            paper = single(errors["RSRM"]) if method in METHODS else None
            table.put(ball, method, ours, paper, _ERROR, own=method == OURS)
        table.quote(ball, "SPL", single(errors["SPL"]))
        if ball != "mean" and isinstance(stored := fits["full"], Stored):
            table.write(ball, "full, first run", rows_of(stored, ball=ball)[0]["formula"], stored.id)
    return [table]


def generalisation(archive: Archive, protocol: Protocol) -> list[Table]:
    fits = {method: _searched(archive, protocol, "generalisation", method, 3) for method in METHODS}
    fits |= {method: study(archive, "generalisation", method, 0.5) for method in ("linear", "spline")}
    fits["MLP"] = study(archive, "generalisation", "mlp", 2 * protocol.repeats(10), runs=protocol.repeats(10))
    errors = Table(key="Table S12", title="generalisation", counts=_counts(protocol, "by region and curve"))
    errors.notes = [
        METHODS_NOTE,
        "The paper does not state its three normal distributions. Ours have a mean of 0 and deviations of "
        f"{', '.join(map(str, DEVIATIONS.values()))}, read from the slopes of its formulas. {_ERROR_NOTE}",
    ]
    for label, row in published("S12").items():
        region, curve = label.split()
        for method, stored in fits.items():
            ours = measure(stored, partial(_median, region), curve=int(curve))
            errors.put(label, method, ours, printed(row.get(method, row["RSRM"])), _ERROR, own=method == OURS)
        errors.quote(label, "NGGP", printed(row["NGGP"]))
    formulas = Table(key="Table S13", title="the formulas of Table S12", counts="The first run of each.")
    for curve, row in published("S13").items():
        for method in METHODS:
            ours = measure(stored := fits[method], partial(_median, "total"), curve=int(curve), seed=0)
            formulas.put(f"curve {curve}, {method}", "total error", ours, own=method == OURS)
            if isinstance(stored, Stored):
                formula = rows_of(stored, curve=int(curve))[0]["formula"]
                formulas.write(f"curve {curve}, {method}", "formula", formula, stored.id)
        formulas.quote(f"curve {curve}, rsrm", "RSRM", row["RSRM"])
    first = {m: rows_of(stored, seed=0) for m in METHODS if isinstance(stored := fits[m], Stored)}
    draw = partial(plots.extrapolations, first) if first else Missing(NOT_STORED)
    errors.plot("Figure S4", "the first run's formulas, beside the truth", draw)
    return [errors, formulas]


def _searched(archive: Archive, protocol: Protocol, name: str, method: str, cases: int) -> Stored | Missing:
    runs, budget = protocol.repeats(10), protocol.pick(None, QUICK_EVALUATIONS)
    return study(archive, name, method, cases * runs * protocol.pick(30, 1.5), runs=runs, evaluations=budget)


def _budget(protocol: Protocol) -> str:
    return protocol.pick("the default budget", f"{QUICK_EVALUATIONS:,} evaluations")


def _counts(protocol: Protocol, where: str) -> str:
    runs = counted([protocol.repeats(10)], "run")
    return f"Mean squared error {where}: the median of {runs}. A search has {_budget(protocol)}."


def _error(row: Row, field: str) -> float:
    """The store keeps an infinite error as null."""
    return math.inf if row[field] is None else float(row[field])


def _median(field: str, rows: list[Row]) -> Figure:
    return median([_error(row, field) for row in rows])


def _mean_over_balls(rows: list[Row]) -> Figure:
    seeds = {row["seed"] for row in rows}
    return median([statistics.fmean(_error(r, "test") for r in rows if r["seed"] == seed) for seed in seeds])
