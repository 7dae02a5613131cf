"""The web application on a real database, with a controller that runs nothing and so needs no Ray."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.http.app import create_app
from autoaxiom_api.settings import load_settings


@contextmanager
def idle_app(*, host="127.0.0.1", **settings):
    with Controller(load_settings(**settings)) as controller:
        app = create_app(controller, host=host)
        with TestClient(app, base_url="http://127.0.0.1:8000", follow_redirects=False) as http:
            yield http


def refusal(response, status):
    """The message of an answer in the one error format."""
    assert response.status_code == status, response.text
    assert set(response.json()) == {"error"}
    assert set(response.json()["error"]) == {"code", "message", "details"}
    return response.json()["error"]["message"]


def samples(text):
    """A scrape, as {(name, *label values in the order of the labels' names): value}."""
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }


@contextmanager
def listening(app, port=0):
    """The URL of an application that a thread serves."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    app.state.closing = lambda: server.should_exit
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
