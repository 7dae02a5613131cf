"""A candidate's equations: the rate of each state is a sum of terms, each with a coefficient.

Sensors are the states `x0`, `x1`, ..., and drivers `u0`, `u1`, ..., each after its dead time. `u0_1` is one
step older still. The knot `u0_lead` is the share of the next row's value that a step already feels, as when a
driver moved between the rows. An unmeasured state, or a number inside a term, is named after what it belongs
to.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from hashlib import blake2b
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from autoaxiom.identification.logs.log import Log
from autoaxiom.language.ir import Expr, const, substitute, sym, symbols
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.printer import show
from autoaxiom.runtime.machine import Floats

ONE = const(1)
_shown = lru_cache(maxsize=1000)(show)
# How many older values of a driver a term may read. They stand for a dead time that is not whole.
TAPS = 3
# They weigh about as much as the driver itself does, and never this many times more.
_MOST_CHANGE = 20.0
# What a nonlinear shape costs for each variable in it, in numbers. A wave can imitate any curve within the
# log, and none beyond it.
_BEND, _WAVE = 0.75, 2.0


class Term(NamedTuple):
    """A part of the rate of `state`.

    An `exact` one has the coefficient 1, and a `lag` one defines its state.
    """

    state: str
    shape: Expr
    role: str = "plain"


@dataclass(frozen=True)
class Model:
    """`knots` are the numbers inside terms. With no `substeps`, a step adds the rate times `dt` once."""

    states: tuple[str, ...]
    terms: Mapping[Term, float]
    knots: Mapping[str, float]
    delays: tuple[int, ...]
    substeps: int

    @cached_property
    def fitted_terms(self) -> list[Term]:
        return [term for term in self.terms if term.role != "exact"]

    @property
    def values(self) -> Floats:
        return np.array([*(self.terms[term] for term in self.fitted_terms), *self.knots.values()])

    @property
    def params(self) -> list[str]:
        return [*(f"k{index + 1}" for index in range(len(self.fitted_terms))), *self.knots]

    @cached_property
    def reads(self) -> set[str]:
        return set(symbols(*(term.shape for term in self.terms)))

    @cached_property
    def key(self) -> bytes:
        """Equal for models that differ only in their numbers. It is short, since sets of them travel."""
        delays = [delay for index, delay in enumerate(self.delays) if self.is_driven_by(index)]
        terms = sorted((term.state, _shown(term.shape), term.role) for term in self.terms)
        return blake2b(
            repr((terms, sorted(self.knots), delays, self.substeps)).encode(), digest_size=8
        ).digest()

    @cached_property
    def complexity(self) -> float:
        """Numbers and states. A bend counts for more, since there are many to choose from."""
        bends = {term.shape for term in self.terms if is_bent(term.shape)}
        charges = sum(
            _WAVE if shape.op in ("sin", "cos") else _BEND * self._variables_in(shape) for shape in bends
        )
        return len(self.params) + len(self.states) + charges + (self.substeps == 0) / 2

    @property
    def extras(self) -> int:
        """The bends and the slow stores."""
        return sum(is_bent(term.shape) for term in self.terms) + sum("_store" in x for x in self.states)

    @property
    def differentiates_a_driver(self) -> bool:
        """Whether a driver's change outweighs its level by far. Such a model is the derivative of a simpler
        one, whose disturbance it keeps in its start.
        """
        levels: dict[tuple[str, str], float] = {}
        changes: dict[tuple[str, str], float] = {}
        for term, value in self.terms.items():
            for name in () if is_bent(term.shape) else symbols(term.shape):
                sizes = changes if older_drivers(term) else levels
                place = term.state, name.partition("_")[0] if sizes is changes else name
                sizes[place] = max(sizes.get(place, 0), abs(value))
        return any(size > _MOST_CHANGE * levels.get(place, np.inf) for place, size in changes.items())

    def highest_rate(self, state: str) -> str:
        """The state, or its speed and so on: where a force acts."""
        return self.highest_rate(f"{state}_rate") if f"{state}_rate" in self.states else state

    def _variables_in(self, shape: Expr) -> int:
        return sum(name not in self.knots for name in symbols(shape))

    def is_driven_by(self, driver: int) -> bool:
        return any(tap(driver, age) in self.reads for age in range(TAPS + 1))

    def with_values(self, values: Floats) -> Model:
        numbers, count = values.tolist(), len(self.fitted_terms)
        terms = {**self.terms, **dict(zip(self.fitted_terms, numbers[:count], strict=True))}
        return replace(self, terms=terms, knots=dict(zip(self.knots, numbers[count:], strict=True)))

    @cached_property
    def rates(self) -> dict[str, Expr]:
        names = dict(zip(self.fitted_terms, map(sym, self.params), strict=False))
        parts: dict[str, list[Expr]] = {state: [] for state in self.states}
        for term in self.terms:
            parts[term.state].append(times(names[term], term.shape) if term in names else term.shape)
        blends = {
            tap(index, age): sym(tap(index, age)) + sym(lead(index)) * sym(f"change of {tap(index, age)}")
            for index in range(len(self.delays))
            for age in range(TAPS + 1)
            if lead(index) in self.knots
        }
        rates = {x: reduce(Expr.__add__, own or [const(0)]) for x, own in parts.items()}
        return {x: substitute(rate, blends) for x, rate in rates.items()} if blends else rates

    def columns(self, log: Log, *, every_age: bool = False) -> dict[str, Floats]:
        columns = {}
        for (index, values), age in product(enumerate(log.drivers.values()), range(TAPS + 1)):
            name, steps = tap(index, age), self.delays[index] + age
            if age and not (every_age or name in self.reads):
                continue
            columns[name] = log.earlier(values, steps)
            if lead(index) in self.knots:
                columns[f"change of {name}"] = log.earlier(log.following(values) - values, steps)
        return columns

    def tidied(self, sensors: int) -> Model:
        """Without the states and knots that no sensor depends on."""
        needed = set(self.states[:sensors])
        for _ in self.states:
            needed |= set(symbols(*(term.shape for term in self.terms if term.state in needed)))
        needed |= {lead(index) for index in range(len(self.delays)) if tap(index) in needed}
        return replace(
            self,
            states=tuple(state for state in self.states if state in needed),
            terms={term: value for term, value in self.terms.items() if term.state in needed},
            knots={name: value for name, value in self.knots.items() if name in needed},
        )

    def to_json(self) -> dict[str, Any]:
        terms = [[term.state, show(term.shape), term.role, value] for term, value in self.terms.items()]
        rest = {"delays": self.delays, "substeps": self.substeps}
        return {"states": self.states, "terms": terms, "knots": list(self.knots.items()), **rest}

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Model:
        terms = {Term(state, parse_expr(shape), role): value for state, shape, role, value in saved["terms"]}
        return cls(
            tuple(saved["states"]), terms, dict(saved["knots"]), tuple(saved["delays"]), saved["substeps"]
        )


def tap(driver: int, age: int = 0) -> str:
    return f"u{driver}_{age}" if age else f"u{driver}"


def older_drivers(term: Term) -> set[str]:
    """The drivers whose older values it reads."""
    return {
        driver for driver, _, age in (name.partition("_") for name in symbols(term.shape)) if age.isdigit()
    }


def lead(driver: int) -> str:
    return f"u{driver}_lead"


def times(factor: Expr, shape: Expr) -> Expr:
    """The product, grouped so that it prints without brackets."""
    if shape.op in ("*", "/"):
        return shape.with_args((times(factor, shape.args[0]), shape.args[1]))
    return factor if shape == ONE else factor * shape


def is_bent(shape: Expr) -> bool:
    return bool(shape.args) and (shape.op not in ("+", "-") or any(map(is_bent, shape.args)))
