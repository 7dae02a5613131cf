import hashlib
import json
import re

import pytest

from autoaxiom_api.controller.specs import parse_spec
from autoaxiom_api.http.routes.experiments import EXAMPLES
from tests.support.commands import AUTOSCALER, TANK
from tests.support.web import idle_app, refusal, samples

EVOLUTION = {"kind": "evolution", "domain": "queueing", "rounds": 2}
TABLE = b"x,y\n" + b"".join(b"%d,%d\n" % (x, 2 * x) for x in range(30))


@pytest.fixture
def http(tmp_path):
    with idle_app(home=tmp_path, max_queued=6) as http:
        yield http


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with idle_app(home=tmp_path_factory.mktemp("home")) as http:
        yield http


def submit(http, spec=EVOLUTION, **request):
    response = http.post("/v1/experiments", json=spec, **request)
    assert response.status_code == 202, response.text
    assert response.headers["Location"] == f"/v1/experiments/{response.json()['id']}"
    return response.json()


def test_an_experiment_has_the_contracts_shape(shared):
    experiment = submit(shared)
    assert shared.get(f"/v1/experiments/{experiment['id']}").json() == experiment
    assert (experiment["kind"], experiment["status"], experiment["error"]) == ("evolution", "queued", None)
    assert {"llm_seconds", "smt_seconds", "simulation_seconds", "peak_rss_mb"} < set(experiment["cost"])
    assert shared.get(f"/v1/experiments/{experiment['id']}/rounds").json() == {"items": [], "next": None}


def test_pages_cover_the_list_once_and_filters_narrow_it(http):
    ids = [submit(http)["id"] for _ in range(4)]
    ids.append(submit(http, {"kind": "simulation", "source": TANK})["id"])
    http.post(f"/v1/experiments/{ids[0]}/cancel")

    def listed(**query):
        page = http.get("/v1/experiments", params={"limit": 2, **query}).json()
        rest = listed(**query | {"after": page["next"]}) if page["next"] else []
        return [item["id"] for item in page["items"]] + rest

    assert listed() == ids[::-1]
    assert listed(status="cancelled") == ids[:1]
    assert listed(kind="simulation") == listed(subject="tank") == ids[4:]
    assert "did you mean 'status'" in refusal(http.get("/v1/experiments?staus=failed"), 422)


def test_an_idempotency_key_gives_the_same_experiment_or_a_conflict(shared):
    key = {"Idempotency-Key": "first"}
    assert submit(shared, headers=key) == submit(shared, headers=key) != submit(shared)
    refusal(shared.post("/v1/experiments", json=EVOLUTION | {"seed": 1}, headers=key), 409)


def test_a_full_queue_answers_429(http):
    for _ in range(6):
        submit(http)
    response = http.post("/v1/experiments", json=EVOLUTION)
    refusal(response, 429)
    assert int(response.headers["Retry-After"]) > 0
    assert samples(http.get("/metrics").text)["autoaxiom_queue_depth",] == 6


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rounds": 10**6}, "rounds: "),
        ({"seeds": 10**9}, "seeds: "),
        ({"round": 3}, "round: there is no such field (did you mean 'rounds'?)"),
        ({"kind": "revolution"}, "kind: give one of evolution, simulation"),
        ({"base_url": "http://127.0.0.1:1"}, "base_url: "),
        ({"domain": str(AUTOSCALER)}, "built-in"),
        ({"domain": None}, "domain"),
        ({"domain": None, "source": f'use "{AUTOSCALER}"'}, ":1:"),
        ({"domain": None, "source": TANK + "plant os\n"}, "os"),
        ({"domain": None, "source": TANK + f'series rain = "{AUTOSCALER}" column "a"\n'}, "series"),
        ({"law": "u = (1"}, ":1:"),
    ],
)
def test_a_bad_spec_is_refused_with_its_cause(shared, change, cause):
    assert cause in refusal(shared.post("/v1/experiments", json=EVOLUTION | change), 422)


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"\xff\xfe\xfd",
        b"[" * 100_000,
        b'{"kind": "evolution", "domain": "queueing", "effort": NaN}',
        b'{"kind": "evolution", "domain": "\\ud800"}',
        b'{"kind": "\\ud800", "\\ud800": 1}',
        b'{"kind": "evolution", "domain": "queueing", "seed": ' + b"9" * 5000 + b"}",
    ],
    ids=range(9),
)
def test_a_broken_body_gets_the_one_error_format(shared, body):
    response = shared.post("/v1/experiments", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422) and len(refusal(response, response.status_code)) < 300


def test_so_do_mistakes_in_routing(shared):
    refusal(shared.get("/v2"), 404)
    refusal(shared.delete("/v1/experiments"), 405)
    for tail in ("", "/rounds", "/runs", "/events"):
        refusal(shared.get(f"/v1/experiments/nothing{tail}"), 404)
    refusal(shared.get("/v1/domains/pyproject.toml"), 404)
    assert "Content-Type" in refusal(shared.post("/v1/experiments", content=json.dumps(EVOLUTION)), 422)


def test_events_resume_from_the_last_id_and_end_with_the_experiment(shared):
    path = f"/v1/experiments/{submit(shared)['id']}"
    for action, status in (("cancel", "cancelled"), ("resume", "queued"), ("cancel", "cancelled")):
        assert shared.post(f"{path}/{action}").json()["status"] == status

    def events(**request):
        with shared.sse(f"{path}/events", **request) as source:
            return [(event.id, event.event, event.json()["data"]["status"]) for event in source]

    everything = events()
    assert everything == [(str(n), "status", s) for n, s in enumerate(["queued", "cancelled"] * 2, 1)]
    assert events(headers={"Last-Event-ID": "2"}) == events(params={"after": 2}) == everything[2:]
    assert events(headers={"Last-Event-ID": "4"}) == []
    refusal(shared.get(f"{path}/events", headers={"Last-Event-ID": "soon"}), 422)


def test_a_data_set_is_sent_as_the_body_or_in_a_form(shared):
    raw = shared.post("/v1/datasets?filename=line.csv", content=TABLE)
    form = shared.post("/v1/datasets", files={"file": ("line.csv", TABLE)})
    id = hashlib.sha256(TABLE).hexdigest()
    assert raw.status_code == form.status_code == 201
    assert raw.json() == form.json() == {"id": id, "filename": "line.csv", "size": len(TABLE)}
    assert shared.get(f"/v1/datasets/{id}").json() == raw.json()
    assert shared.get(f"/v1/datasets/{id}/content").content == TABLE
    assert "'file'" in refusal(shared.post("/v1/datasets", files={"table": ("a.csv", TABLE)}), 422)


def test_every_example_in_the_schema_is_accepted(shared):
    dataset = shared.post("/v1/datasets", content=TABLE).json()["id"]
    for example in EXAMPLES.values():
        spec = example["value"] | ({"dataset": dataset} if "dataset" in example["value"] else {})
        assert submit(shared, spec)["kind"] == parse_spec(spec).kind


def test_the_docs_page_loads_only_from_this_server(shared):
    page = shared.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2 and "://" not in page
    assert all(shared.get(asset).status_code == 200 for asset in assets)


def test_without_workers_the_server_is_alive_but_not_ready(shared):
    assert shared.get("/healthz").json() == {"status": "ok"}
    assert "workers" in refusal(shared.get("/readyz"), 503)


def test_http_metrics_are_labelled_by_route_not_by_what_was_asked(http):
    for n in range(3):
        http.get(f"/v1/experiments/secret{n}")
        http.request(f"SECRET{n}", f"/secret{n}")
    text = http.get("/metrics").text
    assert "secret" not in text.lower()
    assert samples(text)["autoaxiom_http_requests_total", "GET", "/v1/experiments/{id}", "404"] == 3
    assert samples(text)["autoaxiom_http_requests_total", "other", "other", "404"] == 3


def test_experiments_and_data_sets_are_listed_and_deleted(http):
    first, second = (http.post(f"/v1/datasets?filename={name}", content=TABLE).json() for name in "ab")
    assert (first["filename"], second) == ("a", first | {"filename": "b"})
    assert [each["filename"] for each in http.get("/v1/datasets").json()["items"]] == ["b", "a"]
    fit = {"kind": "regression", "dataset": first["id"]}
    fits = [submit(http, fit), submit(http, fit | {"filename": "a"})]
    assert [each["subject"] for each in fits] == ["b", "a"]
    dataset = f"/v1/datasets/{first['id']}"
    for path in (f"/v1/experiments/{each['id']}" for each in fits):
        assert "delete the experiment first" in refusal(http.delete(dataset), 409)
        assert "cancel it first" in refusal(http.delete(path), 409)
        http.post(f"{path}/cancel")
        refusal(http.delete(path, headers={"Origin": "http://other.example"}), 403)
        assert [http.delete(path).status_code, http.delete(path).status_code] == [204, 404]
    assert [http.delete(dataset).status_code, http.get(dataset).status_code] == [204, 404]
