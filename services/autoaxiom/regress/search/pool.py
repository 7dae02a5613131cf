"""The formulas met so far on one sample, by level of complexity."""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Iterable, Sequence
from copy import copy

from autoaxiom.language.ir import Expr
from autoaxiom.regress.search.forms.convert import Writer
from autoaxiom.regress.search.forms.form import (
    Shape,
    Sum,
    Term,
    columns_of,
    complexity,
    shape,
    tidy,
    with_round_exponents,
)
from autoaxiom.regress.search.sample import FULL_ITERATIONS, Candidate, Sample
from autoaxiom.regress.search.simplify import NEARLY_EXACT, polish, prune

_QUEUE = 6  # of each level's formulas stand a chance of being taken
CONTENDERS = 12  # of the shortest descriptions, that are polished at the end

_LEVELS_PER_NODE, _SPARE_LEVELS = 0.8, 4  # a formula may pass the size limit for a while, until it is pruned
_BRIEF_ITERATIONS, _BRIEF_TOLERANCE = 12, 3e-3  # most formulas are hopeless, and show it at once
_LEADER_TOLERANCE = 1e-3
# Ratios of losses, within which two fits are not worth telling apart.
_REFIT_GAIN, _NEAR_LEADER, _REPLACING_GAIN = 1.05, 1.2, 1.01
_MARKS_PER_NAT = 300  # losses within a third of a percent are one formula in two spellings
_WORTH_FINISHING = 1e-16  # of the variance; a fit this close may be exact once it is finished
_SPARE_CONSTANTS = 3  # an exact fit may be this much longer than the best, since snapping will shorten it
_LAST_BIT = 1e-5  # of the loss that counts as exact: an error of about ten units in the last place
_SHORT_CONSTANTS, _FEW_CONSTANTS = 2.2, 5  # in fitted constants' worth of digits; see `_is_convincing`
_MANY_ROWS, _ROWS_PER_CONSTANT = 100, 20


class Pool:
    """It keeps only formulas that pass the `tests`."""

    def __init__(
        self, sample: Sample, writer: Writer, max_size: int, tests: Sequence[Callable[[Expr], bool]] = ()
    ) -> None:
        self.sample, self.writer, self.max_size, self.tests = sample, writer, max_size, tests
        self.top_level = int(_LEVELS_PER_NODE * max_size) + _SPARE_LEVELS
        self.best = sample.fit((Term(sample.mean),))
        self.leaders: dict[int, Candidate] = {self.best.level: self.best}
        self.shortest: dict[Shape, Candidate] = {shape(self.best.form): self.best}
        self.answer: Candidate | None = None
        self._waiting: dict[int, list[tuple[float, Sum]]] = {
            self.best.level: [(self.best.loss, self.best.form)]
        }
        self._taken: dict[int, int] = {}
        self._restricted = not {"+", "*", "/", "^", "exp", "log"} <= set(writer.operators)
        self._check_exact(self.best)

    @property
    def finished(self) -> bool:
        return self.answer is not None or self.sample.meter.exhausted

    def offer(self, form: Sum, iterations: int = _BRIEF_ITERATIONS, bar: float = math.inf) -> None:
        """Fit a form briefly. If it leads its level, fit it fully and try to shorten it."""
        sample = self.sample
        #  Far down its level's queue, a formula would never be taken.
        rivals = heapq.nsmallest(_QUEUE, self._waiting.get(round(complexity(form)), ()))
        bar = min(bar, sample.spread, rivals[-1][0] if len(rivals) == _QUEUE else math.inf)
        candidate = sample.fit_below(max(bar, sample.floor), form, iterations, _BRIEF_TOLERANCE)
        if candidate is None or candidate.loss == math.inf:
            return
        if self._leads(candidate):
            self._add(candidate := sample.fit(candidate.form, FULL_ITERATIONS, _LEADER_TOLERANCE))
            candidate = prune(sample, candidate, thorough=candidate.loss < NEARLY_EXACT * sample.spread)
            if (rounded := with_round_exponents(candidate.form)) != candidate.form:
                self._add(sample.fit(tidy(rounded), iterations, _BRIEF_TOLERANCE))
        self._add(candidate)
        self._check_exact(candidate)

    def take(self, level: int) -> Candidate | None:
        """The closest fit of this level that has not been taken, nor the same fit in a shorter form."""
        waiting = self._waiting.get(level, [])
        while waiting:
            loss, form = heapq.heappop(waiting)
            if self._is_new(level, loss, form):
                self._taken[self._mark(loss)] = level
                return self.shortest[shape(form)]
        return None

    def copy(self, sample: Sample | None = None) -> Pool:
        """With only the formulas that can still matter, since it may have to travel."""
        other = copy(self)
        other.sample, other.leaders, other._taken = (
            sample or self.sample,
            dict(self.leaders),
            dict(self._taken),
        )
        other._waiting = {level: heapq.nsmallest(_QUEUE, each) for level, each in self._waiting.items()}
        waiting = {id(form) for each in other._waiting.values() for _, form in each}
        closest: dict[int, list[Candidate]] = {}
        for each in sorted(self.shortest.values(), key=lambda each: each.loss):
            closest.setdefault(each.level, []).append(each)
        known = {id(each) for level in closest.values() for each in level[:_QUEUE]}
        known.update(map(id, heapq.nsmallest(CONTENDERS, self.shortest.values(), key=lambda c: c.length)))
        other.shortest = {k: c for k, c in self.shortest.items() if id(c) in known or id(c.form) in waiting}
        return other

    def merge(self, found: Iterable[Candidate], answer: Candidate | None) -> None:
        """Take in what a copy has found."""
        for candidate in found:
            self._add(candidate, is_tested=True)
        self.answer = self.answer or answer

    def front(self) -> list[Candidate]:
        """The leaders that beat every simpler one."""
        front: list[Candidate] = []
        for _, leader in sorted(self.leaders.items()):
            if not front or max(leader.loss, self.sample.floor) < front[-1].loss:
                front.append(leader)
        return front

    def _mark(self, loss: float) -> int:
        return round(_MARKS_PER_NAT * math.log(max(loss, self.sample.floor)))

    def _is_new(self, level: int, loss: float, form: Sum) -> bool:
        """Neither taken, nor since replaced by a closer fit."""
        known = self.shortest.get(shape(form))
        return (
            self._taken.get(self._mark(loss), level + 1) > level and known is not None and known.loss == loss
        )

    def _leads(self, candidate: Candidate) -> bool:
        known = self.shortest.get(shape(candidate.form))
        if known is not None and known.loss < _REFIT_GAIN * max(candidate.loss, self.sample.floor):
            return False
        rival = min(
            (c.loss for level, c in self.leaders.items() if level <= candidate.level), default=math.inf
        )
        return candidate.loss < max(_NEAR_LEADER * rival, _WORTH_FINISHING * self.sample.spread)

    def _add(self, candidate: Candidate, is_tested: bool = False) -> None:
        form, loss, level, free, length = candidate
        if loss == math.inf or level > self.top_level or free >= self.sample.rows:
            return
        key = shape(form)
        if key in self.shortest and self.shortest[key].loss < _REPLACING_GAIN * loss:
            return
        if (
            not is_tested
            and (self._restricted or self.tests)
            and not self._is_allowed(self.writer.write(form))
        ):
            return
        self.shortest[key] = candidate
        heapq.heappush(self._waiting.setdefault(level, []), (loss, form))
        if level not in self.leaders or loss < self.leaders[level].loss:
            self.leaders[level] = candidate
        if length < self.best.length:
            self.best = candidate

    def _is_allowed(self, expr: Expr | None) -> bool:
        return expr is not None and all(test(expr) for test in self.tests)

    def _check_exact(self, candidate: Candidate) -> None:
        sample = self.sample
        if candidate.loss > sample.floor or candidate.free > max(1, sample.rows - 2):
            return
        if candidate.length > self.best.length + _SPARE_CONSTANTS * sample.precision(0.0):
            return
        short = polish(sample, candidate)
        expr = self.writer.write(short.form)
        if expr is None or expr.size > self.max_size or short.loss > sample.floor:
            return
        if self._is_convincing(short) and self._is_allowed(expr):
            self.answer = short

    def _is_convincing(self, exact: Candidate) -> bool:
        """Anything with enough constants matches a smooth curve. So an exact fit ends the search only
        if its constants are short, or it is right to the last bit with few of them or many rows.
        """
        sample = self.sample
        digits = exact.length - sample.candidate((), 0.0).length - sample.part_nats * complexity(exact.form)
        to_the_last_bit = exact.loss <= _LAST_BIT * sample.floor
        constants = digits / sample.precision(0.0)
        return (
            constants <= _SHORT_CONSTANTS
            or (constants <= _FEW_CONSTANTS and to_the_last_bit)
            or (
                len(columns_of(exact.form)) > 1
                and sample.rows >= max(_MANY_ROWS, _ROWS_PER_CONSTANT * exact.free)
                and to_the_last_bit
            )
        )
