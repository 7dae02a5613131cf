"""What is refused before Ray is even imported."""

import socket

import pytest

from autoaxiom.errors import InputError
from autoaxiom_workers.cluster import reach, run_node
from autoaxiom_workers.errors import ClusterError


@pytest.mark.parametrize(
    "address", ["auto", "ray://localhost:10001", "localhost:port", "localhost:70000", ":1"]
)
def test_an_address_is_host_and_port(address):
    with pytest.raises(InputError, match="HOST:PORT"):
        reach(address)


def test_a_head_that_is_not_there():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ClusterError, match="no Ray head answers"):
            reach(f"127.0.0.1:{silent.getsockname()[1]}")


def test_a_node_needs_a_token_and_a_free_port(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.delenv("RAY_AUTH_TOKEN", raising=False)
        with pytest.raises(InputError, match="RAY_AUTH_TOKEN"):
            run_node(port=taken.getsockname()[1])
        monkeypatch.setenv("RAY_AUTH_TOKEN", "secret")
        with pytest.raises(InputError, match="cannot listen"):
            run_node(port=taken.getsockname()[1])
