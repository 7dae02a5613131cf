"""`verify`, `repair` and `simulate`: questions about one law. They start no Ray and store nothing."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import typer

from autoaxiom.errors import AutoAxiomError, InputError
from autoaxiom_api.cli.arguments import LawOption
from autoaxiom_api.cli.backend import Embedded, connect
from autoaxiom_api.cli.output import JsonFlag, print_json
from autoaxiom_api.cli.render import laws as render
from autoaxiom_api.cli.sources import FromOption, OptionalDomain, SetOption, law_of, load, request_fields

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
            from autoaxiom.verify import verify as prove

            loaded, text = load(backend, domain, origin, assignments, law)
            verdict = prove(loaded, law_of(loaded, text)).to_json()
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
    from autoaxiom.export import sympy_text
    from autoaxiom.language.distance import law_distance
    from autoaxiom.language.parser import parse_law
    from autoaxiom.language.printer import show_law
    from autoaxiom.verify import verify as prove
    from autoaxiom.verify.repair import repair as mend

    with connect() as backend:
        loaded, text = load(backend, domain, origin, assignments, law)
    safe = None if fallback is None else parse_law(fallback, "--fallback")
    if safe is not None and not (proof := prove(loaded, safe)).proved:
        raise InputError(f"--fallback takes a proved law, and this one is {proof.status}: {proof.message}")
    given = law_of(loaded, text)
    repaired = mend(loaded, given, fallback=safe)
    # A law that Tier I rejects may call a function that SymPy has no text for.
    rules = {} if repaired.verdict.status == "rejected" else repaired.law.rules
    document = {
        "law": show_law(repaired.law),
        "sympy": {control: sympy_text(expr) for control, expr in rules.items()},
        "verdict": repaired.verdict.status,
        "proof": repaired.verdict.to_json(),
        "steps": list(repaired.steps),
        "distance": law_distance(given, repaired.law),
    }
    (print_json if as_json else render.repair)(document)
    raise typer.Exit(int(not repaired.verdict.proved))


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
    anchors: Annotated[
        bool, typer.Option("--anchors", help="Also run the starting law and the baselines, for the SRA.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Score one law over many seeds, whatever its verdict."""
    if baseline is not None and (law is not None or origin is not None):
        raise InputError("give a law or --baseline, not both")
    options: dict[str, Any] = {"seeds": seeds, "seed_set": seed_set, "engine": engine, "anchors": anchors}
    with connect() as backend:
        if isinstance(backend, Embedded):
            from autoaxiom.evolve.scoring import simulation_report

            loaded, text = load(backend, domain, origin, assignments, law)
            report = simulation_report(loaded, law=text, baseline=baseline, **options)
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
