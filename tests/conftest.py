import contextlib
import os

import pytest

from tb_nan_plugin.diagnosis.strict import STRICT

os.environ[STRICT] = "1"  # The processes that tests start inherit it.


@pytest.fixture
def lenient(monkeypatch):
    """A fault of ours is reported, as it is for users, and does not raise."""
    monkeypatch.delenv(STRICT)


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    from tests import browser

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield browser.launch(playwright)


@pytest.fixture
def tensorboard():
    """`tensorboard(logdir, *flags)` starts a server that lasts until the test ends."""
    from tests import browser

    with contextlib.ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(browser.serve(*args, **options))


@pytest.fixture
def new_tab(chromium):
    """`new_tab(server).open(run=...)`. An uncaught error or an outside request fails the test."""
    from tests import browser

    tabs = []

    def new(server, width=1400, height=1000, **context):
        viewport = {"width": width, "height": height}
        tabs.append(browser.Tab(chromium.new_page(viewport=viewport, **context), server))
        return tabs[-1]

    yield new
    for tab in tabs:
        tab.page.context.close()
    assert [problem for tab in tabs for problem in tab.problems] == []
