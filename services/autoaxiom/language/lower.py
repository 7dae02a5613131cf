"""Writing one well-typed expression in scalar operators."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from autoaxiom.language import lookups
from autoaxiom.language.domain import DISTRIBUTIONS, Boundary, Role, Side, Symbol
from autoaxiom.language.ir import Expr, call, const, rewrite, substitute, sym, symbols
from autoaxiom.language.limits import MAX_DEPTH, MAX_FLAT_NODES
from autoaxiom.language.operators import CONSTANTS, constant_value
from autoaxiom.language.printer import show
from autoaxiom.language.shapes import Scope
from autoaxiom.language.statements import refuse

Elements = tuple[Expr, ...]

# 0 at the first step and 1 ever after: an average starts from its first sample.
STARTED = "ewma.started"
HAS_STARTED = call(">", sym(STARTED), 0)
# A reduction such as sd(x) counts once for each use, so this is far above the limit on distinct nodes.
_MAX_TREE = 100 * MAX_FLAT_NODES
_ZERO = const(0)
_CLOSED = Boundary("neumann", _ZERO)


def element_names(name: str, length: int | None) -> list[str]:
    return [f"{name}[{index}]" for index in range(length)] if length else [name]


def spread(elements: Elements, length: int | None) -> Elements:
    return elements * (length or 1) if len(elements) == 1 else elements


def fold(op: str, elements: Sequence[Expr]) -> Expr:
    """Pairwise, so that a long vector does not make a deep tree."""
    half = len(elements) // 2
    return call(op, fold(op, elements[:half]), fold(op, elements[half:])) if half else elements[0]


class Lowering:
    """`known` holds the names to replace. `memory` collects the states that the `MEMORY` forms need."""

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
        if node.name in CONSTANTS and node.name not in self.scope.shapes:
            return (CONSTANTS[node.name],)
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
        vector, indices = map(self.elements, node.args)
        return tuple(
            vector[int(value)]
            if (value := constant_value(index)).is_integer() and -len(vector) <= value < len(vector)
            else lookups.element(vector, index)
            for index in indices
        )

    def _sign(self, node: Expr) -> Elements:
        return tuple(map(lookups.sign, self.elements(node.args[0])))

    def _extreme_index(self, node: Expr) -> Elements:
        return (lookups.extreme_index(node.op.removeprefix("arg"), self.elements(node.args[0]))[0],)

    def _interp(self, node: Expr) -> Elements:
        points, fixed = self.scope.numbers(node.args[1]), self.scope.numbers(node.args[2])
        values = self.elements(node.args[2]) if any(map(math.isnan, fixed)) else list(map(const, fixed))
        return tuple(lookups.interpolated(x, points, values) for x in self.elements(node.args[0]))

    def _product(self, node: Expr) -> Elements:
        vector, sums = self.elements(node.args[1]), []
        for row in self.scope.rows(node.args[0]) or ():
            weights = (self.elements(entry)[0] for entry in row)
            terms = [w * x for w, x in zip(weights, vector, strict=True) if w != _ZERO or x.args]
            sums.append(fold("+", terms or [_ZERO]))
        return tuple(sums)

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
        names = [f"previous({element.name})" for element in current]
        for name, value, element in zip(names, self._initial(symbol), current, strict=True):
            role = "hidden" if symbol.role == "hidden" else "state"
            self.memory[name] = replace(symbol, name=name, role=role, value=value, length=None), element  # type: ignore[arg-type]
        return tuple(Expr("sym", name=name, position=node.position) for name in names)

    def _delay(self, node: Expr) -> Elements:
        steps = int(self.scope.number(node.args[1]))
        return tuple(self._delayed(element, steps) for element in self.elements(node.args[0]))

    def _delayed(self, element: Expr, steps: int) -> Expr:
        """A line of states.

        All about them follows from the element, since any other delay of it shares them.
        """
        symbol = self._declared(element)
        if element.op == "const" or (symbol and symbol.role == "param"):
            return element
        roles = (self._declared(sym(name)) for name in symbols(element) if name != "t")
        role: Role = "state" if all(read and read.role != "hidden" for read in roles) else "hidden"
        start, earlier = self._before_the_run(element, symbol), element
        for count in range(1, steps + 1):
            name = f"delay({show(element)}, {count})"
            state = Symbol(name, role, start or _nearest_zero(symbol))
            if symbol:
                state = replace(state, bounds=symbol.bounds, unit=symbol.unit, integer=symbol.integer)
            self.memory[name] = state, earlier
            earlier = sym(name) if start else self._once_started(sym(name), element)
        return earlier

    def _declared(self, element: Expr) -> Symbol | None:
        """The symbol that a flat name is, or is an element of."""
        return self.scope.symbols.get(element.name.partition("[")[0])

    def _before_the_run(self, element: Expr, symbol: Symbol | None) -> Expr | None:
        """What a delay first gives. None is the value at the first step."""
        if symbol is None or symbol.value is None:
            return _nearest_zero(symbol)
        if symbol.value.op in DISTRIBUTIONS:
            return None
        return self._initial(symbol)[element_names(symbol.name, symbol.length).index(element.name)]

    def _initial(self, symbol: Symbol) -> Elements:
        assert symbol.value is not None
        initial = spread(self.elements(symbol.value), symbol.length)
        if symbol.integer:
            # A proof assumes a whole number, and a param or an element need not be one.
            return tuple(x if constant_value(x).is_integer() else call("round", x) for x in initial)
        return initial

    def _once_started(self, later: Expr, at_first: Expr) -> Expr:
        self.memory[STARTED] = Symbol(STARTED, "state", const(0), (0.0, 1.0), integer=True), const(1)
        return call("if", HAS_STARTED, later, at_first)

    def _ewma(self, node: Expr) -> Elements:
        (weight,) = self.elements(node.args[1])
        return tuple(self._averaged(element, weight) for element in self.elements(node.args[0]))

    def _averaged(self, element: Expr, weight: Expr) -> Expr:
        symbol = self._declared(element) or Symbol("", "aux")
        if element.op == "const" or symbol.role == "param":
            return element
        last = sym(f"ewma({show(element)}, {show(weight)})")
        average = self._once_started(last + weight * (element - last), element)
        # No step reads the start. It is some value of the element, so that it widens no bound on the average.
        typical = constant_value(
            substitute(element, {name: self._typical(name) for name in symbols(element)})
        )
        start = _ZERO if math.isnan(typical) else const(typical)
        # An average of values in a range stays in that range.
        self.memory[last.name] = Symbol(last.name, "state", start, symbol.bounds, symbol.unit), average
        return average

    def _typical(self, name: str) -> Expr:
        symbol = self._declared(sym(name))
        is_stated = symbol and symbol.role == "param" and not symbol.length
        return (symbol and is_stated and symbol.value) or _nearest_zero(symbol)


def _nearest_zero(symbol: Symbol | None) -> Expr:
    low, high = (symbol and symbol.bounds) or (0.0, 0.0)
    if symbol and symbol.integer:
        low, high = math.ceil(low), math.floor(high)
    return const(min(max(0.0, low), high))


LOWERINGS: dict[str, Callable[[Lowering, Expr], Elements]] = {
    **dict.fromkeys(("mean", "sum", "sd", "min", "max"), Lowering._reduce),
    **dict.fromkeys(("grad", "laplacian", "shift"), Lowering._stencil),
    **dict.fromkeys(("argmin", "argmax"), Lowering._extreme_index),
    "sign": Lowering._sign,
    "interp": Lowering._interp,
    "@": Lowering._product,
    "delay": Lowering._delay,
    "at": Lowering._at,
    "vector": Lowering._vector,
    "fill": Lowering._fill,
    "index": Lowering._index,
    "next": Lowering._next,
    "previous": Lowering._previous,
    "ewma": Lowering._ewma,
}
