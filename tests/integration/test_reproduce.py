"""`reproduce` on a few sections, through the controller and Ray."""

import csv
import json

import pytest

from tests.support.commands import command, program

OPTIONS = ("reproduce", "--quick", "--only", "9,10,S6")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reproduction")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUTOAXIOM_HOME", str(folder / "home"))
        patch.setenv("AUTOAXIOM_WORKERS", "1")
        answer = program(*OPTIONS, "-o", folder)
        assert "report.html" in answer.text() and "To run:" in answer.err
        yield folder


def tables(folder):
    return {table["key"]: table for table in json.loads((folder / "report.json").read_text())["tables"]}


def test_each_figure_is_that_of_the_experiment_which_it_names(folder):
    cells = {(cell["row"], cell["column"]): cell for cell in tables(folder)["Table 9, priced"]["cells"]}
    ours = cells["objective", "ours"]
    result = command("show", *ours["sources"], "--json").json()["result"]
    assert ours["ours"]["value"] == result["objective"]["mean"]
    assert ours["ours"]["high"] == pytest.approx(result["objective"]["mean"] + result["objective"]["ci95"])


def test_everything_ran_and_is_marked_as_quick(folder):
    for table in tables(folder).values():
        assert table["quick"]
        assert all(cell["verdict"] != "not run" for cell in table["cells"])
        assert all(cell["verdict"] for cell in table["cells"] if cell["ours"] and cell["published"])
    assert (folder / "report.html").read_text().count("Quick: fewer runs") == len(tables(folder))


def test_the_csv_holds_the_same_cells(folder):
    rows = list(csv.DictReader((folder / "report.csv").read_text().splitlines()))
    cells = [cell for table in tables(folder).values() for cell in table["cells"]]
    assert [row["ours"] and float(row["ours"]) for row in rows] == [
        cell["ours"]["value"] if cell["ours"] else "" for cell in cells
    ]


def test_nothing_stored_is_run_again(folder):
    again = command(*OPTIONS, "-o", folder / "again")
    assert "There is nothing to run" in again.err
    assert tables(folder / "again") == tables(folder)


def test_more_runs_need_only_the_missing_seeds(folder):
    def seconds(runs):
        options = ("--quick", "--only", "S6", "--runs", runs, "--estimate", "--json")
        return command("reproduce", *options).json()["core_seconds"]

    assert seconds(3) == 2 * seconds(2) > 0


def test_a_report_on_what_is_stored_finds_studies_of_fewer_runs(folder):
    program("reproduce", "--only", "S8", "--runs", 1, "-o", folder / "once").text()
    command("reproduce", "--only", "S8", "--stored", "-o", folder / "stored").text()
    assert tables(folder / "stored") == tables(folder / "once")
    assert tables(folder / "stored")["Table S8"]["counts"].startswith("1 run ")


def test_one_suite_is_not_reported_as_all_of_srbench(folder, monkeypatch):
    monkeypatch.setenv("AUTOAXIOM_DATA", str(folder))
    program("recover", "strogatz-vdp2", "--runs", 1, "--time-limit", 30).text()
    command("reproduce", "--only", "S3", "--stored", "-o", folder / "part").text()
    cells = tables(folder / "part")["Figure S3"]["cells"]
    assert [cell["row"] for cell in cells if cell["ours"]] == ["strogatz"]


def test_our_search_is_counted_apart_from_the_papers_method(folder):
    cells = [cell for cell in tables(folder)["Table S6"]["cells"] if cell["verdict"]]
    assert {(cell["column"], cell["own"]) for cell in cells} == {("full", True), ("rsrm", False)}
    assert "matches" not in {cell["verdict"] for cell in cells}, "one run tells nothing"
    assert (folder / "report.html").read_text().count("Table S6: r</a>") == 2
