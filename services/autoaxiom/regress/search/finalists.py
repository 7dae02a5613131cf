"""The formulas that a search puts up for choice: polished, snapped, spelled plainly and priced."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from autoaxiom.plans import Plan, after, carry_out
from autoaxiom.regress.choice.charges import nesting_nats
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.ranking import FEW_ROWS, FINEST_SHARE
from autoaxiom.regress.search.forms.convert import Writer
from autoaxiom.regress.search.forms.form import Sum, complexity, shape
from autoaxiom.regress.search.forms.readable import most_readable
from autoaxiom.regress.search.pool import CONTENDERS, Pool
from autoaxiom.regress.search.sample import NATS_PER_PART, Candidate, Sample, count_numbers
from autoaxiom.regress.search.simplify import REWRITES, polish

_LEADERS = 3  # of the contenders, the ones that get every rewrite, and the only ones once the budget is spent
_SHORT_LEVEL = 8  # the front is snapped up to here, and goes this far past the best
_RESPELLED_LEVEL = 18
_FRONT_ITERATIONS = 10  # the choice fits them again


def priced(forms: Iterable[Sum], writer: Writer, *, exact: bool = False) -> list[Formula]:
    """Those that the allowed operators can write."""
    formulas = []
    for form in forms:
        if expr := writer.write(form):
            price = (
                NATS_PER_PART * complexity(form) + count_numbers(form, snapped=True)[1] + nesting_nats(expr)
            )
            formulas.append(Formula.found(expr, price, exact=exact))
    return formulas


def finalists(pools: Sequence[Pool], samples: Sequence[Sample]) -> Plan[list[Formula]]:
    """The best forms on `samples`, which are the same rows under each model of the errors, and the front."""
    if (answer := pools[-1].answer) is not None:
        sample = min(samples, key=lambda each: each.fit(answer.form, 0).loss)
        # This takes milliseconds, which are not worth sharing out.
        return carry_out(_respelled(pools, sample, [sample.fit(answer.form, snapped=True)]))
    sample, polishings = _contenders(pools, samples)
    return after(sample.side_by_side(polishings), partial(_respelled, pools, sample))


def _respelled(pools: Sequence[Pool], sample: Sample, contenders: list[Candidate]) -> Plan[list[Formula]]:
    writer, max_size, is_exact = pools[0].writer, pools[0].max_size, pools[-1].answer is not None
    contenders = sorted(contenders, key=lambda c: c.length)
    top = contenders[0].level + (0 if is_exact else _SHORT_LEVEL)
    # Respelling a long formula takes seconds, which only the leader is worth, and not in a hurry.
    best = [
        partial(most_readable, form=c.form, writer=writer, max_size=max_size)
        if c.level <= _RESPELLED_LEVEL or (rank == 0 and (is_exact or not sample.meter.exhausted))
        else partial(_as_it_is, form=c.form)
        for rank, c in enumerate(contenders[:_LEADERS])
        if c.loss < math.inf
    ]
    rest = [partial(_for_the_front, leader=c) for c in _leaders(pools) if c.level < top]
    finish = partial(_priced, pools, sample, contenders[_LEADERS:], len(best))
    return after(sample.side_by_side([*best, *rest]), finish)


def _as_it_is(_: Sample, form: Sum) -> Sum:
    return form


def _for_the_front(sample: Sample, leader: Candidate) -> Candidate:
    fitted = sample.fit(leader.form, _FRONT_ITERATIONS)
    return polish(sample, fitted, rewrites=0) if fitted.level < _SHORT_LEVEL else fitted


def _priced(
    pools: Sequence[Pool], sample: Sample, runners_up: list[Candidate], leaders: int, answers: list[Any]
) -> list[Formula]:
    writer, max_size, is_exact = pools[0].writer, pools[0].max_size, pools[-1].answer is not None
    best, rest = answers[:leaders], answers[leaders:]
    others = dict.fromkeys(c.form for c in (*runners_up, *rest) if c.loss < math.inf)
    blunt = [] if is_exact else [most_readable(sample, f, writer, max_size) for f in _blunt(sample, rest)]
    return priced(best, writer, exact=is_exact) + priced([*blunt, *others], writer)


def quickly(pool: Pool) -> Formula | None:
    """The pool's best, snapped."""
    best = pool.answer or polish(pool.sample, pool.best, rewrites=0)
    return next(iter(priced([best.form], pool.writer, exact=pool.answer is not None)), None)


def _blunt(sample: Sample, front: Iterable[Candidate]) -> list[Sum]:
    """The shortest forms that are within the data's precision, snapped as if that were their error.

    So fine an error may well be systematic, and then more rows do not make a constant any surer.
    """
    short = (c for c in front if c.level <= _RESPELLED_LEVEL)
    fine = sorted((c for c in short if c.loss < FINEST_SHARE * sample.spread), key=lambda c: c.level)
    rows = slice(2 * FEW_ROWS)
    few = Sample(sample.x[:, rows], sample.y[rows], sample.w[rows], sample.meter)
    few.floor = FINEST_SHARE * few.spread
    return [polish(few, few.fit(candidate.form), rewrites=1).form for candidate in fine[:_LEADERS]]


def _leaders(pools: Sequence[Pool]) -> list[Candidate]:
    """At each level, the shortest description on the most rows."""
    ranked = sorted(
        ((p.sample.rows, c) for p in pools for c in p.front()), key=lambda e: (e[0], -e[1].length)
    )
    return list({candidate.level: candidate for _, candidate in ranked}.values())


def _contenders(
    pools: Sequence[Pool], samples: Sequence[Sample]
) -> tuple[Sample, list[Callable[[Sample], Candidate]]]:
    """The likeliest model of the errors, and the work of polishing each of the best formulas under it."""
    hurried = samples[0].meter.exhausted
    found = [c for pool in pools if pool.sample.rows == pools[0].sample.rows for c in pool.shortest.values()]
    different: dict[object, Sum] = {}
    for candidate in (pools[-1].best, *sorted(found, key=lambda c: c.length)):
        if len(different) < (_LEADERS if hurried else CONTENDERS):
            different.setdefault(shape(candidate.form), candidate.form)
    forms = list(different.values())
    sample = min(samples, key=lambda sample: min(sample.fit(form).length for form in forms[:_LEADERS]))
    return sample, [
        partial(_polished, form=form, rewrites=0 if hurried else REWRITES if rank < _LEADERS else 1)
        for rank, form in enumerate(forms)
    ]


def _polished(sample: Sample, form: Sum, rewrites: int) -> Candidate:
    return polish(sample, sample.fit(form), rewrites)
