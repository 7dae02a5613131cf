"""What commands print. Results go to standard output, and everything else to standard error.

Every string passes through `plain`, so text from a user or a model is never markup or an escape sequence.
"""

from __future__ import annotations

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
# Takes the work done, the work in all, and a few words on how it stands.
Advance = Callable[[float, float | None, str], None]

# Control characters other than newline and tab, marks that reorder a line, and undecodable bytes.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# In a pipe or a file, a row stays on one line.
_UNLIMITED_WIDTH = 10_000


def plain(text: object) -> str:
    """The text, with whatever a terminal would act on spelled out."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def _console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _UNLIMITED_WIDTH
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def say(text: str = "", *, style: str | None = None) -> None:
    """Print part of the result. Long lines are left whole, so that a law can be copied."""
    _console().print(plain(text), style=style, soft_wrap=True)


def note(text: str, *, style: str | None = None) -> None:
    """Print something that is not the result."""
    _console(stderr=True).print(plain(text), style=style, soft_wrap=True)


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(document: object) -> None:
    """Print standard JSON, in which a number that is not finite is null."""
    print(json.dumps(_strict(document), indent=2), flush=True)


def number(value: float | None, digits: int = 4) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e9 else f"{value:.{digits}g}"


def estimate(value: Mapping[str, Any] | None) -> str:
    """A mean and its 95% interval, to as many digits as the interval makes worth reading."""
    if value is None or value.get("mean") is None:
        return "-"
    mean, half = value["mean"], value.get("ci95")
    if half is None:
        return number(mean)
    digits = math.floor(math.log10(abs(mean) / half)) + 2 if mean and half > 0 else 4
    return f"{number(mean, min(max(digits, 4), 8))} ± {number(half, 2)}"


def table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    title: str = "",
    right: Sequence[str] = (),
    whole: Sequence[str] = (),
) -> None:
    """Print a table. Columns in `right` are aligned so, and those in `whole` never wrap."""
    from rich import box
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        grid.add_column(
            plain(column),
            justify="right" if column in right else "left",
            overflow="fold",
            no_wrap=column in whole,
        )
    for row in rows:
        grid.add_row(*("-" if cell is None else plain(cell) for cell in row))
    say()
    if title:
        say(title, style="bold")
    console = _console()
    with console.capture() as rendered:
        console.print(grid)
    print("\n".join(line.rstrip() for line in rendered.get().splitlines()), flush=True)


@contextmanager
def progress(label: str) -> Iterator[Advance]:
    """A bar on a terminal; elsewhere, such as in a log, a line for each twentieth of the work."""
    console = _console(stderr=True)
    if not console.is_terminal:
        yield _progress_lines(label)
        return
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(plain(label), total=None, status="")
        yield lambda done, total, status: bar.update(task, completed=done, total=total, status=plain(status))


def _progress_lines(label: str) -> Advance:
    shown = 0.0

    def advance(done: float, total: float | None, status: str) -> None:
        nonlocal shown
        if total and done > shown and (done - shown >= total / 20 or done >= total):
            shown = done
            note(f"{label} {number(done)}/{number(total)}  {status}".rstrip())

    return advance
