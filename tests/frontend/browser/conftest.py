"""Chromium against the live stack. A test fails on any console error, and on any request to another host."""

import os
import shutil
import warnings
from functools import partial
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def browser(request):
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            pytest.fail("Chromium is not installed, and CI never leaves the browser tests out.")
        reason = "The browser tests were left out, because Chromium is not installed (apt install chromium)."
        warnings.warn(reason, stacklevel=1)
        pytest.skip(reason)
    request.getfixturevalue("_shared_stack")  # first, so that its processes do not inherit the variable
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop in this thread.
        yield playwright.chromium.launch(executable_path=program)


class Windows:
    """One for each set of options, kept from test to test: a new one, with its empty cache, costs a second."""

    def __init__(self, browser):
        self.browser, self.pages, self.login, self.faults = browser, {}, [], []

    def open(self, stack, **options):
        if (key := repr(options)) not in self.pages:
            self.pages[key] = self._new_page(stack, {"locale": "en-US", **options})
        page = self.pages[key]
        self.login = self.login or self._log_in(page, stack)
        page.context.clear_cookies()
        page.context.add_cookies(self.login)
        return page

    def leave(self):
        """Stops the pages' polling, and returns what went wrong since the last call."""
        for page in self.pages.values():
            if page.url != "about:blank":
                page.goto("about:blank")
        faults, self.faults = self.faults, []
        return faults

    def _new_page(self, stack, options):
        def check_host(request):
            if urlsplit(request.url).netloc != urlsplit(stack.url).netloc:
                self.faults.append(f"a request to {request.url}")

        context = self.browser.new_context(base_url=f"{stack.url}/admin/", **options)
        context.on("request", check_host)
        context.on("console", lambda message: message.type == "error" and self.faults.append(message.text))
        context.on("weberror", lambda thrown: self.faults.append(str(thrown.error)))
        return context.new_page()

    def _log_in(self, page, stack):
        page.goto("/")
        page.fill("[name=username]", stack.username)
        page.fill("[name=password]", stack.password)
        page.click("[type=submit]")
        page.wait_for_url("**/admin/")
        return page.context.cookies()


@pytest.fixture(scope="package")
def windows(browser):
    return Windows(browser)


@pytest.fixture
def open_admin(windows, live):
    """Returns a page that is logged in. Takes the options of a browser context, such as `locale`."""
    yield partial(windows.open, live)
    assert not windows.leave()


@pytest.fixture
def page(open_admin):
    return open_admin()
