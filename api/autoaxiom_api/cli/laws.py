"""`verify`, `repair` and `simulate`: questions about one law. They start no workers and store nothing."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom_api.cli.arguments import BaselineOption, EffortOption, LawOption
from autoaxiom_api.cli.backend import Embedded, connect
from autoaxiom_api.cli.output import JsonFlag, print_json
from autoaxiom_api.cli.render import laws as render
from autoaxiom_api.cli.sources import FromOption, OptionalDomain, SetOption, load, request_fields

MAX_TRACE_BYTES = 64 * 2**20


def verify(
    domain: OptionalDomain = None,
    law: LawOption = None,
    origin: FromOption = None,
    assignments: SetOption = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Do not count a proof that rests on a state's range.")
    ] = False,
    effort: EffortOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Prove a law, or find where it breaks a red line. The exit status is 0 only if it is proved."""
    with connect() as backend:
        if isinstance(backend, Embedded):
            system, text = load(backend, domain, origin, assignments, law)
            verdict = system.verify(text, strict=strict, effort=effort).to_json()
        else:
            options = {"law": law, "strict": strict, "effort": effort}
            verdict = backend.verify(request_fields(backend, domain, origin, assignments) | options)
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
    effort: EffortOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Change a law so that it keeps the red lines, and prove it again."""
    with connect() as backend:
        system, text = load(backend, domain, origin, assignments, law)
    repaired = system.repair(text, fallback=fallback, effort=effort)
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
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Replay the run in a verdict that --json saved.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score one law over many seeds, whatever its verdict."""
    if baseline is not None and (law is not None or origin is not None):
        raise InputError("give a law or --baseline, not both")
    options: dict[str, Any] = {"seeds": seeds, "seed_set": seed_set, "engine": engine}
    options |= {"robust": robust, "anchors": anchors}
    options |= {"trace": _saved_trace(trace)} if trace else {}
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


def _saved_trace(path: Path) -> dict[str, Any]:
    from autoaxiom.system.saved import trace_in

    try:
        if path.stat().st_size > MAX_TRACE_BYTES:
            raise InputError(f"{path} is larger than {MAX_TRACE_BYTES // 2**20} MB, which no trace is")
        return trace_in(json.loads(path.read_bytes())).to_json()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON, as `verify --json` writes it: {error}") from None
