"""The commands as a user runs them: on SQLite with one worker, and through a server on Postgres with two."""

import runpy
import subprocess

import httpx2
import pytest
import sympy

from autoaxiom_api.client import Client
from tests.support.commands import AUTOSCALER, TANK, TINY, command, installed, program
from tests.support.fuzzing import fuzz
from tests.support.postgres import throwaway_postgres
from tests.support.server import serving
from tests.support.web import idle_app, samples

TOKEN = "a-token-for-the-tests"
SPEC = {
    "kind": "evolution",
    "source": AUTOSCALER.read_text(),
    "rounds": 2,
    "seeds": 8,
    "effort": 0.05,
    "seed": 3,
}


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """The settings of a machine with no server, and what `run` printed on it."""
    settings = {"AUTOAXIOM_HOME": str(tmp_path_factory.mktemp("alone")), "AUTOAXIOM_WORKERS": "1"}
    return settings, program("run", AUTOSCALER, *TINY, "--seed", 3, "--json", environment=settings)


@pytest.fixture(scope="module")
def database():
    with throwaway_postgres() as postgres:
        yield postgres.url


@pytest.fixture(scope="module")
def server(database):
    with serving(
        {"AUTOAXIOM_DATABASE_URL": database, "AUTOAXIOM_API_TOKEN": TOKEN}, "--workers", 2
    ) as server:
        yield server
        server.process.terminate()
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.log.read_text()


@pytest.fixture(scope="module")
def http(server):
    with httpx2.Client(
        base_url=server.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=300
    ) as http:
        yield http


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, token=TOKEN) as client:
        yield client


@pytest.fixture(scope="module")
def evolved(client):
    events = []
    return client.wait(client.submit(SPEC).id, events.append), events


@pytest.fixture
def remote(server, monkeypatch):
    monkeypatch.setenv("AUTOAXIOM_URL", server.url)
    monkeypatch.setenv("AUTOAXIOM_API_TOKEN", TOKEN)


def test_run_prints_one_experiment_and_its_progress_elsewhere(alone):
    _, answer = alone
    experiment = answer.json()
    result, cost = experiment["result"], experiment["cost"]
    assert (experiment["status"], result["verdict"], result["proposer"]) == ("succeeded", "proved", "search")
    assert sympy.sympify(result["sympy"]["replicas"]) is not None and result["size"] > 0
    for score in (result["objective"], result["start"], result["baselines"]["target_utilization"]):
        assert score["mean"] > score["ci95"] > 0
    assert min(cost["smt_seconds"], cost["simulation_seconds"], cost["peak_rss_mb"]) > 0 == cost["tokens"]
    assert "round 2/2" in answer.err


def test_the_stored_law_is_shown_proved_scored_and_exported(alone, tmp_path, monkeypatch):
    settings, answer = alone
    monkeypatch.setenv("AUTOAXIOM_HOME", settings["AUTOAXIOM_HOME"])
    id, result = answer.json()["id"], answer.json()["result"]
    assert command("show", id, "--json").json() == command("resume", id, "--json").json() == answer.json()
    shown = command("show", id, "--rounds").text()
    for part in (
        result["law"],
        "search proposer",
        "baseline target_utilization",
        "against size",
        "Cost of a round",
    ):
        assert part in shown
    assert id in command("list").text()
    assert command("verify", AUTOSCALER, "--law", result["law"]).status == 0
    again = command("simulate", "--from", id, "--seed-set", "test", "--seeds", 8, "--json").json()
    assert again["objective"] == pytest.approx(result["objective"])
    (tmp_path / "law.py").write_text(command("export", id, "--to", "python").text())
    assert any(name.lower().startswith("autoscaler") for name in runpy.run_path(tmp_path / "law.py"))
    command("report", id, "-o", tmp_path / "report.html").text()
    assert "autoscaler" in (tmp_path / "report.html").read_text()
    assert "succeeded" in command("cancel", id).refusal()


def test_the_same_seed_gives_the_same_law_both_ways(alone, evolved):
    here, there = alone[1].json()["result"], evolved[0].result
    for key in ("law", "objective", "start", "front", "simulations"):
        assert here[key] == there[key]


def test_rounds_and_events_tell_the_same_story(client, evolved):
    experiment, events = evolved
    first = client.rounds(experiment.id, limit=1)
    rounds = first.items + client.rounds(experiment.id, after=first.next).items
    assert [item.number for item in rounds] == [1, 2] and all(item.axioms for item in rounds)
    assert [event.data["best_law"] for event in events if event.type == "round"] == [
        r.best_law for r in rounds
    ]
    assert [e.data["status"] for e in events if e.type == "status"] == ["queued", "running", "succeeded"]
    assert list(client.events(experiment.id, after=2)) == events[2:]


def test_commands_drive_the_server(remote, evolved, tmp_path):
    id, law = evolved[0].id, evolved[0].result["law"]
    assert law in program("show", id).text()
    assert "queueing" in command("domains").text()
    assert command("verify", "--from", id, "--json").json()["verdict"] == "proved"
    assert command("verify", AUTOSCALER, "--law", "replicas = seen", "--json").json(1)["counterexample"]
    assert "law:1:" in command("verify", "queueing", "--law", "u = (").refusal()
    mm1 = command("simulate", "queueing", "--law", "u = 1.5", "--json").json()
    assert mm1["metrics"]["Wq"]["mean"] == pytest.approx(1 / 3, rel=0.1)
    continued = command("run", "--from", id, *TINY, "--json").json()
    assert (continued["subject"], continued["spec"]["law"]) == ("autoscaler", law)
    assert continued["id"] in command("list", "--kind", "evolution").text()
    command("report", id, "-o", tmp_path / "report.html").text()
    assert "autoscaler" in (tmp_path / "report.html").read_text()


def test_a_file_with_a_series_runs_on_the_server_and_its_law_comes_back(remote, tmp_path):
    (tmp_path / "rain.csv").write_text("rain\n" + "".join(f"{n % 7 / 10}\n" for n in range(3000)))
    source = TANK.replace("level + inflow", "level + rain * inflow")
    (tmp_path / "tank.axiom").write_text(source + 'series rain = "rain.csv" column "rain" in 0..1\n')
    id = command("run", tmp_path / "tank.axiom", *TINY, "--json").json()["id"]
    (tmp_path / "rain.csv").unlink()
    assert command("export", id, "--to", "c", "--json").json()["verdict"] == "proved"


def test_a_long_run_is_cancelled_and_resumed(remote, client):
    id = command("run", AUTOSCALER, *TINY, "--rounds", 1000, "--detach", "--json").json()["id"]
    next(event for event in client.events(id) if event.type == "round")
    assert command("cancel", id, "--json").json()["status"] == "cancelled"
    assert "best law so far" in command("show", id).text()
    assert command("resume", id, "--detach", "--json").json()["status"] in ("queued", "running")
    assert client.cancel(id).status == "cancelled"


def test_recover_counts_its_runs(remote):
    experiment = command("recover", "nguyen-1", "--runs", 2, "--json").json()
    (problem,) = experiment["result"]["problems"]
    assert (problem["runs"], problem["recovered"]) == (2, 2) and problem["median_seconds"] > 0
    assert problem["formula"] in command("show", experiment["id"]).text()


def test_an_uploaded_table_is_fitted_and_its_formula_exported(remote, client):
    table = "x,y\n" + "".join(f"{x},{3 * x + 2}\n" for x in range(40))
    spec = {"kind": "regression", "dataset": client.upload(table.encode(), "line.csv").id, "target": "y"}
    id = client.wait(client.submit(spec).id).id
    formula = sympy.sympify(command("export", id, "--to", "sympy").text())
    assert float(formula.subs("x", 100)) == pytest.approx(302)
    assert "R²" in command("show", id).text()
    assert "no proof" in command("export", id, "--to", "smtlib").refusal()


def test_schemathesis_finds_no_server_error_in_a_proof(server, tmp_path):
    only = ("--include-path", "/v1/verify", "--include-path", "/readyz")
    fuzz(server.url, tmp_path, "--header", f"Authorization: Bearer {TOKEN}", *only)


def test_metrics_agree_with_the_cost_report_and_outlast_the_process(http, client, database, evolved):
    text = http.get("/metrics").text
    subprocess.run([installed("promtool"), "check", "metrics"], input=text, text=True, check=True)
    scraped, report = samples(text), client.cost_report()
    assert "autoscaler" in [row.domain for row in report.domains]
    for row in report.domains:
        for name in ("llm_seconds", "smt_seconds", "simulation_seconds"):
            assert scraped[f"autoaxiom_{name}_count", row.domain, row.proposer] == row.rounds
            total = scraped[f"autoaxiom_{name}_sum", row.domain, row.proposer]
            assert total == pytest.approx(getattr(row, name).mean * row.rounds)
        assert scraped["autoaxiom_peak_rss_bytes", row.domain] / 2**20 >= row.peak_rss_mb.mean - 1 > 20
    assert scraped["autoaxiom_verdicts_total", "autoscaler", "proved"] > 0
    with idle_app(database_url=database) as restarted:
        afresh = samples(restarted.get("/metrics").text)
    its_own = ("process_", "autoaxiom_http_", "autoaxiom_workers")
    assert {
        key: value for key, value in scraped.items() if not key[0].startswith(its_own)
    }.items() <= afresh.items()
