"""A loop as a few linear models, of which some mixture is each step that it takes.

A saturation or a curve lies between two slopes, an uncertain gain between its ends, and a switch takes one
of its sides. What is left over is a bounded disturbance. All of this is a guess, in floats.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr, call, distinct, sym
from autoaxiom.language.operators import OPERATORS
from autoaxiom.runtime.machine import Floats
from autoaxiom.runtime.tape import evaluate
from autoaxiom.verify.arithmetic import Interval
from autoaxiom.verify.invariants.samples import Samples
from autoaxiom.verify.logic import excesses, negation
from autoaxiom.verify.smt.terms import loosened

# Each node with two options doubles the models. Past this many, a node takes the mean of its two.
_MOST_SWITCHES = 4
# A curve's slopes are measured on this many points.
_CHORDS = 201
# Samples that come within this share of an interval's end are taken to reach it.
_NEAR = 0.05


class Option(NamedTuple):
    """A node as a weighted sum of others, plus a number from `offset - slack` to `offset + slack`."""

    terms: tuple[tuple[float, Expr], ...] = ()
    offset: float = 0.0
    slack: float = 0.0


class Forms(NamedTuple):
    """Each row is `gains @ variables + offsets + noise @ w`, for some w with every element in -1..1."""

    gains: Floats
    offsets: Floats
    noise: Floats

    def at_worst(self, weights: Floats) -> tuple[Floats, Floats]:
        """The gains of weighted sums of the rows, and the most that the rest adds to each."""
        return weights @ self.gains, weights @ self.offsets + np.abs(weights @ self.noise).sum(axis=-1)


class UnboundedError(Exception):
    """Some disturbance has no bound, so no linear model holds the loop."""


class Linearisation:
    """`widen` is how far past the samples the models should hold. Without it they hold everywhere, coarsely.

    `limits` are terms that must stay at most zero for the models to hold. A state's own `stops`, such as a
    speed's at zero, are left out of the models.
    """

    def __init__(
        self, samples: Samples, variables: Sequence[str], roots: Sequence[Expr], widen: float | None
    ) -> None:
        self._variables, self._widen, self._scope = list(map(sym, variables)), widen, samples.scope()
        nodes = distinct(*roots)
        self._values = dict(zip(nodes, samples.of(nodes), strict=True))
        self._varies = set(self._variables)
        for node in nodes:
            if not self._varies.isdisjoint(node.args):
                self._varies.add(node)
        self._updates = {samples.dynamics.update(name): row for row, name in enumerate(samples.states)}
        self.stops = np.tile([-math.inf, math.inf], (len(samples.states), 1))
        self._options: dict[Expr, list[Option]] = {}
        self.limits: list[Expr] = []
        self._switches: list[Expr] = []
        self._explore(roots)
        explored = 0
        while explored < len(self.limits):
            explored += 1
            self._explore([self.limits[explored - 1]])

    def models(self, roots: Sequence[Expr]) -> list[Forms]:
        """The roots, or any of the limits, under each combination of the options."""
        noisy = [node for node, options in self._options.items() if any(o.slack for o in options)]
        size, order = len(self._variables), [n for n in distinct(*roots) if n in self._options]
        models = []
        for picks in product((0, 1), repeat=len(self._switches)):
            picked, rows = dict(zip(self._switches, picks, strict=True)), dict[Expr, Floats]()
            for node in order:
                terms, offset, slack = self._options[node][picked.get(node, 0)]
                row = rows[node] = np.zeros(size + 1 + len(noisy))
                row[size] = offset
                if node in self._variables:
                    row[self._variables.index(node)] = 1
                if slack:
                    row[size + 1 + noisy.index(node)] = slack
                for weight, other in terms:
                    row += weight * rows[other]
            table = np.array([rows[root] for root in roots]).reshape(len(roots), size + 1 + len(noisy))
            models.append(Forms(table[:, :size], table[:, size], table[:, size + 1 :]))
        return models

    def _explore(self, roots: Sequence[Expr]) -> None:
        pending = list(roots)
        while pending:
            if (node := pending.pop()) in self._options:
                continue
            options = list(dict.fromkeys(self._options_of(node)))
            if len(options) > 1 and len(self._switches) < _MOST_SWITCHES:
                self._switches.append(node)
            elif len(options) > 1:
                options = [self._mean(node, *options)]
            self._options[node] = options
            pending += [other for option in options for _, other in option.terms]

    def _options_of(self, node: Expr) -> list[Option]:
        op, args = node.op, node.args
        if node in self._variables:
            return [Option()]
        if op in ("+", "-", "neg"):
            signs = {"+": (1.0, 1.0), "-": (1.0, -1.0), "neg": (-1.0,)}[op]
            return [Option(tuple(zip(signs, args, strict=True)))]
        varying = [arg for arg in args if self._is_varying(arg)]
        if op == "*" and (len(varying) == 1 or any(map(self._is_number, args))):
            factor, other = sorted(args, key=lambda arg: (self._is_varying(arg), not self._is_number(arg)))
            return [Option(((end, other),)) for end in self._span(factor)]
        is_scaled = op == "/" and (varying == [args[0]] or self._is_number(args[1]))
        if is_scaled and math.prod(span := self._span(args[1])) > 0:
            return [Option(((1 / end, args[0]),)) for end in span]
        if varying and (options := self._nonlinear(node, varying)):
            return options
        low, high = self._span(node)
        return [Option((), low / 2 + high / 2, high / 2 - low / 2)]

    def _nonlinear(self, node: Expr, varying: list[Expr]) -> list[Option] | None:
        op, args = node.op, node.args
        is_curve = len(varying) == 1 and all(arg in varying or self._is_number(arg) for arg in args)
        if (
            node in self._updates
            and is_curve
            and op in ("clamp", "min", "max")
            and varying[0] in args[: 1 + (op != "clamp")]
        ):
            row = self._updates[varying[0]] = self._updates[node]
            limits = [self._span(arg)[0] for arg in args if arg not in varying]
            self.stops[row, {"clamp": [0, 1], "max": [0], "min": [1]}[op]] = limits
            return [Option(((1.0, varying[0]),))]
        if op == "if" or (op in ("min", "max") and not is_curve):
            return self._sides(node)
        if self._widen is None:
            return None
        if is_curve and op in OPERATORS:
            return self._sector(node, varying[0])
        if op == "*":
            # a * b is a * (b - middle) + middle * a, and a is held to a range.
            factor, other = sorted(args, key=self._unsteadiness)
            middle = float(np.nanmedian(self._sampled(other)))
            return [Option(((end, other), (middle, factor)), -end * middle) for end in self._held(factor)]
        return None

    def _sides(self, node: Expr) -> list[Option] | None:
        sides = [Option(((1.0, side),)) for side in node.args[-2:]]
        test = node.args[0] if node.op == "if" else call("<=" if node.op == "min" else ">=", *node.args)
        share = float((self._sampled(test) == 1).mean())
        if share in (0, 1) and self._widen is not None:
            self.limits += excesses(test if share else negation(test)) or ()
        if not any(map(self._is_varying, node.args[-2:])):
            return None
        return [sides[share < 0.5]] if share in (0, 1) or self._widen is None else sides

    def _sector(self, node: Expr, inner: Expr) -> list[Option] | None:
        seen = self._sampled(inner)
        middle = float(np.nanmedian(seen))
        if node.op == "clamp" and inner is node.args[0] and (self._sampled(node) == seen).all():
            self.limits += [node.args[1] - inner, inner - node.args[2]]
            return [Option(((1.0, inner),))]
        curve = node.with_args(tuple(sym("@") if arg is inner else arg for arg in node.args))
        places = np.append(np.linspace(*self._widened(inner), _CHORDS), middle)
        heights = evaluate([curve], {"@": places})[0]
        with np.errstate(all="ignore"):
            slopes = (heights - heights[-1]) / (places - middle)
        slopes = slopes[np.isfinite(slopes) & (np.abs(places - middle) > np.ptp(places) / (4 * _CHORDS))]
        if not len(slopes) or node.op in ("floor", "ceil", "round"):
            return (
                [Option(((1.0, inner),), {"floor": -0.5, "ceil": 0.5}.get(node.op, 0.0), 0.5)]
                if len(slopes)
                else None
            )
        self._held(inner)
        ends = (float(f"{slope:.9g}") for slope in (slopes.min(), slopes.max()))
        return [Option(((slope, inner),), float(heights[-1]) - slope * middle) for slope in ends]

    def _mean(self, node: Expr, first: Option, second: Option) -> Option:
        terms = tuple((weight / 2, other) for option in (first, second) for weight, other in option.terms)
        rest = self._sampled(node) - sum(weight * self._sampled(other) for weight, other in terms)
        low, high = float(np.nanmin(rest)), float(np.nanmax(rest))
        return Option(terms, low / 2 + high / 2, (high / 2 - low / 2) * (self._widen or 1))

    def _held(self, node: Expr) -> Interval:
        """A range around the node's samples, which becomes a limit."""
        low, high = self._widened(node)
        known = self._scope.enclose(node)
        self.limits += [-node + low] * (low > known.low) + [node - high] * (high < known.high)
        return low, high

    def _widened(self, node: Expr) -> Interval:
        seen, known = self._sampled(node), self._scope.enclose(node)
        low, high = float(np.nanmin(seen)), float(np.nanmax(seen))
        room = ((self._widen or 1) - 1) * (high - low) / 2
        return max(low - room, known.low), min(high + room, known.high)

    def _span(self, node: Expr) -> Interval:
        """By intervals, unless the samples show that those are far too wide."""
        low, high, _ = self._scope.enclose(node)
        if self._is_number(node):
            return (float(f"{low / 2 + high / 2:.13g}"),) * 2
        if not self._is_varying(node) and not math.isfinite(high - low):
            raise UnboundedError
        least, most = self._widened(node)
        near = _NEAR * (most - least)
        ends = loosened(least, up=False, digits=2), loosened(most, up=True, digits=2)
        if ends[0] is None or ends[1] is None:
            raise UnboundedError
        low = low if least - low <= near else max(float(ends[0]), low)
        high = high if high - most <= near else min(float(ends[1]), high)
        return float(f"{low:.13g}"), float(f"{high:.13g}")

    def _sampled(self, node: Expr) -> Floats:
        if node not in self._values:
            self._values[node] = evaluate([node], {n.name: x for n, x in self._values.items() if n.name})[0]
        values: Floats = self._values[node]
        if np.isnan(values).all():
            raise UnboundedError
        return values

    def _is_varying(self, node: Expr) -> bool:
        return node in self._varies or (node not in self._values and any(map(self._is_varying, node.args)))

    def _is_number(self, node: Expr) -> bool:
        return not any(part.name for part in distinct(node))

    def _unsteadiness(self, node: Expr) -> float:
        seen = self._sampled(node)
        return float((np.nanmax(seen) - np.nanmin(seen)) / (np.nanmax(np.abs(seen)) or 1))
