"""A fit's findings as sentences and tables, alike for the terminal, the page and a notebook."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from itertools import combinations
from typing import NamedTuple

from autoaxiom.regress.fit.result import Constant, Constants, Fit, Parameter

_STRONG = 0.5  # a weaker correlation is only in the JSON
_MOST_PAIRS = 10


class Listing(NamedTuple):
    title: str
    columns: list[str]
    rows: list[list[str]]


def findings(fit: Fit) -> Iterator[str]:
    if noise := fit.noise:
        yield f"Noise: {noise.description}"
        if noise.inliers and noise.inliers.r2 is not None:
            yield f"R² {noise.inliers.r2:.6f} on the {noise.inliers.rows:,} rows that are not outliers"
        if noise.chi2 is not None:
            chance = "" if noise.chi2_p is None else f" (p = {noise.chi2_p:.2g})"
            yield f"χ² {noise.chi2:.6g} on {noise.freedom:,} degrees of freedom{chance}"
        if "model" in fit.options and fit.rss is not None:
            yield f"Residual sum of squares {fit.rss:.10g} on {noise.freedom:,} degrees of freedom"
    if proved := [claim for claim in fit.proofs if claim.verdict == "proved"]:
        ranges = ", ".join(
            f"{name} from {low:g} to {high:g}" for name, (low, high) in proved[0].ranges.items()
        )
        yield f"Proved {', '.join(claim.claim for claim in proved)}" + f" for {ranges}" * bool(ranges)
    if fit.start:
        is_chosen = fit.start.formula == fit.formula
        yield "This is your start, refitted" if is_chosen else f"Your start, refitted: {fit.start.formula}"


def listings(fit: Fit) -> Iterator[Listing]:
    groups: dict[str, Constants] = {**fit.groups} or {"": fit}
    by_group = [fit.group] if fit.group else []
    if rows := [
        [*[label] * len(by_group), name, *_cells(parameter)]
        for label, group in groups.items()
        for name, parameter in group.parameters.items()
    ]:
        yield Listing(
            f"Constants of {fit.model}",
            [*by_group, "constant", "value", "standard error", "95% interval", ""],
            rows,
        )
    elif fit.constants:
        rows = [[f"{each.value:.8g}", _interval(each), "snapped" * each.snapped] for each in fit.constants]
        yield Listing("Constants", ["value", "95% interval", ""], rows)
    pairs = [(fit.correlations[a][b], a, b) for a, b in combinations(fit.correlations, 2)]
    if strong := sorted((pair for pair in pairs if abs(pair[0]) > _STRONG), key=lambda pair: -abs(pair[0])):
        rows = [[f"{a}, {b}", f"{correlation:.4f}"] for correlation, a, b in strong[:_MOST_PAIRS]]
        yield Listing("Strongest correlations", ["constants", "correlation"], rows)
    if fit.beyond:
        rows = [
            [
                f"{each.column} = {each.at:g}",
                _figure(each.value),
                f"{_figure(each.low)} to {_figure(each.high)}",
            ]
            for each in fit.beyond
        ]
        rivals = f"with {len(fit.rivals)} more that fit as well"
        yield Listing("Beyond the data", ["at", "this formula", rivals], rows)


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.4g}"


def _interval(constant: Constant) -> str:
    return "not fixed by the data" if constant.low is None else f"{constant.low:.8g} to {constant.high:.8g}"


def _cells(parameter: Parameter) -> list[str]:
    if parameter.fixed:
        return [f"{parameter.value:.8g}", "", "", "fixed"]
    error = "" if parameter.stderr is None else f"{parameter.stderr:.4g}"
    return [f"{parameter.value:.8g}", error, _interval(parameter), "snapped" * parameter.snapped]


def as_html(fit: Fit) -> str:
    """A notebook typesets what stands between the dollar signs."""

    def row(tag: str, cells: list[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    score = f"R² {_figure(fit.r2)}, RMSE {_figure(fit.rmse)} on {fit.rows:,} rows"
    parts = [f"<p><b>{escape(fit.target)}</b> = ${escape(fit.latex)}$</p>"]
    parts += [
        f"<p>{escape(line)}</p>" for line in (score, *findings(fit), *(f"Note: {n}" for n in fit.notes))
    ]
    for title, columns, rows in listings(fit):
        body = row("th", columns) + "".join(row("td", cells) for cells in rows)
        parts.append(f"<table><caption>{escape(title)}</caption>{body}</table>")
    return "\n".join([*parts, *map(as_html, fit.others)])
