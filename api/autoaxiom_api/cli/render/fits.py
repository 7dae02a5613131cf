"""A fit on the terminal."""

from __future__ import annotations

import re

from autoaxiom.regress.fit import Fit
from autoaxiom.regress.fit.reporting.summary import findings, listings
from autoaxiom_api.cli.output import number, say, table
from autoaxiom_api.text import r_squared


def show_fit(result: Fit) -> None:
    say(f"{result.target} = {result.formula}", style="bold")
    used = re.findall(r"\w+", " ".join([result.formula, *(entry.formula for entry in result.front)]))
    for symbol, column in result.variables.items():
        if symbol != column and symbol in used:
            say(f"  {symbol} is the column '{column}'")
    say()
    say(f"R² {r_squared(result.r2)}, RMSE {number(result.rmse)} on {result.rows:,} rows")
    if held := result.held_out:
        scores = f"R² {r_squared(held.r2)}, RMSE {number(held.rmse)}"
        say(f"{scores} on the {held.rows:,} that the search never saw")
    for line in findings(result):
        say(line)
    say(f"{result.evaluations:,} evaluations in {result.seconds:.1f} s")
    for title, columns, rows in listings(result):
        table(columns, rows, title=title, right=["value", "standard error", "correlation"])
    if len(result.front) > 1:
        _show_front(result)
    for other in result.others:
        say()
        show_fit(other)


def _show_front(result: Fit) -> None:
    table(
        ["", "size", "R²", "held-out R²", "RMSE", "formula"],
        [
            (
                ">" if entry.formula == result.formula else "start" * entry.start,
                entry.size,
                r_squared(entry.r2),
                r_squared(entry.held_out_r2),
                number(entry.rmse),
                entry.formula,
            )
            for entry in result.front
        ],
        title="Accuracy against size",
        right=["size", "R²", "held-out R²", "RMSE"],
    )
