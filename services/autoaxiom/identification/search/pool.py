"""The candidates of one stage, and the order in which their neighbours are fitted."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any

import numpy as np

from autoaxiom.identification.search import moves
from autoaxiom.identification.search.guesses import Guess
from autoaxiom.identification.search.judge import Candidate, Judge
from autoaxiom.identification.search.model import Model
from autoaxiom.plans import Plan, after

# A stage ends once this many rounds in a row have found nothing better.
_PATIENCE = 4
# The best candidates of this many sets of states each climb, for so many steps and with at most this share of
# the work.
FAMILIES, _CLIMBS, _CLIMBING = 4, 5, 0.7
# A unit of complexity must lower the error by a share: this over the number of independent rows, within
# bounds.
_EVIDENCE, _LEAST_PRICE, _MOST_PRICE = 2.0, 0.012, 0.15
# The search pays only this share of that price, since a term may be worth it only once another has joined it.
_SEARCH_DISCOUNT = 0.5
# A rival is near if its error is at most this many times the least.
_NEAR = 1.5
# An error below this share of a sensor's spread counts as none, so that a clean log gets a short model.
EXACT = 5e-4
_WEAKEST_TRIED = 2
# A term is dropped if the squared error should grow by less than this many times its price.
_WEAK = 1.5
# The fits of a first batch, which show what the others will cost.
_FIRST_FITS = 2


class Pool:
    def __init__(self, judge: Judge) -> None:
        self.judge, self.log = judge, judge.log
        self.candidates: dict[bytes, Candidate] = {}
        self._expanded: set[bytes] = set()
        # A model gets a second chance, from another start. Those that have had it are here.
        self._settled: set[bytes] = set()
        self._fits, self._fitting_work = 0, 0.0

    @property
    def price(self) -> float:
        """The share by which a unit of complexity must lower the error.

        Noise averages out over the rows. An error with a pattern does so only over the log's separate events,
        and among hundreds of terms some will fit a few events by chance.
        """
        if not self.candidates:
            return _LEAST_PRICE
        # A model that fits a disturbance leaves an error that looks like noise, so its rivals are asked too.
        near = _NEAR * min(each.error for each in self.candidates.values())
        independent = min(each.independent_rows for each in self.candidates.values() if each.error <= near)
        rows = int(self.judge.segments.inside.sum())
        pattern = max(1 - independent / (rows * len(self.log.sensors)), 0) ** 2
        events = rows / self.log.memory
        return min(max(_EVIDENCE / independent, pattern * _EVIDENCE / events, _LEAST_PRICE), _MOST_PRICE)

    def score(self, error: float, model: Model, price: float) -> float:
        exact = EXACT * float(np.mean(self.judge.segments.weights * self.log.spreads))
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

    def add(self, guesses: Iterable[Guess], budget: float) -> Plan[Any]:
        """Fit them, in order, as far as the budget goes."""
        return self._fit([(guess, None) for guess in guesses], budget, [])

    def grow(self, budget: float) -> Plan[list[Candidate]]:
        """Each family first climbs on its own, since the right one may start behind. Then the best goes next.

        Gives the summit that each family reached.
        """
        return self._climb(budget, 0, [], self.leaders(FAMILIES))

    def _climb(
        self, budget: float, climbs: int, resting: list[Candidate], moved: list[Candidate]
    ) -> Plan[list[Candidate]]:
        summits, climbing = self._in_order([*moved, *resting]), FAMILIES - climbs // 2
        if climbs == _CLIMBS:
            return self._expand_the_best(budget, summits, 0)
        step = self._expand(summits[:climbing], _CLIMBING * budget)
        return after(step, partial(self._climb, budget, climbs + 1, summits[climbing:]))

    def _expand_the_best(self, budget: float, summits: list[Candidate], idle: int) -> Plan[list[Candidate]]:
        ranked = self.ranked()
        fresh = [each for each in ranked if each.model.key not in self._expanded]
        if idle >= _PATIENCE or self.judge.meter.work >= budget or not fresh:
            return summits
        # The best is mostly its parent with one more term. One with other states leads somewhere else.
        others = (each for each in fresh if {*each.model.states} != {*fresh[0].model.states})
        parents = [fresh[0], *islice(others, 1)]
        go_on = partial(self._after_the_best, budget, summits, idle, ranked[0].model.key)
        return after(self._expand(parents, budget), go_on)

    def _after_the_best(
        self, budget: float, summits: list[Candidate], idle: int, leader: bytes, _: object
    ) -> Plan[list[Candidate]]:
        return self._expand_the_best(budget, summits, idle + 1 if self.ranked()[0].model.key == leader else 0)

    def _expand(self, parents: list[Candidate], budget: float) -> Plan[list[Candidate]]:
        """Fit their neighbours. Gives for each parent the best of it and them."""
        fresh = {p.model.key: index for index, p in enumerate(parents) if p.model.key not in self._expanded}
        if self.judge.meter.work >= budget or not fresh:
            return parents
        self._expanded.update(fresh)
        known = frozenset(self.candidates)
        kinds: list[Callable[..., list[Guess]]] = [_additions, partial(_other_neighbours, known=known)]
        owners, works = zip(
            *((i, partial(kind, parent=parents[i])) for kind in kinds for i in fresh.values()), strict=True
        )
        return after(self.judge.side_by_side(works), partial(self._fit_neighbours, parents, owners, budget))

    def _fit_neighbours(
        self, parents: list[Candidate], owners: Sequence[int], budget: float, found: list[list[Guess]]
    ) -> Plan[list[Candidate]]:
        # In turn from each list, so that a short budget is shared.
        lists = ([(guess, owner) for guess in guesses] for owner, guesses in zip(owners, found, strict=True))
        return self._fit([*filter(None, chain(*zip_longest(*lists)))], budget, parents)

    def _fit(
        self, waiting: Sequence[tuple[Guess, int | None]], budget: float, best: list[Candidate]
    ) -> Plan[list[Candidate]]:
        """Each guess comes with its parent's place in `best`, which its fit takes if it is better."""
        waiting = [each for each in waiting if each[0].model.key not in self._settled]
        left = budget - self.judge.meter.work
        if not waiting or (left <= 0 and self.candidates):
            return best
        count = math.ceil(left * self._fits / self._fitting_work) if self._fits else _FIRST_FITS
        now, price, settled = waiting[:count], self.price, frozenset(self._settled)
        rivals = (math.inf if owner is None else best[owner].error for _, owner in now)
        works = [
            partial(_pruned, guess=guess, rival=rival, price=price, settled=settled)
            for (guess, _), rival in zip(now, rivals, strict=True)
        ]
        owners, before = [owner for _, owner in now], self.judge.meter.work
        keep = partial(self._keep, owners, waiting[count:], budget, best, before)
        return after(self.judge.side_by_side(works), keep)

    def _keep(
        self,
        owners: list[int | None],
        waiting: Sequence[tuple[Guess, int | None]],
        budget: float,
        best: list[Candidate],
        work_before: float,
        fits: list[list[Candidate]],
    ) -> Plan[list[Candidate]]:
        self._fits += len(fits)
        self._fitting_work += self.judge.meter.work - work_before
        rivals = [[parent] for parent in best]
        for owner, candidates in zip(owners, fits, strict=True):
            for candidate in candidates:
                if known := self.candidates.get(key := candidate.model.key):
                    self._settled.add(key)
                if known is None or candidate.error < known.error:
                    self.candidates[key] = candidate
                    if owner is not None:
                        rivals[owner].append(candidate)
        return self._fit(waiting, budget, [self._in_order(each)[0] for each in rivals])

    def _in_order(self, candidates: Iterable[Candidate]) -> list[Candidate]:
        price = self.price * _SEARCH_DISCOUNT
        return sorted(candidates, key=lambda each: self.score(each.error, each.model, price))


def _additions(judge: Judge, parent: Candidate) -> list[Guess]:
    return list(moves.additions(parent, judge))


def _other_neighbours(judge: Judge, parent: Candidate, known: Collection[bytes]) -> list[Guess]:
    guess = judge.guess(parent.model, parent.starts)
    removals = islice(moves.removals(parent, guess.path, judge.log), _WEAKEST_TRIED)
    reshapings = (each for each in moves.reshapings(guess, judge.log) if each.model.key not in known)
    return [*(smaller for _, smaller in removals), *reshapings]


def _pruned(
    judge: Judge, guess: Guess, rival: float, price: float, settled: Collection[bytes]
) -> list[Candidate]:
    """Fit it, and go on dropping terms that do not pay their price. So one term can replace another."""
    candidate, path = judge.fitted(guess, rival)
    if candidate.error < rival:
        for weakness, smaller in islice(moves.removals(candidate, path, judge.log), 1):
            saving = price * (candidate.model.complexity - smaller.model.complexity)
            if weakness < _WEAK * saving and smaller.model.key not in settled:
                return [candidate, *_pruned(judge, smaller, rival * math.exp(price), price, settled)]
    return [candidate]
