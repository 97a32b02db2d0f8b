"""The run list and the verdict, in a browser."""

import numpy as np
from playwright.sync_api import expect

from tests import logs
from tests.plugin import stories


def test_the_first_failure_is_explained_without_a_click(tab):
    verdict = tab.open().panel("Verdict")
    expect(verdict.get_by_role("heading", level=2)).to_have_text("digits failed at step 720")
    for text in ("The loss took log(0).", "train.py:41", "batch row 17", "87.4", "Poisoned"):
        expect(verdict).to_contain_text(text)
    expect(verdict.locator(".fix")).to_contain_text("Compute the loss from the logits")
    expect(verdict.get_by_label("Warnings")).to_contain_text("Step 576")
    expect(verdict.get_by_label("Notes")).to_contain_text("mask holds -Inf")
    expect(tab.panel("Step table").locator("tr.origin")).to_contain_text("loss")


def test_a_healthy_run_says_so_with_its_headroom(tab):
    verdict = tab.open(run="digits_fixed").panel("Verdict")
    expect(verdict).to_contain_text("digits_fixed is healthy")
    expect(verdict.get_by_label("Headroom")).to_contain_text("gives out at 87.3 in float32")
    expect(tab.panel("Clipping")).to_contain_text("200 of 800 steps clipped")
    expect(tab.panel("Clipping")).to_contain_text("Threshold 3 (global_clipnorm)")
    expect(tab.panel("Clipping").get_by_role("row", name="head/kernel")).to_contain_text("64%")


def test_the_verdict_and_the_fix_can_be_copied(new_tab, server):
    tab = new_tab(server, permissions=["clipboard-read", "clipboard-write"]).open(run="digits")

    def copied(button):
        tab.button(button).click()
        expect(tab.frame.get_by_text("Copied")).to_be_visible()
        expect(tab.frame.get_by_text("Copied")).to_be_hidden()
        return tab.page.evaluate("navigator.clipboard.readText()")

    report = copied("Copy as Markdown")
    assert report.startswith("### digits failed at step 720\n\nThe loss took log(0).")
    assert "\n    loss = -tf.reduce_sum(y * tf.math.log(p))\n" in report
    assert copied("Copy") == server.ask("overview", run="digits")["open"]["failure"]["fix"]


def test_500_runs_are_listed_failures_first_and_can_be_filtered(tmp_path, tensorboard, new_tab):
    for number in range(500):
        logs.write_scalars(
            tmp_path / f"trial{number}", {"loss": [1, np.nan if number == 321 else 1]}
        )
    tab = new_tab(tensorboard(tmp_path)).open()
    names = tab.frame.get_by_role("navigation").locator(".name")
    expect(names).to_have_count(500)
    assert names.all_inner_texts()[:4] == ["trial321", "trial0", "trial1", "trial2"]
    tab.frame.get_by_label("Filter trainings").fill("l4[89]$")
    expect(names).to_have_text(["trial48", "trial49"])
    for key in ("Tab", "ArrowDown", "Enter"):
        tab.page.keyboard.press(key)
    expect(tab.panel("Verdict")).to_contain_text("trial49 is healthy")
    tab.frame.get_by_label("Filter trainings").fill("trial(")
    expect(tab.frame.get_by_text("No training matches")).to_be_visible()


def test_runs_overlay_and_keep_their_colours(tab):
    legend = tab.open(run="digits").panel("Loss").locator(".legend button")

    def colours():
        return {
            one.inner_text(): one.locator("svg").get_attribute("stroke") for one in legend.all()
        }

    alone = colours()["loss"]
    tab.frame.get_by_label("Overlay digits_fixed").check()
    expect(legend).to_have_text(["digits: loss", "digits_fixed: loss"])
    both = colours()
    assert both["digits: loss"] == alone != both["digits_fixed: loss"]
    tab.button("healthy digits_fixed").click()
    expect(legend).to_have_text(["digits_fixed: loss", "digits: loss"])
    assert colours() == both


def test_names_stay_text(tab):
    tab.open(run=stories.MARKUP)
    for name in ("Verdict", "Heat map", "Step table"):
        expect(tab.panel(name)).to_contain_text(stories.MARKUP)
    expect(tab.frame.locator("i:not(.ramp)")).to_have_count(0)


def test_an_unreadable_or_missing_run_says_so(tab):
    expect(tab.open(run="unreadable").panel("Verdict")).to_contain_text("cannot be read")
    tab.open(run="missing")
    expect(tab.frame.get_by_text("There is no run missing")).to_be_visible()
