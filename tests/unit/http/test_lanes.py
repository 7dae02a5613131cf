import asyncio
import threading

import pytest

from autoaxiom_api.http import lanes as module
from autoaxiom_api.http.lanes import Lanes


def run(scenario):
    return asyncio.run(asyncio.wait_for(scenario(Lanes()), 60))


async def started(coroutine):
    task = asyncio.create_task(coroutine)
    await asyncio.sleep(0.05)
    return task


def test_a_submission_waits_for_the_reads_under_way(monkeypatch):
    monkeypatch.setattr(module, "YIELD_SECONDS", 600)
    order, release = [], threading.Event()

    async def scenario(lanes):
        read = await started(lanes.read(lambda: release.wait() and order.append("read")))
        submission = await started(lanes.queue("simulation", lambda: order.append("submission")))
        release.set()
        await asyncio.gather(read, submission)

    run(scenario)
    assert order == ["read", "submission"]


def test_a_read_that_hangs_does_not_stop_submissions():
    release = threading.Event()

    async def scenario(lanes):
        read = await started(lanes.read(release.wait, 30))
        await lanes.queue("simulation", release.set)
        return await read

    assert run(scenario) is True


def test_a_slow_submission_holds_up_only_its_own_kind():
    order, release = [], threading.Event()

    async def scenario(lanes):
        slow = await started(lanes.queue("regression", lambda: release.wait() and order.append("slow")))
        behind = await started(lanes.queue("regression", lambda: order.append("behind")))
        await lanes.queue("simulation", lambda: order.append("other kind"))
        await lanes.read(order.append, "read")
        release.set()
        await asyncio.gather(slow, behind)

    run(scenario)
    assert order == ["other kind", "read", "slow", "behind"]


def test_a_read_that_fails_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(module, "YIELD_SECONDS", 600)

    async def scenario(lanes):
        with pytest.raises(ValueError, match="not a number"):
            await lanes.read(int, "not a number")
        return await lanes.queue("events", lambda: "served")

    assert run(scenario) == "served"


def test_a_long_line_gives_way_to_reads_once_and_not_once_for_each_in_it(monkeypatch):
    monkeypatch.setattr(module, "YIELD_SECONDS", 0.5)
    release = threading.Event()

    async def scenario(lanes):
        read = await started(lanes.read(release.wait, 90))
        served = await asyncio.gather(*(lanes.queue("events", lambda: 1) for _ in range(200)))
        release.set()
        return sum(served), await read

    assert run(scenario) == (200, True)


def test_submissions_and_probes_are_served_while_every_request_thread_is_held():
    release = threading.Event()

    async def scenario(lanes):
        reads = await started(
            asyncio.wait([asyncio.create_task(lanes.read(release.wait, 90)) for _ in range(50)])
        )
        served = await lanes.queue("simulation", lambda: "queued"), await lanes.probe(lambda: "probed")
        release.set()
        await reads
        return served

    assert run(scenario) == ("queued", "probed")
