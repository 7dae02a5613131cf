"""Which laws breed, and which candidates earn a full trial."""

from __future__ import annotations

from autoaxiom.evolve.annealing import annealed, diversity
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.proposer import Proposal
from autoaxiom.evolve.racing import Entrant
from autoaxiom.evolve.state import Member, State

# The starting law's whole score is worth this many points of J, so that annealed terms of up to
# 100 steer the search without swamping the objective.
_POINTS = 2000.0
# What a node must earn, as a share of the score, for a longer law to be preferred.
PARSIMONY = 1.5e-4


def steering(member: Member, state: State, options: EvolutionOptions) -> float:
    """J in the current round, with performance measured against the starting law."""
    start = state.start or member
    scale = max(abs(start.loss), abs(state.best.loss)) or 1.0
    performance = _POINTS * (start.loss - member.loss) / scale
    if options.ablation == "no-iteration":
        return performance
    return annealed(
        performance,
        min(member.variance / scale**2, 1.0),
        violated=member.violated,
        novelty=diversity(len(member.law), len(start.law)),
        number=state.round,
        rounds=options.rounds,
    )


def by_annealed(state: State) -> Member:
    """The paper's best: the highest J when scored, and the earliest of equals."""
    return max(state.eligible or state.members, key=lambda member: member.annealed)


def choose_parents(state: State, options: EvolutionOptions) -> list[Member]:
    """The leader first, then the best by J, then short laws from the front, which have room to grow."""
    if options.ablation == "no-iteration":
        return [state.start or state.members[0]]
    if options.faithful:
        return [by_annealed(state)]
    scored = [member for member in state.members if member.objective]
    steered = sorted(scored, key=lambda member: (*member.rank[:3], -steering(member, state, options)))
    chosen = (leader(state), *steered[:4], *state.front[-5:])
    return list({member.key: member for member in chosen}.values())


def leader(state: State) -> Member:
    """The best law, once each node is charged for."""
    scale = state.scale
    return min(
        state.members, key=lambda member: (*member.rank[:3], member.loss + PARSIMONY * scale * member.size)
    )


def choose_finalists(
    state: State,
    options: EvolutionOptions,
    survivors: list[tuple[Proposal, Entrant]],
    offset: float,
    count: int,
) -> list[Proposal]:
    """The race's best, the best newcomer or short law, and the leader for more tuning while that pays."""
    scale, front, lead = state.scale, state.front, leader(state)

    def overall(survivor: tuple[Proposal, Entrant]) -> tuple[float, bool, float]:
        excess, failed, loss = survivor[1].rank
        return excess, failed, loss + PARSIMONY * scale * survivor[1].size

    def beats_front(entrant: Entrant) -> bool:
        rivals = (member.loss for member in front if member.size <= entrant.size)
        return all(entrant.rank[2] - offset < loss for loss in rivals)

    ranked = sorted(survivors, key=overall)
    # Parsimony aside, a law near the size limit has nowhere to go, and a new shape is under-tuned.
    outsiders = [item for item in ranked[1:] if beats_front(item[1]) and item[1].size < lead.size]
    outsiders = (outsiders if state.round % 2 else []) or [item for item in ranked[1:] if item[0].fresh]
    picks = [proposal for proposal, _ in ranked]
    if outsiders and (count > 2 or state.round % 3 == 1):
        picks.insert(1, outsiders[0][0])
    last = state.round == options.rounds
    if options.ablation != "no-iteration" and (
        last or (not lead.polished and (count > 2 or state.round % 3 == 2))
    ):
        lead.polished += 1
        picks.insert(1, Proposal(lead.key, (), lead.guarded))
    return list({id(proposal): proposal for proposal in picks}.values())[:count]
