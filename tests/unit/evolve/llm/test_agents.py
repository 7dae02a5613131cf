"""Who is asked what, and what becomes of each law, against a scripted server."""

import asyncio
import threading

import pytest

from autoaxiom.domains import load_domain
from autoaxiom.errors import ModelError
from autoaxiom.evolve.options import EvolutionOptions
from autoaxiom.evolve.proposers.llm.prices import calls_in
from autoaxiom.evolve.runner import InProcess, RepliesInMemory
from tests.support.asking import GOOD, asked, one_question, settings
from tests.support.commands import ROOT
from tests.support.evolving import evolved, tank
from tests.support.scripted_model import HANG, fails, prompt_of, proposes, role_of, says, scripted_model

BOLD, POLE = "u = 0.6 * level", "u = clamp(2 + 1 / (level - 4), 0, 20)"
PI = (
    "state i = 45; e = target - temp; power = if(temp < 130, clamp(2 * e + i, 0, 100), 0); "
    "next i = clamp(i + 0.1 * e, 0, 100)"
)
ALONE = {"faithful": True, "ablation": "no-consensus"}


def roles(server):
    return [role_of(request) for request in server.requests]


def spoken(rounds):
    return [axiom for round_ in rounds for axiom in round_.axioms if axiom.call]


def test_one_call_with_a_pi_law_holds_the_heater():
    heater, replies = load_domain(str(ROOT / "benchmarks/loops/heater.axiom")), RepliesInMemory()
    with scripted_model(proposes(PI, "An integral learns the load.")) as server:
        result, rounds = asked(server, heater, replies=replies, seeds=100, effort=1)
    assert (roles(server), result.verdict) == (["radical"], "proved")
    assert result.objective.mean <= 0.48
    (given,) = spoken(rounds)
    assert (given.reason, given.proposer) == ("An integral learns the load.", "llm")
    assert given.objective.mean > 0.7
    assert replies.get(given.call)["prompt"] == server.requests[0]["messages"]
    assert result.rates.violation_rate == 0


@pytest.mark.parametrize(
    ("laws", "speakers"),
    [
        ([GOOD], ["radical"]),
        ([BOLD, GOOD], ["radical", "guardian"]),
        ([BOLD, POLE, GOOD], ["radical", "guardian", "consensus"]),
    ],
)
def test_an_agent_is_called_only_to_mend_and_each_ones_law_is_scored(laws, speakers):
    with scripted_model(*map(proposes, laws)) as server:
        result, (round_,) = asked(server)
    assert roles(server) == speakers
    assert [(axiom.role, axiom.law) for axiom in spoken([round_])] == list(zip(speakers, laws, strict=True))
    for axiom in spoken([round_]):
        repairs = [each for each in round_.axioms if (each.parent, each.role) == (axiom.key, "repair")]
        assert axiom.objective or repairs[0].objective
    assert result.rates.violation_rate == pytest.approx(1 - 1 / len(laws))
    assert round_.cost.tokens == 920 * len(laws)


def test_a_law_that_cannot_be_run_is_not_credited_with_a_repair():
    with scripted_model(proposes("u = depth")) as server:
        result, (round_,) = asked(server, ablation="no-consensus")
    (given,) = spoken([round_])
    assert (given.verdict.status, result.rates.violation_rate) == ("rejected", 1)
    assert not [axiom for axiom in round_.axioms if axiom.parent == given.key]


def test_each_role_may_have_its_own_model_and_the_result_names_the_one_that_answered():
    with scripted_model(says(BOLD, model="small.gguf"), proposes(GOOD)) as server:
        model = settings(server, model_guardian="careful")
        result, _ = evolved(tank(), model=model, proposer="llm", proposals=1, rounds=1)
    assert [request["model"] for request in server.requests] == ["gpt-6.1-sol", "careful"]
    assert result.models == {"radical": "small.gguf", "guardian": "careful"}


def test_a_law_is_put_inside_the_domains_guard_with_no_further_call():
    wall = load_domain(str(ROOT / "tests/unit/verify/loops/wall.axiom"))
    with scripted_model(proposes("a = 0.123")) as server:
        _, rounds = asked(server, wall, seeds=4, effort=0.01)
    (given,) = spoken(rounds)
    assert (roles(server), given.verdict.status) == (["radical"], "proved")
    assert given.size < 10 < len(given.law.split())


def test_the_papers_loop_hears_everyone_and_repairs_through_the_model_first():
    with scripted_model(*[proposes(BOLD)] * 3, proposes(GOOD, "Saturate it.")) as server:
        result, (round_,) = asked(server, faithful=True)
    assert roles(server) == ["radical", "guardian", "consensus", "repair"]
    assert "Counter-example: level = " in prompt_of(server.requests[-1])
    (repair,) = (axiom for axiom in round_.axioms if axiom.role == "repair")
    assert (repair.law, repair.reason, repair.verdict.status) == (GOOD, "Saturate it.", "proved")
    assert (result.rates.violation_rate, result.rates.repair_rate) == (1, 1)
    assert len(server.requests) == calls_in(EvolutionOptions(proposer="llm", faithful=True), 1).most


def test_where_the_model_cannot_repair_the_prover_does():
    with scripted_model(proposes(BOLD), proposes("u = 0.7 * level")) as server:
        _, (round_,) = asked(server, **ALONE)
    repairs = [(axiom.proposer, axiom.verdict.status) for axiom in round_.axioms if axiom.role == "repair"]
    assert repairs == [("llm", "refuted"), (None, "proved")]


def test_an_unchanged_law_is_refused():
    with scripted_model(proposes("u = 1.0"), proposes(GOOD)) as server:
        assert one_question(server)[1].law == GOOD
    assert "the law is unchanged" in server.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("text", ["I would rather write a poem.", "Sorry", "u = 1"])
def test_a_streak_of_unusable_replies_fails_the_run_with_an_example(text):
    with scripted_model(says(text)) as server, pytest.raises(ModelError, match="in a row") as raised:
        asked(server, rounds=15, effort=0.01)
    assert f'"{text}"' in str(raised.value)
    assert 6 <= len(server.requests) <= 8


def test_a_usable_reply_ends_a_streak_and_a_resumed_run_asks_again():
    replies, junk = RepliesInMemory(), [says("")] * 4
    with scripted_model(*junk, proposes(GOOD), *junk) as server, pytest.raises(ModelError, match="6 replies"):
        asked(server, replies=replies, rounds=7, **ALONE)
    assert len(server.requests) == 11
    with scripted_model(proposes("u = min(level, 7)")) as server:
        assert len(asked(server, replies=replies, rounds=7, **ALONE)[1]) == 7
    assert len(server.requests) == 1


def test_a_model_that_stands_by_its_own_best_law_fails_nothing():
    with scripted_model(proposes(GOOD)) as server:
        result, _ = asked(server, rounds=5, **ALONE)
    assert (result.law, len(server.requests)) == (GOOD, 9)


def test_the_hybrid_asks_the_model_when_the_search_stalls():
    with scripted_model(proposes(GOOD)) as server:
        result, rounds = asked(server, proposer="hybrid", rounds=6, max_size=10)
    with_model = [round_.number for round_ in rounds if round_.cost.tokens]
    assert with_model
    assert (
        len(with_model)
        == len(server.requests)
        <= calls_in(EvolutionOptions(proposer="hybrid", proposals=1), 6).most
    )
    assert with_model[0] > 2
    before, stalled = (rounds[max(with_model[0] - back, 0)].objective.mean for back in (4, 2))
    assert stalled == pytest.approx(before, rel=0.01)
    assert "a search without a model found" in prompt_of(server.requests[0])
    axioms = {axiom.key: axiom for round_ in rounds for axiom in round_.axioms}
    assert {axiom.proposer for axiom in axioms.values() if axiom.role == "radical"} == {"search", "llm"}
    assert all(axioms[axiom.parent].objective for axiom in spoken(rounds))
    assert (result.proposer, result.models) == ("hybrid", {"radical": "gpt-6.1-sol"})


def test_at_its_cap_the_hybrid_goes_on_without_the_model():
    with scripted_model(proposes(GOOD)) as server:
        result, rounds = asked(server, proposer="hybrid", rounds=6, max_size=10, max_tokens=100)
    assert (len(rounds), server.requests) == (6, [])
    assert any("went on without it" in note for note in result.notes)


def test_the_papers_loop_is_no_hybrid():
    with pytest.raises(ValueError, match="cannot be hybrid"):
        EvolutionOptions(proposer="hybrid", faithful=True)


def test_proposals_are_asked_for_at_once():
    together = threading.Barrier(3, timeout=60)

    def when_all_have_asked(request):
        together.wait()
        return proposes(BOLD if role_of(request) == "radical" else GOOD)

    with scripted_model(when_all_have_asked) as server:
        asked(server, proposals=3)
    assert roles(server) == ["radical"] * 3 + ["guardian"] * 3


def test_a_dead_model_can_be_resumed_and_a_stored_run_replays_without_one():
    replies = RepliesInMemory()
    with scripted_model(proposes(GOOD), proposes(BOLD), fails(500)) as server, pytest.raises(ModelError):
        asked(server, replies=replies, rounds=2)
    with scripted_model(proposes("u = min(level, 7)")) as server:
        resumed, _ = asked(server, replies=replies, rounds=2)
    assert roles(server) == ["guardian"]
    replayed, _ = evolved(tank(), replies=replies, proposer="llm", proposals=1)
    assert (replayed.law, replayed.objective, replayed.models) == (
        resumed.law,
        resumed.objective,
        resumed.models,
    )


def test_the_first_releases_replies_replay_though_it_asked_for_no_repair():
    replies = RepliesInMemory()
    for role in ("radical", "guardian", "consensus"):
        replies.put(f"1/0/{role}/1", {"model": "gpt-4o", "role": role, "text": BOLD, "tokens": 9, "usd": 0.1})
    result, (round_,) = evolved(tank(), replies=replies, proposer="llm", faithful=True, rounds=1)
    assert [axiom.role for axiom in round_.axioms] == ["start", "radical", "guardian", "consensus", "repair"]
    assert any("An earlier version" in note for note in result.notes)


def test_a_run_can_be_stopped_while_the_model_hangs():
    class Cancelled(InProcess):
        def checkpoint(self):
            raise InterruptedError

    with scripted_model(HANG) as server, pytest.raises(InterruptedError):
        asked(server, runner=Cancelled())


def test_a_model_can_be_asked_from_inside_an_event_loop():
    async def as_in_a_notebook(server):
        return one_question(server)

    with scripted_model(proposes(GOOD)) as server:
        assert asyncio.run(as_in_a_notebook(server))[1].law == GOOD
