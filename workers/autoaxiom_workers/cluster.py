"""Starting and joining Ray. No other module does either.

Left to its defaults, Ray finds its own address through a public one, and a head queries the clouds'
metadata addresses. It has no public switch for that, so the private hooks are all here, and Ray's minor
version is fixed. These functions take over the process: they rewrite its environment before importing Ray.
"""

from __future__ import annotations

import json
import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Mapping
from typing import Any

from autoaxiom.errors import InputError
from autoaxiom_workers.errors import ClusterError

LOOPBACK = "127.0.0.1"
# A node with workers has one more, which no long task may take. To Ray it is a resource of this name.
SPARE = "spare"
_OBJECT_STORE_BYTES = 100 * 2**20

# A list of what to keep, since a secret can have any name.
_KEPT = {"PATH", "HOME", "USER", "LANG", "TZ", "TMPDIR", "VIRTUAL_ENV", "AUTOAXIOM_HOME", "AUTOAXIOM_DATA"}
_KEPT |= {"AUTOAXIOM_PLANT_SECONDS"}
_KEPT_PREFIXES = (
    *("LC_", "LD_", "DYLD_", "XDG_", "PYTHON", "MPL", "RAY_"),
    *("NUMBA_", "NPY_", "OPENBLAS_", "MKL_"),  # these choose instructions, and so a result's last digits
)
# Each worker has one core. More threads would only fight, and would reorder sums.
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
RAY_DEFAULTS = {
    "RAY_gcs_rpc_server_reconnect_timeout_s": "20",
    "RAY_worker_niceness": "0",  # at Ray's 15, any other busy program starves the workers
    # A worker serves one controller. Ray would end it after an idle second to make room for another's,
    # and each new one spends seconds on imports.
    "RAY_idle_worker_killing_time_threshold_ms": "600000",
}


def scrubbed(environment: Mapping[str, str]) -> dict[str, str]:
    """What a worker may see of an environment: no key, API token or database URL."""
    kept = {
        name: text for name, text in environment.items() if name in _KEPT or name.startswith(_KEPT_PREFIXES)
    }
    kept.pop("RAY_ADDRESS", None)
    return {
        **RAY_DEFAULTS,
        **kept,
        **({"RAY_AUTH_MODE": "token"} if kept.get("RAY_AUTH_TOKEN") else {}),
        **{f"{library}_NUM_THREADS": "1" for library in _ONE_THREAD},
        "VECLIB_MAXIMUM_THREADS": "1",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps Ray on 127.0.0.1, on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_AUTO_CONNECT": "0",  # or else a call after a shutdown starts Ray with its defaults
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or else `uv run` makes Ray build a second environment
    }


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """Somewhere for Ray's logs and sockets. A socket's path must be short, which TMPDIR need not be."""
    return tempfile.TemporaryDirectory(prefix="axiom-", dir="/tmp", ignore_cleanup_errors=True)


def start_local(workers: int | None, folder: str) -> None:
    """Start a private Ray on loopback, with this process as its driver."""
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    _import_ray().init(
        address="local",
        include_dashboard=False,
        num_cpus=workers,
        resources={SPARE: 1},
        num_gpus=0,
        object_store_memory=_OBJECT_STORE_BYTES,
        log_to_driver=False,
        logging_level=logging.ERROR,
        _node_ip_address=LOOPBACK,
        _temp_dir=folder,
    )


def join_as_driver(address: str, folder: str) -> None:
    """A driver needs a node on its own machine, so this starts one that has no workers."""
    head, host = reach(address)
    ray = _import_ray(host)
    parameters = ray._private.parameter.RayParams(
        gcs_address=head,
        node_ip_address=host,
        num_cpus=0,
        num_gpus=0,
        object_store_memory=_OBJECT_STORE_BYTES,
        temp_dir=folder,
    )
    ray._private.node.Node(parameters, head=False)
    ray.init(
        address=head,
        log_to_driver=False,
        logging_level=logging.ERROR,
        _node_ip_address=host,
        _temp_dir=folder,
    )


def run_node(
    *, join: str | None = None, host: str | None = None, port: int = 6379, workers: int | None = None
) -> None:
    """Run a head on `port`, or a node that joins the head at `join`, until SIGTERM or Ctrl-C.

    `host` is where other nodes reach this one. It defaults to loopback for a head, and to the
    address that routes to the head for the others. `workers` defaults to one for each core.
    """
    if not os.environ.get("RAY_AUTH_TOKEN"):
        raise InputError(
            "set RAY_AUTH_TOKEN to one secret on every node and controller: `openssl rand -hex 32`"
        )
    if join is None:
        host = _resolve(host or LOOPBACK)
        _check_free(host, port)
        role = ["--head", f"--port={port}", "--include-dashboard=false"]
    else:
        head, nearest = reach(join)
        host = _resolve(host or nearest)
        role = [f"--address={head}"]
    _import_ray(host)
    from ray.scripts.scripts import cli

    with scratch_folder() as folder:
        options = [f"--node-ip-address={host}", f"--temp-dir={folder}", "--num-gpus=0"]
        # Port 0 lets the system choose, so that several nodes fit on one machine.
        options += ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        options += [f"--object-store-memory={_OBJECT_STORE_BYTES}", "--block", "--log-style=record"]
        if workers is not None:
            options.append(f"--num-cpus={workers}")
        if workers != 0:
            options.append(f"--resources={json.dumps({SPARE: 1})}")
        cli.main(["start", *role, *options], standalone_mode=False)


def reach(address: str) -> tuple[str, str]:
    """Connect once to a head. Gives its IP:PORT, and this machine's address as the head sees it."""
    name, _, port = address.rpartition(":")
    if not name or "/" in name or not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(f"a Ray head's address is HOST:PORT, not {address!r}")
    head = _resolve(name)
    try:
        with socket.create_connection((head, int(port)), timeout=5) as connection:
            return f"{head}:{port}", connection.getsockname()[0]
    except OSError as error:
        raise ClusterError(f"no Ray head answers at {address}: {error.strerror or error}") from None


def _resolve(name: str) -> str:
    try:
        address = socket.gethostbyname(name)
    except (OSError, UnicodeError):
        raise ClusterError(f"the host {name!r} has no IPv4 address") from None
    if address == "0.0.0.0":
        raise InputError("a Ray node needs the address at which others reach it, not 0.0.0.0")
    return address


def _check_free(host: str, port: int) -> None:
    """Ray would report this only after a long wait."""
    try:
        socket.create_server((host, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on {host}:{port}: {error}") from None


def _import_ray(host: str | None = None) -> Any:
    """With a `host`, this process can be part of a cluster, and is known there by that address."""
    environment = scrubbed(os.environ)
    os.environ.clear()
    os.environ.update(environment)
    import ray

    # The API server is the process that probes. The others forward logs and scale a cloud's cluster, which
    # nothing here asks for, and hold 80 MB each.
    for service in ("api_server", "log_monitor", "monitor"):
        assert hasattr(ray._private.node.Node, f"start_{service}")
        setattr(ray._private.node.Node, f"start_{service}", lambda self, **_: None)
    if host is not None:
        ray._private.ray_constants.ENABLE_RAY_CLUSTER = True
        ray._private.services.get_node_ip_address = ray.util.get_node_ip_address = lambda *_, **__: host
    return ray
