"""Pages in a browser, while the test itself plays the controller."""

import json
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from markupsafe import Markup
from playwright.sync_api import expect

import autoaxiom
from autoaxiom.evolve.runner import RepliesInMemory
from autoaxiom.system import System
from autoaxiom_api.controller.specs import parse_spec
from autoaxiom_api.kinds.simulation import simulation_of
from autoaxiom_api.pages.experiments import report_page
from autoaxiom_api.views import Cost, Round
from autoaxiom_workers import examination, jobs
from tests.support.asking import GOOD, asked
from tests.support.browser import HOSTILE, assert_sound, chromium, selected, watched_page
from tests.support.commands import TANK, command
from tests.support.evolving import TANK as DRAIN
from tests.support.fitting import fit_of
from tests.support.logs import oven_log
from tests.support.proving import LOOPS, loop_of
from tests.support.records import make_axiom, make_round, make_run
from tests.support.scripted_model import proposes, says, scripted_model
from tests.support.web import idle_app, listening, refusal

SPECS = {
    "evolution": {"source": TANK, "rounds": 3},
    "simulation": {"source": TANK},
    "recovery": {"suite": "nguyen-1", "runs": 4},
    "regression": {"dataset": "0" * 64},
    "identification": {"dataset": "0" * 64, "sensors": ["level"]},
}


@pytest.fixture
def http(tmp_path):
    with idle_app(home=tmp_path) as http:
        yield http


@pytest.fixture
def store(http):
    return http.app.state.controller.store


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def submit(store, kind, subject="tank"):
    spec = parse_spec({"kind": kind, **SPECS[kind]}).model_dump(mode="json")
    return store.submit(spec, subject=subject, total=4).id


def test_pages_follow_an_experiment_and_its_text_stays_text(http, store, browser):
    with listening(http.app) as url, watched_page(browser) as page:
        page.goto(url)
        id = submit(store, "evolution", HOSTILE)
        page.click("td a")
        expect(page.locator("#standing")).to_contain_text("queued")
        assert page.title().startswith(HOSTILE) and page.inner_text("h1") == HOSTILE

        lease = store.claim("test", 3600)
        lease.add_round(make_round(1, best_law="valve = level / 10"), {})
        expect(page.locator("#law mfrac")).to_have_text("level10")
        page.click("#repairs summary")
        verdict = {"verdict": "refuted", "tier": 2, "message": HOSTILE, "counterexample": {HOSTILE: 0.1}}
        bad = make_axiom("2.1", law=HOSTILE, operator=HOSTILE, verdict=verdict)
        lease.add_round(make_round(2, axioms=[bad], best="1.a", best_law="valve = target / 10"), {})
        expect(page.locator("#standing")).to_contain_text("2 of 4 rounds")
        expect(page.locator("#law")).to_contain_text("with target = 5")
        assert page.inner_text("#repairs").count(HOSTILE) == 4  # so it has stayed open

        lease.fail(HOSTILE)
        expect(page.locator("#error")).to_have_text(HOSTILE)
        assert page.url.endswith(id)
        assert_sound(page)


def test_a_page_tells_the_true_status_or_that_it_cannot(http, store, browser):
    id = submit(store, "evolution")
    store.cancel(id)
    with watched_page(browser) as page:
        with listening(http.app) as url:
            page.goto(f"{url}/experiments/{id}")
            store.resume(id)
            store.claim("test", 3600)
            expect(page.locator("#standing")).to_contain_text("running")
        expect(page.locator("#contact")).to_contain_text("Contact with the server is lost")
        page.click("#switch")
        expect(page.locator("#actions .refusal")).to_contain_text("did not answer")
        with listening(http.app, urlsplit(url).port):
            expect(page.locator("#contact")).to_be_empty()
            for status in ("cancelled", "queued", "cancelled"):
                page.keyboard.press("Enter")
                expect(page.locator("#standing")).to_contain_text(status)
                expect(page.locator("#switch:not([aria-busy])")).to_be_focused()
            store.delete(id)
            expect(page.locator("h1")).to_have_text("Error 404: not found")


def test_an_update_keeps_what_is_typed_ticked_and_selected(http, store, browser):
    id, lease = submit(store, "evolution"), store.claim("test", 3600)
    lease.add_round(make_round(1, best_law="valve = 0.25"), {})
    with listening(http.app) as url, watched_page(browser) as page:
        page.goto(url)
        page.check(f"#row-{id} input")
        page.type("[name=search]", "ta")
        submit(store, "recovery")
        expect(page.locator(".subject")).to_have_count(2)
        page.keyboard.type("nk")
        assert page.input_value("[name=search]") == "tank" and page.is_checked(f"#row-{id} input")

        page.goto(f"{url}/experiments/{id}")
        page.locator("#law code").select_text()
        lease.add_round(make_round(2, best_law="valve = 0.75"), {})
        expect(page.locator("#standing")).to_contain_text("2 of 4 rounds")
        assert selected(page) == "valve = 0.25"
        page.evaluate("getSelection().removeAllRanges()")
        expect(page.locator("#law code")).to_have_text("valve = 0.75")


def test_score_margin_and_verdict_are_in_view_at_both_widths(http, store, browser):
    result = autoaxiom.Study(autoaxiom.load("queueing-priced"), seeds=4, effort=0.01).run(1).best
    id = submit(store, "evolution")
    store.claim("test", 3600).succeed(result.model_dump(), Cost())
    with watched_page(browser) as page:
        page.set_content(report_page(store, store.experiment(id), examination.outline, Markup()))
        assert "Scaled relative advantage" in page.inner_text("#terms") and "tier" not in page.inner_text(
            "main"
        )
        for width in (360, 1280):
            page.set_viewport_size({"width": width, "height": 740})
            boxes = [cell.bounding_box() for cell in page.locator(".scores td").all()]
            assert len(boxes) == 4 * 5 and max(box["x"] + box["width"] for box in boxes) <= width


def test_rows_can_be_told_apart_filtered_and_searched(http, store):
    broken = submit(store, "simulation")
    result = autoaxiom.parse(TANK).simulate("valve = 1 / (level - 5)", seeds=2)
    store.claim("test", 3600).succeed(result.model_dump(mode="json"), Cost())
    other = submit(store, "recovery", "nguyen-1")
    text = http.get("/").text
    assert "badge succeeded" not in text and "run failed" in text and "divides by zero" in text
    for query, shown in (("subject=tank", broken), ("search=LEVEL+tan", broken), ("search=guy", other)):
        assert [id for id in (broken, other) if id in http.get(f"/?{query}").text] == [shown]
        assert [each["id"] for each in http.get(f"/v1/experiments?{query}").json()["items"]] == [shown]


def test_every_symbol_of_the_front_has_its_column(http, store):
    columns = {"T (K)": [280, 290, 300, 310], "T (F)": [3, 1, 4, 1], "y": [560, 580, 600, 620]}
    id = submit(store, "regression")
    store.claim("test", 3600).succeed(
        fit_of(columns, model="k*T").model_dump(mode="json") | {"variables": {"T": "T (K)", "T_2": "T (F)"}},
        Cost(),
    )
    assert "<code>T_2</code> is the column “T (F)”" in http.get(f"/experiments/{id}").text


@pytest.mark.parametrize("kind", SPECS)
def test_an_experiment_without_a_result_has_a_page_and_a_report(http, store, kind):
    id = submit(store, kind)
    for status in ("queued", "cancelled"):
        for path in ("/", f"/experiments/{id}", f"/v1/experiments/{id}/report"):
            answer = http.get(path)
            assert f'class="badge {status}"' in answer.text
            assert answer.headers["Content-Security-Policy"].startswith("default-src 'none'")
        store.cancel(id)


def test_a_regression_shows_its_groups_as_text_and_a_released_one_still_shows(http, store):
    columns = {"x": [1, 2, 3] * 2, "kind": ["<b>"] * 3 + ["plain"] * 3, "y": [2, 4, 6.1, 3, 6, 9.1]}
    released = Path(__file__).parents[1] / "fixtures" / "release_1" / "fit.json"
    results = {
        "<td>&lt;b&gt;</td><td>k</td>": fit_of(columns, model="k*x", group="kind").model_dump(mode="json"),
        "95% band": fit_of(columns, model="k*x").model_dump(mode="json"),
        "2.6918252 to 2.7369296": json.loads(released.read_bytes()),
    }
    for shown, result in results.items():
        id = submit(store, "regression")
        store.claim("test", 3600).succeed(result, Cost())
        text = http.get(f"/experiments/{id}").text
        assert shown in text and "<b>" not in text


def test_an_identification_shows_its_runs_and_its_columns_as_text(http, store, browser):
    log = oven_log(100).rename(columns={"temp": HOSTILE})
    result = autoaxiom.identify(log, controls=["power"], sensors=[HOSTILE], effort=0.01)
    id = submit(store, "identification")
    store.claim("test", 3600).succeed(result.model_dump(), Cost())
    assert f"RMSE {result.rmse[HOSTILE]:.3g}" in http.get("/").text
    with listening(http.app) as url, watched_page(browser) as page:
        page.goto(f"{url}/experiments/{id}")
        assert page.inner_text("#runs figcaption") == HOSTILE
        expect(page.locator("#model")).to_contain_text("delay(power, 3)")
        expect(page.locator("#file pre")).to_contain_text("_disturbance")
        assert_sound(page)


def test_a_running_recovery_shows_its_runs_so_far(http, store):
    id, record = submit(store, "recovery"), {"size": 1, "evaluations": 10, "timed_out": False}
    runs = [make_run(1, **record), make_run(2, recovered=False, **record)]
    store.claim("test", 3600).add_runs(runs, Cost())
    text = http.get(f"/experiments/{id}").text
    assert "1 of 2" in text and "50%" in text and "Percent of runs recovered" in text


def test_a_lineage_folds_its_drafts_and_repeats_away(http, store):
    id, laws = submit(store, "evolution"), ["valve = 0.1", "valve = 0.1999", "valve = 0.2", "valve = 0.2"]
    line = [make_axiom(f"1.{n}", parent=f"1.{n - 1}", law=law) for n, law in enumerate(laws)]
    line[1].objective = None
    store.claim("test", 3600).add_round(make_round(1, axioms=line, best="1.3", best_law=laws[3]), {})
    shown, folded = http.get(f"/experiments/{id}").text.split('id="lineage"')[1].split('id="ancestry"')
    assert [shown.count(law + "<") for law in laws[:3]] == [1, 0, 1]
    assert [folded.count(law + "<") for law in laws[:3]] == [1, 1, 2]


def test_an_unchanged_page_is_not_drawn_again(http, store):
    path = f"/experiments/{submit(store, 'evolution')}"
    seen = http.get(path).text.partition('data-version="')[2].partition('"')[0]
    assert http.get(path, params={"seen": seen}).status_code == 204
    store.claim("test", 3600)
    assert http.get(path, params={"seen": seen}).status_code == 200


def test_without_workers_a_result_is_shown_without_its_traces(http, store):
    id = submit(store, "simulation")
    proof = {"verdict": "proved", "tier": 2, "seconds": 0.1}
    result = {"law": "valve = 0.5", "verdict": "proved", "proof": proof, "seeds": 1, "engine": "compiled"}
    result |= {"sense": None, "objective": None, "baseline": None, "failure": None, "metrics": {}}
    store.claim("test", 3600).succeed(result, Cost())
    assert "Waiting for a worker" in http.get(f"/experiments/{id}").text
    assert http.get(f"/experiments/{id}/traces").status_code == 503
    assert "has no workers" in http.get(f"/v1/experiments/{id}/report").text


def test_the_list_is_paged_within_its_filter(http, store):
    oldest, *_ = [submit(store, "recovery") for _ in range(51)]
    first = http.get("/?kind=recovery").text
    assert oldest not in first and 'href="/?kind=recovery&amp;after=2"' in first
    assert oldest in http.get("/?kind=recovery&after=2").text
    assert "No experiments" in http.get("/?status=failed").text


@pytest.mark.parametrize(
    ("path", "status"),
    [
        *((path, 404) for path in ("/<b>", "/experiments/<b>", "/new?example=../<b>", "/new?again=<b>")),
        *((path, 404) for path in ("/new?domain=<b>", "/new?dataset=<b>", "/compare?id=<b>")),
        *((path, 422) for path in ("/?kind=<b>", "/?after=<b>", "/compare", "/new?kind=<b>")),
        ("/logout", 405),
    ],
)
def test_a_mistake_gets_a_page(http, path, status):
    answer = http.get(path, headers={"Accept": "text/html"})
    assert answer.status_code == status and f"<h1>Error {status}" in answer.text and "<b>" not in answer.text


def test_a_missing_report_gets_the_apis_error(http):
    assert "nothing" in refusal(http.get("/v1/experiments/nothing/report"), 404)


@pytest.mark.parametrize(
    ("loop", "shown"),
    [
        ("inventory.unsafe", ['id="crossing"', "<figcaption>demand"]),
        ("tanks.safe", ["Invariant", "h1 &lt;= 4"]),
    ],
)
def test_a_proof_shows_its_invariant_and_a_refutation_plots_its_run(http, store, loop, shown):
    id, system = submit(store, "simulation"), System(loop_of(loop))
    store.claim("test", 3600).succeed(system.simulate(seeds=2).model_dump(mode="json"), Cost())
    page = http.get(f"/experiments/{id}").text
    assert [text for text in shown if text not in page] == []


def test_a_trace_goes_into_a_simulations_spec_and_replays_from_there(http):
    path = LOOPS / "inventory.unsafe.axiom"
    trace = System(loop_of("inventory.unsafe")).verify().to_json()["trace"]
    body = {"kind": "simulation", "source": path.read_text(encoding="utf-8"), "trace": trace}
    spec = parse_spec(http.post("/v1/experiments", json=body).json()["spec"])
    assert jobs.simulation(simulation_of(http.app.state.controller.store, spec))["step"] == trace["step"]


def test_a_models_reasons_and_prompts_are_shown_as_text(http, store, browser, tmp_path, monkeypatch):
    replies = RepliesInMemory()
    with scripted_model(proposes("u = depth", "Bold."), proposes(GOOD, HOSTILE), says("")) as server:
        result, rounds = asked(server, replies=replies, rounds=2, effort=0.2)
    spec = parse_spec({"kind": "evolution", "source": DRAIN, "proposer": "llm"}).model_dump(mode="json")
    id, lease = store.submit(spec, subject="tank", total=2).id, store.claim("test", 3600)
    for round_ in rounds:
        for call in filter(None, (axiom.call for axiom in round_.axioms)):
            lease.add_reply(call, replies.get(call))
        lease.add_round(Round(**round_.model_dump()), {})
    lease.succeed(result.model_dump(), Cost())
    axioms = http.get(f"/v1/experiments/{id}/rounds").json()["items"][0]["axioms"]
    assert [axiom["reason"] for axiom in axioms if axiom["call"]] == ["Bold.", HOSTILE]
    with watched_page(browser) as page:
        page.set_content(report_page(store, store.experiment(id), examination.outline, Markup()))
        expect(page.locator("#reason q")).to_have_text(HOSTILE)
        assert page.locator("#lineage q").first.inner_text() == "Bold."
        assert page.locator("#family circle").count() >= 4
        assert_sound(page)
        outcomes = page.locator("#reasons td:nth-child(3)").all_inner_texts()
        assert outcomes == ["rejected", "proved, took the lead", "unusable"]
        assert page.inner_text("#reasons").count("You are the radical agent") == 2
    monkeypatch.setenv("AUTOAXIOM_HOME", str(tmp_path))
    assert "Bold." in command("show", id).text()
    assert "unusable" in command("show", id, "--rounds").text()
