"""The forms beyond the scalar operators: vectors, fields and memory. `flatten` lowers them all."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from graphlib import TopologicalSorter

from autoaxiom.language.domain import Boundary, Side
from autoaxiom.language.ir import Expr

# The least and the most arguments. With two, `min` and `max` are the scalar operators.
FORMS: dict[str, tuple[int, int | None]] = {
    **dict.fromkeys(("mean", "sum", "sd", "min", "max", "index", "previous", "next"), (1, 1)),
    **dict.fromkeys(("at", "fill", "shift", "ewma"), (2, 2)),
    **dict.fromkeys(("grad", "laplacian"), (1, 2)),
    "vector": (2, None),
}
STENCILS = ("grad", "laplacian", "shift")
SIDES: tuple[Side, Side] = ("left", "right")

Boundaries = Mapping[tuple[str, Side], Boundary]


def ends_of(stencil: Expr, boundaries: Boundaries) -> list[Boundary]:
    """The declared boundaries that a node uses."""
    if stencil.op not in STENCILS or not stencil.args:
        return []
    return [boundaries[key] for side in SIDES if (key := (stencil.args[0].name, side)) in boundaries]


def needs(expr: Expr, boundaries: Boundaries) -> list[str]:
    """The names whose value in this step `expr` depends on."""
    found: dict[str, None] = {}
    seen = set()
    stack = [expr]
    while stack:
        node = stack.pop()
        if node.op == "sym":
            found[node.name] = None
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
