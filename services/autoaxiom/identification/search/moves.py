"""The neighbours of a candidate: a term more or less, a state more, another dead time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from autoaxiom.identification.fitting.shooting import NUDGE
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.search.guesses import MAX_DELAY, Guess, lagged, regressed, slope
from autoaxiom.identification.search.judge import Candidate, Judge, push
from autoaxiom.identification.search.model import ONE, TAPS, Model, Term, is_bent, lead, tap
from autoaxiom.identification.search.terms import Shape, along, centred, is_positive, library, root
from autoaxiom.language.ir import Expr, replaced, sym, symbols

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


def additions(parent: Candidate, judge: Judge) -> Iterator[Guess]:
    """The terms that promise most, to first order.

    Each term is evaluated along the parent's runs, and pushes a state in lanes of its own. The response is the
    slope that its coefficient would have, so hundreds are screened with one compilation.
    """
    (model, path), log, segments = parent.guess, judge.log, judge.segments
    shooting = judge.shooter(parent.guess, dict.fromkeys(model.states, np.zeros(log.rows)))(segments)
    linear, shapes = shooting.linearise(parent.point), library(model, path, log)
    residuals = linear.residuals.ravel()
    least = _PROMISING * float(residuals @ residuals)
    gains: dict[Term, tuple[float, Shape]] = {}
    for first in range(0, len(shapes), _SCREENED_AT_ONCE):
        batch = shapes[first : first + _SCREENED_AT_ONCE]
        pushes = np.nan_to_num(along(batch, model, path, log)[:, segments.rows])
        pushes /= np.abs(pushes).max(axis=(1, 2), keepdims=True) + 1e-300
        values, starts = np.tile(model.values, (len(batch), 1)), np.tile(parent.starts, (len(batch), 1, 1))
        for state, size in zip(model.states, shooting.states.scale, strict=True):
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
    """An unmeasured state keeps its meaning: a speed is its state's rate, apart from a driver's direct push, and
    a lag or a store reads only what it follows. An older value of a driver only refines a dead time.
    """
    reads = set(symbols(term.shape))
    roles = {other.role: other for other in model.terms if other.state == term.state}
    if term in model.terms:
        return False
    if older := [name.partition("_")[0] for name in reads if name.partition("_")[2].isdigit()]:
        return any(other.state == term.state and older[0] in symbols(other.shape) for other in model.terms)
    if "exact" in roles:
        return not is_bent(term.shape) and len(reads) == 1 and reads.isdisjoint(model.states)
    if "lag" in roles:
        variables = {name for name in reads if name in model.states or "_" not in name}
        return is_bent(term.shape) and len(variables) == 1 and variables <= {*symbols(roles["lag"].shape)}
    return True


def removals(parent: Candidate, log: Log) -> Iterator[tuple[float, Guess]]:
    """Without each term, the least missed first, and the share that the squared error should grow by."""
    for index in np.argsort(parent.weakness, kind="stable"):
        dropped = parent.model.fitted_terms[index]
        if dropped.role == "plain":
            weakness = float(parent.weakness[index])
            # The linear remedy holds only near the fit.
            model = parent.model.with_values(parent.remedies[index]) if weakness < 1 else parent.model
            terms = {term: value for term, value in model.terms.items() if term != dropped}
            model = replace(model, terms=terms, knots=parent.model.knots).tidied(len(log.sensors))
            if all(any(term.state == x for term in terms) for x in model.states[len(log.sensors) :]):
                guess = Guess(model, {x: parent.path[x] for x in model.states})
                yield weakness, guess if weakness < 1 else regressed(guess, log)[0]


def reshapings(parent: Candidate, log: Log) -> Iterator[Guess]:
    guess = parent.guess
    yield from _retimed(guess, log)
    yield from _rooted(guess, log)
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
    if 0 < model.substeps < _MOST_SUBSTEPS and _quickest_rate(guess, log) * log.dt > model.substeps / 2:
        yield Guess(replace(model, substeps=2 * model.substeps), path)


def _quickest_rate(guess: Guess, log: Log) -> float:
    """The spectral radius of the rates' slopes, each at its steepest along the path."""
    model, path = guess
    shapes, coefficients = [Shape(term.shape) for term in model.terms], np.array(list(model.terms.values()))
    owners = np.array([[term.state == x for term in model.terms] for x in model.states]) * coefficients
    base, columns = along(shapes, model, path, log), []
    for x in model.states:
        nudge = 1e-3 * float(np.nanstd(path[x])) + 1e-300
        change = np.nan_to_num(along(shapes, model, {**path, x: path[x] + nudge}, log) - base)
        columns.append(np.quantile(np.abs(owners @ change), 0.99, axis=1) / nudge)
    return float(np.abs(np.linalg.eigvals(np.nan_to_num(columns))).max())


def _rooted(guess: Guess, log: Log) -> Iterator[Guess]:
    """A state drains by its square root, as a tank does, wherever it is read."""
    model, path = guess
    for x in model.states:
        is_plain = not any(knot.rpartition("_")[0] == x for knot in model.knots)
        if not (is_plain and x in model.reads and is_positive(path[x])) or "rate" in x:
            continue
        own = [term for term in model.terms if x in symbols(term.shape)]
        if all(term.shape == centred(x, log) or term.role == "lag" for term in own):
            is_lag = "_" in x
            terms = _swapped(model, {x: root(x)} if is_lag else {}, {centred(x, log): root(x)})
            terms |= {Term(term.state, ONE): 0.0 for term in own if term.role == "plain"}
            moved = {**path, x: path[x] ** 2} if is_lag else path
            yield regressed(Guess(replace(model, terms=terms), moved), log)[0]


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
