"""Whole jobs in a browser, on a real server with a token, behind a TLS proxy. A script plays the model."""

import re

import pytest
from playwright.sync_api import expect

from autoaxiom.export.targets import TARGETS
from autoaxiom_api.client import Client
from tests.support.asking import GOOD, KEY
from tests.support.browser import HOSTILE, assert_sound, chromium, press, tab_to, watched_page
from tests.support.commands import TANK
from tests.support.evolving import TANK as DRAIN
from tests.support.logs import oven_log
from tests.support.proving import LOOPS
from tests.support.scripted_model import proposes, scripted_model
from tests.support.server import serving
from tests.support.tls import tls_proxy

TOKEN = "correct-horse"
TINY = {"rounds": "1", "seeds": "4", "effort": "0.02"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with scripted_model(proposes(GOOD, HOSTILE)) as model:
        settings = {"AUTOAXIOM_HOME": str(tmp_path_factory.mktemp("home")), "AUTOAXIOM_API_TOKEN": TOKEN}
        settings |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": KEY}
        with serving(settings, "--workers", 1) as server:
            yield server


@pytest.fixture(scope="module")
def client(server):
    with Client(server.url, token=TOKEN) as client:
        yield client


@pytest.fixture(scope="module")
def site(server, tmp_path_factory):
    with tls_proxy(server.url, tmp_path_factory.mktemp("tls")) as url, chromium() as browser:
        yield url, browser


@pytest.fixture
def visitor(site):
    url, browser = site
    rights = ["clipboard-read", "clipboard-write"]
    with watched_page(browser, base_url=url, ignore_https_errors=True, permissions=rights) as page:
        yield page


@pytest.fixture
def page(visitor):
    visitor.request.post("/login", form={"token": TOKEN}, max_redirects=0)
    visitor.goto("/new")
    return visitor


def file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def fill(page, options):
    page.evaluate("document.getElementById('more').open = true")
    for name, value in options.items():
        page.fill(f"#field-{name}", value)


def finished(page, client):
    """The experiment whose page the browser has been sent to."""
    page.wait_for_url("**/experiments/*")
    expect(page.locator("#delete")).to_be_visible()
    experiment = client.experiment(page.url.rpartition("/")[2])
    assert experiment.status == "succeeded", experiment.error
    return experiment


def downloaded(page):
    with page.expect_download() as download:
        page.click("[data-take=download]")
    return download.value.suggested_filename, download.value.path().read_text()


def test_a_link_survives_the_login_and_logging_out_ends_the_session(visitor, site):
    address = "/?kind=evolution&search=a+b%26c#main"
    assert visitor.goto(address).status == 401
    visitor.fill("#token", TOKEN)
    visitor.keyboard.press("Enter")
    expect(visitor.locator("nav")).to_contain_text("Log out")
    assert visitor.url == site[0] + address and visitor.input_value("[name=search]") == "a b&c"
    (cookie,) = visitor.context.cookies()
    assert cookie["secure"] and cookie["httpOnly"]
    assert_sound(visitor)

    editor = visitor.context.new_page()
    editor.goto("/new?kind=evolution")
    editor.fill("#field-law", "valve = 0.25")
    press(visitor, "nav button")
    expect(visitor.locator("h1")).to_have_text("Log in")
    visitor.context.add_cookies([cookie])
    editor.click("[value=check]")
    expect(editor.locator("#editor > .refusal")).to_contain_text("Your session has ended")
    assert editor.input_value("#field-law") == "valve = 0.25"


def test_a_mistake_is_shown_at_its_line_and_a_refusal_keeps_what_was_typed(page):
    page.set_input_files("#open-domain", file("tank.axiom", "\ufeff" + TANK.replace("\n", "\r\n")))
    expect(page.locator("#outline")).to_contain_text("valve in 0..1")
    page.fill("#field-source", wrong := TANK.replace("+ inflow", "+ inflw") + f"# {HOSTILE}</textarea>")
    expect(page.locator("#source-fault")).to_contain_text(re.compile("Line 7, column 28: .*'inflow'"))
    press(page, "[value=evolution]")
    expect(page.locator("#field-source")).to_be_focused()
    assert page.evaluate("document.activeElement.selectionStart") == wrong.index("inflw")
    assert page.locator(".lines div:nth-child(7).wrong").count() == 1

    page.fill("#field-source", TANK)
    page.fill("#field-law", "x = 1\nvalve = levl * x")
    expect(page.locator("#law-fault")).to_contain_text("Line 2, column 9")
    page.fill("#field-law", "valve = 0.5")
    fill(page, {"tolerance": "0,5"})
    page.click("#more summary")
    page.click("[value=evolution]")
    expect(page.locator("#field-tolerance")).to_be_focused()
    expect(page.locator("#field-tolerance-about")).to_contain_text("valid number")
    assert [page.input_value(f"#field-{name}") for name in ("tolerance", "source")] == ["0,5", TANK]
    assert_sound(page)


def test_a_law_is_checked_and_simulated_beside_its_domain(page):
    page.set_input_files("#open-domain", LOOPS / "tanks.safe.axiom")
    press(page, "[value=check]")
    expect(page.locator("#invariant .legend")).to_contain_text("the invariant holds")
    page.set_input_files("#open-domain", LOOPS / "inventory.unsafe.axiom")
    expect(page.locator("#checked.stale")).to_be_attached()
    page.click("[value=check]")
    expect(page.locator("#crossing figcaption").first).to_have_text("stock")

    page.fill("#field-source", TANK + 'series rain = "logs/rain.csv" column "mm"\nmetric wet = peak(rain)')
    expect(page.locator("#source-fault")).to_contain_text("logs/rain.csv")
    page.set_input_files("#attach", file("rain.csv", "mm\n" + "7\n" * 100))
    expect(page.locator("#outline")).to_contain_text("rain")
    fill(page, {"seeds": "4", "set": "target = 4"})
    page.fill("#field-law", "valve = target / 10")
    page.click("[value=simulation]")
    expect(page.locator("#answer #scores")).to_contain_text(re.compile(r"wet\s*7 ±"))
    expect(page.locator("#answer #law")).to_contain_text("with target = 4")
    expect(page.locator("#answer #traces .chart").first).to_be_visible()
    assert_sound(page)


def test_a_built_in_domain_keeps_its_name_until_it_is_edited(page, client):
    for addition in ("", "# mine\n"):
        page.goto("/new")
        page.click("#domains a[href$='=queueing']")
        page.fill("#field-source", page.input_value("#field-source") + addition)
        page.fill("#field-seeds", "2")
        page.click("[value=simulation]")
        spec = client.experiment(page.get_attribute("#permalink a", "href").rpartition("/")[2]).spec
        assert (spec["domain"], spec["source"] is None) == ((None, False) if addition else ("queueing", True))


def test_an_example_is_evolved_exported_continued_compared_and_deleted_by_keyboard(page, client):
    press(page, "#examples a[href$=restocking]")
    expect(page.locator("#outline")).to_contain_text("A law sets")
    fill(page, TINY)
    press(page, "[value=evolution]")
    first = finished(page, client)
    shortest = first.result["front"][0]

    press(page, f"[data-pick='size={shortest['size']}']")
    expect(page.locator("#export-text")).to_contain_text("def ")
    tab_to(page, "#export-format")
    page.keyboard.type("text")
    press(page, "[data-take=copy]")
    expect(page.locator("#export-done")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == shortest["law"] + "\n"
    page.select_option("#export-format", "promql")
    expect(page.locator("#export-queries")).to_be_visible()
    page.fill("#export-queries", "stock=shelf_units")
    for to, target in TARGETS.items():
        page.select_option("#export-format", to)
        name, text = downloaded(page)
        assert name == f"restocking{target.suffix}" and text.strip()
        assert to != "axiom" or shortest["law"] in text
    assert_sound(page)

    page.reload()
    press(page, "#go-on")
    expect(page.locator("#field-law")).to_have_value(first.result["law"])
    page.fill("#field-seed", "7")
    press(page, "[value=evolution]")
    second = finished(page, client)
    assert second.spec == first.spec | {"law": first.result["law"], "from_experiment": first.id, "seed": 7}

    page.goto("/?subject=restocking")
    for each in (second, first):
        tab_to(page, f"#row-{each.id} input")
        page.keyboard.press("Space")
    press(page, "#compare button")
    expect(page.locator("#differences")).to_contain_text(re.compile(r"seed\s*7\s*0"))
    assert page.locator("#sides math").count() and not page.locator("#unlike").count()
    assert_sound(page)

    press(page, f"a[href$='{second.id}']")
    press(page, "#delete summary")
    press(page, "#delete button")
    expect(page.locator("h1")).to_have_text("Experiments")
    assert [each.id for each in client.experiments(subject="restocking").items] == [first.id]


def test_a_models_evolution_shows_its_reasons_and_is_replayed(page, client):
    page.goto("/new?kind=evolution")
    page.fill("#field-source", DRAIN)
    page.select_option("#field-proposer", "llm")
    fill(page, TINY | {"proposals": "1"})
    page.click("[value=evolution]")
    paid = finished(page, client)
    expect(page.locator("#reasons q").first).to_have_text(HOSTILE)
    assert_sound(page)
    assert KEY not in page.content()
    with page.expect_navigation():
        page.click("#replay")
    replayed = finished(page, client)
    assert (replayed.result["law"], replayed.cost.tokens) == (paid.result["law"], 0) and paid.cost.tokens
    page.click("#compare")
    page.click(f"a[href$='{paid.id}']")
    expect(page.locator("#figures")).to_contain_text("Dollars")


def test_a_table_is_previewed_fitted_and_fitted_again(page, client):
    header = f'y;"{HOSTILE.replace(chr(34), "")}";x;site\n'
    rows = "".join(f"{2 * x},002;{x % 3};{x}.001;north\n" for x in range(1, 21))
    page.set_input_files("#upload-table", file("<b>.csv", header + rows.replace(".", ",")))
    roles = page.locator("[data-column]")
    expect(page.locator("#preview .bad").first).to_contain_text("could be")
    assert [role.input_value() for role in roles.all()] == ["", "", "target", "ignore"]
    for role, value in zip(roles.all(), ("target", "group", "", "group"), strict=True):
        role.select_option(value)
    page.select_option("#field-decimal", "comma")
    expect(page.locator(".cells").first).to_contain_text("2.002")
    fill(page, {"model": "k * x", "bounds": "k = 0..", "guess": "k = 1"})
    page.click(".actions button")
    expect(page.locator("form > .refusal")).to_contain_text("“group” is given twice")
    for index in (1, 3):
        roles.nth(index).select_option("ignore")
    assert_sound(page)
    page.click(".actions button")
    fit = finished(page, client)
    assert fit.subject == "<b>.csv" and fit.result["parameters"]["k"]["value"] == pytest.approx(2)
    page.click("#export summary")
    name, text = downloaded(page)
    assert name == "b.py" and "2 * x" in text.replace("2.0", "2")

    page.click("#again")
    page.click(".actions button")
    assert finished(page, client).spec == fit.spec


def test_a_log_becomes_a_model_that_a_law_is_evolved_on(page, client):
    page.set_input_files("#upload-log", file("oven.csv", oven_log(100).to_csv(index=False)))
    expect(page.locator("[data-column=power]")).to_have_value("controls")
    page.fill("#field-effort", "0.01")
    page.click(".actions button")
    model = finished(page, client)
    page.click("#export summary")
    assert downloaded(page) == ("oven.axiom", model.result["source"])
    page.click("#go-on")
    fill(page, TINY)
    page.click("[value=evolution]")
    assert finished(page, client).result["law"].count("power = ") == 1
