"""What `identify` and `predict` answer. A number that is not finite is None."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, computed_field

from autoaxiom import display

if TYPE_CHECKING:
    from autoaxiom.system import System

Numbers = list[float | None]


def listed(values: Iterable[float]) -> Numbers:
    return [float(value) if math.isfinite(value) else None for value in values]


class Comparison(BaseModel):
    """A model's free run beside a log, by column."""

    time: Numbers
    unit: str | None
    observed: dict[str, Numbers]
    predicted: dict[str, Numbers]


class Parameter(BaseModel):
    value: float
    stderr: float | None
    low: float
    high: float


class Entry(BaseModel):
    """A model of the front."""

    size: int
    rmse: dict[str, float]
    equations: list[str]
    chosen: bool


class Identification(BaseModel):
    source: str = Field(description="The model, as the text of an .axiom file.")
    size: int = Field(description="The nodes of its equations.")
    rmse: dict[str, float] = Field(description="Each sensor's free-run error, on rows that were held out.")
    spread: dict[str, float] = Field(description="The same for the sensor's mean.")
    beats_mean: bool
    free_run: int = Field(description="The steps in each of those free runs.")
    equations: list[str]
    parameters: dict[str, Parameter]
    variables: dict[str, str] = Field(description="The column of each symbol that the log has.")
    front: list[Entry]
    rows: int
    step: float
    held_out: Comparison = Field(description="The first of the free runs on held-out rows.")
    warnings: list[str] = Field(description="What the log cannot tell.")
    notes: list[str] = Field(description="What was resampled, dropped or assumed.")
    seconds: float

    @cached_property
    def domain(self) -> System:
        """The model, to verify, simulate and evolve laws on."""
        from autoaxiom.system import parse

        return parse(self.source)

    def __repr__(self) -> str:
        return f"<Identification of size {self.size}, with the held-out RMSE {self.rmse}>"

    def _repr_html_(self) -> str:
        errors = [(name, f"{self.rmse[name]:.4g}", f"{self.spread[name]:.4g}") for name in self.rmse]
        table = display.table(("sensor", "held-out RMSE", "that of the mean"), errors)
        return display.code("\n".join(self.equations)) + table + display.bullets("Warnings", self.warnings)


class Breach(BaseModel):
    assumption: str
    rows: int
    of: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def share(self) -> float:
        return self.rows / max(self.of, 1)


class Prediction(Comparison):
    domain: str
    warmup: int
    rmse: dict[str, float | None] = Field(description="After the warm-up.")
    spread: dict[str, float | None]
    breaches: list[Breach]
    warnings: list[str]
    notes: list[str]
