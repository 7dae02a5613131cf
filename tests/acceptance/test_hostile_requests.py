"""One real server on Postgres, sent small requests that stand for much work. The tests run in order.

Its memory is capped, so that a regression fails here and does not take the machine with it.
"""

import resource
from contextlib import ExitStack, closing, suppress
from types import SimpleNamespace

import httpx2
import psutil
import pytest

from autoaxiom.errors import InputError
from autoaxiom_api.client import Client
from autoaxiom_api.controller.scheduler import DEFERENCE_SECONDS
from autoaxiom_api.store.store import Store
from autoaxiom_workers.processes import has_ended
from tests.support import hostile
from tests.support.cluster import family, wait_until
from tests.support.commands import TANK
from tests.support.postgres import throwaway_postgres
from tests.support.server import peak_mb, serving
from tests.support.web import samples

SMALL = {"kind": "simulation", "source": TANK, "seeds": 8}
# Each is one task of minutes.
LONG = {"kind": "simulation", "source": hostile.long_vector(10**7), "seeds": 8}


@pytest.fixture(scope="module")
def lab():
    with ExitStack() as stack:
        postgres = stack.enter_context(throwaway_postgres())
        settings = {"AUTOAXIOM_DATABASE_URL": postgres.url, "AUTOAXIOM_MAX_RUNNING": "8"}
        server = stack.enter_context(serving(settings, "--workers", 1))
        controller = psutil.Process(server.process.pid)
        controller.rlimit(resource.RLIMIT_DATA, (controller.memory_info().data + 2**31,) * 2)
        client = stack.enter_context(Client(server.url))
        # A new installation compiles its kernels first, which on a slow machine outlasts the spare worker.
        client.wait(client.submit(SMALL).id)
        yield SimpleNamespace(**locals())


def waiting(lab):
    return samples(httpx2.get(f"{lab.server.url}/metrics", trust_env=False).text)["autoaxiom_queue_depth",]


def test_a_busy_controller_leaves_work_to_others_and_reports_what_waits(lab):
    first = lab.client.submit(LONG)
    assert first.estimated_seconds > 100
    wait_until(lambda: lab.client.experiment(first.id).status == "running")
    ids = [lab.client.submit(LONG).id for _ in range(8)]
    wait_until(lambda: len(lab.client.experiments(status="running").items) == 7)
    second = lab.client.experiment(ids[0])
    assert (second.started_at - second.created_at).total_seconds() > DEFERENCE_SECONDS - 0.1
    wait_until(lambda: waiting(lab) == 8)


def test_a_small_job_finishes_while_long_ones_hold_every_worker_and_their_places(lab):
    assert lab.client.wait(lab.client.submit(SMALL).id).status == "succeeded"
    assert lab.client.verify({"source": TANK})["verdict"] == "proved"
    unfinished = [each for each in lab.client.experiments().items if each.status != "succeeded"]
    assert len(unfinished) == 9
    for experiment in unfinished:
        lab.client.cancel(experiment.id)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("an xlsx with an endless row", "past the limit"),
        ("a CSV past the limit", "past the limit"),
        ("nine million declared numbers", "more than 200,000 numbers"),
        ("a simulation without end", "AUTOAXIOM_MAX_HOURS"),
    ],
)
def test_past_a_limit_a_request_is_refused(lab, name, reason):
    with pytest.raises(InputError, match=reason):
        lab.client.submit(hostile.prepared(lab.client, name))


@pytest.mark.parametrize("name", ["a CSV of 995,000 rows", "a domain too long for the door"])
def test_within_the_limits_it_is_accepted_and_costs_the_controller_nothing(lab, name):
    spec = hostile.prepared(lab.client, name)
    assert lab.client.cancel(lab.client.submit(spec).id).status == "cancelled"
    assert peak_mb(lab.server.process.pid) < 500


def test_a_table_too_long_for_the_door_is_read_by_a_worker(lab):
    table = hostile.long_table(8000) + b"1,1,1,1,1,1,1,1,1,oops\n" + hostile.long_table(1000)[20:]
    fit = lab.client.submit({"kind": "regression", "dataset": lab.client.upload(table, "deep.csv").id})
    assert "deep.csv, line 8002, column 'y': 'oops'" in lab.client.wait(fit.id).error


def test_sigterm_ends_the_server_while_postgres_hangs(lab):
    id_ = lab.client.submit(LONG).id
    wait_until(lambda: lab.client.experiment(id_).status == "running")
    started = family(lab.server.process.pid)
    with lab.postgres.frozen():
        with suppress(httpx2.TimeoutException):
            httpx2.get(f"{lab.server.url}/v1/experiments", timeout=1, trust_env=False)
        lab.server.process.terminate()
        assert lab.server.process.wait(30) == 0
        wait_until(lambda: all(map(has_ended, started)), seconds=30)
    with closing(Store(lab.postgres.url)) as store:
        assert wait_until(lambda: store.claim("successor", 60)).experiment.id == id_
