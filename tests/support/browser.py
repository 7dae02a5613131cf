"""A real Chromium, which can reach nothing but loopback."""

from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.commands import installed

# It closes each kind of place that text is put in, and then tries to run and to load something.
HOSTILE = """</title></code></pre></mi>"'><img src=x onerror=alert(1)><script>alert(1)</script>{{7*7}}"""
PHONE = {"width": 360, "height": 740}
PATIENCE_MS = 180_000

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed("chromium"), args=flags)


@contextmanager
def watched_page(browser, **options):
    """A phone's tab. A script error, a breach of the policy or a request elsewhere fails the test."""
    troubles = []
    with browser.new_context(viewport=PHONE, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: "Content Security Policy" in line.text and troubles.append(line.text))
        page.on(
            "request", lambda r: urlsplit(r.url).hostname in (None, "127.0.0.1") or troubles.append(r.url)
        )
        yield page
    assert not troubles


def selected(page):
    return page.evaluate("String(getSelection())")


def tab_to(page, selector):
    """Reach a control as someone without a mouse does."""
    expect(page.locator(selector)).to_be_attached()
    for _ in range(100):
        page.keyboard.press("Tab")
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"the keyboard does not reach {selector}")


def press(page, selector):
    tab_to(page, selector)
    page.keyboard.press("Enter")


def assert_sound(page):
    """With everything unfolded, text has made no element, the style applies, and the page fits its screen."""
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.locator("img, main script").count() == 0
    assert page.evaluate("getComputedStyle(document.querySelector('nav')).display") == "flex"
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
