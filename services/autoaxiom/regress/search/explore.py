"""The order of work on one sample: direct methods first, then rounds of local search."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

import numpy as np

from autoaxiom.language.ir import Expr
from autoaxiom.regress.search.direct import linear
from autoaxiom.regress.search.direct.enumeration import Enumeration
from autoaxiom.regress.search.direct.library import ADDENDS, FACTORS, Library, Terms, Z
from autoaxiom.regress.search.forms.convert import read
from autoaxiom.regress.search.moves.growth import Screen
from autoaxiom.regress.search.moves.mutation import Mutator
from autoaxiom.regress.search.moves.replacement import replacements
from autoaxiom.regress.search.pool import Pool
from autoaxiom.regress.search.sample import Candidate

_TRANSFORMS = (*linear.POWERS[:3], *linear.FUNCTIONS)

_FEW_ROWS = 48
_ADOPTED = 14
_CLIMBED_LEVELS, _CLIMBED_PARENTS = 8, 4


class Explorer:
    """Fills a pool with formulas over some of its sample's columns."""

    def __init__(self, pool: Pool, columns: Sequence[int], random: np.random.Generator) -> None:
        self.pool, self.random = pool, random
        self.library = library = Library(pool.sample, columns, pool.writer)
        self.constant = linear.polynomial(library, 1)
        self.enumeration = Enumeration(library)
        self.mutator = Mutator(library, random)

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
        terms = library.monomials + library.products(3000) + linear.likely_products(library, 500)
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
        front = pool.front()
        library.adopt(candidate.form for candidate in front[:14])
        drawn = library.draw(ADDENDS, 700, random, times=0.25)
        self.offer(self._guesses(drawn))
        screen = self._screen(drawn)
        for level in range(1, pool.top_level + 1):
            # Long formulas are many and slow, and are mostly series that imitate a short one.
            chance = (13 / level) ** 3
            if level > pool.best.level + 4 or pool.finished:
                return
            leads = pool.leaders.get(level) in front
            if random.random() < chance * (2 if leads else 1):
                parent = pool.leaders[level] if leads and random.random() < 0.25 else pool.take(level)
                if parent:
                    self.improve(parent, screen, edits=20 if parent in front and level < 18 else 6)
                    front = pool.front()

    def climb(self) -> None:
        """Improve only the best formula and those near its level, as suits a sample of many rows."""
        pool, library = self.pool, self.library
        library.adopt(candidate.form for candidate in pool.front()[-_ADOPTED:])
        screen = self._screen(library.draw(ADDENDS, 300, self.random))
        self.improve(pool.best, screen)
        for below in self.random.integers(-1, _CLIMBED_LEVELS, _CLIMBED_PARENTS).tolist():
            if parent := pool.take(pool.best.level - below):
                self.improve(parent, screen)

    def improve(self, parent: Candidate, screen: Screen | None = None, edits: int = 6) -> None:
        pool, random = self.pool, self.random
        screen = screen or self._screen(self.library.draw(ADDENDS, 300, random))
        grown = zip(screen.children(parent.form, 9, random), repeat(0.95 * parent.loss))
        replaced = replacements(screen, parent.form, edits // 3, random)
        edited = zip(chain(replaced, self.mutator.children(parent.form, edits)), repeat(math.inf))
        for child, bar in chain(grown, edited):
            if pool.finished:
                return
            pool.offer(child, bar=bar)

    def _screen(self, drawn: Terms) -> Screen:
        library = self.library
        simple = np.arange(len(library.monomials.values)) <= 2 * len(library.columns)
        plain = library.monomials.where(simple) + library.singles.logs()
        return Screen(
            library.sample,
            [
                plain,
                library.monomials.where(~simple),
                library.products(400),
                drawn,
                library.draw(ADDENDS[:8], 160, self.random, plain=True),
                library.waves(self.random),
            ],
        )

    def _guesses(self, drawn: Terms) -> Iterator[Expr]:
        library, random = self.library, self.random
        factors = library.draw(FACTORS, 5000, random, rows=_FEW_ROWS).logs()
        yield from linear.products(library, factors + drawn.first_rows(_FEW_ROWS), 4, 2)
        power = float(random.choice([1 / 2, 1 / 3, random.uniform(-1, 1)]))
        others = [(g, inverse) for g, inverse in _TRANSFORMS[1:] if library.allows(inverse)] or [
            linear.IDENTITY
        ]
        other = others[random.integers(len(others))]
        yield from linear.sums(library, drawn, [linear.IDENTITY], self.constant, 2, 3)
        # Mixtures: a sum of terms of one shape, which a choice among all shapes would seldom make.
        for shape in (ADDENDS[0], ADDENDS[random.integers(1, 10)]):
            alike = library.draw([shape], 100, random, plain=True)
            yield from linear.sums(library, alike, [linear.IDENTITY], self.constant, 1, 3)
        yield from linear.sums(library, library.waves(random), [linear.IDENTITY], self.constant, 1, 2)
        # A factor that has been found may belong in several terms.
        for index in random.permutation(len(library.factors.values))[:3]:
            factor = library.factors.where(np.arange(len(library.factors.values)) == index)
            terms = (
                library.monomials.first(200)
                + library.products(200, factor)
                + library.products(200, factor.times(factor))
            )
            yield from linear.sums(library, terms, [linear.IDENTITY, linear.POWERS[1]], self.constant, 1, 3)
        yield from linear.sums(library, drawn, [other, (Z**power, Z ** (1 / power))], self.constant, 1, 2)
