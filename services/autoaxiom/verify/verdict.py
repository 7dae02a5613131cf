"""What the prover says of a law."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from autoaxiom import display
from autoaxiom.language.ir import Path
from autoaxiom.runtime.trace import Trace

Status = Literal["proved", "refuted", "unknown", "rejected"]


@dataclass(frozen=True)
class Verdict:
    """Only `proved` passes. `rejected` is Tier I's answer; the others are Tier II's.

    `control` and `path` locate the sub-expression at fault, and `pointer` is the same place in the
    law's JSON form. Where no double hits a pole, `counterexample` and `across` lie on either side of
    it. `overran` marks the one outcome that a clock decided: a solver had to be ended.

    A proof holds for every run from the start on which the states in `rests_on` keep to their ranges.
    `invariant` holds the conditions that carry it, by an induction that looks `depth` steps back.
    `trace` is a run that crosses a line, and `provable` lists the monitors that could be red lines.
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
    rests_on: tuple[str, ...] = ()
    invariant: tuple[str, ...] = ()
    depth: int = 1
    trace: Trace | None = None
    provable: tuple[str, ...] = ()

    @property
    def proved(self) -> bool:
        return self.status == "proved"

    @property
    def is_about_definedness(self) -> bool:
        return (self.obligation or "").endswith(" is defined")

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
            "trace": self.trace and self.trace.to_json(),
            "rests_on": list(self.rests_on),
            "invariant": list(self.invariant),
            "depth": self.depth,
            "assumptions": list(self.assumptions),
            "monitored": list(self.monitored),
            "provable": list(self.provable),
            "overran": self.overran,
            "seconds": self.seconds,
        }
