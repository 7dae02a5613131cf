"""`datasets` and `delete`: seeing what is stored, and freeing its space."""

from __future__ import annotations

import re
from typing import Annotated

import typer

from autoaxiom_api.cli.backend import connect
from autoaxiom_api.cli.output import JsonFlag, note, print_json, say
from autoaxiom_api.views import MAX_PAGE


def datasets(
    limit: Annotated[int, typer.Option(min=1, max=MAX_PAGE, help="The most to list.")] = 50,
    after: Annotated[str | None, typer.Option(help="Go on from where an earlier list ended.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List uploaded data sets, newest first."""
    with connect() as backend:
        page = backend.datasets(limit=limit, after=after)
    if as_json:
        print_json(page.model_dump(mode="json"))
    elif not page.items:
        say("No data sets.")
    else:
        for upload in page.items:
            sent = upload.created_at.astimezone().strftime("%Y-%m-%d %H:%M")
            say(f"{upload.id}  {sent}  {upload.size:>11,} B  {upload.filename}")
        if page.next is not None:
            note(f"There are more: add --after {page.next}")


def delete(
    id: Annotated[str, typer.Argument(metavar="ID", help="An experiment's id, or a data set's.")],
    as_json: JsonFlag = False,
) -> None:
    """Delete an experiment that has ended, or a data set that no experiment uses. It cannot be undone."""
    is_dataset = re.fullmatch("[0-9a-f]{64}", id) is not None
    with connect() as backend:
        (backend.delete_dataset if is_dataset else backend.delete)(id)
    if as_json:
        print_json({"id": id, "deleted": "dataset" if is_dataset else "experiment"})
    else:
        say(f"Deleted the {'data set' if is_dataset else 'experiment'} {id}.")
