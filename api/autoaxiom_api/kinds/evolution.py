"""An evolution: one transaction for each round, and each model reply stored before it is used."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import Field

from autoaxiom.errors import InputError
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.language.domain import Domain
from autoaxiom.processes import usable_cores
from autoaxiom_api.cli.render import evolution
from autoaxiom_api.controller.admission import Admitted, Door, continued, describe, with_domain
from autoaxiom_api.controller.execution import Execution
from autoaxiom_api.controller.inputs import domain_input
from autoaxiom_api.controller.kinds import Handler, examined
from autoaxiom_api.controller.specs import DomainSpec, Name, options_of
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.store.reader import Reader
from autoaxiom_api.views import Experiment, Round
from autoaxiom_workers import examination, jobs

if TYPE_CHECKING:
    from autoaxiom.evolve.study import Study

Value = TypeVar("Value")

_PAID = {"llm_seconds", "tokens", "usd"}
_MOST_WARMED = 8


class EvolutionSpec(EvolutionOptions, DomainSpec):
    """Evolve a proved law."""

    kind: Literal["evolution"] = "evolution"
    replay: Name | None = Field(
        None, description="Repeat this llm evolution from its stored replies, with no model and no cost."
    )


def _admit(door: Door, spec: EvolutionSpec) -> Admitted:
    spec = _replayed(door.store, spec, spec.replay) if spec.replay else continued(door.store, spec)
    if spec.asks_a_model and not spec.replay:
        from autoaxiom.evolve.proposers.llm.settings import ModelSettings

        model = ModelSettings.from_environment()
        if "max_usd" in spec.model_fields_set:
            model.require_prices()
    job = domain_input(door.store, spec, door.settings), options_of(spec, EvolutionOptions), True
    return with_domain(door, spec, lambda: door.read(examination.evolution, job))._replace(steps=spec.rounds)


def _replayed(store: Reader, spec: EvolutionSpec, original_id: str) -> EvolutionSpec:
    original = store.experiment(original_id)
    if original.spec.get("proposer", "search") == "search" or original.status != "succeeded":
        raise InputError(
            f"{describe(original)}: only an llm or hybrid evolution that succeeded can be replayed"
        )
    same = EvolutionSpec.model_validate(original.spec | {"replay": original.spec["replay"] or original_id})
    store.status(str(same.replay))  # the one that holds the replies may have been deleted
    given = spec.model_dump(exclude={"replay"}, exclude_defaults=True)
    if changed := [name for name, value in given.items() if value != getattr(same, name)]:
        raise InputError(f"a replay has the original's options, so `{changed[0]}` cannot be changed")
    # A clock may have stopped the original, and no reply is stored for the rounds after that.
    return same.model_copy(
        update={"rounds": original.progress.done, "time_limit": None} if same.time_limit else {}
    )


def _execute(execution: Execution, spec: EvolutionSpec) -> None:
    if not execution.share.workers:
        _warm_up(execution)
    job = domain_input(execution.store, spec, execution.settings), options_of(spec, EvolutionOptions), False
    with execution.holding(examined(execution, examination.evolution, job).held_bytes):
        _evolve(execution, spec)


def _warm_up(execution: Execution) -> None:
    """While Ray is still starting, so that this process and the workers load their modules side by side."""
    for _ in range(min(execution.settings.workers or usable_cores(), _MOST_WARMED)):
        execution.share.submit(jobs.warm_up, None)
    import_module("autoaxiom.evolve.presets")


def _study(execution: Execution, spec: EvolutionSpec) -> Study:
    """A worker parses and compiles the domain. A replay gets no model, so it can never call one."""
    from autoaxiom.evolve.presets import study_for
    from autoaxiom.evolve.proposers.llm.settings import ModelSettings
    from autoaxiom.system import System

    share, replies = execution.share, StoredReplies(execution, spec.replay or execution.id)
    model = ModelSettings.from_environment() if spec.asks_a_model and not spec.replay else None
    ((domain, cost),) = share.map(
        jobs.priced, [(domain_input(execution.store, spec, execution.settings), spec.robust)]
    )
    system = System(domain).priced(cost, robust=spec.robust)
    return study_for(system, options_of(spec, EvolutionOptions), share, replies, model)


def _evolve(execution: Execution, spec: EvolutionSpec) -> None:
    from autoaxiom.evolve.state import State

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


def _page(store: Reader, experiment: Experiment, outline: Callable[[], Domain | None]) -> dict[str, Any]:
    from autoaxiom_api.pages import laws

    return laws.evolution(store, experiment, outline())


HANDLER = Handler(EvolutionSpec, _admit, _execute, _page, evolution.result)
