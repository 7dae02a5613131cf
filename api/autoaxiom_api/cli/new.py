"""`new`: a domain that runs as it is."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from autoaxiom.errors import InputError
from autoaxiom_api.cli.output import JsonFlag, note, plain, print_json


def new(
    gymnasium: Annotated[
        str | None, typer.Option(metavar="ID", help="For this Gymnasium environment, such as CartPole-v1.")
    ] = None,
    fmu: Annotated[Path | None, typer.Option(metavar="FILE", help="For this co-simulation FMU.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="The file to write. Default: print it."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a domain that runs as it is. Without an option, it is a commented example to change."""
    from autoaxiom.plants import starters

    if gymnasium is not None and fmu is not None:
        raise InputError("give --gymnasium or --fmu, not both")
    if output is not None and output.exists():
        raise InputError(f"{output} exists already, and was left as it is")
    if gymnasium is not None:
        source = starters.from_gymnasium(gymnasium)
    elif fmu is not None:
        source = starters.from_fmu(
            str(fmu), os.path.relpath(fmu.resolve(), (output or Path("-")).resolve().parent)
        )
    else:
        source = starters.from_nothing(output.stem if output else "room")
    if output is not None:
        output.write_text(source, encoding="utf-8")
        note(f"Wrote {output}. Try: autoaxiom simulate {output}")
    if as_json:
        print_json({"source": source, "path": output and str(output)})
    elif output is None:
        print(plain(source), end="")
