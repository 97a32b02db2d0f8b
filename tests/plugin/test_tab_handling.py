"""The pointer, the keys and long names, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import wait_for


def step_heading(tab):
    return tab.panel("Step table").get_by_role("heading")


@pytest.mark.parametrize(("panel", "y"), [("Loss", 40), ("Heat map", 24)])
def test_near_a_spike_or_a_failure_the_pointer_means_that_step(tab, panel, y):
    tab.open(run="spiky", step=0)
    # The first is too small a leap for a warning, so it has no mark.
    for step, text in ((12_345, "5"), (30_001, "5,000"), (40_007, "NaN")):
        near = (step + 200) / 50_000
        tooltip = tab.hover(panel, near, y)
        expect(tooltip.locator("b").first).to_have_text(f"Step {step:,}")
        expect(tooltip).to_contain_text(text)
        tab.page.mouse.click(*tab.point(panel, near, y))
        expect(step_heading(tab)).to_have_text(f"Step {step:,}")
    expect(tab.frame.get_by_label("Marks")).to_contain_text("spike")


def test_a_tensor_that_is_recorded_now_and_then_has_a_last_record_and_no_stripes(tab):
    table = tab.open(run="now_and_then", step=50).panel("Step table")
    expect(table.locator("td.step-before")).to_have_text(["49", "40"])
    expect(table.locator("td.norm-before")).to_have_text(["2", "41"])
    width = tab.area("Heat map").bounding_box()["width"]
    assert len(tab.inked("Heat map", 0.8, 0.9)) > 0.85 * width  # its first records are too pale
    expect(tab.hover("Heat map", 0.455, y=56)).to_contain_text("Step 40gradients")


def test_no_key_is_lost_while_a_step_loads(tab):
    tab.open(run="digits", step=10)
    held = []
    tab.page.route("**/numerics/step?*", lambda route: held.append(route), times=1)
    for key in ("ArrowRight", "ArrowRight", "n", "ArrowLeft", "ArrowLeft", "ArrowLeft"):
        tab.page.keyboard.press(key)
    wait_for(lambda: tab.page.wait_for_timeout(10) or held)[0].continue_()
    expect(step_heading(tab)).to_have_text("Step 717")


def test_a_cut_name_keeps_what_tells_it_from_its_neighbours(new_tab, server):
    tab = new_tab(server, width=1024).open(run="half")
    for panel in ("Heat map", "Step table"):
        names = tab.panel(panel).locator(".cut > span")
        expect(names).to_have_text([re.compile(f"….*{n}/.*kernel") for n in range(3)])
        for name in names.all():
            assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
