"""Interval evaluation of whole expressions, in which a branch knows the condition that led to it."""

from __future__ import annotations

from collections.abc import Container, Mapping
from math import inf
from typing import NamedTuple

from autoaxiom.language.ir import Expr, call
from autoaxiom.verify.arithmetic import DOUBLES, LARGEST, Arithmetic, Interval
from autoaxiom.verify.idioms import IDIOMS
from autoaxiom.verify.intervals import RULES, Image, magnitude, whole_power
from autoaxiom.verify.logic import BRANCHING, OPPOSITE, ascending, branches, divisor, negation, whole_exponent

Box = Mapping[str, Interval]

# Past this nesting, or this many nodes for one expression, branches are no longer told apart.
_DEPTH = 16
_WORK = 3000

# An operator applied to one node twice.
_ON_ITSELF = {"-": 0.0, "<": 0.0, ">": 0.0, "!=": 0.0, "<=": 1.0, ">=": 1.0, "==": 1.0}


class Enclosure(NamedTuple):
    """Bounds on a node wherever it is defined. `suspect` is a node that may make it undefined."""

    low: float
    high: float
    suspect: Expr | None = None


class Scope:
    """What intervals can say over a box of inputs. The nodes in `total` are known to be defined."""

    def __init__(self, box: Box, numbers: Arithmetic, total: Container[Expr] = ()) -> None:
        self.box, self.numbers, self.total = box, numbers, total
        self.facts: dict[Expr, Enclosure] = {}
        self._known: dict[Expr, Enclosure] = {}
        self._depth = 0
        self._work = [0]

    def enclose(self, expr: Expr) -> Enclosure:
        self._work[0] = 0
        return self._enclose(expr)

    def assuming(self, condition: Expr, truth: bool = True) -> Scope | None:
        """The part of this scope where the condition is defined and has that truth, or None if none."""
        inner = Scope(self.box, self.numbers, self.total)
        inner.facts, inner._depth, inner._work = dict(self.facts), self._depth + 1, self._work
        pending = [(condition, float(truth), float(truth))]
        while pending:
            node, low, high = pending.pop()
            if node.op in ("and", "or", "not"):
                before = inner.facts.get(node, Enclosure(0.0, 1.0))
            else:
                before = inner.facts.get(node) or self._enclose(node)
            low, high = max(low, before.low), min(high, before.high)
            if low > high:
                return None
            inner.facts[node] = Enclosure(low, high)
            if node.op in OPPOSITE:
                inner.facts[negation(node)] = Enclosure(1 - low, 1 - low)
            if node.args and (low, high) != before[:2]:
                pending.extend(self._implied(node, low, high))
        inner._known = dict(inner.facts)
        return inner

    def _implied(self, node: Expr, low: float, high: float) -> list[tuple[Expr, float, float]]:
        """Bounds on a node's arguments. Only operators that never round are followed backwards."""
        op, args = node.op, node.args
        if op in OPPOSITE:
            return self._compared(node if low else negation(node))
        if op == "not":
            return [(args[0], 1 - low, 1 - low)]
        if op == ("and" if low else "or"):
            return [(arg, low, low) for arg in args]
        if op == "neg":
            return [(args[0], -high, -low)]
        if op == "abs":
            inside = self._enclose(args[0])
            return [(args[0], low if inside.low > -low else -high, -low if inside.high < low else high)]
        if op in ("min", "max"):
            return [(arg, low, inf) if op == "min" else (arg, -inf, high) for arg in args]
        return []

    def _compared(self, comparison: Expr) -> list[tuple[Expr, float, float]]:
        small, large = ascending(comparison)
        below, above = self._enclose(small), self._enclose(large)
        if comparison.op == "!=":
            return []
        if comparison.op == "==":
            return [(small, above.low, above.high), (large, below.low, below.high)]
        least, most = below.low, above.high
        if comparison.op in ("<", ">"):
            least, most = self.numbers.after(least, inf), self.numbers.after(most, -inf)
        return [(small, -inf, most), (large, least, inf)]

    def _enclose(self, root: Expr) -> Enclosure:
        known, stack = self._known, [root]
        while stack:
            node = stack[-1]
            if node in known:
                stack.pop()
                continue
            result: Enclosure | list[Expr]
            if not node.args:
                result = Enclosure(*self.box[node.name]) if node.name else Enclosure(node.value, node.value)
            elif node.op in BRANCHING:
                result = self._branch(node)
            else:
                result = [arg for arg in node.args if arg not in known] or self._apply(node)
            if isinstance(result, list):
                stack.extend(result)
                continue
            if result.suspect is not None and node in self.total:
                result = Enclosure(result.low, result.high)
            known[stack.pop()] = result
            self._work[0] += 1
        return known[root]

    def _branch(self, node: Expr) -> Enclosure | list[Expr]:
        """The node's enclosure, or the nodes that are needed first."""
        known, condition = self._known, node.args[0]
        if condition not in known:
            return [condition]
        test = known[condition]
        sides = zip((True, False), branches(node), strict=True)
        taken = [(truth, side) for truth, side in sides if test.low <= truth <= test.high]
        parts = []
        if len(taken) == 2 and self._depth < _DEPTH and self._work[0] < _WORK:
            for truth, side in taken:
                scope = self if side.op == "const" else self.assuming(condition, truth)
                if scope is not None:
                    parts.append(scope._enclose(side))
        if not parts:
            if missing := [side for _, side in taken if side not in known]:
                return missing
            parts = [known[side] for _, side in taken]
        first, last = parts[0], parts[-1]
        suspect = test.suspect or first.suspect or last.suspect
        return Enclosure(min(first.low, last.low), max(first.high, last.high), suspect)

    def _span(self, node: Expr) -> Interval:
        return (self._known.get(node) or self._enclose(node))[:2]

    def _apply(self, node: Expr) -> Enclosure:
        suspect, args = None, []
        for arg in node.args:
            low, high, culprit = self._known[arg]
            suspect = suspect or culprit
            args.append((low, high))
        low, high, defined = self._image(node, args)
        if self.numbers is DOUBLES and (low == -inf or high == inf):
            low, high, defined = max(low, -LARGEST), min(high, LARGEST), False
        return Enclosure(min(low, LARGEST), max(high, -LARGEST), suspect or (None if defined else node))

    def _image(self, node: Expr, args: list[Interval]) -> Image:
        op = node.op
        if len(args) == 2 and node.args[0] is node.args[1]:
            if op in _ON_ITSELF:
                return _ON_ITSELF[op], _ON_ITSELF[op], True
            if op == "*":
                return whole_power(self.numbers, args[0], 2)
            if op == "/":
                return 1.0, 1.0, magnitude(args[0])[0] > 0
        if (exponent := whole_exponent(node)) is not None:
            size = self.facts.get(call("abs", node.args[0])) if self.facts else None
            if size is None or not args[0][0] < 0 < args[0][1]:
                return whole_power(self.numbers, args[0], exponent)
            low, high, defined = whole_power(self.numbers, size[:2], exponent)
            return -high if exponent % 2 else low, high, defined
        image = RULES[op](self.numbers, *args)
        if op in IDIOMS and (span := IDIOMS[op](node, self._span)):
            image = max(image[0], span[0]), min(image[1], span[1]), image[2]
        if self.facts and not image[2] and (below := divisor(node)) is not None and op != "log":
            # A guard such as abs(d) > 0.01 cuts a hole in the divisor, which no interval shows.
            size = self.facts.get(call("abs", below))
            if size is not None and size.low > 0:
                if op == "mod":
                    return image[0], image[1], True
                above = magnitude(args[0]) if op == "/" else (0.0, 2.0)
                most = RULES["/"](self.numbers, above, size[:2])[1]
                return max(image[0], -most), min(image[1], most), True
        return image
