import importlib.util
import os
import shutil
from pathlib import Path

import pytest

import onetake
from tests.support.processes import need

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("browser")


def only_dejavu(folder):
    """An environment with a fresh Debian's fonts and no others. They are wider than most."""
    found = next(Path("/usr/share/fonts").rglob("DejaVuSans.ttf"), None)
    if found is None:
        return dict(os.environ)
    (folder / "fonts.conf").write_text(
        f"<fontconfig><dir>{found.parent}</dir><cachedir>{folder}</cachedir>"
        "<alias><family>system-ui</family><prefer><family>DejaVu Sans</family></prefer></alias>"
        "</fontconfig>"
    )
    return os.environ | {"FONTCONFIG_FILE": str(folder / "fonts.conf")}


# Not for the whole session: Playwright keeps an event loop running, which other tests would meet.
@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    need(chromium, "chromium on PATH")
    need(importlib.util.find_spec("playwright"), "the playwright package")
    from playwright.sync_api import sync_playwright

    fonts = only_dejavu(tmp_path_factory.mktemp("fonts"))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE, env=fonts)


@pytest.fixture
def view(browser):
    """Open a registry's report. Any console message, error, dialog or request fails the test."""
    pages, surprises = [], []

    def open_report(registry, *, width=1200, link="", browsing=None, **options):
        url = onetake.write_report(registry, "report.html", **options).path.as_uri()
        size = {"width": width, "height": 800}
        page = browser.new_page(viewport=size, offline=True, **browsing or {})
        pages.append(page)
        page.surprises = surprises
        page.on("console", lambda message: surprises.append(message.text))
        page.on("pageerror", lambda error: surprises.append(error.message))
        page.on("dialog", lambda dialog: (surprises.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == url or surprises.append(request.url))
        page.goto(url + link)
        return page

    yield open_report
    for page in pages:
        page.close()
    assert surprises == []
