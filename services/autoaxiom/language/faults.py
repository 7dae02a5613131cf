"""What Tier I finds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from autoaxiom.language.ir import Path, Position

Kind = Literal[
    "unknown_symbol",
    "unknown_function",
    "arity",
    "type",
    "unit",
    "cycle",
    "forbidden_read",
    "forbidden_write",
    "missing_control",
    "too_large",
]


@dataclass(frozen=True)
class Fault:
    """`control` names the rule at fault, and `path` the node within it.

    `suggestion` is the known name closest to a misspelt one.
    """

    kind: Kind
    message: str
    hint: str = ""
    control: str = ""
    path: Path = ()
    position: Position | None = None
    suggestion: str = ""

    def __str__(self) -> str:
        return f"{self.message} ({self.hint})" if self.hint else self.message
