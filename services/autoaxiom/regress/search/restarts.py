"""The local search on one set of rows: its restarts, and when it has done enough."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from autoaxiom.language.ir import Expr, distinct, substitute
from autoaxiom.plans import Batch, Plan, carry_out
from autoaxiom.regress.choice.charges import has_few_levels, has_unresolved_wave
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.noise import SURE_PATTERN, kinds_of_error, least_size, neighbours_agree
from autoaxiom.regress.choice.proofs import Between, Screen
from autoaxiom.regress.choice.ranking import FINEST_SHARE
from autoaxiom.regress.problem import SEARCH_OPERATORS, Floats, Meter, Task
from autoaxiom.regress.search.columns import choose_columns, choose_rows
from autoaxiom.regress.search.direct.reduction import Reduction, by_dimensions, by_slopes
from autoaxiom.regress.search.explore import Explorer
from autoaxiom.regress.search.finalists import finalists
from autoaxiom.regress.search.forms.convert import Writer, read, variable
from autoaxiom.regress.search.forms.form import columns_of
from autoaxiom.regress.search.legs import LEG, Climbed, Restart, climb_on, is_solved, sweep_on
from autoaxiom.regress.search.pool import Pool
from autoaxiom.regress.search.sample import SEARCH_ROWS, Sample
from autoaxiom.runtime.tape import evaluate

_RELATIVE_RATIO = 4  # the target's size must vary this much for relative errors to lead to other formulas
# Evaluations without a shorter description before giving up, once the residual looks like noise.
PATIENCE = 200_000
_SHORT_PATIENCE = 30_000
_GAIN = 2.0  # nats; less is no progress
_SWEEPS = (6, 6, 12, 6, 6, 24)  # of each restart, in turn
_RESTART_EVALUATIONS = 150_000  # about what six sweeps take
# Restarts that run side by side. A long search adds one for each that it could have run so far.
_WIDTH, _MOST_WIDTH = 4, 64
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
_IDLE_CLIMBS = 8  # on all rows, for a formula that the few rows did not settle
_CLIMBED_LEVELS = 8  # below the best: a full formula must shed two terms to make room for a better one
_CLIMBED_PARENTS, _LEAST_CLIMB = 2, 4_000  # for each climber, and the evaluations that are worth a task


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


def _is_within(max_size: int, expr: Expr) -> bool:
    return expr.size <= max_size


def _resolves_its_waves(columns: Mapping[str, Floats], expr: Expr) -> bool:
    return not has_unresolved_wave(expr, columns)


class Search:
    """It works on SEARCH_ROWS of the task's rows, and refines on them all.

    Restarts advance in waves of one leg each, and learn of each other between waves. `outdone` is set by a
    caller that has a formula of its own which leaves only noise.
    """

    def __init__(self, task: Task, meter: Meter, random: np.random.Generator, width: int = _WIDTH) -> None:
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
            self.tests += [partial(_resolves_its_waves, x), Between(task).is_calm]
        self.pools = [self._pool(self.samples[-1])]
        self.outdone, self.stages = False, 0
        self._explorer = Explorer(self.pools[0], self.columns, random) if self.columns else None
        # Each under its pool's place in `pools`.
        self._running = {0: Restart(self.pools[0], self.columns, _SWEEPS[0] - 1)}
        self._least_width, self._restarts, self._record = width, 1, math.inf
        self._started = self._record_at = self._paused_at = self._imprecise_until = meter.evaluations

    def _samples(self, most: int) -> list[Sample]:
        """The same rows under each model of the errors."""
        task = self.task
        rows = choose_rows(np.vstack([task.y, task.x.T]), most, self.random)
        x, y, w = task.x[rows].T.astype(np.float64), task.y[rows].astype(np.float64), task.root_weights[rows]
        sizes = {False: np.ones(len(y)), True: np.abs(y) + least_size(task.y)}
        return [Sample(x, y, w / sizes[kind], self.meter) for kind in kinds_of_error(task, _RELATIVE_RATIO)]

    def _pool(self, sample: Sample) -> Pool:
        return Pool(sample, self.writer, self.task.max_size, self.tests)

    @property
    def leader(self) -> Pool:
        return min(self.pools, key=lambda pool: pool.best.length)

    @property
    def finished(self) -> bool:
        return not self.columns or any(pool.answer for pool in self.pools) or self.meter.exhausted

    def offer(self, exprs: Iterable[Expr]) -> None:
        """Formulas over the task's names. Those with an operator that has no normal form are passed over."""
        indexed = {name: variable(index) for index, name in enumerate(self.task.names)}
        pool = self.pools[next(iter(self._running), -1)]
        for expr in exprs:
            is_readable = all(node.op in (*SEARCH_OPERATORS, "neg") for node in distinct(expr) if node.args)
            if is_readable and pool.answer is None:
                pool.offer(read(substitute(expr, indexed)), iterations=_SEED_ITERATIONS)

    def open(self) -> None:
        """The user's formulas, and what takes milliseconds."""
        task = self.task
        self.offer([*filter(None, [task.start]), *task.earlier])
        if (explorer := self._explorer) and not self.finished:
            explorer.offer(explorer.direct())
            if task.dimensions is not None and not self.finished:
                explorer.offer(_reduced(by_dimensions(self.columns, task.dimensions), explorer))

    def stage(self) -> Plan[bool]:
        """Search on: for the first sweep, and later for about a restart's worth. Gives whether to go on."""
        if self.stages:
            return self._wave()
        explorer, self._explorer = self._explorer, None
        if explorer and not self.finished:
            with self.meter.portion(_OPENING_SHARE):
                explorer.offer(explorer.enumerated(_FIRST_ENUMERATED))
                if not self.finished:
                    explorer.sweep()
            self._note_progress(self.leader)
        return self._paused()

    def _paused(self) -> bool:
        self.stages, self._paused_at = self.stages + 1, self.meter.evaluations
        return not self.finished

    def _width(self, least_work: int) -> int:
        """It depends on the work alone, so that the result is the same on any number of workers."""
        if self.outdone or _is_sharp(self.leader):  # one more leg will most likely be the last
            return 1
        left, spent = self.meter.left, self.meter.evaluations - self._started
        width = max(self._least_width, min(min(spent, left) // _RESTART_EVALUATIONS, _MOST_WIDTH))
        return max(1, min(width, left // least_work))

    def _apart(self, pool: Pool, tasks: int) -> Pool:
        return pool.copy(pool.sample.on(self.meter.part(tasks)))

    def _seed(self) -> int:
        return int(self.random.integers(2**63))

    def _wave(self) -> Plan[bool]:
        if self.finished or self._has_done_enough(self.meter.evaluations - self._record_at):
            return False
        width = self._width(LEG)
        while len(self._running) < width:
            self._restart()
        places = list(self._running)[:width]
        legs = (replace(self._running[i], pool=self._apart(self.pools[i], width)) for i in places)
        tasks = [partial(sweep_on, leg, self._seed()) for leg in legs]
        return Batch(tasks, partial(self._after_a_wave, places), until=is_solved)

    def _after_a_wave(self, places: list[int], restarts: list[Restart]) -> Plan[bool]:
        for place, restart in zip(places, restarts, strict=False):
            self.meter.add(restart.pool.sample.meter)
            restart.pool.sample = self.pools[place].sample
            self.pools[place], self._running[place] = restart.pool, restart
            if not restart.sweeps:
                del self._running[place]
        self._note_progress(self.leader)
        # The caller's pauses are work for one worker, so they come ever less often.
        is_due = self.meter.evaluations - self._paused_at >= self.stages * _RESTART_EVALUATIONS
        return self._paused() if is_due else self._wave()

    def _note_progress(self, pool: Pool) -> None:
        if pool.best.length < self._record - _GAIN:
            self._record, self._record_at = pool.best.length, self.meter.evaluations
        if self.meter.watch.report and (expr := self.writer.write(pool.best.form)):
            self.meter.report(expr)

    def _has_done_enough(self, idle: int) -> bool:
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
        patience = _SHORT_PATIENCE if _is_sharp(leader) else PATIENCE if self.stages > 1 else math.inf
        return idle > patience and (_looks_like_noise(leader) or _is_explained(leader))

    def _restart(self) -> None:
        """In turn: in fewer variables, from the best so far, and afresh."""
        leader, samples, number = self.leader, self.samples, self._restarts
        explained = _is_explained(leader)
        noisy, early = explained or _looks_like_noise(leader), number < _FIRST_RESTARTS
        if explained:
            # The formula may be right, and the model of the errors wrong.
            for sample in (sample for sample in samples if sample is not leader.sample):
                self.pools.append(self._pool(sample))
                self.pools[-1].offer(leader.best.form)
            leader = self.leader
        in_turn = samples[(number // 2 + 1 + number % 2) % len(samples)]
        pool = self._pool(leader.sample if noisy and not early else in_turn)
        needed = sorted(columns_of(leader.best.form))
        # After one sweep, the leader may not yet read every column that matters.
        is_narrowed = needed and number % _ALL_COLUMNS_EVERY and (explained or self.stages > 1)
        kind = _RESTARTS[number % len(_RESTARTS)]
        methods: list[Callable[[Explorer], Iterable[Expr]]] = []
        if kind == "reduced" and not noisy:
            methods.append(partial(_reduced, by_slopes(leader.sample, leader.best.form, needed)))
        if early:
            methods.append(Explorer.direct)
        if number == 1 and not (self.outdone or explained):
            methods.append(partial(Explorer.enumerated, count=_ALL_ENUMERATED))
        self._running[len(self.pools)] = Restart(
            pool,
            needed if is_narrowed else self.columns,
            _SWEEPS[number % len(_SWEEPS)],
            forms=[candidate.form for candidate in leader.front()] if kind == "from the best" else (),
            methods=methods,
        )
        self.pools.append(pool)
        self._restarts += 1

    def refine(self) -> Plan[None]:
        """More rows show effects that the noise hid."""
        leader = self.leader
        if (
            self.wide is self.samples
            or self.finished
            or leader.best.loss < FINEST_SHARE * leader.sample.spread
        ):
            return None
        patience = 1 if self.outdone or _is_explained(leader) or _is_sharp(leader) else _IDLE_CLIMBS
        pool = self._pool(min(self.wide, key=lambda sample: sample.fit(leader.best.form).length))
        pool.tests = [partial(_is_within, pool.max_size), *self.tests]
        if leader.best.loss > _CLOSE_SHARE * leader.sample.spread:
            # A rough fit gains most from a pole or a ripple between the rows, which the choice then refuses.
            pool.tests += [Screen(self.task).passes, partial(_resolves_its_waves, self.task.columns)]
        for candidate in leader.front():
            pool.offer(candidate.form)
        self.pools.append(pool)
        return self._climb(patience, 0)

    def _climb(self, patience: int, idle: int) -> Plan[None]:
        """The best formula and some near its level are dealt out to climbers, who pool what they find."""
        pool, width = self.pools[-1], self._width(_LEAST_CLIMB)
        if idle >= patience or pool.finished:
            return None
        below = self.random.integers(-1, _CLIMBED_LEVELS, _CLIMBED_PARENTS * width - 1).tolist()
        parents = [pool.best, *filter(None, (pool.take(pool.best.level - each) for each in below))]
        hands = [parents[first::width] for first in range(min(width, len(parents)))]
        tasks = [
            partial(climb_on, self._apart(pool, len(hands)), self.columns, h, self._seed()) for h in hands
        ]
        return Batch(tasks, partial(self._after_a_climb, patience, idle))

    def _after_a_climb(self, patience: int, idle: int, answers: list[tuple[Climbed, Meter]]) -> Plan[None]:
        pool, before = self.pools[-1], self.pools[-1].best.length
        for climbed in self.meter.counted(answers):
            pool.merge(*climbed)
        self._note_progress(pool)
        return self._climb(patience, 0 if pool.best.length < before - _GAIN else idle + 1)

    def finalists(self) -> Plan[list[Formula]]:
        self._explorer = None
        return finalists(sorted(self.pools, key=lambda pool: pool.answer is not None), self.wide)


def _reduced(reduction: Reduction | None, outer: Explorer) -> list[Expr]:
    """The finalists of a short search in the reduction's variables, in terms of the columns."""
    if reduction is None:
        return []
    pool, sample = outer.pool, outer.pool.sample
    columns = {variable(index).name: values for index, values in enumerate(sample.x)}
    scale, *rest = values = evaluate([reduction.scale, *reduction.variables], columns)
    y = sample.y / scale
    defined = np.isfinite(values).all(axis=0) & np.isfinite(y)
    if defined.sum() < sample.rows / 2:
        return []
    names = {str(index): expr for index, expr in enumerate(reduction.variables)}
    x = np.reshape(rest, (-1, sample.rows)).T
    operators = tuple(sorted({*pool.writer.operators} & {*SEARCH_OPERATORS}))
    task = Task(x[defined], y[defined], tuple(names), operators, pool.max_size)
    with sample.meter.portion(_REDUCED_SHARE, PATIENCE):
        inner = Search(task, sample.meter, outer.random, width=1)
        inner.open()
        while carry_out(inner.stage()):
            pass
        formulas = carry_out(inner.finalists())
    return [reduction.scale * substitute(formula.expr(), names) for formula in formulas]
