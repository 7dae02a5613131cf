"""What can be asked of the controller. Nothing in a request names a file, a module or an address."""

from __future__ import annotations

import builtins
import operator
from collections.abc import Iterable, Mapping
from functools import cache, reduce
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from autoaxiom.errors import InputError
from autoaxiom_api.controller.kinds import handler
from autoaxiom_api.registry import KINDS

MAX_SOURCE = 200_000
MAX_LAW = 20_000
# More would not end within the two minutes that a request may take.
MAX_EFFORT = 10

Options = TypeVar("Options", bound=BaseModel)
Name = Annotated[str, Field(min_length=1, max_length=255)]
DatasetId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Spec(BaseModel):
    if TYPE_CHECKING:  # each kind declares it as a field

        @property
        def kind(self) -> str: ...

    def datasets(self) -> set[str]:
        """The uploads that it names, which are kept for as long as it is."""
        return set()


class DomainSpec(Spec):
    """Says which domain: a built-in one, or the text of a file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    domain: Name | None = Field(None, description="The name of a built-in domain.")
    source: str | None = Field(None, max_length=MAX_SOURCE, description="A domain's text, in its place.")
    series: dict[Name, DatasetId] = Field(
        {}, max_length=64, description="The uploaded data set for each file that `source` names."
    )
    # Only a command sets this, for its own controller: the outside plant of its user's file.
    plant: SkipJsonSchema[str | None] = None
    set: dict[Name, float] = Field({}, max_length=256, description="New values for the domain's params.")
    from_experiment: Name | None = Field(
        None, description="Take the law from this finished evolution, and its domain unless one is given."
    )

    def datasets(self) -> builtins.set[str]:
        return {*self.series.values()}

    @model_validator(mode="after")
    def _one_domain(self) -> Self:
        if self.domain is not None and self.source is not None:
            raise ValueError("give `domain` or `source`, not both")
        if self.series and self.source is None:
            raise ValueError("`series` goes with `source`")
        return self


class VerifySpec(DomainSpec):
    """Verify a law, or else the domain's starting law. It is answered at once, and not stored."""

    law: str | None = Field(None, max_length=MAX_LAW, description="The law, as in `u = 1.5`.")
    strict: bool = Field(False, description="A proof that rests on a state's range is `unknown`.")
    effort: int = Field(
        1, ge=0, le=MAX_EFFORT, description="Allow the prover this many times its usual work."
    )


class PreviewSpec(BaseModel):
    """How to read an upload."""

    read_as: Literal["table", "log"] = "table"
    decimal: Literal["point", "comma"] | None = None
    sheet: Name | None = None


def any_spec(kinds: Iterable[str] = KINDS) -> Any:
    """The type of a request's body: the spec of any kind."""
    return Annotated[
        reduce(operator.or_, (handler(kind).spec for kind in kinds)), Field(discriminator="kind")
    ]


@cache
def _adapter(kinds: tuple[str, ...]) -> TypeAdapter[Spec]:
    return TypeAdapter(any_spec(kinds))


def options_of(spec: BaseModel, options: type[Options]) -> Options:
    """The part of a spec that the library takes, so that a worker need not import the service."""
    return options.model_validate(spec.model_dump(include=set(options.model_fields)))


def parse_spec(document: Mapping[str, Any]) -> Spec:
    """The spec that a JSON object describes, such as an experiment's `spec`."""
    # Each kind imports its own science, so the others are loaded only to say that it is none of them.
    kinds = tuple(kind for kind in KINDS if kind == document.get("kind")) or tuple(KINDS)
    try:
        return _adapter(kinds).validate_python(document)
    except ValidationError as error:
        faults = (
            ": ".join([*map(str, fault["loc"][1:]), fault["msg"].removeprefix("Value error, ")])
            for fault in error.errors()
        )
        raise InputError("; ".join(faults)) from None
