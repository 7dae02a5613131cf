"""`verify`, `repair` and `simulate`: questions about one law. They start no Ray and store nothing."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import typer

from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom_api.cli.arguments import LawOption
from autoaxiom_api.cli.backend import Embedded, connect
from autoaxiom_api.cli.output import JsonFlag, print_json
from autoaxiom_api.cli.render import laws as render
from autoaxiom_api.cli.sources import FromOption, OptionalDomain, SetOption, load, request_fields

BaselineOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of the domain's baselines, in place of a law.")
]


def verify(
    domain: OptionalDomain = None,
    law: LawOption = None,
    origin: FromOption = None,
    assignments: SetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Prove a law, or find where it breaks a red line. The exit status is 0 only if it is proved."""
    with connect() as backend:
        if isinstance(backend, Embedded):
            system, text = load(backend, domain, origin, assignments, law)
            verdict = system.verify(text).to_json()
        else:
            verdict = backend.verify(request_fields(backend, domain, origin, assignments) | {"law": law})
    (print_json if as_json else render.verdict)(verdict)
    raise typer.Exit(int(verdict["verdict"] != "proved"))


def repair(
    domain: OptionalDomain = None,
    law: LawOption = None,
    origin: FromOption = None,
    fallback: Annotated[
        str | None,
        typer.Option(metavar="'u = ...'", help="A proved law to use where this one would break a red line."),
    ] = None,
    assignments: SetOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Change a law so that it keeps the red lines, and prove it again."""
    with connect() as backend:
        system, text = load(backend, domain, origin, assignments, law)
    repaired = system.repair(text, fallback=fallback)
    (print_json if as_json else render.repair)(repaired.model_dump())
    raise typer.Exit(int(not repaired.proof.proved))


def simulate(
    domain: OptionalDomain = None,
    law: LawOption = None,
    baseline: BaselineOption = None,
    origin: FromOption = None,
    assignments: SetOption = None,
    seeds: Annotated[int, typer.Option(min=1, max=100_000, help="How many seeds.")] = 100,
    seed_set: Annotated[
        Literal["search", "choice", "test"], typer.Option(help="Which seeds. `run` reports on test.")
    ] = "search",
    engine: Annotated[
        Literal["compiled", "simpy"], typer.Option(help="The kernel, or its SimPy reference.")
    ] = "compiled",
    robust: Annotated[
        bool, typer.Option("--robust", help="Draw each param that has a range anew for each seed.")
    ] = False,
    anchors: Annotated[
        bool, typer.Option("--anchors", help="Also run the starting law and the baselines, for the SRA.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Score one law over many seeds, whatever its verdict."""
    if baseline is not None and (law is not None or origin is not None):
        raise InputError("give a law or --baseline, not both")
    options: dict[str, Any] = {"seeds": seeds, "seed_set": seed_set, "engine": engine}
    options |= {"robust": robust, "anchors": anchors}
    with connect() as backend:
        if isinstance(backend, Embedded):
            system, text = load(backend, domain, origin, assignments, law)
            report = system.simulate(text, baseline=baseline, **options).model_dump()
        else:
            options |= request_fields(backend, domain, origin, assignments)
            queued = backend.submit({"kind": "simulation", "law": law, "baseline": baseline, **options})
            experiment = backend.wait(queued.id)
            if experiment.result is None:
                raise AutoAxiomError(experiment.error or f"experiment {experiment.id} was cancelled")
            report = experiment.result
    (print_json if as_json else render.simulation)(report)
    # A failure that still leaves figures, such as a monitor's, is part of the answer.
    raise typer.Exit(int(report["failure"] is not None and report["objective"] is None))
