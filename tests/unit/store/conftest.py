"""Every test of the store runs on both databases."""

import pytest

from autoaxiom_api.store.store import Store
from tests.support.postgres import throwaway_postgres


@pytest.fixture(scope="module")
def postgres():
    with throwaway_postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/autoaxiom.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(url):
    store = Store(url)
    yield store
    store.close()
