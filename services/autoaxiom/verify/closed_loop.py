"""One step of a flattened domain, as expressions over the inputs that a proof leaves open."""

from __future__ import annotations

import math
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from autoaxiom.language.domain import DISTRIBUTIONS, UNBOUNDED, Domain, Symbol
from autoaxiom.language.flatten import stepped
from autoaxiom.language.integrate import INTERNAL
from autoaxiom.language.ir import Expr, call, const, sym, symbols
from autoaxiom.language.operators import constant_value
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.scope import Enclosure, Scope


class Input(NamedTuple):
    """The values that an open input may take. Only a draw has an infinite end."""

    low: float
    high: float
    integer: bool = False


ANY = Input(-UNBOUNDED, UNBOUNDED)


def base_name(name: str) -> str:
    return name.partition("[")[0]


def declared(symbol: Symbol) -> Input:
    low, high = symbol.bounds or ANY[:2]
    if symbol.integer:
        return Input(float(math.ceil(low)), float(math.floor(high)), True)
    return Input(float(low), float(high))


def is_supplied(flat: Domain, name: str) -> bool:
    """Whether the plant's own code, which no proof can see, may change this state."""
    return flat.plant is not None and name not in flat.nexts


def has_rates(flat: Domain) -> bool:
    """Whether some state follows a `der`."""
    return any(name.startswith(INTERNAL) for name in flat.rules)


class ClosedLoop:
    """Makes each different node once, so that nodes can be compared by identity."""

    def __init__(self, flat: Domain, start_label: str = "{} at the start") -> None:
        self.flat = flat
        self.inputs: dict[str, Input] = {}
        self._nodes: dict[Expr, Expr] = {}
        self.now = Step(self, "{}", self._any_state, lambda: self.open("t", Input(0.0, UNBOUNDED)))
        self.start = Step(self, start_label, self._initial_state, lambda: self.node(const(0)))

    def node(self, expr: Expr) -> Expr:
        return self._nodes.setdefault(expr, expr)

    def call(self, op: str, *args: Expr | float) -> Expr:
        return self.node(Expr(op, tuple(a if isinstance(a, Expr) else self.node(const(a)) for a in args)))

    def open(self, name: str, values: Input) -> Expr:
        self.inputs[name] = values
        return self.node(sym(name))

    def enclose(self, expr: Expr) -> Enclosure:
        """Bounds that do not lean on a range that is still to be proved."""
        claimed = {*self.flat.nexts, *self.flat.controls}
        box = {name: (-inf, inf) if name in claimed else self.inputs[name][:2] for name in symbols(expr)}
        return Scope(box, REALS).enclose(expr)

    def _any_state(self, symbol: Symbol) -> Expr:
        return self.open(symbol.name, declared(symbol))

    def _initial_state(self, symbol: Symbol) -> Expr:
        # A plant may write its state before the first step.
        if symbol.value is None or is_supplied(self.flat, symbol.name):
            return self.open(self.start.label.format(symbol.name), declared(symbol))
        return self.start.inline(symbol.value, f"the initial draw of {symbol.name}")

    def draw(self, name: str, distribution: str, args: tuple[Expr, ...]) -> Expr:
        """An expression that takes every value in the draw's support, and no other."""
        if distribution == "uniform":
            low, high = self.enclose(args[0]), self.enclose(args[1])
            if low.low == low.high <= high.low == high.high and not (low.suspect or high.suspect):
                return self.open(name, Input(low.low, high.high))
            free = self.open(f"draw of {name}", Input(min(low.low, high.low), max(low.high, high.high)))
            return self.call("clamp", free, *args)
        support = SUPPORTS[distribution]
        # Where a parameter is at its limit, the draw is certain.
        certain = [
            (condition, value)
            for op, index, limit, value in DEGENERATE[distribution]
            if self.enclose(condition := self.call(op, args[index], limit)).high > 0
        ]
        drawn = self.open(f"draw of {name}" if certain else name, support)
        for condition, value in certain:
            drawn = self.call("if", condition, args[0] if value is None else value, drawn)
        return drawn


SUPPORTS = {
    "normal": Input(-inf, inf),
    "poisson": Input(0.0, inf, True),
    "exponential": Input(0.0, inf),
    "bernoulli": Input(0.0, 1.0, True),
}
# A comparison, the parameter and its limit, and the only value then drawn (None: the mean).
DEGENERATE: dict[str, list[tuple[str, int, float, float | None]]] = {
    "normal": [("==", 1, 0.0, None)],
    "poisson": [("==", 0, 0.0, 0.0)],
    "exponential": [],
    "bernoulli": [("==", 0, 0.0, 0.0), ("==", 0, 1.0, 1.0)],
}


class Step:
    """The value of every symbol at one step. `label` turns a name into what a verdict calls it."""

    def __init__(
        self, loop: ClosedLoop, label: str, state: Callable[[Symbol], Expr], time: Callable[[], Expr]
    ) -> None:
        self._loop, self.label, self._state, self._time = loop, label, state, time
        self.values: dict[str, Expr] = {}
        self.inlined: dict[Expr, Expr] = {}
        self.following: Step | None = None

    @property
    def later(self) -> Step:
        if self.following is None:
            self.following = Step(self._loop, f"next({self.label})", self._next_state, self._next_time)
        return self.following

    def after(self, steps: int) -> Step:
        return self.later.after(steps - 1) if steps else self

    def _next_state(self, symbol: Symbol) -> Expr:
        flat, name = self._loop.flat, symbol.name
        if is_supplied(flat, name):
            return self._loop.open(self.later.label.format(name), ANY)
        return self.inline(stepped(flat, name), f"the draw in next {name}")

    def _next_time(self) -> Expr:
        horizon = self._loop.flat.horizon
        return self._loop.call("+", self.inline(sym("t")), horizon.dt if horizon else 1.0)

    def inline(self, root: Expr, name: str = "") -> Expr:
        """`root` over the open inputs. If it is a draw, that takes `name`."""
        loop, done, rules = self._loop, self.inlined, self._loop.flat.rules
        if root.op in DISTRIBUTIONS:
            return loop.draw(self.label.format(name), root.op, tuple(map(self.inline, root.args)))
        stack = [root]
        while stack:
            node = stack[-1]
            if node in done:
                stack.pop()
                continue
            if node.op == "next":
                # It is where the step leads, even if the run ends with that step.
                update = loop.flat.nexts.get(node.args[0].name) if loop.flat.until else None
                done[node] = self.inline(update) if update else self.later.inline(node.args[0])
                continue
            rule = rules.get(node.name) if node.name else None
            needed = node.args if rule is None else rule.args if rule.op in DISTRIBUTIONS else (rule,)
            if missing := [arg for arg in needed if arg not in done]:
                stack.extend(reversed(missing))
            elif node.op == "sym":
                value = self._symbol(node.name) if rule is None else self.inline(rule, node.name)
                done[node] = self.values[node.name] = value
            elif node.op == "^":
                done[node] = self._power(node)
            else:
                done[node] = loop.node(node.with_args(tuple([done[arg] for arg in node.args])))
        return done[root]

    def _symbol(self, name: str) -> Expr:
        loop, symbol = self._loop, self._loop.flat.symbols.get(name)
        if symbol is None:
            return self._time() if name == "t" else loop.open(name, ANY)
        if symbol.role == "param":
            if symbol.bounds is None and symbol.value is not None:
                return self.inline(symbol.value)
            return loop.open(name, declared(symbol))
        if symbol.role in ("state", "hidden"):
            return self._state(symbol)
        return loop.open(self.label.format(name), declared(symbol))

    def _power(self, node: Expr) -> Expr:
        """Whether the base may be negative is decided by the exponent as written, not as inlined."""
        loop, (base, exponent) = self._loop, (self.inlined[arg] for arg in node.args)
        if symbols(node.args[1]):
            power = loop.call("^", base, exponent)
            if symbols(exponent):
                return power
            return loop.call("if", loop.call(">=", base, 0), power, loop.call("sqrt", base))
        value = constant_value(node.args[1])
        return loop.node(call("^", base, loop.node(const(value)) if value.is_integer() else exponent))
