"""The run list and the verdict, in a browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tb_nan_plugin.cli import main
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


@pytest.fixture
def copying(new_tab, server):
    return new_tab(server, permissions=["clipboard-read", "clipboard-write"])


def words(text):
    return re.findall(r"[^\W_]+", text)


@pytest.mark.parametrize("run", ["digits", "neighbours", "mended"])
def test_the_markdown_has_every_word_that_check_prints(copying, logdir, run, capsys):
    main(["check", str(logdir / run)])
    printed = words(capsys.readouterr().out)
    report = copying.open(run=run).copied("Copy as Markdown")
    assert words(report.partition("### In detail")[0]) == [run, *printed]


def test_the_markdown_keeps_code_as_code_and_adds_the_open_failure(copying):
    report = copying.open(run="digits").copied("Copy as Markdown")
    assert "\n    loss = -tf.reduce_sum(y * tf.math.log(p))\n" in report
    report = copying.open(run="neighbours", failure=1).copied("Copy as Markdown")
    assert report.index("validation FAILED") < report.index("the failure at step 11")
    assert "run from train.py:17" in report


def test_the_fix_shows_its_trials_and_its_code_can_be_copied(copying, server):
    trials = copying.open(run="llama").panel("Verdict").get_by_label("Trials")
    expect(trials.get_by_role("listitem")).to_have_text(
        [
            "Leave out or repair batch row 1. It still failed.",
            "The recommended fix. It cured the step.",
        ]
    )
    assert copying.copied("Copy code") == (
        "import tb_nan_plugin.torch\n\ntb_nan_plugin.torch.keep_in_float32(model, "
        "['model.language_model.layers.37.mlp.down_proj'])"
    )
    assert copying.copied("Copy") == server.ask("overview", run="llama")["open"]["failure"]["fix"]


def test_the_heading_tells_the_outcome(tab):
    for run, state, outcome in (
        ("skipping", "recovered", ": 2 bad batches skipped; the model is sound"),
        ("validated", "failing", ": training was fine; validation failed after step 49"),
        ("neighbours", "failing", ": 2 bad batches skipped; validation failed after step 49"),
        ("crashed", "interrupted", " was interrupted by OSError at step 19; no step failed"),
        ("long", "failing", " failed at step 100,000"),
    ):
        header = tab.open(run=run).panel("Verdict").locator("header").first
        expect(header.get_by_role("heading")).to_have_text(run + outcome)
        expect(header.get_by_role("img")).to_have_accessible_name(state)


def test_the_failure_that_stands_leads_and_each_cause_has_a_button(tab):
    verdict = tab.open(run="neighbours").panel("Verdict")
    expect(tab.button("failing neighbours 49")).to_be_visible()
    expect(verdict).to_contain_text("Ongoing: no later pass")
    expect(verdict).to_contain_text("example 67 of the validation arrays")
    buttons = verdict.get_by_label("Failures").get_by_role("button")
    expect(buttons).to_have_text(
        ["at step 10bad input", "at step 11log of zero", "in validation after step 49bad target"]
    )
    buttons.first.click()
    expect(verdict).to_contain_text("example 41 of the arrays given to fit")


def test_a_log_of_epochs_is_told_in_epochs_and_advised_once(tab):
    verdict = tab.open(run="keras").panel("Verdict")
    expect(verdict).to_contain_text("keras failed in epoch 1")
    expect(tab.button("failing keras epoch 1")).to_be_visible()
    expect(tab.frame.locator(".range")).to_have_text("Epochs 1 to 3")
    expect(tab.panel("Step table").get_by_role("heading")).to_have_text("Epoch 1")
    assert verdict.inner_text().count("tb-numerics run") == 1
    tab.frame.get_by_label("Epoch", exact=True).fill("3")
    tab.page.keyboard.press("Enter")
    expect(tab.panel("Step table").get_by_role("heading")).to_have_text("Epoch 3")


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
