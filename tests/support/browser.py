"""Chromium, driven by Playwright."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_PATIENCE_MS = 60_000


@contextlib.contextmanager
def chromium():
    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-quic"])
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def signed_in(browser, server, role="admin", **options):
    """A page whose relative addresses go to the server. It must log no error.

    A test that causes errors on purpose clears `page.errors`.
    """
    options = {"base_url": server.url, "viewport": {"width": 1440, "height": 900}} | options
    with contextlib.closing(browser.new_context(**options)) as context:
        context.set_default_timeout(_PATIENCE_MS)
        if role:
            context.request.get(server.sign_in_link(role), max_redirects=0)
        page = context.new_page()
        page.errors = []

        def note(message):
            if message.type == "error":
                page.errors.append(f"{message.text} ({message.location['url']})")

        page.on("console", note)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
        assert not page.errors, page.errors
