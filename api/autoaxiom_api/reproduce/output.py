"""Writing a report: one page, with its cells as CSV and JSON beside it."""

from __future__ import annotations

import base64
import csv
from pathlib import Path
from typing import get_args

from autoaxiom_api.pages.layout import templates
from autoaxiom_api.reproduce.figures import Verdict
from autoaxiom_api.reproduce.tables import Report
from autoaxiom_api.text import inert

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_HEADINGS = (
    "table", "row", "column", "ours", "ours_low", "ours_high", "count", "text",
    "published", "published_low", "published_high", "verdict", "why", "quick", "experiments", "own",
)  # fmt: skip


def write(report: Report, folder: Path) -> None:
    (folder / "report.json").write_text(report.model_dump_json(indent=1), encoding="utf-8")
    with (folder / "report.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_HEADINGS)
        for table in report.tables:
            for cell in table.cells:
                ours, theirs = (
                    (f.value, f.low, f.high) if f else ("",) * 3 for f in (cell.ours, cell.published)
                )
                row = (table.key, cell.row, cell.column, *ours, cell.count, cell.text, *theirs)
                row += (cell.verdict, cell.why, int(table.quick), " ".join(cell.sources), int(cell.own))
                writer.writerow(inert(value) if isinstance(value, str) else value for value in row)
    page = templates("autoaxiom_api.reproduce").get_template("reproduction.html")
    html = page.render(report=report, verdicts=VERDICTS, encoded=lambda png: base64.b64encode(png).decode())
    (folder / "report.html").write_text(html, encoding="utf-8")
