"""The studies, and what can be chosen about each."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Row = dict[str, Any]
# A share of a study that a worker can take: a module-level function with its arguments.
Part = Callable[[], list[Row]]

SEARCHES = ("full", "rsrm")
_METHODS: dict[str, tuple[str, ...]] = {
    "constant-starts": ("rsrm",),
    "parity": ("spline", "mlp"),
    "generalisation": (*SEARCHES, "linear", "spline", "mlp"),
    "falling-balls": (*SEARCHES, "cubic"),
    "drug-likeness": SEARCHES,
}
_SIZED = ("parity", "drug-likeness")


class StudyOptions(BaseModel):
    """The options of an experiment of kind `study`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    study: Literal["constant-starts", "parity", "generalisation", "falling-balls", "drug-likeness"]
    method: Literal["full", "rsrm", "linear", "cubic", "spline", "mlp"] = Field(description="What fits.")
    runs: int = Field(1, ge=1, le=1000, description="Runs of each case, with the seeds 0, 1, ...")
    evaluations: int | None = Field(None, ge=1, le=10**10, description="The budget of each search.")
    rows: int | None = Field(None, ge=10, le=100_000, description="Points for parity, or molecules.")

    @model_validator(mode="after")
    def _fit_the_study(self) -> Self:
        if self.method not in _METHODS[self.study]:
            raise ValueError(f"the methods of {self.study} are {', '.join(_METHODS[self.study])}")
        if self.evaluations and (self.method not in SEARCHES or self.study == "constant-starts"):
            raise ValueError("`evaluations` is the budget of a search, and this study runs none")
        if (self.rows is None) == (self.study in _SIZED):
            raise ValueError(f"`rows` is needed by {' and '.join(_SIZED)}, and taken by no other study")
        return self


def parts(options: StudyOptions) -> list[Part]:
    """The study's work. Raises an `InputError` if its data cannot be had."""
    found: list[Part] = import_module(f"{__package__}.{options.study.replace('-', '_')}").parts(options)
    return found
