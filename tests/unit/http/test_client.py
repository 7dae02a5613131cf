import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import FastAPI

from autoaxiom.errors import InputError
from autoaxiom_api.client import Client
from autoaxiom_api.errors import ConflictError, NotFoundError, QueueFullError, TooLargeError, UnavailableError
from tests.support.web import idle_app, listening

SPEC = {"kind": "evolution", "domain": "queueing"}


@pytest.fixture
def app(tmp_path):
    with idle_app(home=tmp_path, api_token="secret", max_queued=1, max_dataset_mb=1) as http:
        yield http.app


def test_the_client_raises_what_the_service_raised(app):
    with listening(app) as url, Client(url, token="secret") as client, Client(url) as stranger:
        client.submit(SPEC, idempotency_key="one")
        for error, message, call in [
            (ConflictError, "(?i)key", lambda: client.submit(SPEC | {"seed": 1}, idempotency_key="one")),
            (QueueFullError, "wait", lambda: client.submit(SPEC)),
            (InputError, "rounds", lambda: client.submit(SPEC | {"rounds": 0})),
            (TooLargeError, "limit", lambda: client.upload(b"1\n" * 2**20, "big.csv")),
            (NotFoundError, "no experiment", lambda: client.wait("nothing")),
            (NotFoundError, "no experiment", lambda: client.experiment("..")),
            (InputError, "AUTOAXIOM_API_TOKEN", stranger.experiments),
        ]:
            with pytest.raises(error, match=message):
                call()


def test_waiting_outlasts_a_restart_and_sees_each_event_once(app):
    seen, connected = [], threading.Event()
    with ThreadPoolExecutor(1) as pool:
        with listening(app) as url:
            client = Client(url, token="secret")
            id = client.submit(SPEC).id
            waiting = pool.submit(client.wait, id, lambda event: (seen.append(event.id), connected.set()))
            assert connected.wait(60)
        app.state.controller.cancel(id)
        with client, listening(app, int(url.rpartition(":")[2])):
            assert waiting.result(60).status == "cancelled"
    assert seen == [1, 2]
    with Client(url, patience=0) as impatient, pytest.raises(UnavailableError, match="cannot reach"):
        impatient.wait(id)


def test_another_kind_of_server_is_named_as_such():
    other = FastAPI()
    other.get("/v1/experiments")(lambda: "hello")
    with listening(other) as url, Client(url) as client:
        with pytest.raises(InputError, match="does not answer as an AutoAxiom server"):
            client.experiments()
        with pytest.raises(NotFoundError, match="answered 404"):
            client.cost_report()
