"""What the report holds. Its JSON is these records."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from markupsafe import Markup
from pydantic import BaseModel, Field

from autoaxiom_api.reproduce.figures import Figure, Rule, Verdict, compare
from autoaxiom_api.reproduce.protocol import Protocol


class Missing(NamedTuple):
    why: str


class Measured(NamedTuple):
    """A figure of ours, the experiments that it comes from, and how many seeds, runs or rounds."""

    figure: Figure
    sources: Sequence[str]
    size: int | None = None


class Cell(BaseModel):
    """A cell with nothing of ours and no verdict is quoted from the paper."""

    row: str
    column: str
    ours: Figure | None = None
    text: str = Field("", description="What is not a figure, such as a formula.")
    published: Figure | None = None
    verdict: Verdict | None = None
    why: str = ""
    own: bool = Field(False, description="From our own search, so it reproduces nothing of the paper's.")
    count: int | None = None
    sources: list[str] = []


class Picture(NamedTuple):
    """Drawn only when the report is written."""

    caption: str
    draw: Callable[[], bytes]


class Plot(NamedTuple):
    """One of the papers' figures, from our runs. It is drawn only when the report is written."""

    name: str
    caption: str
    draw: Callable[[], Sequence[Markup]]


class Table(BaseModel):
    key: str
    title: str
    counts: str = Field(description="The seeds, runs and budgets behind our figures.")
    notes: list[str] = []
    quick: bool = False
    cells: list[Cell] = []
    laws: dict[str, str] = Field({}, description="The laws that we evolved, by their captions.")
    pictures: list[Picture] = Field([], exclude=True)
    plots: list[Plot] = Field([], exclude=True)
    left_out: dict[str, str] = Field(
        {}, description="The figures that go with it and were not drawn, and why."
    )

    def put(
        self,
        row: str,
        column: str,
        ours: Measured | Missing,
        published: Figure | None = None,
        rule: Rule = Rule(None),  # noqa: B008 (a tuple)
        unlike: str = "",
        *,
        own: bool = False,
    ) -> None:
        """`unlike` says why the two figures cannot be compared, if they cannot."""
        cell = Cell(row=row, column=column, published=published, own=own)
        if isinstance(ours, Missing):
            cell.verdict, cell.why = "not run", ours.why
        else:
            cell.ours, cell.sources, cell.count = ours.figure, list(dict.fromkeys(ours.sources)), ours.size
            if published is not None:
                cell.verdict, cell.why = (
                    ("not comparable", unlike) if unlike else compare(ours.figure, published, rule)
                )
        self.cells.append(cell)

    def quote(self, row: str, method: str, published: Figure | str) -> None:
        content = {"text": published} if isinstance(published, str) else {"published": published}
        self.cells.append(Cell.model_validate({"row": row, "column": f"{method} (quoted)", **content}))

    def write(self, row: str, column: str, text: str, source: str) -> None:
        self.cells.append(Cell(row=row, column=column, text=text, sources=[source]))

    def plot(self, name: str, caption: str, draw: Callable[[], Sequence[Markup]] | Missing) -> None:
        if isinstance(draw, Missing):
            self.left_out[name] = draw.why
        else:
            self.plots.append(Plot(name, caption, draw))

    def tally(self, *, own: bool) -> Counter[Verdict]:
        """The verdicts on our own search, or on all the rest."""
        return Counter(cell.verdict for cell in self.cells if cell.verdict and cell.own == own)

    @property
    def verdicts(self) -> Counter[Verdict]:
        return Counter(cell.verdict for cell in self.cells if cell.verdict)

    @property
    def measured(self) -> int:
        return sum(cell.ours is not None for cell in self.cells)


class Report(BaseModel):
    created_at: datetime
    version: str
    protocol: Protocol
    tables: list[Table]
    left_out: dict[str, str] = Field({}, description="What the papers have and this report has not, and why.")

    @property
    def summary(self) -> list[tuple[Table, str, Counter[Verdict]]]:
        """A table has a line for the paper's methods, and another for our search."""
        lines = []
        for table in self.tables:
            tallies = {"the paper's": table.tally(own=False), "our search": table.tally(own=True)}
            judged = [(table, method, tally) for method, tally in tallies.items() if tally]
            lines += judged or [(table, "", Counter())]
        return lines


def counted(counts: Iterable[int], noun: str) -> str:
    """Such as "1 run" or "3 to 100 runs"."""
    least, most = min(numbers := list(counts), default=0), max(numbers, default=0)
    return f"{least:,} to {most:,} {noun}s" if least < most else f"{most:,} {noun}{'s' * (most != 1)}"
