"""From the options of `autoaxiom run` to a study. The paper's loop and its ablations are made here alone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from autoaxiom.evolve.options import HYBRID_PATIENCE, EvolutionOptions, LoopOptions
from autoaxiom.evolve.proposers.base import Proposer
from autoaxiom.evolve.proposers.hybrid import Hybrid
from autoaxiom.evolve.proposers.search import Search
from autoaxiom.evolve.runner import Runner
from autoaxiom.evolve.selection.annealing import Annealing
from autoaxiom.evolve.selection.base import FromTheStart, Selection
from autoaxiom.evolve.selection.racing import Racing
from autoaxiom.evolve.study import Study
from autoaxiom.evolve.tuning.budget import plan
from autoaxiom.evolve.verifier import NoVerifier
from autoaxiom.system import System

if TYPE_CHECKING:
    from autoaxiom.evolve.proposers.llm.settings import ModelSettings
    from autoaxiom.evolve.runner import Replies

# What a candidate costs besides its simulations: compiling, tidying and proof.
_CANDIDATE_SECONDS = 0.03


def study_for(
    system: System,
    options: EvolutionOptions,
    runner: Runner | None = None,
    replies: Replies | None = None,
    model: ModelSettings | None = None,
) -> Study:
    """Without `model`, a language model can only answer from `replies`."""
    study = Study(
        system,
        **options.model_dump(include=set(LoopOptions.model_fields)),
        proposer=_proposer(options, replies, model),
        selection=_selection(options),
        verifier=NoVerifier() if options.ablation == "no-verifier" else None,
        runner=runner,
    )
    study.state.note(*_idle_options(options))
    return study


def round_seconds(cost: float, options: EvolutionOptions) -> float:
    """About the most that a round takes, where one seed takes `cost`."""
    if options.faithful:
        return _CANDIDATE_SECONDS + cost * options.seeds
    budget = plan(cost, options, noise=0)
    stages = budget.screening, budget.deepening, budget.polishing
    runs = sum(stage.candidates * (stage.settings * stage.seeds + stage.judging_seeds) for stage in stages)
    runs += budget.polishing.candidates * options.seeds
    return cost * runs + _CANDIDATE_SECONDS * sum(stage.candidates for stage in stages)


def _proposer(options: EvolutionOptions, replies: Replies | None, model: ModelSettings | None) -> Proposer:
    debate = options.ablation != "no-consensus"
    search = Search(candidates=1 if options.faithful else None, debate=debate)
    if options.proposer == "search":
        return search
    from autoaxiom.evolve.proposers.llm.proposer import LanguageModel

    agents = LanguageModel(
        model,
        replies,
        proposals=1 if options.faithful else options.proposals,
        debate=debate,
        faithful=options.faithful,
        history=options.ablation != "no-iteration",
        max_tokens=options.max_tokens,
        max_usd=options.max_usd,
    )
    return Hybrid(search, agents) if options.proposer == "hybrid" else agents


def _selection(options: EvolutionOptions) -> Selection:
    if options.ablation == "no-iteration":
        return FromTheStart(Annealing(rounds=None) if options.faithful else Racing())
    return Annealing(options.rounds) if options.faithful else Racing()


def _idle_options(options: EvolutionOptions) -> list[str]:
    """A note for each option that was changed and that nothing in this run reads."""
    idle: dict[str, str] = {}
    if options.proposer == "search":
        idle |= dict.fromkeys(("max_tokens", "max_usd"), "the search proposer calls no model")
    if options.proposer == "hybrid" and options.rounds <= HYBRID_PATIENCE:
        idle["proposer"] = f"the model is asked only after {HYBRID_PATIENCE} rounds without a gain"
    if options.faithful:
        idle |= {"effort": "the paper's loop tunes nothing", "tolerance": "the paper's loop chooses by J"}
    if options.ablation == "no-verifier":
        idle["strict"] = "nothing is proved"
    if options.rounds == 1:
        idle["time_limit"] = "the first round always runs"
    changed = options.model_dump(exclude_defaults=True)
    return [f"The option {name} had no effect: {why}." for name, why in idle.items() if name in changed]
