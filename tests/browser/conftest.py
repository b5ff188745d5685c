import os
import shutil
from dataclasses import dataclass, field
from typing import Any

import pytest


@dataclass
class Tab:
    page: Any
    errors: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)


# Not for the session: while Playwright runs, no other test can start an event loop.
@pytest.fixture(scope="module")
def chromium():
    """Headless Chromium: SOCIALTOM_CHROMIUM, or the one on the PATH."""
    missing = pytest.fail if os.environ.get("SOCIALTOM_REQUIRE_BROWSER") == "1" else pytest.skip
    names = [os.environ.get("SOCIALTOM_CHROMIUM", "chromium"), "chromium-browser"]
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        missing("no Chromium; install it, or set SOCIALTOM_CHROMIUM to its path")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("no Playwright; install the test extra")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def tab(chromium):
    """A fresh `page`, and the URLs of its `requests`. Any error in its console fails the test."""
    tab = Tab(chromium.new_page(viewport={"width": 1280, "height": 800}))
    tab.page.set_default_timeout(60_000)
    tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
    tab.page.on("console", lambda said: said.type == "error" and tab.errors.append(said.text))
    tab.page.on("request", lambda request: tab.requests.append(request.url))
    yield tab
    tab.page.context.close()
    assert tab.errors == []
