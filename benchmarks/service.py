"""The service's speed: workers, overhead, and a server under load. Run it on an otherwise idle machine.

python -m benchmarks.service workers    # one and two cores, beside the same work in-process
python -m benchmarks.service load       # many clients on a full database
python -m benchmarks.service load --hostile    # the same, while one more sends the worst that it can
"""

import argparse
import itertools
import multiprocessing
import os
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

# As in a worker, and before NumPy loads.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

import httpx2
import numpy as np
import psutil
from sqlalchemy import func, insert, select, true

from autoaxiom.errors import InputError
from autoaxiom.evolve.presets import study_for
from autoaxiom.papers import recovery
from autoaxiom.system import parse
from autoaxiom_api.client import Client
from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.kinds.evolution import EvolutionSpec
from autoaxiom_api.kinds.recovery import RecoverySpec
from autoaxiom_api.settings import load_settings
from autoaxiom_api.store import tables
from autoaxiom_api.store.store import Store
from autoaxiom_api.views import FINISHED, Cost, every
from tests.support import hostile
from tests.support.cluster import wait_until
from tests.support.commands import AUTOSCALER
from tests.support.postgres import throwaway_postgres
from tests.support.records import make_round
from tests.support.server import peak_mb, serving

SOURCE = AUTOSCALER.read_text(encoding="utf-8")
ROUNDS_EACH = 100


def in_process(spec):
    started = time.perf_counter()
    if spec.kind == "recovery":
        recovery.summarize(spec, [recovery.run(run) for run in recovery.plan(spec)])
    else:
        study_for(parse(SOURCE), spec).run(spec.rounds, progress=False).conclude()
    return time.perf_counter() - started


def in_two_processes(spec):
    """The most that this machine allows: the same runs, with no Ray and no database."""
    with multiprocessing.get_context("fork").Pool(2) as pool:
        started = time.perf_counter()
        recovery.summarize(spec, pool.map(recovery.run, recovery.plan(spec), chunksize=2))
        return time.perf_counter() - started


def through(controller, spec):
    started = time.perf_counter()
    experiment_id = controller.submit(spec).id
    list(controller.follow(experiment_id))
    assert controller.store.status(experiment_id) == "succeeded"
    return time.perf_counter() - started


def one_pass(arguments, seed):
    """Each job's seconds in-process, on one core and on two; and the speed-up of two plain processes."""
    jobs = [
        RecoverySpec(suite="nguyen", runs=arguments.runs, seed=seed),
        EvolutionSpec(source=SOURCE, rounds=arguments.rounds, seed=seed),
    ]
    # Each way first does a little other work, so that imports and kernels are loaded.
    warm_ups = [
        RecoverySpec(suite="nguyen", runs=1, seed=10**6),
        EvolutionSpec(source=SOURCE, rounds=1, effort=0.2, seed=10**6),
    ]
    for spec in warm_ups:
        in_process(spec)
    plain = in_two_processes(jobs[0])
    seconds = [[in_process(spec) for spec in jobs]]
    cores = sorted(os.sched_getaffinity(0))
    for count in (1, 2):
        os.sched_setaffinity(0, cores[:count])  # the controller's threads and Ray's processes inherit it
        with tempfile.TemporaryDirectory() as home:
            settings = load_settings(home=home, workers=count, database_url=None, RAY_ADDRESS=None)
            with Controller(settings) as controller, controller.running():
                seconds.append([through(controller, spec) for spec in warm_ups + jobs][2:])
    os.sched_setaffinity(0, cores)
    return np.transpose(seconds), seconds[0][0] / plain


def workers(arguments):
    """A virtual machine's speed drifts by a fifth within minutes, so each ratio is taken within a pass."""
    passes, ceilings = zip(
        *(one_pass(arguments, number * arguments.runs) for number in range(arguments.passes)), strict=True
    )
    print(f"Medians of {arguments.passes} passes, with their range")
    names = f"nguyen, {12 * arguments.runs} runs", f"autoscaler, {arguments.rounds} rounds"
    for name, (alone, one, two) in zip(names, np.transpose(passes, (1, 2, 0)), strict=True):
        print(name)
        for label, values in (("in-process", alone), ("1 core", one), ("2 cores", two)):
            print(f"  {label:<12}{_spread(values, '.1f')} s")
        print(f"  {'overhead':<12}{_spread(one / alone - 1, '.1%')}")
        print(f"  {'speed-up':<12}{_spread(one / two, '.2f')}")
    print(f"Two plain processes speed the first job up by {_spread(ceilings, '.2f')} on this machine.")


def _spread(values, style):
    return f"{np.median(values):{style}} ({min(values):{style}} to {max(values):{style}})"


def fill(store, rounds):
    """Store one experiment, and copy its rows inside the database. Gives the ids."""
    first = store.submit({"kind": "evolution"}, subject="queueing", total=ROUNDS_EACH)
    lease = store.claim("benchmark", 60)
    for number in range(1, ROUNDS_EACH + 1):
        lease.add_round(make_round(number), {})
    lease.succeed({"law": "u = 2"}, Cost())
    experiments = tables.experiments
    with store.database.writing() as connection:
        row = dict(connection.execute(select(experiments)).mappings().one())
        del row["position"]
        ids = [f"copy{index}" for index in range(rounds // ROUNDS_EACH)]
        connection.execute(insert(experiments), [row | {"id": id_} for id_ in ids])
        for table in (tables.events, tables.rounds, tables.axioms, tables.verdicts, tables.metrics):
            columns = [experiments.c.id if column.name == "experiment_id" else column for column in table.c]
            copies = select(*columns).select_from(experiments.join(table, true()))
            copies = copies.where(table.c.experiment_id == first.id, experiments.c.id != first.id)
            connection.execute(insert(table).from_select(table.c.keys(), copies))
        connection.exec_driver_sql("ANALYZE")
    return ids


def read(url, ids, evolution, ready, stop, answers):
    """One read after another, in a process of its own so that the clients do not delay it."""
    paths = {
        "an experiment": "/v1/experiments/{}",
        "a page of experiments": "/v1/experiments?limit=20",
        "15 filler rounds": "/v1/experiments/{}/rounds?limit=15",
        "a real evolution's 15 rounds": f"/v1/experiments/{evolution}/rounds",
        "/metrics": "/metrics",
        "the cost report": "/v1/cost-report",
    }
    waits = defaultdict(list)
    with httpx2.Client(base_url=url, timeout=60, trust_env=False) as http:
        ready.set()
        while not stop.is_set():
            for name, path in paths.items():
                started = time.perf_counter()
                http.get(path.format(random.choice(ids))).raise_for_status()
                waits[name].append(1000 * (time.perf_counter() - started))
                time.sleep(0.02)
    answers.put(dict(waits))


def harass(url, ready, stop, answers):
    """Each hostile request in turn, over and over. Of those accepted, one of each kind runs at any time."""
    hostile.requests()
    answered, running, starts = defaultdict(list), {}, itertools.count()
    with Client(url) as client:

        def cancel(id_):
            with suppress(InputError):  # it has finished
                client.cancel(id_)

        def timed(name, send, *arguments):
            started, answer = time.perf_counter(), None
            with suppress(InputError):
                answer = send(*arguments)
            answered[name, "accepted" if answer else "refused"].append(time.perf_counter() - started)
            return answer

        def submit(name, spec):
            if (experiment := timed(name, client.submit, spec)) is None:
                return
            if name in running and client.experiment(running[name]).status not in FINISHED:
                cancel(experiment.id)
            else:
                running[name] = experiment.id

        ready.set()
        for name, (_, file) in itertools.cycle(hostile.requests().items()):
            upload = f"an upload of {len(file or '') / 1e6:.0f} MB"
            submit(
                name,
                timed(upload, hostile.prepared, client, name) if file else hostile.prepared(client, name),
            )
            vector = hostile.long_vector(start=next(starts))
            submit("a new domain with a long vector", {"kind": "simulation", "source": vector})
            if stop.wait(1):
                break
        for id_ in running.values():
            cancel(id_)
    answers.put(dict(answered))


def in_background(work, *arguments):
    """Start `work` in a process of its own. Gives a function that stops it and returns its answer."""
    context = multiprocessing.get_context("spawn")
    ready, stop, answers = context.Event(), context.Event(), context.Queue()
    context.Process(target=work, args=(*arguments, ready, stop, answers), daemon=True).start()
    ready.wait()
    return lambda: stop.set() or answers.get(timeout=120)


def load(arguments):
    with ExitStack() as stack:
        url = f"sqlite:///{stack.enter_context(tempfile.TemporaryDirectory())}/autoaxiom.db"
        if not arguments.sqlite:
            url = stack.enter_context(throwaway_postgres(fsync=True)).url
        store = Store(url)
        filler = fill(store, arguments.stored)
        server = stack.enter_context(serving({"AUTOAXIOM_DATABASE_URL": url}))
        with Client(server.url) as client:
            evolution = client.submit({"kind": "evolution", "source": SOURCE, "seeds": 8, "effort": 0.05})
            client.wait(evolution.id)
            client.cost_report()
        process, memory, turnarounds = psutil.Process(server.process.pid), [], []

        def work(numbers):
            """Each request is sent twice, as by a client that missed the first answer."""
            ids = []
            with Client(server.url) as client:
                for number in numbers:
                    spec = {"kind": "simulation", "source": SOURCE, "law": f"replicas = {30 + number / 1000}"}
                    sent = time.perf_counter()
                    (id_,) = {client.submit(spec, idempotency_key=str(number)).id for _ in range(2)}
                    ids.append(id_)
                    if not arguments.burst:
                        client.wait(id_)
                        turnarounds.append(time.perf_counter() - sent)
                    memory.append(process.memory_info().rss / 2**20)
            return ids

        stop_harassing = in_background(harass, server.url) if arguments.hostile else dict
        stop_reading = in_background(read, server.url, filler, evolution.id)
        started, cpu = time.perf_counter(), sum(process.cpu_times()[:2])
        numbers = range(arguments.experiments)
        shares = [numbers[first :: arguments.clients] for first in range(arguments.clients)]
        with ThreadPoolExecutor(arguments.clients) as clients:
            ids = [id_ for share in clients.map(work, shares) for id_ in share]
        wait_until(lambda: time.sleep(0.2) or not _unfinished(store, set(ids)), seconds=3600)
        seconds, cpu = time.perf_counter() - started, sum(process.cpu_times()[:2]) - cpu
        waits, hostility = stop_reading(), stop_harassing()

        stories = [[event.data["status"] for event in store.news(id_, 0)] for id_ in set(ids)]
        with store.database.reading() as connection:
            stored = connection.scalar(select(func.count()).select_from(tables.rounds))
        print(f"{store.database.engine.name} with {stored:,} rounds, and {arguments.clients} clients")
        print(f"{stories.count(['queued', 'running', 'succeeded'])} of {len(ids)} ran exactly once")
        print(f"in {seconds:.0f} s, of which the server computed {cpu:.1f} s")
        print("server's MB at each fifth:", *(f"{part[-1]:.0f}" for part in np.array_split(memory, 5)))
        print(f"and at its peak: {peak_mb(server.process.pid):.0f}")
        if turnarounds:
            print(f"seconds from POST to result: {_spread(turnarounds, '.1f')}")
        for (name, outcome), values in hostility.items():
            print(f"{name:<34}{outcome:<9}{len(values):>3} times, in {_spread(values, '.2f')} s")
        print(f"{'read':<30}{'count':>6}{'median ms':>11}{'p99 ms':>8}")
        for name, values in (waits | {"all": np.concatenate(list(waits.values()))}).items():
            print(f"{name:<30}{len(values):>6}{np.median(values):>11.0f}{np.percentile(values, 99):>8.0f}")


def _unfinished(store, ids):
    pages = (every(partial(store.experiments, status=status)) for status in ("queued", "running"))
    return any(experiment.id in ids for page in pages for experiment in page)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parts = parser.add_subparsers(required=True)
    part = parts.add_parser("workers")
    part.add_argument("--runs", type=int, default=30, help="of each of the 12 problems")
    part.add_argument("--rounds", type=int, default=8)
    part.add_argument("--passes", type=int, default=5)
    part.set_defaults(measure=workers)
    part = parts.add_parser("load")
    part.add_argument("--experiments", type=int, default=1000)
    part.add_argument("--clients", type=int, default=20)
    part.add_argument("--stored", type=int, default=100_000, help="rounds in the database beforehand")
    part.add_argument("--burst", action="store_true", help="clients do not wait for one before the next")
    part.add_argument("--hostile", action="store_true", help="one more client sends hostile requests")
    part.add_argument("--sqlite", action="store_true", help="in place of Postgres")
    part.set_defaults(measure=load)
    arguments = parser.parse_args()
    arguments.measure(arguments)


if __name__ == "__main__":
    main()
