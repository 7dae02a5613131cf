"""Opening a database: migrations, and what can be wrong with it."""

import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import CheckConstraint, inspect

from autoaxiom.errors import InputError
from autoaxiom_api.errors import UnavailableError
from autoaxiom_api.settings import load_settings
from autoaxiom_api.store.store import Store
from autoaxiom_api.store.tables import metadata
from autoaxiom_migrations import REVISIONS, configure

OPEN_ON_CUE = """
import sys
import alembic.command
from autoaxiom_api.store.store import Store
print(flush=True)
sys.stdin.read()
Store(sys.argv[1]).submit({"kind": "evolution"}, subject="queueing", total=1)
"""


def test_migrations_equal_the_tables(store):
    with store.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert ScriptDirectory.from_config(configure(connection)).get_heads() == REVISIONS[-1:]
        # Alembic compares neither checks nor primary keys.
        found = inspect(connection)
        for name, table in metadata.tables.items():
            assert found.get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()
            checks = {check["name"]: check["sqltext"] for check in found.get_check_constraints(name)}
            wanted = {c.name: str(c.sqltext) for c in table.constraints if isinstance(c, CheckConstraint)}
            assert checks == wanted if store.database.embedded else checks.keys() == wanted.keys()


def test_processes_that_start_together_migrate_once(url):
    command = [sys.executable, "-c", OPEN_ON_CUE, url]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len(Store(url).experiments().items) == 3


def test_a_newer_schema_is_left_alone(store, url):
    with store.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="upgrade AutoAxiom"):
        Store(url)


def test_the_store_outlives_a_restart_of_postgres(postgres):
    store = Store(postgres.new_database().replace("postgres@", "postgres:hunter2@"))
    experiment = store.submit({"kind": "evolution"}, subject="queueing", total=1)
    postgres.stop()
    with pytest.raises(UnavailableError) as outage:
        store.ping()
    postgres.start()
    assert "hunter2" not in str(outage.value)
    assert store.experiment(experiment.id) == experiment


@pytest.mark.parametrize(
    "bad", ["hunter2", "mysql://me:hunter2@db/x", "sqlite://", "postgresql://db:hunter2"]
)
def test_a_bad_url_is_refused_without_being_repeated(bad):
    with pytest.raises(InputError, match="AUTOAXIOM_DATABASE_URL") as refusal:
        Store(bad)
    assert "hunter2" not in str(refusal.value)


def test_the_embedded_database_lives_in_any_home(tmp_path):
    home = tmp_path / "my lab? 100% é"
    Store(load_settings(home=home).database).ping()
    assert (home / "autoaxiom.db").exists()
    with pytest.raises(InputError, match="cannot keep the database"):
        Store(load_settings(home=home / "autoaxiom.db").database)
    (tmp_path / "autoaxiom.db").write_text("not a database, though long enough to be one's header")
    with pytest.raises(UnavailableError, match="not a database"):
        Store(load_settings(home=tmp_path).database)


def test_a_bad_setting_names_its_variable(monkeypatch):
    monkeypatch.setenv("AUTOAXIOM_WORKERS", "none")
    with pytest.raises(InputError, match="AUTOAXIOM_WORKERS"):
        load_settings()
