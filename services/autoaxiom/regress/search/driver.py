"""One search from start to finish: sampling, restarts, when to stop, and the choice of an answer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from autoaxiom.errors import InputError
from autoaxiom.language.ir import Expr, distinct, substitute
from autoaxiom.regress.problem import SEARCH_OPERATORS, Budget, Found, Meter, Task
from autoaxiom.regress.search.choice import choose, error_models, looks_like_noise
from autoaxiom.regress.search.columns import choose_columns, choose_rows
from autoaxiom.regress.search.direct.reduction import Reduction, by_dimensions, by_slopes
from autoaxiom.regress.search.explore import Explorer
from autoaxiom.regress.search.forms.convert import Writer, read, variable
from autoaxiom.regress.search.forms.form import columns_of
from autoaxiom.regress.search.forms.program import Program
from autoaxiom.regress.search.pool import Pool
from autoaxiom.regress.search.sample import Sample
from autoaxiom.runtime.tape import evaluate

EVALUATIONS = 1_500_000
EVALUATIONS_PER_SECOND = 200_000  # more than a core does, so that a long time limit is put to use
SEARCH_ROWS = 160
CHOICE_ROWS = 2000
# Evaluations without a shorter description before giving up, once the residual looks like noise.
PATIENCE = 200_000
_SHORT_PATIENCE = 30_000
_SWEEPS = (6, 6, 12, 6, 6, 24)  # between restarts
_ENUMERATED = {0: 25_000, 1: 250_000}  # formulas, by restart


def search(task: Task, budget: Budget, seed: int) -> Found:
    """The formula with the shortest description of the rows, and the front of size against error."""
    load_kernels()
    meter = Meter(budget, max(EVALUATIONS, int(EVALUATIONS_PER_SECOND * (budget.seconds or 0))))
    # Most candidates are undefined somewhere. That is found from their values, not from warnings.
    with np.errstate(all="ignore"):
        front, best = _Search(task, meter, np.random.default_rng(seed)).run()
    return Found(best, front, meter.evaluations, meter.timed_out)


@cache
def load_kernels() -> None:
    """Compiling takes seconds on a new installation, and must not come out of a time limit."""
    x = np.arange(1.0, 4.0)
    program = Program(read(variable(0)), x[None], [1.0])
    program.fit(x, x, 1, 1.0)
    program.run()
    program.slopes(x)


def _is_sharp(pool: Pool) -> bool:
    """A short formula that is right to four or five digits, as on a table that was saved rounded."""
    return pool.best.loss < 1e-9 * pool.sample.spread and pool.best.free <= 4 and pool.best.level <= 12


def _is_explained(pool: Pool) -> bool:
    """A short formula leaves little, and that looks like noise, on rows enough to tell."""
    best, sample = pool.best, pool.sample
    is_close = sample.floor < best.loss < 0.05 * sample.spread
    return is_close and best.level <= 12 and sample.rows >= 100 and looks_like_noise(pool, 3.5)


class _Search:
    def __init__(self, task: Task, meter: Meter, random: np.random.Generator) -> None:
        self.task, self.meter, self.random = task, meter, random
        used = [node.op for node in distinct(task.start) if node.args] if task.start else []
        if unknown := [op for op in used if op not in (*SEARCH_OPERATORS, "neg")]:
            raise InputError(f"the starting formula uses '{unknown[0]}', which the search cannot work with")
        self.writer = Writer(task.names, {*task.operators, *used})
        weights = np.ones(len(task.y)) if task.weights is None else task.weights
        counted = weights > 0
        self.x = np.ascontiguousarray(task.x[counted].T, dtype=np.float64)
        self.y, self.w = task.y[counted].astype(np.float64), np.sqrt(weights[counted], dtype=np.float64)
        self.pools: list[Pool] = []

    def samples(self, count: int) -> list[Sample]:
        """The same rows under each model of the errors. The user's weights are the only model, if given."""
        rows = choose_rows(np.vstack([self.y, self.x]), count, self.random)
        x, y = self.x[:, rows], self.y[rows]
        models = error_models(y) if self.task.weights is None else [self.w[rows]]
        return [Sample(x, y, w, self.meter) for w in models]

    def run(self) -> tuple[list[Expr], Expr]:
        samples = self.samples(SEARCH_ROWS)
        wide = samples if len(self.y) <= SEARCH_ROWS else self.samples(CHOICE_ROWS)
        columns = choose_columns(wide[0].x, wide[0].y)
        pool = self._pool(samples[-1])
        if columns and not pool.finished:
            self._explore(pool, samples, columns)
        if columns and wide is not samples and not self.pools[-1].finished:
            self._refine(wide, columns)
        return choose(self.pools, wide, Sample(self.x, self.y, self.w, self.meter), self.task.weights is None)

    def _pool(self, sample: Sample) -> Pool:
        self.pools.append(Pool(sample, self.writer, self.task.max_size))
        return self.pools[-1]

    def _leader(self) -> Pool:
        return min(self.pools, key=lambda pool: pool.best.length)

    def _explore(self, pool: Pool, samples: Sequence[Sample], columns: list[int]) -> None:
        explorer = Explorer(pool, columns, self.random)
        if self.task.start is not None:
            indexed = {name: variable(index) for index, name in enumerate(self.task.names)}
            pool.offer(read(substitute(self.task.start, indexed)), iterations=100)
        explorer.offer(explorer.direct())
        if self.task.dimensions is not None and not pool.finished:
            explorer.offer(self._reduced(pool.sample, by_dimensions(columns, self.task.dimensions)))
        record, since, restart = math.inf, self.meter.evaluations, 0
        while True:
            if restart in _ENUMERATED and not (restart and _is_explained(self._leader())):
                explorer.offer(explorer.enumerated(_ENUMERATED[restart]))
            for _ in range(_SWEEPS[restart % len(_SWEEPS)]):
                if pool.finished:
                    return
                explorer.sweep()
                leader = self._leader()
                if leader.best.length < record - 2:
                    record, since = leader.best.length, self.meter.evaluations
                patience = _SHORT_PATIENCE if _is_sharp(leader) else PATIENCE if restart else math.inf
                idle = self.meter.evaluations - since
                if idle > patience and (looks_like_noise(leader) or _is_explained(leader)):
                    return
            if pool.finished:
                return
            restart += 1
            explorer = self._restart(restart, samples, columns)
            pool = explorer.pool

    def _restart(self, number: int, samples: Sequence[Sample], columns: list[int]) -> Explorer:
        """In turn: afresh, and from the best so far. Mostly on only the columns that it reads."""
        leader = self._leader()
        explained = _is_explained(leader)
        noisy = explained or looks_like_noise(leader)
        if explained:
            # The formula may be right, and the model of the errors wrong.
            for sample in (sample for sample in samples if sample is not leader.sample):
                self._pool(sample).offer(leader.best.form)
            leader = self._leader()
        pool = self._pool(
            leader.sample if noisy and number > 2 else samples[(number // 2 + 1 + number % 2) % len(samples)]
        )
        needed = sorted(columns_of(leader.best.form))
        explorer = Explorer(pool, needed if needed and number % 4 != 0 else columns, self.random)
        if number % 3 == 2:
            for candidate in leader.front():
                pool.offer(candidate.form)
        if number % 3 == 1 and not noisy:
            explorer.offer(self._reduced(pool.sample, by_slopes(leader.sample, leader.best.form, needed)))
        if number < 3:
            explorer.offer(explorer.direct())
        return explorer

    def _refine(self, samples: Sequence[Sample], columns: list[int]) -> None:
        """More rows show effects that the noise hid."""
        leader = self._leader()
        model = min(samples, key=lambda sample: sample.fit(leader.best.form).length)
        pool = self._pool(model)
        for candidate in leader.front():
            pool.offer(candidate.form)
        explorer = Explorer(pool, columns, self.random)
        for _ in range(3):
            before = pool.best.length
            explorer.improve(pool.best)
            if pool.best.length > before - 2:
                break

    def _reduced(self, sample: Sample, reduction: Reduction | None) -> list[Expr]:
        """The front of a short search in the reduction's variables, in terms of the columns."""
        if reduction is None:
            return []
        columns = {variable(index).name: values for index, values in enumerate(sample.x)}
        scale, *rest = values = evaluate([reduction.scale, *reduction.variables], columns)
        y = sample.y / scale
        defined = np.isfinite(values).all(axis=0) & np.isfinite(y)
        if 2 * defined.sum() < sample.rows:
            return []
        names = {str(index): expr for index, expr in enumerate(reduction.variables)}
        x = np.reshape(rest, (-1, sample.rows)).T
        task = Task(x[defined], y[defined], tuple(names), self.task.operators, self.task.max_size)
        limit = self.meter.limit
        self.meter.limit = self.meter.evaluations + min(self.meter.left // 3, PATIENCE)
        front, _ = _Search(task, self.meter, self.random).run()
        self.meter.limit = limit
        return [reduction.scale * substitute(expr, names) for expr in reversed(front)]
