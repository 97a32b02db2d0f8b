"""Charts, the heat map and the step table, in a browser."""

import re

from playwright.sync_api import expect


def steps_in_view(tab):
    return tab.frame.locator(".range")


def test_a_spike_and_a_lone_finite_step_are_drawn_and_nan_is_not_bridged(tab):
    tab.open(run="long")
    high, middle = tab.inked("Loss", 0, 0.2), tab.inked("Loss", 0.2, 0.9)
    assert high and all(abs(x - 0.25) < 0.01 for x in high)
    late = [x for x in middle if x > 0.51]
    assert late and all(abs(x - 0.75) < 0.01 for x in late)
    crosses = tab.inked("Loss", -0.08, -0.02, red=True)
    assert 0.48 < min(crosses) < 0.52 and max(crosses) > 0.98


def test_dragging_zooms_every_chart_down_to_single_steps(tab):
    tab.open(run="long")
    for _ in range(4):
        tab.page.mouse.move(*tab.point("Loss", 0.48))
        tab.page.mouse.down()
        tab.page.mouse.move(*tab.point("Loss", 0.53), steps=3)
        tab.page.mouse.up()
        tab.settle()
    steps = [
        int(step) for step in re.findall(r"\d+", steps_in_view(tab).inner_text().replace(",", ""))
    ]
    first, last = steps[0], steps[-1]
    assert last - first < 3
    tab.page.mouse.move(*tab.point("Heat map", 0.1, y=24))
    expect(tab.frame.get_by_role("tooltip").locator("b").first).to_have_text(f"Step {first:,}")
    tab.area("Loss").dblclick()
    expect(steps_in_view(tab)).to_have_text("Steps 0 to 199,999")


def test_charts_share_the_cursor_and_tell_values_and_nan(tab):
    tab.open(run="digits", zoom="716:723")
    tab.page.mouse.move(*tab.point("Gradient norm", 3.5 / 8))
    tooltip = tab.frame.get_by_role("tooltip")
    expect(tooltip).to_contain_text(re.compile("Step 719.*before clipping4.*after clipping3"))
    cursor = tab.panel("Loss").locator(".u-cursor-x").bounding_box()
    assert abs(cursor["x"] - tab.point("Loss", 3.5 / 8)[0]) < 3
    tab.page.mouse.move(*tab.point("Loss", 4.5 / 8))
    expect(tooltip).to_contain_text(re.compile("Step 720.*lossNaN.*Failure at step 720"))


def test_the_scale_and_the_legend_change_what_is_drawn(tab):
    on_log = max(tab.open(run="digits_fixed").inked("Loss", 0, 0.5))
    tab.panel("Loss").get_by_role("button", name="Linear").click()
    assert max(tab.inked("Loss", 0, 0.5)) < on_log / 2
    tab.panel("Loss").get_by_role("button", name="loss").click()
    assert tab.inked("Loss") == []


def test_zero_is_set_apart_and_a_blow_up_opens_on_a_log_scale(tab):
    tab.open(run="sequential", tensor="activation:2")
    lowest = tab.inked("Gradient norm", 0.85, 0.97)
    assert lowest and all(19 / 40 < x < 26 / 40 for x in lowest)
    for panel in ("Logits", "History"):
        expect(tab.panel(panel).get_by_role("button", name="Log", pressed=True)).to_be_visible()
    expect(tab.panel("History").locator("header b")).to_have_text("layer 2")
    tab.open(run="digits")
    expect(tab.panel("Logits").get_by_role("button", name="Linear", pressed=True)).to_be_visible()


def test_a_click_on_a_spike_tells_its_reason_and_a_skipped_one_looks_different(tab):
    spikes = tab.open(run="spiking", step=0).panel("Spikes")
    expect(tab.frame.get_by_label("Marks")).to_contain_text("spikespike skipped")
    for chart in ("Loss", "Gradient norm"):  # Only the one that was not skipped is in colour.
        marks = tab.inked(chart, 1.02, 1.04)
        assert marks and all(abs(x - 0.5) < 0.02 for x in marks)
    tab.page.mouse.click(*tab.point("Gradient norm", 0.752))
    expect(spikes).to_contain_text(re.compile("Step 300 · skipped.* batch row 5 · example 77"))
    expect(spikes).to_contain_text("to 700.")
    expect(tab.panel("Step table")).to_contain_text("Step 300spiked, and was skipped")
    tab.page.mouse.click(*tab.point("Loss", 0.502))
    expect(spikes).to_contain_text("not skipped · the run was no worse afterwards · batch row 3")


def test_one_click_shows_the_lead_up_from_the_warning(tab):
    tab.open(run="digits").button("Lead-up to the failure").click()
    expect(steps_in_view(tab)).to_have_text("Steps 566 to 730")


def test_a_skipped_update_is_no_failure(tab):
    tab.open(run="scaled")
    expect(tab.frame.get_by_label("Marks")).to_contain_text("update skipped")
    expect(tab.frame.get_by_label("Marks")).not_to_contain_text("failing")
    tab.page.mouse.click(*tab.point("Loss scale", 502 / 800))
    expect(tab.panel("Step table")).to_contain_text("Step 500skipped its update")


def test_a_restart_is_marked_and_either_attempt_can_be_opened(tab):
    tab.open(run="restarted")
    tab.page.mouse.move(*tab.point("Loss", 0.6))
    expect(tab.frame.get_by_role("tooltip")).to_contain_text("Restart at step 600")
    table = tab.open(run="restarted", step=720).panel("Step table")
    expect(table).to_contain_text("Step 720did not fail")
    table.get_by_label("Attempt").select_option("Attempt 1")
    expect(table).to_contain_text("Step 720failed")
    expect(tab.panel("Verdict")).to_contain_text("The loss took log(0).")


def test_a_click_in_the_heat_map_opens_that_step_and_tensor(tab):
    tab.open(run="digits", zoom="100:109")
    expect(tab.panel("Heat map").get_by_role("heading", level=4)).to_have_text(
        ["input", "activation", "loss", "gradient", "clip", "weight"]
    )
    tab.page.mouse.click(*tab.point("Heat map", 0.35, y=4.5 * 16))
    expect(tab.panel("History")).to_contain_text("hidden · activation")
    expect(tab.panel("Step table").get_by_role("heading")).to_have_text("Step 103")
    tab.panel("Heat map").get_by_label("Phase").select_option("gradient")
    expect(tab.panel("Heat map")).to_contain_text("3 of 11")


def test_of_5000_tensors_the_origin_is_in_sight_and_few_are_in_the_page(tab):
    heat, table = tab.open(run="many_tensors").panel("Heat map"), tab.panel("Step table")
    expect(heat.get_by_role("button", name="layer4321")).to_be_visible()
    expect(table.locator("tr.origin")).to_contain_text("layer4321")
    assert heat.get_by_role("button").count() + table.get_by_role("row").count() < 120
    assert tab.inked("Heat map", red=True)
    heat.get_by_label("Filter tensors").fill("r12.$")
    expect(heat).to_contain_text("10 of 5,000")
    heat.get_by_label("Filter tensors").fill("")
    heat.get_by_label("Non-finite only").check()
    expect(heat.locator(".labels button")).to_have_text(["layer4321"])


def test_the_table_tells_origin_victims_and_expected_apart_and_sorts(tab):
    table = tab.open(run="digits").panel("Step table")
    expect(table.locator(".tag")).to_have_text(["expected", "origin", *["victim"] * 5])
    table.get_by_role("button", name=re.compile("^Norm")).last.click()
    expect(table.locator("td.norm-before").first).to_have_text("4")
    table.get_by_role("button", name=re.compile("^Norm")).last.click()
    expect(table.locator("td.norm-before").first).to_have_text("0.13")


def test_replicas_can_be_told_apart(tab):
    tab.open(run="replicas")
    expect(tab.panel("Step table").locator("tr.origin td.replica")).to_have_text("1")
    expect(tab.panel("Loss").locator(".legend")).to_contain_text("loss · replica 1")


def test_keys_move_through_steps_and_failures_before_any_click(tab):
    heading = tab.open(run="digits", step=10).panel("Step table").get_by_role("heading")
    for key, step in (("ArrowRight", 11), ("n", 720), ("ArrowLeft", 719), ("f", 720)):
        tab.page.keyboard.press(key)
        expect(heading).to_have_text(f"Step {step}")
    tab.page.keyboard.press("p")
    expect(steps_in_view(tab)).to_have_text("No earlier step fails")
    tab.page.keyboard.press("0")
    expect(steps_in_view(tab)).to_have_text("Steps 0 to 799")
    tab.frame.get_by_label("Step", exact=True).fill("400")
    tab.page.keyboard.press("Enter")
    expect(heading).to_have_text("Step 400")


def test_any_ordinary_tag_can_be_charted(tab):
    tab.open(run="plain").panel("Step table").get_by_role("button", name="tokens").click()
    tab.settle().page.mouse.move(*tab.point("History", 0.5))
    expect(tab.frame.get_by_role("tooltip")).to_contain_text("tokens20")


def test_a_long_poisoned_tail_starts_out_of_view(tab):
    expect(steps_in_view(tab.open(run="poisoned_early"))).to_have_text("Steps 0 to 90")
    tab.button("Whole run").click()
    expect(steps_in_view(tab)).to_have_text("Steps 0 to 799")
