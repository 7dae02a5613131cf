"""What the page of a regression or a recovery shows."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import compress
from typing import Any

from markupsafe import Markup

from autoaxiom.language.ir import const, substitute, symbols
from autoaxiom.language.operators import constant_value
from autoaxiom.papers.recovery import RecoveryOptions, RunRecord, summarize
from autoaxiom.regress.fit import Fit
from autoaxiom_api.controller.recovery import records
from autoaxiom_api.controller.specs import options_of, parse_spec
from autoaxiom_api.pages.charts import Series, chart, meter
from autoaxiom_api.pages.mathml import typeset_formula
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment

CURVE_POINTS = 300


def regression(_: Reader, experiment: Experiment) -> dict[str, Any]:
    if experiment.result is None:
        return {"fit": None}
    fit = Fit.model_validate(experiment.result)
    used = fit.columns()
    return {
        "fit": fit,
        "typeset": typeset_formula(fit.target, fit.formula),
        "renamed": {s: column for s, column in fit.variables.items() if s != column and column in used},
        "fit_charts": _fit_charts(fit),
        "front_chart": _front_chart(fit),
    }


def _fit_charts(fit: Fit) -> list[Markup]:
    points = fit.points
    across = points.predicted if points.x is None else points.x
    low, high = min(across), max(across)
    if points.x is None:
        label, curve = f"predicted {fit.target}", Series("formula", [low, high], [low, high], colour="grey")
    else:
        expr, (label,) = fit.expression(), fit.columns()
        grid = [low + (high - low) * step / CURVE_POINTS for step in range(CURVE_POINTS + 1)]
        values = [constant_value(substitute(expr, {symbols(expr)[0]: const(x)})) for x in grid]
        # A pole between two rows must not flatten the data.
        bottom, top = min(points.observed), max(points.observed)
        near = [y if 2 * bottom - top <= y <= 2 * top - bottom else None for y in values]
        curve = Series("formula", grid, near, colour="grey")

    def rows(values: Sequence[float]) -> list[Series]:
        groups = {"searched": [not held for held in points.held_out], "held out": points.held_out}
        return [
            Series(name, list(compress(across, chosen)), list(compress(values, chosen)), "dots")
            for name, chosen in groups.items()
        ]

    residuals = [seen - predicted for seen, predicted in zip(points.observed, points.predicted, strict=True)]
    return [
        chart([*rows(points.observed), curve], title=fit.target, x_label=label),
        chart(rows(residuals), title="observed − predicted", x_label=label),
    ]


def _front_chart(fit: Fit) -> Markup:
    # An exact fit has no place on a log scale, so it is drawn at the rounding error.
    floor = 1e-16 * (max(map(abs, fit.points.observed)) or 1.0)
    sizes, errors = [entry.size for entry in fit.front], [max(entry.rmse, floor) for entry in fit.front]
    series = [Series("chosen", [fit.size], [max(fit.rmse, floor)], "dots", colour=1)]
    series += [Series("best of each size", sizes, errors, "steps", colour=0)]
    return chart(series, title="Root mean square error", x_label="nodes", log_y=True)


def recovery(store: Reader, experiment: Experiment) -> dict[str, Any]:
    runs, summary = records(store, experiment.id), experiment.result
    if summary is None and runs:
        summary = summarize(options_of(parse_spec(experiment.spec), RecoveryOptions), runs)
    return {
        "summary": summary,
        "meter": meter,
        "charts": [_success(runs, "seconds", "CPU seconds"), _success(runs, "evaluations", "evaluations")],
    }


def _success(runs: Sequence[RunRecord], effort: str, label: str) -> Markup:
    """The share of all runs that had recovered their formula within each effort."""
    spent = sorted(getattr(run, effort) for run in runs if run.recovered)
    if not spent:
        return Markup()
    points = [(value, 100 * count / len(runs)) for count, value in enumerate(spent, 1)]
    longest = max(getattr(run, effort) for run in runs)
    x, y = zip(
        (0, 0), *points[:: -(-len(points) // CURVE_POINTS)], points[-1], (longest, points[-1][1]), strict=True
    )
    return chart(
        [Series("recovered", x, y, "steps")], title="Percent of runs recovered", x_label=f"within {label}"
    )
