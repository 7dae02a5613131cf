"""Deleting, naming and timing, on SQLite and on Postgres alike."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from autoaxiom_api.errors import ConflictError, NotFoundError
from autoaxiom_api.store import reader, tables
from autoaxiom_api.store.columns import now
from autoaxiom_api.store.datasets import PART_BYTES
from autoaxiom_api.store.sessions import Sessions
from autoaxiom_api.views import Cost, every
from tests.support.records import make_round

COLUMNS = tables.experiments.c


def submit(store, spec=None, **options):
    return store.submit({"kind": "evolution", **(spec or {})}, subject="queueing", total=5, **options).id


def claim(store, id_, **options):
    return store.claim("test", 60, only=[id_], **options)


def rows(store):
    """The tables that hold anything."""
    with store.database.reading() as connection:
        counts = {
            name: connection.scalar(select(func.count()).select_from(table))
            for name, table in tables.metadata.tables.items()
        }
    return {name for name, count in counts.items() if count}


def let_pass(store, seconds, *clocks):
    """As if so many seconds had gone by for the running times, and for any other `clocks`."""
    moved = {name: COLUMNS[name] - seconds for name in ("counted_until", "waiting_since", *clocks)}
    with store.database.writing() as connection:
        connection.execute(update(tables.experiments).values(moved))


def test_an_experiment_and_then_its_data_set_are_deleted_whole(store):
    dataset = store.add_dataset(b"x" * (2 * PART_BYTES + 1), "log.csv").id
    lease = claim(store, id_ := submit(store, uses=[dataset]))
    lease.add_round(make_round(1), {})
    with pytest.raises(ConflictError, match="is running: cancel it first"):
        store.delete(id_)
    store.cancel(id_)
    with pytest.raises(ConflictError, match=f"{id_} uses"):
        store.delete_dataset(dataset)
    store.delete(id_)
    assert list(map(len, store.dataset_parts(dataset))) == [PART_BYTES, PART_BYTES, 1]
    store.delete_dataset(dataset)
    assert rows(store) == {"tallies"}
    for gone in (
        lambda: store.delete(id_),
        lambda: store.delete_dataset(dataset),
        lambda: submit(store, uses=[dataset]),
    ):
        with pytest.raises(NotFoundError):
            gone()
    assert rows(store) == {"tallies"}


def test_replies_are_kept_while_a_replay_needs_them(store):
    claim(store, original := submit(store)).succeed({}, Cost())
    replay = submit(store, {"replay": original})
    with pytest.raises(ConflictError, match=f"{replay} is replaying"):
        store.delete(original)
    store.cancel(replay)
    store.delete(original)


def test_each_upload_keeps_its_name(store):
    sent = [store.add_dataset(b"x,y", name) for name in ("a.csv", "b.csv", "c.csv", "b.csv")]
    assert [each.filename for each in sent] == ["a.csv", "b.csv", "c.csv", "b.csv"]
    assert {each.id for each in sent} == {store.dataset(sent[0].id).id}
    first = store.datasets(limit=2)
    listed = first.items + store.datasets(after=first.next).items
    assert [each.filename for each in listed] == ["b.csv", "c.csv", "a.csv"]


def test_a_sweep_takes_only_what_is_old_finished_and_unused(store):
    used, freed, _, resent = (store.add_dataset(name.encode(), name).id for name in "ufor")
    store.cancel(submit(store, uses=[freed]))
    waiting, recent = submit(store, uses=[used]), submit(store)
    assert store.sweep(now() - timedelta(days=1)) == 0
    before = now()
    store.cancel(recent)
    store.add_dataset(b"r", "again")
    assert store.sweep(before) == 3
    assert {each.id for each in store.experiments().items} == {waiting, recent}
    assert {each.id for each in store.datasets().items} == {used, resent}


def test_a_duration_leaves_out_waits_pauses_and_lost_controllers(store):
    id_ = submit(store)
    let_pass(store, 1000)
    lease = claim(store, id_)
    let_pass(store, 100)
    store.renew([lease], 60, waiting=[lease])
    let_pass(store, 1000)
    store.renew([lease], 60)
    let_pass(store, 200)
    store.cancel(id_)
    let_pass(store, 1000)
    store.resume(id_)
    claim(store, id_)
    let_pass(store, 1000, "lease_expires")
    lease = claim(store, id_)
    let_pass(store, 400)
    lease.succeed({}, Cost())
    assert store.experiment(id_).running_seconds == pytest.approx(700, abs=30)


def test_waiting_for_a_worker_counts_as_waiting(store):
    def waiting():
        totals = store.totals()
        return totals.waiting, round(totals.oldest_queued_seconds, -2)

    id_ = submit(store)
    let_pass(store, 500)
    assert waiting() == (1, 500)
    lease = claim(store, id_)
    assert waiting() == (0, 0)
    for _ in range(2):
        store.renew([lease], 60, waiting=[lease])
        let_pass(store, 2000)
    assert waiting() == (1, 4000)
    store.renew([lease], 60)
    assert waiting() == (0, 0)


def test_a_claim_can_ask_for_what_has_waited_or_is_small(store):
    unknown, large, _, small = (submit(store, estimated_seconds=seconds) for seconds in (None, 100, 4, 1))
    assert store.claim("busy", 60, waited=500) is None
    let_pass(store, 600)
    assert store.claim("busy", 60, waited=500, longest=30).experiment.id == small
    assert [store.claim("free", 60).experiment.id for _ in range(2)] == [unknown, large]


def test_a_page_of_long_specs_ends_early_and_loses_none(store, monkeypatch):
    monkeypatch.setattr(reader, "PAGE_CHARACTERS", 2500)
    ids = [submit(store, {"source": "#" * 1000}) for _ in range(7)]
    assert len(store.experiments().items) == 3
    assert [each.id for each in every(store.experiments)] == ids[::-1]


def test_a_session_lasts_until_it_ends_or_expires(store):
    sessions = Sessions(store.database)
    for key, seconds in (("kept", 60), ("ended", 60), ("expired", 0)):
        sessions.begin(key, seconds)
    sessions.end("ended")
    assert [key for key in ("kept", "ended", "expired", "other") if sessions.is_live(key)] == ["kept"]


def test_a_search_finds_words_in_laws_and_errors_and_has_no_wildcards(store):
    found, failed = submit(store), submit(store)
    claim(store, found).succeed({"law": "u = Q_len / 2"}, Cost())
    claim(store, failed).fail("100% lost")
    for search, ids in (("q_LEN queue", [found]), ("%", [failed]), (failed[2:], [failed]), ("q_eue", [])):
        assert [each.id for each in store.experiments(search=search).items] == ids
