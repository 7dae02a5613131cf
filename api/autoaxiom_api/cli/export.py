"""`export`: a law or a fitted formula as source code."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from autoaxiom.errors import InputError
from autoaxiom_api.cli.arguments import EffortOption, LawOption
from autoaxiom_api.cli.backend import Backend, connect
from autoaxiom_api.cli.output import JsonFlag, note, plain, print_json
from autoaxiom_api.cli.sources import SetOption, load, result_of
from autoaxiom_api.errors import NotFoundError
from autoaxiom_api.views import Experiment

if TYPE_CHECKING:
    from autoaxiom.system import System

Target = Literal["python", "c", "latex", "sympy", "smtlib", "axiom", "json", "vocabulary"]

_FORMS = (
    "python, c, latex or sympy; smtlib for the proof's obligations; axiom, json or vocabulary for the whole"
    " domain, with this law as its starting law."
)


def export(
    subject: Annotated[
        str, typer.Argument(metavar="DOMAIN|ID", help="A domain, or a finished evolution or regression.")
    ],
    to: Annotated[Target, typer.Option(metavar="FORM", help=_FORMS)],
    law: LawOption = None,
    assignments: SetOption = None,
    effort: EffortOption = 1,
    as_json: JsonFlag = False,
) -> None:
    """Print a law or a formula as source code. A law is verified first, and its code says if it is proved."""
    with connect() as backend:
        experiment = _experiment(backend, subject)
        if experiment is not None and experiment.kind == "regression":
            if law is not None or assignments:
                raise InputError("--law and --set are for laws, and this experiment is a regression")
            source, verdict = _formula(experiment, to), None
        else:
            domain, origin = (subject, None) if experiment is None else (None, experiment.id)
            source, verdict = _law(*load(backend, domain, origin, assignments, law), to, effort)
    if as_json:
        print_json({"to": to, "source": source, "verdict": verdict})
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


def _formula(experiment: Experiment, to: Target) -> str:
    from autoaxiom.regress.fit import Fit

    if to not in ("python", "c", "latex", "sympy"):
        raise InputError("a fitted formula has no proof and no domain: choose python, c, latex or sympy")
    return Fit.model_validate(result_of(experiment)).export(to)


def _law(system: System, text: str | None, to: Target, effort: int) -> tuple[str, str]:
    source, verdict = system.exported(to, text, effort=effort)
    if not verdict.proved:
        note(f"warning: this law is not proved ({verdict.status}): {verdict.message}", style="yellow")
    elif verdict.rests_on:
        note(f"note: {verdict.message}", style="yellow")
    return source, verdict.status
