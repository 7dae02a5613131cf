"""What commands print. Results go to standard output, and everything else to standard error.

Every string passes through `plain`, so text from a user or a model is never markup or an escape sequence.
"""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autoaxiom_api.text import estimate as estimate
from autoaxiom_api.text import number as number
from autoaxiom_api.text import plain as plain

if TYPE_CHECKING:
    from rich.console import Console

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
# Takes the work done, the work in all, and a few words on how it stands.
Advance = Callable[[float, float | None, str], None]

# In a pipe or a file, a row stays on one line.
_UNLIMITED_WIDTH = 10_000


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
