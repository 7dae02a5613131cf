"""The fair queue, on a simulated clock."""

from autoaxiom_workers.fairness import CREDIT_SECONDS, PAUSE_SECONDS, FairQueue


def fill(queue, account, name, count):
    for index in range(count):
        queue.put(account, (name, index))


def serve(queue, accounts, lengths, now, until):
    """One worker. Gives the names of the tasks that it ran, and the time."""
    served = []
    while now < until and (task := queue.take(1, now)):
        now += lengths[task[0]]
        queue.end(accounts[task[0]], task, now)
        served.append(task[0])
    return served, now


def test_time_is_shared_equally_whatever_the_tasks_length():
    queue = FairQueue()
    accounts = {"long": queue.open(), "short": queue.open()}
    for name, account in accounts.items():
        fill(queue, account, name, 5900)
    served, _ = serve(queue, accounts, {"long": 5, "short": 0.25}, 0, 100)
    assert (served.count("long"), served.count("short")) == (10, 200)


def test_a_newcomer_goes_next_but_gets_nothing_for_the_past():
    queue = FairQueue()
    accounts, lengths = {"old": queue.open()}, {"old": 1, "new": 1}
    fill(queue, accounts["old"], "old", 5900)
    _, now = serve(queue, accounts, lengths, 0, 1000)
    accounts["new"] = queue.open()
    fill(queue, accounts["new"], "new", 5900)
    served, _ = serve(queue, accounts, lengths, now, now + 10)
    assert "new" in served[:2]
    assert served.count("old") == 5


def test_a_stream_of_small_jobs_does_not_starve_a_large_one():
    queue = FairQueue()
    accounts, served, now = {"large": queue.open()}, [], 0
    fill(queue, accounts["large"], "large", 100)
    for name in range(100):
        accounts[name] = queue.open()
        fill(queue, accounts[name], name, 1)
        while accounts[name].waiting:
            ran, now = serve(queue, accounts, dict.fromkeys(accounts, 1), now, now + 1)
            served += ran
        queue.accounts.remove(accounts[name])
    assert served.count("large") >= 50


def test_a_small_job_goes_ahead_of_many_large_ones():
    queue = FairQueue()
    accounts = {name: queue.open() for name in range(28)}
    for name, account in accounts.items():
        fill(queue, account, name, 100)
    _, now = serve(queue, accounts, dict.fromkeys(accounts, 2), 0, 70)
    fill(queue, queue.open(head_start=10), "small", 1)
    assert queue.take(1, now) == ("small", 0)


def test_idleness_earns_bounded_credit():
    queue = FairQueue()
    accounts, lengths = {"busy": queue.open(), "idle": queue.open()}, {"busy": 1, "idle": 1}
    fill(queue, accounts["busy"], "busy", 2000)
    _, now = serve(queue, accounts, lengths, 0, 1000)
    fill(queue, accounts["idle"], "idle", 2000)
    served, _ = serve(queue, accounts, lengths, now, now + 100)
    assert served.index("busy") == CREDIT_SECONDS


def test_a_worker_waits_briefly_for_an_evolution_between_its_stages():
    queue = FairQueue()
    accounts = {"large": queue.open(), "small": queue.open()}
    fill(queue, accounts["large"], "large", 10)
    fill(queue, accounts["small"], "small", 1)
    served, now = serve(queue, accounts, {"large": 30, "small": 0.1}, 0, 1000)
    assert served == ["large", "small"]
    assert queue.take(1, now + 2 * PAUSE_SECONDS) == ("large", 1)
