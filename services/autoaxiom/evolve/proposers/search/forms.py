"""Whole formulas that owe nothing to a parent: the forms that a textbook would try first."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from operator import mul

import numpy as np

from autoaxiom.evolve.conventions import WAVES
from autoaxiom.evolve.proposers.search import memory
from autoaxiom.evolve.proposers.search.shapes import Shapes
from autoaxiom.evolve.sample import correlation, spread_of
from autoaxiom.language.ir import Expr, call, const, replaced, rewrite, symbols

Form = Callable[[Shapes], Expr | None]

# A loop's main gain is guessed to move the control by between these multiples of its usual moves.
_GENTLEST, _HARDEST = 0.1, 20
_MOST_FACTORS = 5
_UNCAUGHT = 0.3  # the share of the energy laws that have no catch
_CATCHING_DEPTHS = (0.02, 0.33)  # below the top of a sine, between which a catch is guessed to begin
_LEAST_LEAD = 0.05  # of a push over the motion, as a share of the usual speed


def state_feedback(shapes: Shapes) -> Expr:
    return shapes.biased(shapes.full_feedback(shapes.scale))


def few_terms(shapes: Shapes) -> Expr:
    terms = shapes.one_of(
        (1.5, lambda: [shapes.signal() for _ in range(shapes.rng.randint(1, 3))]),
        (4, lambda: [shapes.term() for _ in range(shapes.rng.randint(1, 2))]),
        (2, lambda: [shapes.signal(), shapes.curve(shapes.signal())]),
    )
    return shapes.biased(*(shapes.weighted(term, shapes.scale) for term in terms))


def constant(shapes: Shapes) -> Expr:
    return shapes.draft.around(shapes.centre, shapes.scale)


def power_law(shapes: Shapes) -> Expr | None:
    """A product of powers of the signals that stay positive."""
    sample, rng = shapes.sample, shapes.rng
    positive = [
        x for x in shapes.signals.feedback if shapes.signals.lowest(x) >= 0 and sample.values(x).min() > 0
    ]
    if not positive or shapes.centre <= 0:
        return None
    factors = rng.sample(positive, min(len(positive), rng.randint(2, _MOST_FACTORS)))
    product = reduce(mul, (x ** rng.uniform(0.05, 0.2) for x in factors))
    return const(shapes.centre / sample.mean(product)) * product


def bang_bang(shapes: Shapes) -> Expr:
    return call("if", shapes.condition(), *shapes.ends())


def switched(shapes: Shapes) -> Expr:
    return call("if", shapes.condition(), few_terms(shapes), shapes.extreme())


def pi(shapes: Shapes) -> Expr | None:
    return _pid(shapes, derivative=False)


def pid(shapes: Shapes) -> Expr | None:
    return _pid(shapes, derivative=True)


def lead_compensator(shapes: Shapes) -> Expr | None:
    if (x := memory.followed(shapes)) is None:
        return None
    return _about_centre(
        shapes, _gain(shapes, x) * (shapes.centred(x) + memory.lead(shapes) * memory.slope(shapes, x))
    )


def observer_feedback(shapes: Shapes) -> Expr | None:
    """Feedback on the estimates of a noisy signal and of its rate."""
    if (x := memory.followed(shapes)) is None:
        return None
    estimate, trend = memory.observed(shapes, x)
    origin, gain = shapes.signals.origin(x), _gain(shapes, x)
    # The estimate is a step old, and the newest reading corrects it.
    fresh = gain * shapes.draft.between(0, 1) * (x - estimate)
    return _about_centre(shapes, gain * (estimate - origin) + gain * memory.lead(shapes) * trend + fresh)


def hysteresis(shapes: Shapes) -> Expr | None:
    return memory.add_latch(const(shapes.centre), shapes)


def pd(shapes: Shapes) -> Expr | None:
    """Feedback on a signal and on the sensor that gives its rate."""
    if not shapes.signals.rates:
        return None
    x, rate = shapes.rng.choice(shapes.signals.rates)
    return _pd(shapes, x, rate, shapes.centred(x))


def energy_shaping(shapes: Shapes) -> Expr | None:
    """Push along the motion while a quantity that the plant nearly conserves is short of a level.

    Near the top of the potential, linear feedback may take over.
    """
    if not shapes.signals.rates:
        return None
    sample, draft = shapes.sample, shapes.draft
    x, rate = shapes.rng.choice(shapes.signals.rates)
    waves = _waves_of(shapes, x)
    kinetic = sample.changes(rate**2)
    potential = max(waves or [x**2], key=lambda p: abs(correlation(sample.changes(p), kinetic)))
    # As much of the one is lost as is gained of the other, apart from what the control adds.
    traded = sample.changes(potential)
    inertia = -np.sign(correlation(traded, kinetic)) * spread_of(traded) / spread_of(kinetic)
    if not inertia:
        return None
    if inertia < 0:
        potential, inertia = -potential, -inertia
    energy = potential + draft.positive(inertia / 1.3, inertia * 1.3) * rate**2
    if waves:
        top, depth = 1.0, 2.0
    else:
        top, depth = shapes.level(potential), sample.spread(potential)
    usual = shapes.scale / depth / sample.spread(rate)
    pump = draft.signed(usual, _HARDEST * usual) * rate * (draft.around(top, depth / 40) - energy)
    if not waves or shapes.rng.random() < _UNCAUGHT:
        return _as_sensed(_about_centre(shapes, pump))
    near_top = call(">", potential, const(top) - draft.positive(*_CATCHING_DEPTHS))
    catch = _pd(shapes, x, rate, _past_the_top(potential, x))
    return _as_sensed(call("if", near_top, catch, _about_centre(shapes, pump)))


def swing_and_catch(shapes: Shapes) -> Expr | None:
    """Push a little ahead of the motion, and turn to linear feedback once the top is about to be reached."""
    signals, draft = shapes.signals, shapes.draft
    if not (swings := [(x, rate, wave) for x, rate in signals.rates for wave in _waves_of(shapes, x)]):
        return None
    x, rate, wave = shapes.rng.choice(swings)
    # Height is what is gained as speed is lost.
    rises = correlation(shapes.sample.changes(wave), shapes.sample.changes(rate**2)) < 0
    height, speed = wave if rises else -wave, shapes.sample.spread(rate)
    pull = call(WAVES[1 - WAVES.index(wave.op)], *wave.args)
    usual = shapes.scale / speed
    push = draft.signed(usual, _HARDEST * usual) * (rate + draft.signed(_LEAST_LEAD * speed, speed) * pull)
    ahead = memory.lead(shapes) * _step(shapes, x, rate) * rate
    near_top = call(">", replaced(height, x, x + ahead), const(1) - draft.positive(*_CATCHING_DEPTHS))
    catch = _pd(shapes, x, rate, _past_the_top(height, x))
    return _as_sensed(call("if", near_top, catch, _about_centre(shapes, push)))


def _waves_of(shapes: Shapes, x: Expr) -> list[Expr]:
    """The sines and cosines of an angle that the law can read."""
    if x in shapes.signals.angles:
        return [call(wave, x) for wave in WAVES]
    return [f for f in shapes.signals.features if f.op in WAVES and symbols(f) == symbols(x)]


def _as_sensed(formula: Expr) -> Expr:
    """With the two readings that an angle is made of in place of its sine and its cosine."""

    def reading(node: Expr) -> Expr:
        is_of_an_angle = node.op in WAVES and node.args[0].op == "atan2"
        return node.args[0].args[WAVES.index(node.op)] if is_of_an_angle else node

    return rewrite(formula, reading)


def _past_the_top(potential: Expr, x: Expr) -> Expr:
    """About how far `x` is beyond the top of a sine or a cosine, or of its negative."""
    if potential == call("cos", x):
        return x
    if potential.op == "neg":
        return -_past_the_top(potential.args[0], const(0))
    return call("sin", *potential.args) if potential.op == "cos" else -call("cos", *potential.args)


def _gain(shapes: Shapes, x: Expr) -> Expr:
    usual = shapes.scale / shapes.sample.spread(x)
    return shapes.draft.signed(_GENTLEST * usual, _HARDEST * usual)


def _about_centre(shapes: Shapes, feedback: Expr) -> Expr:
    return feedback + shapes.signals.origin(shapes.output)


def _pd(shapes: Shapes, x: Expr, rate: Expr, error: Expr) -> Expr:
    gain = _gain(shapes, x)
    return _about_centre(shapes, gain * error + gain * memory.lead(shapes) * _step(shapes, x, rate) * rate)


def _step(shapes: Shapes, x: Expr, rate: Expr) -> float:
    """The units of `x` that one of the rate covers in a step."""
    sample = shapes.sample
    return float(np.median(np.abs(sample.changes(x))) / (np.median(np.abs(sample.values(rate))) or 1.0))


def _pid(shapes: Shapes, *, derivative: bool) -> Expr | None:
    if (x := memory.followed(shapes)) is None:
        return None
    error, gain = shapes.centred(x), _gain(shapes, x)
    bias = shapes.signals.origin(shapes.output)
    total = gain * error + memory.integral(shapes, gain * memory.reset_rate(shapes) * error, bias)
    return total + gain * memory.lead(shapes) * memory.slope(shapes, x) / 4 if derivative else total


# Each form, and how often it is drawn. Those that remember are drawn less where the law sees every state.
PLAIN_FORMS: dict[Form, float] = {
    state_feedback: 2,
    few_terms: 7,
    constant: 0.2,
    power_law: 1.5,
    bang_bang: 2,
    switched: 1.5,
    pd: 1,
    energy_shaping: 2.5,
    swing_and_catch: 1.5,
}
REMEMBERING_FORMS: dict[Form, float] = {
    pi: 1.5,
    pid: 1.5,
    lead_compensator: 1,
    observer_feedback: 1.5,
    hysteresis: 1,
}
