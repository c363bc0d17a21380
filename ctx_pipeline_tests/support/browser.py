"""Headless Chromium from PATH. Import `chromium` and `tab` into a test module to use them."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pytest

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


def executable():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)


@contextmanager
def launched():
    """A playwright Browser. Its event loop runs in this thread, so no other loop may."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable(), args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


@dataclass
class Tab:
    """A playwright Page, with everything that it requested, logged as an error, or alerted."""

    page: Any
    requests: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def __post_init__(self):
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._logged)
        self.page.on("dialog", self._alerted)

    def _logged(self, message):
        if message.type == "error":
            self.errors.append(message.text)

    def _alerted(self, dialog):
        self.errors.append(f"dialog: {dialog.message}")
        dialog.dismiss()


@contextmanager
def new_tab(browser, *, offline=False, width=1280, height=900):
    context = browser.new_context(viewport={"width": width, "height": height}, offline=offline)
    try:
        yield Tab(context.new_page())
    finally:
        context.close()


# For a module, not the session: while playwright runs, async tests cannot start their own loop.
@pytest.fixture(scope="module")
def chromium():
    if executable() is None:
        pytest.skip("chromium is not on PATH")
    with launched() as browser:
        yield browser


@pytest.fixture
def tab(chromium):
    with new_tab(chromium) as opened:
        yield opened
