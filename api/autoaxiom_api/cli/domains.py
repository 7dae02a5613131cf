"""`domains`: what is built in."""

from __future__ import annotations

from typing import Annotated

import typer

from autoaxiom_api import catalog
from autoaxiom_api.cli.backend import Embedded, connect
from autoaxiom_api.cli.output import JsonFlag, plain, print_json, table


def domains(
    name: Annotated[str | None, typer.Argument(help="Print this one's text, to start your own from.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the built-in domains, or print one."""
    with connect() as backend:
        if name is None:
            _list(catalog.summaries() if isinstance(backend, Embedded) else backend.domains(), as_json)
            return
        domain = catalog.describe(name) if isinstance(backend, Embedded) else backend.domain(name)
    if as_json:
        print_json(domain.model_dump())
    else:
        print(plain(domain.source), end="")


def _list(summaries: list[catalog.DomainSummary], as_json: bool) -> None:
    if as_json:
        print_json({"items": [summary.model_dump() for summary in summaries], "next": None})
    else:
        rows = [(each.name, ", ".join(each.controls), each.about) for each in summaries]
        table(("domain", "controls", "about"), rows)
