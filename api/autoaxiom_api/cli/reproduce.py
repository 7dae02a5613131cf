"""`reproduce`: both papers' tables, beside ours."""

from __future__ import annotations

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

import typer

from autoaxiom.errors import InputError
from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom.processes import usable_cores
from autoaxiom_api.cli.arguments import checked, options_of
from autoaxiom_api.cli.backend import Backend, Embedded, connect
from autoaxiom_api.cli.output import JsonFlag, note, print_json, progress, say, table
from autoaxiom_api.reproduce import output
from autoaxiom_api.reproduce.archive import Job
from autoaxiom_api.reproduce.batch import Batch, seconds_left
from autoaxiom_api.reproduce.protocol import Protocol
from autoaxiom_api.reproduce.sections import choose
from autoaxiom_api.reproduce.spending import spending
from autoaxiom_api.reproduce.tables import counted
from autoaxiom_api.text import duration


@options_of(Protocol)
def reproduce(
    only: Annotated[
        str, typer.Option(metavar="SECTIONS", help="Such as 1,19,S4, or a paper: autoaxiom or rsrm.")
    ] = "",
    stored: Annotated[
        bool, typer.Option("--stored", help="Run nothing, and report on what is stored.")
    ] = False,
    estimate: Annotated[bool, typer.Option("--estimate", help="Say what it would take, and stop.")] = False,
    folder: Annotated[Path, typer.Option("--output", "-o", help="The report's folder.")] = Path(
        "reproduction"
    ),
    as_json: JsonFlag = False,
    **given: Any,
) -> None:
    """Run what the papers' tables need and is not yet stored, and write report.html, .csv and .json."""
    with checked():
        protocol = Protocol(**given)
    if stored and estimate:
        raise InputError("give --stored or --estimate, not both")
    sections, troubles = choose(only), []
    with connect() as backend:
        batch = Batch(backend, sections, protocol)
        jobs = [] if stored else list(batch.jobs().values())
        outlook = {} if stored else _announce(backend, jobs, estimate)
        if estimate:
            if as_json:
                print_json(outlook)
            return
        folder.mkdir(parents=True, exist_ok=True)
        if outlook.get("model_calls") and sys.stdin.isatty() and not typer.confirm("Go on?", err=True):
            raise typer.Exit(1)
        if jobs:
            troubles = _run(backend, batch)
        report = batch.report(fall_back=stored)
    output.write(report, folder)
    if as_json:
        print_json(report.model_dump(mode="json"))
    else:
        rows = [
            (each.key, each.title, "quick" * each.quick, method, *(tally[v] or "" for v in output.VERDICTS))
            for each, method, tally in report.summary
        ]
        table(("table", "of", "", "method", *output.VERDICTS), rows, right=output.VERDICTS)
        say(f"\nThe report is {folder / 'report.html'}, with report.csv and report.json beside it.")
    for trouble in troubles:
        note(f"error: {trouble}", style="red")
    raise typer.Exit(int(bool(troubles)))


def _announce(backend: Backend, jobs: Collection[Job], estimate: bool) -> dict[str, float]:
    """Say what the jobs should take, and give the same figures."""
    seconds = sum(map(seconds_left, jobs))
    outlook: dict[str, float] = {"experiments": len(jobs), "core_seconds": seconds}
    if not jobs:
        note("There is nothing to run.")
        return outlook
    message = f"To run: {counted([len(jobs)], 'experiment')}, about {duration(seconds)} of one 2 GHz core"
    if isinstance(backend, Embedded) and not backend.controller.settings.ray_address:
        workers = backend.controller.settings.workers or usable_cores()
        message += f", or {duration(seconds / workers)} on {workers} workers" * (workers > 1)
    note(f"{message}.")
    if any(job.spec.get("proposer") == "llm" for job in jobs):
        # A server has its own key, and its prices are taken to be those set here.
        model = ModelSettings.from_environment(calling=isinstance(backend, Embedded) and not estimate)
        calls, cap = spending(jobs)
        outlook["model_calls"], cost = calls, "Its prices are not known, so only its tokens are capped."
        if (price := model.usual_price()) is not None:
            outlook |= {"usd": calls * price, "cap_usd": cap}
            cost = f"They cost about ${calls * price:,.2f}, and its cap is ${cap:,.0f}."
        note(f"The model adds up to about {calls:,} calls, with their time. {cost}")
    return outlook


def _run(backend: Backend, batch: Batch) -> list[str]:
    try:
        with progress("work") as advance:
            controller = backend.controller if isinstance(backend, Embedded) else None
            return batch.run(
                controller, lambda done, total, status: advance(round(100 * done / total), 100, status)
            )
    except KeyboardInterrupt:
        note("Interrupted. The same command goes on from what is stored.")
        raise
