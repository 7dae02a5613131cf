"""Models of the errors, and the choice among the formulas found."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from autoaxiom.language.ir import Expr, const
from autoaxiom.regress.problem import Floats
from autoaxiom.regress.search.forms.form import Sum, columns_of, shape
from autoaxiom.regress.search.forms.readable import most_readable
from autoaxiom.regress.search.pool import Pool
from autoaxiom.regress.search.sample import Candidate, Sample
from autoaxiom.regress.search.simplify import polish
from autoaxiom.runtime.tape import evaluate

_FINALISTS = 12


def error_models(y: Floats) -> list[Floats]:
    """Weights for errors of one size and, if the target's size varies much, for errors in proportion."""
    size = np.abs(y)
    one_sign = y.min() > 0 or y.max() < 0
    size = size + (1e-9 * size.max() if one_sign else np.median(size))
    return [np.ones(len(y)), 1 / size] if size.max() > 4 * size.min() > 0 else [np.ones(len(y))]


def looks_like_noise(pool: Pool, doubt: float = 2.0) -> bool:
    """Whether the best formula's residual is rounding, or unrelated between neighbouring rows.

    True noise fails about one time in 16 at a `doubt` of 2, and one in 400 at 3.5.
    """
    sample, best = pool.sample, pool.best
    if best.loss <= sample.floor:
        return True
    residual = sample.w * (sample.y - sample.program(best.form).run())
    x = sample.x[sorted(columns_of(best.form)) or slice(None)]
    ranks = x.argsort(axis=1).argsort(axis=1).astype(np.float64)
    squared = (ranks**2).sum(axis=0)
    distances = squared[:, None] + squared - 2 * ranks.T @ ranks
    np.fill_diagonal(distances, np.inf)
    signs = np.sign(residual)
    return bool(np.mean(signs * signs[distances.argmin(axis=1)]) < doubt / math.sqrt(sample.rows))


def choose(
    pools: Sequence[Pool], samples: Sequence[Sample], everything: Sample, reweigh: bool
) -> tuple[list[Expr], Expr]:
    """The front, and its member with the shortest description on `samples`, fitted to `everything`."""
    writer, max_size, answer = pools[0].writer, pools[0].max_size, pools[-1].answer
    sample, contenders = _contenders(pools, samples)
    if answer is not None:
        contenders.insert(0, sample.fit(answer.form, snapped=True))
    others = {c.level: c for pool in pools for c in pool.front()} if answer else _leaders(pools)
    rest = [
        sample.fit(c.form, 10)
        for c in others.values()
        if c.level < contenders[0].level + (0 if answer else 8)
    ]
    rest = [polish(sample, c, rewrites=0) if c.level < 8 else c for c in rest]
    fallback = everything.fit(pools[0].leaders[min(pools[0].leaders)].form)

    def written(form: Sum) -> tuple[Expr, float] | None:
        """With its error on all rows, if it is allowed and defined."""
        expr = writer.write(form)
        if expr is None or expr.size > max_size:
            return None
        values = evaluate([expr], dict(zip(writer.names or (), everything.x, strict=True)))[0]
        loss = float(np.sum((everything.w * (everything.y - values)) ** 2))
        return (expr, max(loss, everything.floor)) if math.isfinite(loss) else None

    def finished(candidate: Candidate) -> Sum:
        return most_readable(sample, _final(candidate, sample, everything, reweigh), writer, max_size)

    ranked = sorted(contenders + rest, key=lambda c: c.length)
    finals = (written(finished(c)) for c in ranked if c.loss < math.inf)
    best, least = next(filter(None, finals), None) or (const(everything.mean), everything.spread)
    entries = [entry for c in (fallback, *ranked) if c.loss < math.inf and (entry := written(c.form))]
    # The front holds the choice, so it leaves out any smaller formula that is closer only by another measure.
    entries = [
        (e, loss) for e, loss in entries if e.size != best.size and (e.size < best.size) == (loss > least)
    ]
    front: list[Expr] = []
    last = math.inf
    for expr, loss in sorted([*entries, (best, least)], key=lambda entry: (entry[0].size, entry[1])):
        if expr is best or loss < 0.999 * last:
            front.append(expr)
            last = loss
    return front, best


def _leaders(pools: Sequence[Pool]) -> dict[int, Candidate]:
    """The shortest description at each level, among the pools of the search's own rows."""
    same_rows = [c for pool in pools if pool.sample.rows == pools[0].sample.rows for c in pool.front()]
    return {c.level: c for c in sorted(same_rows, key=lambda c: -c.length)}


def _contenders(pools: Sequence[Pool], samples: Sequence[Sample]) -> tuple[Sample, list[Candidate]]:
    """The likeliest model of the errors, and the best formulas polished under it, best first."""
    if pools[-1].answer is not None:
        return samples[0 if pools[-1].sample.w.std() == 0 else -1], []
    meter = samples[0].meter
    found = [c for pool in pools if pool.sample.rows == pools[0].sample.rows for c in pool.shortest.values()]
    ranked = [pools[-1].best, *sorted(found, key=lambda c: c.length)[: 8 * _FINALISTS]]
    forms = list({shape(c.form): c.form for c in reversed(ranked)}.values())
    order = {shape(c.form): rank for rank, c in reversed(list(enumerate(ranked)))}
    forms = sorted(forms, key=lambda form: order[shape(form)])[: 3 if meter.exhausted else _FINALISTS]
    sample = min(samples, key=lambda sample: min(sample.fit(form).length for form in forms[:2]))
    polished = [
        polish(sample, sample.fit(form), 0 if meter.exhausted else 6 if rank < 3 else 1)
        for rank, form in enumerate(forms)
    ]
    return sample, sorted(polished, key=lambda c: c.length)


def _final(candidate: Candidate, sample: Sample, everything: Sample, reweigh: bool) -> Sum:
    """Fitted to all rows. Errors in proportion are sized by the prediction, which no noise biases."""
    if reweigh and np.ptp(sample.w) > 0:
        prediction = everything.program(candidate.form).run()
        if not np.isfinite(prediction).all():
            return candidate.form
        everything = Sample(everything.x, everything.y, error_models(prediction)[-1], everything.meter)
    return everything.fit(candidate.form, 20, 1e-8, snapped=True).form
