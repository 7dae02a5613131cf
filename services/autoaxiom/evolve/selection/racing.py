"""Our selection: drafts race through stages of tuning, and the result is the smallest law near the best."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import TypeVar

import numpy as np

from autoaxiom.evolve.assignment import Dispatcher, Task
from autoaxiom.evolve.candidate import Proposal
from autoaxiom.evolve.examiner import Rank, Trial
from autoaxiom.evolve.finishing import Finalist
from autoaxiom.evolve.options import LoopOptions
from autoaxiom.evolve.selection.base import Contender
from autoaxiom.evolve.selection.screening import Entrant, deepen, screen
from autoaxiom.evolve.state import FAMILIES, Member, State
from autoaxiom.evolve.tuning.budget import Stage
from autoaxiom.language.domain import Domain, Law
from autoaxiom.runtime.machine import Floats

Item = TypeVar("Item")

# What a node must earn, as a share of the difference that matters, for a longer law to lead.
_PARSIMONY = 3e-4
# Beside the leader, the headline and each family's best, these many of the front's largest laws breed.
_FROM_THE_FRONT = 4
# A parent is tuned again for this many rounds after it was found.
_RETUNED_ROUNDS = 3
# As shares of the difference that matters: the least gain that is worth the next stage, and what a short
# law is expected to gain from more tuning.
_LEAST_GAIN, _HOPEFUL_ALLOWANCE = 3e-4, 0.01
_HOPEFUL_OUTSIDERS, _SHORTER_PLACES = 2, 2
# The share of the score that memory must gain, as a state has to be kept and reset wherever the law runs. The
# headline may give up one tolerance, so twice the default leaves it a gain of at least that.
_MEMORY_MUST_GAIN = 0.01


@dataclass(frozen=True)
class Racing:
    def head_starts(self, domain: Domain) -> dict[str, Law]:
        return dict(domain.baselines)

    def parents(self, state: State, options: LoopOptions) -> list[Member]:
        """The leader and the headline, then other families, then short laws, which have room to grow."""
        charge = _PARSIMONY * state.scale.difference
        leader = min(state.members, key=lambda member: member.rank.plus(charge * member.size))
        front = state.front
        headline = _near_best(front, lambda member: member.rank.loss, options.tolerance)[:1]
        shorter = [member for member in front if member.size < min(m.size for m in (leader, *headline))]
        chosen = (leader, *headline, state.best, *state.heads, *shorter[-_FROM_THE_FRONT:])
        return list({m.key: m for m in chosen if m.objective or m is leader}.values())

    def finalists(
        self, dispatcher: Dispatcher, state: State, parents: Sequence[Member], proposals: Sequence[Proposal]
    ) -> list[Finalist]:
        budget, leader = dispatcher.assignment.budget, parents[0]
        (losses,) = dispatcher.spread(_judged, [leader.law])
        heats = _Heats(state, leader, min(parent.core.size for parent in parents[:2]), losses)
        screened = dispatcher.spread(screen, [proposal for proposal in proposals if proposal.draft])
        survivors = heats.advance(screened, budget.screening, budget.deepening.candidates - 1, hopeful=True)
        # The leader and the headline take turns to be tuned again, while that may still pay.
        parent = parents[dispatcher.assignment.number % min(len(parents), 2)]
        if state.round - parent.round < _RETUNED_ROUNDS:
            survivors.append(Proposal(parent.key, parent.family, (), parent.candidate, draft=True))
        deepened = dispatcher.spread(deepen, survivors)
        winners = heats.advance(deepened, budget.deepening, budget.polishing.candidates, hopeful=False)
        written = [proposal for proposal in proposals if not proposal.draft]
        return [Finalist(proposal, polish=True) for proposal in (*written, *winners)]

    def annealed(self, member: Member, trial: Trial, state: State) -> None:
        return None

    def best(self, state: State) -> Member:
        return min(state.eligible or state.members, key=lambda member: (member.rank, member.size))

    def preferred(
        self, contenders: Sequence[Contender], state: State, options: LoopOptions
    ) -> list[Contender]:
        worth = min(_MEMORY_MUST_GAIN, 2 * options.tolerance)
        by_loss = sorted(_without_idle_memory(contenders, worth), key=_charged_loss)
        near = _near_best(by_loss, _charged_loss, options.tolerance)
        if near and _is_flawless(near[0]):
            near = [contender for contender in near if _is_flawless(contender)]
        # Among laws that score alike, a proof for every run counts for more than a few nodes.
        near.sort(key=lambda c: (bool(c[0].rests_on), c[0].size))
        chosen = {member.key for member, _ in near}
        return [*near, *(contender for contender in by_loss if contender[0].key not in chosen)]

    def floor(self, state: State) -> list[Member]:
        return [member for member in (state.start, state.given) if member and not member.failure]


def _near_best(items: Sequence[Item], loss: Callable[[Item], float], tolerance: float) -> list[Item]:
    lowest = min(map(loss, items), default=0.0)
    return [item for item in items if loss(item) <= lowest + tolerance * abs(lowest)]


def _charged_loss(contender: Contender) -> float:
    return contender[1].loss + contender[0].fragility


def _without_idle_memory(contenders: Sequence[Contender], worth: float) -> list[Contender]:
    """Where a law without states is within `worth` of the best, the longer laws with states do not pay.

    A law that the study began with stays, as does one that is better in a way that its score does not show.
    """
    plain = [c for c in _near_best(contenders, _charged_loss, worth) if not c[0].law.states]

    def is_idle(contender: Contender) -> bool:
        member = contender[0]
        return bool(member.round and member.law.states) and any(
            other[0].size < member.size
            and set(other[0].rests_on) <= set(member.rests_on)
            and _is_flawless(other) >= _is_flawless(contender)
            for other in plain
        )

    return [contender for contender in contenders if not is_idle(contender)]


def _is_flawless(contender: Contender) -> bool:
    """One score on every seed, as for a pole that never falls. A law that seldom fails is not its equal."""
    return bool(np.ptp(contender[1].losses) == 0)


def _judged(task: Task, law: Law) -> Floats:
    budget = task.assignment.budget
    count = max(budget.screening.judging_seeds, budget.deepening.judging_seeds)
    return task.examiner.run(law, task.assignment.seeds[:count]).losses


@dataclass(frozen=True)
class _Heats:
    """Entrants compete in three heats, so that neither a new shape nor a short law is crowded out.

    Sizes are those of cores, since a guard is thinned only when its law is proved.
    """

    state: State
    leader: Member
    headline_size: int
    losses: Floats  # the leader's, on the judging seeds

    def advance(
        self, entrants: Sequence[Entrant | None], stage: Stage, places: int, *, hopeful: bool
    ) -> list[Proposal]:
        """Those that promise a gain. If `hopeful`, a new shape or a short law is taken to be under-tuned."""
        difference = self.state.scale.difference
        # A few seeds flatter or wrong every law alike.
        flattery = float(np.nan_to_num(self.leader.loss - self.losses[: stage.judging_seeds].mean()))

        def charged(rank: Rank, size: int) -> Rank:
            return rank.plus(_PARSIMONY * difference * size)

        def beats(entrant: Entrant, rivals: Iterable[Member], allowance: float = 0.0) -> bool:
            rank = charged(entrant.rank, entrant.size).plus(flattery + (_LEAST_GAIN - allowance) * difference)
            return all(rank < charged(rival.rank, rival.core.size) for rival in rivals)

        def as_short(entrant: Entrant) -> list[Member]:
            return [member for member in self.state.members if member.core.size <= entrant.size]

        def kin(entrant: Entrant) -> list[Member]:
            """The head of its family, or for a new shape that of the last family that is kept."""
            heads = self.state.heads
            return [head for head in heads if head.family == entrant.proposal.family] or heads[FAMILIES - 1 :]

        ranked = sorted(filter(None, entrants), key=lambda entrant: charged(entrant.rank, entrant.size))
        strangers = [entrant for entrant in ranked if entrant.proposal.family != self.leader.family]
        short = [entrant for entrant in ranked if entrant.size < self.headline_size]
        best = [
            entrant for entrant in ranked if beats(entrant, as_short(entrant)) and entrant not in short[1:]
        ]
        outsiders = (
            strangers[:_HOPEFUL_OUTSIDERS] if hopeful else [e for e in strangers if beats(e, kin(e))][:1]
        )
        shorter = [e for e in short if beats(e, as_short(e), _HOPEFUL_ALLOWANCE * hopeful)][:_SHORTER_PLACES]
        in_turn = chain.from_iterable(zip_longest(best, shorter, outsiders))
        return [entrant.proposal for entrant in dict.fromkeys(filter(None, in_turn))][:places]
