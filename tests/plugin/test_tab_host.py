"""The tab at home in TensorBoard: its URL, theme, reloads, prefix and frames."""

import functools
import http.server
import json
import subprocess
import sys
import threading
import urllib.parse
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests import browser, logs
from tests.browser import wait_for
from tests.plugin import stories


def test_the_url_keeps_the_view_through_a_tab_switch_and_a_refresh(tab):
    tab.open().frame.get_by_title("restarted", exact=True).click()
    tab.frame.get_by_role("button", name="Attempt 1").click()
    expect(tab.panel("Verdict")).to_contain_text("restarted, attempt 1 of 2, failed")
    tab.frame.get_by_label("Overlay digits_fixed").check()
    tab.button("Lead-up to the failure").click()
    tab.settle().button("Previous step").click()
    wait_for(lambda: "p.numerics.step=719" in tab.page.evaluate("location.hash"))
    for name in ("Scalars", "Numerics"):
        tab.page.get_by_role("tab", name=name).click()
    wait_for(lambda: tab.page.evaluate("location.hash").startswith("#numerics"))
    tab.page.reload()
    expect(tab.panel("Verdict")).to_contain_text("restarted, attempt 1 of 2, failed")
    expect(tab.frame.locator(".range")).to_have_text("Steps 566 to 730")
    expect(tab.panel("Step table").get_by_role("heading")).to_have_text("Step 719")
    expect(tab.frame.get_by_label("Overlay digits_fixed")).to_be_checked()


def test_nonsense_in_the_url_is_ignored(tab):
    tab.open(run="digits", zoom="9:x", step="1e9", tensor="nothing", compare="missing", failure=9)
    expect(tab.frame.locator(".range")).to_have_text("Steps 0 to 799")
    expect(tab.frame.get_by_role("alert")).to_have_count(0)


def test_dark_mode_follows_tensorboard(new_tab, server):
    tab = new_tab(server, color_scheme="dark").open()
    expect(tab.frame.locator("body")).to_have_css("background-color", "rgb(33, 35, 39)")
    tab.page.locator("app-header-dark-mode-toggle button").click()
    tab.page.get_by_role("menuitem", name="Light").click()
    expect(tab.frame.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")


def test_reloads_follow_a_live_run_and_keep_the_zoom(tmp_path, tensorboard, new_tab):
    path = logs.write_scalars(tmp_path / "live", {"loss": [1.0] * 50})
    tab = new_tab(tensorboard(tmp_path))
    tab.page.clock.install()
    tab.open(zoom="10:20")
    logs.append(path, logs.scalar_record("loss", 50, 1.0))
    tab.reload()
    expect(tab.panel("Verdict")).to_contain_text("Steps 0 to 50")

    tab.page.locator("settings-button button").click()
    tab.page.get_by_label("Reload data").check()
    tab.page.keyboard.press("Escape")
    logs.append(path, logs.scalar_record("loss", 51, np.nan))
    tab.page.clock.fast_forward(31_000)
    expect(tab.panel("Verdict")).to_contain_text("failed at step 51")
    expect(tab.frame.locator(".range")).to_have_text("Steps 10 to 20")


def test_an_empty_logdir_shows_lines_that_record_into_it(tmp_path, tensorboard, new_tab):
    logdir = tmp_path / 'my "logs"'
    tab = new_tab(tensorboard(logdir)).open()
    expect(tab.frame.get_by_role("heading", level=2)).to_contain_text(str(logdir))
    titles, code = (tab.frame.locator(tag).all_text_contents() for tag in ("h3", "pre"))
    snippets = json.dumps(dict(zip(titles, code, strict=True)))
    command = [sys.executable, "-m", "tests.plugin.snippets", logdir, snippets]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    tab.reload()
    expect(tab.panel("Verdict")).to_contain_text("run is healthy")


def test_the_page_survives_a_restart_of_tensorboard(tmp_path, new_tab):
    stories.failing(tmp_path)
    with browser.serve(tmp_path) as first:
        tab = new_tab(first).open(zoom="700:730")
    tab.page.keyboard.press("ArrowLeft")
    expect(tab.frame.get_by_role("alert")).to_contain_text("TensorBoard does not answer")
    with browser.serve(tmp_path, f"--port={urllib.parse.urlsplit(first.url).port}"):
        expect(tab.panel("Step table").get_by_role("heading")).to_have_text("Step 719")
        expect(tab.frame.get_by_role("alert")).to_have_count(0)
        expect(tab.frame.locator(".range")).to_have_text("Steps 700 to 730")


@pytest.mark.parametrize("run", ["digits", "mended", "validated"])
def test_the_verdict_can_be_read_on_a_phone(new_tab, server, run):
    tab = new_tab(server, width=390, height=844).open(run=run)
    for box in tab.frame.locator("html, .app, .verdict").all():
        assert box.evaluate("box => box.scrollWidth - box.clientWidth") == 0
    box = tab.panel("Verdict").bounding_box()
    assert box["width"] > 340 and box["x"] + box["width"] <= 390
    expect(tab.panel("Verdict").locator(".message")).to_be_in_viewport(ratio=1)


def test_the_tab_and_its_download_work_under_a_path_prefix(tmp_path, tensorboard, new_tab):
    stories.failing(tmp_path / "a" / "b")
    tab = new_tab(tensorboard(tmp_path, "--path_prefix=/some/where")).open(zoom="720:720")
    with tab.page.expect_download() as download:
        tab.frame.get_by_role("link", name="CSV").click()
    lines = download.value.path().read_text().splitlines()
    assert (download.value.suggested_filename, len(lines)) == ("a_b.csv", 1 + len(stories.TENSORS))
    assert "a/b,720,0,loss,loss,1,1," in lines[1 + stories.LOSS]


def test_the_tab_works_in_a_notebooks_frame(tab, tmp_path):
    """As with %tensorboard, the page on top has another origin, which the tab cannot touch."""
    frame = f'<iframe src="{tab.server.url}#numerics" width="1100" height="800"></iframe>'
    (tmp_path / "index.html").write_text(frame)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as notebook:
        threading.Thread(target=notebook.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{notebook.server_port}/"
        tab.page.route(f"{url}**", lambda route: route.continue_())
        tab.page.goto(url)
        notebook.shutdown()
    tab.frame = tab.page.frame_locator("iframe").frame_locator("iframe[src*='name=numerics']")
    tab.button("Lead-up to the failure").click()
    expect(tab.frame.locator(".range")).to_have_text("Steps 566 to 730")


@pytest.mark.parametrize("run", ["digits", "wordy", "llama", "spiking"])
def test_nothing_overflows_at_1024_pixels(new_tab, server, run):
    tab = new_tab(server, width=1024, height=768).open(run=run, compare="digits_fixed")
    for box in tab.frame.locator("html, main, .card, .step-table .scroller").all():
        assert box.evaluate("box => box.scrollWidth - box.clientWidth") == 0


def test_an_error_is_shown_until_a_retry_succeeds(tab):
    tab.page.route("**/heat_map?*", lambda route: route.fulfill(status=500, body="it broke"))
    expect(tab.open().frame.get_by_role("alert")).to_contain_text("it broke")
    tab.page.unroute("**/heat_map?*")
    tab.button("Try again").click()
    expect(tab.panel("Heat map")).to_contain_text("11, in execution order")
    expect(tab.frame.get_by_role("alert")).to_have_count(0)


def test_progress_is_shown_while_the_logs_are_read(tab):
    reading = {"loading": {"done": 250e6, "total": 1e9}, "error": None, "runs": [], "trainings": []}
    tab.page.route("**/numerics/runs?reload=1", lambda route: route.fulfill(json=reading))
    held = []
    tab.page.route("**/numerics/runs?", lambda route: held.append(route))
    tab.page.goto(f"{tab.server.url}#numerics")
    expect(tab.frame.get_by_role("status")).to_have_text("Reading the logs: 250 of 1,000 MB")
    wait_for(lambda: tab.page.wait_for_timeout(10) or held)[0].continue_()
    expect(tab.panel("Verdict")).to_be_visible()
