"""The llm proposer against a scripted server."""

import asyncio
import json
import threading

import pytest

from autoaxiom.errors import InputError, ModelError
from autoaxiom.evolve.proposers.llm.prompts import estimate_tokens
from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom.evolve.runner import InProcess, RepliesInMemory
from tests.support.evolving import evolved, tank
from tests.support.scripted_model import HANG, Answer, fails, proposes, role_of, says, scripted_model

GOOD = "u = clamp(0.6 * level + 0.5, 0, 20)"
KEY = "sk-not-a-real-key"
TREE = {"op": "min", "args": [{"ref": "level"}, {"node_type": "ValueNode", "val": 7}]}


def settings(server, **more):
    return ModelSettings(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=KEY, **more)


def one_question(server, *, replies=None, **more):
    """One round in which only the radical speaks. Gives the result and the radical's axiom."""
    options = {"proposer": "llm", "faithful": True, "ablation": "no-consensus", "rounds": 1}
    result, (round_,) = evolved(tank(), model=settings(server, **more), replies=replies, **options)
    return result, next(axiom for axiom in round_.axioms if axiom.role == "radical")


def test_three_agents_propose_and_the_tuner_fits_their_constants():
    with scripted_model(proposes(GOOD)) as server:
        model = settings(server, model_guardian="careful")
        result, rounds = evolved(tank(), model=model, proposer="llm", proposals=2, effort=0.3)
    assert [role_of(request) for request in server.requests[:6:2]] == ["radical", "guardian", "consensus"]
    assert result.models == {"radical": "gpt-6.1-sol", "guardian": "careful", "consensus": "gpt-6.1-sol"}
    assert (result.proposer, result.verdict, result.improved) == ("llm", "proved", True)
    assert result.law != GOOD
    assert (rounds[0].cost.tokens, rounds[0].cost.usd) == (6 * 920, pytest.approx(4 * 0.002 + 2 * 0.00245))
    assert server.requests[0]["temperature"] == 0.9
    assert "The prices of careful are not known" in result.notes[0]


def test_the_result_names_the_model_that_answered():
    with scripted_model(says(GOOD, model="small.gguf")) as server:
        result, _ = one_question(server)
    assert (server.requests[0]["model"], result.models) == ("gpt-6.1-sol", {"radical": "small.gguf"})


def test_the_guardian_gets_the_counterexample_first_and_later_rounds_the_history():
    with scripted_model(proposes("u = 2 + 1 / (level - 4)")) as server:
        evolved(tank("always(u <= 19)"), model=settings(server), proposer="llm", faithful=True)
    guardian, later = (server.requests[index]["messages"][1]["content"] for index in (1, 3))
    assert guardian.startswith("The prover's verdict is refuted")
    assert "Counter-example: level = 4" in guardian
    assert "JSON pointer to the part at fault: /" in guardian
    for expected in ("water in the tank", "always u <= 19", "metric miss", "- round 1:", "trouble:"):
        assert expected in later


def test_proposals_are_asked_for_at_once():
    together = threading.Barrier(3, timeout=60)

    def when_all_have_asked(_):
        together.wait()
        return proposes(GOOD)

    with scripted_model(when_all_have_asked) as server:
        evolved(tank(), model=settings(server, llm_attempts=1), proposer="llm", rounds=1)
    assert len(server.requests) == 9


@pytest.mark.parametrize(
    "text",
    [
        "u = min(level, 7)",
        "min(level, 7)",
        "`u = min(level, 7)`",
        "Here is my law:\nu = min(level, 7)",
        'Sure!\n```json\n{"law": "u = min(level, 7)"}\n```\nIt saturates.',
        '<think>maybe {"law": "u = 9"}</think>{"law": "u = min(level, 7)"}',
        "perhaps u = 9</think>\nu = min(level, 7)",
        json.dumps({"u": "min(level, 7)"}),
        json.dumps(TREE),
        json.dumps({"draft_leaf": {"type": "assign", "lhs": "u", "rhs": TREE}}),
    ],
)
def test_a_reply_is_read_however_it_is_wrapped(text):
    with scripted_model(says(text)) as server:
        assert one_question(server)[1].law == "u = min(level, 7)"
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (says("u = level + 1", finish="length"), "cut off"),
        (says(""), "empty"),
        (says(None), "empty"),
        (says("<think>u = 3 might"), "empty"),
        (says(None, refusal="I cannot help"), "refused"),
        (says('{"law": "u = level +'), "JSON is broken"),
        (says("u = __import__('os').system('true')"), "reply:1:"),
    ],
)
def test_an_unusable_reply_goes_back_once(answer, cause):
    with scripted_model(answer, proposes(GOOD)) as server:
        assert one_question(server)[1].law == GOOD
    assert cause in server.requests[1]["messages"][-1]["content"]
    with scripted_model(answer) as server:
        result, axiom = one_question(server)
    assert len(server.requests) == 2
    assert cause in axiom.failure
    assert (result.law, result.proposer, result.rates.violation_rate) == ("u = 1", "llm", 1)


@pytest.mark.parametrize("trouble", [fails(429), fails(500), HANG, Answer({"error": {"message": "busy"}})])
def test_passing_trouble_is_retried(trouble):
    with scripted_model(trouble, proposes(GOOD)) as server:
        assert one_question(server, llm_timeout=3)[1].law == GOOD
    assert len(server.requests) >= 2


@pytest.mark.parametrize(
    ("answer", "message", "calls"),
    [
        (fails(401, f"Incorrect API key: {KEY}"), "refused the key", 1),
        (fails(429, code="insufficient_quota"), "no quota", 1),
        (fails(404, f"no such model for {KEY}"), "no such model", 1),
        (fails(500), "failed 3 times", 3),
    ],
)
def test_lasting_trouble_fails_the_run_and_never_quotes_the_key(answer, message, calls):
    with scripted_model(answer) as server, pytest.raises(ModelError, match=message) as raised:
        one_question(server, llm_attempts=3)
    assert len(server.requests) == calls
    assert KEY not in str(raised.value)


def test_rejected_parameters_are_replaced_aloud():
    def reasoning_model(request):
        refused = next((name for name in ("max_tokens", "temperature") if name in request), None)
        return fails(400, "Unsupported parameter", param=refused) if refused else proposes(GOOD)

    with scripted_model(reasoning_model) as server:
        result, _ = one_question(server)
    assert server.requests[-1]["max_completion_tokens"] == 8192
    assert any("refused a temperature" in note for note in result.notes)


@pytest.mark.parametrize(("usage", "note"), [(None, "estimates"), ((10, 5), "only part of a prompt")])
def test_doubtful_usage_is_noted(usage, note):
    with scripted_model(says(GOOD, usage=usage)) as server:
        assert any(note in line for line in one_question(server)[0].notes)


def test_a_dead_model_can_be_resumed_and_a_stored_run_replays_without_one():
    replies, options = RepliesInMemory(), {"proposer": "llm", "proposals": 1}
    with scripted_model(*[proposes(GOOD)] * 4, fails(500)) as server, pytest.raises(ModelError):
        evolved(tank(), model=settings(server, llm_attempts=1), replies=replies, **options)
    with scripted_model(proposes(GOOD)) as server:
        resumed, _ = evolved(tank(), model=settings(server), replies=replies, **options)
    assert len(server.requests) == 2
    replayed, _ = evolved(tank(), replies=replies, **options)
    assert (replayed.law, replayed.objective, replayed.models) == (
        resumed.law,
        resumed.objective,
        resumed.models,
    )


@pytest.mark.parametrize("cap", [{"max_tokens": 9000}, {"max_usd": 0.025}])
def test_the_cap_is_never_passed(cap):
    with scripted_model(proposes(GOOD)) as server:
        model = settings(server, llm_reply_tokens=100)
        result, rounds = evolved(tank(), model=model, proposer="llm", rounds=10, **cap)
    assert 0 < sum(round_.cost.tokens for round_ in rounds) <= cap.get("max_tokens", 10**9)
    assert sum(round_.cost.usd for round_ in rounds) <= cap.get("max_usd", 5)
    assert len(rounds) < 10
    assert any("cap" in note for note in result.notes)


def test_a_cap_too_small_for_one_call_makes_none():
    with scripted_model(proposes(GOOD)) as server, pytest.raises(ModelError, match="one call"):
        evolved(tank(), model=settings(server), proposer="llm", max_tokens=100)
    assert server.requests == []


def test_prompts_fit_the_context_and_a_schema_constrains_on_request():
    with scripted_model(proposes("u = 1 / (level - 4) + sqrt(level - 50)")) as server:
        model = settings(server, llm_context=1600, llm_constrained=True)
        evolved(tank(), model=model, proposer="llm", rounds=4, proposals=2)
    assert all(
        estimate_tokens(request["messages"]) + request["max_tokens"] <= 1600 for request in server.requests
    )
    assert (
        "level"
        in server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]["law"]["pattern"]
    )


def test_a_run_can_be_stopped_while_the_model_hangs():
    class Cancelled(InProcess):
        def checkpoint(self):
            raise InterruptedError

    with scripted_model(HANG) as server, pytest.raises(InterruptedError):
        evolved(tank(), model=settings(server), runner=Cancelled(), proposer="llm")


def test_a_reply_may_hold_memory_and_is_scored_as_given_before_it_is_polished():
    law = "state mean = 5\nu = clamp(0.6 * level + 0.1 * mean, 0, 20)\nnext mean = 0.9 * mean + 0.1 * level"
    with scripted_model(proposes(law)) as server:
        _, (round_,) = evolved(
            tank(), model=settings(server), proposer="llm", proposals=1, rounds=1, effort=0.2
        )
    given = next(axiom for axiom in round_.axioms if axiom.role == "consensus")
    polished = next(axiom for axiom in round_.axioms if axiom.parent == given.key)
    assert given.law == law
    assert polished.objective.mean <= given.objective.mean


def test_a_model_can_be_asked_from_inside_an_event_loop():
    async def as_in_a_notebook(server):
        return one_question(server)

    with scripted_model(proposes(GOOD)) as server:
        assert asyncio.run(as_in_a_notebook(server))[1].law == GOOD


def test_settings_name_what_is_wrong(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        ModelSettings.from_environment()
    monkeypatch.setenv("AUTOAXIOM_LLM_CONTEXT", "12")
    with pytest.raises(InputError, match="AUTOAXIOM_LLM_CONTEXT"):
        ModelSettings.from_environment()
