"""The Compose file's services as plain processes, seen through Prometheus, the dashboards and a browser."""

import json
import math
import re
from contextlib import closing

import httpx2
import psutil
import psycopg
import pytest
import yaml
from playwright.sync_api import expect

from autoaxiom_api.client import Client
from autoaxiom_api.store.store import Store
from tests.support.browser import HOSTILE, assert_sound, chromium, watched_page
from tests.support.cluster import family, wait_until
from tests.support.commands import ROOT, TANK, command
from tests.support.scripted_model import proposes, says, scripted_model
from tests.support.stack import compose_stack

DEPLOY = ROOT / "deploy"
DASHBOARDS = {file.stem: json.loads(file.read_text()) for file in sorted(DEPLOY.glob("grafana/dashboards/*"))}
PANELS = [pytest.param(p, id=f"{name}-{p['id']}") for name, d in DASHBOARDS.items() for p in d["panels"]]
SOURCES = yaml.safe_load((DEPLOY / "grafana/provisioning/datasources/autoaxiom.yml").read_text())[
    "datasources"
]

SOURCE = re.sub('"a tank.*"', lambda _: json.dumps(HOSTILE), TANK)
COLUMN = HOSTILE.replace('"', "")
TABLE = f"x,{COLUMN}\n" + "".join(f"{x},{3 * x + 2}\n" for x in range(1, 31))
KEY = "sk-not-a-real-key"


@pytest.fixture(scope="module")
def stack():
    # First a reply that is no law, and then a law that leaves the valve's range and has to be repaired.
    with (
        scripted_model(says(HOSTILE), proposes("valve = level - 4.5")) as model,
        compose_stack(OPENAI_BASE_URL=model.url, OPENAI_API_KEY=KEY) as stack,
    ):
        yield stack
        assert "Traceback" not in stack.log("api")


@pytest.fixture(scope="module")
def client(stack):
    with Client(stack.api, token=stack.token) as client:
        yield client


def promql(stack, query):
    """Its rows, once it has any: on a busy machine a scrape may time out, and leave a gap."""
    return wait_until(lambda: promql_now(stack, query))


def promql_now(stack, query):
    answer = httpx2.get(
        f"{stack.prometheus}/api/v1/query", params={"query": query}, timeout=60, trust_env=False
    )
    assert answer.status_code == 200, answer.text
    return [(row["metric"], float(row["value"][1])) for row in answer.json()["data"]["result"]]


@pytest.fixture(scope="module")
def done(stack, client):
    """An experiment of each kind, scraped. A scrape between two evolutions gives the rates a rise."""
    evolution = {"source": SOURCE, "proposer": "llm", "faithful": True, "seeds": 8}

    def run(kind, **spec):
        experiment = client.wait(client.submit({"kind": kind, **spec}).id)
        assert experiment.status == "succeeded", experiment.error
        return experiment

    def scraped(rounds):
        promql(stack, f"autoaxiom_smt_seconds_count == {rounds}")

    done = {
        "recovery": run("recovery", suite="nguyen-1", runs=2, evaluations=20_000),
        "regression": run(
            "regression", dataset=client.upload(TABLE.encode(), "line.csv").id, evaluations=2000
        ),
        "simulation": run("simulation", source=SOURCE, law="valve = level / 5", seeds=8),
        "evolution": run("evolution", **evolution, rounds=3),
    }
    scraped(3)
    run("evolution", **evolution, rounds=1)
    scraped(4)
    return done


@pytest.fixture(scope="module")
def grafana(stack, done):
    """Runs a panel's query as Grafana does: on the provisioned source, with the variables filled in."""
    source = next(source for source in SOURCES if source["uid"] == "postgres")
    password = stack.environment("grafana")[source["secureJsonData"]["password"].removeprefix("$")]
    url = f"postgresql://{source['user']}:{password}@{stack.local(source['url'])}/{source['jsonData']['database']}"

    def query(target):
        source = next(source for source in SOURCES if source["uid"] == target["datasource"]["uid"])
        assert source["type"] == target["datasource"]["type"]
        if "expr" in target:
            assert stack.local(source["url"]) == stack.prometheus
            return promql(stack, target["expr"].replace("$__rate_interval", "1h"))
        text = target["rawSql"].replace("${experiment:sqlstring}", f"'{done['evolution'].id}'")
        text = re.sub(r"\$__timeFilter\((.*?)\)", r"\1 BETWEEN now() - interval '6 hours' AND now()", text)
        return connection.execute(text).fetchall()

    with psycopg.connect(url, autocommit=True) as connection:
        query.connection = connection
        yield query


@pytest.fixture(scope="module")
def page(stack):
    """A browser that has logged in."""
    with chromium() as browser, watched_page(browser) as page:
        assert page.goto(stack.api).status == 401
        page.fill("#token", stack.token)
        page.click("button")
        expect(page.locator("h1")).to_have_text("Experiments")
        yield page


def test_work_runs_on_the_worker_node_which_has_no_secret_but_rays(stack, done):
    assert all(experiment.cost.task_seconds > 0 for experiment in done.values())
    assert [value for _, value in promql(stack, "autoaxiom_workers")] == [1]
    secrets = {value for name, value in stack.dotenv.items() if name != "RAY_AUTH_TOKEN"}
    assert not secrets & set(psutil.Process(stack.processes["worker"].pid).environ().values())
    assert any(process.name().startswith("ray::") for process in family(stack.processes["worker"].pid))


def test_prometheus_scrapes_with_the_token_and_no_alert_fires(stack, done):
    assert httpx2.get(f"{stack.api}/metrics", trust_env=False).status_code == 401
    assert promql(stack, 'up{job="autoaxiom"} == 1')
    (group,) = httpx2.get(f"{stack.prometheus}/api/v1/rules", trust_env=False).json()["data"]["groups"]
    assert {rule["health"] for rule in group["rules"]} == {"ok"}
    # A mistyped name would give no error, and an alert that never fires.
    for name in set(re.findall(r"autoaxiom_\w+", " ".join(rule["query"] for rule in group["rules"]))):
        assert promql(stack, name), name
    assert not promql_now(stack, 'ALERTS{severity="critical", alertstate="firing"}')


@pytest.mark.parametrize(
    "name",
    [
        "llm_seconds_sum",
        "smt_seconds_sum",
        "simulation_seconds_sum",
        "peak_rss_bytes",
        "llm_tokens_total",
        "llm_usd_total",
        "verdicts_total",
        "repairs_total",
        "recoveries_total",
        "http_requests_total",
    ],
)
def test_each_metric_has_counted_something(stack, done, name):
    assert promql(stack, f"sum(autoaxiom_{name}) > 0")


@pytest.mark.parametrize("panel", PANELS)
def test_each_panel_has_data(grafana, panel):
    for target in panel["targets"]:
        rows = grafana(target)
        assert rows, panel["title"]
        if "expr" in target:
            assert all(math.isfinite(value) for _, value in rows)
            assert all(
                set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(labels) for labels, _ in rows
            )


def test_the_evolution_can_be_chosen(grafana, done):
    (variable,) = DASHBOARDS["evolution"]["templating"]["list"]
    assert done["evolution"].id in [value for _, value in grafana({**variable, "rawSql": variable["query"]})]


def test_the_dashboards_cost_report_is_the_apis(grafana, client):
    ((domain, proposer, rounds, *cells),) = grafana(DASHBOARDS["cost"]["panels"][0]["targets"][0])
    (row,) = client.cost_report().domains
    assert (domain, proposer, rounds) == (row.domain, "llm", row.rounds)
    estimates = (row.llm_seconds, row.smt_seconds, row.simulation_seconds, row.peak_rss_mb)
    for cell, estimate in zip(cells, estimates, strict=True):
        shown = [float(figure) for figure in cell.split(" ± ")]
        assert shown == pytest.approx([estimate.mean, estimate.ci95], rel=0.002, abs=1e-4)


def test_grafana_cannot_write(grafana):
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        grafana.connection.execute("DELETE FROM events")


def test_a_backup_restores_and_old_experiments_can_be_deleted(stack, done):
    dump = stack.folder / "autoaxiom.dump"
    stack.as_owner("pg_dump", "--format=custom", f"--file={dump}", "autoaxiom")
    stack.as_owner("createdb", "restored")
    stack.as_owner("pg_restore", "--single-transaction", "--dbname=restored", dump)
    url = stack.environment("api")["AUTOAXIOM_DATABASE_URL"].removesuffix("autoaxiom") + "restored"
    with closing(Store(url)) as restored:
        assert all(restored.experiment(each.id) == each for each in done.values())
        report = restored.cost_report()
        stack.as_owner("psql", "--command=DELETE FROM experiments WHERE finished_at < now()", "restored")
        assert (restored.experiments().items, restored.cost_report()) == ([], report)


SHOWN = {
    "evolution": {
        "main": HOSTILE,
        "#law math": "valve",
        "#proof": "Assumed",
        "#scores": "half",
        "#traces .legend": "evolved law",
        "#search figcaption": "Objective",
        "#lineage": "repair",
        "#repairs": "Counter-example: level = ",
        "#cost": "Tokens",
    },
    "simulation": {
        "#law mfrac": "level",
        "#proof": "Counter-example",
        "#scores": "miss",
        "#traces .legend": "half",
    },
    "regression": {"#law math": COLUMN, "#fit .legend": "held out", "#front .chosen": "1.000000"},
    "recovery": {"#problems": "Nguyen-1", "figcaption": "recovered"},
}


@pytest.mark.parametrize("kind", SHOWN)
def test_a_page_and_its_report_show_the_same(stack, done, page, kind, tmp_path, monkeypatch):
    id, file = done[kind].id, tmp_path / "report.html"
    page.goto(f"{stack.api}/?kind={kind}")
    assert_sound(page)
    page.click(f"a[href$='{id}']")
    for selector, text in SHOWN[kind].items():
        expect(page.locator(selector).first).to_contain_text(text)
    assert_sound(page)
    page.evaluate("document.querySelectorAll('.control').forEach((each) => each.remove())")
    served = page.locator("main").inner_text()

    monkeypatch.setenv("AUTOAXIOM_URL", stack.api)
    monkeypatch.setenv("AUTOAXIOM_API_TOKEN", stack.token)
    command("report", id, "-o", file).text()
    page.goto(file.as_uri())
    assert_sound(page)
    assert page.locator("main").inner_text() == served
    assert page.locator("script, a").count() == 0

    monkeypatch.delenv("AUTOAXIOM_URL")
    monkeypatch.setenv("AUTOAXIOM_DATABASE_URL", stack.environment("api")["AUTOAXIOM_DATABASE_URL"])
    command("report", id, "-o", tmp_path / "here.html").text()
    assert (tmp_path / "here.html").read_text() == file.read_text()
