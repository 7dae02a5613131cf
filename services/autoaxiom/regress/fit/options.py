"""What a user can choose about a fit."""

from __future__ import annotations

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from autoaxiom.regress.problem import DEFAULT_OPERATORS, SEARCH_OPERATORS

_SPELLINGS = {"**": "^", "pow": "^", "ln": "log", "add": "+", "sub": "-", "mul": "*", "div": "/"}


class FitOptions(BaseModel):
    """The options of `autoaxiom fit`, and of an experiment of kind `regression`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    target: str | None = Field(None, description="The column to explain. Default: the last.")
    inputs: tuple[str, ...] = Field((), description="The columns that the formula may read. Default: all.")
    ignore: tuple[str, ...] = Field((), description="Columns to leave out.")
    weights: str | None = Field(None, description="A column that multiplies each row's squared error.")
    units: dict[str, str] = Field(default_factory=dict, description="The unit of each column that has one.")
    operators: tuple[str, ...] = Field(DEFAULT_OPERATORS, description="What the formula may be made of.")
    max_size: int = Field(50, ge=1, le=100, description="The most nodes that the formula may have.")
    start: str | None = Field(None, max_length=2000, description="A formula to improve on.")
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
        unknown = [op for op in chosen if op not in SEARCH_OPERATORS]
        if unknown or not chosen:
            problem = f"'{unknown[0]}' is not an operator of the search" if unknown else "name an operator"
            raise ValueError(f"{problem}; choose from {' '.join(SEARCH_OPERATORS)}")
        return tuple(op for op in SEARCH_OPERATORS if op in chosen)
