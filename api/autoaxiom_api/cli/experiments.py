"""`list`, `show`, `cancel`, `resume` and `report`: stored experiments."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from autoaxiom_api.cli.arguments import IdArgument
from autoaxiom_api.cli.backend import Embedded, connect
from autoaxiom_api.cli.following import DetachFlag, follow, present
from autoaxiom_api.cli.output import JsonFlag, print_json, say
from autoaxiom_api.cli.render import experiments as render
from autoaxiom_api.views import MAX_PAGE, Kind, Status


def list_experiments(
    status: Annotated[Status | None, typer.Option(help="Only those with this status.")] = None,
    kind: Annotated[Kind | None, typer.Option(help="Only those of this kind.")] = None,
    subject: Annotated[str | None, typer.Option(help="Only those of this domain, suite or data set.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=MAX_PAGE, help="The most to list.")] = 50,
    after: Annotated[str | None, typer.Option(help="Go on from where an earlier list ended.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """List experiments, newest first."""
    with connect() as backend:
        page = backend.experiments(status=status, kind=kind, subject=subject, limit=limit, after=after)
    if as_json:
        print_json(page.model_dump(mode="json"))
    else:
        render.listing(page)


def show(
    id: IdArgument,
    rounds: Annotated[bool, typer.Option("--rounds", help="Also print each round.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print an experiment and its result."""
    with connect() as backend:
        present(backend, backend.experiment(id), as_json=as_json, with_rounds=rounds)


def cancel(id: IdArgument, as_json: JsonFlag = False) -> None:
    """Stop an experiment, whichever process runs it. What it has stored is kept."""
    with connect() as backend:
        present(backend, backend.cancel(id), as_json=as_json)


def resume(id: IdArgument, detach: DetachFlag = False, as_json: JsonFlag = False) -> None:
    """Carry on an interrupted, cancelled or failed experiment from what it has stored, or follow one."""
    with connect() as backend:
        experiment = backend.experiment(id)
        if experiment.status == "succeeded":
            present(backend, experiment, as_json=as_json)
        else:
            follow(backend, backend.resume(id), detach=detach, as_json=as_json)


def report(
    id: IdArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write. Default: ID.html.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write an experiment's page as one HTML file, which needs no server."""
    with connect() as backend:
        experiment = backend.experiment(id)
        if isinstance(backend, Embedded):
            from autoaxiom_api.pages.experiments import report_page
            from autoaxiom_api.pages.traces import traces_section
            from autoaxiom_workers import examination, jobs

            traces = traces_section(backend.store, experiment, jobs.traces, backend.settings)
            page = report_page(backend.store, experiment, examination.outline, traces)
        else:
            page = backend.report(experiment.id)
    path = output or Path(Path(f"{experiment.id}.html").name)
    path.write_text(page, encoding="utf-8")
    if as_json:
        print_json({"id": experiment.id, "path": str(path)})
    else:
        say(str(path))
