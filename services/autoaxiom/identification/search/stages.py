"""The search, in stages that each start from what the last one saved.

It explores on short segments, where any model can be fitted and sharp terms such as friction show. It goes on
with segments as long as the best model can bear, and at last refits the front without each fold.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from autoaxiom.identification.fitting.playback import Meter
from autoaxiom.identification.fitting.shooting import Point, Segments, Shooting
from autoaxiom.identification.fitting.validation import (
    HeldOut,
    anchored,
    first_length,
    fitted_error,
    held_out,
    lengthened,
)
from autoaxiom.identification.logs.log import Log
from autoaxiom.identification.search.guesses import Guess, first_guesses
from autoaxiom.identification.search.judge import Candidate, Judge
from autoaxiom.identification.search.model import ONE, Model
from autoaxiom.identification.search.pool import EXACT, FAMILIES, Pool
from autoaxiom.plans import Plan, after
from autoaxiom.runtime.machine import Floats

# The search reads at most this many rows.
SEARCH_ROWS = 6000
# The work that each stage may do, in instructions on one lane.
_EXPLORING, _REFINING, _CHOOSING = 4e10, 6e10, 3e10
# So many first guesses, and so many simpler models of the front, are carried to the next stage.
_CARRIED = 3
# The first stage searches again, with this share of its work, if disturbances leave this share of the error.
_AGAIN_SHARE, _DISTURBED = 0.5, 0.85
# On its own longest segments, a rival has at most this many times the error of the best.
_RIVAL = 5.0
_LAST_ITERATIONS, _LAST_TOLERANCE = 20, 1e-5
# The weight of the long runs in the last choice.
_LONG_SHARE = 0.5
# The best of the front that are tested on each fold, and how many between two looks at the budget.
_FINALISTS, _TESTED_AT_ONCE = 5, 6
# Errors within this ratio are alike. A bend or store that gains no more must lower the log of the error so.
_AS_GOOD, _IDLE_EXTRA = 1.1, 0.2
# The front's best at each of these multiples of the price is tested too.
_DEARER = (2, 4, 8)
# No sensor weighs more than this many times what its spread alone would give it, beside the worst one.
_MOST_WEIGHT = 10.0

Saved = dict[str, Any]


class Finalist(NamedTuple):
    """`error` is held out, on long and short runs. `disturbed` is that of short runs with disturbances."""

    model: Model
    shooting: Shooting
    point: Point
    held_out: HeldOut
    error: float
    disturbed: float


class _Validated(NamedTuple):
    model: Model
    shooter: Callable[..., Shooting]
    point: Point
    held_out: HeldOut


class _Carried(NamedTuple):
    """A model, with the start of each segment of some length."""

    model: Model
    starts: Floats
    length: int


class _Stretched(NamedTuple):
    """A model on the longest segments that it can bear. `shares` are its errors over the spreads."""

    fit: _Carried
    error: float
    shares: Floats


def explore(log: Log, effort: float) -> Plan[Saved]:
    pool, budget = Pool(Judge(Segments(log, log.spans, first_length(log)), Meter())), effort * _EXPLORING
    return after(pool.add(first_guesses(log, log.spans), budget / 2), partial(_explore_on, pool, budget))


def _explore_on(pool: Pool, budget: float, _: object) -> Plan[Saved]:
    return after(pool.grow(budget), partial(_explored, pool, _AGAIN_SHARE * budget, pool.leaders(_CARRIED)))


def _explored(pool: Pool, budget: float, plain: list[Candidate], summits: list[Candidate]) -> Plan[Saved]:
    best = pool.ranked()[0]
    simpler = [each for each in pool.front() if each.model.complexity < best.model.complexity]
    # What pays on short segments may only imitate slow dynamics, so the first guesses go on too.
    carried = [best, *summits, *plain, *_spaced(simpler, _CARRIED)]
    if not pool.log.drivers:
        return _saved(pool, carried)
    again = Pool(Judge(pool.judge.segments, Meter(), disturbed=True))
    guesses = (pool.judge.guess(each.model, each.starts) for each in _different([best, *summits, *plain]))
    return after(again.add(guesses, budget), partial(_explore_disturbed, pool, again, carried, budget))


def _explore_disturbed(
    pool: Pool, again: Pool, carried: list[Candidate], budget: float, _: object
) -> Plan[Saved]:
    """Where a slow disturbance makes much of the error, search once more, allowing for it."""
    if min(each.error for each in again.candidates.values()) > _DISTURBED * carried[0].error:
        return _saved(pool, carried)
    return after(again.grow(budget), partial(_explored_disturbed, pool, again, carried))


def _explored_disturbed(pool: Pool, again: Pool, carried: list[Candidate], _: object) -> Saved:
    best = [again.judge.undisturbed(each) for each in _thrifty(again, (1, *_DEARER))]
    keys = [each.model.key.hex() for each in best]
    return _saved(pool, [carried[0], best[0], *carried, *best]) | {
        "disturbed": {"price": again.price, "keys": keys}
    }


def refine(log: Log, effort: float, saved: Saved) -> Plan[Saved]:
    """On the longest segments that one of the first few models can bear."""
    short, models = _restored(log, saved)
    stretching = short.side_by_side([partial(_stretched, fit=each) for each in models[: FAMILIES + 1]])
    return after(
        stretching,
        partial(_lengthen, short, models[FAMILIES + 1 :], effort * _REFINING, saved.get("disturbed")),
    )


def _stretched(short: Judge, fit: _Carried) -> _Stretched:
    log, shooter = short.log, short.shooter(short.guess(fit.model, fit.starts))
    first = Point(fit.model.values, fit.starts)
    shooting, point = lengthened(shooter, shooter(short.segments), first, log.rows, while_useful=True)
    left = shooting.residuals(point.values[None], point.starts[None]).reshape(-1, len(log.sensors))
    return _Stretched(
        _Carried(fit.model.with_values(point.values), point.starts, shooting.segments.length),
        fitted_error(shooting, point),
        np.sqrt(np.square(left).mean(axis=0)) / (short.segments.weights * log.spreads) + EXACT,
    )


def _lengthen(
    short: Judge, others: list[_Carried], budget: float, disturbed: Saved | None, first: list[_Stretched]
) -> Plan[Saved]:
    # A poor model can bear any length, so only a rival of the best has a say.
    rivals = [each for each in first if each.error <= _RIVAL * first[0].error]
    longest, log = max(rivals, key=lambda each: (each.fit.length, -each.error)), short.log
    # Each sensor now weighs by how well it can be explained, so that a noisy one does not drown the others.
    weights = np.minimum(longest.shares.max() / longest.shares, _MOST_WEIGHT) / log.spreads
    pool = Pool(Judge(Segments(log, log.spans, longest.fit.length, weights), short.meter))
    # These cost about as much again as the first did.
    fits = [each.fit for each in first] + (others if 2 * short.meter.work < _REFINING else [])
    guesses = short.side_by_side(
        [partial(_on_segments, fit=each, length=longest.fit.length) for each in fits]
    )
    fitted = after(guesses, partial(pool.add, budget=max(budget, _REFINING)))
    return after(fitted, partial(_refine_on, pool, budget, disturbed))


def _on_segments(short: Judge, fit: _Carried, length: int) -> Guess:
    own = short.on(fit.length)
    shooter = own.shooter(own.guess(fit.model, fit.starts))
    shooting, point = lengthened(shooter, shooter(own.segments), Point(fit.model.values, fit.starts), length)
    path = shooting.segments.by_row(np.nan_to_num(shooting.trace(point)[1]))
    return Guess(fit.model.with_values(point.values), dict(zip(fit.model.states, path.T, strict=True)))


def _refine_on(pool: Pool, budget: float, disturbed: Saved | None, _: object) -> Plan[Saved]:
    return after(pool.grow(budget), partial(_refined, pool, disturbed))


def _refined(pool: Pool, disturbed: Saved | None, summits: list[Candidate]) -> Saved:
    front = sorted(pool.front(), key=partial(_score, pool, pool.price))
    simpler = sorted(
        (c for c in front if c.model.complexity < front[0].model.complexity), key=lambda c: c.error
    )
    # Those that were found beside a disturbance need not lead on long runs, which it dominates.
    quick = filter(
        None, (pool.candidates.get(bytes.fromhex(k)) for k in (disturbed["keys"] if disturbed else ()))
    )
    tested = [
        front[0],
        *quick,
        *_thrifty(pool, _DEARER),
        *front[:_FINALISTS],
        *summits,
        *_spaced(simpler, _CARRIED),
    ]
    return _saved(pool, tested) | {"disturbed": disturbed}


def _thrifty(pool: Pool, multiples: Sequence[float]) -> list[Candidate]:
    """The best at each multiple of the price."""
    return [min(pool.front(), key=partial(_score, pool, times * pool.price)) for times in multiples]


def _score(pool: Pool, price: float, candidate: Candidate) -> float:
    return pool.score(candidate.error, candidate.model, price)


def finalists(log: Log, saved: Saved) -> Plan[list[Finalist]]:
    """The best first, by complexity and by held-out error."""
    judge, models = _restored(log, saved)
    return _test(judge, models, saved, [], [])


def _test(
    judge: Judge, waiting: list[_Carried], saved: Saved, tested: list[Finalist], latest: list[Finalist]
) -> Plan[list[Finalist]]:
    tested = tested + latest
    if not waiting or judge.meter.work > _CHOOSING:
        return _in_order(tested, Pool(judge), saved)
    test = partial(_finalist, is_disturbed=bool(saved["disturbed"]))
    batch = judge.side_by_side([partial(test, fit=each) for each in waiting[:_TESTED_AT_ONCE]])
    return after(batch, partial(_test, judge, waiting[_TESTED_AT_ONCE:], saved, tested))


def _in_order(tested: list[Finalist], pool: Pool, saved: Saved) -> list[Finalist]:
    """Among hundreds of bends and stores, some will follow a slow disturbance by chance, in every fold.

    Those gain nothing once each short run has a disturbance of its own, and so must gain much on long ones.
    """
    least = min(each.disturbed for each in tested)
    needed = min(each.model.extras for each in tested if not each.disturbed > _AS_GOOD * least)

    def score(each: Finalist) -> float:
        scores = [pool.score(each.error, each.model, saved["price"])]
        if saved["disturbed"]:
            scores.append(pool.score(each.disturbed, each.model, saved["disturbed"]["price"]))
        return sum(scores) / len(scores) + _IDLE_EXTRA * max(each.model.extras - needed, 0)

    return sorted(tested, key=score)


def _finalist(judge: Judge, fit: _Carried, is_disturbed: bool) -> Finalist:
    """A term that only imitates a slow disturbance gains nothing on short runs, so those count too."""
    guess, short = judge.guess(fit.model, fit.starts), first_length(judge.log)
    beside = judge.on(short, disturbed=True)
    disturbed, _ = beside.fitted(guess, math.inf)
    model, shooter, point, tested = _validated(judge, guess)
    if is_disturbed:
        # A long run bends the params to follow the disturbance. Those of short runs stay if they run better.
        steady = _validated(
            judge, Guess(beside.undisturbed(disturbed).model, guess.path), only_constants=True
        )
        if steady.held_out.score < tested.score:
            model, shooter, point, tested = steady
    short_error = judge.on(short).fitted(guess, math.inf)[0].error
    error = tested.score**_LONG_SHARE * short_error ** (1 - _LONG_SHARE)
    point = anchored(shooter, shooter(judge.segments), point)
    return Finalist(
        model.with_values(point.values), shooter(judge.segments), point, tested, error, disturbed.error
    )


def _validated(judge: Judge, guess: Guess, *, only_constants: bool = False) -> _Validated:
    shooter, model = judge.shooter(guess), guess.model
    if only_constants:
        is_free = [term.shape == ONE for term in model.fitted_terms] + [False] * len(model.knots)
        low, high = (np.where(is_free, end, model.values) for end in (-np.inf, np.inf))
        shooter = partial(shooter, params=shooter(judge.segments).params._replace(low=low, high=high))
    shooting = shooter(judge.segments)
    point = shooting.fit(judge.point(guess), _LAST_ITERATIONS, _LAST_TOLERANCE)
    return _Validated(model, shooter, point, held_out(shooter, shooting, point))


def _different(candidates: Sequence[Candidate]) -> list[Candidate]:
    return list({each.model.key: each for each in candidates}.values())


def _saved(pool: Pool, candidates: Sequence[Candidate]) -> Saved:
    segments, unique = pool.judge.segments, _different(candidates)
    return {
        "length": segments.length,
        "weights": segments.weights.tolist(),
        "price": pool.price,
        "models": [{**each.model.to_json(), "starts": each.starts.tolist()} for each in unique],
    }


def _restored(log: Log, saved: Mapping[str, Any]) -> tuple[Judge, list[_Carried]]:
    judge = Judge(Segments(log, log.spans, saved["length"], np.array(saved["weights"])), Meter())
    return judge, [
        _Carried(Model.from_json(m), np.array(m["starts"]), saved["length"]) for m in saved["models"]
    ]


def _spaced(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    places = np.linspace(0, len(candidates) - 1, min(count, len(candidates))).round().astype(int)
    return [candidates[place] for place in places]
