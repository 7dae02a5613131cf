"""What the store promises, on SQLite and on Postgres alike."""

import hashlib
import math
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sqlalchemy import exc, update

from autoaxiom.errors import InputError
from autoaxiom_api.errors import ConflictError, LeaseLostError, NotFoundError, QueueFullError
from autoaxiom_api.store import tables, tallies
from autoaxiom_api.store.labels import MAX_LABELS
from autoaxiom_api.store.store import Idempotency, Store
from autoaxiom_api.views import Cost
from tests.support.records import make_axiom, make_round, make_run

REPLY = {"model": "m", "tokens": 120, "usd": 0.5, "seconds": 1.0, "text": "u = 2"}
HOSTILE = "a\0b\ud800'; DROP TABLE rounds; --%s"
CLEANED = "a\ufffdb\ufffd'; DROP TABLE rounds; --%s"
EXPIRED = -1


def submit(store, kind="evolution", subject="queueing", total=5, spec=(), **options):
    return store.submit(
        {"kind": kind, "method": "full", **dict(spec)}, subject=subject, total=total, **options
    )


def start(store, seconds=60, **options):
    return store.claim("test", seconds, only=[submit(store, **options).id])


def test_an_experiment_from_queue_to_result(store):
    queued = submit(store)
    assert store.experiment(queued.id) == queued
    lease = store.claim("test", 60)
    written = [make_round(1), make_round(2)]
    for round_ in written:
        lease.add_round(round_, {"after": round_.number})
    assert store.checkpoint(queued.id) == {"after": 2}
    lease.succeed({"z": 1, "a": 2}, Cost(simulation_seconds=2, peak_rss_mb=50))

    done = store.experiment(queued.id)
    assert (done.status, list(done.result), done.progress.done, done.progress.total) == (
        "succeeded",
        ["z", "a"],
        2,
        2,
    )
    assert (done.cost.simulation_seconds, done.cost.peak_rss_mb) == (3, 202)
    assert done.created_at <= done.started_at <= done.finished_at
    assert store.rounds(queued.id).items == written
    assert list(store.rounds(queued.id).items[0].axioms[1].metrics) == ["waiting", "fleet"]
    assert store.checkpoint(queued.id) is None
    events = store.news(queued.id, 0)
    assert [event.id for event in events] == [1, 2, 3, 4, 5]
    told = [event.data.get("status") or event.data["number"] for event in events]
    assert told == ["queued", "running", 1, 2, "succeeded"]
    assert store.news(queued.id, 10**30) is None
    assert (store.news(queued.id, 3), store.news(queued.id, len(events))) == (events[3:], None)


def test_fields_without_a_column_are_kept(store):
    lease = start(store)
    round_ = make_round(1, temperature=0.5, axioms=[make_axiom("a", rationale="why", verdict=None)])
    lease.add_round(round_, {})
    assert store.rounds(lease.experiment.id).items == [round_]


def test_pages_and_filters(store):
    ids = [submit(store, kind, subject).id for kind in ("evolution", "simulation") for subject in "abc"]
    store.cancel(ids[0])
    first = store.experiments(limit=4)
    submit(store, "recovery", "d")  # a newcomer must not shift the next page
    second = store.experiments(limit=2, after=first.next)
    assert [item.id for item in first.items + second.items] == ids[::-1]
    assert second.next is None
    assert [item.id for item in store.experiments(kind="simulation", subject="b").items] == [ids[4]]
    assert [item.id for item in store.experiments(status="cancelled").items] == [ids[0]]

    lease = store.claim("test", 60)
    for number in (1, 2, 3):
        lease.add_round(make_round(number), {})
    page = store.rounds(ids[1], limit=2)
    assert store.rounds(ids[1], after=page.next).items == [make_round(3)]
    assert store.rounds(ids[1], after="9" * 18).items == []
    for bad in ({"after": "x"}, {"after": "9" * 30}, {"after": "²"}, {"limit": 0}, {"limit": 10**6}):
        with pytest.raises(InputError):
            store.experiments(**bad)


def test_unknown_ids(store):
    news = partial(store.news, after=0)
    for ask in (store.experiment, store.rounds, store.runs, news, store.cancel, store.dataset):
        with pytest.raises(NotFoundError):
            ask(HOSTILE)


def test_an_idempotency_key_gives_one_experiment(store):
    key = Idempotency(HOSTILE * 500, "request")
    with ThreadPoolExecutor(8) as threads:
        ids = set(threads.map(lambda _: submit(store, idempotency=key).id, range(16)))
    assert len(ids) == len(store.experiments().items) == 1
    assert submit(store, idempotency=key, max_queued=1).id in ids
    with pytest.raises(ConflictError):
        submit(store, idempotency=key._replace(request="another"))
    with pytest.raises(QueueFullError):
        submit(store, max_queued=1)


def test_each_experiment_is_claimed_once(store, url):
    ids = [submit(store).id for _ in range(30)]

    def drain(name):
        own = Store(url)
        claimed = [lease.experiment.id for lease in iter(lambda: own.claim(name, 60), None)]
        own.close()
        return claimed

    with ThreadPoolExecutor(4) as threads:
        assert sorted(id_ for claimed in threads.map(drain, "abcd") for id_ in claimed) == sorted(ids)


@pytest.mark.parametrize("loss", ["taken over", "cancelled", "cancelled and resumed"])
def test_a_lost_lease_cannot_write(store, loss):
    lease = start(store, EXPIRED)
    id_ = lease.experiment.id
    if loss != "taken over":
        store.cancel(id_)
    if loss == "cancelled and resumed":
        store.resume(id_)
    successor = store.claim("other", 60)
    before = store.experiment(id_), store.news(id_, 0)
    for write in (
        lambda: lease.add_round(make_round(1), {}),
        lambda: lease.add_runs([make_run(1)], Cost()),
        lambda: lease.add_reply("key", REPLY),
        lambda: lease.succeed({}, Cost()),
        lambda: lease.fail("no"),
        lease.release,
    ):
        with pytest.raises(LeaseLostError):
            write()
    assert store.renew([lease], 60) == [lease]
    assert (store.experiment(id_), store.news(id_, 0)) == before
    assert store.renew([lease, successor] if successor else [lease], 60) == [lease]
    assert store.reply(id_, "key") is None


def test_a_lease_is_taken_only_once_it_has_expired(store):
    lease = start(store, EXPIRED)
    assert store.claim("test", 60, besides=[lease.experiment.id]) is None
    assert store.renew([lease], 60) == []
    assert store.claim("other", 60) is None
    store.renew([lease], EXPIRED)
    assert [store.claim("other", EXPIRED).takeovers for _ in range(2)] == [1, 2]
    store.claim("other", EXPIRED).add_round(make_round(1), {})
    last = store.claim("other", 60)
    assert last.takeovers == 1
    last.release()
    assert store.claim("test", 60).experiment.progress.done == 1


def test_no_round_or_run_is_skipped_or_doubled(store):
    lease = start(store)
    lease.add_round(make_round(1), "first")
    for number in (1, 3):
        with pytest.raises(LeaseLostError):
            lease.add_round(make_round(number), "wrong")
    with pytest.raises(exc.IntegrityError):
        lease.add_round(make_round(2, axioms=[make_axiom("1.a")]), "wrong")
    assert store.checkpoint(lease.experiment.id) == "first"
    assert store.rounds(lease.experiment.id).items == [make_round(1)]

    lease = start(store, kind="recovery")
    lease.add_runs([make_run(3), make_run(1, recovered=False)], Cost())
    with pytest.raises(exc.IntegrityError):
        lease.add_runs([make_run(2), make_run(3)], Cost())
    assert store.runs(lease.experiment.id).items == [make_run(1, recovered=False), make_run(3)]
    assert store.experiment(lease.experiment.id).progress.done == 2
    (total,) = store.totals().recoveries
    assert (total.problem, total.method, total.runs, total.recovered) == ("Nguyen-1", "full", 2, 1)


def test_cancel_and_resume(store):
    lease = start(store)
    id_ = lease.experiment.id
    assert store.resume(id_).status == "running"
    lease.fail("why")
    with pytest.raises(ConflictError):
        store.cancel(id_)
    resumed = store.resume(id_)
    assert (resumed.status, resumed.error, resumed.finished_at) == ("queued", None, None)
    assert store.cancel(id_) == store.cancel(id_)
    assert store.claim("test", 60) is None
    store.resume(id_)
    store.claim("test", 60).succeed({}, Cost())
    with pytest.raises(ConflictError):
        store.resume(id_)


@pytest.mark.parametrize(
    "values", [{"status": "running"}, {"status": "lost"}, {"result": {}}, {"error": "x"}, {"done": 6}]
)
def test_the_database_itself_refuses_an_impossible_experiment(store, values):
    submit(store)
    with pytest.raises(exc.IntegrityError), store.database.writing() as connection:
        connection.execute(update(tables.experiments).values(values))


def test_a_reply_is_paid_once(store):
    lease = start(store)
    lease.add_reply("key", REPLY)
    lease.add_reply("key", REPLY | {"text": "another"})
    lease.add_round(make_round(1, cost=Cost(tokens=120, usd=0.5)), {})
    assert store.reply(lease.experiment.id, "key") == REPLY
    for spent in (store.experiment(lease.experiment.id).cost, store.totals().domains["queueing"]):
        assert (spent.tokens, spent.usd) == (120, 0.5)


def test_any_text_and_any_float_can_be_stored(store):
    lease = start(store, subject=HOSTILE, builtin=False)
    id_, wild = lease.experiment.id, {"mean": math.nan, "ci95": math.inf}
    axiom = make_axiom(HOSTILE, law=HOSTILE, metrics={HOSTILE: wild}, objective=wild, annealed=-math.inf)
    lease.add_round(make_round(1, axioms=[axiom], metrics={HOSTILE: wild}), [HOSTILE, math.inf, 0.1 + 0.2])
    lease.add_reply(HOSTILE, REPLY | {"model": HOSTILE, "text": HOSTILE})
    # What a resumed run depends on is exact. What is shown is valid JSON.
    assert store.checkpoint(id_) == [HOSTILE, math.inf, 0.1 + 0.2]
    assert store.reply(id_, HOSTILE)["text"] == HOSTILE
    (stored,) = store.rounds(id_).items[0].axioms
    assert (stored.law, stored.objective, stored.metrics[CLEANED].mean) == (CLEANED, None, None)
    lease.fail(HOSTILE)
    assert store.experiments(subject=HOSTILE).items[0].error == CLEANED
    lease = start(store)
    lease.succeed({HOSTILE: [math.nan]}, Cost())
    assert store.experiment(lease.experiment.id).result == {CLEANED: [None]}


def test_data_sets_are_stored_by_content(store):
    content = bytes(range(256))
    first = store.add_dataset(content, HOSTILE)
    assert (first.id, first.filename, first.size) == (hashlib.sha256(content).hexdigest(), CLEANED, 256)
    assert store.add_dataset(content, HOSTILE) == first
    assert store.dataset_content(first.id) == content


def test_tallies_equal_the_rounds_whoever_writes_them(store):
    def evolve(lease):
        for number in range(1, 6):
            lease.add_round(make_round(number), {})

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(evolve, [start(store) for _ in range(4)]))
    submit(store, "regression")
    seconds = np.tile(0.03 * np.arange(1, 6), 4)
    (report,) = store.cost_report().domains
    assert (report.domain, report.rounds) == ("queueing", 20)
    assert report.smt_seconds.mean == pytest.approx(seconds.mean())
    assert report.smt_seconds.ci95 == pytest.approx(stats.t.ppf(0.975, 19) * stats.sem(seconds))
    totals = store.totals()
    domain = totals.domains["queueing"]
    histogram = domain.seconds["search"]["smt_seconds"]
    assert histogram.sum == pytest.approx(seconds.sum())
    assert all(count == sum(seconds <= float(bound)) for bound, count in histogram.buckets)
    assert domain.peak_rss_bytes == 205 * 2**20
    assert (domain.verdicts, domain.repairs) == ({"proved": 20, "refuted": 20}, {"proved": 20})
    assert (totals.experiments["evolution"]["running"], totals.experiments["regression"]["queued"]) == (4, 1)


def test_costs_are_kept_apart_by_proposer(store):
    start(store).add_round(make_round(1), {})
    start(store, spec={"proposer": "llm", "replay": "earlier"}).add_round(make_round(1), {})
    lease = start(store, spec={"proposer": "llm"})
    lease.add_reply("key", REPLY)
    lease.add_round(make_round(1, cost=Cost(llm_seconds=67)), {})
    with store.database.writing() as connection:  # as the first release counted
        tallies.add(connection, [(name, "queueing", "5.0", 3) for name in (*tallies.TIMED, "tokens")])
    rows = {
        row.proposer: (row.rounds, row.llm_seconds.mean, row.tokens) for row in store.cost_report().domains
    }
    assert rows == {"llm": (1, 67, 120), "replay": (1, 0, 0), "search": (1, 0, 0), "unknown": (1, 3, 3)}
    totals = store.totals().domains["queueing"]
    assert (totals.seconds["llm"]["llm_seconds"].sum, totals.tokens) == (67, 123)


def test_users_cannot_make_labels_without_bound(store):
    names = [f"mine{index}" for index in range(MAX_LABELS + 1)]
    for name in (*names, "mine0"):
        start(store, subject=name, builtin=False).add_round(make_round(1), {})
    start(store, subject="queueing").add_round(make_round(1), {})
    rounds = {cost.domain: cost.rounds for cost in store.cost_report().domains}
    assert rounds == dict.fromkeys([*names[:-1], "other", "queueing"], 1) | {"mine0": 2}
