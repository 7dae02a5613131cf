"""`run`: evolve a proved law."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom_api.cli.arguments import checked, options_of
from autoaxiom_api.cli.backend import connect
from autoaxiom_api.cli.following import DetachFlag, follow
from autoaxiom_api.cli.output import JsonFlag
from autoaxiom_api.cli.sources import FromOption, OptionalDomain, SetOption, request_fields


@options_of(EvolutionOptions)
def run(
    domain: OptionalDomain = None,
    origin: FromOption = None,
    assignments: SetOption = None,
    replay: Annotated[
        str | None, typer.Option(metavar="ID", help="Answer from this llm evolution's stored replies.")
    ] = None,
    detach: DetachFlag = False,
    as_json: JsonFlag = False,
    **given: Any,
) -> None:
    """Evolve a law for DOMAIN, prove it, and score it on seeds that the search never saw."""
    with checked():
        options = EvolutionOptions(**given).model_dump(exclude_defaults=True)
    with connect() as backend:
        fields = request_fields(backend, domain, origin, assignments) if domain or not replay else {}
        spec = {"kind": "evolution", "replay": replay, **fields, **options}
        follow(backend, backend.submit(spec), detach=detach, as_json=as_json)
