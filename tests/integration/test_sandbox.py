"""The process in which a request's input is first read."""

import math
import os
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from autoaxiom.errors import SourceError
from autoaxiom_api.errors import UnavailableError
from autoaxiom_workers.calls import File
from autoaxiom_workers.errors import DeadlineError
from autoaxiom_workers.processes import end_all, has_ended
from autoaxiom_workers.sandbox import Sandbox
from tests.support import tasks
from tests.support.cluster import family, wait_until


def processes():
    (supervisor,) = (p for p in psutil.Process().children() if "autoaxiom_workers.nursery" in p.cmdline())
    return family(supervisor.pid)


@pytest.fixture(scope="module")
def run():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
        patch.setenv("OPENAI_API_KEY", "hunter2")
        with closing(Sandbox()) as sandbox:
            yield lambda function, job, large=False, waited=0: sandbox.run(
                function, job, large=large, waited=waited
            )
            started = processes()
    wait_until(lambda: all(map(has_ended, started)))


def test_answers_errors_and_bugs_arrive(run):
    assert [run(math.isqrt, 9, large) for large in (False, True)] == [3, 3]
    assert run(os.getenv, "OPENAI_API_KEY") is None
    with pytest.raises(SourceError, match=r"mine\.axiom:7:1"):
        run(tasks.refuse, 7)
    with pytest.raises(RuntimeError, match="ValueError"):
        run(math.isqrt, -1)


@pytest.mark.parametrize(
    ("function", "job"), [(math.factorial, 10**8), (tasks.hold, 2000)], ids=["time", "memory"]
)
def test_past_a_limit_the_call_ends_and_the_next_is_served(run, function, job):
    with pytest.raises(DeadlineError):
        run(function, job)
    assert run(math.isqrt, 16) == 4


def test_a_file_that_breaks_off_leaves_nothing_behind(run):
    def breaking():
        yield b"half"
        raise UnavailableError("the database went away")

    with pytest.raises(UnavailableError):
        run(File.read, File("id", breaking))
    assert run(File.read, File("id", lambda: [b"who", b"le"])) == b"whole"


def test_a_late_request_is_read_only_if_that_is_cheap(run):
    assert run(File.read, File("id", lambda: [b"short"]), waited=5) == b"short"
    with pytest.raises(DeadlineError, match="held it up"):
        run(File.read, File("id", lambda: [b"part"] * 3), waited=5)
    with pytest.raises(DeadlineError, match=r"more than 0\.15 s"):
        run(math.factorial, 10**8, waited=5)


def test_a_killed_sandbox_starts_again(run):
    run(bool, None)
    end_all(processes())
    with pytest.raises(DeadlineError, match="killed"):
        run(math.isqrt, 4)
    assert run(math.isqrt, 4) == 2
