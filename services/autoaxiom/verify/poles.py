"""Poles that sampling steps over: a divisor that changes sign has a zero, whether or not a double hits it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from autoaxiom.language.ir import Expr, distinct
from autoaxiom.language.operators import OPERATORS
from autoaxiom.runtime.machine import Floats
from autoaxiom.verify.arithmetic import REALS
from autoaxiom.verify.logic import BRANCHING, branches, divisor
from autoaxiom.verify.probe import Probe, Witness
from autoaxiom.verify.scope import Scope

_JUMPING = {name for name, operator in OPERATORS.items() if operator.jumps}
_KEEP_ZERO = {name for name, operator in OPERATORS.items() if operator.keeps_zero}
_PAIRS = 3


def _factors(expr: Expr) -> Iterator[Expr]:
    """Sub-expressions at whose zeros `expr` is zero. One may change sign where `expr` does not."""
    pending, seen = [expr], set()
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        yield node
        if node.op == "*":
            pending += node.args
        elif node.op in _KEEP_ZERO or (node.op == "^" and node.args[1].value > 0):
            pending.append(node.args[0])


def find_pole(probe: Probe, scope: Scope, points: Floats) -> Witness | None:
    """Follow each sign change of a divisor among `points` down to neighbouring doubles."""
    for site in probe.nodes:
        below = divisor(site)
        if below is None or scope.enclose(site).suspect is None:
            continue
        for factor in [site] if site.op == "tan" else _factors(below):
            probe.run(points)
            sides = _signs(probe, factor, site) * probe.admitted()
            positive, negative = np.flatnonzero(sides > 0), np.flatnonzero(sides < 0)
            for first, second in list(zip(positive, negative, strict=False))[:_PAIRS]:
                ends = _close_in(probe, factor, site, points[:, first], points[:, second])
                if found := probe.failure(ends) or _straddled(probe, factor, site, ends):
                    return found
    return None


def _signs(probe: Probe, factor: Expr, site: Expr) -> Floats:
    values = np.cos(probe[site.args[0]]) if factor is site else probe[factor]
    return np.nan_to_num(np.sign(values))


def _close_in(probe: Probe, factor: Expr, site: Expr, positive: Floats, other: Floats) -> Floats:
    """Two points, one rounding apart in one input, of which only the first makes the factor positive."""
    n = len(positive)
    path = np.where(np.arange(n)[:, None] < np.arange(n + 1), other[:, None], positive[:, None])
    row = -1
    while True:
        probe.run(path)
        index = int((_signs(probe, factor, site) <= 0).argmax())
        ends = path[:, index - 1 : index + 1]
        row = index - 1 if row < 0 else row
        line = _between(ends[row], list(probe.inputs.values())[row].integer)
        if len(line) <= 2:
            return ends
        path = np.repeat(ends[:, :1], len(line), axis=1)
        path[row] = line


def _between(ends: Floats, integer: bool) -> Floats:
    """Points from one end to the other, evenly spaced among the doubles, so that few rounds suffice."""
    first, last = (int(np.abs(x).view(np.int64)) * (1 if x >= 0 else -1) for x in ends)
    ranks = np.array([first + (last - first) * k // 64 for k in range(65)])
    line = np.abs(ranks).view(np.float64) * np.sign(ranks)
    if first * last < 0:
        line = np.array([ends[0], 0.0, ends[1]])
    line = np.unique(np.round(line) if integer else line)
    return line if first < last else line[::-1]


def _straddled(probe: Probe, factor: Expr, site: Expr, ends: Floats) -> Witness | None:
    """The pair is a counter-example if the site is evaluated there and the factor does not jump."""
    probe.run(ends)
    first, second = probe.point(ends[:, 0]), probe.point(ends[:, 1])
    between = Scope({name: (min(x, second[name]), max(x, second[name])) for name, x in first.items()}, REALS)
    if not probe.admitted().all() or site not in _surely_evaluated(probe.obligation.claim, between):
        return None
    if any(probe.inputs[name].integer and first[name] != second[name] for name in first):
        return None
    inner = site.args[0] if factor is site else factor
    if any(node.op in _JUMPING and probe[node][0] != probe[node][1] for node in distinct(inner)):
        return None
    if between.enclose(inner).suspect or _signs(probe, factor, site).prod() >= 0:
        return None
    return Witness(first, second, site)


def _surely_evaluated(root: Expr, scope: Scope) -> set[Expr]:
    """The nodes evaluated all over the scope. A guard such as d != 0 holds on both sides of its pole."""
    pending, seen = [root], set()
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        if node.op not in BRANCHING:
            pending += node.args
            continue
        pending.append(node.args[0])
        if (test := scope.enclose(node.args[0])).low == test.high:
            pending.append(branches(node)[not test.low])
    return seen
