"""The first release's evolutions open whole, an unfinished one goes on, and its manual's names import.

That release wrote the fixtures: a database after one finished run and one that Ctrl-C ended in its third
round, and what `autoaxiom show --json` printed for each.
"""

import json
import sqlite3
from contextlib import closing
from importlib import import_module

import pytest

from tests.support.commands import ROOT, command

FIXTURES = ROOT / "tests/fixtures/release_1"
SHOWN = json.loads((FIXTURES / "experiments.json").read_text(encoding="utf-8"))
FINISHED, UNFINISHED = sorted(SHOWN, key=lambda id_: SHOWN[id_]["result"] is None)


@pytest.fixture(autouse=True)
def released_home(tmp_path, monkeypatch):
    with closing(sqlite3.connect(tmp_path / "autoaxiom.db")) as database:
        database.executescript((FIXTURES / "experiments.sql").read_text(encoding="utf-8"))
    monkeypatch.setenv("AUTOAXIOM_HOME", str(tmp_path))
    monkeypatch.setenv("AUTOAXIOM_WORKERS", "1")


def test_a_finished_evolution_is_shown_and_exported_as_it_was():
    result = SHOWN[FINISHED]["result"]
    assert command("show", FINISHED, "--json").json()["result"] == result
    assert result["law"] in command("show", FINISHED).out
    assert result["law"] in command("export", FINISHED, "--to", "c").out


def test_an_unfinished_evolution_goes_on_from_its_laws_with_a_note():
    before = command("show", UNFINISHED, "--rounds", "--json").json()["rounds"]
    result = command("resume", UNFINISHED, "--json").json()["result"]
    rounds = command("show", UNFINISHED, "--rounds", "--json").json()["rounds"]
    assert (len(before), len(rounds), rounds[:2]) == (2, 5, before)
    assert rounds[2]["objective"]["mean"] <= before[-1]["objective"]["mean"]
    assert result["verdict"] == "proved"
    assert "An earlier version of AutoAxiom ran this evolution up to round 2" in result["notes"][0]


@pytest.mark.parametrize(
    ("module", "names"),
    [
        ("autoaxiom", "AutoAxiomError InputError Loop Plant SymbolicRegressor generator"),
        ("autoaxiom.errors", "InputError"),
        ("autoaxiom.domains", "parse_source"),
        ("autoaxiom.domains.molecular.gallery", "main"),
        ("autoaxiom.domains.softrobot.environment", "__name__"),
        ("autoaxiom.simulate.simulator", "Simulator"),
        ("autoaxiom.simulate.stepping", "tick"),
        ("autoaxiom.simulate.streams", "keys uniform normal exponential poisson"),
        ("autoaxiom_api.client", "Client"),
        ("autoaxiom_api.errors", "QueueFullError UnavailableError"),
    ],
)
def test_the_names_that_its_manual_taught_still_import(module, names):
    assert [name for name in names.split() if not hasattr(import_module(module), name)] == []
