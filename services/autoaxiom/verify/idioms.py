"""Tight bounds for two common forms in which a term occurs twice, so that plain intervals are too wide.

Rounding keeps order, so each bound holds for doubles as well as for the reals.
"""

from __future__ import annotations

from collections.abc import Callable

from autoaxiom.caching import Cache
from autoaxiom.language.ir import Expr, call
from autoaxiom.verify.arithmetic import Interval

Spans = Callable[[Expr], Interval]

# With a larger weight, rounding could carry an average past its target.
_HEAVIEST = 1 - 1e-9
_BYTES_EACH = 2000
_sums: Cache[tuple[Expr, dict[Expr, tuple[Expr, Expr]]]] = Cache(8 * 2**20)


def _average(total: Expr, span: Spans) -> Interval | None:
    """a + w * (b - a) lies between a and b."""
    start, step = total.args
    if step.op != "*":
        return None
    for weight, gap in (step.args, step.args[::-1]):
        if gap.op == "-" and gap.args[1] == start and 0 <= span(weight)[0] <= span(weight)[1] <= _HEAVIEST:
            ends = *span(start), *span(gap.args[0])
            return min(ends), max(ends)
    return None


def _share(quotient: Expr, span: Spans) -> Interval | None:
    """A part over a sum or a maximum that holds it is at most 1, as in x / (1 + x) or a softmax."""
    part, whole = quotient.args
    if whole.op not in ("+", "max"):
        return None
    # By identity, since comparing two equal sums from different loops would walk every path of both.
    _, holders = _sums.get(
        id(whole), lambda: (whole, _holders(whole)), lambda kept: _BYTES_EACH * len(kept[1])
    )
    for inner, least in ((part, 0.0), (call("abs", part), -1.0)):
        if inner in holders and span(inner)[0] >= 0:
            while inner in holders:
                inner, other = holders[inner]
                if inner.op == "+" and span(other)[0] < 0:
                    return None
            return least, 1.0
    return None


def _holders(whole: Expr) -> dict[Expr, tuple[Expr, Expr]]:
    """Each term of nested sums and maxima, with the node that holds it and that node's other argument."""
    holders, pending = {}, [whole]
    while pending:
        if (node := pending.pop()).op in ("+", "max"):
            for term, other in (node.args, node.args[::-1]):
                if term not in holders:
                    holders[term] = node, other
                    pending.append(term)
    return holders


IDIOMS: dict[str, Callable[[Expr, Spans], Interval | None]] = {"+": _average, "/": _share}
