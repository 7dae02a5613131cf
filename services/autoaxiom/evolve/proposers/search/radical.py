"""The radical: an endless supply of changes to the parents, and of new shapes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

from autoaxiom.caching import Cache
from autoaxiom.evolve.assignment import Task
from autoaxiom.evolve.conventions import conventions_of
from autoaxiom.evolve.proposers.search.draft import Draft
from autoaxiom.evolve.proposers.search.forms import PLAIN_FORMS, REMEMBERING_FORMS, Form, state_feedback
from autoaxiom.evolve.proposers.search.mutations import PLAIN_MUTATIONS, REDUCE, REMEMBERING_MUTATIONS
from autoaxiom.evolve.proposers.search.shapes import Shapes
from autoaxiom.evolve.proposers.search.signals import SHORT_VECTOR, Signals
from autoaxiom.evolve.sample import Sample, States
from autoaxiom.evolve.state import Member
from autoaxiom.evolve.tuning.pruning import cuts
from autoaxiom.evolve.tuning.tidying import with_errors_written_out
from autoaxiom.language.domain import Domain, Law, Symbol
from autoaxiom.language.ir import Expr, call, const, replace_at, substitute
from autoaxiom.language.size import footprint

# The shares of the proposals that build on the leader, and on the next parent. The rest build on any.
_LEADER_SHARE, _SECOND_SHARE = 0.4, 0.15
# New shapes matter most at first, but are the way out of a poor one at any time.
_NEW_SHAPES_ALWAYS, _NEW_SHAPES_AT_FIRST = 0.15, 0.4
_CUT_SHARE = 0.14
# Cuts are ranked by how little they change the law. The rank drawn is geometric, with this mean.
_MEAN_CUT_RANK = 4
# Where the law sees every state, memory is tried this much less.
_FULLY_OBSERVED = 0.15
# How often a short control's one formula is split into one for each element: this, over its length.
_SPLITS = 1.2
# With room for it, these rounds open with each form once, scaled to what the leader then visits. The first
# also tunes the file's own laws.
_OPENING_ROUNDS = (1, 2, 4, 8)
# What a process keeps of parents, and about what one holds beside its domain.
_STOCK_BYTES, _A_STOCK = 32 * 2**20, 2**20


class Order(NamedTuple):
    """The part of one of several `radicals` in a round's `wanted` drafts."""

    parents: list[tuple[Member, States]]
    wanted: int
    place: int
    radicals: int
    debate: bool


@dataclass(frozen=True)
class Change:
    parent: _Stock
    draft: Draft
    operator: str
    is_new: bool = False


class _Stock:
    """A parent, as the radical works on it."""

    def __init__(self, domain: Domain, member: Member, states: States) -> None:
        self.member, self.sample = member, Sample(domain, member.law, states)
        self._signals: dict[tuple[int | None, tuple[str, ...]], Signals] = {}

    @cached_property
    def core(self) -> Law:
        """With the params that are only gains as numbers, which the tuner can move."""
        domain = self.sample.domain
        gains = {name: const(value) for name, value in conventions_of(domain).gains.items()}
        return with_errors_written_out(domain, self.member.core.map(lambda expr: substitute(expr, gains)))

    @cached_property
    def cuts(self) -> list[Law]:
        return cuts(self.core, self.sample)

    def signals(self, length: int | None, states: tuple[str, ...] = ()) -> Signals:
        if (length, states) not in self._signals:
            self._signals[length, states] = Signals(self.sample, length, states)
        return self._signals[length, states]


_stocks: Cache[_Stock] = Cache(_STOCK_BYTES)


def _stock(domain: Domain, member: Member, states: States) -> _Stock:
    """A parent lasts for many rounds, and its cuts take longer to find than a draft takes to tune."""
    # A stock holds its domain, so no other can take that identity while it is kept.
    key = id(domain), member.key, member.family, member.core, member.guard, states.digest()
    return _stocks.get(key, partial(_Stock, domain, member, states), lambda _: footprint(domain) + _A_STOCK)


class Radical:
    def __init__(self, task: Task, order: Order) -> None:
        self._domain, self._number = task.examiner.domain, task.assignment.number
        self._order, self._rng = order, task.rng
        self._stocks = [_stock(self._domain, *parent) for parent in order.parents]
        memory = 1.0 if conventions_of(self._domain).partly_observed else _FULLY_OBSERVED
        self._forms = PLAIN_FORMS | {form: memory * weight for form, weight in REMEMBERING_FORMS.items()}
        self._mutations = [
            *PLAIN_MUTATIONS,
            *(m._replace(weight=memory * m.weight) for m in REMEMBERING_MUTATIONS),
        ]

    def changes(self) -> Iterator[Change | None]:
        """Without end. None is an attempt that found nothing to act on."""
        rng, stocks, order = self._rng, self._stocks, self._order
        ours = slice(order.place, None, order.radicals)
        if self._number in _OPENING_ROUNDS and order.wanted > len(self._forms):
            yield from (self._new_shape(stocks[0], form) for form in list(self._forms)[ours])
            founders = [stock for stock in stocks[ours] if self._number == 1]
            yield from (Change(stock, self._draft(stock), "OP_PROMOTE") for stock in founders)
        new_shapes = _NEW_SHAPES_ALWAYS + _NEW_SHAPES_AT_FIRST / self._number**1.2
        while True:
            shares = [_LEADER_SHARE, _SECOND_SHARE, 1 - _LEADER_SHARE - _SECOND_SHARE]
            (stock,) = rng.choices([stocks[0], stocks[:2][-1], rng.choice(stocks)], shares)
            if rng.random() < new_shapes:
                yield self._new_shape(stock, rng.choices(list(self._forms), list(self._forms.values()))[0])
            elif rng.random() < _CUT_SHARE:
                yield self._cut(stock)
            else:
                yield self._mutation(stock)

    def _draft(self, stock: _Stock, core: Law | None = None) -> Draft:
        return Draft(self._domain, core or stock.core, self._rng)

    def _cut(self, stock: _Stock) -> Change | None:
        rank = int(self._rng.expovariate(1 / _MEAN_CUT_RANK))
        return Change(stock, self._draft(stock, stock.cuts[rank]), REDUCE) if rank < len(stock.cuts) else None

    def _new_shape(self, stock: _Stock, form: Form) -> Change | None:
        """State feedback is for every control at once, and any other form for one."""
        controls = self._domain.with_role("control")
        chosen = controls if form is state_feedback else [self._rng.choice(controls)]
        blank = replace(
            stock.core, rules={**stock.core.rules, **{control.name: const(0) for control in chosen}}
        )
        draft = self._draft(stock, blank.needed_by(self._domain.controls))
        kept = tuple(draft.core.states)
        for control in chosen:
            for element in self._elements(stock, draft, control):
                shapes = self._shapes(stock, draft, control, element, kept)
                if (formula := form(shapes)) is None:
                    return None
                _put(draft, shapes, formula)
        return Change(stock, draft, "OP_SUBSTITUTE", is_new=True)

    def _mutation(self, stock: _Stock) -> Change | None:
        rng, draft = self._rng, self._draft(stock)
        control = rng.choice(self._domain.with_role("control"))
        element = rng.choice(self._elements(stock, draft, control))
        shapes = self._shapes(stock, draft, control, element, tuple(draft.core.states))
        (mutation,) = rng.choices(self._mutations, [mutation.weight for mutation in self._mutations])
        if (formula := mutation.rewrite(_formula(draft.core, control, shapes.element), shapes)) is None:
            return None
        _put(draft, shapes, formula)
        return Change(stock, draft, mutation.operator)

    def _elements(self, stock: _Stock, draft: Draft, control: Symbol) -> list[int | None]:
        """The control's elements, if `draft` is to give each a formula of its own. Else only None."""
        rule, length = draft.core.rules[control.name], control.length
        if length is None or length > SHORT_VECTOR:
            return [None]
        if rule.op != "vector" and self._rng.random() > _SPLITS / length:
            return [None]
        split = stock.signals(None).element
        draft.rule(control.name, call("vector", *(split(rule, index) for index in range(length))))
        return list(range(length))

    def _shapes(
        self, stock: _Stock, draft: Draft, control: Symbol, element: int | None, states: tuple[str, ...]
    ) -> Shapes:
        signals = stock.signals(control.length if element is None else None, states)
        donors = [other.core.rules[control.name] for other in self._stocks if other is not stock]
        return Shapes(stock.sample, signals, control, element, draft, self._rng, donors)


def _formula(core: Law, control: Symbol, element: int | None) -> Expr:
    rule = core.rules[control.name]
    return rule if element is None else rule.args[element]


def _put(draft: Draft, shapes: Shapes, formula: Expr) -> None:
    name, element = shapes.control.name, shapes.element
    draft.rule(name, formula if element is None else replace_at(draft.core.rules[name], (element,), formula))
