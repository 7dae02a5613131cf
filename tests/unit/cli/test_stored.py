"""Commands on the embedded database that start no Ray."""

import socket

import pytest

from autoaxiom_api.cli.backend import connect
from tests.support.commands import TANK, command


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOAXIOM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def test_an_experiment_is_queued_listed_cancelled_and_queued_again():
    assert command("list").text() == "No experiments.\n"
    queued = command("run", "queueing", "--rounds", 3, "--faithful", "--detach", "--json").json()
    id = queued["id"]
    assert (queued["status"], queued["spec"]["rounds"], queued["spec"]["faithful"]) == ("queued", 3, True)
    assert command("show", id, "--json").json() == queued
    assert id in command("list").text()
    assert "cancelled at 0/3" in command("cancel", id).text()
    assert command("list", "--status", "queued", "--json").json() == {"items": [], "next": None}
    assert "no result" in command("export", id, "--to", "c").refusal()
    assert command("resume", id, "--detach", "--json").json()["status"] == "queued"


def test_experiments_and_data_sets_are_deleted():
    assert command("datasets").text() == "No data sets.\n"
    with connect() as backend:
        dataset = backend.upload(b"x,y\n1,2\n2,4\n3,6\n", "line.csv").id
        id = backend.submit({"kind": "regression", "dataset": dataset}).id
    assert dataset in command("datasets").text()
    assert [each["filename"] for each in command("datasets", "--json").json()["items"]] == ["line.csv"]
    assert "of work for one worker" in command("show", id).text()
    assert "cancel it first" in command("delete", id).refusal()
    assert id in command("delete", dataset).refusal()
    command("cancel", id)
    assert command("delete", id, "--json").json() == {"id": id, "deleted": "experiment"}
    assert "Deleted the data set" in command("delete", dataset).text()
    assert "no experiment" in command("delete", id).refusal()


def test_a_file_travels_as_text_with_its_series_as_data_sets(tmp_path):
    (tmp_path / "data").mkdir()
    rain = "rain\n" + "".join(f"{step % 7 / 10}\n" for step in range(600))
    (tmp_path / "data" / "rain.csv").write_text(rain)
    source = TANK + 'series rain = "data/rain.csv" column "rain" in 0..1\n'
    (tmp_path / "tank.axiom").write_text(source)
    queued = command("run", tmp_path / "tank.axiom", "--seeds", 3, "--set", "target=4", "--detach", "--json")
    spec = queued.json()["spec"]
    assert (spec["source"], spec["set"]) == (source, {"target": 4})
    assert str(tmp_path) not in queued.out
    with connect() as backend:
        assert backend.dataset_content(spec["series"]["data/rain.csv"]) == rain.encode()


@pytest.mark.parametrize(
    ("source", "name"),
    [(TANK.partition("\n")[2] + "# no line break", "2nd-tank"), ("use queueing", "queueing")],
)
def test_an_experiment_on_an_unnamed_domain_keeps_its_default_name(tmp_path, source, name):
    (tmp_path / "2nd tank.axiom").write_text(source)
    assert command("run", tmp_path / "2nd tank.axiom", "--detach", "--json").json()["subject"] == name


def test_a_mistake_in_a_file_is_reported_with_its_name_and_queues_nothing(tmp_path):
    (tmp_path / "tank.axiom").write_text(TANK.replace("level + inflow", "level + inflw"))
    assert "tank.axiom:7:" in command("run", tmp_path / "tank.axiom").refusal()
    assert command("list", "--json").json()["items"] == []


def test_questions_about_a_law_open_no_database(home):
    assert command("verify", "queueing").status == command("export", "queueing", "--to", "c").status == 0
    assert not list(home.glob("*.db"))


def test_a_port_in_use_is_refused_at_once():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "already in use" in command("serve", "--port", taken.getsockname()[1]).refusal()


def test_a_server_that_is_down_is_one_message(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AUTOAXIOM_URL", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        answer = command("list")
    assert answer.status == 1 and "cannot reach http://127.0.0.1" in answer.err and "secret" not in answer.err


def test_a_run_with_a_model_is_estimated_first_and_a_dollar_cap_needs_prices(monkeypatch):
    def queue(*options):
        return command("run", "queueing", "--detach", "--proposer", *options)

    monkeypatch.setenv("OPENAI_API_KEY", "sk-never-sent")
    assert "45 to 135 model calls, for about $0.63 to $1.89. The caps are $5 and" in queue("llm").err
    assert "0 to 63 model calls" in queue("hybrid").err
    monkeypatch.setenv("AUTOAXIOM_MODEL", "local")
    assert "at prices that are not known. The cap is 1,000,000 tokens" in queue("llm").err
    assert "the prices of local are not known" in queue("llm", "--max-usd", 5).refusal()
    monkeypatch.setenv("AUTOAXIOM_PRICE_INPUT", "1")
    monkeypatch.setenv("AUTOAXIOM_PRICE_OUTPUT", "1")
    assert queue("llm", "--max-usd", 2, "--json").json()["spec"]["max_usd"] == 2
