"""The search, in stages that each start from what the last one saved.

It explores on short segments, where any model can be fitted and sharp terms such as friction show. It goes on
with segments as long as the best model can bear, and at last refits the front without each fold.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import islice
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
from autoaxiom.identification.search import moves
from autoaxiom.identification.search.guesses import Guess, first_guesses
from autoaxiom.identification.search.judge import Candidate, Judge
from autoaxiom.identification.search.model import Model

# The search reads at most this many rows.
SEARCH_ROWS = 6000
# The work that each stage may do, in instructions on one lane.
_EXPLORING, _REFINING, _CHOOSING = 4e10, 6e10, 3e10
# A stage ends once this many expansions in a row have found nothing better.
_PATIENCE = 4
# The best candidates of this many sets of states are each expanded, and carried to the next stage.
_FAMILIES, _FIRST_FAMILIES = 3, 4
# Families climb for so many steps, with at most this share of the work.
_CLIMBS, _CLIMBING = 5, 0.7
# A unit of complexity must lower the error by a share: this over the number of independent rows, within
# bounds.
_EVIDENCE, _LEAST_PRICE, _MOST_PRICE = 2.0, 0.012, 0.15
# The search pays only this share of that price, since a term may be worth it only once another has joined it.
_SEARCH_DISCOUNT = 0.5
# A rival is near if its error is at most this many times the least.
_NEAR = 1.5
# On its own longest segments, a rival has at most this many times the error of the best.
_RIVAL = 5.0
# An error below this share of a sensor's spread counts as none, so that a clean log gets a short model.
_EXACT = 5e-4
_LAST_ITERATIONS, _LAST_TOLERANCE = 20, 1e-5
# The weight of the long runs in the last choice.
_LONG_SHARE = 0.5
_WEAKEST_TRIED, _FINALISTS = 2, 5
# No sensor weighs more than this many times what its spread alone would give it, beside the worst one.
_MOST_WEIGHT = 10.0

Saved = dict[str, Any]


class Finalist(NamedTuple):
    model: Model
    shooting: Shooting
    point: Point
    held_out: HeldOut


class Pool:
    """The candidates of one stage. The best that is not yet expanded goes next."""

    def __init__(self, judge: Judge) -> None:
        self.judge, self.log = judge, judge.log
        self.candidates: dict[Hashable, Candidate] = {}
        self._expanded: set[Hashable] = set()
        self._tried: set[Hashable] = set()

    @property
    def price(self) -> float:
        """The share by which a unit of complexity must lower the error.

        Noise averages out over the rows. An error with a pattern does so only over the log's separate events,
        and among hundreds of terms some will fit a few events by chance.
        """
        # A model that fits a disturbance leaves an error that looks like noise, so its near rivals are
        # asked too.
        near = _NEAR * min(each.error for each in self.candidates.values())
        independent = min(each.independent_rows for each in self.candidates.values() if each.error <= near)
        rows = int(self.judge.segments.inside.sum())
        pattern = max(1 - independent / (rows * len(self.log.sensors)), 0) ** 2
        events = rows / self.log.memory
        return min(max(_EVIDENCE / independent, pattern * _EVIDENCE / events, _LEAST_PRICE), _MOST_PRICE)

    def score(self, error: float, model: Model, price: float) -> float:
        exact = _EXACT * float(np.mean(self.judge.segments.weights * self.log.spreads))
        return math.log(math.hypot(error, exact)) + price * model.complexity

    def ranked(self) -> list[Candidate]:
        return self._in_order(self.candidates.values())

    def leaders(self, count: int) -> list[Candidate]:
        families: dict[frozenset[str], Candidate] = {}
        for each in self.ranked():
            families.setdefault(frozenset(each.model.states), each)
        return list(families.values())[:count]

    def front(self) -> list[Candidate]:
        """Each is better than all simpler ones."""
        front: list[Candidate] = []
        for each in sorted(self.candidates.values(), key=lambda each: (each.model.complexity, each.error)):
            if not front or each.error < front[-1].error:
                front.append(each)
        return front

    def add(self, guess: Guess, rival: float = math.inf) -> None:
        """Fit it, and go on dropping terms that do not pay their price. So one term can replace another."""
        key = guess.model.key
        if key in self._tried:
            return
        if key in self.candidates:
            self._tried.add(key)  # one more chance, from another start
        candidate = self.judge.fitted(guess, rival)
        if self.keep(candidate) and candidate.error < rival:
            for weakness, smaller in islice(moves.removals(candidate, self.log), 1):
                if weakness < 1.5 * self.price * (candidate.model.complexity - smaller.model.complexity):
                    self.add(smaller, rival * math.exp(self.price))

    def keep(self, candidate: Candidate) -> bool:
        known = self.candidates.get(candidate.model.key)
        if is_better := known is None or candidate.error < known.error:
            self.candidates[candidate.model.key] = candidate
        return is_better

    def grow(self, budget: float) -> list[Candidate]:
        """Each family first climbs on its own, since the right one may start behind. Then the best goes next.

        Gives the summit that each family reached.
        """
        summits, meter = self.leaders(_FIRST_FAMILIES), self.judge.meter
        for climbed in range(_CLIMBS):
            climbing = _FIRST_FAMILIES - climbed // 2
            summits[:climbing] = [self._expand(each, _CLIMBING * budget) for each in summits[:climbing]]
            summits = self._in_order(summits)
        idle = 0
        while idle < _PATIENCE and meter.work < budget:
            ranked = self.ranked()
            self._expand(
                next((each for each in ranked if each.model.key not in self._expanded), ranked[0]), budget
            )
            idle = idle + 1 if self.ranked()[0].model.key == ranked[0].model.key else 0
        return summits

    def _expand(self, parent: Candidate, budget: float) -> Candidate:
        """Fit its neighbours, and give the best of them and it."""
        if parent.model.key in self._expanded or self.judge.meter.work >= budget:
            return parent
        self._expanded.add(parent.model.key)
        before = dict(self.candidates)
        for guess in self._neighbours(parent):
            if self.judge.meter.work < budget:
                self.add(guess, parent.error)
        return self._in_order(
            [parent, *(c for key, c in self.candidates.items() if before.get(key) is not c)]
        )[0]

    def _in_order(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        price = self.price * _SEARCH_DISCOUNT
        return sorted(candidates, key=lambda each: self.score(each.error, each.model, price))

    def _neighbours(self, parent: Candidate) -> Iterable[Guess]:
        yield from moves.additions(parent, self.judge)
        yield from (guess for _, guess in islice(moves.removals(parent, self.log), _WEAKEST_TRIED))
        yield from (g for g in moves.reshapings(parent, self.log) if g.model.key not in self.candidates)

    def saved(self, candidates: Sequence[Candidate]) -> Saved:
        segments, unique = self.judge.segments, {each.model.key: each for each in candidates}.values()
        return {
            "length": segments.length,
            "weights": segments.weights.tolist(),
            "price": self.price,
            "models": [{**each.model.to_json(), "starts": each.starts.tolist()} for each in unique],
        }


def explore(log: Log, effort: float) -> Saved:
    spans = log.sample(SEARCH_ROWS)
    short = Pool(Judge(Segments(log, spans, first_length(log)), Meter()))
    for guess in first_guesses(log, spans):
        if not short.candidates or short.judge.meter.work < effort * _EXPLORING / 2:
            short.add(guess)
    plain = short.leaders(_FAMILIES)
    summits = short.grow(effort * _EXPLORING)
    best = short.ranked()[0].model
    simpler = [each for each in short.front() if each.model.complexity < best.complexity]
    # What pays on short segments may only imitate slow dynamics, so the first guesses go on too.
    return short.saved([short.ranked()[0], *summits, *plain, *_spaced(simpler, _FAMILIES)])


def refine(log: Log, effort: float, saved: Saved) -> Saved:
    pool = _on_longer_segments(*_restored(log, saved))
    summits = pool.grow(effort * _REFINING)
    front, price = pool.front(), pool.price
    front = sorted(front, key=lambda each: pool.score(each.error, each.model, price))
    simpler = sorted(
        (c for c in front if c.model.complexity < front[0].model.complexity), key=lambda c: c.error
    )
    return pool.saved([*front[:_FINALISTS], *summits, *_spaced(simpler, _FAMILIES)])


def _on_longer_segments(judge: Judge, guesses: Sequence[Guess]) -> Pool:
    """The guesses, refitted on the longest segments that one of the first few can bear."""
    log, short = judge.log, judge.segments
    shooters = [judge.shooter(guess) for guess in guesses]
    fits = [(shooter(short), judge.point(guess)) for shooter, guess in zip(shooters, guesses, strict=True)]
    for index, shooter in enumerate(shooters[: _FIRST_FAMILIES + 1]):
        fits[index] = lengthened(shooter, *fits[index], log.rows, while_useful=True)
    # A poor model can bear any length, so only a rival of the best has a say.
    rivals = [
        fit for fit in fits[: _FIRST_FAMILIES + 1] if fitted_error(*fit) <= _RIVAL * fitted_error(*fits[0])
    ]
    shooting, point = max(rivals, key=lambda fit: (fit[0].segments.length, -fitted_error(*fit)))
    # Each sensor now weighs by how well it can be explained, so that a noisy one does not drown the others.
    left = shooting.residuals(point.values[None], point.starts[None]).reshape(-1, len(log.sensors))
    shares = np.sqrt(np.square(left).mean(axis=0)) / (short.weights * log.spreads) + _EXACT
    weights = np.minimum(shares.max() / shares, _MOST_WEIGHT) / log.spreads
    pool = Pool(Judge(Segments(log, short.spans, shooting.segments.length, weights), judge.meter))
    for guess, shooter, fit in zip(guesses, shooters, fits, strict=True):
        if pool.candidates and judge.meter.work > _REFINING:
            break
        shooting, point = lengthened(shooter, *fit, pool.judge.segments.length)
        path = shooting.segments.by_row(np.nan_to_num(shooting.trace(point)[1]))
        pool.add(
            Guess(guess.model.with_values(point.values), dict(zip(guess.model.states, path.T, strict=True)))
        )
    return pool


def finalists(log: Log, saved: Saved) -> list[Finalist]:
    """The best first, by complexity and by held-out error on both long and short runs.

    A term that only imitates a slow disturbance gains nothing on the short ones.
    """
    judge, guesses = _restored(log, saved)
    short = Judge(Segments(log, judge.segments.spans, first_length(log), judge.segments.weights), judge.meter)
    pool, scored = Pool(judge), list[tuple[float, Finalist]]()
    for guess in guesses:
        if scored and judge.meter.work > _CHOOSING:
            break
        shooter = judge.shooter(guess)
        shooting = shooter(judge.segments)
        point = shooting.fit(judge.point(guess), _LAST_ITERATIONS, _LAST_TOLERANCE)
        tested = held_out(shooter, shooting, point)
        error = tested.score**_LONG_SHARE * short.fitted(guess).error ** (1 - _LONG_SHARE)
        point = anchored(shooter, shooting, point)
        finalist = Finalist(guess.model.with_values(point.values), shooting, point, tested)
        scored.append((pool.score(error, guess.model, saved["price"]), finalist))
    return [finalist for _, finalist in sorted(scored, key=lambda pair: pair[0])]


def _restored(log: Log, saved: Mapping[str, Any]) -> tuple[Judge, list[Guess]]:
    judge = Judge(
        Segments(log, log.sample(SEARCH_ROWS), saved["length"], np.array(saved["weights"])), Meter()
    )
    guesses = []
    for each in saved["models"]:
        model, starts = Model.from_json(each), np.array(each["starts"])
        still = judge.segments.by_row(np.repeat(starts[:, None], judge.segments.length, axis=1))
        shooting = judge.shooter(Guess(model, dict(zip(model.states, still.T, strict=True))))(judge.segments)
        states = judge.segments.by_row(np.nan_to_num(shooting.trace(Point(model.values, starts))[1]))
        guesses.append(Guess(model, dict(zip(model.states, states.T, strict=True))))
    return judge, guesses


def _spaced(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    places = np.linspace(0, len(candidates) - 1, min(count, len(candidates))).round().astype(int)
    return [candidates[place] for place in places]
