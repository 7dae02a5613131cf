"""What real endpoints answer, and what a call costs."""

import os
import sys

import pytest
from openai.types.shared import ChatModel

from autoaxiom.errors import InputError, ModelError
from autoaxiom.evolve.proposers.llm.prices import PRICES, Prices
from autoaxiom.evolve.proposers.llm.settings import DEFAULT_MODEL, ModelSettings
from autoaxiom.evolve.runner import RepliesInMemory
from tests.support.asking import GOOD, KEY, asked, one_question, settings
from tests.support.evolving import evolved, tank
from tests.support.scripted_model import HANG, Answer, fails, prompt_of, proposes, says, scripted_model
from tests.support.tls import self_signed

EXHAUSTED = fails(400, "Could not finish the message because max_tokens or model output limit was reached.")


def paid_for(answer, **more):
    """The first reply as it was stored, and the result's notes."""
    replies = RepliesInMemory()
    with scripted_model(answer, proposes(GOOD)) as server:
        result, axiom = one_question(server, replies=replies, **more)
    assert axiom.law == GOOD
    return replies.get("1/0/radical/1"), " ".join(result.notes)


def test_the_priced_models_are_on_the_sdks_list():
    assert DEFAULT_MODEL in PRICES.keys() <= set(ChatModel.__args__)


@pytest.mark.parametrize(
    ("usage", "tokens", "millionths"),
    [
        ({"completion_tokens": 20, "total_tokens": 1020}, 1020, 1000 * 2 + 20 * 10),
        ({"completion_tokens": 20, "total_tokens": 4000}, 4000, 1000 * 2 + 3000 * 10),
        ({"completion_tokens": None, "total_tokens": 1020}, 1020, 1000 * 2 + 20 * 10),
        (
            {
                "completion_tokens": 20,
                "prompt_tokens_details": {"cached_tokens": 300, "cache_write_tokens": 600},
            },
            1020,
            100 * 2 + 300 * 0.1 + 600 * 2.5 + 20 * 10,
        ),
    ],
)
def test_reasoning_and_the_cache_are_counted(usage, tokens, millionths):
    reply, _ = paid_for(says(GOOD, usage={"prompt_tokens": 1000, **usage}))
    assert (reply["tokens"], reply["usd"]) == (tokens, pytest.approx(millionths / 1e6))


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": None, "completion_tokens": "many"}])
def test_a_reply_without_usage_is_kept_and_estimated(usage):
    reply, notes = paid_for(says(GOOD, usage=usage))
    assert (reply["text"], reply["tokens"] > 500, "estimates" in notes) == (GOOD, True, True)


def test_content_may_be_a_list_of_parts():
    parts = [{"type": "thinking", "text": "u = 9"}, {"type": "text", "text": GOOD[:9]}, {"text": GOOD[9:]}]
    assert paid_for(says(parts))[0]["text"] == GOOD


@pytest.mark.parametrize(("share", "is_noted"), [(1, False), (0.5, True)])
def test_a_prompt_that_the_server_cut_gets_a_note(share, is_noted):
    _, notes = paid_for(lambda request: says(GOOD, usage=(int(share * len(prompt_of(request)) / 3.5), 9)))
    assert ("only part of a prompt" in notes) == is_noted


@pytest.mark.parametrize("answer", [says("u = lev", finish="length", usage=(900, 8192)), EXHAUSTED])
def test_a_reply_that_was_cut_off_is_paid_for_and_gets_more_room_from_then_on(answer):
    with scripted_model(answer, proposes(GOOD), proposes("u = min(level, 7)")) as server:
        _, rounds = asked(server, rounds=2)
    assert [request["max_tokens"] for request in server.requests] == [8192, 16384, 16384]
    assert rounds[0].cost.tokens > 8192 + 920


def test_more_room_than_the_model_has_is_given_up():
    too_large = fails(400, "max_tokens is too large: 16384", param="max_tokens")
    with scripted_model(says("", finish="length"), too_large, proposes(GOOD)) as server:
        assert one_question(server)[1].law == GOOD
    assert [request["max_tokens"] for request in server.requests] == [8192, 16384, 8192]


def test_refused_parameters_are_left_out_aloud_and_once():
    def picky(request):
        refused = next((n for n in ("max_tokens", "temperature", "reasoning_effort") if n in request), None)
        return fails(400, "Unsupported parameter", param=refused) if refused else proposes(GOOD)

    with scripted_model(picky) as server:
        model = settings(server, llm_reasoning_effort="high")
        result, _ = evolved(tank(), model=model, proposer="llm", proposals=1)
    assert (server.requests[0]["temperature"], server.requests[0]["reasoning_effort"]) == (0.9, "high")
    assert [set(each) for each in server.requests[3:]] == [{"model", "messages", "max_completion_tokens"}] * 2
    assert all(what in " ".join(result.notes) for what in ("a temperature", "the reasoning effort"))


@pytest.mark.parametrize("trouble", [fails(429), fails(500), HANG, Answer({"error": {"message": "busy"}})])
def test_passing_trouble_is_retried(trouble):
    with scripted_model(trouble, proposes(GOOD)) as server:
        assert one_question(server, llm_timeout=3)[1].law == GOOD
    assert len(server.requests) >= 2


@pytest.mark.parametrize(
    ("answer", "message", "calls"),
    [
        (fails(401, f"Incorrect API key: {KEY}"), "refused the key", 1),
        (
            fails(403, f"{KEY} has no access"),
            "denied access to the model gpt-6.1-sol: check AUTOAXIOM_MODEL",
            1,
        ),
        (fails(429, code="insufficient_quota"), "no quota", 1),
        (fails(429, type="insufficient_quota", code=None), "no quota", 1),
        (
            fails(429, type="insufficient_quota", code="credit_balance_exhausted"),
            "credit_balance_exhausted",
            1,
        ),
        (fails(404, f"no such model for {KEY}"), "no such model", 1),
        (fails(500), "failed 3 times", 3),
    ],
)
def test_lasting_trouble_fails_the_run_and_never_quotes_the_key(answer, message, calls):
    with scripted_model(answer) as server, pytest.raises(ModelError, match=message) as raised:
        one_question(server, llm_attempts=3)
    assert len(server.requests) == calls
    assert KEY not in str(raised.value)


def test_an_untrusted_certificate_is_named_and_can_be_trusted(tmp_path, monkeypatch):
    tls, certificate = self_signed(tmp_path)
    with scripted_model(proposes(GOOD), tls=tls) as server:
        with pytest.raises(ModelError, match=r"certificate is not trusted \(self.signed.*SSL_CERT_FILE"):
            one_question(server)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert one_question(server)[1].law == GOOD


def test_a_socks_proxy_is_named(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setitem(sys.modules, "socksio", None)
    with scripted_model(proposes(GOOD)) as server:
        monkeypatch.setenv("ALL_PROXY", f"socks5://me:hunter2@127.0.0.1:{server.server_port}")
        with pytest.raises(ModelError, match="ALL_PROXY names a SOCKS proxy") as raised:
            one_question(server)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("OPENAI_API_KEY", "", "needs OPENAI_API_KEY"),
        ("OPENAI_API_KEY", f"{KEY}\n", "OPENAI_API_KEY: the key holds a newline"),
        ("OPENAI_API_KEY", f"{KEY}\u200b", "OPENAI_API_KEY: the key holds a space or a character"),
        ("AUTOAXIOM_LLM_CONTEXT", "12", "AUTOAXIOM_LLM_CONTEXT"),
        ("AUTOAXIOM_LLM_REASONING_EFFORT", "some", "AUTOAXIOM_LLM_REASONING_EFFORT"),
    ],
)
def test_settings_name_what_is_wrong(monkeypatch, name, value, message):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message) as raised:
        ModelSettings.from_environment()
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("model", "given", "prices"),
    [
        ("local", {}, None),
        ("local", {"price_input": 4}, None),
        ("local", {"price_input": 4, "price_output": 8}, Prices(4, 4, 5, 8)),
        ("gpt-6-astra", {"price_cached": 2}, Prices(10, 2, 12.5, 50)),
        ("gpt-6-astra", {"price_input": 0, "price_output": 0}, Prices(0, 0, 0, 0)),
    ],
)
def test_prices_are_listed_or_set_and_never_guessed(model, given, prices):
    assert ModelSettings(**given).prices(model) == prices


@pytest.mark.parametrize(
    ("model", "cap"),
    [
        ("local", {"max_tokens": 16_000}),
        ("gpt-6-luna", {"max_usd": 0.002}),
        ("gpt-6-astra", {"max_usd": 0.2}),
    ],
)
def test_the_cap_is_never_passed(model, cap):
    def at_its_dearest(request):
        size = len(prompt_of(request))
        usage = {"prompt_tokens": size, "completion_tokens": request["max_tokens"]}
        return says(GOOD, usage=usage | {"prompt_tokens_details": {"cache_write_tokens": size}})

    with scripted_model(at_its_dearest) as server:
        capped = settings(server, model=model, llm_reply_tokens=100)
        result, rounds = evolved(tank(), model=capped, proposer="llm", proposals=2, rounds=10, **cap)
    tokens, usd = (sum(getattr(round_.cost, name) for round_ in rounds) for name in ("tokens", "usd"))
    assert 0.6 < max(tokens / cap.get("max_tokens", 1e9), usd / cap.get("max_usd", 5)) <= 1
    assert any("The cap" in note for note in result.notes)
    assert (usd == 0) == any("prices of local are not known" in note for note in result.notes)


def test_a_call_that_timed_out_is_held_against_the_cap_in_later_rounds():
    with scripted_model(HANG, says(GOOD, usage=(4000, 8000))) as server:
        options = {"proposer": "llm", "proposals": 1, "max_tokens": 30_000}
        result, _ = evolved(tank(), model=settings(server, llm_timeout=3), **options)
    assert len(server.requests) == 2
    assert any("ended the run in round 2" in note for note in result.notes)


def test_no_call_is_made_under_a_cap_that_cannot_be_kept():
    with scripted_model(proposes(GOOD)) as server:
        with pytest.raises(ModelError, match="one call"):
            asked(server, max_tokens=100)
        with pytest.raises(InputError, match=r"prices of careful are not known.*AUTOAXIOM_PRICE_INPUT"):
            evolved(tank(), model=settings(server, model_guardian="careful"), proposer="llm", max_usd=2)
    assert server.requests == []
