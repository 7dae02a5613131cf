"""Arguments that several commands share, and options made from a pydantic model."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic import BaseModel, ValidationError

from autoaxiom.errors import InputError

Command = Callable[..., None]

IdArgument = Annotated[str, typer.Argument(metavar="ID", help="An experiment, as `list` shows it.")]
LawOption = Annotated[
    str | None, typer.Option(metavar="'u = ...'", help="The law. Default: the domain's starting law.")
]


def flag(field: str) -> str:
    return "--" + field.replace("_", "-")


@contextmanager
def checked() -> Iterator[None]:
    """Turn a model's complaints about its fields into one message about the options."""
    try:
        yield
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            where = f"{flag(str(fault['loc'][0]))}: " if fault["loc"] else ""
            faults.append(where + fault["msg"].removeprefix("Value error, "))
        raise InputError("; ".join(faults)) from None


def options_of(model: type[BaseModel], *, without: Collection[str] = ()) -> Callable[[Command], Command]:
    """Give a command an option for each field of `model`, with the field's default and description.

    The command takes them as `**options`, unchecked, so it cannot drift from the REST body.
    """

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command, eval_str=True)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        fields = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=field.get_default(call_default_factory=True),
                annotation=Annotated[field.annotation, typer.Option(flag(name), help=field.description)],
            )
            for name, field in model.model_fields.items()
            if name not in without
        ]

        @wraps(command)
        def with_options(**values: Any) -> None:
            command(**values)

        with_options.__signature__ = signature.replace(parameters=own + fields)  # type: ignore[attr-defined]
        with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in own + fields}
        return with_options

    return decorate


BaselineOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of the domain's baselines, in place of a law.")
]
EffortOption = Annotated[
    int, typer.Option(min=0, max=100, metavar="N", help="Allow the prover N times its usual work.")
]
