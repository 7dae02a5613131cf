"""The formulas that a search puts up for choice: polished, snapped, spelled plainly and priced."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from autoaxiom.regress.choice.charges import nesting_nats
from autoaxiom.regress.choice.formula import Formula
from autoaxiom.regress.choice.ranking import FEW_ROWS, FINEST_SHARE
from autoaxiom.regress.search.forms.convert import Writer
from autoaxiom.regress.search.forms.form import Sum, complexity, shape
from autoaxiom.regress.search.forms.readable import most_readable
from autoaxiom.regress.search.pool import Pool
from autoaxiom.regress.search.sample import NATS_PER_PART, Candidate, Sample, count_numbers
from autoaxiom.regress.search.simplify import polish

_CONTENDERS = 12  # different forms that are polished
_LEADERS = 3  # of those, the ones that get every rewrite, and the only ones once the budget is spent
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


def finalists(pools: Sequence[Pool], samples: Sequence[Sample]) -> list[Formula]:
    """The best forms on `samples`, which are the same rows under each model of the errors, and the front."""
    writer, max_size, answer = pools[0].writer, pools[0].max_size, pools[-1].answer
    if answer is None:
        sample, contenders = _contenders(pools, samples)
    else:
        sample = min(samples, key=lambda each: each.fit(answer.form, 0).loss)
        contenders = [sample.fit(answer.form, snapped=True)]
    top = contenders[0].level + (0 if answer else _SHORT_LEVEL)
    rest = [sample.fit(c.form, _FRONT_ITERATIONS) for c in _leaders(pools) if c.level < top]
    rest = [polish(sample, c, rewrites=0) if c.level < _SHORT_LEVEL else c for c in rest]
    # Respelling a long formula takes seconds, which only the leader is worth, and not in a hurry.
    leaders = (
        (c, c.level <= _RESPELLED_LEVEL or (rank == 0 and (answer or not sample.meter.exhausted)))
        for rank, c in enumerate(contenders[:_LEADERS])
        if c.loss < math.inf
    )
    best = [most_readable(sample, c.form, writer, max_size) if respell else c.form for c, respell in leaders]
    others = dict.fromkeys(c.form for c in (*contenders[_LEADERS:], *rest) if c.loss < math.inf)
    blunt = [] if answer else [most_readable(sample, form, writer, max_size) for form in _blunt(sample, rest)]
    return priced(best, writer, exact=answer is not None) + priced([*blunt, *others], writer)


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


def _contenders(pools: Sequence[Pool], samples: Sequence[Sample]) -> tuple[Sample, list[Candidate]]:
    """The likeliest model of the errors, and the best formulas polished under it, best first."""
    hurried = samples[0].meter.exhausted
    found = [c for pool in pools if pool.sample.rows == pools[0].sample.rows for c in pool.shortest.values()]
    different: dict[object, Sum] = {}
    for candidate in (pools[-1].best, *sorted(found, key=lambda c: c.length)):
        if len(different) < (_LEADERS if hurried else _CONTENDERS):
            different.setdefault(shape(candidate.form), candidate.form)
    forms = list(different.values())
    sample = min(samples, key=lambda sample: min(sample.fit(form).length for form in forms[:_LEADERS]))
    polished = [
        polish(sample, sample.fit(form))
        if rank < _LEADERS and not hurried
        else polish(sample, sample.fit(form), rewrites=int(not hurried))
        for rank, form in enumerate(forms)
    ]
    return sample, sorted(polished, key=lambda c: c.length)
