import json
import pickle
import random

import pytest

from autoaxiom.errors import SourceError
from autoaxiom.language.ir import walk
from autoaxiom.language.jsonform.nodes import node_from_json, write_node
from autoaxiom.language.jsonform.write import domain_json, vocabulary_json
from autoaxiom.language.parser import parse_expr
from autoaxiom.language.pointer import pointer
from tests.support.expressions import random_expr
from tests.support.sources import EVERYTHING, contents, example, load

LONG = {
    "node_type": "OperatorNode",
    "op": "*",
    "args": [
        {"node_type": "ReferenceNode", "ref": "base", "meta": {"role": "param"}},
        {
            "node_type": "FunctionNode",
            "op": "exp",
            "args": [{"node_type": "ValueNode", "val": 0.5, "type": "real"}],
        },
    ],
    "metadata": {"critical": True},
}
DOCUMENT = {
    "params": [{"name": "base", "default": 2, "bounds": [1, 3]}],
    "symbols": [
        {"name": "flow", "type": "real", "role": "control", "unit": "m^2/s"},
        {"name": "valve", "role": "control", "rhs": {"op": "tanh", "args": [{"ref": "base"}]}},
    ],
    "rules": [
        {"node_type": "Assignment", "lhs": "flow", "rhs": LONG, "provenance": {"agent": "radical"}},
        {"type": "guarded", "when": "base > 2", "rule": {"type": "assign", "lhs": "flow", "rhs": 0}},
    ],
    "meta": {"author": "a test"},
}
VOCABULARY = {
    "domain": "pump",
    "symbols": {
        "valve": {"type": "real", "unit": "1", "role": "control", "desc": "opening"},
        "inflow": {"type": "real", "unit": "1/s", "role": "rate", "desc": "arrivals"},
    },
    "operators": ["tanh", "exp"],
    "constraints": {"open": "0 <= valve <= 1"},
}


@pytest.mark.parametrize(
    "make", [lambda: example("kiln"), lambda: example("autoscaler"), lambda: load(EVERYTHING)]
)
def test_writing_then_reading_gives_the_same_domain(make):
    domain = make()
    text = domain_json(domain)
    assert json.loads(text).keys() >= {
        "params",
        "symbols",
        "rules",
        "stochastic",
        "temporal",
        "fixpoints",
        "boundary",
    }
    assert contents(load(text)) == contents(domain)
    assert domain_json(load(text)) == text


def test_both_spellings_are_read_and_their_notes_are_kept():
    domain = pickle.loads(pickle.dumps(load(json.dumps(DOCUMENT))))
    assert domain.law.rules == {
        "flow": parse_expr("if(base > 2, 0, base * exp(0.5))"),
        "valve": parse_expr("tanh(base)"),
    }
    written = json.loads(domain_json(domain))
    assert written["rules"][0] == {"type": "assign", **DOCUMENT["rules"][0]}
    assert written["rules"][1]["type"] == "guarded"
    assert written["meta"] == DOCUMENT["meta"]


def test_a_vocabulary_file_describes_symbols_and_adds_red_lines():
    files = {"pump.json": json.dumps(VOCABULARY).encode()}
    domain = load(json.dumps(DOCUMENT | {"vocabulary": "pump.json"}), resolve_series=files.get)
    assert (domain.symbols["valve"].about, domain.symbols["inflow"].role) == ("opening", "aux")
    assert domain.always == (parse_expr("0 <= valve and valve <= 1"),)
    assert json.loads(vocabulary_json(domain)) == VOCABULARY
    assert contents(load(domain_json(domain))) == contents(domain)


def test_a_written_vocabulary_is_a_domain_of_its_own():
    kiln = example("kiln")
    alone = load(vocabulary_json(kiln))
    assert (alone.name, alone.symbols, alone.always) == (kiln.name, kiln.symbols, kiln.always)


def test_decoded_json_is_read_as_a_node():
    assert node_from_json(LONG, "reply") == parse_expr("base * exp(0.5)")
    with pytest.raises(SourceError, match="no 'args'"):
        node_from_json({"op": "+"}, "reply")


def test_a_pointer_leads_to_its_node():
    expr = random_expr(random.Random(4), size=30)
    for path, node in walk(expr):
        found = {"u": write_node(expr)}
        for step in pointer("u", path).split("/")[1:]:
            found = found[int(step) if isinstance(found, list) else step]
        assert found == write_node(node)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('{"symbols": [],\n "temporals": []}', 1, "did you mean 'temporal'?"),
        ('{"symbols": [\n{"name": "u", "role": "control", "bound": [0, 1]}]}', 2, "did you mean 'bounds'?"),
        ('{"symbols": [\n\n{"name": "u v", "role": "control"}]}', 3, "not a name"),
        ('{"symbols": [{"name": "y", "role": "aux", "rhs":\n{"ref": "z"}}]}', 2, "unknown symbol 'z'"),
        ('{"rules": [], "rules": []}', 1, "twice"),
        ('{"params": [{"name": "a", "default": NaN}]}', 1, "finite"),
        ('{"params":\n[,]}', 2, "not valid JSON"),
        ('{"rules": ' + "[" * 5000, 1, "nested"),
    ],
    ids=range(8),
)
def test_a_mistake_names_its_line(text, line, words):
    with pytest.raises(SourceError) as caught:
        load(text)
    assert caught.value.line == line
    assert words in str(caught.value)
