"""A law's numbers as named slots, so that many settings run at once without recompiling."""

from __future__ import annotations

from collections.abc import Container, Mapping
from dataclasses import dataclass

import numpy as np

from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, const, substitute, sym
from autoaxiom.language.operators import OPERATORS
from autoaxiom.runtime.machine import Floats

_REDUCTIONS = ("mean", "sd", "sum")


@dataclass(frozen=True)
class Template:
    """`law` reads `#0`, `#1` and so on where the original had `values`."""

    law: Law
    values: Floats

    def columns(self, settings: Floats) -> dict[str, Floats]:
        """The slots' values for settings given as rows."""
        return {f"#{index}": np.ascontiguousarray(column) for index, column in enumerate(settings.T)}

    def fill(self, values: Floats) -> Law:
        return with_numbers(self.law, {f"#{index}": value for index, value in enumerate(values)})


def template_of(law: Law, settled: Container[Expr] = ()) -> Template:
    """The parts in `settled` get no slots."""
    values: list[float] = []

    def slot(node: Expr) -> Expr:
        if node in settled:
            return node
        if node.op == "const":
            values.append(node.value)
            return sym(f"#{len(values) - 1}")
        return node.with_args(
            tuple(slot(arg) if is_free(node, index) else arg for index, arg in enumerate(node.args))
        )

    rules, nexts = ({name: slot(expr) for name, expr in part.items()} for part in (law.rules, law.nexts))
    return Template(Law(rules, law.states, nexts), np.array(values))


def stated_values(domain: Domain) -> dict[str, float]:
    """The scalar params."""
    params = (symbol for symbol in domain.with_role("param") if symbol.value and symbol.length is None)
    return {symbol.name: symbol.value.value for symbol in params if symbol.value}


def with_numbers(law: Law, params: Mapping[str, float]) -> Law:
    """Written out, a param becomes a constant that the tuner can move, while the plant keeps its own."""
    numbers = {name: const(value) for name, value in params.items()}
    rules, nexts = (
        {name: substitute(expr, numbers) for name, expr in part.items()} for part in (law.rules, law.nexts)
    )
    return Law(rules, law.states, nexts)


def is_free(node: Expr, index: int) -> bool:
    """Whether an argument may change without breaking what the node means."""
    arg = node.args[index]
    if node.op in ("==", "!="):
        return False
    if node.op == "^" and index == 1:
        # A whole exponent is what allows a negative base.
        return arg.op == "const" and not arg.value.is_integer()
    if node.op in ("max", "min") and arg == const(0):
        return False  # the floor under a root or a hinge
    return node.op in OPERATORS or node.op in _REDUCTIONS
