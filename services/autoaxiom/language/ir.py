"""The one expression type, shared by the parser, prover, simulators, proposers, regression and exports."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# The argument indices that lead from a root to one of its nodes.
Path = tuple[int, ...]


class Position(NamedTuple):
    """Where a node or a statement was written. Lines and columns count from 1."""

    file: str
    line: int
    column: int


@dataclass(frozen=True, slots=True, eq=False)
class Expr:
    """An immutable node: `const` has a value, `sym` a name, and any other operator arguments.

    Nodes are equal when their structure is. Position and notes (provenance, and whatever else the
    JSON form attached) ride along and take no part in equality.
    """

    op: str
    args: tuple[Expr, ...] = ()
    value: float = 0.0
    name: str = ""
    position: Position | None = field(default=None, repr=False)
    notes: Mapping[str, Any] | None = field(default=None, repr=False)
    size: int = field(init=False, repr=False)
    depth: int = field(init=False, repr=False)
    _hash: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        size = depth = 0
        for arg in self.args:
            size += arg.size
            if arg.depth > depth:
                depth = arg.depth
        object.__setattr__(self, "size", size + 1)
        object.__setattr__(self, "depth", depth + 1)
        object.__setattr__(self, "_hash", hash((self.op, self.args, self.value, self.name)))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Expr)
            and self._hash == other._hash
            and (self.op, self.value, self.name, self.args) == (other.op, other.value, other.name, other.args)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # String hashes differ between processes, so the cached hash must not travel.
        return Expr, (self.op, self.args, self.value, self.name, self.position, self.notes)

    def __add__(self, other: Expr | float) -> Expr:
        return call("+", self, other)

    def __sub__(self, other: Expr | float) -> Expr:
        return call("-", self, other)

    def __mul__(self, other: Expr | float) -> Expr:
        return call("*", self, other)

    def __truediv__(self, other: Expr | float) -> Expr:
        return call("/", self, other)

    def __pow__(self, other: Expr | float) -> Expr:
        return call("^", self, other)

    def __neg__(self) -> Expr:
        """A negated number is a number, as it is when parsed."""
        return const(-self.value) if self.op == "const" else call("neg", self)

    def with_args(self, args: tuple[Expr, ...]) -> Expr:
        if all(new is old for new, old in zip(args, self.args, strict=True)):
            return self
        return Expr(self.op, args, self.value, self.name, self.position, self.notes)


def const(value: float) -> Expr:
    # Adding zero turns -0.0 into 0.0, so that equal nodes print alike.
    return Expr("const", value=float(value) + 0.0)


def sym(name: str) -> Expr:
    return Expr("sym", name=name)


def call(op: str, *args: Expr | float) -> Expr:
    return Expr(op, tuple(arg if isinstance(arg, Expr) else const(arg) for arg in args))


def walk(expr: Expr, path: Path = ()) -> Iterator[tuple[Path, Expr]]:
    """Every node with its path, parents first."""
    yield path, expr
    for index, arg in enumerate(expr.args):
        yield from walk(arg, (*path, index))


def distinct(*roots: Expr) -> list[Expr]:
    """Each different sub-expression once, arguments before the nodes that use them."""
    seen: dict[Expr, None] = {}
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, ready = stack.pop()
        if ready:
            seen[node] = None
        elif node not in seen:
            stack.append((node, True))
            stack.extend((arg, False) for arg in reversed(node.args))
    return list(seen)


def symbols(*roots: Expr) -> list[str]:
    """The names read, in order of first use."""
    return [node.name for node in distinct(*roots) if node.op == "sym"]


def node_at(expr: Expr, path: Path) -> Expr:
    for index in path:
        expr = expr.args[index]
    return expr


def replace_at(expr: Expr, path: Path, node: Expr) -> Expr:
    if not path:
        return node
    args = list(expr.args)
    args[path[0]] = replace_at(args[path[0]], path[1:], node)
    return expr.with_args(tuple(args))


def rewrite(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply `rule` once to each different node, leaves first. It sees rewritten arguments."""
    done: dict[Expr, Expr] = {}
    for node in distinct(expr):
        done[node] = rule(node.with_args(tuple(done[arg] for arg in node.args)))
    return done[expr]


def substitute(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    return rewrite(expr, lambda node: values.get(node.name, node) if node.op == "sym" else node)


def replaced(expr: Expr, old: Expr, new: Expr) -> Expr:
    """With `new` wherever `old` stood."""
    return rewrite(expr, lambda node: new if node == old else node)
