"""The three roles without a model.

The radical mutates. The guardian puts the result inside its parent's guard and the controls'
ranges. The consensus writes it the short way, and drops what is ill-typed, too long or a duplicate.
"""

from __future__ import annotations

import math
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from autoaxiom.evolve.candidate import Candidate, Proposal, Step
from autoaxiom.evolve.conventions import conventions_of, reads_clock
from autoaxiom.evolve.guards import counted_size, within_guard
from autoaxiom.evolve.proposers.base import Brief, Parent, Proposals
from autoaxiom.evolve.proposers.search.draft import Draft
from autoaxiom.evolve.proposers.search.forms import PLAIN_FORMS, REMEMBERING_FORMS, Form, state_feedback
from autoaxiom.evolve.proposers.search.mutations import PLAIN_MUTATIONS, REDUCE, REMEMBERING_MUTATIONS
from autoaxiom.evolve.proposers.search.shapes import Shapes
from autoaxiom.evolve.proposers.search.signals import SHORT_VECTOR, Signals
from autoaxiom.evolve.tuning.pruning import cuts
from autoaxiom.evolve.tuning.template import filled, rounded, template_of
from autoaxiom.evolve.tuning.tidying import tidied, with_errors_written_out
from autoaxiom.language.domain import Law, Symbol
from autoaxiom.language.ir import Expr, call, const, distinct, replace_at, substitute
from autoaxiom.language.normal import fingerprint

_ATTEMPTS = 12  # for each proposal wanted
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
_SHOWN_DIGITS = 3  # of a guess


@dataclass(frozen=True)
class Search:
    """Proposes laws by changing good ones, and from general forms of feedback. It knows no domain.

    `candidates` is how many it proposes in a round; by default, as many as the effort allows.
    Without `debate`, the radical's law goes on with no guardian and no consensus.
    """

    candidates: int | None = None
    debate: bool = True

    name: ClassVar[str] = "search"

    def propose(self, brief: Brief) -> Proposals:
        wanted = self.candidates or brief.assignment.budget.screening.candidates
        radical, seen, proposals = _Radical(brief), Counter[str](), list[Proposal]()
        for _, change in zip(range(_ATTEMPTS * wanted), radical.changes(wanted), strict=False):
            proposal = self._review(brief, change) if change else None
            if proposal is None or proposal.candidate is None:
                continue
            # Tuning sets the constants, so laws of one structure are duplicates. A new shape gets a
            # second start, because its tuning depends on where it begins.
            structure = fingerprint(
                template_of(proposal.candidate, conventions_of(brief.domain)).candidate.core
            )
            seen[structure] += 1
            if seen[structure] <= (1 if proposal.family else 2):
                proposals.append(proposal)
            if len(proposals) == wanted:
                break
        return Proposals(proposals)

    def _review(self, brief: Brief, change: _Change) -> Proposal | None:
        domain, parent, guesses = brief.domain, change.parent.member, change.draft.guesses
        first = [rounded(guess, _SHOWN_DIGITS) for guess in guesses.settings[0]] if guesses else []
        core = filled(change.draft.core, first)
        if not all(math.isfinite(node.value) for node in distinct(*core.formulas)):
            return None
        guard = brief.assignment.guard
        guarded = (
            within_guard(domain, parent.candidate.around(core), guard) if self.debate else Candidate(core)
        )
        settled = tidied(domain, guarded)
        if (
            settled is None
            or counted_size(guard, settled.law) > brief.assignment.options.max_size
            or settled.core == parent.core
        ):
            return None
        if _misuses_clock(brief, settled.core, parent.core):
            return None
        steps = [Step("radical", change.operator, core if self.debate else settled.law)]
        if self.debate:
            steps += [Step("guardian", "OP_BOUNDARY", guarded.law), Step("consensus", REDUCE, settled.law)]
        family = None if change.is_new else parent.family
        return Proposal(parent.key, family, tuple(steps), settled, draft=True, guesses=guesses)


def _misuses_clock(brief: Brief, core: Law, parent: Law) -> bool:
    """A rewrite can change the phase of a cycle, or take `t` out of its sine."""
    conventions = conventions_of(brief.domain)
    if conventions.clock_matters:
        return False
    written = [
        f for law in (parent, brief.domain.law, *brief.domain.baselines.values()) for f in law.formulas
    ]
    # Where the file's author wrote waves of a law's own, any wave may be tried.
    phases = None if reads_clock(*written, phases=conventions.phases) else conventions.phases
    return reads_clock(*core.formulas, phases=phases) and not reads_clock(*parent.formulas)


@dataclass(frozen=True)
class _Change:
    parent: _Stock
    draft: Draft
    operator: str
    is_new: bool = False


class _Stock:
    """A parent, as the radical works on it."""

    def __init__(self, parent: Parent) -> None:
        self.member, self.sample = parent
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


class _Radical:
    def __init__(self, brief: Brief) -> None:
        self._domain, self._number = brief.domain, brief.assignment.number
        self._rng = random.Random(f"{brief.assignment.options.seed}/{self._number}")
        self._stocks = [_Stock(parent) for parent in brief.parents]
        memory = 1.0 if conventions_of(self._domain).partly_observed else _FULLY_OBSERVED
        self._forms = PLAIN_FORMS | {form: memory * weight for form, weight in REMEMBERING_FORMS.items()}
        self._mutations = [
            *PLAIN_MUTATIONS,
            *(m._replace(weight=memory * m.weight) for m in REMEMBERING_MUTATIONS),
        ]

    def changes(self, wanted: int) -> Iterator[_Change | None]:
        """Without end. None is an attempt that found nothing to act on."""
        rng, stocks = self._rng, self._stocks
        if self._number in _OPENING_ROUNDS and wanted > len(self._forms):
            yield from (self._new_shape(stocks[0], form) for form in self._forms)
            founders = [stock for stock in stocks if self._number == 1]
            yield from (_Change(stock, self._draft(stock), "OP_PROMOTE") for stock in founders)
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

    def _cut(self, stock: _Stock) -> _Change | None:
        rank = int(self._rng.expovariate(1 / _MEAN_CUT_RANK))
        return (
            _Change(stock, self._draft(stock, stock.cuts[rank]), REDUCE) if rank < len(stock.cuts) else None
        )

    def _new_shape(self, stock: _Stock, form: Form) -> _Change | None:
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
        return _Change(stock, draft, "OP_SUBSTITUTE", is_new=True)

    def _mutation(self, stock: _Stock) -> _Change | None:
        rng, draft = self._rng, self._draft(stock)
        control = rng.choice(self._domain.with_role("control"))
        element = rng.choice(self._elements(stock, draft, control))
        shapes = self._shapes(stock, draft, control, element, tuple(draft.core.states))
        (mutation,) = rng.choices(self._mutations, [mutation.weight for mutation in self._mutations])
        if (formula := mutation.rewrite(_formula(draft.core, control, shapes.element), shapes)) is None:
            return None
        _put(draft, shapes, formula)
        return _Change(stock, draft, mutation.operator)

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
