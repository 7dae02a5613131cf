"""Types and vector lengths: each expression is a number or a condition, alone or in a vector."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from autoaxiom.errors import did_you_mean
from autoaxiom.language.domain import DISTRIBUTIONS, Symbol
from autoaxiom.language.faults import Fault, Kind
from autoaxiom.language.foreign import how_to_write
from autoaxiom.language.forms import FORMS, MEMORY, Boundaries, ends_of, is_matrix, needs
from autoaxiom.language.ir import Expr, Path, distinct, substitute, sym, symbols
from autoaxiom.language.limits import MAX_FLAT_NODES, MAX_LENGTH, too_large
from autoaxiom.language.operators import CONSTANTS, FUNCTIONS, OPERATORS, Type, constant_value
from autoaxiom.language.printer import show


class Shape(NamedTuple):
    type: Type = "real"
    length: int | None = None

    def __str__(self) -> str:
        noun = "number" if self.type == "real" else "condition"
        return f"a vector of {self.length} {noun}s" if self.length else f"a {noun}"


NUMBER = Shape()
_FUNCTIONS = [*FUNCTIONS, *(name for name, form in FORMS.items() if form.about), "ln", "if", "next"]
_MATRIX_HINT = "a matrix can only multiply a vector, as in A @ x"
# What each element of a computed index, and each point of a table, is written out as.
_LOOKUP_NODES = 8


@dataclass(frozen=True)
class Scope:
    """What an expression may use.

    A shape of None marks a name whose own rule is at fault. `barred` says why a name cannot be read.
    """

    shapes: Mapping[str, Shape | None]
    symbols: Mapping[str, Symbol]
    boundaries: Boundaries = field(default_factory=dict)
    barred: Mapping[str, str] = field(default_factory=dict)
    next_allowed: bool = False
    memory_allowed: bool = True
    matrices: Mapping[str, Expr] = field(default_factory=dict)

    def rows(self, expr: Expr) -> list[tuple[Expr, ...]] | None:
        """Those of a matrix that is written out or named. None for anything else."""
        matrix = self.matrices.get(expr.name, expr)
        return [row.args for row in matrix.args] if is_matrix(matrix) else None

    def number(self, expr: Expr) -> float:
        """The value of what reads only params without a range. Anything else is NaN."""
        return constant_value(substitute(expr, {name: self._fixed(name) for name in symbols(expr)}))

    def numbers(self, expr: Expr) -> list[float]:
        """The same, for each element of a vector that is written out or is a param."""
        vector = self._fixed(expr.name) if expr.name else expr
        return list(map(self.number, vector.args)) if vector.op == "vector" else [math.nan]

    def _fixed(self, name: str) -> Expr:
        param = self.symbols.get(name)
        if param and param.role == "param" and param.value and not param.bounds:
            return param.value if param.value.op == "vector" or not param.length else sym(name)
        return sym(name) if name in self.shapes else CONSTANTS.get(name, sym(name))


class _Stop(Exception):
    """A node's fault is recorded, and its shape is unknown."""


class Inference:
    """Finds the shapes of expressions, and collects their faults."""

    def __init__(self) -> None:
        self.faults: list[Fault] = []
        self.flat_nodes = 0

    def shape(self, expr: Expr, scope: Scope, owner: str = "", *, draw: bool = False) -> Shape | None:
        """None if there is a fault. With `draw`, the root may be a distribution."""
        self._scope, self._owner, self._draw = scope, owner, draw
        if problem := too_large(expr):
            self.faults.append(Fault("too_large", problem, "", owner, (), expr.position))
            return None
        shape = self._infer(expr, ())
        if shape and self.flat_nodes > MAX_FLAT_NODES:
            message = f"with its vectors written out, a step has more than {MAX_FLAT_NODES:,} operations"
            self.faults.append(Fault("too_large", message, "use shorter vectors", owner, (), expr.position))
            return None
        return shape

    def expect(
        self, expr: Expr, wanted: Shape, scope: Scope, owner: str, what: str, *, draw: bool = False
    ) -> None:
        """A single value also serves for a vector, whose elements all get it."""
        shape = self.shape(expr, scope, owner, draw=draw)
        if shape and (shape.type != wanted.type or shape.length not in (None, wanted.length)):
            hint = _conversion(shape, wanted)
            self.faults.append(
                Fault("type", f"{what} must be {wanted}, not {shape}", hint, owner, (), expr.position)
            )

    def _fail(self, kind: Kind, message: str, node: Expr, path: Path, hint: str = "") -> _Stop:
        suggestion = hint.split("'")[1] if hint.startswith("did you mean") else ""
        self.faults.append(Fault(kind, message, hint, self._owner, path, node.position, suggestion))
        return _Stop()

    def _infer(self, node: Expr, path: Path) -> Shape | None:
        if node.op == "const":
            return NUMBER
        try:
            shape = self._symbol(node, path) if node.op == "sym" else self._call(node, path)
        except _Stop:
            return None
        self.flat_nodes += (shape.length or 1) if shape else 0
        return shape

    def _symbol(self, node: Expr, path: Path) -> Shape | None:
        scope, name = self._scope, node.name
        if name in scope.barred:
            raise self._fail("forbidden_read", scope.barred[name], node, path)
        if name in scope.shapes:
            return scope.shapes[name]
        if name in scope.matrices:
            raise self._fail("type", f"'{name}' is a matrix", node, path, _MATRIX_HINT)
        if name in CONSTANTS or name.startswith("#"):  # the second is a constant that is being tuned
            return NUMBER
        known = [other for other in scope.shapes if other not in scope.barred and other != self._owner]
        hint = did_you_mean(name, known) or f"the names here are {', '.join(known[:20]) or 'none'}"
        raise self._fail("unknown_symbol", f"unknown symbol '{name}'", node, path, hint)

    def _call(self, node: Expr, path: Path) -> Shape:
        op, count = node.op, len(node.args)
        if op in OPERATORS and count == len(OPERATORS[op].takes):
            shapes = self._arguments(node, path, OPERATORS[op].takes)
            return Shape(OPERATORS[op].gives, self._common_length(node, path, shapes))
        if op in DISTRIBUTIONS and (path or not self._draw):
            hint = f"a domain or a baseline can name one: w ~ {op}(...)"
            raise self._fail("type", f"{op} is a random draw, which cannot be used here", node, path, hint)
        if is_matrix(node):
            hint = f"{_MATRIX_HINT}; name one with: param A = [[1, 2], [3, 4]]"
            raise self._fail("type", "a matrix cannot stand here", node, path, hint)
        self._check_arity(node, path)
        if op == "@":
            return self._product(node, path)
        if op == "index":
            return self._index(node, path)
        if op == "previous" and node.args[0].name in self._scope.shapes:
            self._check_previous(node, path)
        shapes = self._arguments(node, path, [NUMBER.type] * count)
        if op in DISTRIBUTIONS:
            return Shape("real", self._common_length(node, path, shapes))
        return Shape("real", _LENGTHS[op](self, node, path, shapes))

    def _check_arity(self, node: Expr, path: Path) -> None:
        op, count = node.op, len(node.args)
        if op in FORMS:
            least, most = FORMS[op][:2]
        elif op in OPERATORS or op in DISTRIBUTIONS:
            least = most = DISTRIBUTIONS.get(op) or len(OPERATORS[op].takes)
        else:
            hint = how_to_write(node) or did_you_mean(op, _FUNCTIONS)
            if op in self._scope.shapes:
                hint = f"to multiply, write {op} * (...)"
            raise self._fail("unknown_function", f"unknown function '{op}'", node, path, hint)
        if count < least or (most and count > most):
            wanted = (
                f"at least {least}"
                if not most or op in ("min", "max")
                else f"{least} or {most}"
                if most > least
                else least
            )
            message = f"{op} takes {wanted} argument{'s' * ((most or 2) > 1)}, not {count}"
            raise self._fail("arity", message, node, path)

    def _arguments(self, node: Expr, path: Path, takes: Sequence[Type]) -> list[Shape]:
        shapes = []
        for index, arg in enumerate(node.args):
            shape = self._infer(arg, (*path, index))
            if shape and shape.type != takes[index]:
                wanted = Shape(takes[index], shape.length)
                message = f"'{node.op}' needs {wanted} here, but {_quote(arg)} is {shape}"
                self._fail("type", message, arg, (*path, index), _conversion(shape, wanted))
            elif shape:
                shapes.append(shape)
        if len(shapes) < len(takes):
            raise _Stop
        return shapes

    def _common_length(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        lengths = {shape.length for shape in shapes if shape.length}
        if len(lengths) > 1:
            message = f"'{node.op}' is given vectors of different lengths: {min(lengths)} and {max(lengths)}"
            raise self._fail("type", message, node, path)
        return lengths.pop() if lengths else None

    def _vector_length(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int:
        if not shapes[0].length:
            what = "an index" if node.op == "at" else node.op + " with one argument" * (node.op in OPERATORS)
            kind: Kind = "arity" if node.op in OPERATORS else "type"
            raise self._fail(
                kind, f"{what} needs a vector, but {_quote(node.args[0])} is a number", node, path
            )
        self.flat_nodes += shapes[0].length
        return shapes[0].length

    def _whole(self, node: Expr, path: Path, what: str, low: int, high: int) -> int:
        value = self._scope.number(node.args[1]) if node.op == "delay" else constant_value(node.args[1])
        if not low <= value <= high or value != int(value):
            raise self._fail(
                "type", f"{what} must be a whole number from {low} to {high}", node.args[1], (*path, 1)
            )
        return int(value)

    def _index(self, node: Expr, path: Path) -> Shape:
        symbol = self._scope.symbols.get(node.args[0].name)
        if symbol is None or not symbol.length:
            raise self._fail("type", "index takes the name of a declared vector", node, path)
        return Shape("real", symbol.length)

    def _reduction(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> None:
        self._vector_length(node, path, shapes)

    def _element(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        length = self._vector_length(node, path, shapes)
        if symbols(node.args[1]) or shapes[1].length:
            self.flat_nodes += _LOOKUP_NODES * length * (shapes[1].length or 1)
        else:
            self._whole(node, path, "this index", -length, length - 1)
        return shapes[1].length

    def _alike(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        return shapes[0].length

    def _table(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        points = self._scope.numbers(node.args[1])
        if len(points) < 2 or not all(a < b for a, b in pairwise(points)):
            message = "the second argument of interp must be a vector of numbers that rise"
            hint = "write it out, or name a param that has no range"
            raise self._fail("type", message, node.args[1], (*path, 1), hint)
        if shapes[2].length != len(points):
            message = f"interp needs a value for each of its {len(points)} points, but is given {shapes[2]}"
            raise self._fail("type", message, node.args[2], (*path, 2))
        self.flat_nodes += _LOOKUP_NODES * len(points) * (shapes[0].length or 1)
        return shapes[0].length

    def _product(self, node: Expr, path: Path) -> Shape:
        if (rows := self._scope.rows(node.args[0])) is None:
            message = f"'@' needs a matrix on its left, not {_quote(node.args[0])}"
            raise self._fail("type", message, node, path, "for two vectors, write sum(a * b)")
        # A named matrix holds only numbers, and has no nodes here for a fault to point at.
        for index, row in enumerate(node.args[0].args):
            self._literal(row, path, self._arguments(row, (*path, 0, index), [NUMBER.type] * len(row.args)))
        if (vector := self._infer(node.args[1], (*path, 1))) is None:
            raise _Stop
        if vector.type != "real" or {len(row) for row in rows} != {vector.length or 1}:
            widths = " or ".join(map(str, sorted({len(row) for row in rows})))
            raise self._fail("type", f"a matrix with rows of {widths} cannot multiply {vector}", node, path)
        self.flat_nodes += 2 * len(rows) * len(rows[0])
        return Shape("real", len(rows) if rows[1:] else None)

    def _literal(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int:
        if len(shapes) > MAX_LENGTH or any(shape.length for shape in shapes):
            raise self._fail("type", f"a vector holds up to {MAX_LENGTH:,} single numbers", node, path)
        return len(shapes)

    def _fill(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        length = self._whole(node, path, "a vector's length", 2, MAX_LENGTH)
        return self._common_length(node, path, [shapes[0], Shape("real", length)])

    def _stencil(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int:
        length = self._vector_length(node, path, shapes)
        self.flat_nodes += 4 * length
        if node.op == "shift":
            self._whole(node, path, "a shift", -length, length)
        elif shapes[1:] and shapes[1].length:
            raise self._fail("type", f"the spacing of {node.op} is a single number", node.args[1], (*path, 1))
        for end in ends_of(node, self._scope.boundaries):
            for name in needs(end.value, {}):
                if name in self._scope.barred:
                    message = f"this uses a boundary that reads '{name}', and {self._scope.barred[name]}"
                    raise self._fail("forbidden_read", message, node, path)
        return length

    def _remembered(self, node: Expr, path: Path) -> Symbol | None:
        if not self._scope.memory_allowed:
            raise self._fail("type", f"{node.op} cannot be used here", node, path)
        if node.op == "previous" and (node.args[0].op != "sym" or node.args[0].name.startswith("#")):
            hint = "write delay(..., 1)"
            raise self._fail("type", "previous takes a name, not an expression", node, path, hint)
        if any(inner.op == "next" for inner in distinct(node)):
            raise self._fail("type", f"{node.op} cannot hold next(...)", node, path)
        return self._scope.symbols.get(node.args[0].name)

    def _previous(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        self._remembered(node, path)
        return shapes[0].length

    def _check_previous(self, node: Expr, path: Path) -> None:
        """Comes before the argument's shape, which is not yet known if it is a later local."""
        symbol, name = self._remembered(node, path), node.args[0].name
        if symbol is None or symbol.value is None or symbol.value.op in DISTRIBUTIONS:
            hint = f"declare it with one: {symbol.role if symbol else 'aux'} {name} = 0 in ..."
            raise self._fail(
                "type", f"previous({name}) needs a fixed initial value for '{name}'", node, path, hint
            )

    def _delay(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        self._remembered(node, path)
        steps = self._whole(node, path, "a delay, as a number or a param without a range,", 1, MAX_LENGTH)
        self.flat_nodes += _LOOKUP_NODES * steps * (shapes[0].length or 1)
        return shapes[0].length

    def _ewma(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        self._remembered(node, path)
        weight = node.args[1]
        low = high = 1.0 if weight.name.startswith("#") else constant_value(weight)
        param = self._scope.symbols.get(weight.name)
        if param and param.role == "param" and param.value and not param.length:
            low, high = param.bounds or (constant_value(param.value),) * 2
        if not 0 < low <= high <= 1:
            message = "the weight of ewma must be a number or a param, above 0 and at most 1"
            raise self._fail("type", message, weight, (*path, 1))
        return shapes[0].length

    def _next(self, node: Expr, path: Path, shapes: Sequence[Shape]) -> int | None:
        if not self._scope.next_allowed:
            raise self._fail(
                "forbidden_read", "next(...) can be used only in 'always', 'monitor' and 'until'", node, path
            )
        stack = list(node.args)
        for inner in stack:
            symbol = self._scope.symbols.get(inner.name)
            stated = (
                symbol.role in ("state", "hidden", "param")
                if symbol
                else inner.name not in self._scope.shapes
            )
            if (inner.op == "sym" and not stated) or inner.op in ("next", *MEMORY):
                hint = "for a control, compare it with previous(...)"
                raise self._fail(
                    "type", f"next(...) is for states, and {_quote(inner)} is not one", node, path, hint
                )
            stack += [*inner.args, *(end.value for end in ends_of(inner, self._scope.boundaries))]
        return shapes[0].length


_LENGTHS: dict[str, Callable[[Inference, Expr, Path, Sequence[Shape]], int | None]] = {
    **dict.fromkeys(("mean", "sum", "sd", "min", "max", "argmin", "argmax"), Inference._reduction),
    "sign": Inference._alike,
    "interp": Inference._table,
    "delay": Inference._delay,
    **dict.fromkeys(("grad", "laplacian", "shift"), Inference._stencil),
    "at": Inference._element,
    "vector": Inference._literal,
    "fill": Inference._fill,
    "previous": Inference._previous,
    "ewma": Inference._ewma,
    "next": Inference._next,
}


def _quote(expr: Expr) -> str:
    text = show(expr)
    return f"'{text[:57]}...'" if len(text) > 60 else f"'{text}'"


def _conversion(shape: Shape, wanted: Shape) -> str:
    if shape.type != wanted.type:
        return (
            "write if(condition, 1, 0)" if shape.type == "bool" else "compare it with something, as in x > 0"
        )
    return "" if wanted.length else "reduce it with mean, sum, max or min, or take an element, as in x[0]"
