"""The formulas met so far on one sample, by level of complexity."""

from __future__ import annotations

import heapq
import math

from autoaxiom.regress.full.convert import Writer
from autoaxiom.regress.full.form import Factor, Sum, Term, is_settled, places, shape, tidy
from autoaxiom.regress.full.sample import Candidate, Sample
from autoaxiom.regress.full.simplify import polish, prune

# A smooth function is matched to rounding error by anything with enough constants. An exact fit
# ends the search only if it has few, or has many rows for each and several columns to explain.
_FEW_CONSTANTS = 4
_ROWS_PER_CONSTANT = 20


class Pool:
    def __init__(self, sample: Sample, writer: Writer, max_size: int) -> None:
        self.sample, self.writer, self.max_size = sample, writer, max_size
        self.top_level = max_size * 3 // 4 + 3
        self.best = sample.fit((Term(sample.mean),))
        self.leaders: dict[int, Candidate] = {self.best.level: self.best}
        self.shortest: dict[str, Candidate] = {shape(self.best.form): self.best}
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

    def offer(self, form: Sum, iterations: int = 12) -> None:
        """Fit a form briefly. If it leads its level, fit it fully and try to shorten it."""
        candidate = self.sample.fit(form, iterations, 3e-3)
        if not candidate.loss < self.sample.spread:
            return
        if self._leads(candidate, margin=1.5):
            self._add(candidate := self.sample.fit(candidate.form, 60, 1e-4))
            candidate = prune(self.sample, candidate)
            if (rounded := _with_round_exponents(candidate.form)) is not None:
                self._add(self.sample.fit(rounded, iterations, 3e-3))
        self._add(candidate)
        self._check_exact(candidate)

    def take(self, level: int) -> Candidate | None:
        """The closest fit of this level that has not been taken, nor the same fit in a shorter form."""
        waiting = self._waiting.get(level, [])
        while waiting:
            loss, form = heapq.heappop(waiting)
            mark = round(300 * math.log(max(loss, self.sample.floor)))
            if self._taken.get(mark, level + 1) > level and self.shortest[shape(form)].loss == loss:
                self._taken[mark] = level
                return self.shortest[shape(form)]
        return None

    def front(self) -> list[Candidate]:
        """The leaders that beat every simpler one."""
        front: list[Candidate] = []
        for _, leader in sorted(self.leaders.items()):
            if not front or max(leader.loss, self.sample.floor) < front[-1].loss:
                front.append(leader)
        return front

    def _leads(self, candidate: Candidate, margin: float) -> bool:
        known = self.shortest.get(shape(candidate.form))
        if known is not None and known.loss < 1.05 * max(candidate.loss, self.sample.floor):
            return False
        rival = min(
            (c.loss for level, c in self.leaders.items() if level <= candidate.level), default=math.inf
        )
        return candidate.loss < max(margin * rival, 1e-16 * self.sample.spread)

    def _add(self, candidate: Candidate) -> None:
        form, loss, level, free, length = candidate
        if loss == math.inf or level > self.top_level or free >= self.sample.rows:
            return
        key = shape(form)
        if key in self.shortest and self.shortest[key].loss < 1.01 * loss:
            return
        if self._restricted and self.writer.write(form) is None:
            return
        self.shortest[key] = candidate
        heapq.heappush(self._waiting.setdefault(level, []), (loss, form))
        if level not in self.leaders or loss < self.leaders[level].loss:
            self.leaders[level] = candidate
        if length < self.best.length:
            self.best = candidate

    def _check_exact(self, candidate: Candidate) -> None:
        sample = self.sample
        if candidate.loss > sample.floor or candidate.free > max(1, sample.rows - 2):
            return
        if candidate.length > self.best.length + 3 * sample.precision(0.0):
            return
        short = polish(sample, candidate)
        expr = self.writer.write(short.form)
        if expr is None or expr.size > self.max_size or short.loss > sample.floor:
            return
        columns = {f.column for _, part in places(short.form) for t in part for f in t.factors if not f.inner}
        well_tested = len(columns) > 1 and short.free * _ROWS_PER_CONSTANT <= sample.rows
        digits = short.length - sample.candidate((), 0.0).length - 2.5 * short.level
        if well_tested or digits <= _FEW_CONSTANTS * sample.precision(0.0):
            self.answer = short


def _with_round_exponents(form: Sum) -> Sum | None:
    """None if there is no fitted exponent."""
    if all(is_settled(f.power) for _, part in places(form) for term in part for f in term.factors):
        return None

    def nearest(power: float) -> float:
        return float(round(power)) if abs(power - round(power)) < 0.35 else round(2 * power) / 2

    def visit(part: Sum) -> Sum:
        return tuple(
            Term(c, tuple(Factor(f.op, visit(f.inner), nearest(f.power), f.column) for f in factors))
            for c, factors in part
        )

    return tidy(visit(form))
