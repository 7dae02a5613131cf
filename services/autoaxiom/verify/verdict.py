"""What the prover says of a law."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from autoaxiom import display
from autoaxiom.language.ir import Path

Status = Literal["proved", "refuted", "unknown", "rejected"]


@dataclass(frozen=True)
class Verdict:
    """Only `proved` passes. `rejected` is Tier I's answer; the others are Tier II's.

    `control` and `path` locate the sub-expression at fault, and `pointer` is the same place in the
    law's JSON form. Where no double hits a pole, `counterexample` and `across` lie on either side of
    it. `overran` marks the one outcome that a clock decided: a solver had to be ended.
    """

    status: Status
    tier: Literal[1, 2]
    message: str
    obligation: str | None = None
    counterexample: Mapping[str, float] | None = None
    across: Mapping[str, float] | None = None
    pointer: str | None = None
    control: str | None = None
    path: Path | None = None
    assumptions: tuple[str, ...] = ()
    monitored: tuple[str, ...] = ()
    overran: bool = False
    seconds: float = field(default=0.0, compare=False)

    @property
    def proved(self) -> bool:
        return self.status == "proved"

    @property
    def verdict(self) -> Status:
        """The status, under its name in the JSON."""
        return self.status

    def _repr_html_(self) -> str:
        return display.verdict(self.to_json())

    def to_json(self) -> dict[str, Any]:
        return {
            "verdict": self.status,
            "tier": self.tier,
            "obligation": self.obligation,
            "message": self.message,
            "counterexample": None if self.counterexample is None else dict(self.counterexample),
            "across": None if self.across is None else dict(self.across),
            "pointer": self.pointer,
            "assumptions": list(self.assumptions),
            "monitored": list(self.monitored),
            "overran": self.overran,
            "seconds": self.seconds,
        }
