"""The neighbours of a candidate: a term more or less, a state more, another dead time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from autoaxiom.identification.fitting.shooting import NUDGE
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.search.guesses import MAX_DELAY, Guess, lagged, regressed, slope
from autoaxiom.identification.search.judge import Candidate, Judge, push
from autoaxiom.identification.search.model import ONE, TAPS, Model, Term, is_bent, lead, older_drivers, tap
from autoaxiom.identification.search.terms import (
    Path,
    Shape,
    along,
    centred,
    is_positive,
    jacobians,
    library,
    root,
)
from autoaxiom.language.ir import Expr, call, replaced, sym, symbols

MAX_UNMEASURED = 4
_MOST_SUBSTEPS = 8
# How many of the most promising terms are fitted, and the least share of the squared error that each must
# promise.
_ADDITIONS, _PROMISING = 6, 0.01
_SCREENED_AT_ONCE = 32
# What a driver does between two rows matters only to a system whose memory is at most this many rows.
_LEADING_MEMORY = 8
# A new lag and a new store start at these multiples of the log's memory.
_QUICK_LAG, _SLOW_STORE = 0.1, 2.0
# Sub-steps are judged by this quantile of the slopes along a run.
_STEEP = 0.995
# A new stop is first put at this quantile of its state.
_STOP = 0.93


def additions(parent: Candidate, judge: Judge) -> Iterator[Guess]:
    """The terms that promise most, to first order.

    Each term is evaluated along the parent's runs, and pushes a state in lanes of its own. The response is
    the slope that its coefficient would have, so hundreds are screened with one compilation.
    """
    guess, log, segments = judge.guess(parent.model, parent.starts), judge.log, judge.segments
    model, path = guess
    shooting = judge.shooter(guess, dict.fromkeys(model.states, np.zeros(log.rows)))(segments)
    linear, shapes = shooting.linearise(parent.point), library(model, path, log)
    residuals = linear.residuals.ravel()
    least = _PROMISING * float(residuals @ residuals)
    gains: dict[Term, tuple[float, Shape]] = {}
    for first in range(0, len(shapes), _SCREENED_AT_ONCE):
        batch = shapes[first : first + _SCREENED_AT_ONCE]
        pushes = np.nan_to_num(along(batch, model, path, log)[:, segments.rows])
        pushes /= np.abs(pushes).max(axis=(1, 2), keepdims=True) + 1e-300
        values, starts = np.tile(model.values, (len(batch), 1)), np.tile(parent.starts, (len(batch), 1, 1))
        for state, size in zip(model.states, shooting.states.scale, strict=False):
            feed = np.tile(shooting.feed, len(batch))
            strength = NUDGE * size / (log.memory * log.dt)
            feed[:, shooting.playback.driven.index(push(state))] = (
                strength * pushes.reshape(-1, segments.length).T
            )
            runs = shooting.compared(shooting.playback.run(values, starts, feed))
            slopes = linear.without_starts((runs - linear.residuals).transpose(1, 0, 2) / NUDGE)
            new = slopes - (slopes @ linear.slopes.T) @ linear.inverse @ linear.slopes
            # What the params can all but imitate is rounding error.
            lengths = np.square(new).sum(axis=1) + 1e-7 * np.square(slopes).sum(axis=1) + 1e-300
            for shape, gain in zip(batch, (new @ residuals) ** 2 / lengths, strict=True):
                term = Term(state, shape.expr)
                if _may_add(term, model) and gain > gains.get(term, (least,))[0]:
                    gains[term] = float(gain), shape
    ranked = sorted(gains, key=lambda term: -gains[term][0])
    # A term without a knot costs less, so the best of those are tried even when others promise more.
    plain = [term for term in ranked if gains[term][1].knots.keys() <= model.knots.keys()]
    for term in dict.fromkeys([*plain[: _ADDITIONS // 2], *ranked[: _ADDITIONS // 2 + 1]]):
        knots = {**model.knots, **gains[term][1].knots}
        yield Guess(replace(model, terms={**model.terms, term: 0.0}, knots=knots), path)


def _may_add(term: Term, model: Model) -> bool:
    """An unmeasured state keeps its meaning: a speed is its state's rate, apart from a driver's direct push,
    and a lag or a store reads only what it follows. An older value of a driver only refines a dead time.
    """
    reads = set(symbols(term.shape))
    roles = {other.role: other for other in model.terms if other.state == term.state}
    if term in model.terms:
        return False
    if older := older_drivers(term):
        return any(
            o.state == term.state and not older_drivers(o) and older <= {*symbols(o.shape)}
            for o in model.terms
        )
    if "exact" in roles:
        return not is_bent(term.shape) and len(reads) == 1 and reads.isdisjoint(model.states)
    if "lag" in roles:
        variables = {name for name in reads if name in model.states or "_" not in name}
        return is_bent(term.shape) and len(variables) == 1 and variables <= {*symbols(roles["lag"].shape)}
    return True


def removals(parent: Candidate, path: Path, log: Log) -> Iterator[tuple[float, Guess]]:
    """Without each term, the least missed first, and the share that the squared error should grow by."""
    for index in np.argsort(parent.weakness, kind="stable"):
        dropped = parent.model.fitted_terms[index]
        others = [term for term in parent.model.terms if term.state == dropped.state and term != dropped]
        # An older value of a driver only refines its effect, and does not stand alone.
        is_refined = any(
            older_drivers(term) - {*symbols(*(o.shape for o in others if not older_drivers(o)))}
            for term in others
        )
        if dropped.role == "plain" and not is_refined and parent.weakness[index] < np.inf:
            weakness = float(parent.weakness[index])
            # The linear remedy holds only near the fit.
            model = parent.model.with_values(parent.remedies[index]) if weakness < 1 else parent.model
            terms = {term: value for term, value in model.terms.items() if term != dropped}
            model = replace(model, terms=terms, knots=parent.model.knots).tidied(len(log.sensors))
            if all(any(term.state == x for term in terms) for x in model.states[len(log.sensors) :]):
                guess = Guess(model, {x: path[x] for x in model.states})
                yield weakness, guess if weakness < 1 else regressed(guess, log)[0]


def reshapings(guess: Guess, log: Log) -> Iterator[Guess]:
    yield from _retimed(guess, log)
    yield from _rooted(guess, log)
    yield from _with_a_stop(guess, log)
    yield from _without_a_state(guess, log)
    if len(guess.model.states) - len(log.sensors) < max(MAX_UNMEASURED, len(log.sensors)):
        yield from _with_a_lag(guess, log)
        yield from _with_inertia(guess, log)
        yield from _with_a_store(guess, log)


def _retimed(guess: Guess, log: Log) -> Iterator[Guess]:
    model, path = guess
    for index, delay in enumerate(model.delays):
        if not delay and tap(index) in model.reads and log.memory <= _LEADING_MEMORY:
            yield Guess(replace(model, knots={lead(index): 0.0, **model.knots}), path)
        leap = max(delay // 4, 3)
        for other in (delay - 1, delay + 1, max(delay - leap, 0), delay + leap):
            if 0 <= other <= MAX_DELAY:
                yield Guess(
                    replace(model, delays=(*model.delays[:index], other, *model.delays[index + 1 :])), path
                )
    quickness = (
        np.abs(np.linalg.eigvals(np.quantile(np.abs(jacobians(*guess, log)), _STEEP, axis=0))).max() * log.dt
    )
    if 0 < model.substeps < _MOST_SUBSTEPS and quickness > model.substeps / 2:
        yield Guess(replace(model, substeps=2 * model.substeps), path)
    if model.substeps and quickness > 1 / 2:  # a system this quick may really move in steps
        yield regressed(Guess(replace(model, substeps=0), path), log)[0]


def _rooted(guess: Guess, log: Log) -> Iterator[Guess]:
    """A state drains by its square root, as a tank does, wherever it is read. So may all at once."""
    singly = [rooted for x in guess.model.states if (rooted := _with_a_root(guess, x, log))]
    yield from singly
    if len(singly) > 1:
        yield reduce(lambda so_far, x: _with_a_root(so_far, x, log) or so_far, guess.model.states, guess)


def _with_a_root(guess: Guess, x: str, log: Log) -> Guess | None:
    (model, path), is_lag = guess, "_" in x
    own = [term for term in model.terms if x in symbols(term.shape)]
    linear = [term for term in own if term.shape == centred(x, log) or (term.role, term.state) == ("lag", x)]
    if not linear or (is_lag and linear != own) or "rate" in x or not is_positive(path[x]):
        return None
    terms = _swapped(model, {x: root(x)} if is_lag else {}, {centred(x, log): root(x)})
    terms |= {Term(term.state, ONE): 0.0 for term in linear if term.role == "plain"}
    return regressed(Guess(replace(model, terms=terms), {**path, x: path[x] ** 2} if is_lag else path), log)[
        0
    ]


def _with_a_stop(guess: Guess, log: Log) -> Iterator[Guess]:
    """A state runs into a stop, and what it cannot take may pass to the states that it feeds.

    A stop is stiff, so the first-order screening of `additions` does not see it.
    """
    model, path = guess
    stiffness = 1 / (max(_QUICK_LAG * log.memory, 1) * log.dt)
    for x in model.states:
        knot, values = f"{x}_high", path[x][np.isfinite(path[x])]
        if knot not in model.knots and "rate" not in x and f"{x}_rate" not in model.states:
            excess = call("max", sym(x) - sym(knot), 0)
            fed = [
                t.state for t in model.terms if t.role == "plain" and t.state != x and x in symbols(t.shape)
            ]
            terms = {
                **model.terms,
                Term(x, excess): -stiffness,
                **{Term(state, excess): 0.0 for state in fed},
            }
            knots = {**model.knots, knot: float(np.quantile(values, _STOP))}
            yield Guess(replace(model, terms=terms, knots=knots), path)


def _without_a_state(guess: Guess, log: Log) -> Iterator[Guess]:
    """A lag or a speed follows at once what drives it."""
    model, path = guess
    for term in (term for term in model.terms if term.role != "plain"):
        if term.role == "exact":
            gone, heir = term.shape.name, term.state
            own = {t._replace(state=heir): v for t, v in model.terms.items() if t.state == gone}
            terms = {
                t: v
                for t, v in {**model.terms, **own}.items()
                if t.state != gone and gone not in symbols(t.shape)
            }
        elif term.state.startswith("u"):
            gone, terms = term.state, _swapped(model, {term.state: term.shape.args[0]})
            terms = {t: v for t, v in terms.items() if t.state != gone}
        else:
            continue
        states = tuple(x for x in model.states if x != gone)
        smaller = replace(model, states=states, terms=terms).tidied(len(log.sensors))
        if all(any(t.state == x for t in terms) for x in states) and not any(
            k.startswith(gone) for k in smaller.knots
        ):
            yield regressed(Guess(smaller, {x: path[x] for x in smaller.states}), log)[0]


def _with_a_lag(guess: Guess, log: Log) -> Iterator[Guess]:
    """A driver acts through a new first-order lag, which takes over a part of its dead time."""
    model, path = guess
    for index, delay in enumerate(model.delays):
        u, taken = tap(index), delay // 3
        if u in model.reads and not any(tap(index, age + 1) in model.reads for age in range(TAPS)):
            state, rows = _fresh(f"{u}_lag", model), max(taken or _QUICK_LAG * log.memory, 1)
            terms = _swapped(model, {u: sym(state)}) | {
                Term(state, sym(u) - sym(state), "lag"): 1 / (rows * log.dt)
            }
            delays = (*model.delays[:index], delay - taken, *model.delays[index + 1 :])
            grown = replace(model, states=(*model.states, state), terms=terms, delays=delays)
            yield Guess(grown, {**path, state: lagged(grown.columns(log)[u], rows, log)})


def _with_inertia(guess: Guess, log: Log) -> Iterator[Guess]:
    """A state's rate becomes a state, which follows the old rate with a lag. That allows oscillation."""
    model, path = guess
    quickness = 1 / (max(_QUICK_LAG * log.memory, 1) * log.dt)
    for x in model.states:
        if "_store" not in x and not any(term.state == x and term.role == "exact" for term in model.terms):
            speed = _fresh(f"{x}_rate", model)
            terms = {term: value for term, value in model.terms.items() if term.state != x}
            terms |= {
                Term(speed, t.shape): quickness * value for t, value in model.terms.items() if t.state == x
            }
            terms |= {Term(x, sym(speed), "exact"): 1.0, Term(speed, sym(speed)): -quickness}
            grown = replace(model, states=(*model.states, speed), terms=terms)
            yield Guess(grown, {**path, speed: slope(path[x], log)})


def _with_a_store(guess: Guess, log: Log) -> Iterator[Guess]:
    """A sensor trades with a slow store, as a room does with its walls."""
    model, path = guess
    rows = _SLOW_STORE * log.memory
    for x in model.states[: len(log.sensors)]:
        store = _fresh(f"{x}_store", model)
        pushed = f"{x}_rate" if f"{x}_rate" in model.states else x
        trade = {
            Term(store, sym(x) - sym(store), "lag"): 1 / (rows * log.dt),
            Term(pushed, sym(store) - sym(x)): 0.0,
        }
        grown = replace(model, states=(*model.states, store), terms={**model.terms, **trade})
        yield Guess(grown, {**path, store: lagged(path[x], rows, log)})


def _swapped(model: Model, names: Mapping[str, Expr], parts: Mapping[Expr, Expr] = {}) -> dict[Term, float]:
    """The terms with other symbols, except that a term which is one of `parts` is replaced whole."""

    def shape(expr: Expr) -> Expr:
        if expr in parts:
            return parts[expr]
        for name, new in names.items():
            expr = replaced(expr, sym(name), new)
        return expr

    return {term._replace(shape=shape(term.shape)): value for term, value in model.terms.items()}


def _fresh(name: str, model: Model) -> str:
    return next(
        n for count in range(1, 99) if (n := f"{name}{count if count > 1 else ''}") not in model.states
    )
