"""An identified model."""

from __future__ import annotations

from autoaxiom_api.cli.output import number, say, table
from autoaxiom_api.cli.render.laws import Document, bullets


def show_identification(result: Document, *, with_source: bool = True) -> None:
    say(
        result["source"] if with_source else "\n".join(result["equations"]),
        style=None if with_source else "bold",
    )
    errors = [
        (name, number(error, 3), number(result["spread"][name], 3)) for name, error in result["rmse"].items()
    ]
    title = f"Free runs of up to {result['free_run']:,} steps, on held-out rows"
    table(("sensor", "RMSE", "RMSE of the mean"), errors, title=title, right=("RMSE", "RMSE of the mean"))
    if len(result["front"]) > 1:
        rows = [
            (
                f"{'* ' * entry['chosen']}{entry['size']}",
                ", ".join(number(error, 3) for error in entry["rmse"].values()),
                "\n".join(entry["equations"]),
            )
            for entry in result["front"]
        ]
        table(
            ("size", "RMSE", "model"),
            rows,
            title="Error against size",
            right=("size",),
            whole=("size", "RMSE"),
        )
    else:
        rows = [
            (name, number(each["value"]), number(each["stderr"], 2))
            for name, each in result["parameters"].items()
        ]
        table(("param", "value", "standard error"), rows, right=("value", "standard error"))
    bullets("Warnings", result["warnings"])
    bullets("Notes", result["notes"])
