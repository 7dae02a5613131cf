"""Two servers, two Ray nodes and Postgres, as real processes that are killed one after another.

The tests share them and run in order: the last ones leave fewer behind.
"""

import json
import signal
import threading
import zlib
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import psutil
import pytest
from sqlalchemy import select

from autoaxiom.evolve.proposers.llm.settings import ModelSettings
from autoaxiom_api.client import Client
from autoaxiom_api.store.store import Store
from autoaxiom_api.store.tables import experiments
from autoaxiom_api.views import FINISHED
from autoaxiom_workers.processes import has_ended
from tests.support.cluster import family, ray_cluster, wait_until
from tests.support.evolving import TANK, evolved, tank
from tests.support.postgres import throwaway_postgres
from tests.support.sameness import assert_same
from tests.support.scripted_model import proposes, scripted_model
from tests.support.server import serving

SEARCH = {"rounds": 4, "seeds": 8, "effort": 0.05}
LLM = {**SEARCH, "proposer": "llm", "proposals": 1}


class Model:
    """Its answer depends on the request alone. It can hold one request, to stop a run at a known place."""

    def __init__(self):
        self.calls, self.hold_at = 0, None
        self.holding, self.go_on = threading.Event(), threading.Event()

    def __call__(self, request):
        self.calls += 1
        if self.calls == self.hold_at:
            self.holding.set()
            self.go_on.wait(300)
        # It is always out of range, so all three agents speak in every round.
        return proposes(f"u = 0.{zlib.crc32(json.dumps(request['messages']).encode())} * level - 1")


@pytest.fixture(scope="module")
def lab():
    with ExitStack() as stack:
        model = Model()
        url = stack.enter_context(scripted_model(model)).url
        stack.callback(lambda: model.go_on.set())
        postgres = stack.enter_context(throwaway_postgres())
        cluster = stack.enter_context(ray_cluster(nodes=2))
        environment = {"AUTOAXIOM_DATABASE_URL": postgres.url, "AUTOAXIOM_LEASE_SECONDS": "4"}
        environment |= cluster.environment | {"OPENAI_BASE_URL": url, "AUTOAXIOM_MAX_RUNNING": "1"}
        servers = [stack.enter_context(serving(environment)) for _ in range(2)]
        references = {"search": evolved(tank(), **SEARCH)}
        references["llm"] = evolved(tank(), model=ModelSettings(OPENAI_BASE_URL=url), **LLM)
        store, calls = Store(postgres.url), model.calls
        yield SimpleNamespace(**locals())


def submit(lab, kind="evolution", **options):
    with Client(lab.servers[0].url) as client:
        return client.submit({"kind": kind, "source": TANK, **options}).id


def holder(lab, id_):
    with lab.store.database.reading() as connection:
        name = connection.scalar(select(experiments.c.lease_holder).filter_by(id=id_))
    return next((server for server in lab.servers if str(name).endswith(f":{server.process.pid}")), None)


def finish(lab, id_, reference):
    wait_until(lambda: lab.store.status(id_) in FINISHED, seconds=300)
    assert_same(lab.store, id_, lab.references[reference])


@contextmanager
def held_at_the_model(lab, paid_twice):
    """An llm run, stopped inside a round that has stored some of its replies."""
    model = lab.model
    model.calls, model.hold_at = 0, lab.calls // 2 + 2
    model.holding, model.go_on = threading.Event(), threading.Event()
    id_ = submit(lab, **LLM)
    assert model.holding.wait(300)
    stored = lab.store.rounds(id_).items
    assert lab.store.experiment(id_).cost.tokens > sum(round_.cost.tokens for round_ in stored) > 0
    yield id_
    finish(lab, id_, "llm")
    assert model.calls == lab.calls + paid_twice
    assert lab.store.experiment(id_).cost.tokens == 920 * lab.calls


def busy_worker(node):
    for process in family(node.pid):
        with suppress(psutil.Error):
            if "ray::perform" in process.cmdline():
                return process
    return None


def caught_in_a_task(lab, node):
    """A search, and a worker of this node that is stopped in the middle of one of its tasks."""
    id_ = submit(lab, **SEARCH)

    def catch():
        nonlocal id_
        if lab.store.status(id_) in FINISHED:
            id_ = submit(lab, **SEARCH)
        if worker := busy_worker(node):
            worker.suspend()
            wait_until(lambda: worker.status() == psutil.STATUS_STOPPED)
            if busy_worker(node) == worker:
                return worker
            worker.resume()
        return None

    worker = wait_until(catch, seconds=300)
    return id_, worker


def test_two_controllers_share_the_queue(lab):
    first, worker = caught_in_a_task(lab, lab.cluster.nodes[0])
    # Each runs one at a time, so the second must go to the other.
    second = submit(lab, **SEARCH)
    wait_until(lambda: lab.store.status(second) != "queued")
    assert lab.store.status(first) == "running"
    worker.resume()
    for id_ in (first, second):
        finish(lab, id_, "search")


def test_a_restart_of_postgres_loses_not_even_the_reply_on_its_way(lab):
    with held_at_the_model(lab, paid_twice=0) as id_:
        server = holder(lab, id_)
        lab.postgres.stop()
        lab.model.go_on.set()
        wait_until(lambda: "is unavailable" in server.log.read_text())
        others = [other.process for other in lab.servers if other is not server]
        # Once the lease has expired either may take it. Here the holder comes back first.
        with frozen(*others):
            lab.postgres.start()
            wait_until(lambda: lab.store.status(id_) in FINISHED, seconds=300)


def test_a_restart_of_postgres_under_a_search(lab):
    id_, worker = caught_in_a_task(lab, lab.cluster.nodes[0])
    lab.postgres.restart()
    worker.resume()
    finish(lab, id_, "search")


@contextmanager
def frozen(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


def test_a_controller_that_lost_its_lease_writes_nothing(lab):
    with held_at_the_model(lab, paid_twice=1) as id_:
        server = holder(lab, id_)
        with frozen(server.process):
            lab.model.go_on.set()
            wait_until(lambda: lab.store.experiment(id_).progress.done > SEARCH["rounds"] // 2)
    assert server.process.poll() is None


def test_a_killed_worker(lab):
    id_, worker = caught_in_a_task(lab, lab.cluster.nodes[0])
    worker.kill()
    finish(lab, id_, "search")


def test_a_killed_controller_leaves_no_process_and_no_stored_reply_is_paid_again(lab):
    with held_at_the_model(lab, paid_twice=1) as id_:
        lab.servers.remove(server := holder(lab, id_))
        its_own = family(server.process.pid)
        server.process.kill()
        wait_until(lambda: all(map(has_ended, its_own)))
    lab.model.go_on.set()


def test_a_killed_node(lab):
    id_, _ = caught_in_a_task(lab, lab.cluster.nodes[1])
    lab.cluster.kill(lab.cluster.nodes[1])
    finish(lab, id_, "search")


def test_a_killed_head(lab):
    (head,) = lab.cluster.nodes
    id_, _ = caught_in_a_task(lab, head)
    lab.cluster.kill(head)
    lab.cluster.add_node(head=True)
    finish(lab, id_, "search")


def test_cancel_from_another_process_kills_the_task(lab):
    endless = TANK.replace("simulate 40 steps", "simulate 1000000 steps")
    id_ = submit(lab, "simulation", source=endless, seeds=100_000)
    worker = wait_until(lambda: busy_worker(lab.cluster.nodes[0]))
    lab.store.cancel(id_)
    wait_until(lambda: has_ended(worker), seconds=30)
    assert lab.store.status(id_) == "cancelled"


def test_sigterm_to_a_node_leaves_nothing_behind(lab):
    (head,) = lab.cluster.nodes
    its_own = family(head.pid)
    head.terminate()
    wait_until(lambda: all(map(has_ended, its_own)), seconds=60)
