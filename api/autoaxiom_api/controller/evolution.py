"""Running an evolution: one transaction for each round, and each model reply stored before it is used."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from autoaxiom.evolve.llm.settings import ModelSettings
from autoaxiom.evolve.loop import Evolution
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.ports import Replies, Runner
from autoaxiom.language.domain import Domain
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.inputs import domain_of
from autoaxiom_api.controller.specs import EvolutionSpec, options_of
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.views import Round

Value = TypeVar("Value")

_PAID = {"llm_seconds", "tokens", "usd"}


def build(domain: Domain, spec: EvolutionSpec, runner: Runner, replies: Replies) -> Evolution:
    """A replay gets no model, so it can never call one."""
    model = ModelSettings.from_environment() if spec.proposer == "llm" and not spec.replay else None
    return Evolution(domain, options_of(spec, EvolutionOptions), runner, replies, model)


def evolve(execution: Execution, spec: EvolutionSpec) -> None:
    replies = StoredReplies(execution, spec.replay or execution.id)
    evolution = build(domain_of(execution.store, spec), spec, execution.share, replies)
    unpaid = _PAID if spec.replay else None
    state = execution.store.checkpoint(execution.id) or evolution.start()
    while not evolution.finished(state):
        round_, state = evolution.step(state)
        cost = execution.cost(**round_.cost.model_dump(exclude=unpaid))
        execution.lease.add_round(Round(**round_.model_dump(exclude={"cost"}), cost=cost), state)
        # The next round starts from just what a resumed run would read.
        state = json.loads(json.dumps(state))
    result, final = evolution.result(state)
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
