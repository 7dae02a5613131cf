"""What a file says, before it is assembled. The DSL and the JSON form both read into these."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, NoReturn

from autoaxiom.errors import SourceError
from autoaxiom.language.domain import Symbol
from autoaxiom.language.ir import Expr, Position

RuleKind = Literal["rule", "next", "der"]
NOWHERE = Position("<domain>", 1, 1)


@dataclass(frozen=True)
class Declaration:
    """`series` is the file and the column of a recorded input."""

    symbol: Symbol
    position: Position
    series: tuple[str, str] | None = None


@dataclass(frozen=True)
class Rule:
    """`name = expr`, or with `next` or `der` in front, perhaps for one element, perhaps only `when guard`."""

    kind: RuleKind
    name: str
    expr: Expr
    position: Position
    element: int | None = None
    guard: Expr | None = None


@dataclass(frozen=True)
class Clause:
    """Any other statement: it sets the field of `Domain` that `field` names, or its entry `key`."""

    field: str
    value: Any
    position: Position
    key: Any = None


Statement = Declaration | Rule | Clause


def refuse(message: str, position: Position | None, hint: str = "") -> NoReturn:
    raise SourceError(message, *(position or NOWHERE), hint)
