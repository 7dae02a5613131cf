"""Running a whole evolution in this process, with no Ray and no database."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autoaxiom.evolve.loop import Evolution
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.ports import InProcess, Replies, RepliesInMemory
from autoaxiom.evolve.records import Result, Round
from autoaxiom.language.domain import Domain

if TYPE_CHECKING:
    from autoaxiom.evolve.llm.settings import ModelSettings


def evolve_here(
    domain: Domain,
    options: EvolutionOptions,
    model: ModelSettings | None = None,
    replies: Replies | None = None,
) -> tuple[Result, list[Round]]:
    evolution = Evolution(domain, options, InProcess(), replies or RepliesInMemory(), model)
    state, rounds = evolution.start(), []
    while not evolution.finished(state):
        finished, state = evolution.step(state)
        rounds.append(finished)
    return evolution.result(state)[0], rounds
