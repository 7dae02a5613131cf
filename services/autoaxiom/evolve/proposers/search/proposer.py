"""The three roles without a model.

The radical mutates. The guardian puts the result inside its parent's guard and the controls'
ranges. The consensus writes it the short way, and drops what is ill-typed, too long or a duplicate.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import ClassVar, NamedTuple

from autoaxiom.evolve.assignment import Assignment, Task
from autoaxiom.evolve.candidate import Candidate, Proposal, Step
from autoaxiom.evolve.conventions import COMPARISONS, conventions_of, reads_clock
from autoaxiom.evolve.guards import counted_size, within_guard
from autoaxiom.evolve.proposers.base import Brief, Proposals
from autoaxiom.evolve.proposers.search.mutations import REDUCE
from autoaxiom.evolve.proposers.search.radical import Change, Order, Radical
from autoaxiom.evolve.tuning.template import filled, is_anti_windup, rounded, template_of
from autoaxiom.evolve.tuning.tidying import tidied
from autoaxiom.language.domain import Domain, Law
from autoaxiom.language.ir import Expr, distinct, symbols
from autoaxiom.language.normal import fingerprint

_ATTEMPTS = 12  # for each proposal wanted
# Each radical is a task. It makes a few drafts more than its share, since another may make the same.
_DRAFTS_OF_A_RADICAL, _SPARE_DRAFTS = 8, 1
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
        radicals = -(-wanted // _DRAFTS_OF_A_RADICAL)
        parents = [(member, sample.states) for member, sample in brief.parents]
        orders = [Order(parents, wanted, place, radicals, self.debate) for place in range(radicals)]
        in_turn = chain.from_iterable(zip_longest(*brief.dispatcher.map(_drafts, orders)))
        return Proposals([draft.proposal for draft in islice(_different(filter(None, in_turn)), wanted)])


class _Drafted(NamedTuple):
    proposal: Proposal
    structure: str


def _drafts(task: Task, order: Order) -> list[_Drafted]:
    assignment, conventions = task.assignment, task.examiner.conventions
    share = math.ceil(order.wanted / order.radicals) + _SPARE_DRAFTS * (order.radicals > 1)
    changes = islice(Radical(task, order).changes(), _ATTEMPTS * share)
    proposals = (_review(assignment, change, debate=order.debate) for change in changes if change)
    drafts = (
        _Drafted(proposal, fingerprint(template_of(proposal.candidate, conventions).candidate.core))
        for proposal in proposals
        if proposal and proposal.candidate
    )
    return list(islice(_different(drafts), share))


def _different(drafts: Iterable[_Drafted]) -> Iterator[_Drafted]:
    """Tuning sets the constants, so laws of one structure are duplicates. A new shape gets a second start,
    because its tuning depends on where it begins."""
    seen = Counter[str]()
    for draft in drafts:
        seen[draft.structure] += 1
        if seen[draft.structure] <= (1 if draft.proposal.family else 2):
            yield draft


def _review(assignment: Assignment, change: Change, *, debate: bool) -> Proposal | None:
    domain, parent, guesses = assignment.system.domain, change.parent.member, change.draft.guesses
    first = [rounded(guess, _SHOWN_DIGITS) for guess in guesses.settings[0]] if guesses else []
    core = filled(change.draft.core, first)
    if not all(math.isfinite(node.value) for node in distinct(*core.formulas)):
        return None
    guard = assignment.guard
    guarded = within_guard(domain, parent.candidate.around(core), guard) if debate else Candidate(core)
    settled = tidied(domain, guarded)
    if (
        settled is None
        or counted_size(guard, settled.law) > assignment.options.max_size
        or settled.core == parent.core
    ):
        return None
    if _misuses_clock(domain, settled.core, parent.core):
        return None
    if (
        assignment.options.robust
        and _switches_on_integrator(domain, settled.core)
        and not _switches_on_integrator(domain, parent.core)
    ):
        return None
    steps = [Step("radical", change.operator, core if debate else settled.law)]
    if debate:
        steps += [Step("guardian", "OP_BOUNDARY", guarded.law), Step("consensus", REDUCE, settled.law)]
    family = None if change.is_new else parent.family
    return Proposal(parent.key, family, tuple(steps), settled, draft=True, guesses=guesses)


def _misuses_clock(domain: Domain, core: Law, parent: Law) -> bool:
    """A rewrite can change the phase of a cycle, or take `t` out of its sine."""
    conventions = conventions_of(domain)
    if conventions.clock_matters:
        return False
    written = [f for law in (parent, domain.law, *domain.baselines.values()) for f in law.formulas]
    # Where the file's author wrote waves of a law's own, any wave may be tried.
    phases = None if reads_clock(*written, phases=conventions.phases) else conventions.phases
    return reads_clock(*core.formulas, phases=phases) and not reads_clock(*parent.formulas)


def _switches_on_integrator(domain: Domain, core: Law) -> bool:
    """An integrator settles at whatever the real plant needs, so a threshold on it suits only the model."""

    def integrates(name: str, update: Expr) -> bool:
        read = set(symbols(update))
        follows_control = update.op != "if" and not read.isdisjoint(domain.controls)
        return name in read and (is_anti_windup(update) or follows_control)

    integrators = {name for name, update in core.nexts.items() if integrates(name, update)}
    return any(
        node.op in COMPARISONS and not integrators.isdisjoint(symbols(node))
        for node in distinct(*core.formulas)
    )
