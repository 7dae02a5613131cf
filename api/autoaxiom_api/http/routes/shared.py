"""Parameters that several routes take."""

from __future__ import annotations

from typing import Annotated

from fastapi import Depends, Path, Query, Request

from autoaxiom.errors import InputError, did_you_mean
from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.http.turns import Turns
from autoaxiom_api.views import MAX_PAGE

# No control characters: Postgres cannot hold a NUL, and the rest have no place in a name.
TEXT = r"^[^\x00-\x1f\x7f]*$"


async def _controller(request: Request) -> Controller:
    controller: Controller = request.app.state.controller
    return controller


async def _turns(request: Request) -> Turns:
    turns: Turns = request.app.state.turns
    return turns


async def known_query(request: Request) -> None:
    """Refuse an unknown query parameter: a mistyped filter must not silently match everything."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    for name in request.query_params:
        if name not in known:
            hint = did_you_mean(name, known) or f"this route takes {', '.join(known) or 'none'}"
            raise InputError(f"there is no query parameter '{name}' ({hint})")


Control = Annotated[Controller, Depends(_controller)]
InTurn = Annotated[Turns, Depends(_turns)]
Id = Annotated[str, Path(max_length=255, pattern=TEXT)]
After = Annotated[str | None, Query(max_length=255, pattern=TEXT, description="The last page's `next`.")]
Subject = Annotated[
    str | None, Query(max_length=255, pattern=TEXT, description="A domain, a suite or a data set's name.")
]
Search = Annotated[
    str | None,
    Query(max_length=255, pattern=TEXT, description="Words in the subject, id, law, formula or error."),
]
Size = Annotated[int | None, Query(ge=1, description="The front's law or formula with this many nodes.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="The most items in the page.")]
