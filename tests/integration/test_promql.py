"""Exported queries, answered by a real Prometheus."""

import random
import shlex
import socket
import subprocess
import threading
from wsgiref.simple_server import WSGIRequestHandler, make_server

import httpx2
import numpy as np
import pytest
import yaml

import autoaxiom
from autoaxiom.errors import InputError
from autoaxiom.export import export_law
from autoaxiom.language.domain import Law
from autoaxiom.language.ir import distinct
from autoaxiom.language.operators import OPERATORS
from autoaxiom.runtime.tape import evaluate
from tests.support.cluster import wait_until
from tests.support.commands import ROOT, command, installed
from tests.support.expressions import BRANCHING, random_expr

SCRAPED = b"""x 1.25
y -2.5
broken NaN
queue_depth{pod="a"} 300
queue_depth{pod="b"} 500
kube_deployment_status_replicas_ready{deployment="web"} 12
web:requests:rate15s 280
"""


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    def exporter(_, respond):
        respond("200 OK", [("Content-Type", "text/plain; version=0.0.4")])
        return [SCRAPED]

    def ask(query):
        reply = httpx2.post(f"http://{address}/api/v1/query", data={"query": query}, trust_env=False).json()
        assert reply["status"] == "success", (reply, query)
        return {one["metric"].get("control"): float(one["value"][1]) for one in reply["data"]["result"]}

    def has_scraped():
        try:
            return ask("x")
        except (httpx2.TransportError, ValueError):
            return False

    folder, quiet = (
        tmp_path_factory.mktemp("prometheus"),
        type("Quiet", (WSGIRequestHandler,), {"log_message": lambda *_: None}),
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with make_server("127.0.0.1", 0, exporter, handler_class=quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        job = {
            "job_name": "plant",
            "scrape_interval": "1s",
            "static_configs": [{"targets": [f"127.0.0.1:{server.server_port}"]}],
        }
        (folder / "config.yml").write_text(yaml.safe_dump({"scrape_configs": [job]}))
        options = ["--config.file=config.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
        with subprocess.Popen(
            [installed("prometheus"), *options], cwd=folder, stderr=subprocess.DEVNULL
        ) as prometheus:
            try:
                wait_until(has_scraped)
                yield ask
            finally:
                prometheus.terminate()
                server.shutdown()


def test_random_laws_agree_with_the_evaluator(answer):
    rng, point = random.Random(3), {"x": 1.25, "y": -2.5}
    exprs = [random_expr(rng, ("x", "y"), rng.randint(2, 20), operators=BRANCHING) for _ in range(300)]
    defined = [
        (expr, value)
        for expr, (value,) in zip(exprs, evaluate(exprs, point), strict=True)
        if np.isfinite(value)
    ]
    assert {node.op for expr, _ in defined for node in distinct(expr)} >= OPERATORS.keys()
    domain = autoaxiom.parse("state x = 0 in -9..9; state y = 0 in -9..9; control u").domain
    for expr, value in defined:
        query = export_law(domain, Law({"u": expr}), "promql", proved=False)
        assert answer(query) == {None: pytest.approx(value, rel=1e-9, abs=1e-12)}, query


def test_several_controls_are_labelled_and_a_bad_reading_gives_no_answer(answer):
    system = autoaxiom.parse("state x = 0 in 0..1; control u[2] in 0..9; control n integer in 0..9")
    law = "u = [if(x > 5, 1, 2), 3 * x]; n = 2.5 * x"
    assert answer(system.export("promql", law)) == {"u[0]": 2, "u[1]": 3, "n": 2}
    for reading in ("absent_metric", "broken", "queue_depth", "x / 0"):
        assert answer(system.export("promql", law, queries={"x": reading})) == {}


def test_the_keda_example_holds_the_query_of_its_command(answer):
    text = (ROOT / "examples" / "keda.yaml").read_text()
    (trigger,) = yaml.safe_load(text)["spec"]["triggers"]
    words = shlex.split(" ".join(line.strip("# \\") for line in text.splitlines() if line.startswith("#   ")))
    exported = command(words[1], ROOT / words[2], *words[3:]).text()
    assert (
        trigger["metadata"]["query"].split()
        == " ".join(line for line in exported.splitlines() if line[0] != "#").split()
    )
    assert answer(trigger["metadata"]["query"]) == {None: pytest.approx(0.03 * 800 - 1.5 * 12 + 0.13 * 280)}


@pytest.mark.parametrize(
    ("law", "queries", "message"),
    [
        ("u = ewma(x, 0.1)", {}, r"PromQL cannot remember, and this law keeps ewma\(x, 0.1\)"),
        ("u = sin(t)", {}, "no metric stands for 't'"),
        ("u = x", {"y": "up"}, "no input 'y'"),
        ("u = x", {"x": "up) or (down"}, "close its brackets"),
        ("u = x", {"x": "up # all"}, "with no comment"),
    ],
)
def test_what_promql_cannot_say_is_refused(law, queries, message):
    with pytest.raises(InputError, match=message):
        autoaxiom.parse("state x = 0 in 0..1; control u").export("promql", law, queries=queries)
