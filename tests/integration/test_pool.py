"""Tasks on one worker, of a real local Ray and of a nursery."""

import math
import operator
import time
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import psutil
import pytest

from autoaxiom.errors import SourceError
from autoaxiom_workers import pool as pool_module
from autoaxiom_workers.calls import File, Named
from autoaxiom_workers.errors import DeadlineError, MemoryLimitError, StoppedError, TaskError
from autoaxiom_workers.nursery import Nursery
from autoaxiom_workers.pool import ATTEMPTS, Pool
from autoaxiom_workers.processes import end_all, has_ended
from autoaxiom_workers.share import Share
from tests.support import tasks
from tests.support.cluster import wait_until

SECRETS = ("OPENAI_API_KEY", "AUTOAXIOM_API_TOKEN", "AUTOAXIOM_DATABASE_URL", "PGPASSWORD", "ANY_OTHER_NAME")


def processes(program):
    (head,) = (p for p in psutil.Process().children() if f"autoaxiom_workers.{program}" in p.cmdline())
    return [head, *head.children(recursive=True)]


@pytest.fixture(scope="module", params=["driver", "nursery"])
def program(request):
    return request.param


@pytest.fixture(scope="module")
def pool(program):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        patch.setenv("OPENBLAS_NUM_THREADS", "8")
        for name in SECRETS:
            patch.setenv(name, "hunter2")
        forks = closing(Nursery()) if program == "nursery" else nullcontext()
        with forks as nursery, Pool(workers=1, megabytes=1000, nursery=nursery) as pool:
            wait_until(lambda: pool.workers)
            yield pool
            started = processes(program)
            folder = Path(started[0].cwd())
    assert all(map(has_ended, started))
    assert not folder.exists()


@pytest.fixture
def share(pool):
    with Share(pool, deadline=120) as share:
        yield share


def test_answers_come_in_order(share):
    assert share.map(math.isqrt, [n * n for n in range(20)]) == list(range(20))
    assert share.map(partial(operator.add, 1), [1]) == [2]
    assert len(share.map(bytes, [5 * 2**20])[0]) == 5 * 2**20


def test_workers_have_no_secret_and_one_thread(share):
    ((environment, threads),) = share.map(tasks.surroundings, [None])
    assert "hunter2" not in environment.values()
    assert set(threads) == {1}


def test_ray_listens_on_loopback_only_and_a_nursery_nowhere(pool, program):
    listening = [c.laddr.ip for p in processes(program) for c in p.net_connections() if c.status == "LISTEN"]
    addresses = {address.removeprefix("::ffff:") for address in listening}
    assert addresses == {"driver": {"127.0.0.1"}, "nursery": set()}[program]


def test_peak_memory_is_of_one_task(share):
    share.map(tasks.hold, [200])
    large = share.take_usage()
    share.map(tasks.hold, [1])
    assert (large.peak_rss_bytes - share.take_usage().peak_rss_bytes) / 2**20 == pytest.approx(199, abs=15)


def test_an_error_on_purpose_arrives_whole_and_a_bug_is_named(share):
    with pytest.raises(SourceError, match=r"mine\.axiom:7:1"):
        share.map(tasks.refuse, [7])
    with pytest.raises(TaskError, match="'isqrt' met a bug: ValueError"):
        share.map(math.isqrt, [-1])


def test_a_task_is_held_to_its_memory(share):
    with pytest.raises(MemoryLimitError, match="1,000 MB"):
        share.map(tasks.hold, [1100])
    assert share.map(tasks.hold, [10]) == [10 * 2**20]


def test_a_file_is_read_when_its_task_is_sent_and_its_error_reaches_the_caller(share):
    def missing():
        raise SourceError("it is gone", "file", 1, 1)

    assert share.map(File.read, [File("id", lambda: [b"who", b"le"])]) == [b"whole"]
    with pytest.raises(SourceError, match="it is gone"):
        share.map(File.read, [File("id", missing)])


def test_a_small_job_runs_beside_a_task_that_cannot_be_cut(pool, share, tmp_path, monkeypatch):
    endless = share.submit(tasks.wait_for, tmp_path / "gate")
    wait_until((tmp_path / "gate.reached").exists)
    with Share(pool, 120) as large, Share(pool, 120, head_start=10) as small:
        behind = large.submit(math.isqrt, 4)
        assert small.map(math.isqrt, [9, 16]) == [3, 4]
        assert large.is_starved() and not share.is_starved() and not pool.has_free_worker()
        # One that was not small after all gives the spare worker up, and loses nothing but time.
        monkeypatch.setattr(pool_module, "SPARE_SECONDS", 0.2)
        mistaken = small.submit(tasks.wait_for, tmp_path / "second")
        wait_until(lambda: (tmp_path / "second.reached").exists() and small.is_starved())
        for gate in ("gate", "second"):
            (tmp_path / gate).touch()
        assert [share.collect(each) for each in (endless, behind, mistaken)] == ["through", 2, "through"]


def test_a_task_stuck_in_c_ends_at_its_deadline(pool, tmp_path):
    with Share(pool, deadline=1) as share, pytest.raises(DeadlineError, match="deadline of 1 s"):
        share.map(tasks.stick_in_c, [tmp_path / "pid"])
    wait_until(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))


def test_closing_a_share_kills_its_task(share, tmp_path):
    marker = tmp_path / "pid"
    futures = [share.submit(tasks.stick_in_c, marker) for _ in range(3)]
    worker = psutil.Process(int(wait_until(lambda: marker.exists() and marker.read_text())))
    share.close()
    assert all(isinstance(future.exception(), StoppedError) for future in futures)
    wait_until(lambda: has_ended(worker), seconds=60)
    with pytest.raises(StoppedError):
        share.submit(math.isqrt, 1)


def test_a_crash_is_retried(share, tmp_path):
    assert share.map(tasks.crash, [(tmp_path / "marks", 1)]) == ["survived"]


def test_a_task_that_always_crashes_fails_and_holds_up_no_other(pool, share, tmp_path):
    doomed = share.submit(tasks.crash, (tmp_path / "marks", 100))
    with Share(pool, deadline=120) as other:
        assert other.map(math.isqrt, [9]) == [3]
        assert not doomed.done()
    with pytest.raises(TaskError, match="'crash' crashed its worker 4 times: its process died"):
        share.collect(doomed)
    assert len((tmp_path / "marks").read_text()) == ATTEMPTS["crashed"]


def test_a_large_job_does_not_starve_a_small_one(pool, share):
    large = [share.submit(time.sleep, 0.05) for _ in range(5900)]
    share.collect(large[0])
    with Share(pool, deadline=120) as small:
        for _ in range(3):
            small.map(time.sleep, [0.01, 0.01])
    assert sum(future.done() for future in large) < 100


def test_whichever_of_its_parts_is_killed_it_starts_again(share, tmp_path, program):
    for victim in {"driver": ["head", "raylet"], "nursery": ["head"]}[program]:
        future = share.submit(tasks.wait_for, gate := tmp_path / victim)
        wait_until(gate.with_suffix(".reached").exists)
        before = processes(program)
        (before[0] if victim == "head" else next(p for p in before if p.name() == victim)).kill()
        wait_until(lambda before=before: all(map(has_ended, before)))
        gate.touch()
        assert share.collect(future) == "through"


def test_a_failed_warm_up_and_workers_that_die_idle_cost_no_task():
    with (
        closing(Nursery(Named("os", "getcwd_"))) as nursery,
        Pool(workers=5, nursery=nursery) as pool,
        Share(pool, 60) as share,
    ):
        share.map(time.sleep, [0.5] * 5)
        (head,) = (p for p in psutil.Process().children() if "getcwd_" in p.cmdline())
        assert len(head.children()) > ATTEMPTS["crashed"]
        end_all(head.children())
        assert share.map(math.isqrt, [9]) == [3]


def test_a_helper_of_a_worker_may_remove_its_files_first(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    with closing(Nursery()) as nursery:
        with Pool(workers=1, nursery=nursery) as pool, Share(pool, 60) as share:
            share.map(tasks.keep_a_helper, [scratch := tmp_path / "scratch"])
        # A worker that left with its pool would have let the helper go unwatched by now.
        with Pool(workers=1, nursery=nursery) as pool, Share(pool, 60) as share:
            assert share.map(math.isqrt, [9]) == [3]
        assert scratch.exists()
    assert not scratch.exists()
