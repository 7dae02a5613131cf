"""Writing one well-typed expression in scalar operators."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from autoaxiom.language.domain import UNBOUNDED, Boundary, Side, Symbol
from autoaxiom.language.ir import Expr, call, const, rewrite, sym, symbols
from autoaxiom.language.limits import MAX_DEPTH, MAX_FLAT_NODES
from autoaxiom.language.operators import constant_value
from autoaxiom.language.printer import show
from autoaxiom.language.shapes import Scope
from autoaxiom.language.statements import refuse

Elements = tuple[Expr, ...]

# 0 at the first step and 1 ever after: an average starts from its first sample.
STARTED = "ewma.started"
# A reduction such as sd(x) counts once for each use, so this is far above the limit on distinct nodes.
_MAX_TREE = 100 * MAX_FLAT_NODES
_CLOSED = Boundary("neumann", const(0))


def element_names(name: str, length: int | None) -> list[str]:
    return [f"{name}[{index}]" for index in range(length)] if length else [name]


def spread(elements: Elements, length: int | None) -> Elements:
    return elements * (length or 1) if len(elements) == 1 else elements


def fold(op: str, elements: Sequence[Expr]) -> Expr:
    """Pairwise, so that a long vector does not make a deep tree."""
    half = len(elements) // 2
    return call(op, fold(op, elements[:half]), fold(op, elements[half:])) if half else elements[0]


class Lowering:
    """`known` holds the names to replace. `memory` collects the states that `previous` and `ewma` need."""

    def __init__(self, scope: Scope, known: Mapping[str, Elements] | None = None) -> None:
        self.scope = scope
        self.known = dict(known or {})
        self.memory: dict[str, tuple[Symbol, Expr]] = {}
        self._done: dict[Expr, Elements] = {}

    def elements(self, expr: Expr) -> Elements:
        if expr.op == "const":
            return (expr,)
        if expr.op == "sym":
            return self._symbol(expr)
        if expr not in self._done:
            form = None if expr.op in ("min", "max") and len(expr.args) == 2 else LOWERINGS.get(expr.op)
            self._done[expr] = lowered = (form or Lowering._elementwise)(self, expr)
            # Stencils of stencils, and named conditions that use each other, grow without bound.
            if lowered[0].depth > 2 * MAX_DEPTH or lowered[0].size > _MAX_TREE:
                refuse(
                    "this expression is too large once it is written out",
                    expr.position,
                    "name parts of it with aux symbols",
                )
        return self._done[expr]

    def _symbol(self, node: Expr) -> Elements:
        if node.name in self.known:
            return self.known[node.name]
        shape = self.scope.shapes.get(node.name)
        if shape is None or shape.length is None:
            return (node,)
        return tuple(
            Expr("sym", name=name, position=node.position) for name in element_names(node.name, shape.length)
        )

    def _elementwise(self, node: Expr) -> Elements:
        args = [self.elements(arg) for arg in node.args]
        length = max(map(len, args))
        if node.op == "^":
            args[1] = tuple(map(self._exponent, args[1]))
        return tuple(node.with_args(row) for row in zip(*[spread(arg, length) for arg in args], strict=True))

    def _exponent(self, exponent: Expr) -> Expr:
        """A param without a range is a constant, so a negative base may be raised to it."""

        def stated(node: Expr) -> Expr:
            param = self.scope.symbols.get(node.name)
            exact = param and param.role == "param" and not param.bounds and not param.length
            return (param and exact and param.value) or node

        fixed = rewrite(exponent, stated) if exponent.op != "const" else exponent
        return exponent if symbols(fixed) else fixed

    def _reduce(self, node: Expr) -> Elements:
        elements = self.elements(node.args[0])
        if node.op in ("min", "max"):
            return (fold(node.op, elements),)
        total = fold("+", elements)
        mean = total / len(elements)
        if node.op == "sd":
            return (call("sqrt", fold("+", [(element - mean) ** 2 for element in elements]) / len(elements)),)
        return (total if node.op == "sum" else mean,)

    def _at(self, node: Expr) -> Elements:
        return (self.elements(node.args[0])[int(constant_value(node.args[1]))],)

    def _vector(self, node: Expr) -> Elements:
        return tuple(self.elements(arg)[0] for arg in node.args)

    def _fill(self, node: Expr) -> Elements:
        return spread(self.elements(node.args[0]), int(constant_value(node.args[1])))

    def _index(self, node: Expr) -> Elements:
        return tuple(map(const, range(self.scope.symbols[node.args[0].name].length or 0)))

    def _stencil(self, node: Expr) -> Elements:
        field = self.elements(node.args[0])
        spacing = self.elements(node.args[1])[0] if node.args[1:] and node.op != "shift" else None

        def cell(index: int) -> Expr:
            if 0 <= index < len(field):
                return field[index]
            side: Side = "left" if index < 0 else "right"
            edge = 0 if index < 0 else len(field) - 1
            end = self.scope.boundaries.get((node.args[0].name, side), _CLOSED)
            (value,) = self.elements(end.value)
            if end.kind == "dirichlet":
                return value
            if value == _CLOSED.value:
                return field[edge]
            return field[edge] + (value * spacing if spacing else value) * (index - edge)

        indices = range(len(field))
        if node.op == "shift":
            offset = int(constant_value(node.args[1]))
            return tuple(cell(index + offset) for index in indices)
        if node.op == "grad":
            return tuple(
                (cell(index + 1) - cell(index - 1)) / (spacing * 2 if spacing else 2) for index in indices
            )
        curvature = [cell(index - 1) + cell(index + 1) - const(2) * cell(index) for index in indices]
        return tuple(value / spacing**2 if spacing else value for value in curvature)

    def _next(self, node: Expr) -> Elements:
        def later(inner: Expr) -> Expr:
            symbol = self.scope.symbols.get(inner.name.partition("[")[0])
            return (
                Expr("next", (inner,), position=node.position) if symbol and symbol.role != "param" else inner
            )

        return tuple(rewrite(element, later) for element in self.elements(node.args[0]))

    def _previous(self, node: Expr) -> Elements:
        symbol, current = self.scope.symbols[node.args[0].name], self.elements(node.args[0])
        if symbol.role == "param":
            return current
        assert symbol.value is not None
        names = [f"previous({element.name})" for element in current]
        initial = spread(self.elements(symbol.value), symbol.length)
        if symbol.integer:
            # A proof assumes a whole number, and a param or an element need not be one.
            initial = tuple(x if constant_value(x).is_integer() else call("round", x) for x in initial)
        for name, value, element in zip(names, initial, current, strict=True):
            role = "hidden" if symbol.role == "hidden" else "state"
            self.memory[name] = replace(symbol, name=name, role=role, value=value, length=None), element  # type: ignore[arg-type]
        return tuple(Expr("sym", name=name, position=node.position) for name in names)

    def _ewma(self, node: Expr) -> Elements:
        symbol = self.scope.symbols.get(node.args[0].name) or Symbol("", "aux")
        current = self.elements(node.args[0])
        if symbol.role == "param":
            return current
        (weight,) = self.elements(node.args[1])
        # An average of values in a range stays in that range, so a proof may assume it.
        low, high = symbol.bounds or (-UNBOUNDED, UNBOUNDED)
        self.memory[STARTED] = Symbol(STARTED, "state", const(0), (0.0, 1.0), integer=True), const(1)
        averages = []
        for element in current:
            name = f"ewma({show(element)}, {show(weight)})"
            last = sym(name)
            averages.append(call("if", call(">", sym(STARTED), 0), last + weight * (element - last), element))
            state = Symbol(name, "state", const(min(max(0, low), high)), symbol.bounds, symbol.unit)
            self.memory[name] = state, averages[-1]
        return tuple(averages)


LOWERINGS: dict[str, Callable[[Lowering, Expr], Elements]] = {
    **dict.fromkeys(("mean", "sum", "sd", "min", "max"), Lowering._reduce),
    **dict.fromkeys(("grad", "laplacian", "shift"), Lowering._stencil),
    "at": Lowering._at,
    "vector": Lowering._vector,
    "fill": Lowering._fill,
    "index": Lowering._index,
    "next": Lowering._next,
    "previous": Lowering._previous,
    "ewma": Lowering._ewma,
}
