"""The API on Postgres, which refuses more than SQLite does."""

import pytest

from tests.support.fuzzing import fuzz
from tests.support.postgres import throwaway_postgres
from tests.support.web import idle_app, listening, refusal, samples


@pytest.fixture(scope="module")
def postgres():
    with throwaway_postgres() as server:
        yield server


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(postgres, tmp_path):
    with idle_app(database_url=postgres.new_database()) as http, listening(http.app) as url:
        http.app.state.closing = lambda: True  # nothing runs here, so no event stream would end
        # These two need workers: the acceptance tests have them.
        fuzz(url, tmp_path, "--exclude-path", "/v1/verify", "--exclude-path", "/readyz")
        answered = samples(http.get("/metrics").text)
    assert answered["autoaxiom_http_requests_total", "POST", "/v1/experiments", "202"] > 0


def test_while_the_database_is_down_routes_answer_503_and_metrics_say_so(postgres):
    with idle_app(database_url=postgres.new_database()) as http:
        postgres.stop()
        refusal(http.get("/v1/experiments"), 503)
        assert "database" in refusal(http.get("/readyz"), 503)
        assert samples(http.get("/metrics").text)["autoaxiom_database_up",] == 0
        postgres.start()
        assert http.get("/v1/experiments").status_code == 200
        assert samples(http.get("/metrics").text)["autoaxiom_database_up",] == 1
