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
from autoaxiom.regress.search.direct.linear import Depth
from autoaxiom.regress.search.forms.convert import read
from autoaxiom.regress.search.moves.growth import Screen
from autoaxiom.regress.search.moves.mutation import Mutator
from autoaxiom.regress.search.moves.replacement import replacements
from autoaxiom.regress.search.pool import Pool
from autoaxiom.regress.search.sample import Candidate

_TRANSFORMS = (linear.IDENTITY, linear.INVERSE, linear.SQUARE, *linear.FUNCTIONS)

# The direct methods. Each count of terms keeps its step to some tens of milliseconds.
_QUICKLY_ENUMERATED, _PRODUCTS, _LIKELY_PRODUCTS = 1500, 3000, 500
# Few and plain terms can make a long sum. Among many elaborate ones, a long sum is only a series.
_OF_MONOMIALS, _OF_PRODUCTS, _OF_ENUMERATED, _ONE_TERM = Depth(1, 5), Depth(2, 6), Depth(3, 2), Depth(1, 1)
_OF_FACTORS, _OF_DRAWN, _OF_ONE_KIND, _A_PAIR = Depth(4, 2), Depth(2, 3), Depth(1, 3), Depth(1, 2)

# The terms drawn afresh, so that each sweep sees other scales.
_DRAWN, _DRAWN_FOR_ONE, _DRAWN_PLAIN, _DRAWN_ALIKE = 700, 300, 160, 100
_DRAWN_FACTORS, _FEW_ROWS = 5000, 48  # a product is told from the others on few rows, so more are drawn
_TIMES_MONOMIAL = 0.25  # of the drawn terms
_SCREENED_PRODUCTS = 400
_COMMON_SHAPES, _SMOOTH_SHAPES = 8, 10  # the first of ADDENDS
_ADOPTED = 14  # formulas of the front whose parts are reused
_REUSED_FACTORS, _WITH_FACTOR = 3, 200  # factors tried in several terms, and the monomials tried with each

# The choice of parents.
_SURE_LEVEL = 13  # each level up to this is improved in every sweep; the chance then falls as the cube
_LEVELS_PAST_BEST = 4  # one more term's worth
_AGAIN_SHARE = 0.25  # of the turns go to a level's leader again, and the rest to a formula not yet tried

# The children of each.
_EDITS, _LEADER_EDITS, _LEADER_LEVEL = 6, 20, 18  # a short formula on the front deserves more
_EDITS_PER_REPLACEMENT = 3
_GROWN = 9
_GROWN_BAR = 0.95  # of the parent's loss; a new term that gains less is fitting noise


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
        yield from self.enumerated(_QUICKLY_ENUMERATED)
        yield from linear.rationals(library)
        yield from linear.scaled_polynomials(library)
        yield from linear.sums(library, library.monomials, _TRANSFORMS, self.constant, _OF_MONOMIALS)
        terms = (
            library.monomials
            + library.products(_PRODUCTS)
            + linear.likely_products(library, _LIKELY_PRODUCTS)
        )
        yield from linear.sums(library, terms, [linear.IDENTITY, linear.SQUARE], self.constant, _OF_PRODUCTS)

    def enumerated(self, count: int) -> Iterator[Expr]:
        library = self.library
        terms = self.enumeration.grow(count)
        yield from linear.sums(library, terms, [linear.IDENTITY], self.constant, _OF_ENUMERATED)
        yield from linear.products(library, terms.logs() + terms, _OF_ENUMERATED)
        if len((base := linear.polynomial(library, linear.BASE_TERMS, linear.BASE_DEGREE)).values) > 1:
            yield from linear.sums(library, terms, [linear.IDENTITY], base, _ONE_TERM)
        yield from linear.sums(library, terms, _TRANSFORMS[1:], self.constant, _ONE_TERM)

    def sweep(self, first: int = 1, pause_at: float = math.inf) -> int:
        """Draw fresh terms, then work up through the levels, improving one formula of each.

        It pauses once the meter shows `pause_at`. Gives the level to go on at, which is 1 after the last.
        """
        pool, library, random = self.pool, self.library, self.random
        front = pool.front()
        library.adopt(candidate.form for candidate in front[:_ADOPTED])
        drawn = library.draw(ADDENDS, _DRAWN, random, times=_TIMES_MONOMIAL)
        if first == 1:
            self.offer(self._guesses(drawn))
        screen = self._screen(drawn)
        for level in range(first, pool.top_level + 1):
            # Long formulas are many and slow, and are mostly series that imitate a short one.
            chance = (_SURE_LEVEL / level) ** 3
            if level > pool.best.level + _LEVELS_PAST_BEST or pool.finished:
                break
            if level > first and pool.sample.meter.evaluations >= pause_at:
                return level
            leads = pool.leaders.get(level) in front
            if random.random() < chance * (2 if leads else 1):
                parent = pool.leaders[level] if leads and random.random() < _AGAIN_SHARE else pool.take(level)
                if parent:
                    self.improve(
                        parent, screen, _LEADER_EDITS if parent in front and level < _LEADER_LEVEL else _EDITS
                    )
                    front = pool.front()
        return 1

    def climb(self, parents: Sequence[Candidate]) -> None:
        """Improve only these, and the best again if that gave a new one, as suits a sample of many rows."""
        pool, library, best = self.pool, self.library, self.pool.best
        library.adopt(candidate.form for candidate in pool.front()[-_ADOPTED:])
        screen = self._screen(library.draw(ADDENDS, _DRAWN_FOR_ONE, self.random))
        for parent in parents:
            self.improve(parent, screen)
        if pool.best is not best:
            self.improve(pool.best, screen)

    def improve(self, parent: Candidate, screen: Screen | None = None, edits: int = _EDITS) -> None:
        pool, random = self.pool, self.random
        screen = screen or self._screen(self.library.draw(ADDENDS, _DRAWN_FOR_ONE, random))
        grown = zip(screen.children(parent.form, _GROWN, random), repeat(_GROWN_BAR * parent.loss))
        replaced = replacements(screen, parent.form, edits // _EDITS_PER_REPLACEMENT, random)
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
                library.products(_SCREENED_PRODUCTS),
                drawn,
                library.draw(ADDENDS[:_COMMON_SHAPES], _DRAWN_PLAIN, self.random, plain=True),
                library.waves(self.random),
            ],
        )

    def _guesses(self, drawn: Terms) -> Iterator[Expr]:
        library, random = self.library, self.random
        factors = library.draw(FACTORS, _DRAWN_FACTORS, random, rows=_FEW_ROWS).logs()
        yield from linear.products(library, factors + drawn.first_rows(_FEW_ROWS), _OF_FACTORS)
        power = float(random.choice([1 / 2, 1 / 3, random.uniform(-1, 1)]))
        others = [(g, inverse) for g, inverse in _TRANSFORMS[1:] if library.allows(inverse)] or [
            linear.IDENTITY
        ]
        other = others[random.integers(len(others))]
        yield from linear.sums(library, drawn, [linear.IDENTITY], self.constant, _OF_DRAWN)
        # Mixtures: a sum of terms of one shape, which a choice among all shapes would seldom make.
        for shape in (ADDENDS[0], ADDENDS[random.integers(1, _SMOOTH_SHAPES)]):
            alike = library.draw([shape], _DRAWN_ALIKE, random, plain=True)
            yield from linear.sums(library, alike, [linear.IDENTITY], self.constant, _OF_ONE_KIND)
        yield from linear.sums(library, library.waves(random), [linear.IDENTITY], self.constant, _A_PAIR)
        # A factor that has been found may belong in several terms.
        for index in random.permutation(len(library.factors.values))[:_REUSED_FACTORS]:
            factor = library.factors.where(np.arange(len(library.factors.values)) == index)
            terms = (
                library.monomials.first(_WITH_FACTOR)
                + library.products(_WITH_FACTOR, factor)
                + library.products(_WITH_FACTOR, factor.times(factor))
            )
            yield from linear.sums(
                library, terms, [linear.IDENTITY, linear.INVERSE], self.constant, _OF_ONE_KIND
            )
        yield from linear.sums(library, drawn, [other, (Z**power, Z ** (1 / power))], self.constant, _A_PAIR)
