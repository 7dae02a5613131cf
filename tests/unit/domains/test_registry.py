import pickle

import pytest

from autoaxiom.domains import builtin_names, load_domain, parse_source, simulator_for, source_of
from autoaxiom.errors import InputError
from autoaxiom.language.check import check_law
from tests.support.simulation import from_text, run

TINY = "control u\nu = 1\nsimulate 2 steps of 1\n"


def test_the_papers_eight_domains_are_built_in():
    eight = {"queueing", "triage", "software", "heat", "allocation", "composition", "softrobot", "molecular"}
    assert {name.removesuffix("-priced") for name in builtin_names()} == eight


@pytest.mark.parametrize("name", builtin_names())
def test_a_built_in_domain_is_whole_and_travels(name):
    domain = pickle.loads(pickle.dumps(load_domain(name)))
    assert domain.name == parse_source(source_of(name), "copy.axiom").name == name
    assert domain.about and domain.objective and "paper" in domain.baselines
    assert check_law(domain, domain.law) == check_law(domain, domain.baselines["paper"], baseline=True) == []


def test_a_file_may_have_a_byte_order_mark_and_a_series_beside_it(tmp_path):
    (tmp_path / "log.csv").write_text("n\n1\n1\n1\n1\n")
    text = f'domain mine\n{TINY}series n = "log.csv" column "n"\nmetric m = total(n)'
    (tmp_path / "mine.axiom").write_text(text, encoding="utf-8-sig")
    assert run(str(tmp_path / "mine.axiom")).metrics["m"][0] == 2
    (tmp_path / "log.csv").unlink()
    with pytest.raises(InputError, match=r"log\.csv"):
        load_domain(tmp_path / "mine.axiom")


def test_what_cannot_be_loaded_says_why(tmp_path):
    (tmp_path / "wide.axiom").write_text("domain mine", encoding="utf-16")
    cases = {"queuing": "did you mean 'queueing'", tmp_path / "wide.axiom": "UTF-8", tmp_path: "cannot read"}
    for name, message in cases.items():
        with pytest.raises(InputError, match=message):
            load_domain(name)


@pytest.mark.parametrize(
    ("text", "engine", "message"),
    [
        (TINY, "simpy", "no SimPy model"),
        (TINY, "fast", "no engine 'fast'"),
        (TINY + "plant os", "compiled", "'os' is not installed"),
        ("use nowhere", "compiled", "nowhere"),
    ],
)
def test_engines_and_plants_are_only_those_on_offer(text, engine, message):
    with pytest.raises(InputError, match=message):
        simulator_for(from_text(text), engine)
