"""Databases as other people have them: pooled, locked down, old or full."""

import resource
import secrets
import sqlite3
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from autoaxiom.errors import InputError
from autoaxiom_api.store import room
from autoaxiom_api.store.store import Store
from autoaxiom_api.views import Cost
from tests.support.cluster import wait_until
from tests.support.commands import installed
from tests.support.postgres import USER
from tests.support.records import make_round
from tests.support.web import idle_app, refusal, samples

POOLER = """[databases]
* = host={server} user=postgres
[pgbouncer]
unix_socket_dir = {folder}
auth_type = any
pool_mode = transaction
default_pool_size = 2
"""
# The error of a full disk, which takes root to bring about for real.
NO_ROOM = """
CREATE FUNCTION no_room() RETURNS event_trigger AS $$ BEGIN RAISE disk_full; END $$ LANGUAGE plpgsql;
CREATE EVENT TRIGGER no_room ON ddl_command_start EXECUTE FUNCTION no_room()
"""


def test_pgbouncer_in_transaction_mode(postgres):
    direct = make_url(postgres.new_database())
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        Path(folder).chmod(0o777)
        (config := Path(folder, "pooler.ini")).write_text(
            POOLER.format(server=direct.query["host"], folder=folder)
        )
        pooler = subprocess.Popen([installed("pgbouncer", "/usr/sbin"), "--quiet", config], user=USER)
        try:
            wait_until(Path(folder, ".s.PGSQL.6432").exists)
            store = Store(f"postgresql://postgres@/{direct.database}?host={folder}&port=6432")

            def evolve(number):
                id_ = store.submit({"kind": "evolution"}, subject="queueing", total=1).id
                lease = store.claim("test", 60, only=[id_])
                lease.add_round(make_round(1), {})
                lease.succeed({"number": number}, Cost())
                return store.experiment(id_).result["number"]

            with ThreadPoolExecutor(4) as threads:
                assert list(threads.map(evolve, range(24))) == list(range(24))
            assert store.has_room()
            with store.database.reading() as connection:
                assert connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar() == "0"
            store.close()
        finally:
            pooler.kill()
            pooler.wait()


@pytest.mark.parametrize("lacking", ["create", "usage", "tables"])
def test_a_role_without_rights_is_told_what_to_grant(postgres, lacking):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE no_{lacking} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        if lacking == "usage":
            owner.execute("REVOKE USAGE ON SCHEMA public FROM PUBLIC")
    if lacking == "tables":
        Store(url).close()
    with pytest.raises(InputError, match=r"refuses its role: .* GRANT"):
        Store(url.replace("postgres@", f"no_{lacking}@"))


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs 3\.35 or newer"):
        Store(f"sqlite:///{tmp_path}/autoaxiom.db")


def is_full(http):
    """The readiness check and the metrics agree on it."""
    full = "disk is full" in refusal(http.get("/readyz"), 503)
    scraped = samples(http.get("/metrics").text)
    assert (scraped["autoaxiom_disk_full",], scraped["autoaxiom_database_up",]) == (full, 1)
    return full


def test_a_limit_on_the_embedded_database_shows_until_it_is_lifted(tmp_path, monkeypatch):
    monkeypatch.setattr(room, "RECHECK_SECONDS", 0)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with idle_app(home=tmp_path) as http:
        assert not is_full(http)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, before[1]))
        try:
            refusal(http.post("/v1/datasets", content=secrets.token_bytes(2**19)), 503)
            assert is_full(http)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert not is_full(http)


def test_a_full_disk_shows_before_anything_is_written(tmp_path, monkeypatch):
    with idle_app(home=tmp_path) as http:
        monkeypatch.setattr(room.shutil, "disk_usage", lambda folder: type("Usage", (), {"free": 4096}))
        assert is_full(http)


def test_a_postgres_that_cannot_grow_shows_until_it_can(postgres, monkeypatch):
    monkeypatch.setattr(room, "RECHECK_SECONDS", 0)
    url = postgres.new_database()
    with idle_app(database_url=url) as http, psycopg.connect(url, autocommit=True) as owner:
        assert not is_full(http)
        owner.execute(NO_ROOM)
        assert is_full(http)
        owner.execute("DROP EVENT TRIGGER no_room")
        assert not is_full(http)
