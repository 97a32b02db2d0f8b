"""Rollbacks, harm, comparisons and clipped groups of real trainings, in a browser."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tb_nan_plugin import load
from tb_nan_plugin.cli import main
from tests import browser


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("trained")
    command = [sys.executable, "-m", "tests.plugin.trained", logdir]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    with browser.serve_loaded(logdir) as running:
        yield logdir, running


@pytest.fixture
def tab(new_tab, trained):
    return new_tab(trained[1])


def open_step(tab):
    return tab.panel("Step table").get_by_role("heading")


def test_the_page_opens_on_a_spike_that_left_harm_and_the_rate_moved_first(tab):
    expect(open_step(tab.open(training="jolted"))).to_have_text("Step 201")
    expect(tab.frame.get_by_label("Marks")).to_contain_text("spike that left harm")
    expect(tab.panel("Spikes").locator(".harmful")).to_contain_text("the learning rate went")
    first = tab.panel("What moved first").get_by_role("button").first
    expect(first).to_have_text(re.compile("step 200.*learning_rate.*200×"))
    expect(tab.panel("Verdict").locator("header .progress")).to_contain_text("The loss ")


def test_steps_that_were_taken_back_are_marked_and_greyed_out(tab, trained):
    (back,) = load(trained[0])["rolled_back/numerics"].verdict.rollbacks
    verdict = tab.open(training="rolled_back").panel("Verdict")
    expect(verdict.get_by_role("heading", level=2)).to_contain_text("1 rollback")
    expect(tab.frame.get_by_label("Marks")).to_contain_text(re.compile("taken back.*rollback"))
    inked = 300 * np.array(tab.inked("Loss", 0, 0.9))
    assert (inked > back.step + 3).any()
    assert not ((inked > back.to_step + 3) & (inked < 198)).any()
    verdict.get_by_text(f"Steps {back.to_step} to {back.step} were taken back").click()
    expect(tab.panel("Step table")).to_contain_text("a rollback took it back")


def test_the_weight_that_grew_leads_and_nothing_is_dated_before_it(tab):
    rows = tab.open(training="growing", step=299).panel("What moved first").get_by_role("button")
    expect(rows.first).to_have_text(re.compile("from step 15[01]body/2/weight"))
    assert min(int(re.search(r"\d+", text)[0]) for text in rows.all_inner_texts()) >= 150


def test_ticking_a_run_tells_where_they_part_and_keeps_the_zoom(tab, trained, capsys):
    main(["compare", str(trained[0] / "nudged"), str(trained[0] / "clean")])
    tab.open(training="nudged").frame.get_by_label("Overlay clean").check()
    expect(tab.panel("Compare").locator("p")).to_have_text(capsys.readouterr().out)
    expect(tab.frame.locator(".range")).to_have_text("Steps 0 to 59")
    tab.button("Open body/4 at step 40").click()
    expect(open_step(tab)).to_have_text("Step 40")
    expect(tab.panel("History")).to_contain_text("body/4 · activation")

    tab.panel("By depth").get_by_label("Difference").check()
    expect(tab.panel("By depth")).to_contain_text(
        "body/4 is the first of its line that differs, by 0.048"
    )
    tab.panel("Heat map").get_by_role("button", name="Difference").click()
    tab.frame.get_by_label("Filter tensors").fill("^body/4$")
    expect(tab.hover("Heat map", 39.5 / 60, y=24)).to_contain_text("Step 39body/4equal")
    expect(tab.hover("Heat map", 40.5 / 60, y=24)).to_contain_text("relative difference ≈ 0.048")


def test_each_clipped_group_has_its_own_count_percentiles_and_chart(tab, trained):
    tab.open(training="groups")
    for name, (limit, norms) in json.loads((trained[0] / "norms.json").read_text()).items():
        card, clipped = tab.panel(f"Clipping of {name}"), sum(norm > limit for norm in norms)
        assert 0 < clipped < 300
        expect(card).to_contain_text(f"{clipped} of 300 steps clipped")
        expect(card).to_contain_text(f"Threshold {limit} (max_norm, for {name})")
        median = card.get_by_role("row", name=re.compile("^median")).locator("td").last
        assert float(median.inner_text()) == pytest.approx(np.median(norms), 1e-3)
        assert tab.inked(f"Gradient norm of {name}")
