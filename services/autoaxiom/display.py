"""Pieces of HTML for Jupyter. Every text is escaped, since a law or a domain may come from anyone."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from io import BytesIO
from typing import Any

_COLOURS = {"proved": "#1a7f37", "unknown": "#9a6700"}
_FAILED = "#cf222e"
_LAST_STEPS = 6


def code(text: str) -> str:
    return f'<pre style="text-align: left; margin: 0.3em 0">{escape(text)}</pre>'


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def bullets(title: str, items: Sequence[str]) -> str:
    listed = "".join(f"<li>{escape(item)}</li>" for item in items)
    return f"<p><b>{escape(title)}</b></p><ul>{listed}</ul>" if items else ""


def table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f'<th style="text-align: left">{escape(text)}</th>' for text in heads)
    body = "".join("<tr>" + "".join(f"<td>{code(str(cell))}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def staircase(points: Sequence[tuple[float, float]], x_label: str, y_label: str) -> str:
    """A small chart of points that each hold until the next."""
    from matplotlib.figure import Figure

    figure, picture = Figure(figsize=(5, 2.6), layout="constrained"), BytesIO()
    axes = figure.subplots()
    axes.step([x for x, _ in points], [y for _, y in points], "o-", where="post")
    axes.set(xlabel=x_label, ylabel=y_label)
    figure.savefig(picture, format="png")
    data = b64encode(picture.getvalue()).decode()
    return f'<img alt="{escape(y_label)} against {escape(x_label)}" src="data:image/png;base64,{data}">'


def verdict(document: Mapping[str, Any]) -> str:
    """From a verdict's JSON."""
    status = document["verdict"]
    colour = _COLOURS.get(status, _FAILED)
    html = f'<p><b style="color: {colour}">{escape(status)}</b> {escape(document["message"])}</p>'
    if document["counterexample"]:
        html += table(("counter-example", "value"), document["counterexample"].items())
    if trace := document["trace"]:
        html += table(
            ("step", *trace["values"]),
            list(zip(range(trace["step"] + 1), *trace["values"].values(), strict=True))[-_LAST_STEPS:],
        )
    lists = {
        "Invariant": "invariant",
        "Assumed": "assumptions",
        "Monitored": "monitored",
        "Could be proved": "provable",
    }
    return html + "".join(bullets(title, document[key]) for title, key in lists.items())
