"""The search and a language model, on one population."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

from autoaxiom.evolve.options import HYBRID_PATIENCE
from autoaxiom.evolve.proposers.base import Brief, Proposals, Proposer

_CAPPED = "The cap on tokens or dollars kept the model from answering, and the search went on without it."


@dataclass(frozen=True)
class Hybrid:
    """`search` proposes in every round.

    `model` joins it after each `patience` rounds without a notable gain.
    """

    search: Proposer
    model: Proposer
    patience: int = HYBRID_PATIENCE

    name: ClassVar[str] = "hybrid"

    def propose(self, brief: Brief) -> Proposals:
        drafts = [
            replace(item, steps=tuple(replace(step, proposer=self.search.name) for step in item.steps))
            for item in self.search.propose(brief).items
        ]
        stalled = brief.state.round - brief.state.last_gain
        if not stalled or stalled % self.patience:
            return Proposals(drafts)
        asked = self.model.propose(brief)
        notes = asked.notes + [_CAPPED] * asked.capped
        return replace(asked, items=[*asked.items, *drafts], notes=notes, capped=False)
