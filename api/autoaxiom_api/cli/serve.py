"""`serve` and `node`: the processes that stay up. Ctrl-C or SIGTERM ends them cleanly."""

from __future__ import annotations

import gc
import logging
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
from types import FrameType
from typing import Annotated

import typer

from autoaxiom.errors import InputError
from autoaxiom_api.cli.output import note, plain
from autoaxiom_api.settings import load_settings

# Requests that are under way get this long to finish when the server is told to stop.
GRACE_SECONDS = 5
# After this long it leaves whatever is left undone, such as a word with a database that hangs.
STOP_SECONDS = 8

log = logging.getLogger(__name__)


class _PlainLog(logging.Formatter):
    """Text from a request cannot forge a line of the log, or act on the terminal that shows it."""

    def format(self, record: logging.LogRecord) -> str:
        return plain(super().format(record)).replace("\n", "\n    ")


def serve(
    host: Annotated[str, typer.Option(help="Any but loopback needs AUTOAXIOM_API_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Worker processes here. Default: one for each core.")
    ] = None,
    access_log: Annotated[bool, typer.Option("--access-log", help="Log every request.")] = False,
) -> None:
    """Serve the REST API, the pages and the metrics, and run every queued experiment."""
    import uvicorn

    from autoaxiom_api.controller.controller import Controller
    from autoaxiom_api.http.app import create_app
    from autoaxiom_api.http.gate import allowed_hosts

    settings = load_settings() if workers is None else load_settings(workers=workers)
    if workers is not None and settings.ray_address:
        raise InputError("with RAY_ADDRESS set, the workers are the cluster's: give --workers to `node`")
    allowed_hosts(settings, host)  # refuses before anything listens
    _log_to_stderr(access_log)

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            _leave_soon()
            super().handle_exit(sig, frame)

    signal.signal(signal.SIGTERM, _interrupt)  # until uvicorn takes over, and after it
    with _listen(host, port) as listener, Controller(settings) as controller, suppress(KeyboardInterrupt):
        app = create_app(controller, host=host, closing=lambda: server.should_exit)
        config = uvicorn.Config(
            app, log_config=None, access_log=access_log, timeout_graceful_shutdown=GRACE_SECONDS, ws="none"
        )
        server: Server = Server(config)
        with controller.running():
            _keep_pauses_short()
            controller.warm_up()
            name = f"[{host}]" if ":" in host else host
            note(f"Serving on http://{name}:{listener.getsockname()[1]} (the API is described at /docs)")
            server.run([listener])


def node(
    join: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The head to join. Without it, this is the head.")
    ] = None,
    host: Annotated[str | None, typer.Option(help="The address by which other nodes reach this one.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The head's port.")] = 6379,
    workers: Annotated[
        int | None, typer.Option(min=0, max=1024, help="Worker processes here. Default: one for each core.")
    ] = None,
) -> None:
    """Start the head of a Ray cluster, or join one. Every node needs the same RAY_AUTH_TOKEN."""
    from autoaxiom_workers.cluster import run_node

    # Ray answers SIGTERM with SystemExit(1). When one of its processes dies, it leaves by os._exit instead.
    with suppress(KeyboardInterrupt, SystemExit):
        run_node(join=join, host=host, port=port, workers=workers)


def _interrupt(*_: object) -> None:
    _leave_soon()
    raise KeyboardInterrupt


def _leave_soon() -> None:
    """Nothing is lost by it: the leases expire, and Ray and the sandbox end when their pipes close."""

    def leave() -> None:
        log.warning(
            "Not everything stopped within %d s. Its experiments can be claimed shortly.", STOP_SECONDS
        )
        os._exit(0)

    timer = threading.Timer(STOP_SECONDS, leave)
    timer.daemon = True
    timer.start()


def _keep_pauses_short() -> None:
    """A request waits for whichever thread holds the interpreter, in an import or a collection above all."""
    for module in ("autoaxiom.evolve.presets", "pint", "scipy.special", "sympy"):
        import_module(module)
    gc.freeze()  # a full collection would spend 0.15 s on the modules' objects
    gc.set_threshold(10_000)  # at 700, objects that live for one request set off a full one every few seconds
    sys.setswitchinterval(0.001)  # a read gives way at each of its round trips to the database


def _listen(host: str, port: int) -> socket.socket:
    """Before Ray starts, so that a port in use is reported at once."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, TypeError) as error:  # TypeError is how sockets refuse a name that cannot be encoded
        raise InputError(f"cannot listen on {host}:{port}: {error}") from None
    # Connections inherit it. Without it each answer waits 40 ms for an acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _log_to_stderr(access_log: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainLog("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING)
    for name in ("autoaxiom_api", *(["uvicorn.access"] if access_log else [])):
        logging.getLogger(name).setLevel(logging.INFO)
