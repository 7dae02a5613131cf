"""What a formula may be built from, and what each such signal is, judged on the states that a law visited."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from autoaxiom.evolve.conventions import FIXED, TIME, WAVES, conventions_of, is_reading
from autoaxiom.evolve.sample import Sample, correlation
from autoaxiom.language.check import readable
from autoaxiom.language.forms import MEMORY
from autoaxiom.language.ir import Expr, call, const, distinct, sym, symbols
from autoaxiom.language.operators import is_scalar

# A vector up to this long is read element by element. Of a longer one, only the ends are.
SHORT_VECTOR = 8
_STATISTICS = ("mean", "sum", "sd", "max", "min")
# How often a signal is drawn, against a plain reading.
_ERROR_WEIGHT, _FEATURE_WEIGHT, _RARE_WEIGHT, _STILL_WEIGHT = 2.0, 0.6, 0.2, 0.1
# Within this many standard deviations of zero, a signal's mean is taken to be zero.
_NEAR_ZERO = 0.35
# A signal is the rate of another if it follows the direction of that one's changes this closely.
_RATE_CORRELATION = 0.6
_ON_CIRCLE = 1e-3  # how far from it a cosine and a sine may be read
_MOST_LEVELS = 32  # of a signal that takes only particular values


class Signals:
    """For a formula that gives a scalar, or a vector of `length`, and may read these `states` of the law."""

    def __init__(self, sample: Sample, length: int | None, states: Sequence[str]) -> None:
        self._sample, self._length, self._domain = sample, length, sample.domain
        self.conventions = conventions = conventions_of(sample.domain)
        sensed = [
            s for s in readable(sample.domain) if s.name != TIME.name and (s.role != "param" or s.length)
        ]
        self._sensed = [sym(symbol.name) for symbol in sensed]
        self._all_readings = [form for vector in self._sensed for form in self._forms(vector)]
        self.errors = list(dict.fromkeys(self._errors()))
        # A law that read the quantity itself would not follow when the param changes.
        aimed = {node for e in filter(self._has_param_set_point, self.errors) for node in self._compared(e)}
        self.readings = [reading for reading in self._all_readings if reading not in aimed]
        self.own = [sym(name) for name in states if not sample.length(sym(name))]
        self.vectors = [vector for vector in self._sensed if sample.length(vector)]
        self.statistics = [call(op, vector) for vector in self.vectors for op in _STATISTICS]
        self.features = [form for feature in conventions.features for form in self._forms(feature)]
        self.features = [f for f in self.features if conventions.is_atom(f) or aimed.isdisjoint(distinct(f))]
        self.cycles = [call(wave, phase) for phase in conventions.phases for wave in WAVES]
        self.clocked = conventions.clock_matters or not sensed
        self.weights = self._weights()

    @cached_property
    def feedback(self) -> list[Expr]:
        """The signals that move, of which a linear law would be made."""
        plain = [error for error in self.errors if self._has_param_set_point(error)]
        remembered = [feature for feature in self.features if feature.op in MEMORY]
        signals = list(dict.fromkeys([*plain, *self.readings, *self.own, *remembered]))
        return [signal for signal in signals if self._sample.moves(signal)] or signals

    @cached_property
    def scalars(self) -> list[Expr]:
        """The moving scalars that a state of the law could follow, the errors first."""
        # A short vector's elements are here one by one, and may be quite different things.
        means = [
            call("mean", x)
            for x in self.vectors
            if x in self.readings or (self._sample.length(x) or 0) > SHORT_VECTOR
        ]
        signals = dict.fromkeys([*self.errors, *self.feedback, *means[:1]])
        return [
            s for s in signals if not self._sample.length(s) and self._sample.moves(s) and s not in self.own
        ]

    @cached_property
    def angles(self) -> list[Expr]:
        """Those that are sensed as a cosine and a sine, which lie on the unit circle."""
        pairs = combinations(self.scalars[:SHORT_VECTOR], 2)
        circles = (
            (c, s) for c, s in pairs if np.allclose(self._sample.values(c**2 + s**2), 1, atol=_ON_CIRCLE)
        )
        return [call("atan2", sine, cosine) for cosine, sine in circles]

    @cached_property
    def rates(self) -> list[tuple[Expr, Expr]]:
        """Pairs of a signal and another that says how fast it changes, up to a factor."""
        sample, pairs = self._sample, []
        for x in (*self.scalars[:SHORT_VECTOR], *self.angles):
            heading = np.sign(sample.changes(x))
            for rate in (*self.scalars[:SHORT_VECTOR], *self.own):
                follows = correlation(heading, np.sign(sample.values(rate)))
                if rate != x and abs(follows) > _RATE_CORRELATION:
                    pairs.append((x, rate if follows > 0 else -rate))
        return pairs

    @cached_property
    def levels(self) -> dict[Expr, list[float]]:
        """The signals that take only a few whole values, such as an hour or a mode, with those values."""
        found = {}
        for signal in self.scalars:
            values = self._sample.values(signal)
            if is_reading(signal) and (values % 1 == 0).all() and np.ptp(values) < _MOST_LEVELS:
                found[signal] = np.arange(values.min(), values.max() + 1).tolist()
        return found

    def origin(self, x: Expr) -> float:
        """The value of `x` at which a term in it should vanish: 0 for an error, and else its usual value."""
        mean = self._sample.mean(x)
        return 0.0 if x in self.errors or abs(mean) < _NEAR_ZERO * self._sample.spread(x) else mean

    def alike(self, x: Expr) -> list[Expr]:
        """The other signals in the same unit, which can be added to `x` as they are."""
        return [other for other in self.feedback if other != x and self._unit(other) == self._unit(x)]

    def lowest(self, x: Expr) -> float:
        """A bound under `x` that the prover can see."""
        if x == TIME or x.op in ("index", "sd", "abs", "sqrt", "exp", "sigmoid"):
            return 0.0
        inherits = x.op in (*_STATISTICS, "at", *MEMORY) and (len(x.args) == 1 or x.op != "min")
        symbol = self._domain.symbols.get((x.args[0] if inherits else x).name)
        return (
            symbol.bounds[0]
            if symbol and symbol.bounds and (x.op != "sum" or symbol.bounds[0] >= 0)
            else -math.inf
        )

    def element(self, expr: Expr, index: int) -> Expr:
        """One element of a formula that works element by element."""
        if not self._sample.length(expr):
            return expr
        if expr.op == "vector":
            return expr.args[index]
        if expr.op == "index":
            return const(index)
        if is_scalar(expr):
            return expr.with_args(tuple(self.element(arg, index) for arg in expr.args))
        return call("at", expr, index)

    def _forms(self, expr: Expr) -> list[Expr]:
        """How a formula of this length can read `expr`: whole, or by its elements."""
        length = self._sample.length(expr)
        if length in (None, self._length):
            return [expr]
        assert length is not None
        return [
            self.element(expr, index)
            for index in (range(length) if length <= SHORT_VECTOR else (0, length - 1))
        ]

    def _errors(self) -> Iterator[Expr]:
        """For each deviation that the file cares about, the nearest thing that a law can read."""
        sample = self._sample
        allowed = {symbol.name for symbol in readable(self._domain)} | FIXED
        sensors = {self._defined(reading): reading for reading in self._all_readings}
        scalars = [x for x in self._all_readings if not sample.length(x) and sample.moves(x)]
        for deviation in self.conventions.deviations:
            if set(symbols(deviation)) <= allowed:
                mirrored = deviation.with_args(deviation.args[::-1]) if deviation.op == "-" else deviation
                written = mirrored if self._aims_second(deviation) else deviation
                yield from self._forms(sensors.get(deviation, sensors.get(mirrored, written)))
            elif scalars and sample.holds(deviation) and not sample.length(deviation):
                yield self._as_sensed(
                    deviation, max(scalars, key=lambda x: abs(sample.correlation(x, deviation)))
                )

    def _aims_second(self, deviation: Expr) -> bool:
        return deviation.op == "-" and deviation.args[1] in self.conventions.set_points

    def _as_sensed(self, deviation: Expr, sensor: Expr) -> Expr:
        """A deviation of something hidden, through the sensor that follows it best."""
        sample, spread = self._sample, self._sample.spread(sensor)
        if deviation.op == "-":
            aim, hidden = deviation.args[::-1] if self._aims_second(deviation) else deviation.args
            alike = sample.correlation(sensor, hidden) > 0 and abs(sample.mean(sensor - hidden)) < spread / 2
            if alike and aim != sensor and (aim in self.conventions.set_points or aim in self._all_readings):
                return aim - sensor
        slope = sample.correlation(sensor, deviation) * spread / sample.spread(deviation)
        at_zero = sample.mean(sensor) - slope * sample.mean(deviation)
        return sensor if abs(at_zero) < _NEAR_ZERO * spread else const(at_zero) - sensor

    def _defined(self, signal: Expr) -> Expr:
        """A sensor's rule, or else the signal itself."""
        return self._domain.rules.get(signal.name, signal)

    def _has_param_set_point(self, error: Expr) -> bool:
        written = self._defined(error)
        return written.op == "-" and not self.conventions.named_set_points.isdisjoint(symbols(written))

    def _compared(self, error: Expr) -> list[Expr]:
        """The readings that an error is made of."""
        return [node for node in distinct(self._defined(error)) if is_reading(node)]

    def _weights(self) -> dict[Expr, float]:
        position = [call("index", sym(c.name)) for c in self._domain.with_role("control") if c.length]
        position = [index for index in position if self._sample.length(index) == self._length]
        weights = dict.fromkeys([*self.statistics, *position, *[TIME] * self.clocked], _RARE_WEIGHT)
        weights |= dict.fromkeys([*self.features, *self.cycles], _FEATURE_WEIGHT)
        weights |= dict.fromkeys([*self.readings, *self.own, *[TIME] * self.conventions.clock_is_read], 1.0)
        weights |= dict.fromkeys(self.errors, _ERROR_WEIGHT)
        return {
            x: weight * (1.0 if self._sample.moves(x) else _STILL_WEIGHT) for x, weight in weights.items()
        }

    def _unit(self, x: Expr) -> str | None:
        symbol = self._domain.symbols.get(x.args[0].name if x.args else x.name)
        return symbol.unit if symbol else None
