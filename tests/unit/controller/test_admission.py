"""What the controller refuses at the door. Nothing here starts Ray."""

from collections import deque
from types import SimpleNamespace

import pytest

from autoaxiom.domains import load_domain, simulator_for
from autoaxiom.errors import InputError
from autoaxiom_api.controller.controller import Controller
from autoaxiom_api.controller.recovery import MAX_BATCH, next_batch
from autoaxiom_api.controller.retention import Retention
from autoaxiom_api.controller.specs import parse_spec
from autoaxiom_api.controller.workloads import HELD_BYTES, Memory
from autoaxiom_api.errors import ConflictError, QueueFullError, TooLargeError
from autoaxiom_api.settings import load_settings
from tests.support import hostile
from tests.support.cluster import wait_until
from tests.support.commands import AUTOSCALER
from tests.support.evolving import TANK

SERIES = TANK + f'series rain = "{AUTOSCALER}" column "rain" in 0..9\n'
WIDE = "".join(f"y{n} = v * v + v\n" for n in range(40))
METRICS = "".join(f"metric m{n} = average(level + {n})\n" for n in range(200))


@pytest.fixture
def controller(tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    with Controller(load_settings(home=tmp_path, max_queued=2, max_dataset_mb=1)) as controller:
        yield controller


def submit(controller, kind="evolution", key=None, **fields):
    return controller.submit(parse_spec({"kind": kind, **fields}), idempotency_key=key)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({}, "give `domain`"),
        ({"kind": "magic"}, "evolution"),
        ({"domain": "queueing", "source": TANK}, "not both"),
        ({"domain": "queuing"}, "did you mean 'queueing'"),
        ({"domain": str(AUTOSCALER)}, "no built-in domain"),
        ({"source": SERIES}, "upload the file"),
        ({"source": SERIES, "series": {str(AUTOSCALER): "0" * 64}}, "no data set"),
        ({"source": TANK, "base_url": "x"}, "base_url: Extra inputs"),
        ({"source": TANK, "rounds": 10**6}, "rounds"),
        ({"source": TANK, "effort": float("nan")}, "effort"),
        ({"source": TANK + "# \0"}, "NUL"),
        ({"source": TANK + "# \ud800"}, "source"),
        ({"source": TANK + "next = ="}, "source:"),
        ({"source": TANK, "law": "u = inflow"}, "rejected"),
        ({"source": TANK, "set": {"nothing": 1}}, "nothing"),
        ({"source": TANK, "proposer": "llm"}, "OPENAI_API_KEY"),
        ({"source": TANK.replace("minimize", "#")}, "minimize"),
        ({"from_experiment": "nothing"}, "no experiment"),
        ({"replay": "nothing"}, "no experiment"),
        ({"kind": "simulation", "source": TANK, "baseline": "halve"}, "did you mean 'half'"),
        ({"kind": "simulation", "source": TANK, "law": "u = depth"}, "rejected"),
        ({"kind": "simulation", "source": TANK, "engine": "simpy"}, "no SimPy model"),
        ({"kind": "recovery", "suite": "nothing"}, "nothing"),
        ({"kind": "recovery", "suite": "paper", "runs": 10_000}, "limit"),
        ({"kind": "regression", "dataset": "/etc/hostname"}, "dataset"),
        ({"kind": "regression", "dataset": "0" * 64}, "no data set"),
    ],
)
def test_a_bad_spec_is_refused_and_not_stored(controller, fields, reason):
    with pytest.raises(InputError, match=reason):
        submit(controller, **fields)
    assert controller.store.experiments().items == []


def test_a_regression_is_checked_against_its_table(controller):
    table = controller.add_dataset(b"x,y\n" + b"".join(b"%d,%d\n" % (n, n * n) for n in range(20)), "t.csv")
    with pytest.raises(InputError, match="height"):
        submit(controller, "regression", dataset=table.id, target="height")
    assert submit(controller, "regression", dataset=table.id).subject == "t.csv"
    with pytest.raises(TooLargeError):
        controller.add_dataset(bytes(2**20 + 1), "big.csv")


def test_only_a_finished_evolution_can_be_continued_or_replayed(controller):
    queued = submit(controller, source=TANK)
    for field in ("from_experiment", "replay"):
        with pytest.raises(InputError, match="with status queued"):
            submit(controller, **{field: queued.id})


def test_a_repeated_request_is_the_same_experiment_even_when_the_queue_is_full(controller):
    first = submit(controller, key="k", source=TANK)
    submit(controller, source=TANK)
    assert submit(controller, key="k", source=TANK, rounds=15).id == first.id
    with pytest.raises(ConflictError):
        submit(controller, "simulation", key="k", source=TANK)
    with pytest.raises(QueueFullError):
        submit(controller, source=TANK)


@pytest.mark.parametrize(("seconds", "size"), [(None, 1), (3.0, 1), (0.2, 3), (1e-4, MAX_BATCH)])
def test_short_runs_are_batched(seconds, size):
    todo = deque(enumerate([SimpleNamespace(problem="p")] * 100))
    assert list(next_batch(todo, {"p": seconds} if seconds else {})) == list(range(size))
    assert len(todo) == 100 - size


def test_an_estimate_follows_the_work(controller):
    few, many = (submit(controller, "simulation", domain="softrobot", seeds=n) for n in (1000, 100_000))
    assert many.estimated_seconds == pytest.approx(100 * few.estimated_seconds, rel=0.1)
    assert many.estimated_seconds == pytest.approx(
        100_000 * simulator_for(load_domain("softrobot")).cost, rel=0.1
    )


def test_a_noisy_recovery_is_expected_to_use_its_time(controller):
    runs = {"suite": "nguyen", "runs": 1, "time_limit": 10}
    assert submit(controller, "recovery", **runs).estimated_seconds < 12
    assert submit(controller, "recovery", **runs, noise=0.01).estimated_seconds == 12 * 10


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (
            {"kind": "simulation", "source": hostile.long_vector(10**7), "seeds": 100_000},
            "AUTOAXIOM_MAX_HOURS",
        ),
        ({"source": hostile.long_vector(10**7), "seeds": 10_000}, "AUTOAXIOM_MAX_HOURS"),
        (
            {"kind": "simulation", "source": hostile.long_vector(10**7) + WIDE, "seeds": 1},
            "one of its tasks would take",
        ),
        (
            {
                "kind": "simulation",
                "source": TANK.replace("40 steps", "400 steps") + METRICS,
                "seeds": 100_000,
            },
            "MB in the controller",
        ),
    ],
    ids=["simulation", "round", "seed", "figures"],
)
def test_what_cannot_finish_is_refused(controller, fields, reason):
    with pytest.raises(InputError, match=reason):
        submit(controller, **fields)


def test_a_long_table_is_checked_by_its_opening(controller):
    table = controller.add_dataset(hostile.long_table(10_000) + b"oops,1,1,1,1,1,1,1,1,1\n" * 2, "t.csv")
    with pytest.raises(InputError, match="no column 'height'"):
        submit(controller, "regression", dataset=table.id, target="height")
    assert submit(controller, "regression", dataset=table.id, time_limit=100).estimated_seconds > 100
    series = {"series": {"log.csv": table.id}, "kind": "simulation"}
    with pytest.raises(InputError, match="no column 'z'"):
        submit(controller, source=hostile.many_series().replace('"y"', '"z"'), **series)
    assert submit(controller, source=hostile.many_series(), **series).estimated_seconds > 0


def test_large_experiments_take_turns_at_the_controllers_memory():
    memory, half = Memory(), HELD_BYTES // 2
    assert [memory.borrow(size) for size in (half, half, half, 1000)] == [True, True, False, True]
    for size in (half, 1000):
        memory.give_back(size)
    assert memory.borrow(half)


def test_retention_deletes_what_has_ended(controller):
    ended, waiting = (submit(controller, source=TANK).id for _ in range(2))
    controller.cancel(ended)
    retention = Retention(controller.store, days=1e-12)
    wait_until(lambda: [each.id for each in controller.store.experiments().items] == [waiting])
    retention.stop()
