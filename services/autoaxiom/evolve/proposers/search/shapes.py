"""General pieces of feedback, scaled to the values that the symbols really take."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import TypeVar

import numpy as np

from autoaxiom.evolve.conventions import TIME
from autoaxiom.evolve.proposers.search.draft import GUESSES, Draft
from autoaxiom.evolve.proposers.search.signals import SHORT_VECTOR, Signals
from autoaxiom.evolve.sample import Sample
from autoaxiom.language.domain import Symbol
from autoaxiom.language.ir import Expr, call, const, sym

Choice = TypeVar("Choice")

_WIDEST = 7  # terms in one linear law
# A new term is guessed to move its formula by between these multiples of the size asked for.
_WEAKEST, _STRONGEST = 0.05, 2.0
# A threshold is guessed among a signal's values, blurred by this share of their spread.
_BLUR = 0.15


@dataclass(frozen=True)
class Shapes:
    """Draws pieces of the formula for one control, or for one `element` of it."""

    sample: Sample
    signals: Signals
    control: Symbol
    element: int | None
    draft: Draft
    rng: random.Random
    donors: Sequence[Expr] = ()  # the same formula in other good laws

    @property
    def output(self) -> Expr:
        whole = sym(self.control.name)
        return whole if self.element is None else call("at", whole, self.element)

    @cached_property
    def scale(self) -> float:
        """How much the output usually moves."""
        return self.sample.scale(self.control, self.output)

    @cached_property
    def centre(self) -> float:
        return self.sample.mean(self.output)

    def one_of(self, *options: tuple[float, Callable[[], Choice]]) -> Choice:
        """Each option is how often it is drawn, and how it is made."""
        return self.rng.choices([make for _, make in options], [weight for weight, _ in options])[0]()

    def signal(self, *, besides: Expr | None = None) -> Expr:
        weights = self.signals.weights
        others = [signal for signal in weights if signal != besides] or [*weights]
        return self.rng.choices(others, [weights[signal] for signal in others])[0]

    def level(self, x: Expr) -> float:
        """A value that `x` passes through, or comes near."""
        return float(self.rng.choice(self.sample.values(x).tolist())) + self.rng.gauss(
            0, _BLUR
        ) * self.sample.spread(x)

    def threshold(self, x: Expr) -> Expr:
        """A knob over such values, half of them as `x` takes them, and half evenly over its span."""
        values = self.sample.values(x)
        even = np.linspace(values.min(), values.max(), GUESSES // 2)
        return self.draft.among([*even, *(self.level(x) for _ in even)])

    def condition(self) -> Expr:
        x, side = self.signal(), self.rng.choice(("<", ">"))

        def tilted() -> Expr:
            other = self.term() if self.rng.random() < 0.5 else self.signal(besides=x)
            return call(side, x + self.weighted(other, self.sample.spread(x)), self.threshold(x))

        def band() -> Expr:
            centre = self.threshold(x) if self.signals.origin(x) else const(0)
            width = self.sample.spread(x)
            return call(side, call("abs", x - centre), self.draft.positive(width / 20, 2 * width))

        def particular() -> Expr:
            signal, values = self.rng.choice(list(self.signals.levels.items()))
            return call("==", signal, self.draft.among(values))

        return self.one_of(
            (4, lambda: call(side, x, self.threshold(x))),
            (2.5, tilted),
            (1, band),
            (3 * bool(self.signals.levels), particular),
        )

    def root(self, x: Expr) -> Expr:
        return call("sqrt", self._floored(x))

    def curve(self, x: Expr) -> Expr:
        """A root, power, saturation or hinge of `x`."""
        spread, positive = self.sample.spread(x), self._floored(x)
        size = float(np.abs(self.sample.values(x)).mean()) or 1.0
        off_centre = size > 2 * spread or (self.signals.origin(x) and self.rng.random() < 0.3)
        centred = x - self.level(x) if off_centre else x
        # A curve of the positive part alone would ignore half of a signal that swings about zero.
        one_sided = 1.0 if self.signals.origin(x) or self.signals.lowest(x) >= 0 else 0.2
        return self.one_of(
            (3 * one_sided, lambda: self.root(x)),
            (one_sided, lambda: positive ** self.rng.choice((0.4, 0.7, 1.5))),
            (one_sided, lambda: call("log", positive + size)),
            (1.5 * one_sided, lambda: const(1) / (positive + size)),
            (one_sided, lambda: call("exp", const(-1 / size) * positive)),
            (1.5, lambda: centred**2),
            (0.5, lambda: centred**3),
            (1, lambda: centred * call("abs", centred)),
            (1, lambda: call("abs", centred)),
            (2, lambda: call("tanh", const(1 / spread) * centred)),
            (1.5, lambda: call("max", x, self.level(x))),
            (1.5, lambda: call("min", x, self.level(x))),
        )

    def term(self) -> Expr:
        """A signal, or a simple function of one or two. It holds no knob, so its values are known."""
        x = self.signal()

        def gap() -> Expr:
            difference = x - self.rng.choice(self.signals.alike(x))
            return self.curve(difference) if self.rng.random() < 0.7 else difference

        return self.one_of(
            (5, lambda: x),
            (4, lambda: self.curve(x)),
            (1.5, lambda: x * self.signal(besides=x)),
            (1.2, lambda: self.ratio(x, self.signal(besides=x))),
            (bool(self.signals.alike(x)), gap),
        )

    def ratio(self, x: Expr, y: Expr) -> Expr:
        horizon, lowest = self.sample.domain.horizon, self.signals.lowest(y)
        if y == TIME and horizon:
            # What matters about time is usually how much is left.
            return x / call("max", const((horizon.steps + 1) * horizon.dt) - TIME, horizon.dt)
        return x / y if lowest > 0 else x / ((y if lowest >= 0 else call("abs", y)) + self.sample.spread(y))

    def gain(self, spread: float, size: float) -> Expr:
        """A knob that makes something of that spread move a formula by about `size`, either way."""
        return self.draft.signed(_WEAKEST * size / spread, _STRONGEST * size / spread)

    def centred(self, term: Expr) -> Expr:
        origin = self.signals.origin(term)
        return term - origin if origin else term

    def weighted(self, term: Expr, size: float) -> Expr:
        """`term` less its usual value, times a gain."""
        return self.gain(self.sample.spread(term), size) * self.centred(term)

    def matched(self, new: Expr, old: Expr) -> Expr:
        """`new`, shifted and scaled to take values like those of `old`."""
        sample = self.sample
        weight = math.copysign(sample.spread(old) / sample.spread(new), sample.correlation(new, old))
        return const(weight) * new + (sample.mean(old) - weight * sample.mean(new))

    def biased(self, *terms: Expr) -> Expr:
        """The terms, added to the output's usual value."""
        return reduce(add, terms, const(self.centre))

    def full_feedback(self, size: float) -> Expr:
        """A term in every signal that moves, or in as many as fit. A short vector's gains are one vector."""
        signals, sample, terms = list(self.signals.feedback), self.sample, []
        size /= math.sqrt(len(signals) or 1)
        for vector in self.signals.vectors:
            elements = [call("at", vector, index) for index in range(sample.length(vector) or 0)]
            if len(elements) <= SHORT_VECTOR and all(element in signals for element in elements):
                gains = [self.draft.around(0, size / sample.spread(element)) for element in elements]
                usual = reduce(add, (gain * sample.mean(x) for gain, x in zip(gains, elements, strict=True)))
                terms.append(call("sum", call("vector", *gains) * vector) - usual)
                signals = [signal for signal in signals if signal not in elements]
        chosen = set(self.rng.sample(range(len(signals)), min(len(signals), _WIDEST)))
        terms += [self.weighted(signal, size) for place, signal in enumerate(signals) if place in chosen]
        return reduce(add, terms, const(0))

    def extreme(self) -> Expr:
        """A knob over the ends of the control's range, or over values near its usual one."""
        if self.control.bounds and self.rng.random() < 0.65:
            return const(self.rng.choice(self.control.bounds))
        return self.draft.around(self.centre, self.scale)

    def ends(self) -> list[Expr]:
        """Two far-apart values of the control, in either order."""
        bounds = self.control.bounds or (self.centre - self.scale, self.centre + self.scale)
        return [const(end) for end in self.rng.sample(bounds, 2)]

    def _floored(self, x: Expr) -> Expr:
        return x if self.signals.lowest(x) >= 0 else call("max", x, 0)
