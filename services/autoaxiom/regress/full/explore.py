"""The order of work on one sample: direct methods first, then rounds of local search."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from autoaxiom.language.ir import Expr
from autoaxiom.regress.full import linear
from autoaxiom.regress.full.convert import read
from autoaxiom.regress.full.enumeration import Enumeration
from autoaxiom.regress.full.growth import Screen
from autoaxiom.regress.full.library import ADDENDS, FACTORS, Library, Terms
from autoaxiom.regress.full.mutation import Mutator
from autoaxiom.regress.full.pool import Pool
from autoaxiom.regress.full.sample import Candidate

_TRANSFORMS = (*linear.POWERS[:3], *linear.FUNCTIONS)


class Explorer:
    """Fills a pool with formulas over some of its sample's columns."""

    def __init__(self, pool: Pool, columns: Sequence[int], random: np.random.Generator) -> None:
        self.pool, self.random = pool, random
        self.library = library = Library(pool.sample, columns, pool.writer)
        self.constant = linear.polynomial(library, 1)
        self.enumeration = Enumeration(library)
        self.mutator = Mutator(library, random)
        self.sweeps = 0

    def offer(self, exprs: Iterable[Expr]) -> None:
        seen, remaining = set(), iter(exprs)
        while not self.pool.finished and (expr := next(remaining, None)) is not None:
            if expr not in seen:
                seen.add(expr)
                self.pool.offer(read(expr))

    def direct(self) -> Iterator[Expr]:
        """What takes milliseconds."""
        library = self.library
        yield from linear.products(library)
        yield from self.enumerated(1500)
        yield from linear.rationals(library)
        yield from linear.scaled_polynomials(library)
        yield from linear.sums(library, library.monomials, _TRANSFORMS, self.constant, 1, 5)
        terms = library.monomials + library.products(5000)
        yield from linear.sums(library, terms, linear.POWERS[:3:2], self.constant, 2, 6)

    def enumerated(self, count: int) -> Iterator[Expr]:
        library = self.library
        terms = self.enumeration.grow(count)
        yield from linear.sums(library, terms, [linear.IDENTITY], self.constant, 3, 2)
        yield from linear.products(library, terms.logs() + terms, 3, 2)
        if len((base := linear.polynomial(library, 10, 3)).values) > 1:
            yield from linear.sums(library, terms, [linear.IDENTITY], base, 1, 1)
        yield from linear.sums(library, terms, _TRANSFORMS[1:], self.constant, 1, 1)

    def sweep(self) -> None:
        """Draw fresh terms, then work up through the levels, improving one formula of each."""
        pool, library, random = self.pool, self.library, self.random
        self.sweeps += 1
        drawn = library.draw(ADDENDS, 700, random, times=0.25)
        self.offer(self._guesses(drawn))
        screen = self._screen(drawn)
        for level in range(1, pool.top_level + 1):
            # Long formulas are many and slow, and are mostly series that imitate a short one.
            wanted = level <= pool.best.level + 4 and random.random() < (13 / level) ** 2
            if wanted and not pool.finished and (parent := pool.take(level)):
                self.improve(parent, screen)

    def improve(self, parent: Candidate, screen: Screen | None = None) -> None:
        screen = screen or self._screen(self.library.draw(ADDENDS, 300, self.random))
        for child in chain(
            screen.children(parent.form, 9, self.random), self.mutator.children(parent.form, 10)
        ):
            if self.pool.finished:
                return
            self.pool.offer(child)

    def _screen(self, drawn: Terms) -> Screen:
        library = self.library
        simple = np.arange(len(library.monomials.values)) <= 2 * len(library.columns)
        plain = library.monomials.where(simple) + library.singles.logs()
        return Screen(library.sample, [plain, library.monomials.where(~simple), library.products(400), drawn])

    def _guesses(self, drawn: Terms) -> Iterator[Expr]:
        library = self.library
        yield from linear.products(library, library.draw(FACTORS, 1500, self.random).logs() + drawn, 3, 2)
        transforms = [linear.IDENTITY, _TRANSFORMS[1 + self.sweeps % (len(_TRANSFORMS) - 1)]]
        yield from linear.sums(library, drawn, transforms, self.constant, 2, 3)
