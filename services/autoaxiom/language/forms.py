"""The forms beyond the scalar operators: vectors, tables, fields and memory. `flatten` lowers them all."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from graphlib import TopologicalSorter
from typing import NamedTuple

from autoaxiom.language.domain import Boundary, Side
from autoaxiom.language.ir import Expr, symbols
from autoaxiom.language.operators import UnitRule


class Form(NamedTuple):
    """The least and the most arguments, and in words what it is.

    One with no `about` is not written as a call.
    """

    least: int
    most: int | None
    about: str = ""
    unit: UnitRule = "first"


FORMS = {
    "sign": Form(1, 1, "sign(x) is -1, 0 or 1", "free"),
    "interp": Form(3, 3, "interp(x, xs, ys) is linear between the points of a table, and flat beyond them"),
    "mean": Form(1, 1, "mean(v) of a vector"),
    "sum": Form(1, 1, "sum(v) of a vector"),
    "sd": Form(1, 1, "sd(v) is the standard deviation of a vector"),
    # With two arguments, these are the scalar operators.
    "min": Form(1, 1, "min(v) of a vector"),
    "max": Form(1, 1, "max(v) of a vector"),
    "argmin": Form(1, 1, "argmin(v) is the index of the first least element", "free"),
    "argmax": Form(1, 1, "argmax(v) is the index of the first greatest element", "free"),
    "index": Form(1, 1, "index(v) is the vector 0, 1, ... for a declared vector", "free"),
    "fill": Form(2, 2, "fill(x, n) is a vector of n copies"),
    "shift": Form(2, 2, "shift(v, k) holds v[i + k] for each i"),
    "grad": Form(1, 2, "grad(v) is the central difference of a vector", "quotient"),
    "laplacian": Form(1, 2, "laplacian(v) is the second difference of a vector"),
    "previous": Form(1, 1, "previous(x) is the value of a name that has an initial value, one step earlier"),
    "delay": Form(2, 2, "delay(x, n) is the value of x, a fixed number of steps earlier"),
    "ewma": Form(2, 2, "ewma(x, w) is an average that moves towards x by the fixed share w at each step"),
    "next": Form(1, 1),
    "at": Form(2, 2),
    "vector": Form(2, None, unit="shared"),
    "@": Form(2, 2, unit="free"),
}
MEMORY = ("previous", "delay", "ewma")
STENCILS = ("grad", "laplacian", "shift")
SIDES: tuple[Side, Side] = ("left", "right")

Boundaries = Mapping[tuple[str, Side], Boundary]


def is_matrix(expr: Expr) -> bool:
    return expr.op == "vector" and bool(expr.args) and all(row.op == "vector" for row in expr.args)


def ends_of(stencil: Expr, boundaries: Boundaries) -> list[Boundary]:
    """The declared boundaries that a node uses."""
    if stencil.op not in STENCILS or not stencil.args:
        return []
    return [boundaries[key] for side in SIDES if (key := (stencil.args[0].name, side)) in boundaries]


def needs(expr: Expr, boundaries: Boundaries, locals_: Container[str] = ()) -> list[str]:
    """The names whose value in this step `expr` depends on.

    A `delay` needs none, but it comes after the `locals_` that it reads: only their rules tell their shapes.
    """
    found: dict[str, None] = {}
    seen = set()
    stack = [expr]
    while stack:
        node = stack.pop()
        if node.op == "sym":
            found[node.name] = None
        elif node.op == "delay":
            found |= dict.fromkeys(name for name in symbols(node) if name in locals_)
        elif node.args and node.op not in ("previous", "index") and node not in seen:
            seen.add(node)
            stack.extend(reversed(node.args))
            if boundaries:
                stack.extend(end.value for end in ends_of(node, boundaries))
    return list(found)


def in_order(graph: Mapping[str, Iterable[str]]) -> list[str]:
    """The graph's keys, each after those that it needs. Raises graphlib.CycleError."""
    among = {name: [need for need in needed if need in graph] for name, needed in graph.items()}
    return list(TopologicalSorter(among).static_order())
