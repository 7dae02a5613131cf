"""What a user can choose about a fit."""

from __future__ import annotations

import math
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from autoaxiom.regress.problem import ALL_OPERATORS, DEFAULT_OPERATORS, Loss

# `min` and `max` are for hinges. A jump is rare in measurements, so `if` has to be asked for.
FIT_OPERATORS = (*DEFAULT_OPERATORS, "min", "max")
MAX_CONSTANTS = 50
MAX_TARGETS = 20
MAX_EARLIER = 100
Direction = Literal["increasing", "decreasing", "either"]
FormulaText = Annotated[str, Field(max_length=4000)]
_SPELLINGS = {"**": "^", "pow": "^", "ln": "log", "add": "+", "sub": "-", "mul": "*", "div": "/"}


class FitOptions(BaseModel):
    """The options of `autoaxiom fit`, and of an experiment of kind `regression`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    target: str | Annotated[tuple[str, ...], Field(max_length=MAX_TARGETS)] | None = Field(
        None, description="The column to explain, or several. Default: the last."
    )
    inputs: tuple[str, ...] = Field((), description="The columns that the formula may read. Default: all.")
    ignore: tuple[str, ...] = Field((), description="Columns to leave out.")
    weights: str | None = Field(None, description="A column that multiplies each row's squared error.")
    sigma: str | float | None = Field(None, description="The known standard errors: a column, or one number.")
    loss: Loss | None = Field(
        None, description="The model of the errors. Default: auto, or absolute for a model of your own."
    )
    group: str | None = Field(None, description="A column whose every value gets constants of its own.")
    model: str | None = Field(
        None, max_length=2000, description="A formula to fit as written. f(x) is a part to search for."
    )
    guess: dict[str, float] = Field(
        default_factory=dict, max_length=MAX_CONSTANTS, description="First values of the model's constants."
    )
    bounds: dict[str, tuple[float | None, float | None]] = Field(
        default_factory=dict, max_length=MAX_CONSTANTS, description="The least and most that each may be."
    )
    fix: dict[str, float] = Field(
        default_factory=dict, max_length=MAX_CONSTANTS, description="Constants to hold at these values."
    )
    monotone: dict[str, Direction] = Field(
        default_factory=dict, description="Inputs in which the formula must be proved monotone."
    )
    positive: bool = Field(False, description="The formula must be proved positive.")
    strict_units: bool = Field(False, description="The units must agree, with every constant a pure number.")
    units: dict[str, str] = Field(default_factory=dict, description="The unit of each column that has one.")
    operators: tuple[str, ...] = Field(FIT_OPERATORS, description="What the formula may be made of.")
    max_size: int = Field(50, ge=1, le=100, description="The most nodes that the formula may have.")
    start: str | None = Field(None, max_length=2000, description="A formula to improve on.")
    earlier: tuple[FormulaText, ...] = Field(
        (), max_length=MAX_EARLIER, description="The formulas of an earlier fit, to go on from."
    )
    method: Literal["full", "rsrm"] = Field("full", description="The search.")
    holdout: float = Field(
        0.2, ge=0, le=0.5, description="The share of rows kept from the search, to score it."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same formula.")
    evaluations: int | None = Field(
        None, ge=1, le=10**10, description="The most formulas to compute. Default: the method's own."
    )
    time_limit: float | None = Field(
        None, gt=0, le=86_400, description="Stop the search after this many seconds. Not repeatable."
    )

    @field_validator("operators", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("operators")
    @classmethod
    def _known(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        chosen = [_SPELLINGS.get(op, op) for op in given]
        unknown = [op for op in chosen if op not in ALL_OPERATORS]
        if unknown or not chosen:
            problem = f"'{unknown[0]}' is not an operator of the search" if unknown else "name an operator"
            raise ValueError(f"{problem}; choose from {' '.join(ALL_OPERATORS)}")
        return tuple(op for op in ALL_OPERATORS if op in chosen)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.model is None and (self.guess or self.bounds or self.fix):
            raise ValueError("guesses, bounds and fixed values are for the constants of a model")
        if self.model is not None and (self.start is not None or self.earlier or self.method == "rsrm"):
            raise ValueError("a model is fitted as written, with no start, earlier fit or other method")
        if self.sigma is not None and self.weights is not None:
            raise ValueError("known errors take the place of weights; leave out one or the other")
        if self.strict_units and not self.units:
            raise ValueError("strict units need the columns' units")
        for name in self.bounds:
            low, high = self.bounds_of(name)
            if low >= high:
                raise ValueError(f"the bounds of {name} leave no room; to hold it, fix it")
            if not low <= (self.guess | self.fix).get(name, low) <= high:
                raise ValueError(f"the value given for {name} lies outside its bounds")
        return self

    def bounds_of(self, name: str) -> tuple[float, float]:
        low, high = self.bounds.get(name, (None, None))
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else tuple(self.target or ())
