"""General shapes of feedback, scaled to the values that the symbols really take."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from functools import reduce
from operator import add, mul

import numpy as np

from autoaxiom.evolve.habits import TIME, WAVES, clock_matters, has_gait, memories, plant_phases, reads_clock
from autoaxiom.evolve.sample import Sample
from autoaxiom.language.check import readable
from autoaxiom.language.ir import Expr, call, const, sym

_WIDEST = 7  # terms in one linear law


class Shapes:
    """Draws pieces of a law for one control."""

    def __init__(self, sample: Sample, control: str, rng: random.Random) -> None:
        self.sample, self.rng = sample, rng
        self.domain = domain = sample.domain
        self.scale = sample.scales[control]
        self.centre = sample.mean(sym(control))
        self.bounds = domain.symbols[control].bounds
        length = domain.symbols[control].length
        sensed = [symbol for symbol in readable(domain) if symbol.name != "t"]
        sensed = [symbol for symbol in sensed if symbol.role != "param" or symbol.length]
        self.params = {symbol.name for symbol in domain.with_role("param")}
        self.memories = memories(domain)
        self.statistics = [
            call(op, sym(symbol.name))
            for symbol in sensed
            if symbol.length
            for op in ("mean", "sd", "max", "min")
        ]
        self.position = [call("index", sym(control))] if length else []
        self.signals = [sym(symbol.name) for symbol in sensed if symbol.length in (None, length)]
        self.signals += self.memories + self.statistics[::4]
        self.clocked = clock_matters(domain) or not self.signals
        self.timed = self.clocked or has_gait(domain)
        self._phases = plant_phases(domain)
        self.cycles = [call(op, phase) for phase in self._phases for op in WAVES]
        self._pool = [*self.signals, *self.statistics, *self.position, *self.cycles, *[TIME] * self.clocked]
        self._weights = [
            (1.0 if signal in self.signals else 0.25) * (1.0 if np.ptp(sample.values(signal)) else 0.1)
            for signal in self._pool
        ]

    def misuses_clock(self, *rules: Expr) -> bool:
        return not self.clocked and reads_clock(*rules, phases=None if self.timed else self._phases)

    def signal(self, *, besides: Expr | None = None) -> Expr:
        weights = [1e-9 if item == besides else w for item, w in zip(self._pool, self._weights, strict=True)]
        return self.rng.choices(self._pool, weights)[0]

    def partner(self, x: Expr) -> Expr | None:
        """Another signal in the same unit, which can be added to `x` as it is."""
        alike = [signal for signal in self.signals if signal != x and self._unit(signal) == self._unit(x)]
        return self.rng.choice(alike) if alike else None

    def level(self, x: Expr) -> float:
        """A value that `x` passes through, or comes near."""
        values = self.sample.values(x)
        level = float(np.quantile(values, self.rng.uniform(0.05, 0.95)))
        return level + self.rng.gauss(0, 0.2) * self.sample.spread(x)

    def condition(self) -> Expr:
        x = self.signal()
        if self.rng.random() < 0.35:
            other = self.term() if self.rng.random() < 0.5 else self.signal(besides=x)
            x = x + const(self.rng.gauss(0, 1) * self.sample.spread(x) / self.sample.spread(other)) * other
        return call(self.rng.choice(("<", ">")), x, self.level(x))

    def root(self, x: Expr) -> Expr:
        return call("sqrt", self._floored(x))

    def curve(self, x: Expr) -> Expr:
        """A root, power, saturation or hinge of `x`."""
        spread = self.sample.spread(x)
        positive = self._floored(x)
        size = float(np.abs(self.sample.values(x)).mean()) or 1.0
        centred = x - self.level(x) if size > 2 * spread or self.rng.random() < 0.3 else x
        curves: list[Callable[[], Expr]] = [
            lambda: self.root(x),
            lambda: positive ** self.rng.choice((0.4, 0.7, 1.5)),
            lambda: call("log", positive + size),
            lambda: const(1) / (positive + size),
            lambda: centred**2,
            lambda: centred**3,
            lambda: centred * call("abs", centred),
            lambda: call("abs", centred),
            lambda: call("tanh", const(1 / spread) * centred),
            lambda: call("exp", const(-1 / size) * positive),
            lambda: call("max", x, self.level(x)),
            lambda: call("min", x, self.level(x)),
        ]
        return self.rng.choices(curves, (3, 1, 1, 1.5, 1.5, 0.5, 1, 1, 2, 1, 1.5, 1.5))[0]()

    def wave(self) -> Expr:
        """A sinusoid in time, which travels along a vector control."""
        horizon = self.domain.horizon
        assert horizon is not None
        longest = max(8, horizon.steps * (2 if self.clocked else 0.25))
        period = horizon.dt * math.exp(self.rng.uniform(math.log(4), math.log(longest)))
        phase = const(self.rng.uniform(-3, 3))
        return call(
            "sin", const(math.tau / period) * TIME + (phase * self.position[0] if self.position else phase)
        )

    def term(self) -> Expr:
        x = self.signal()
        kind = self.rng.choices(
            ("plain", "curve", "product", "ratio", "gap", "wave"), (5, 4, 1.5, 1.2, 1, 0.2 * self.timed)
        )[0]
        if kind == "curve":
            return self.curve(x)
        if kind == "product":
            return x * self.signal(besides=x)
        if kind == "ratio":
            return self.ratio(x, self.signal(besides=x))
        if kind == "gap" and (other := self.partner(x)):
            return self.curve(x - other) if self.rng.random() < 0.7 else x - other
        return self.wave() if kind == "wave" else x

    def ratio(self, x: Expr, y: Expr) -> Expr:
        horizon = self.domain.horizon
        if y == TIME and horizon:
            # What matters about time is usually how much is left.
            return x / call("max", const((horizon.steps + 1) * horizon.dt) - TIME, horizon.dt)
        if self._lowest(y) > 0:
            return x / y
        return x / ((y if self._lowest(y) >= 0 else call("abs", y)) + self.sample.spread(y))

    def weighted(self, term: Expr, size: float) -> Expr:
        """`term` less its mean, at a random weight that moves by about `size`."""
        weight = self.rng.gauss(0, 1) * size / self.sample.spread(term)
        return const(weight) * term + -weight * self.sample.mean(term)

    def matched(self, new: Expr, old: Expr) -> Expr:
        """`new`, shifted and scaled to take values like those of `old`."""
        sample = self.sample
        weight = math.copysign(sample.spread(old) / sample.spread(new), sample.correlation(new, old))
        return const(weight) * new + (sample.mean(old) - weight * sample.mean(new))

    def linear(self, terms: list[Expr] | None = None, size: float = 0.1) -> Expr:
        terms = terms or [self.signal() for _ in range(self.rng.randint(1, 3))]
        return reduce(add, (self.weighted(term, size * self.scale) for term in terms), const(self.centre))

    def full_feedback(self, size: float = 0.1) -> Expr:
        """Linear in every signal that moves, or in as many as fit."""
        moving = [signal for signal in self.signals if np.ptp(self.sample.values(signal))] or self.signals
        return self.linear(self.rng.sample(moving, min(len(moving), _WIDEST)), size)

    def power_law(self) -> Expr:
        """A product of powers of the signals that stay positive, or else a line."""
        positive = [x for x in self.signals if self._lowest(x) >= 0 and self.sample.values(x).min() > 0]
        moving = [x for x in positive if np.ptp(self.sample.values(x))]
        if not moving or self.centre <= 0:
            return self.linear()
        factors = self.rng.sample(moving, min(len(moving), self.rng.randint(2, 5)))
        product = reduce(mul, (x ** self.rng.uniform(0.05, 0.2) for x in factors))
        return const(self.centre / self.sample.mean(product)) * product

    def extreme(self) -> Expr:
        """An end of the control's range, or a value near its usual one."""
        if self.bounds and self.rng.random() < 0.6:
            return const(self.rng.choice(self.bounds))
        return const(self.centre + self.rng.gauss(0, self.scale))

    def switch(self) -> Expr:
        ends = [const(bound) for bound in self.bounds] if self.bounds else [self.extreme(), self.extreme()]
        self.rng.shuffle(ends)
        return call("if", self.condition(), *ends)

    def law(self) -> Expr:
        """A whole law that owes nothing to any parent."""
        laws: list[Callable[[], Expr]] = [
            self.full_feedback,
            self.linear,
            lambda: self.linear([self.term() for _ in range(self.rng.randint(1, 2))]),
            lambda: self.linear([self.signal(), self.curve(self.signal())]),
            self.power_law,
            self.switch,
            lambda: call("if", self.condition(), self.linear(), self.extreme()),
            lambda: const(self.scale) * self.wave() + self.centre,
            lambda: const(self.centre),
        ]
        waves = self.timed * (2 if self.position else 0.2)
        return self.rng.choices(laws, (2, 1.5, 4, 2, 1.5, 2, 1.5, waves, 0.2))[0]()

    def _unit(self, x: Expr) -> str | None:
        symbol = self.domain.symbols.get(x.args[0].name if x.args else x.name)
        return symbol.unit if symbol else None

    def _lowest(self, x: Expr) -> float:
        if x == TIME or x.op in ("index", "sd", "abs", "sqrt", "exp", "sigmoid"):
            return 0.0
        named = x.args[0] if x in self.statistics or x in self.memories else x
        symbol = self.domain.symbols.get(named.name)
        return symbol.bounds[0] if symbol and symbol.bounds else -math.inf

    def _floored(self, x: Expr) -> Expr:
        return x if self._lowest(x) >= 0 else call("max", x, 0)
