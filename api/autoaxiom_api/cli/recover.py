"""`recover`: how often the search finds a benchmark's exact formulas."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from autoaxiom.papers.recovery import RecoveryOptions
from autoaxiom_api.cli.arguments import checked, options_of
from autoaxiom_api.cli.backend import connect
from autoaxiom_api.cli.following import DetachFlag, follow
from autoaxiom_api.cli.output import JsonFlag


@options_of(RecoveryOptions, without={"suite"})
def recover(
    suite: Annotated[
        str, typer.Argument(metavar="SUITE|PROBLEM", help="Such as nguyen, or nguyen-1,nguyen-8.")
    ],
    detach: DetachFlag = False,
    as_json: JsonFlag = False,
    **given: Any,
) -> None:
    """Run the search on benchmark problems, and count the runs that find the exact formula."""
    with checked():
        options = RecoveryOptions(suite=suite, **given).model_dump()
    with connect() as backend:
        follow(backend, backend.submit({"kind": "recovery", **options}), detach=detach, as_json=as_json)
