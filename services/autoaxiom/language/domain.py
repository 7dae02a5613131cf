"""A domain: a system, its red lines, its objective and the laws to compare with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from autoaxiom.language.ir import Expr, Position, symbols

Role = Literal["param", "state", "hidden", "aux", "control"]

# What a proof assumes of `t`, and of a symbol without a range.
UNBOUNDED = 1e12
# The relative tolerance of a red line at run time.
TOLERANCE = 1e-9
# The Runge-Kutta steps in each step of a run, unless the file says otherwise.
SUBSTEPS = 4
# Each distribution's number of arguments. A draw is a rule whose root is one of these.
DISTRIBUTIONS = {"normal": 2, "uniform": 2, "poisson": 1, "exponential": 1, "bernoulli": 1}


@dataclass(frozen=True)
class Symbol:
    """A declared name.

    `value` is a param's stated value, a state's initial value (which may be a draw), or the
    value that `previous` gives for a control at the first step.
    """

    name: str
    role: Role
    value: Expr | None = None
    bounds: tuple[float, float] | None = None
    unit: str | None = None
    about: str = ""
    length: int | None = None
    integer: bool = False
    position: Position | None = field(default=None, compare=False)
    notes: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Law:
    """Rules for the controls and the law's locals, and its own states with their updates.

    Only a baseline may also hold draws.
    """

    rules: Mapping[str, Expr]
    states: Mapping[str, Symbol] = field(default_factory=dict)
    nexts: Mapping[str, Expr] = field(default_factory=dict)

    @property
    def formulas(self) -> tuple[Expr, ...]:
        """What is computed at each step: the rules, then the updates."""
        return *self.rules.values(), *self.nexts.values()

    @property
    def size(self) -> int:
        """The nodes of every rule, update and initial value."""
        starts = (state.value for state in self.states.values() if state.value)
        return sum(expr.size for expr in (*self.formulas, *starts))

    def map(self, change: Callable[[Expr], Expr]) -> Law:
        """With `change` applied to each formula."""
        rules = {name: change(expr) for name, expr in self.rules.items()}
        return Law(rules, self.states, {name: change(expr) for name, expr in self.nexts.items()})

    def needed_by(self, controls: Iterable[str]) -> Law:
        """Without the locals and states that none of `controls` depends on, now or at a later step."""
        needed, waiting = set(), list(controls)
        while waiting:
            if (name := waiting.pop()) not in needed:
                needed.add(name)
                waiting += symbols(*(part[name] for part in (self.rules, self.nexts) if name in part))
        return Law(
            {name: expr for name, expr in self.rules.items() if name in needed},
            {name: state for name, state in self.states.items() if name in needed},
            {name: expr for name, expr in self.nexts.items() if name in needed},
        )

    def updated(self, newer: Law, controls: Iterable[str]) -> Law:
        """All of `newer`, with what it leaves out and still needs taken from this law."""
        replaced = {*newer.rules, *newer.states}
        rules = {name: expr for name, expr in self.rules.items() if name not in newer.states}
        states = {name: state for name, state in self.states.items() if name not in replaced}
        nexts = {name: expr for name, expr in self.nexts.items() if name not in replaced}
        both = Law({**rules, **newer.rules}, {**states, **newer.states}, {**nexts, **newer.nexts})
        kept = both.needed_by([*controls, *newer.rules])
        return Law(kept.rules, {**kept.states, **newer.states}, {**kept.nexts, **newer.nexts})

    def __hash__(self) -> int:
        return hash((frozenset(self.rules.items()), frozenset(self.nexts.items())))


@dataclass(frozen=True)
class Metric:
    """One number for each run, from an expression's value at every step."""

    aggregate: Literal["average", "total", "final", "peak", "quantile"]
    expr: Expr
    level: float | None = None


@dataclass(frozen=True)
class Objective:
    sense: Literal["minimize", "maximize"]
    expr: Expr


@dataclass(frozen=True)
class Horizon:
    steps: int
    dt: float
    unit: str | None = None


@dataclass(frozen=True)
class Series:
    """A recorded column that supplies an aux symbol, one row a step."""

    source: str
    column: str
    values: tuple[float, ...] = field(repr=False)


class Outside(NamedTuple):
    """A simulator that is someone else's code: a file, or a Gymnasium id.

    It runs only once it is `granted`, which holds the id or the file's whole path.
    """

    kind: str
    target: str
    granted: str | None = None


OUTSIDE_KINDS = ("python", "gymnasium", "fmu")
Side = Literal["left", "right"]


@dataclass(frozen=True)
class Boundary:
    """What lies just past one end of a field: its value (Dirichlet) or its slope (Neumann)."""

    kind: Literal["dirichlet", "neumann"]
    value: Expr


@dataclass(frozen=True, eq=False)
class Domain:
    """A parsed `.axiom` file.

    `rules` holds the fixed rules and the draws, and `law` the starting law. An aux symbol with
    neither a rule nor a series, and a metric that is None, are supplied by the plant. `limits` are
    conditions on the metrics' means, which the winner must meet. `notes` keeps what the JSON form held
    beyond the model itself, such as its vocabulary. `rates` holds each `der`, and a run ends with the first
    step at which any of `until` holds.
    """

    name: str
    about: str = ""
    symbols: Mapping[str, Symbol] = field(default_factory=dict)
    rules: Mapping[str, Expr] = field(default_factory=dict)
    nexts: Mapping[str, Expr] = field(default_factory=dict)
    law: Law = field(default_factory=lambda: Law({}))
    always: tuple[Expr, ...] = ()
    monitors: tuple[Expr, ...] = ()
    eventually: tuple[Expr, ...] = ()
    baselines: Mapping[str, Law] = field(default_factory=dict)
    horizon: Horizon | None = None
    metrics: Mapping[str, Metric | None] = field(default_factory=dict)
    objective: Objective | None = None
    limits: tuple[Expr, ...] = ()
    series: Mapping[str, Series] = field(default_factory=dict)
    plant: str | None = None
    boundaries: Mapping[tuple[str, Side], Boundary] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict, repr=False)
    rates: Mapping[str, Expr] = field(default_factory=dict)
    substeps: int | None = None
    until: tuple[Expr, ...] = ()
    matrices: Mapping[str, Symbol] = field(default_factory=dict)
    outside: Outside | None = None

    @property
    def updates(self) -> dict[str, Expr]:
        """What changes each state: its `next` or its `der`."""
        return {**self.nexts, **self.rates}

    @property
    def locals(self) -> set[str]:
        return self.rules.keys() - self.symbols.keys()

    @property
    def controls(self) -> list[str]:
        return [symbol.name for symbol in self.with_role("control")]

    @property
    def stated_values(self) -> dict[str, float]:
        """The values of the scalar params."""
        params = (symbol for symbol in self.with_role("param") if symbol.length is None)
        return {symbol.name: symbol.value.value for symbol in params if symbol.value}

    def is_plain(self, law: Law) -> bool:
        """Whether a law is rules for controls alone, with no state or local of its own."""
        return not (law.states or law.nexts) and law.rules.keys() <= set(self.controls)

    def with_role(self, *roles: Role) -> list[Symbol]:
        return [symbol for symbol in self.symbols.values() if symbol.role in roles]
