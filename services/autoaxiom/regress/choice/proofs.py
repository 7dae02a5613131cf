"""Proving that a formula is defined around its data, and that it meets the user's requirements there."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, distinct, substitute, sym, symbols
from autoaxiom.language.operators import OPERATORS
from autoaxiom.language.printer import show_number
from autoaxiom.regress.choice.charges import has_few_levels
from autoaxiom.regress.choice.derivative import derivative
from autoaxiom.regress.choice.dimensions import unit_fault
from autoaxiom.regress.problem import Floats, Task
from autoaxiom.runtime.tape import evaluate

Box = Mapping[str, tuple[float, float]]

MARGINS = (0.5, 0.1, 0.0)  # of a column's range, on each side; the widest that holds is reported
_PROBES = 200
_CALM_RANGES = 5  # of the target, from its middle; only a pole goes further between two levels
_ROUNDING = 1e-12  # of a value, by which a probe may seem to step the wrong way


class Claim(NamedTuple):
    """`verdict` is the prover's. `where` is a point at which the claim fails."""

    text: str
    verdict: str
    where: Mapping[str, float] | None = None


class Proof(NamedTuple):
    """The claims over `box`. The first is that the formula is defined, and the others were required."""

    margin: float
    box: Box
    claims: list[Claim]

    @property
    def holds(self) -> bool:
        return all(claim.verdict == "proved" for claim in self.claims)


def widened(column: Floats, margin: float) -> tuple[float, float]:
    """A column that keeps one sign goes at most halfway to zero."""
    low, high = float(column.min()), float(column.max())
    room = margin * (high - low)
    return (
        max(low - room, low * (1 - margin)) if low >= 0 else low - room,
        min(high + room, high * (1 - margin)) if high <= 0 else high + room,
    )


class Screen:
    """A quick look at sample points, which spares the prover most formulas that fail."""

    def __init__(self, task: Task, margin: float = 0.0) -> None:
        self.task, self.box = task, {name: widened(x, margin) for name, x in task.columns.items()}
        random = np.random.default_rng(0)
        evenly = {name: np.linspace(*span, _PROBES) for name, span in self.box.items()}
        self.points = {name: random.permutation(values) for name, values in evenly.items()}
        self.stepped = {
            name: self.points | {name: np.minimum(self.points[name] + (high - low) / _PROBES, high)}
            for name, (low, high) in self.box.items()
            if name in task.requirements.monotone
        }

    def passes(self, expr: Expr) -> bool:
        wanted = self.task.requirements
        values = evaluate([expr], self.points)[0]
        if not np.isfinite(values).all() or (wanted.positive and values.min() < 0):
            return False
        for name, sign in wanted.monotone.items():
            rise = sign * (evaluate([expr], self.stepped[name])[0] - values)
            if not (rise >= -_ROUNDING * np.abs(values)).all():
                return False
        return not (wanted.strict_units and unit_fault(expr, self.task))


class Between:
    """Some rows, each with a column of few levels moved to places between those levels."""

    def __init__(self, task: Task) -> None:
        rows = np.random.default_rng(0).integers(len(task.y), size=_PROBES)
        sampled = {name: x[rows] for name, x in task.columns.items()}
        self.moved = [
            sampled | {name: np.linspace(x.min(), x.max(), _PROBES)}
            for name, x in task.columns.items()
            if has_few_levels(x)
        ]
        self.middle, self.reach = (task.y.min() + task.y.max()) / 2, _CALM_RANGES * np.ptp(task.y)

    def is_calm(self, expr: Expr) -> bool:
        return all((np.abs(evaluate([expr], rows) - self.middle) <= self.reach).all() for rows in self.moved)


def prove(exprs: list[Expr], task: Task) -> Proof:
    """Over the widest margin at which all claims hold for all the formulas, or else the data's range."""
    for margin in MARGINS:
        screen = Screen(task, margin)
        if margin and not all(map(screen.passes, exprs)):
            continue
        proofs = (Proof(margin, screen.box, list(_claims(expr, task, screen.box))) for expr in exprs)
        for proof in proofs:
            if not proof.holds:
                break
        if proof.holds:
            break
    return proof


def is_defined_in_each_input(exprs: list[Expr], task: Task) -> bool:
    """Whether every part that reads one input is, so that only a combination of inputs can be at fault."""
    nodes, box = distinct(*exprs), Screen(task).box
    mixed = [node for node in nodes if len(symbols(node)) > 1]
    parts = {part for part in (*exprs, *(arg for node in mixed for arg in node.args)) if part not in mixed}
    numbers = (part for part in parts if part.args and OPERATORS[part.op].gives == "real")
    return bool(mixed) and all(next(_claims(part, task, box)).verdict == "proved" for part in numbers)


def _claims(expr: Expr, task: Task, box: Box) -> Iterator[Claim]:
    # A column may have any name, and the language keeps some for itself.
    read = {f"x{index}": name for index, name in enumerate(symbols(expr))}
    ranges = {own: box[name] for own, name in read.items()}
    y = substitute(expr, {name: sym(own) for own, name in read.items()})

    def claim(text: str, verdict: tuple[str, Mapping[str, float]]) -> Claim:
        status, point = verdict
        return Claim(text, status, {read[own]: point[own] for own in read if own in point} or None)

    yield claim("defined", _verdict(ranges, {"y": y}))
    if task.requirements.positive:
        yield claim("positive", _verdict(ranges, {"y": y}, "y > 0"))
    for name, sign in task.requirements.monotone.items():
        text = f"{'increasing' if sign > 0 else 'decreasing'} in {name}"
        own = next((own for own in read if read[own] == name), None)
        yield Claim(text, "proved") if own is None else claim(text, _rises(y * sign, own, ranges))
    if task.requirements.strict_units:
        yield Claim("consistent in its units", "refuted" if unit_fault(expr, task) else "proved")


def _rises(y: Expr, name: str, ranges: Box) -> tuple[str, Mapping[str, float]]:
    """By the slope where there is one, and otherwise by comparing any two points."""
    if (slope := derivative(y, name)) is not None:
        verdict = _verdict(ranges, {"y": y, "slope": slope}, "slope >= 0")
        point = verdict[1]
        if verdict[0] == "proved" or (verdict[0] == "refuted" and evaluate([slope], point)[0, 0] < 0):
            return verdict
    later = substitute(y, {name: sym("further")})
    line = f"further <= {name} or later >= y"
    return _verdict({**ranges, "further": ranges[name]}, {"y": y, "later": later}, line)


def _verdict(ranges: Box, rules: Mapping[str, Expr], line: str = "") -> tuple[str, Mapping[str, float]]:
    from autoaxiom.verify import verify

    statements = [f"aux {name} in {'..'.join(map(show_number, span))}" for name, span in ranges.items()]
    statements += [f"control {name}" for name in rules] + [f"always({line})"] * bool(line)
    verdict = verify(_domain("\n".join(statements)), Law(dict(rules)))
    point = {name: low for name, (low, _) in ranges.items()} | dict(verdict.counterexample or {})
    return ("unknown" if verdict.status == "rejected" else verdict.status), (
        point if verdict.status == "refuted" else {}
    )


@lru_cache(maxsize=16)
def _domain(statements: str) -> Domain:
    from autoaxiom.language.load import parse_domain

    return parse_domain(f"domain fit\n{statements}")
