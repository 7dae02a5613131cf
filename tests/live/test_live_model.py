"""The llm proposer on a real model: `make test-live`, with OPENAI_BASE_URL or OPENAI_API_KEY set."""

import pytest

from autoaxiom.domains import load_domain
from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom.evolve.runner import RepliesInMemory
from tests.support.evolving import evolved


@pytest.mark.live
@pytest.mark.timeout(1800)
def test_a_real_model_proposes_laws_and_the_run_replays():
    domain, replies = load_domain("examples/autoscaler.axiom"), RepliesInMemory()
    options = {"proposer": "llm", "proposals": 1, "rounds": 2, "effort": 0.3, "max_tokens": 100_000}
    result, rounds = evolved(domain, model=ModelSettings.from_environment(), replies=replies, **options)
    spoken = [axiom for round_ in rounds for axiom in round_.axioms if axiom.call]
    for axiom in spoken:
        print(f"{axiom.key:6} {axiom.role:10} {axiom.failure or axiom.law}  # {axiom.reason}")
    print(f"{result.models}: {result.law} scores {result.objective.mean:.4g}")
    assert any(axiom.failure is None for axiom in spoken), (
        "no reply held a law: try AUTOAXIOM_LLM_CONSTRAINED=1"
    )
    assert any(axiom.reason for axiom in spoken)
    assert result.verdict == "proved"
    assert sum(round_.cost.tokens for round_ in rounds) > 0
    assert evolved(domain, replies=replies, **options)[0].law == result.law
