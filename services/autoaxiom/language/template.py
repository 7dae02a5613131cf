"""A formula's numbers as the slots `#0`, `#1` and so on, so that many settings run without recompiling."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from autoaxiom.language.ir import Expr, const, substitute, sym

# Says whether the numbers in a node's argument, given by its index, may change.
Freedom = Callable[[Expr, int], bool]


def slot(index: int) -> str:
    return f"#{index}"


def is_not_whole_exponent(node: Expr, index: int) -> bool:
    """A whole exponent is structure: it is what allows a negative base."""
    arg = node.args[index]
    return not (node.op == "^" and index == 1 and arg.op == "const" and arg.value.is_integer())


def parametrize_all(exprs: Iterable[Expr], is_free: Freedom) -> tuple[list[Expr], NDArray[np.float64]]:
    """The expressions with a slot for each free number, and the numbers in the slots' order."""
    values: list[float] = []

    def visit(node: Expr) -> Expr:
        if node.op == "const":
            values.append(node.value)
            return sym(slot(len(values) - 1))
        return node.with_args(
            tuple(visit(arg) if is_free(node, index) else arg for index, arg in enumerate(node.args))
        )

    templates = [visit(expr) for expr in exprs]
    return templates, np.array(values, dtype=np.float64)


def parametrize(expr: Expr) -> tuple[Expr, NDArray[np.float64]]:
    """One expression, in which every number but a whole exponent is free."""
    (template,), values = parametrize_all([expr], is_not_whole_exponent)
    return template, values


def with_values(template: Expr, values: Sequence[float] | NDArray[np.float64]) -> Expr:
    return substitute(template, {slot(index): const(value) for index, value in enumerate(values)})
