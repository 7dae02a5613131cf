"""Tables S8, S9 and S14, and Figure S5: how constants are started, and how parity is told."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from autoaxiom.papers.published import published
from autoaxiom.papers.studies import Row
from autoaxiom_api.reproduce import plots
from autoaxiom_api.reproduce.archive import NOT_STORED, Archive, Stored
from autoaxiom_api.reproduce.figures import Figure, Rule, mean, printed, printed_rate, rate
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.tables import Measured, Missing, Table, counted

# A loss under this is rounding, and one over it changes tenfold with the points drawn.
_LOSS = Rule("lower", factor=10, floor=1e-9)


def study(archive: Archive, name: str, method: str, seconds: float, **options: Any) -> Stored | Missing:
    return archive.get({"kind": "study", "study": name, "method": method, **options}, seconds)


def rows_of(stored: Stored, **wanted: Any) -> list[Row]:
    return [row for row in stored.result["rows"] if wanted.items() <= row.items()]


def measure(
    stored: Stored | Missing, reduce: Callable[[list[Row]], Figure], **wanted: Any
) -> Measured | Missing:
    """One figure from the study's rows that have the values `wanted`."""
    if isinstance(stored, Missing):
        return stored
    rows = rows_of(stored, **wanted)
    return Measured(reduce(rows), [stored.id], sum(row.get("runs", 1) for row in rows))


def constant_starts(archive: Archive, protocol: Protocol) -> list[Table]:
    runs = protocol.repeats(100, 10)
    stored = study(archive, "constant-starts", "rsrm", 0.6 * runs, runs=runs)
    counts = f"{counted([runs], 'run')} on 20 and on 500 points in each of six ranges, if defined there."
    rates = Table(key="Table S8", title="percent recovered, by the constants' start", counts=counts)
    rates.notes.append(
        "The formula is given, and Levenberg-Marquardt fits its constants. They start at: 1, ones; "
        "2, U(0, 1); 3, U(0.5, 1.5); 4, N(0, 1); 5, N(1, 1); 6, N(1, 0.5); 7, N(0, 1/3)."
    )
    for formula, row in published("S8").items():
        for start, percent in row.items():
            wanted = {} if formula == "mean" else {"formula": formula}
            ours = measure(stored, _recovered, start=int(start), **wanted)
            settings = (ours.size or 0) // runs if isinstance(ours, Measured) else 1
            rates.put(formula, f"case {start}", ours, printed_rate([percent], 100 * settings), Rule("higher"))
    hard = Table(key="Table S9", title="percent of settings that are seldom recovered", counts=counts)
    for limit, row in published("S9").items():
        for start, percent in row.items():
            ours = measure(stored, partial(_seldom, int(limit) / 100), start=int(start))
            label = f"under {limit}%" if int(limit) else "never"
            unlike = "the paper's rates are of 100 runs" if runs < 100 and limit != "50" else ""
            hard.put(label, f"case {start}", ours, printed(percent), Rule("lower"), unlike)
    return [rates, hard]


def parity(archive: Archive, protocol: Protocol) -> list[Table]:
    runs = protocol.repeats(10)
    counts = f"{counted([runs], 'run')} of each function on each range."
    splines = Table(key="Table S14", title="parity loss of a spline", counts=counts)
    splines.notes.append(
        "The root of the summed squares, as the paper's figures grow like it, though its text defines "
        "a mean square. Losses match within a factor of 10, or if both are under 1e-9."
    )
    networks = Table(key="Table S14, MLP", title="parity loss of a network", counts=counts)
    networks.notes.append("The mean square. Training stops after 30 epochs without a gain on held-out rows.")
    both = Table(key="Table S14, cost", title="spline against network", counts=counts)
    both.notes.append(
        "A function counts as odd or even if its mean square is under 1e-4. Times are CPU times."
    )
    losses: dict[str, dict[int, list[Row]]] = {}
    for label, table in (("spline", splines), ("MLP", networks)):
        for points, seconds in published("S14-seconds")[label].items():
            size, column, spline = int(points), f"{int(points):,} points", label == "spline"
            stored: Stored | Missing = Missing("the quick protocol trains no network on more than 100 points")
            if spline or size <= protocol.pick(size, 100):
                each = 0.05 if spline else 0.8 + size / 1000
                stored = study(archive, "parity", label.lower(), 14 * runs * each, runs=runs, rows=size)
            if isinstance(stored, Stored):
                losses.setdefault(label, {})[size] = rows_of(stored)
            for case, row in published(f"S14-{label}").items():
                function, reach = case.split()
                loss = partial(_norm, size) if spline else lambda rows: mean([each["loss"] for each in rows])
                ours = measure(stored, loss, function=function, reach=int(reach))
                unlike = "" if spline else "the paper's losses are on a scale that it does not state"
                rule = _LOSS._replace(better=None) if function == "none" else _LOSS
                table.put(f"{function} on ±{reach}", column, ours, printed(row[points]), rule, unlike)
            right = measure(stored, lambda rows: rate([(sum(row["right"] for row in rows), len(rows))]))
            both.put(f"{label}, % told right", column, right)
            time = measure(stored, lambda rows: mean([row["seconds"] for row in rows]))
            both.put(f"{label}, seconds", column, time, printed(seconds), Rule("lower"))
    draw = partial(plots.parity_losses, losses) if losses else Missing(NOT_STORED)
    both.plot("Figure S5", "parity loss against the number of points", draw)
    return [splines, networks, both]


def _recovered(rows: list[Row]) -> Figure:
    return rate([(row["recovered"], row["runs"]) for row in rows])


def _seldom(limit: float, rows: list[Row]) -> Figure:
    return rate([(sum(row["recovered"] < max(limit * row["runs"], 1) for row in rows), len(rows))])


def _norm(points: int, rows: list[Row]) -> Figure:
    return mean([math.sqrt(points * row["loss"]) for row in rows])
