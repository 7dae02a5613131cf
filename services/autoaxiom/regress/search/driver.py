"""One search from start to finish: the local search, and the shapes, pieces and outliers beside it."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cache, partial
from itertools import chain, zip_longest

import numpy as np

from autoaxiom.language.ir import const, distinct
from autoaxiom.plans import Plan, after, answers_to, carry_out
from autoaxiom.regress.choice.formula import Formula, with_plain_signs
from autoaxiom.regress.choice.noise import Estimate, pattern
from autoaxiom.regress.choice.ranking import FINEST_SHARE, choose, likeliest, mean_of, sample_of
from autoaxiom.regress.problem import PIECEWISE_OPERATORS, Budget, Found, Meter, Requirements, Task
from autoaxiom.regress.search.direct.reduction import Reduction, by_dimensions, by_slopes
from autoaxiom.regress.search.finalists import priced, quickly
from autoaxiom.regress.search.forms.convert import Writer, read, variable
from autoaxiom.regress.search.forms.form import columns_of, complexity, scaled
from autoaxiom.regress.search.forms.program import Program
from autoaxiom.regress.search.pieces import Pieces
from autoaxiom.regress.search.restarts import LIKELY_PATTERN, Search
from autoaxiom.regress.search.sample import NATS_PER_PART, metered
from autoaxiom.regress.search.shapes.sums import Sums

EVALUATIONS = 1_500_000
EVALUATIONS_PER_SECOND = (
    5_000_000  # more than the widest search does, so that a long time limit is put to use
)
_MOST_FRESH_STARTS = 2  # each time that other rows turn out to be the outliers
_OFFERED_SHAPES = 4  # that the local search may build on
_REVIEWED = 6  # of each source's best formulas, that may show the outliers
_PLAIN_PRICE = 30.0  # nats; a dearer formula may be imitating a kink
_ANY_NUMBER = math.e  # not a short one, so it is fitted
_PIECES_SHARE = 0.3  # of the budget left


def search(task: Task, budget: Budget, seed: int) -> Found:
    """The likeliest formula, and the front of size against error."""
    task, meter = task.rows(task.root_weights > 0), meter_for(budget)
    # Most candidates are undefined somewhere. That is found from their values, not from warnings.
    with np.errstate(all="ignore"):
        formulas = propose(task, meter, np.random.default_rng(seed))
        best, front, _ = choose([mean_of(task), *formulas], task, meter.runner)
    chosen, *exprs = (with_plain_signs(each.formula.expr(), task.operators) for each in (best, *front))
    return Found(chosen, exprs, meter.evaluations, meter.timed_out)


def meter_for(budget: Budget) -> Meter:
    load_kernels()
    return Meter(budget, max(EVALUATIONS, int(EVALUATIONS_PER_SECOND * (budget.seconds or 0))))


@cache
def load_kernels() -> None:
    """Compiling takes seconds on a new installation, and must not come out of a time limit."""
    x = np.arange(1.0, 4.0)
    program = Program(read(variable(0)), x[None], [1.0])
    program.fit(x, x, 1, 1.0)
    program.run()
    program.slopes(x)


def propose(task: Task, meter: Meter, random: np.random.Generator) -> list[Formula]:
    """The formulas worth choosing among."""
    return carry_out(proposing(task, meter, random), meter.runner)


def proposing(task: Task, meter: Meter, random: np.random.Generator) -> Plan[list[Formula]]:
    formulas = []
    if task.requirements.strict_units and task.dimensions is not None:
        # A constant will not do, so the plainest product with the right unit is the last resort.
        reduction = by_dimensions(range(len(task.names)), task.dimensions)
        product = scaled(read(reduction.scale), _ANY_NUMBER) if reduction else ()
        formulas = priced([product], Writer(task.names, task.operators))
        if reduction and not reduction.variables:
            return formulas
    return after(_Proposer(sample_of(task), meter, random).run(), partial(followed_by, formulas))


def followed_by(last: list[Formula], first: list[Formula]) -> list[Formula]:
    return first + last


def _quick_formula(rows: Task, meter: Meter, seed: int) -> Formula | None:
    search = Search(
        replace(rows, start=None, earlier=(), dimensions=None), meter, np.random.default_rng(seed)
    )
    search.open()
    return quickly(search.leader)


class _Proposer:
    """The local search pauses now and then. Its best formulas then show what else to try."""

    def __init__(self, task: Task, meter: Meter, random: np.random.Generator) -> None:
        self.task, self.meter, self.random = task, meter, random
        self.outliers = np.zeros(len(task.y), bool)
        self.shapes: list[Formula] = []
        self.pieces: list[Formula] = []
        self.set_aside: list[Formula] = []
        self.fresh_starts = 0
        self._start(task)

    def _start(self, task: Task) -> None:
        self.search = Search(task, self.meter, self.random)
        self.shaped: set[Reduction] = set()
        self.may_split = bool({*PIECEWISE_OPERATORS} & {*task.operators})
        self.search.open()

    def run(self) -> Plan[list[Formula]]:
        return after(self.search.stage(), self._after_a_stage)

    def _after_a_stage(self, goes_on: bool) -> Plan[list[Formula]]:
        if not goes_on:
            return self._finish()
        self._try_shapes()
        if self.search.finished or not (best := self._review()):
            return self.run()
        if self.may_split and not self._is_plain(best):
            return self._try_pieces(best)
        return self._go_on(best)

    def _finish(self) -> Plan[list[Formula]]:
        if self._solved_in_pieces():
            return [*self.pieces, *self.shapes, *self._front()]
        return after(self.search.refine(), self._after_refining)

    def _after_refining(self, _: None) -> Plan[list[Formula]]:
        others = [*self.pieces, *self.shapes, *self.set_aside]
        return after(self.search.finalists(), partial(followed_by, others))

    def _go_on(self, best: Estimate) -> Plan[list[Formula]]:
        """Or start again, if other rows turn out to be the outliers."""
        # An error finer than the data's precision is a formula's own, and shows nothing about the rows.
        is_telling = best.is_exact or best.loss > FINEST_SHARE * best.spread
        if (
            self.fresh_starts < _MOST_FRESH_STARTS
            and is_telling
            and (best.outliers != self.outliers).any()
            and not self.meter.exhausted
        ):
            self.outliers, self.set_aside = best.outliers, self.set_aside + self._front()
            self.fresh_starts += 1
            earlier = (best.formula.expr(), *(formula.expr() for formula in self._front()))
            self._start(replace(self.task.rows(~best.outliers), earlier=earlier))
        else:
            is_ours = any(best.formula.template is each.template for each in self.shapes + self.pieces)
            self.search.outdone = is_ours and self._leaves_noise(best)
        return self.run()

    def _front(self) -> list[Formula]:
        front = sorted(self.search.leader.front(), key=lambda candidate: candidate.length)[:_REVIEWED]
        return priced((candidate.form for candidate in front), self.search.writer)

    def _review(self) -> Estimate | None:
        # After a while, gross outliers may be what keeps every formula from leaving only noise.
        is_stuck = self.search.stages > 2 and self.task.loss == "auto" and self.task.sigma is None
        task = replace(self.task, loss="robust") if is_stuck else self.task
        shapes = self.shapes[: len(self.search.samples) * _REVIEWED]
        return likeliest([*self._front(), *shapes, *self.pieces], task, self.meter.runner)

    def _leaves_noise(self, best: Estimate) -> bool:
        return best.loss > FINEST_SHARE * best.spread and pattern(best, self.task) < LIKELY_PATTERN

    def _is_plain(self, best: Estimate) -> bool:
        has_kink = any(node.op in PIECEWISE_OPERATORS for node in distinct(best.formula.template))
        is_cheap = best.formula.price < _PLAIN_PRICE and not best.outliers.any()
        return self._leaves_noise(best) and (is_cheap or has_kink or len(self.task.names) == 1)

    def _try_shapes(self) -> None:
        """On the one column that matters, or on the one variable that the leader's slopes show."""
        search, task = self.search, self.search.task
        leader = search.leader
        needed = sorted(columns_of(leader.best.form)) or search.columns
        reduction = (
            Reduction(const(1), (variable(needed[0]),))
            if len(needed) == 1
            else by_slopes(leader.sample, leader.best.form, needed)
        )
        if reduction is None or len(reduction.variables) > 1 or reduction in self.shaped:
            return
        self.shaped.add(reduction)
        forms = [read(expr) for expr in (reduction.scale, *reduction.variables)]
        scale, argument = map(search.writer.write, forms)
        if scale is None or argument is None:
            return
        # A block's own price covers a bare column, and a scale of 1.
        extra = sum(map(complexity, forms)) - complexity(read(const(1))) - complexity(read(variable(0)))
        price = NATS_PER_PART * extra + math.log(len(search.columns))
        sums = Sums(
            dict(zip(task.names, leader.sample.x, strict=True)), argument, scale, price, task.operators
        )
        parts = [sample.on(self.meter.part(len(search.samples))) for sample in search.samples]
        tasks = [partial(metered, partial(sums.formulas, max_size=task.max_size), each) for each in parts]
        ranked = self.meter.counted(answers_to(tasks, self.meter.runner))
        self.shapes[:0] = filter(None, chain(*zip_longest(*ranked)))  # the newest and best come first
        search.offer(formula.expr() for formula in ranked[-1][:_OFFERED_SHAPES])

    def _try_pieces(self, best: Estimate) -> Plan[list[Formula]]:
        self.may_split = False
        task = replace(self.search.task, requirements=Requirements())
        with self.meter.portion(_PIECES_SHARE):
            meter = self.meter.part(1)
        pieces = Pieces(task, self.search.columns, meter, self.random, _quick_formula)
        return after(pieces.run(), partial(self._after_pieces, best, meter))

    def _after_pieces(self, best: Estimate, meter: Meter, pieces: list[Formula]) -> Plan[list[Formula]]:
        self.meter.add(meter)
        self.pieces += pieces
        return self._finish() if self._solved_in_pieces() else self._go_on(self._review() or best)

    def _solved_in_pieces(self) -> bool:
        best = likeliest((formula for formula in self.pieces if formula.exact), self.task)
        return best is not None and best.is_exact and not self.task.requirements
