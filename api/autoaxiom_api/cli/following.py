"""Seeing an experiment through: its progress while it runs, and its result when it ends."""

from __future__ import annotations

from typing import Annotated

import typer

from autoaxiom_api.cli.backend import Backend, Embedded
from autoaxiom_api.cli.output import estimate, note, print_json, progress
from autoaxiom_api.cli.render import experiments as render
from autoaxiom_api.registry import KINDS
from autoaxiom_api.views import Event, Experiment, every

DetachFlag = Annotated[
    bool, typer.Option("--detach", help="Queue it and return. A server runs it, or else `resume` does.")
]


def follow(backend: Backend, experiment: Experiment, *, detach: bool, as_json: bool) -> None:
    """Wait for the experiment and print it. The exit status is 1 unless it succeeded."""
    if detach:
        present(backend, experiment, as_json=as_json)
        return
    id, total = experiment.id, experiment.progress.total
    # Where a worker has yet to read the domain, its name is not known.
    subject = f" of {experiment.subject}" * (experiment.subject != "source")
    note(f"Experiment {id}: {experiment.kind}{subject}{render.work(experiment)}")
    try:
        with progress(KINDS[experiment.kind].step) as advance:
            advance(experiment.progress.done, total, "starting")

            def on_event(event: Event) -> None:
                if event.type != "status":
                    best = event.data.get("objective")
                    advance(event.data["done"], event.data["total"], f"best {estimate(best)}" if best else "")

            experiment = backend.wait(id, on_event)
    except KeyboardInterrupt:
        if isinstance(backend, Embedded):
            note(f"Interrupted. `autoaxiom resume {id}` goes on from what is stored.")
        else:
            note(f"The server goes on with it. `autoaxiom cancel {id}` stops it.")
        raise
    present(backend, experiment, as_json=as_json)
    raise typer.Exit(int(experiment.status != "succeeded"))


def present(backend: Backend, experiment: Experiment, *, as_json: bool, with_rounds: bool = False) -> None:
    rounds = every(backend.rounds, experiment.id)
    if as_json:
        more = {"rounds": [round_.model_dump() for round_ in rounds]} if with_rounds else {}
        print_json(experiment.model_dump(mode="json") | more)
    else:
        render.experiment(experiment, list(rounds), with_rounds=with_rounds)
