"""The tutorial, command by command, with a smaller search."""

import inspect
import runpy
import shutil

from tests.support.commands import ROOT, TINY, command, program
from tests.support.manual import blocks, command_lines

TUTORIAL = ROOT / "docs" / "tutorial.md"


def test_it_leads_from_a_rule_to_an_exported_law(tmp_path, monkeypatch):
    (source,) = blocks(TUTORIAL, "axiom")
    assert source == (ROOT / "examples" / "tower.axiom").read_text()
    (tmp_path / "tower.axiom").write_text(source)
    monkeypatch.chdir(tmp_path)
    printed, id_ = "", None
    for _, *words in command_lines(TUTORIAL):
        words = [id_ if word == "ID" else word for word in words]
        if words[0] == "run":
            experiment = program(*words, *TINY, "--json", environment={"AUTOAXIOM_WORKERS": "1"}).json()
            id_ = experiment["id"]
            assert experiment["result"]["improved"] and experiment["result"]["verdict"] == "proved"
        elif ">" in words:
            (tmp_path / words[-1]).write_text(command(*words[:-2]).text())
        else:
            printed += command(*words).text(status=int(words[0] == "verify" and "--law" in words))
    for output in blocks(TUTORIAL, "output"):
        assert " ".join(output.split()) in " ".join(printed.split())
    law = runpy.run_path("pump.py")["tower_law"]
    # Any proved law acts so at the red lines, but a short search need not find one that reads the tariff.
    clock = {"t": 0} if "t" in inspect.signature(law).parameters else {}
    assert 0.7 < law(level=1, **clock) <= 1 and law(level=6, **clock) <= 0.1


def test_a_log_leads_to_a_law_in_c(tmp_path, monkeypatch):
    page = ROOT / "docs" / "identify.md"
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "incubator.axiom").write_text(blocks(page, "text")[1])
    identify, predict, run, export = (words[1:] for words in command_lines(page))
    assert command(*identify, "--effort", 0.05, "--json").json()["rmse"]["temp"] < 0.5
    assert command(*predict[:-2]).text().count("\n") == 597
    experiment = program(*run, *TINY, "--json", environment={"AUTOAXIOM_WORKERS": "1"}).json()
    result = experiment["result"]
    assert (
        result["improved"]
        and result["verdict"] == "proved"
        and "about this model" in " ".join(result["notes"])
    )
    assert "heater" in command(export[0], experiment["id"], *export[2:-2]).text()
