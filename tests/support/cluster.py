"""Real Ray nodes on loopback, started with the product's own function."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from autoaxiom_workers.processes import end_all

NODE = "import sys; from autoaxiom_workers.cluster import run_node; run_node({})"
_PORTS = iter(range(20_000 + os.getpid() % 500 * 20, 32_000))  # other test processes start elsewhere


def wait_until(condition, seconds=120):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def free_port():
    """Below those that the system hands out, so that nothing takes it before it is used."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("no port is free")


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


class Cluster:
    """`environment` holds what a controller needs to join. `nodes` are processes, the head first."""

    def __init__(self):
        self.port = free_port()
        self.environment = {"RAY_ADDRESS": f"127.0.0.1:{self.port}", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        self.nodes = []

    def add_node(self, workers=1, *, head=False):
        place = f"port={self.port}" if head else f"join='127.0.0.1:{self.port}'"
        node = subprocess.Popen(
            [sys.executable, "-c", NODE.format(f"{place}, workers={workers}")],
            env=os.environ | self.environment | {"PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.nodes.append(node)
        printed = ""
        while "Ray runtime started" not in printed:
            line = node.stdout.readline()
            assert line, f"the node did not start:\n{printed}"
            printed += line
        return node

    def kill(self, node):
        """As if its machine were switched off."""
        if node.poll() is None:
            end_all(family(node.pid))
        node.communicate()
        self.nodes.remove(node)


@contextmanager
def ray_cluster(nodes=2, head_workers=1):
    """A head, and further nodes with one worker each."""
    cluster = Cluster()
    try:
        cluster.add_node(head_workers, head=True)
        for _ in range(nodes - 1):
            cluster.add_node()
        yield cluster
    finally:
        for node in cluster.nodes[::-1]:
            cluster.kill(node)
