"""The local search on one set of rows: its restarts, and when it has done enough."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import count

import numpy as np

from autoaxiom.language.ir import Expr, distinct, substitute
from autoaxiom.regress.choice.charges import has_few_levels, has_unresolved_wave
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import SURE_PATTERN, kinds_of_error, least_size, neighbours_agree
from autoaxiom.regress.choice.proofs import Between, Screen
from autoaxiom.regress.choice.ranking import FINEST_SHARE
from autoaxiom.regress.problem import SEARCH_OPERATORS, Meter, Task
from autoaxiom.regress.search.columns import choose_columns, choose_rows
from autoaxiom.regress.search.direct.reduction import Reduction, by_dimensions, by_slopes
from autoaxiom.regress.search.explore import Explorer
from autoaxiom.regress.search.finalists import finalists
from autoaxiom.regress.search.forms.convert import Writer, read, variable
from autoaxiom.regress.search.forms.form import columns_of
from autoaxiom.regress.search.pool import Pool
from autoaxiom.regress.search.sample import SEARCH_ROWS, Sample
from autoaxiom.runtime.tape import evaluate

_RELATIVE_RATIO = 4  # the target's size must vary this much for relative errors to lead to other formulas
# Evaluations without a shorter description before giving up, once the residual looks like noise.
PATIENCE = 200_000
_SHORT_PATIENCE = 30_000
_GAIN = 2.0  # nats; less is no progress
_SWEEPS = (6, 6, 12, 6, 6, 24)  # between restarts
_FIRST_ENUMERATED, _ALL_ENUMERATED = 25_000, 250_000  # formulas, at the start and at the first restart
_OPENING_SHARE = 0.3  # of the budget, so that even a small one leaves some for the caller's first pause
_RESTARTS = ("afresh", "reduced", "from the best")
_FIRST_RESTARTS = 3  # these try each model of the errors, and the direct methods under it
_ALL_COLUMNS_EVERY = 4  # restarts; the others read only the columns that the leader does
_REDUCED_SHARE = 1 / 3  # of the budget left, for a search in fewer variables
_SEED_ITERATIONS = 100

LIKELY_PATTERN = 2.0  # see `neighbours_agree`
_SHORT_LEVEL = 12  # about the most that a textbook formula has
_SHARP_SHARE, _SHARP_CONSTANTS = 1e-9, 4  # of the variance: right to four or five digits, with few constants
_CLOSE_SHARE = 0.05  # of the variance
_TELLING_ROWS = 100  # on fewer, a pattern can pass for noise
_FEW_ROWS_SHARE = 0.2  # of the budget, after which a noisy table is better searched on all its rows
_MOST_FEW_ROWS_SHARE = 0.3  # the same where the residual has a pattern, as repeated specimens give it
_IDLE_CLIMBS = 12  # on all rows, for a formula that the few rows did not settle


def _looks_like_noise(pool: Pool, doubt: float = LIKELY_PATTERN) -> bool:
    """Whether the best formula's residual is rounding, or unrelated between neighbouring rows."""
    sample, best = pool.sample, pool.best
    if best.loss <= sample.floor:
        return True
    residual = sample.y - sample.program(best.form).run()
    return neighbours_agree(sample.x[sorted(columns_of(best.form)) or slice(None)], residual) < doubt


def _is_sharp(pool: Pool) -> bool:
    """A short formula that is right to several digits, as on a table that was saved rounded."""
    best = pool.best
    is_short = best.free <= _SHARP_CONSTANTS and best.level <= _SHORT_LEVEL
    return is_short and best.loss < _SHARP_SHARE * pool.sample.spread


def _is_precise(pool: Pool) -> bool:
    """A short formula leaves less than the data's precision, so that longer ones only chase that rest."""
    fine = (c for c in pool.front() if c.loss < FINEST_SHARE * pool.sample.spread)
    is_short = any(c.free <= _SHARP_CONSTANTS and c.level <= _SHORT_LEVEL for c in fine)
    return is_short and pool.sample.rows >= _TELLING_ROWS


def _is_explained(pool: Pool) -> bool:
    """A short formula leaves little, and that looks like noise, on rows enough to tell."""
    best, sample = pool.best, pool.sample
    is_close = sample.floor < best.loss < _CLOSE_SHARE * sample.spread and best.level <= _SHORT_LEVEL
    return is_close and sample.rows >= _TELLING_ROWS and _looks_like_noise(pool, SURE_PATTERN)


class Search:
    """It works on SEARCH_ROWS of the task's rows, and refines on them all.

    `outdone` is set by a caller that has a formula of its own which leaves only noise.
    """

    def __init__(self, task: Task, meter: Meter, random: np.random.Generator) -> None:
        self.task, self.meter, self.random = task, meter, random
        used = {node.op for node in distinct(task.start)} if task.start else set()
        self.writer = Writer(task.names, {*task.operators, *used})
        self.samples = self._samples(SEARCH_ROWS)
        self.wide = self.samples if len(task.y) <= SEARCH_ROWS else self._samples(len(task.y))
        self.columns = choose_columns(self.wide[0].x, self.wide[0].y)
        self.tests: list[Callable[[Expr], bool]] = [Screen(task).passes] if task.requirements else []
        x = dict(zip(task.names, self.samples[0].x, strict=True))
        if any(has_few_levels(self.wide[0].x[index]) for index in self.columns):
            # A wave or a pole can look up a value for each level, and would crowd out every real formula.
            self.tests += [lambda expr: not has_unresolved_wave(expr, x), Between(task).is_calm]
        self.pools: list[Pool] = []
        self.outdone, self._imprecise_until = False, meter.evaluations
        self._pool(self.samples[-1])
        self._explorer = Explorer(self.pools[0], self.columns, random) if self.columns else None

    def _samples(self, most: int) -> list[Sample]:
        """The same rows under each model of the errors."""
        task = self.task
        rows = choose_rows(np.vstack([task.y, task.x.T]), most, self.random)
        x, y, w = task.x[rows].T.astype(np.float64), task.y[rows].astype(np.float64), task.root_weights[rows]
        sizes = {False: np.ones(len(y)), True: np.abs(y) + least_size(task.y)}
        return [Sample(x, y, w / sizes[kind], self.meter) for kind in kinds_of_error(task, _RELATIVE_RATIO)]

    def _pool(self, sample: Sample) -> Pool:
        self.pools.append(Pool(sample, self.writer, self.task.max_size, self.tests))
        return self.pools[-1]

    @property
    def leader(self) -> Pool:
        return min(self.pools, key=lambda pool: pool.best.length)

    @property
    def finished(self) -> bool:
        return self._explorer is None or self.pools[-1].finished

    def offer(self, exprs: Iterable[Expr]) -> None:
        """Formulas over the task's names. Those with an operator that has no normal form are passed over."""
        indexed = {name: variable(index) for index, name in enumerate(self.task.names)}
        for expr in exprs:
            is_readable = all(node.op in (*SEARCH_OPERATORS, "neg") for node in distinct(expr) if node.args)
            if is_readable and self.pools[-1].answer is None:
                self.pools[-1].offer(read(substitute(expr, indexed)), iterations=_SEED_ITERATIONS)

    def open(self) -> None:
        """The user's formulas, and what takes milliseconds."""
        task = self.task
        self.offer([*filter(None, [task.start]), *task.earlier])
        if self._explorer and not self.finished:
            self._explorer.offer(self._explorer.direct())
            if task.dimensions is not None and not self.finished:
                self._explorer.offer(
                    self._reduced(self.samples[-1], by_dimensions(self.columns, task.dimensions))
                )

    def stages(self) -> Iterator[int]:
        """Search on. Pauses after the first sweep and before each restart, with the number of restarts."""
        if (explorer := self._explorer) is None or self.finished:
            return
        with self.meter.portion(_OPENING_SHARE):
            explorer.offer(explorer.enumerated(_FIRST_ENUMERATED))
            if not self.finished:
                explorer.sweep()
        record, since = self.leader.best.length, self.meter.evaluations
        for restart in count():
            if not self.finished:
                yield restart
            if restart and not self.finished:
                explorer = self._restart(restart)
            if restart == 1 and not (self.finished or self.outdone or _is_explained(self.leader)):
                explorer.offer(explorer.enumerated(_ALL_ENUMERATED))
            for _ in range(restart == 0, _SWEEPS[restart % len(_SWEEPS)]):  # the first has been made
                if self.finished or self._has_done_enough(self.meter.evaluations - since, restart):
                    return
                explorer.sweep()
                self._report(leader := self.leader)
                if leader.best.length < record - _GAIN:
                    record, since = leader.best.length, self.meter.evaluations

    def _has_done_enough(self, idle: int, restart: int) -> bool:
        leader = self.leader
        if self.outdone:
            return idle > _SHORT_PATIENCE
        if not _is_precise(leader):
            self._imprecise_until = self.meter.evaluations
        if self.meter.evaluations - self._imprecise_until > PATIENCE:
            return True
        is_noisy = leader.best.loss > _CLOSE_SHARE * leader.sample.spread
        if is_noisy and self.wide is not self.samples and self.meter.spent > _FEW_ROWS_SHARE:
            return self.meter.spent > _MOST_FEW_ROWS_SHARE or _looks_like_noise(leader, SURE_PATTERN)
        patience = _SHORT_PATIENCE if _is_sharp(leader) else PATIENCE if restart else math.inf
        return idle > patience and (_looks_like_noise(leader) or _is_explained(leader))

    def _report(self, pool: Pool) -> None:
        if self.meter.watch.report and (expr := self.writer.write(pool.best.form)):
            self.meter.report(expr)

    def _restart(self, number: int) -> Explorer:
        """In turn: in fewer variables, from the best so far, and afresh."""
        leader, samples = self.leader, self.samples
        explained = _is_explained(leader)
        noisy, early = explained or _looks_like_noise(leader), number < _FIRST_RESTARTS
        if explained:
            # The formula may be right, and the model of the errors wrong.
            for sample in (sample for sample in samples if sample is not leader.sample):
                self._pool(sample).offer(leader.best.form)
            leader = self.leader
        in_turn = samples[(number // 2 + 1 + number % 2) % len(samples)]
        pool = self._pool(leader.sample if noisy and not early else in_turn)
        needed = sorted(columns_of(leader.best.form))
        explorer = Explorer(
            pool, needed if needed and number % _ALL_COLUMNS_EVERY else self.columns, self.random
        )
        kind = _RESTARTS[number % len(_RESTARTS)]
        if kind == "from the best":
            for candidate in leader.front():
                pool.offer(candidate.form)
        if kind == "reduced" and not noisy:
            explorer.offer(self._reduced(pool.sample, by_slopes(leader.sample, leader.best.form, needed)))
        if early:
            explorer.offer(explorer.direct())
        return explorer

    def refine(self) -> None:
        """More rows show effects that the noise hid."""
        leader = self.leader
        if (
            self.wide is self.samples
            or self.finished
            or leader.best.loss < FINEST_SHARE * leader.sample.spread
        ):
            return
        idle_climbs = 1 if self.outdone or _is_explained(leader) or _is_sharp(leader) else _IDLE_CLIMBS
        sample = min(self.wide, key=lambda sample: sample.fit(leader.best.form).length)
        pool = self._pool(sample)
        pool.tests = [lambda expr: expr.size <= pool.max_size, *self.tests]
        if leader.best.loss > _CLOSE_SHARE * leader.sample.spread:
            # A rough fit gains most from a pole or a ripple between the rows, which the choice then refuses.
            pool.tests += [
                Screen(self.task).passes,
                lambda expr: not has_unresolved_wave(expr, self.task.columns),
            ]
        for candidate in leader.front():
            pool.offer(candidate.form)
        explorer, idle = Explorer(pool, self.columns, self.random), 0
        while idle < idle_climbs and not pool.finished:
            before = pool.best.length
            explorer.climb()
            self._report(pool)
            idle = 0 if pool.best.length < before - _GAIN else idle + 1

    def finalists(self) -> list[Formula]:
        return finalists(self.pools, self.wide)

    def _reduced(self, sample: Sample, reduction: Reduction | None) -> list[Expr]:
        """The finalists of a short search in the reduction's variables, in terms of the columns."""
        if reduction is None:
            return []
        columns = {variable(index).name: values for index, values in enumerate(sample.x)}
        scale, *rest = values = evaluate([reduction.scale, *reduction.variables], columns)
        y = sample.y / scale
        defined = np.isfinite(values).all(axis=0) & np.isfinite(y)
        if defined.sum() < sample.rows / 2:
            return []
        names = {str(index): expr for index, expr in enumerate(reduction.variables)}
        x = np.reshape(rest, (-1, sample.rows)).T
        task = Task(x[defined], y[defined], tuple(names), self.task.operators, self.task.max_size)
        with self.meter.portion(_REDUCED_SHARE, PATIENCE):
            inner = Search(task, self.meter, self.random)
            inner.open()
            for _ in inner.stages():
                pass
            formulas = inner.finalists()
        return [reduction.scale * substitute(formula.expr(), names) for formula in formulas]
