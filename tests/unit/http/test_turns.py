import asyncio
import threading

import pytest

from autoaxiom_api.http import turns as module
from autoaxiom_api.http.turns import Turns


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario(Turns()), 60))


async def started(coroutine):
    task = asyncio.create_task(coroutine)
    await asyncio.sleep(0.05)
    return task


def test_a_submission_waits_for_the_reads_under_way(monkeypatch):
    monkeypatch.setattr(module, "YIELD_SECONDS", 600)
    order, release = [], threading.Event()

    async def scenario(turns):
        read = await started(turns.read(lambda: release.wait() and order.append("read")))
        submission = await started(turns.queue("simulation", lambda: order.append("submission")))
        release.set()
        await asyncio.gather(read, submission)

    run(scenario)
    assert order == ["read", "submission"]


def test_a_read_that_hangs_does_not_stop_submissions():
    release = threading.Event()

    async def scenario(turns):
        read = await started(turns.read(release.wait, 30))
        await turns.queue("simulation", release.set)
        return await read

    assert run(scenario) is True


def test_a_slow_submission_holds_up_only_its_own_kind():
    order, release = [], threading.Event()

    async def scenario(turns):
        slow = await started(turns.queue("regression", lambda: release.wait() and order.append("slow")))
        behind = await started(turns.queue("regression", lambda: order.append("behind")))
        await turns.queue("simulation", lambda: order.append("other kind"))
        await turns.read(order.append, "read")
        release.set()
        await asyncio.gather(slow, behind)

    run(scenario)
    assert order == ["other kind", "read", "slow", "behind"]


def test_a_read_that_fails_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(module, "YIELD_SECONDS", 600)

    async def scenario(turns):
        with pytest.raises(ValueError, match="not a number"):
            await turns.read(int, "not a number")
        return await turns.queue("events", lambda: "served")

    assert run(scenario) == "served"


def test_a_long_line_gives_way_to_reads_once_and_not_once_for_each_in_it(monkeypatch):
    monkeypatch.setattr(module, "YIELD_SECONDS", 0.5)
    release = threading.Event()

    async def scenario(turns):
        read = await started(turns.read(release.wait, 90))
        served = await asyncio.gather(*(turns.queue("events", lambda: 1) for _ in range(200)))
        release.set()
        return sum(served), await read

    assert run(scenario) == (200, True)


def test_submissions_and_probes_are_served_while_every_request_thread_is_held():
    release = threading.Event()

    async def scenario(turns):
        reads = await started(
            asyncio.wait([asyncio.create_task(turns.read(release.wait, 90)) for _ in range(50)])
        )
        served = await turns.queue("simulation", lambda: "queued"), await turns.probe(lambda: "probed")
        release.set()
        await reads
        return served

    assert run(scenario) == ("queued", "probed")
