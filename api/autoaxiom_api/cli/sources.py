"""From a command's DOMAIN, `--from` and `--set` to a domain and a law: here, or as a request's fields."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from autoaxiom.errors import InputError
from autoaxiom_api.cli.backend import Backend, Embedded

if TYPE_CHECKING:
    from autoaxiom.system import System
    from autoaxiom_api.views import Experiment

OptionalDomain = Annotated[
    str | None,
    typer.Argument(metavar="DOMAIN", help="A built-in domain's name, or an .axiom file.", show_default=False),
]
FromOption = Annotated[
    str | None,
    typer.Option(
        "--from", metavar="ID", help="Take this evolution's law, and its domain unless one is given."
    ),
]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a param. Repeat it.")
]


def params(assignments: list[str] | None) -> dict[str, float]:
    values = {}
    for assignment in assignments or ():
        name, _, text = assignment.partition("=")
        try:
            values[name.strip()] = float(text)
        except ValueError:
            raise InputError(f"--set takes NAME=NUMBER, such as rate=1.5, not '{assignment}'") from None
    return values


def require_domain(domain: str | None, origin: str | None) -> None:
    if not domain and origin is None:
        raise InputError("name a DOMAIN: a file, or one of those that `autoaxiom domains` lists")


def request_fields(
    backend: Backend, domain: str | None, origin: str | None, assignments: list[str] | None
) -> dict[str, Any]:
    """A file travels as its text, and those that it names as data sets, so the controller opens no path."""
    from autoaxiom.domains import builtin_names, load_domain
    from autoaxiom.domains.registry import files_beside
    from autoaxiom.plants.grants import as_entry

    require_domain(domain, origin)
    fields: dict[str, Any] = {"from_experiment": origin, "set": params(assignments)}
    if domain is None or domain in builtin_names():
        return fields | {"domain": domain}
    path, files = Path(domain), dict[str, bytes]()
    beside = files_beside(path.parent)
    # Read here first, so that a mistake is reported with the file's name.
    loaded = load_domain(domain, read=lambda file: files.setdefault(file, beside(file)))
    if not path.is_file():
        raise InputError(f"{path} is not a regular file: save the domain in one")
    uploads = {file: backend.upload(content, Path(file).name).id for file, content in files.items()}
    if loaded.outside and isinstance(backend, Embedded):
        fields["plant"] = as_entry(loaded)
    return fields | {"source": _named(path.read_text(encoding="utf-8-sig"), loaded.name), "series": uploads}


def _named(source: str, name: str) -> str:
    """A domain may take its name from its file, and the file's name does not travel with its text."""
    from autoaxiom.language.parser import parse_statements
    from autoaxiom.language.statements import Clause

    if source.lstrip().startswith("{"):
        return source
    statements = parse_statements(source, name)
    if any(
        isinstance(statement, Clause) and statement.field in ("name", "use", "use_file")
        for statement in statements
    ):
        return source
    return f"{source}\ndomain {name}\n"


def result_of(experiment: Experiment) -> dict[str, Any]:
    if experiment.result is None:
        raise InputError(f"experiment {experiment.id} has no result: its status is {experiment.status}")
    return experiment.result


def load(
    backend: Backend, domain: str | None, origin: str | None, assignments: list[str] | None, law: str | None
) -> tuple[System, str | None]:
    """The domain, and the law's text unless it is the starting law."""
    from autoaxiom import system
    from autoaxiom.language.overrides import with_params

    require_domain(domain, origin)
    values = params(assignments)
    if origin is None:
        return system.load(str(domain), set=values), law
    if law is not None:
        raise InputError("give --law or an experiment's law, not both")
    experiment = backend.experiment(origin)
    if experiment.kind != "evolution":
        raise InputError(f"experiment {experiment.id} is a {experiment.kind}: only an evolution gives a law")
    from autoaxiom_api.controller.inputs import domain_of

    evolved = result_of(experiment)["law"]
    if domain:
        return system.load(domain, set=values), evolved
    # What a server sent is not this user's own file, so it runs no plant here.
    settings = backend.settings if isinstance(backend, Embedded) else None
    return system.System(with_params(domain_of(backend, experiment.spec, settings), values)), evolved
