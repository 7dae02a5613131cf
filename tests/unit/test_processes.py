"""Tasks are shared among processes, and their answers do not show it."""

import os
import time
from functools import partial

import psutil
import pytest

from autoaxiom.errors import InputError
from autoaxiom.plans import Batch, after, carry_out, follow, seal
from autoaxiom.processes import Processes
from tests.support.plans import in_turn, opened


def meet(job):
    """The caller's tasks wait until another process has done one."""
    folder, caller, number, fate = job
    if os.getpid() == caller:
        deadline = time.monotonic() + 60
        while not any(folder.iterdir()) and time.monotonic() < deadline:
            time.sleep(0.01)
    else:
        print("a task may print")
        (folder / str(os.getpid())).touch()
        if fate == "crash":
            os._exit(1)
    if fate == "raise" and number:
        raise InputError(f"task {number} failed")
    return number, os.getpid()


def jobs(folder, fate=None):
    return [(folder, os.getpid(), number, fate) for number in range(4)]


def test_answers_come_in_order_from_several_processes_that_end_with_the_block(tmp_path):
    with Processes(2) as runner:
        numbers, ids = zip(*runner.map(meet, jobs(tmp_path)), strict=True)
        early = runner.map(meet, jobs(tmp_path), until=lambda answer: answer[0] >= 1)
    (child,) = set(ids) - {os.getpid()}
    assert numbers == (0, 1, 2, 3) and [number for number, _ in early] == [0, 1]
    assert not psutil.pid_exists(child)


def test_the_task_of_a_process_that_died_is_done_again(tmp_path):
    with Processes(2) as runner:
        assert runner.map(meet, jobs(tmp_path, "crash")) == [(number, os.getpid()) for number in range(4)]
    assert any(tmp_path.iterdir())


def test_an_error_reaches_the_caller(tmp_path):
    with Processes(2) as runner, pytest.raises(InputError, match="task 1 failed"):
        runner.map(meet, jobs(tmp_path, "raise")[:2])
    with pytest.raises(InputError, match="at least 1"):
        Processes(0)


def test_a_plan_has_one_result_in_a_process_and_sealed():
    plan = after(Batch([partial(pow, base, 2) for base in (0, 0, 3, 4)], list, until=bool), sum)
    assert carry_out(plan) == opened(follow(seal(plan), in_turn)) == 9
    assert opened(follow(seal(Batch([], len)), in_turn)) == 0
