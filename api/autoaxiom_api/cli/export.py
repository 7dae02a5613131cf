"""`export`: a law or a fitted formula as source code."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from autoaxiom.errors import InputError
from autoaxiom.export.targets import TARGETS, check_target, queries_in
from autoaxiom_api.cli.arguments import BaselineOption, EffortOption, LawOption
from autoaxiom_api.cli.backend import Backend, connect
from autoaxiom_api.cli.output import JsonFlag, note, plain, print_json
from autoaxiom_api.cli.sources import SetOption, load, result_of
from autoaxiom_api.errors import NotFoundError
from autoaxiom_api.views import Experiment

_FORMS = "; ".join(f"{name}: {target.about}" for name, target in TARGETS.items()) + "."


def export(
    subject: Annotated[
        str, typer.Argument(metavar="DOMAIN|ID", help="A domain, or a finished evolution or regression.")
    ],
    to: Annotated[str, typer.Option(metavar="FORM", help=_FORMS)],
    law: LawOption = None,
    baseline: BaselineOption = None,
    single: Annotated[
        bool, typer.Option("--float", help="Write C in single precision, and say how far it is from doubles.")
    ] = False,
    queries: Annotated[
        list[str] | None,
        typer.Option("--query", metavar="SENSOR=QUERY", help="For PromQL, a sensor's query. Repeat it."),
    ] = None,
    assignments: SetOption = None,
    effort: EffortOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Print a law or a formula as source code. A law is verified first, and its code says if it is proved."""
    if baseline is not None and law is not None:
        raise InputError("give --law or --baseline, not both")
    with connect() as backend:
        experiment = _experiment(backend, subject)
        is_fit = experiment is not None and experiment.kind == "regression"
        check_target(to, formula=is_fit, single=single, has_queries=bool(queries))
        if experiment is not None and is_fit:
            if law is not None or baseline is not None or assignments:
                raise InputError(
                    "--law, --baseline and --set are for laws, and this experiment is a regression"
                )
            source, verdict, notes = _formula(experiment, to), None, list[str]()
        else:
            domain, origin = (subject, None) if experiment is None else (None, experiment.id)
            system, text = load(backend, domain, origin, assignments, law)
            source, verdict, notes = system.exported(
                to,
                text if baseline is None else None,
                baseline=baseline,
                effort=effort,
                single=single,
                queries=queries_in(queries or ()),
            )
    for line in notes:
        note(line, style="yellow")
    if as_json:
        print_json({"to": to, "source": source, "verdict": verdict, "notes": notes})
    else:
        print(plain(source.rstrip("\n")))


def _experiment(backend: Backend, subject: str) -> Experiment | None:
    """None for a domain. Only what could be an id opens the database."""
    from autoaxiom.domains import builtin_names

    if subject in builtin_names() or Path(subject).exists() or not set(subject) <= set("0123456789abcdef-"):
        return None
    try:
        return backend.experiment(subject)
    except NotFoundError:
        raise InputError(f"'{subject}' is not a built-in domain, a file or an experiment") from None


def _formula(experiment: Experiment, to: str) -> str:
    from autoaxiom.regress.fit import Fit

    return Fit.model_validate(result_of(experiment)).export(to)
