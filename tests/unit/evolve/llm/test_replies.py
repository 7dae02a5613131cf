"""Reading a law and its reason."""

import json

import pytest

from autoaxiom.errors import InputError
from autoaxiom.evolve.proposers.llm.client import Reply
from autoaxiom.evolve.proposers.llm.replies import read_reply
from autoaxiom.language.parser import parse_law
from tests.support.asking import GOOD, one_question
from tests.support.scripted_model import proposes, says, scripted_model

LAW = "u = min(level, 7)"
TREE = {"op": "min", "args": [{"ref": "level"}, {"node_type": "ValueNode", "val": 7}]}
DRAFT, FINAL = json.dumps({"law": "u = 9"}), json.dumps({"law": LAW})


def read(text):
    return read_reply(Reply(model="m", text=text), parse_law("u = 1"), ["u"])


@pytest.mark.parametrize(
    "text",
    [
        LAW,
        "min(level, 7)",
        f"`{LAW}`",
        f"```{LAW}```",
        "```\nmin(level, 7)\n```",
        "u = min(level,\n    7)",
        f"Here is my law:\n{LAW}\nIt saturates.",
        f"Sure!\n```json\n{FINAL}\n```\nIt saturates.",
        f"<think>maybe {DRAFT}</think>{FINAL}",
        f"perhaps u = 9</think>\n{LAW}",
        json.dumps({"u": "min(level, 7)", "reason": "It saturates."}),
        json.dumps({"law": [LAW]}),
        json.dumps(TREE),
        json.dumps({"draft_leaf": {"type": "assign", "lhs": "u", "rhs": TREE}}),
        f"The old law was\n```\nu = 9\n```\nand mine is\n{FINAL}",
        f"A draft: {DRAFT}\nOn reflection:\n{FINAL}",
        f"```json\n{DRAFT}\n```\nBetter:\n```json\n{FINAL}\n```",
        f'{{"law": "u = 9" oops\nNo, rather {FINAL}',
        f'{FINAL}\nI assumed {{"level": 3}}.',
        f"{FINAL}\nIt replaces\n```\nu = 9\n```",
        f"{DRAFT}\n**Final answer:** {LAW}",
        f"Draft: u = 9\nFinal: {LAW}",
        f"u = 9\nThat is too high, so:\n{LAW}",
        f"```\nu = 9\n```\n```\n{LAW}\n```",
        json.dumps({"draft_leaf": "u = 9", "final_leaf": LAW}),
        json.dumps({"draft": {"law": "u = 9"}, "final": {"law": LAW}}),
    ],
)
def test_the_final_law_is_read_however_it_is_wrapped(text):
    assert read(text).law == parse_law(LAW)


@pytest.mark.parametrize("wrapped", ["{}", "law {{\n{}\n}}", "So:\n```axiom\n{}\n```"])
def test_a_law_with_memory_is_read_whole(wrapped):
    law = "state m = 5 in 0..10\n\n# the filter\nnext m = 0.9 * m + 0.1 * level\nu = m"
    assert read(wrapped.format(law)).law == parse_law(law)


def test_a_draft_does_not_pass_for_a_broken_answer():
    with pytest.raises(InputError, match="JSON is broken"):
        read(f"{DRAFT}\nFinal: {FINAL[:-4]}")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (json.dumps({"reason": "It\n saturates.", "law": LAW}), "It saturates."),
        (f"It saturates.\n{LAW}", "It saturates."),
        (json.dumps({"reason": "\ud800" + "x" * 900, "law": LAW}), "?" + "x" * 596 + "..."),
        (json.dumps({"reason": 7, "law": LAW}), None),
        (LAW, None),
    ],
)
def test_the_reason_is_one_short_line(text, reason):
    assert read(text).reason == reason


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
