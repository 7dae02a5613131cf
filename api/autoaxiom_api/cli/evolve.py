"""`run`: evolve a proved law."""

from __future__ import annotations

from typing import Annotated, Any

import typer

from autoaxiom.evolve.options import MAX_USD, EvolutionOptions
from autoaxiom_api.cli.arguments import checked, options_of
from autoaxiom_api.cli.backend import Embedded, connect
from autoaxiom_api.cli.following import DetachFlag, follow
from autoaxiom_api.cli.output import JsonFlag, note
from autoaxiom_api.cli.sources import FromOption, OptionalDomain, SetOption, request_fields
from autoaxiom_workers.calls import Named


@options_of(EvolutionOptions, without=("max_usd",))
def run(
    domain: OptionalDomain = None,
    origin: FromOption = None,
    assignments: SetOption = None,
    replay: Annotated[
        str | None, typer.Option(metavar="ID", help="Answer from this evolution's stored replies.")
    ] = None,
    # Even the usual cap is a promise once it is asked for, so that must be told from the default.
    max_usd: Annotated[
        float | None, typer.Option(help="A hard cap on the model's cost.", show_default=f"{MAX_USD:g}")
    ] = None,
    detach: DetachFlag = False,
    as_json: JsonFlag = False,
    **given: Any,
) -> None:
    """Evolve a law for DOMAIN, prove it, and score it on seeds that the search never saw."""
    cap: dict[str, Any] = {} if max_usd is None else {"max_usd": max_usd}
    with checked():
        options = EvolutionOptions(**given, **cap)
    with connect() as backend:
        if isinstance(backend, Embedded) and not detach:
            backend.warm_up(Named("autoaxiom_workers.jobs", "warm_up"))
        fields = request_fields(backend, domain, origin, assignments) if domain or not replay else {}
        chosen = options.model_dump(exclude_defaults=True) | cap
        experiment = backend.submit({"kind": "evolution", "replay": replay, **fields, **chosen})
        if options.asks_a_model and not replay:
            note(_outlook(options))
        follow(backend, experiment, detach=detach, as_json=as_json)


def _outlook(options: EvolutionOptions) -> str:
    """A server has its own model and prices, which are taken to be those set here."""
    from autoaxiom.evolve.proposers.llm.prices import calls_in
    from autoaxiom.evolve.proposers.llm.settings import ModelSettings

    fewest, most = calls_in(options, options.rounds)
    calls = f"{fewest:,} to {most:,}" if fewest < most else f"{most:,}"
    outlook, tokens = f"Estimate: {calls} model call{'s' * (most != 1)}", f"{options.max_tokens:,} tokens"
    if (price := ModelSettings.from_environment(calling=False).usual_price()) is None:
        return f"{outlook}, at prices that are not known. The cap is {tokens}."
    cost = f"${fewest * price:,.2f} to ${most * price:,.2f}" if fewest < most else f"${most * price:,.2f}"
    return f"{outlook}, for about {cost}. The caps are ${options.max_usd:g} and {tokens}."
