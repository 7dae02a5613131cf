"""What `reproduce` says before it has run anything."""

import pytest

from autoaxiom_api.reproduce.sections import SECTIONS
from tests.support.commands import command


@pytest.fixture(autouse=True)
def nothing_stored_and_no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOAXIOM_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AUTOAXIOM_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)


def test_every_section_says_why_it_was_not_run():
    tables = {table["key"]: table for table in command("reproduce", "--stored", "--json").json()["tables"]}
    numbers = {key.split()[1].rstrip(",") for key in tables}
    assert numbers == {name for section in SECTIONS for name in section.names}
    del tables["Table 14"]  # from the training log, which ships
    cells = [cell for table in tables.values() for cell in table["cells"]]
    assert not any(cell["ours"] for cell in cells)
    assert all(cell["why"] if cell["verdict"] else cell["column"].endswith("(quoted)") for cell in cells)
    assert "AUTOAXIOM_DATA has no falling-balls" in tables["Table S11"]["cells"][0]["why"]
    assert "LLM results are not reproduced" in tables["Table 1"]["notes"][0]


def test_a_report_lists_what_it_leaves_out(tmp_path):
    left_out = command("reproduce", "--stored", "--json").json()["left_out"]
    unstored = {name for name, why in left_out.items() if "not stored" in why}
    assert unstored == {"Figure 3", "Figure S2", "Figure S3", "Figure S4", "Figure S5"}
    page = (tmp_path / "reproduction" / "report.html").read_text()
    assert all(
        text in page for text in ("Figures 1, 2 and 4: they", "<h3>Figure 5: ", "The critic&#39;s loss")
    )
    left_out = command("reproduce", "--stored", "--json", "--only", "S6").json()["left_out"]
    assert [name for name in left_out if name.startswith("Sections 1, 2, 5")]
    assert "Figures 1, 2 and 4" not in left_out


def test_the_papers_loop_stands_apart_from_ours():
    (table, _) = command("reproduce", "--stored", "--json", "--only", "5", "--proposer", "llm").json()[
        "tables"
    ]
    owners = {cell["column"]: cell["own"] for cell in table["cells"] if cell["row"] == "SRA"}
    assert (owners["paper's loop"], owners["paper"], owners["ours"]) == (False, False, True)


def test_an_estimate_runs_nothing_and_follows_the_protocol():
    def estimate(*options):
        return command("reproduce", "--estimate", "--json", "--only", *options).json()

    assert estimate("S6")["core_seconds"] == 10 * estimate("S6", "--runs", 10)["core_seconds"]
    assert estimate("1,5")["experiments"] == estimate("1")["experiments"] == 12
    assert command("list", "--json").json()["items"] == []


def test_a_model_is_priced_first_and_without_a_key():
    assert "needs OPENAI_API_KEY" in command("reproduce", "--only", "5", "--proposer", "llm").err
    outlook = command("reproduce", "--estimate", "--json", "--only", "5", "--proposer", "llm").json()
    assert (outlook["model_calls"], outlook["cap_usd"]) == (2 * 15 * 3 * 3 + 15 * 4, 15)
    assert outlook["usd"] == pytest.approx(330 * (2000 * 2.0 + 1000 * 10) / 1e6)


def test_an_unknown_section_is_refused_with_the_choices():
    assert "choose from 1, autoaxiom, 2" in command("reproduce", "--only", "S99").refusal()
