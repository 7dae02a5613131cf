"""The papers' figures, drawn from our runs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from autoaxiom.language.parser import parse_expr
from autoaxiom.papers.studies import Row, generalisation, parity
from autoaxiom.runtime.tape import evaluate
from autoaxiom_api.genealogy import Genealogy
from autoaxiom_api.pages.charts import Series, chart, meter
from autoaxiom_api.pages.family import family_tree
from autoaxiom_api.pages.layout import templates
from autoaxiom_api.reproduce.archive import Archive, Stored
from autoaxiom_api.reproduce.tables import Table

Points = Sequence[tuple[float, float]]

# A distribution function lies in 0..1. A formula is drawn only this far outside, or it would flatten the
# rest.
_MARGIN = 0.5
_ROUNDING = 1e-35  # a loss of 0 has no place on a logarithmic scale


def phylogeny(archive: Archive, stored: Stored) -> list[Markup]:
    """Figure 3."""
    return [family_tree(Genealogy(archive.rounds(stored)), stored.result["key"])]


def training(log: Sequence[Mapping[str, str]]) -> list[Markup]:
    """Figure 5."""
    updates = [float(row["update"]) for row in log]
    return [
        chart([Series("", updates, [float(row[field]) for row in log])], title=title, x_label="update")
        for field, title in (("critic_loss", "The critic's loss"), ("reward", "Reward"))
    ]


def trade_off(curves: Mapping[str, Mapping[str, Points]]) -> list[Markup]:
    """Figure S2, from each subject's points of mean evaluations and percent recovered, by method."""
    return [
        chart(
            [_series(name, points) for name, points in methods.items()],
            title=f"{subject}: percent recovered",
            x_label="mean evaluations",
        )
        for subject, methods in curves.items()
    ]


def srbench(tables: Sequence[Table]) -> list[Markup]:
    """Figure S3: a bar for each method and noise, on each suite."""
    bars: dict[str, list[tuple[str, Markup, str]]] = {}
    for cell in (cell for table in tables for cell in table.cells):
        if figure := cell.ours or (None if cell.verdict else cell.published):
            bars.setdefault(cell.row, []).append((cell.column, meter(figure.value / 100), figure.text))
    template = templates("autoaxiom_api.reproduce").get_template("bars.html")
    return [Markup(template.render(title=f"{row}: percent recovered", bars=own)) for row, own in bars.items()]


def extrapolations(formulas: Mapping[str, Sequence[Row]]) -> list[Markup]:
    """Figure S4, from the rows of each method's first run."""
    from scipy.special import ndtr

    x, known, panels = generalisation.X, generalisation.REGIONS["training"], []
    for curve, deviation in generalisation.DEVIATIONS.items():
        truth, series = ndtr(x / deviation), []
        for method, rows in formulas.items():
            formula = parse_expr(next(row["formula"] for row in rows if row["curve"] == curve))
            values = evaluate([formula], {"x": x})[0].tolist()
            series.append(
                Series(method, x.tolist(), [y if -_MARGIN < y < 1 + _MARGIN else None for y in values])
            )
        series.append(Series("truth", x.tolist(), truth.tolist(), "dashes", colour="grey"))
        series.append(
            Series("training rows", x[known].tolist(), truth[known].tolist(), "dots", colour="grey")
        )
        panels.append(chart(series, title=f"Curve {curve}", x_label="x"))
    return panels


def parity_losses(runs: Mapping[str, Mapping[int, Sequence[Row]]]) -> list[Markup]:
    """Figure S5, from each method's rows by their number of points.

    A loss is the mean over runs and ranges.
    """
    sizes = sorted({math.log10(size) for by_size in runs.values() for size in by_size})
    cutoff = Series("cut-off", sizes, [parity.CUTOFF] * len(sizes), "dashes", colour="grey")

    def loss(rows: Sequence[Row], function: str) -> float:
        losses = [row["loss"] for row in rows if row["function"] == function]
        return max(math.fsum(losses) / len(losses), _ROUNDING)

    return [
        chart(
            [
                *(
                    _series(method, [(math.log10(size), loss(rows, name)) for size, rows in by_size.items()])
                    for method, by_size in runs.items()
                ),
                cutoff,
            ],
            title=f"Parity loss of {formula}",
            x_label="log10 of the points",
            log_y=True,
        )
        for name, formula in parity.FUNCTIONS.items()
        if name != "none"
    ]


def _series(name: str, points: Points) -> Series:
    x, y = [x for x, _ in points], [y for _, y in points]
    return Series(name, x, y, "dashes" if name.endswith("(quoted)") else "line")
