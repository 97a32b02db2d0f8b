"""Counts, names, filters, links and the focus, in a browser."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tb_nan_plugin.cli import main
from tb_nan_plugin.format import stats
from tb_nan_plugin.format.notes import End, Rescue, Spike, Start
from tb_nan_plugin.format.schema import Tensor
from tests import browser, logs
from tests.plugin import stories


@pytest.fixture(scope="module")
def oddities(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("oddities") / "sweep"
    logs.write_scalars(logdir, {"loss": [2, 1]})
    logs.write_scalars(logdir / "lr=1e+3", {"loss": [2, 1]})

    tensors = [Tensor("attention:input", "activation"), Tensor("mlp", "activation", order=1)]
    values = logs.steady(tensors, 5)
    values[stats.MIN, 0], values[stats.MAX, 0] = np.finfo(np.float32).min, 0
    values[stats.MIN, 1] = -4321
    logs.write_blocks(logdir / "masked", tensors, values)

    stories.loss_scaled(logdir / "scaled", skips=(100, 500, 600), failure=300)

    values, steps = stories.training(1400), range(100, 1300, 10)
    values[[stats.MIN, stats.MAX, stats.NORM], stories.LOSS, 100:1300:10] = 50
    notes = [note for step in steps for note in (Spike(step, skipped=True), Rescue(step))]
    logs.write_blocks(logdir / "many_spikes", stories.TENSORS, values, notes=[Start(0), *notes])

    stories.attempt(logdir / "interrupted", 100, failure=63)
    notes = [Start(0, closes=True), End(19, "error", "OSError")]
    logs.write_blocks(logdir / "interrupted", stories.TENSORS, stories.training(20), notes=notes)

    tensors = [Tensor("relu", "activation", layer="relu"), stories.TENSORS[stories.LOSS]]
    values = logs.steady(tensors, 100)
    values[:, 0, [step for step in range(100) if step not in (0, 10, 50)]] = stats.blank(97)
    values[[stats.MIN, stats.MAX, stats.NORM], 0, 10] = 0
    stories.spoil(values, [1], 10)
    notes = [Start(0, detail="sampled", on_failure="skip"), Rescue(10)]
    logs.write_blocks(logdir / "sampled", tensors, values, notes=notes)

    names = ["dense", "dense_1", "dense_2", "dense_3"]
    tensors = [Tensor(name, "activation", order=n) for n, name in enumerate(names)]
    logs.write_blocks(logdir / "keras", tensors, logs.steady(tensors, 2))

    tensors = [Tensor("loss", "loss", replica=rank, worker=rank) for rank in (0, 1)]
    values = stats.of_scalars(np.array([[1, 1], [1, np.nan]]))
    for rank in (0, 1):
        own, notes = slice(rank, rank + 1), [Start(0, workers=2)]
        logs.write_blocks(logdir / "ranks", tensors[own], values[:, own], notes=notes, worker=rank)

    tensors = [Tensor("head", "activation", "logits", traits=("stable",))]
    values = logs.steady(tensors, 5)
    values[stats.GAP] = 100
    logs.write_blocks(logdir / "stable", tensors, values)
    with browser.serve_loaded(logdir) as running:
        yield running


@pytest.fixture
def odd(new_tab, oddities):
    return new_tab(oddities)


def heading(tab, panel="Verdict"):
    return tab.panel(panel).get_by_role("heading").first


def test_an_additive_mask_is_not_near_the_limit(odd):
    headroom = odd.open(run="masked").frame.get_by_label("Headroom")
    expect(headroom).to_contain_text("Largest value4,321mlp")


def test_counts_go_on_past_a_failure_and_past_100_spikes(odd):
    expect(odd.open(run="scaled").panel("Verdict")).to_contain_text("which is expected: 3.")
    expect(heading(odd.open(run="many_spikes"))).to_contain_text("120 spikes skipped")
    expect(odd.panel("Spikes")).to_contain_text("120 in all, 120 skipped")
    expect(odd.hover("Loss", 1290.5 / 1400)).to_contain_text("Spike skipped at step 1290")


def test_a_failed_job_whose_restart_was_interrupted_has_not_recovered(odd):
    expect(odd.open().button("interrupted interrupted 19")).to_be_visible()


def test_our_record_may_appear_beside_an_open_lightning_log(tmp_path, tensorboard, new_tab):
    logs.write_scalars(tmp_path / "job" / "lightning_logs" / "version_0", {"loss": [3, 2]})
    tab = new_tab(tensorboard(tmp_path)).open()
    browser.wait_for(lambda: "version_0" in tab.page.evaluate("location.hash"))
    stories.attempt(tmp_path / "job" / "numerics", 100, failure=63)
    tab.reload()
    expect(heading(tab)).to_have_text("job failed at step 63")


@pytest.mark.parametrize("run", ["skipping", "neighbours", "validated", "mended", "crashed"])
def test_check_and_the_tab_lead_with_the_same(tab, logdir, run, capsys):
    main(["check", str(logdir / run)])
    printed = " ".join(capsys.readouterr().out.split())
    expect(heading(tab.open(run=run))).to_contain_text(
        re.match(r"\.: (.*?) \(", printed)[1], ignore_case=True
    )
    if cause := re.search(r" Cause (.*?) \[", printed):
        expect(tab.panel("Verdict").locator("p.message")).to_have_text(cause[1])
    assert ("FAILED" in printed) == (run in ("neighbours", "validated"))


def test_keys_reach_spikes_and_panels_and_the_page_stays_put(tab):
    tab.open(run="spiking", step=0).panel("Heat map")
    tab.page.keyboard.press("h")
    scroller = tab.panel("Heat map").locator(".scroller")
    expect(scroller).to_be_focused()
    top = scroller.bounding_box()["y"]
    for key, step in (("s", 200), ("s", 300), ("S", 200)):
        tab.page.keyboard.press(key)
        expect(heading(tab, "Step table")).to_have_text(f"Step {step}")
    expect(scroller).to_be_focused()
    assert abs(scroller.bounding_box()["y"] - top) < 40
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        tab.page.keyboard.press(key)
    expect(tab.panel("History")).to_contain_text("mask · activation")
    tab.open(run="llama").page.keyboard.press("d")
    lines = tab.frame.get_by_label("Sublayers").get_by_role("button")
    expect(lines.first).to_be_focused()
    tab.page.keyboard.press("ArrowDown")
    expect(lines.last).to_be_focused()
    expect(tab.panel("What moved first").locator("button[tabindex='0']")).to_have_count(1)


def test_the_root_has_a_name_and_filters_match_names_as_shown_and_outlive_f5(odd):
    expect(heading(odd.open(run="."))).to_have_text("sweep is healthy")
    names = odd.frame.get_by_role("navigation").locator(".name")
    for text in ("sweep", "lr=1e+3"):
        odd.frame.get_by_label("Filter trainings").fill(text)
        expect(names).to_have_text([text])
    browser.wait_for(lambda: "filter=lr" in odd.page.evaluate("location.hash"))
    odd.page.reload()
    expect(names).to_have_text(["lr=1e+3"])
    odd.open(run="ranks", row_filter="loss · rank 1", heat_filter="rank 0")
    expect(odd.panel("Step table").locator("tbody td.replica")).to_have_text(["1"])
    expect(odd.panel("Heat map").locator("bdi")).to_have_text(["loss · rank 0"])
    expect(odd.frame.locator("main")).not_to_contain_text(re.compile("replica|worker", re.I))


def test_a_double_click_zooms_out_and_keeps_the_open_step(tab):
    tab.open(run="digits", zoom="0:99", step=7).area("Loss").dblclick()
    expect(tab.frame.locator(".range")).to_have_text("Steps 0 to 799")
    expect(heading(tab.settle(), "Step table")).to_have_text("Step 7")


def test_an_undone_steps_record_is_not_held_until_the_next_sample(odd):
    odd.open(run="sampled", zoom="all")
    expect(odd.hover("Heat map", 0.305, y=24)).to_contain_text("Step 0relu")


def test_by_depth_has_the_layer_that_keras_does_not_number(odd):
    expect(odd.open(run="keras").panel("By depth").locator("circle")).to_have_count(4)


def test_a_limits_label_fits_a_narrow_chart(new_tab, oddities):
    tab = new_tab(oddities, width=1024)
    tab.page.add_init_script(
        """const fill = CanvasRenderingContext2D.prototype.fillText;
        CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
            if (text.includes("underflows")) top.needed = this.measureText(text).width;
            fill.call(this, text, ...rest);
        }"""
    )
    room = tab.open(run="stable").area("Logits").bounding_box()["width"]
    assert 100 < tab.page.evaluate("needed") < room * 1.1  # It is narrowed by that much at most.
