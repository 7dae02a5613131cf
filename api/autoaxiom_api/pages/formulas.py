"""What the page of a regression or a recovery shows."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import compress
from typing import Any, Literal

from markupsafe import Markup

from autoaxiom.language.ir import Expr, const, substitute, symbols
from autoaxiom.language.operators import constant_value
from autoaxiom.papers.recovery import RecoveryOptions, RunRecord, summarize
from autoaxiom.regress.fit import Fit
from autoaxiom.regress.fit.reporting.summary import findings, listings
from autoaxiom_api.controller.recovery import records
from autoaxiom_api.controller.specs import options_of, parse_spec
from autoaxiom_api.pages.charts import Series, chart, meter
from autoaxiom_api.pages.mathml import typeset_formula
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment

CURVE_POINTS = 300
MOST_CURVES = 12  # of groups


def regression(_: Reader, experiment: Experiment) -> dict[str, Any]:
    if experiment.result is None:
        return {"fits": []}
    first = Fit.model_validate(experiment.result)
    return {"fits": [_shown(fit) for fit in (first, *first.others)]}


def _shown(fit: Fit) -> dict[str, Any]:
    return {
        "fit": fit,
        "typeset": typeset_formula(fit.target, fit.formula),
        "renamed": {s: column for s, column in fit.variables.items() if s != column},
        "findings": list(findings(fit)),
        "listings": list(listings(fit)),
        "fit_charts": _fit_charts(fit),
        "front_chart": _front_chart(fit),
    }


def _fit_charts(fit: Fit) -> list[Markup]:
    points = fit.points
    across = points.predicted if points.x is None else points.x
    if points.x is None:
        ends = [min(across), max(across)]
        label, curves = f"predicted {fit.target}", [Series("formula", ends, ends, colour="grey")]
    else:
        (label,), curves = fit.columns(), _curves(fit, points.x)

    def rows(values: Sequence[float]) -> list[Series]:
        return [
            Series(name, list(compress(across, chosen)), list(compress(values, chosen)), "dots")
            for name, chosen in points.kinds().items()
        ]

    residuals = [seen - predicted for seen, predicted in zip(points.observed, points.predicted, strict=True)]
    return [
        chart([*rows(points.observed), *curves], title=fit.target, x_label=label),
        chart(rows(residuals), title="observed − predicted", x_label=label),
    ]


def _curves(fit: Fit, x: Sequence[float]) -> list[Series]:
    """The formula and its rivals, as far beyond the data as they were compared, and the prediction band."""
    points, (symbol,) = fit.points, symbols(fit.expression())
    ends = [*x, *(each.at for each in fit.beyond)]
    grid = [min(ends) + (max(ends) - min(ends)) * step / CURVE_POINTS for step in range(CURVE_POINTS + 1)]
    bottom, top = min(points.observed), max(points.observed)

    def drawn(name: str, exprs: Sequence[Expr], mark: Literal["line", "dashes"]) -> Series:
        """One series for all, with a gap after each. A curve that runs away must not flatten the data."""
        across = [*grid, math.nan] * len(exprs)
        values = [
            y
            for expr in exprs
            for y in (*(constant_value(substitute(expr, {symbol: const(u)})) for u in grid), math.nan)
        ]
        near = [y if 2 * bottom - top <= y <= 2 * top - bottom else None for y in values]
        return Series(name, across, near, mark, colour="grey")

    own = [fit.expression(group=label) for label in list(fit.groups)[:MOST_CURVES]] or [fit.expression()]
    curves = [drawn("formula", own, "line")]
    if rivals := fit.rivals_in(symbol):
        curves.append(drawn("as good", rivals, "dashes"))
    if points.high and None not in points.high and not fit.groups:
        at, middle, high = zip(*sorted(zip(x, points.predicted, points.high, strict=True)), strict=True)
        spread = [end - y for end, y in zip(high, middle, strict=True)]
        curves.append(Series("95% band", at, middle, spread=spread, colour="grey"))
    return curves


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
