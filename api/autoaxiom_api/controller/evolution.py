"""Running an evolution: one transaction for each round, and each model reply stored before it is used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.presets import study_for
from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom.evolve.state import State
from autoaxiom.evolve.study import Study
from autoaxiom.system import System
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.inputs import domain_input
from autoaxiom_api.controller.specs import EvolutionSpec, options_of
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.views import Round
from autoaxiom_workers import jobs

Value = TypeVar("Value")

_PAID = {"llm_seconds", "tokens", "usd"}


def _study(execution: Execution, spec: EvolutionSpec) -> Study:
    """A worker parses and compiles the domain. A replay gets no model, so it can never call one."""
    share, replies = execution.share, StoredReplies(execution, spec.replay or execution.id)
    model = ModelSettings.from_environment() if spec.asks_a_model and not spec.replay else None
    ((domain, cost),) = share.map(
        jobs.priced, [(domain_input(execution.store, spec, execution.settings), spec.robust)]
    )
    system = System(domain).priced(cost, robust=spec.robust)
    return study_for(system, options_of(spec, EvolutionOptions), share, replies, model)


def evolve(execution: Execution, spec: EvolutionSpec) -> None:
    study = _study(execution, spec)
    unpaid = _PAID if spec.replay else None
    if stored := execution.store.checkpoint(execution.id):
        study.state = State.model_validate(stored)
    for round_ in study.advance(spec.rounds, spec.time_limit):
        cost = execution.cost(**round_.cost.model_dump(exclude=unpaid))
        stored = study.state.model_dump(mode="json")
        execution.lease.add_round(Round(**round_.model_dump(exclude={"cost"}), cost=cost), stored)
        # The next round starts from just what a resumed run would read.
        study.state = State.model_validate(stored)
    result, final = study.conclude()
    execution.lease.succeed(result.model_dump(), execution.cost(**final.model_dump(exclude=unpaid)))


@dataclass(frozen=True)
class StoredReplies:
    """Waits out an outage of the database, since giving up would drop replies that are being paid for."""

    execution: Execution
    owner: str

    def get(self, key: str) -> dict[str, Any] | None:
        return self._patiently(lambda: self.execution.store.reply(self.owner, key))

    def put(self, key: str, reply: dict[str, Any]) -> None:
        self._patiently(lambda: self.execution.lease.add_reply(key, reply))

    def _patiently(self, attempt: Callable[[], Value]) -> Value:
        while True:
            try:
                return attempt()
            except UnavailableError:
                self.execution.share.checkpoint(wait=0.5)
