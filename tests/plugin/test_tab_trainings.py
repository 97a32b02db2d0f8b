"""Sweeps, restarted jobs and their failures, in a browser."""

import re
import time

import numpy as np
import pytest
from playwright.sync_api import expect
from tensorboard.compat.proto import event_pb2

from tb_nan_plugin.format import events
from tb_nan_plugin.plugin.loader import Loader
from tb_nan_plugin.reading.index import Index
from tests import logs
from tests.browser import wait_for
from tests.plugin import stories


@pytest.fixture
def sweep_tab(new_tab, sweep):
    return new_tab(sweep)


def names(tab):
    return tab.frame.get_by_role("navigation").locator(".name")


def heading(tab, panel="Verdict"):
    return tab.panel(panel).get_by_role("heading").first


def test_a_training_is_one_row_with_its_best_informed_verdict(sweep_tab):
    tab = sweep_tab.open()
    expect(tab.button("2 of 6 failed")).to_be_visible()
    for row in ("failing lr=0.1 63", "recovered lr=0.05 20", "incomplete lr=2e-4 40"):
        expect(tab.button(row)).to_be_visible()
    expect(heading(tab)).to_have_text("lr=0.1 failed at step 63")
    for text in ("epoch 7", "example 417", "column 2", "[8, 2]"):
        expect(tab.panel("Verdict")).to_contain_text(text)


def test_train_and_validation_curves_join_the_chart_at_their_steps(sweep_tab):
    tab = sweep_tab.open(run="lr=0.01")
    legend = tab.panel("Loss").locator(".legend button")
    expect(legend).to_have_text(["loss", "train/epoch_loss", "validation/epoch_loss"])
    tooltip = tab.hover("Loss", 0.595)
    expect(tooltip).to_have_text(re.compile(r"^Step 59.*validation/epoch_loss1\.905$"))


def test_a_link_to_one_run_opens_it_and_points_to_the_better_verdict(sweep_tab):
    tab = sweep_tab.open(run="lr=0.1/train")
    expect(heading(tab)).to_have_text("lr=0.1/train failed in epoch 7")
    expect(tab.frame.locator("[aria-current=true]")).to_contain_text("lr=0.1")
    expect(tab.panel("Verdict")).not_to_contain_text("NumericsCallback")
    expect(tab.panel("Verdict").locator(".fix")).to_contain_text("lr=0.1/numerics")
    tab.button("lr=0.1/numerics").click()
    expect(heading(tab)).to_have_text("lr=0.1 failed at step 63")


def test_a_failure_that_only_a_sibling_saw_speaks_for_the_training(tmp_path):
    stories.healthy(tmp_path / "a" / "numerics", 30)
    logs.write_scalars(tmp_path / "a" / "validation", {"epoch_loss": [1, np.nan]})
    loader = Loader(Index({str(tmp_path): None}))
    loader.reload()
    (training,) = loader.listing(patience=60)["trainings"]
    assert (training["state"], training["runs"][0]) == ("failing", "a/validation")


def test_the_list_sorts_filters_and_counts_by_the_names_on_show(sweep_tab):
    tab = sweep_tab.open()
    expect(names(tab)).to_have_text(
        ["lr=0.1", "lr=2e-4", "lr=0.05", "lr=0.001", "lr=0.01", "lr=10"]
    )
    tab.button("Name").click()
    expect(names(tab)).to_have_text(
        ["lr=2e-4", "lr=0.001", "lr=0.01", "lr=0.05", "lr=0.1", "lr=10"]
    )
    tab.frame.get_by_label("Filter trainings").fill("1$")
    expect(names(tab)).to_have_text(["lr=0.001", "lr=0.01", "lr=0.1"])
    tab.button("1 of 3 failed").click()
    expect(names(tab)).to_have_text(["lr=0.1"])
    tab.frame.get_by_label("Filter trainings").fill("numerics")
    expect(tab.button("0 of 0 failed")).to_be_visible()


def test_the_list_sorts_by_the_last_record(tmp_path, tensorboard, new_tab):
    for name, age in (("a", 20), ("b", 10), ("c", 30)):
        event = event_pb2.Event(wall_time=time.time() - age)
        event.summary.value.add(tag="loss", simple_value=1)
        (tmp_path / name).mkdir()
        path = tmp_path / name / "events.out.tfevents.1.test"
        path.write_bytes(events.frame(event.SerializeToString()))
    tab = new_tab(tensorboard(tmp_path)).open()
    tab.button("Recent").click()
    expect(names(tab)).to_have_text(["b", "a", "c"])


def test_the_card_leads_with_the_latest_attempt_and_the_charts_follow_a_click(tab):
    verdict = tab.open(run="mended").panel("Verdict")
    expect(verdict.locator(".message")).to_have_text(
        "Finished at step 199. An earlier attempt failed at step 63."
    )
    expect(verdict.locator(".fix")).to_have_count(0)
    expect(tab.panel("Clipping")).to_contain_text("Threshold 2 ")
    assert not tab.inked("Heat map", red=True)

    verdict.get_by_role("button", name="Attempt 1: failed at step 63").click()
    expect(heading(tab)).to_have_text("mended, attempt 1 of 2, failed at step 63")
    expect(tab.frame.locator(".range")).to_have_text("Steps 0 to 73")
    expect(tab.panel("Step table").locator("tr.origin .tensor")).to_contain_text("x")
    expect(tab.panel("Clipping")).to_contain_text("Threshold 3 ")
    expect(tab.panel("Heat map")).to_contain_text("in attempt 1")
    assert tab.inked("Heat map", red=True)


def test_the_tab_follows_a_training_and_a_link_keeps_its_attempt(tmp_path, tensorboard, new_tab):
    logs.write_scalars(tmp_path / "job" / "train", {"epoch_loss": [3, 2]})
    server = tensorboard(tmp_path)
    following, choosing = new_tab(server).open(), new_tab(server).open(run="job/train")
    wait_for(lambda: "training=job" in following.page.evaluate("location.hash"))
    stories.attempt(tmp_path / "job" / "numerics", 100, failure=63)
    following.page.reload()
    choosing.reload()
    expect(heading(following)).to_have_text("job failed at step 63")
    expect(heading(choosing)).to_have_text("job/train is healthy")

    assert "restart" not in following.settle().page.evaluate("location.hash")
    following.button("Previous step").click()
    wait_for(lambda: "restart=0" in following.page.evaluate("location.hash"))
    link = following.page.evaluate("location.href")
    stories.attempt(tmp_path / "job" / "numerics", 100)
    following.reload()
    expect(heading(following)).to_have_text("job has recovered")
    choosing.page.goto(link)
    expect(heading(choosing)).to_have_text("job, attempt 1 of 2, failed at step 63")


def test_a_step_of_another_attempt_opens_that_attempt(tab):
    tab.open(run="restarted", step=600)
    tab.page.keyboard.press("ArrowLeft")
    expect(heading(tab)).to_have_text("restarted, attempt 1 of 2, failed at step 720")
    expect(heading(tab, "Step table")).to_have_text("Step 599")


def test_each_failure_opens_with_its_own_cause_and_skipped_steps_are_marked(tab):
    verdict = tab.open(run="skipping").panel("Verdict")
    expect(verdict).not_to_contain_text("log(0).")
    expect(tab.frame.get_by_label("Marks")).to_contain_text("step skipped")
    tab.button("at step 300 log of zero").click()
    expect(verdict.locator(".message")).to_have_text("The loss took log(0).")
    expect(tab.frame.locator(".range")).to_have_text("Steps 200 to 310")
    expect(tab.panel("Step table")).to_contain_text("Step 300failed, and was left out")
    tab.page.keyboard.press("p")
    expect(verdict.locator(".message")).to_have_text("The input x holds NaN.")


def test_a_validation_failure_has_its_own_mark_and_table(tab):
    verdict = tab.open(run="validated").panel("Verdict")
    for text in ("epoch 5", "example 67", "column 1", "Training itself was finite"):
        expect(verdict).to_contain_text(text)
    marks = tab.frame.get_by_label("Marks")
    expect(marks).to_contain_text("validation failure")
    expect(marks).not_to_contain_text("failing steps")
    expect(tab.panel("Step table").locator("tr.origin .tensor")).to_contain_text("y")
    tab.page.keyboard.press("ArrowLeft")
    expect(tab.panel("Step table")).to_contain_text("Step 49did not fail")
    tab.page.mouse.click(*tab.point("Loss", 0.495))
    expect(heading(tab, "Step table")).to_have_text("The failing validation batch")


def test_what_moved_first_is_ranked_as_in_the_evidence_and_follows_the_open_step(tab):
    moved = tab.open(run="leaping").panel("What moved first")
    rows = ["step 95hidden.*500×", "step 95gradients.*×", "step 97loss.*×"]
    expect(moved.get_by_role("button")).to_have_text([re.compile(row) for row in rows])
    expect(moved.locator(".sparkline circle")).to_have_count(3)
    expect(tab.panel("Verdict")).to_contain_text("hidden went from about 1 to 500 at step 95")
    moved.get_by_role("button").first.click()
    expect(tab.panel("History")).to_contain_text("hidden · activation")
    tab.open(run="leaping", step=90)
    expect(moved).to_contain_text("up to step 90No tensor leapt out of its usual range")
