"""What can be asked of the controller. Nothing in a request names a file, a module or an address."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from autoaxiom.errors import InputError
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.papers.recovery import RecoveryOptions
from autoaxiom.papers.studies import StudyOptions
from autoaxiom.regress.fit import FitOptions
from autoaxiom.runtime.trace import Trace

MAX_SOURCE = 200_000
MAX_LAW = 20_000
# More would not end within the two minutes that a request may take.
MAX_EFFORT = 10

Options = TypeVar("Options", bound=BaseModel)
Name = Annotated[str, Field(min_length=1, max_length=255)]
DatasetId = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class DomainSpec(BaseModel):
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

    @model_validator(mode="after")
    def _one_domain(self) -> Self:
        if self.domain is not None and self.source is not None:
            raise ValueError("give `domain` or `source`, not both")
        if self.series and self.source is None:
            raise ValueError("`series` goes with `source`")
        return self


class EvolutionSpec(EvolutionOptions, DomainSpec):
    """Evolve a proved law."""

    kind: Literal["evolution"] = "evolution"
    replay: Name | None = Field(
        None, description="Repeat this llm evolution from its stored replies, with no model and no cost."
    )


class SimulationSpec(DomainSpec):
    """Simulate one law: `law`, a baseline, or else the domain's starting law."""

    kind: Literal["simulation"] = "simulation"
    law: str | None = Field(None, max_length=MAX_LAW, description="The law, as in `u = 1.5`.")
    baseline: Name | None = Field(None, description="The name of one of the domain's baselines.")
    seeds: int = Field(100, ge=1, le=100_000, description="How many seeds.")
    seed_set: Literal["search", "choice", "test"] = Field("search", description="Which seeds.")
    engine: Literal["compiled", "simpy"] = Field("compiled", description="The kernel, or its reference.")
    robust: bool = Field(False, description="Draw each param that has a range anew for each seed.")
    anchors: bool = Field(False, description="Also run the baselines, for the SRA and the S-score.")
    trace: Trace | None = Field(None, description="A verdict's `trace`, to replay in place of the seeds.")

    @model_validator(mode="after")
    def _one_law(self) -> Self:
        if self.baseline is not None and (self.law is not None or self.from_experiment is not None):
            raise ValueError("give a law or a baseline, not both")
        return self


class RecoverySpec(RecoveryOptions):
    """Count how often the search recovers known formulas."""

    kind: Literal["recovery"] = "recovery"


class RegressionSpec(FitOptions):
    """Fit a formula to an uploaded table."""

    kind: Literal["regression"] = "regression"
    dataset: DatasetId = Field(description="The id that the upload returned.")
    filename: Name | None = Field(None, description="What to call it. Default: its latest upload's name.")
    decimal: Literal["point", "comma"] | None = Field(None, description="The table's decimal mark.")
    sheet: Name | None = Field(None, description="The worksheet of an xlsx file.")
    from_experiment: Name | None = Field(None, description="Go on from this finished regression.")


class StudySpec(StudyOptions):
    """One of the papers' side experiments on regression, as `reproduce` runs them."""

    kind: Literal["study"] = "study"


class VerifySpec(DomainSpec):
    """Verify a law, or else the domain's starting law. It is answered at once, and not stored."""

    law: str | None = Field(None, max_length=MAX_LAW, description="The law, as in `u = 1.5`.")
    strict: bool = Field(False, description="A proof that rests on a state's range is `unknown`.")
    effort: int = Field(
        1, ge=0, le=MAX_EFFORT, description="Allow the prover this many times its usual work."
    )


Spec = Annotated[
    EvolutionSpec | SimulationSpec | RecoverySpec | RegressionSpec | StudySpec, Field(discriminator="kind")
]

SPECS: dict[str, type[BaseModel]] = {
    spec.model_fields["kind"].default: spec for spec in get_args(get_args(Spec)[0])
}
_SPEC: TypeAdapter[Spec] = TypeAdapter(Spec)


def options_of(spec: BaseModel, options: type[Options]) -> Options:
    """The part of a spec that the library takes, so that a worker need not import the service."""
    return options.model_validate(spec.model_dump(include=set(options.model_fields)))


def parse_spec(document: Mapping[str, Any]) -> Spec:
    """The spec that a JSON object describes, such as an experiment's `spec`."""
    try:
        return _SPEC.validate_python(document)
    except ValidationError as error:
        faults = (
            ": ".join([*map(str, fault["loc"][1:]), fault["msg"].removeprefix("Value error, ")])
            for fault in error.errors()
        )
        raise InputError("; ".join(faults)) from None
