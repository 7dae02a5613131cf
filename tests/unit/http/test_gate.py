import re

import pytest

from autoaxiom.errors import InputError
from autoaxiom_api.http import login
from autoaxiom_api.http.gate import HEALTH_CHECKS, MAX_BODY_BYTES
from autoaxiom_api.http.routes import events
from tests.support.web import idle_app, refusal

TOKEN = "correct-horse"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SPEC = {"kind": "simulation", "domain": "queueing"}


@pytest.fixture(scope="module")
def apps(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with (
        idle_app(home=home, max_dataset_mb=2) as open_,
        idle_app(home=home, api_token=TOKEN + "\n") as locked,
    ):
        yield open_, locked


@pytest.fixture
def http(apps):
    return apps[0]


@pytest.fixture
def locked(apps):
    apps[1].cookies.clear()
    return apps[1]


def test_with_a_token_every_route_but_the_health_checks_needs_it(locked):
    paths = locked.app.openapi()["paths"]
    routes = [(method, re.sub("{.*}", "x", path)) for path, item in paths.items() for method in item]
    routes += [("get", path) for path in ("/", "/docs", "/openapi.json", "/healthz/", "/no/such/page")]
    assert ("get", "/metrics") in routes
    for method, path in routes:
        response = locked.request(method, path)
        assert (response.status_code == 401) == (path not in HEALTH_CHECKS), path
    assert locked.get("/metrics", headers=BEARER).status_code == 200


@pytest.mark.parametrize("header", ["Bearer wrong", "Bearer", f"Basic {TOKEN}", TOKEN, b"Bearer \xff"])
def test_a_wrong_token_is_refused(locked, header):
    response = locked.get("/v1/experiments", headers={"Authorization": header})
    assert "Bearer" in refusal(response, 401)
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_a_browser_logs_in_once(locked):
    page = locked.get("/docs", headers={"Accept": "text/html"})
    assert page.status_code == 401 and 'name="next" type="hidden" value="/docs"' in page.text
    wrong = locked.post("/login", data={"token": "wrong", "next": '"><img>'})
    assert wrong.status_code == 401 and not locked.cookies and "<img>" not in wrong.text
    response = locked.post("/login", data={"token": TOKEN, "next": "/docs"})
    assert (response.status_code, response.headers["Location"]) == (303, "/docs")
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and TOKEN not in cookie
    assert locked.get("/docs").status_code == 200
    refusal(locked.post("/v1/experiments", json=SPEC, headers={"Origin": "http://127.0.0.1:9000"}), 403)


@pytest.mark.parametrize(
    "destination", ["//other.example", "/\\other.example", "https://other.example", "/\t/x"]
)
def test_logging_in_never_leads_to_another_site(locked, destination):
    assert locked.post("/login", data={"token": TOKEN, "next": destination}).headers["Location"] == "/"


def log_in(http, **request):
    http.post("/login", data={"token": TOKEN}, **request)
    cookie = {"Cookie": f"{login.COOKIE}={http.cookies[login.COOKIE]}"}
    http.cookies.clear()
    return cookie


def test_logging_out_ends_that_session_on_every_controller(locked):
    mine, other = log_in(locked), log_in(locked)
    with idle_app(home=locked.app.state.controller.settings.home, api_token=TOKEN) as second:
        refusal(locked.post("/logout", headers=mine | {"Origin": "http://other.example"}), 403)
        assert second.get("/v1/experiments", headers=mine).status_code == 200
        for _ in range(2):
            assert "Max-Age=0" in locked.post("/logout", headers=mine).headers["Set-Cookie"]
        refusal(second.get("/v1/experiments", headers=mine), 401)
        assert second.get("/v1/experiments", headers=other).status_code == 200


def test_logging_out_ends_that_sessions_open_streams(locked, monkeypatch):
    monkeypatch.setattr(events, "KEEP_ALIVE_SECONDS", 0)
    mine, store = log_in(locked), locked.app.state.controller.store
    queued, news = locked.post("/v1/experiments", json=SPEC, headers=mine).json()["id"], store.news

    def log_out_meanwhile(*arguments):
        locked.post("/logout", headers=mine)
        return news(*arguments)

    monkeypatch.setattr(store, "news", log_out_meanwhile)
    # The experiment never runs here, so only the logout can end its stream.
    assert "queued" in locked.get(f"/v1/experiments/{queued}/events", headers=mine).text


def test_a_cookie_expires_and_dies_with_the_token(locked, monkeypatch):
    with idle_app(home=locked.app.state.controller.settings.home, api_token="new token") as changed:
        refusal(changed.get("/v1/experiments", headers=log_in(locked)), 401)
    monkeypatch.setattr(login, "SESSION_SECONDS", 0)
    expired = locked.post("/login", data={"token": TOKEN}).headers["Set-Cookie"].partition(";")[0]
    for cookie in (expired, f"{login.COOKIE}={TOKEN}", f"{login.COOKIE}={'9' * 5000}"):
        refusal(locked.get("/v1/experiments", headers={"Cookie": cookie}), 401)


def test_without_a_token_there_is_nothing_to_log_out_of(http):
    assert "Log out" not in http.get("/").text
    assert http.post("/logout").headers["Location"] == http.get("/login").headers["Location"] == "/"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "other.example:8000", "Origin": "http://other.example:8000"},
        {"Host": "127.0.0.1.other.example"},
    ],
)
def test_another_sites_page_cannot_submit_work(apps, headers):
    for http in apps:
        refusal(http.post("/v1/experiments", json=SPEC, headers=BEARER | headers), 403)
        refusal(http.post("/v1/datasets", content=b"x\n1\n", headers=BEARER | headers), 403)


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "localhost:1234", "[::1]:8000", "[::1]", "LOCALHOST"])
def test_the_servers_own_pages_can(http, host):
    headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
    response = http.post("/v1/experiments", json=SPEC, headers=headers)
    assert (response.status_code, response.headers["X-Frame-Options"]) == (202, "DENY")


def test_beyond_loopback_a_token_is_needed_and_hosts_can_be_listed(tmp_path):
    with (
        pytest.raises(InputError, match="AUTOAXIOM_API_TOKEN"),
        idle_app(home=tmp_path, host="0.0.0.0", api_token=" "),
    ):
        pass
    for allowed, other in (("", 200), ("Lab.example, api:8000", 403)):
        with idle_app(home=tmp_path, host="0.0.0.0", api_token=TOKEN, allowed_hosts=allowed) as http:
            for host, status in (("lab.example", 200), ("api:8000", 200), ("other.example", other)):
                assert http.get("/v1/experiments", headers=BEARER | {"Host": host}).status_code == status
            assert http.get("/healthz", headers={"Host": "pod"}).status_code == 200


@pytest.mark.parametrize(
    ("path", "limit"), [("/v1/experiments", MAX_BODY_BYTES), ("/v1/datasets", 2 * 2**20)]
)
def test_a_large_body_is_refused_whether_or_not_it_states_its_length(http, path, limit):
    body, headers = b" " * (limit + 1), {"Content-Type": "application/json"}
    for content in (body, iter([body])):
        assert f"{limit:,} bytes" in refusal(http.post(path, content=content, headers=headers), 413)
