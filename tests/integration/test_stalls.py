"""What waits for a worker or for the database must leave the rest of the server answering."""

import threading
from concurrent.futures import ThreadPoolExecutor

from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.http import turns
from autoaxiom_api.http.routes.domains import MAX_PROOFS
from autoaxiom_api.http.routes.pages import MAX_TRACES
from autoaxiom_api.views import Cost
from tests.support.cluster import wait_until
from tests.support.postgres import throwaway_postgres
from tests.support.web import idle_app, refusal, samples

SIMULATION = {"kind": "simulation", "domain": "queueing"}


def test_pages_and_proofs_that_wait_for_a_worker_leave_threads_for_the_rest(tmp_path, monkeypatch):
    waiting, freed = [], threading.Event()

    def busy(task, job, **_):
        waiting.append(task)
        freed.wait(120)
        raise UnavailableError("no worker came free")

    with idle_app(home=tmp_path) as http, ThreadPoolExecutor(MAX_TRACES + MAX_PROOFS) as clients:
        controller = http.app.state.controller
        monkeypatch.setattr(controller, "compute", busy)
        id_ = http.post("/v1/experiments", json=SIMULATION).json()["id"]
        controller.store.claim("test", 60).succeed({"law": "u = 2", "sense": "minimize"}, Cost())
        traces, proof = f"/experiments/{id_}/traces", {"domain": "queueing"}
        try:
            for _ in range(MAX_TRACES):
                clients.submit(http.get, traces)
            for _ in range(MAX_PROOFS):
                clients.submit(http.post, "/v1/verify", json=proof)
            wait_until(lambda: len(waiting) == MAX_TRACES + MAX_PROOFS)
            assert "waiting for a worker already" in http.get(traces).text
            assert "under way already" in refusal(http.post("/v1/verify", json=proof), 429)
            other = http.post("/v1/experiments", json=SIMULATION).json()["id"]
            assert http.post(f"/v1/experiments/{other}/cancel").json()["status"] == "cancelled"
        finally:
            freed.set()
        clients.shutdown()
        assert "no worker came free" in http.get(traces).text


def test_monitoring_reports_a_database_that_hangs(monkeypatch):
    with throwaway_postgres() as postgres, idle_app(database_url=postgres.url) as http:
        with monkeypatch.context() as patch, postgres.frozen():
            patch.setattr(turns, "PROBE_SECONDS", 0.2)
            assert samples(http.get("/metrics").text)["autoaxiom_database_up",] == 0
            assert "the database did not answer" in refusal(http.get("/readyz"), 503)
        assert samples(http.get("/metrics").text)["autoaxiom_database_up",] == 1
