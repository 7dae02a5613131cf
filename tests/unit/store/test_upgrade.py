"""A database that the first release wrote opens whole."""

import gzip
import hashlib
import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from autoaxiom_api.errors import ConflictError
from autoaxiom_api.store.store import Store
from tests.support.commands import ROOT
from tests.support.postgres import programs

FIXTURES = ROOT / "tests/fixtures/release_1/databases"


def unzipped(name):
    return gzip.decompress((FIXTURES / f"{name}.gz").read_bytes())


@pytest.fixture
def upgraded(url):
    """The store, and what the release itself read from that database."""
    name = "sqlite" if url.startswith("sqlite") else "postgres"
    if name == "sqlite":
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as database:
            database.executescript(unzipped("sqlite.sql").decode())
    else:
        restore = [programs() / "psql", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(restore, input=unzipped("postgres.sql"), check=True, stdout=subprocess.DEVNULL)
    with closing(Store(url)) as store:
        yield store, json.loads(unzipped(f"{name}.json"))


def test_all_that_was_stored_is_there(upgraded):
    store, before = upgraded
    for now, then in zip(store.experiments().items, before["experiments"], strict=True):
        assert now.model_dump(mode="json", include=set(then)) == then
    rounds = store.rounds(before["experiments"][1]["id"]).items
    assert [each.model_dump(mode="json", exclude_unset=True) for each in rounds] == before["rounds"]
    assert [each.model_dump(exclude={"created_at"}) for each in store.datasets().items] == before["datasets"]
    for dataset in before["datasets"]:
        assert hashlib.sha256(store.dataset_content(dataset["id"])).hexdigest() == dataset["id"]


def test_uses_durations_and_waits_are_worked_out(upgraded):
    store, before = upgraded
    unused, *used = (dataset["id"] for dataset in before["datasets"])
    store.delete_dataset(unused)
    for dataset_id in used:
        with pytest.raises(ConflictError):
            store.delete_dataset(dataset_id)
    queued, evolved, paused = store.experiments().items
    assert evolved.running_seconds == pytest.approx(
        (evolved.finished_at - evolved.started_at).total_seconds(), abs=0.2
    )
    assert 0 < paused.running_seconds < (paused.finished_at - paused.started_at).total_seconds() - 3
    assert store.totals().waiting == 1
    assert store.claim("test", 60).experiment.id == queued.id
    assert store.add_dataset(b"new", "new.csv").id == store.datasets().items[0].id
