"""The local search's tasks. Each works on a copy of a pool, with a meter and a seed of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from autoaxiom.language.ir import Expr
from autoaxiom.regress.problem import Meter
from autoaxiom.regress.search.explore import Explorer
from autoaxiom.regress.search.forms.form import Sum
from autoaxiom.regress.search.pool import Pool
from autoaxiom.regress.search.sample import Candidate

# A leg ends after about this many evaluations, or half a second. Legs that are alike end together.
LEG = 30_000


@dataclass(frozen=True)
class Restart:
    """One line of search, between two legs. It has `sweeps` left, and the next goes on at `level`.

    Its next leg first offers the `forms`, and what the `methods` find.
    """

    pool: Pool
    columns: Sequence[int]
    sweeps: int
    level: int = 1
    forms: Sequence[Sum] = ()
    methods: Sequence[Callable[[Explorer], Iterable[Expr]]] = ()


class Climbed(NamedTuple):
    found: list[Candidate]
    answer: Candidate | None


def sweep_on(restart: Restart, seed: int) -> Restart:
    pool, sweeps, level = restart.pool.copy(), restart.sweeps, restart.level
    explorer = Explorer(pool, restart.columns, np.random.default_rng(seed))
    for form in restart.forms:
        pool.offer(form)
    for method in restart.methods:
        if not pool.finished:
            explorer.offer(method(explorer))
    while sweeps and not pool.finished and pool.sample.meter.evaluations < LEG:
        level = explorer.sweep(level, pause_at=LEG)
        sweeps -= level == 1
    return replace(restart, pool=pool.copy(), sweeps=sweeps, level=level, forms=(), methods=())


def is_solved(restart: Restart) -> bool:
    return restart.pool.answer is not None


def climb_on(
    start: Pool, columns: Sequence[int], parents: Sequence[Candidate], seed: int
) -> tuple[Climbed, Meter]:
    pool = start.copy()
    Explorer(pool, columns, np.random.default_rng(seed)).climb(parents)
    found = [each for key, each in pool.copy().shortest.items() if start.shortest.get(key) is not each]
    return Climbed(found, pool.answer), pool.sample.meter
