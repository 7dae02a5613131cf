"""What the agents are told."""

import re

import pytest

from autoaxiom.domains import parse_source
from autoaxiom.evolve.proposers.llm.manual import OPERATOR_MEANINGS
from autoaxiom.evolve.proposers.llm.messages import estimate_tokens
from autoaxiom.evolve.proposers.search.mutations import PAPER_OPERATORS
from autoaxiom.language.forms import FORMS
from autoaxiom.language.operators import CONSTANTS, FUNCTIONS
from tests.support.asking import GOOD, asked, settings
from tests.support.evolving import evolved, tank
from tests.support.scripted_model import prompt_of, proposes, scripted_model

BATH = """
domain bath "keep a bath full"
param leak = 0.1 in 0.05..0.2 "lost in a step"
state level = 0 in -100..100
control tap in 0..1
tap = if(level < 5, 1, 0)
next level = level + tap - leak * level / 2
always(level <= 9)
simulate 40 steps of 0.5
metric miss = average(abs(level - 5))
minimize miss
"""


@pytest.fixture(scope="module")
def prompts():
    """The radical's and the guardian's in the first round, and the radical's in the second."""
    laws = "tap = 0.9", "tap = clamp(5.3 - level, 0, 1)", "tap = clamp(6 - level, 0, 1)"
    with scripted_model(*map(proposes, laws)) as server:
        asked(server, parse_source(BATH, "bath.axiom"), rounds=2)
    assert len({request["messages"][0]["content"] for request in server.requests}) == 1, "it is to be cached"
    return [prompt_of(request) for request in server.requests]


def test_the_whole_language_is_told(prompts):
    names = {*FUNCTIONS, *CONSTANTS, *(name for name, form in FORMS.items() if form.about), *PAPER_OPERATORS}
    assert names <= set(re.findall(r"\w+", prompts[0]))
    assert set(OPERATOR_MEANINGS) == set(PAPER_OPERATORS)
    for phrase in (
        "state i = 0; next i",
        "local",
        "counts each number, name and operator",
        "tuner",
        '"reason"',
    ):
        assert phrase in prompts[0]


def test_the_domain_is_told(prompts):
    for phrase in (
        "dt: the step, 0.5",
        "from 0 to 20 in a run of 40 steps",
        "leak: a param of 0.1, truly anything in 0.05..0.2, lost in a step",
        "always level <= 9",
        "next level = ",
    ):
        assert phrase in prompts[0]


def test_the_cost_is_placed_in_the_run(prompts):
    first, *later = map(float, re.search("what miss is made of: (.*)", prompts[0])[1].split(", "))
    assert len(later) == 3
    assert first > 3 * max(later)
    assert "tap is at its limit of 1 in " in prompts[0]


def test_the_guardian_and_the_history_have_the_crossing_run(prompts):
    for prompt in prompts[1:]:
        levels = re.search(r"The crossing run, from .*?: level = ([\d., ]+\d)", prompt)[1].split(", ")
        assert float(levels[0]) == 0 < 9 < float(levels[-1])


def test_the_history_has_the_models_own_law_and_only_its_own_faults(prompts):
    refuted, proved = (
        re.search(f"you gave {re.escape(law)}.*", prompts[2])[0] for law in ("tap = 0.9", "tap = clamp(5.3")
    )
    assert "trouble: refuted" in refuted
    assert re.search(r"after [a-z ]*repair[a-z ]* it was tap = .*scores", refuted)
    assert re.search(r"\(scores [\d.]+\) \| after (repair and )?tuning( and repair)? it was tap = ", proved)
    assert "trouble" not in proved
    assert prompts[2].count("you gave") == 2


def test_the_papers_prompts_promise_no_tuning_and_its_ablation_has_no_history():
    with scripted_model(proposes(GOOD)) as server:
        asked(server, faithful=True, ablation="no-iteration", rounds=2)
    radical, guardian, consensus, later, *_ = map(prompt_of, server.requests)
    assert "tuner" not in radical
    assert "Build coefficients from the params" in radical
    assert "hysteresis" in guardian
    assert "The prover found it safe" in consensus
    assert "so far scores" in later
    assert GOOD not in later


def test_prompts_fit_the_context_and_a_schema_constrains_on_request():
    with scripted_model(proposes("u = 1 / (level - 4) + sqrt(level - 50)"), proposes(GOOD)) as server:
        model = settings(server, llm_context=1700, llm_constrained=True)
        evolved(tank(), model=model, proposer="llm", rounds=3, proposals=1)
    assert all(estimate_tokens(each["messages"]) + each["max_tokens"] <= 1700 for each in server.requests)
    properties = server.requests[0]["response_format"]["json_schema"]["schema"]["properties"]
    assert re.fullmatch(properties["law"]["pattern"], "u = 1 + 0.5 * level")
    assert re.fullmatch(properties["reason"]["pattern"], "It follows the level.")
