"""What can be asked of `identify`."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MAX_SENSORS, MAX_DRIVERS = 6, 8
# The rows that set a state, before a free run.
WARMUP = 50
MAX_MODEL = 200_000  # characters

Column = Annotated[str, Field(min_length=1, max_length=255)]


class LogOptions(BaseModel):
    """How to read a log."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    time: Column | None = Field(None, description="The column of times. Default: found, or a row is a step.")
    run: Column | None = Field(None, description="The column that says which run a row belongs to.")
    decimal: Literal["point", "comma"] | None = Field(None, description="The log's decimal mark.")
    sheet: Column | None = Field(None, description="The worksheet of an xlsx file.")


class IdentifyOptions(LogOptions):
    sensors: tuple[Column, ...] = Field(
        min_length=1, max_length=MAX_SENSORS, description="The columns that the model must explain."
    )
    controls: tuple[Column, ...] = Field((), description="The columns that a law will set.")
    inputs: tuple[Column, ...] = Field(
        (), description="Measured columns that drive the system, such as weather."
    )
    model: str | None = Field(
        None, max_length=MAX_MODEL, description="A domain's text: fit its params that have ranges."
    )
    step: float | None = Field(
        None, gt=0, description="The model's step of time. Default: the log's usual one."
    )
    size: int | None = Field(None, ge=1, description="Choose among the front's models of at most this size.")
    effort: float = Field(1.0, ge=0.01, le=10, description="Allow the search this many times its usual work.")

    @property
    def stages(self) -> int:
        """A search explores, refines and chooses. A calibration is one stage."""
        return 3 if self.model is None else 1

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        columns = [*self.sensors, *self.controls, *self.inputs, *filter(None, (self.time, self.run))]
        if twice := [name for name in columns if columns.count(name) > 1]:
            raise ValueError(f"the column '{twice[0]}' is given twice, and can have one role only")
        if len(self.controls) + len(self.inputs) > MAX_DRIVERS:
            raise ValueError(f"controls and inputs together can be at most {MAX_DRIVERS}")
        if self.model is not None and (self.step or self.size):
            raise ValueError("a model of your own has its step and its size already")
        return self
