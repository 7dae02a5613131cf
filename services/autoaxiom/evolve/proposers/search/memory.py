"""Rewrites that give a law states of its own. Each gives a formula that reads the new states."""

from __future__ import annotations

import math

from autoaxiom.evolve.proposers.search.shapes import Shapes
from autoaxiom.evolve.sample import spread_of
from autoaxiom.evolve.tuning.template import is_anti_windup
from autoaxiom.language.ir import Expr, call, const, distinct, replace_at, replaced, sym

# The share of the way to its input that a filter is guessed to go in a step.
_SLOWEST, _FASTEST = 0.02, 0.9
# The steps that an integrator is guessed to need to do as much as a proportional term.
_QUICKEST_RESET, _SLOWEST_RESET = 3, 300
# The steps by which a derivative is guessed to look ahead.
_SHORTEST_LEAD, _LONGEST_LEAD = 0.5, 40
# An unbounded control's integrator stays within this many of its usual moves.
_UNBOUNDED_REACH = 10
_LONGEST_TIMER = 0.25  # as a share of the horizon
_PREFER_ERRORS = 0.7


def followed(shapes: Shapes) -> Expr | None:
    """A scalar signal for a state to follow. Most often it is an error."""
    scalars = shapes.signals.scalars
    errors = [error for error in shapes.signals.errors if error in scalars]
    pool = errors if errors and shapes.rng.random() < _PREFER_ERRORS else scalars
    return shapes.rng.choice(pool) if pool else None


def integral(shapes: Shapes, increment: Expr, start: float) -> Expr:
    """A sum of the increments, which is held within the control's reach so that it cannot wind up."""
    reach = _UNBOUNDED_REACH * shapes.scale
    low, high = shapes.control.bounds or (round(shapes.centre - reach), math.ceil(shapes.centre + reach))
    if not start and low >= 0:
        low, high = low - high, high - low  # it corrects another term, in either direction
    total = shapes.draft.state("integral", min(max(start, low), high))
    shapes.draft.update(total, call("clamp", total + increment, low, high))
    return total


def reset_rate(shapes: Shapes) -> Expr:
    return shapes.draft.positive(1 / _SLOWEST_RESET, 1 / _QUICKEST_RESET)


def lagged(shapes: Shapes, x: Expr, wanted: str, rate: Expr | None = None) -> Expr:
    """`x` through a first-order filter."""
    state = shapes.draft.state(wanted, shapes.sample.at_first(x))
    shapes.draft.update(state, state + (rate or shapes.draft.positive(_SLOWEST, _FASTEST)) * (x - state))
    return state


def slope(shapes: Shapes, x: Expr) -> Expr:
    """About the change of `x` in a step, with its noise filtered."""
    rate = shapes.draft.positive(5 * _SLOWEST, _FASTEST)
    return rate * (x - lagged(shapes, x, "filtered", rate))


def observed(shapes: Shapes, x: Expr) -> tuple[Expr, Expr]:
    """Estimates of `x` and of its change in a step, by a two-state observer of some bandwidth and damping."""
    draft = shapes.draft
    bandwidth, damping = draft.positive(2 * _SLOWEST, 0.7), draft.between(0.5, 1)
    estimate, trend = draft.state("estimate", shapes.sample.at_first(x)), draft.state("trend", 0)
    draft.update(estimate, estimate + trend + const(2) * damping * bandwidth * (x - estimate))
    draft.update(trend, trend + bandwidth * bandwidth * (x - estimate))
    return estimate, trend


def lead(shapes: Shapes) -> Expr:
    return shapes.draft.positive(_SHORTEST_LEAD, _LONGEST_LEAD)


def add_integrator(expr: Expr, shapes: Shapes) -> Expr | None:
    """The integrator takes the place of the formula's constant term, where that is a value of the control."""
    if (x := followed(shapes)) is None:
        return None
    increment = shapes.weighted(x, shapes.scale / _QUICKEST_RESET**2)
    rest, bias = _without_bias(expr, shapes)
    return rest + integral(shapes, increment, bias)


def add_reset(expr: Expr, shapes: Shapes) -> Expr | None:
    """Integral action by following the control as it was applied, so that no limit can wind it up."""
    if shapes.sample.length(shapes.output):
        return None
    rest, bias = _without_bias(expr, shapes)
    reset = shapes.draft.state("reset", bias or shapes.centre)
    shapes.draft.update(reset, reset + reset_rate(shapes) * (shapes.output - reset))
    return rest + reset if bias or not shapes.signals.origin(shapes.output) else rest + reset - shapes.centre


def add_difference(expr: Expr, shapes: Shapes) -> Expr | None:
    if (x := followed(shapes)) is None:
        return None
    last = shapes.draft.state("last", shapes.sample.at_first(x))
    shapes.draft.update(last, x)
    return expr + shapes.gain(spread_of(shapes.sample.changes(x)), shapes.scale) * (x - last)


def add_filter(expr: Expr, shapes: Shapes) -> Expr | None:
    """Read a signal through a filter, or add its distance from its filtered self."""
    if (x := followed(shapes)) is None:
        return None
    filtered = lagged(shapes, x, "filtered")
    if x in distinct(expr) and shapes.rng.random() < 0.35:
        return replaced(expr, x, filtered)
    return expr + shapes.gain(shapes.sample.spread(x), 2 * shapes.scale) * (x - filtered)


def add_recent_control(expr: Expr, shapes: Shapes) -> Expr | None:
    """Allow for what was asked lately and has yet to act, or smooth the control."""
    if shapes.sample.length(shapes.output):
        return None
    if shapes.rng.random() < 0.3:
        held = _held(shapes)
        return held + shapes.draft.positive(5 * _SLOWEST, _FASTEST) * (expr - held)
    recent = lagged(shapes, shapes.output, "recent")
    origin = shapes.signals.origin(shapes.output)
    return expr + shapes.draft.signed(0.1, 2) * (recent - origin if origin else recent)


def add_observer(expr: Expr, shapes: Shapes) -> Expr | None:
    if (x := followed(shapes)) is None:
        return None
    estimate, trend = observed(shapes, x)
    step = spread_of(shapes.sample.changes(x))
    return replaced(expr, x, estimate) + shapes.gain(step, 2 * shapes.scale) * trend


def add_latch(expr: Expr, shapes: Shapes) -> Expr | None:
    """Keep the last control while a signal is between two thresholds, or until the formula has moved far."""
    if shapes.sample.length(shapes.output) or (x := followed(shapes)) is None:
        return None
    held = _held(shapes)
    if shapes.rng.random() < 0.3:
        moved = call(
            ">", call("abs", expr - held), shapes.draft.positive(shapes.scale / 20, 2 * shapes.scale)
        )
        return call("if", moved, expr, held)
    below, above = (
        shapes.ends() if shapes.rng.random() < 0.7 else shapes.rng.sample([expr, shapes.extreme()], 2)
    )
    spread = shapes.sample.spread(x)
    middle, width = shapes.threshold(x), shapes.draft.positive(spread / 5, 10 * spread)
    return call(
        "if", call("<", x, middle - width), below, call("if", call(">", x, middle + width), above, held)
    )


def add_timer(expr: Expr, shapes: Shapes) -> Expr | None:
    """Act for a while after an event, or once the control has been idle for a while."""
    horizon, draft = shapes.sample.domain.horizon, shapes.draft
    if horizon is None or shapes.sample.length(shapes.output):
        return None
    duration = draft.positive(1.5, max(3, _LONGEST_TIMER * horizon.steps))
    timer = draft.state("timer", 0)
    if shapes.rng.random() < 0.5:
        draft.update(timer, call("if", shapes.condition(), duration, call("max", timer - 1, 0)))
        return call("if", call(">", timer, 0), shapes.extreme(), expr)
    idle, active = sorted(end.value for end in shapes.ends())
    acted = call(">", shapes.output, (idle + active) / 2)
    draft.update(timer, call("if", acted, 0, call("min", timer + 1, horizon.steps)))
    return call("if", call(">", timer, duration), active, expr if shapes.rng.random() < 0.5 else idle)


def feed_state(expr: Expr, shapes: Shapes) -> Expr | None:
    """Let one of the law's states also feel the control, or another signal."""
    own = [state for state in shapes.signals.own if state.name in shapes.draft.core.nexts]
    if not own:
        return None
    state = shapes.rng.choice(own)
    update = shapes.draft.core.nexts[state.name]
    source = shapes.output if shapes.rng.random() < 0.5 else shapes.signal()
    if shapes.sample.length(source):
        return None
    term = shapes.weighted(source, shapes.sample.spread(update - sym(state.name)) / 2)
    path, inner = ((0,), update.args[0]) if is_anti_windup(update) else ((), update)
    shapes.draft.update(state, replace_at(update, path, inner + term))
    return expr


def _held(shapes: Shapes) -> Expr:
    held = shapes.draft.state("held", shapes.sample.at_first(shapes.output))
    shapes.draft.update(held, shapes.output)
    return held


def _without_bias(expr: Expr, shapes: Shapes) -> tuple[Expr, float]:
    """The formula less its constant term, and that term. One outside the control's range stays."""
    if expr.op == "const":
        return const(0), expr.value
    low, high = shapes.control.bounds or (-math.inf, math.inf)
    for place, arg in enumerate(expr.args if expr.op in ("+", "-") else ()):
        sign = -1 if expr.op == "-" and place else 1
        if arg.op == "const" and low <= sign * arg.value <= high:
            return replace_at(expr, (place,), const(0)), sign * arg.value
    return expr, 0.0
