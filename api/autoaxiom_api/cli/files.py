"""The tables that commands read, and the files that they write."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from autoaxiom.errors import InputError
from autoaxiom.tables.cells import MAX_BYTES

WorkersOption = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=1024,
        envvar="AUTOAXIOM_WORKERS",
        help="Processes to use. They do not change the result. Default: one for each core.",
    ),
]
PLOTS = (".png", ".svg", ".pdf")

Texts = list[str] | None


def repeated(name: str, metavar: str, about: str) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{about} Repeat it.")


def read_file(file: Path) -> bytes:
    """One byte past the limit is enough for the reader to refuse the file."""
    if str(file) == "-":
        return sys.stdin.buffer.read(MAX_BYTES + 1)
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def check_output(path: Path | None, source: Path, option: str, suffixes: tuple[str, ...] = ()) -> None:
    """Before the search, so that a slip of the pen does not cost its result."""
    if path is None:
        return
    if suffixes and path.suffix.lower() not in suffixes:
        raise InputError(f"{option} takes a file name that ends in one of {', '.join(suffixes)}")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{option}: '{path}' is not a file in a folder that exists")
    if path.resolve() == source.resolve():
        raise InputError(f"{option} would overwrite the data; choose another name")
