"""What the tab shows under a name belongs to that name, and what it leaves out it says."""

import itertools
import math
import re

import pytest
from playwright.sync_api import expect

from tb_nan_plugin.format.notes import Start
from tests import logs
from tests.browser import wait_for
from tests.plugin import stories


def lab(colour):
    """CIELAB, in which distance is about what the eye sees."""
    levels = [int(colour[n : n + 2], 16) / 255 for n in (1, 3, 5)]
    linear = [((level + 0.055) / 1.055) ** 2.4 for level in levels]
    rows = (0.4339, 0.3762, 0.1899), (0.2126, 0.7152, 0.0722), (0.0177, 0.1095, 0.8728)
    x, y, z = (sum(map(math.prod, zip(row, linear, strict=True))) ** (1 / 3) for row in rows)
    return 116 * y - 16, 500 * (x - y), 200 * (y - z)


def test_overlaid_runs_plot_the_picked_tensor_or_say_that_they_lack_it(tab):
    logits = tab.open(run="heads_ab", compare="heads_ab_again\nheads_a").panel("Logits")
    logits.get_by_label("Which logits").select_option("head_b")
    expect(logits).to_contain_text("heads_a has no head_b.")
    gaps = tab.hover("Logits", 0.5).locator(".reading", has_text="gap")
    expect(gaps).to_have_text(["heads_ab: widest gap20", "heads_ab_again: widest gap40"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_no_two_overlaid_colours_are_alike(new_tab, server, scheme):
    others = "digits_fixed drifting heads_a heads_ab leaping scaled skipping"
    tab = new_tab(server, color_scheme=scheme).open(run="digits", compare=others.replace(" ", "\n"))
    swatches = tab.panel("Loss").locator(".legend svg")
    expect(swatches).to_have_count(8)
    colours = [lab(swatch.get_attribute("stroke")) for swatch in swatches.all()]
    assert min(math.dist(*pair) for pair in itertools.combinations(colours, 2)) > 35


def test_hidden_lines_are_not_called_finite_or_unrecorded_and_stay_with_their_tensor(tab):
    counts = tab.open(run="gan").panel("NaN and Inf counts")
    counts.get_by_role("button", name="NaN").click()
    expect(counts.locator(".blank")).to_have_text("The lines that have values here are hidden")
    history = tab.open(run="digits", tensor="activation:hidden").panel("History")
    for line in ("norm", "min to max"):
        history.get_by_role("button", name=line).click()
    expect(history.locator(".blank")).to_contain_text("hidden")
    tab.panel("Step table").get_by_role("button", name="x", exact=True).click()
    expect(history.locator(".legend [aria-pressed=true]")).to_have_count(2)


def test_a_range_with_no_record_is_not_called_finite(tab):
    blank = tab.open(run="gan", zoom="0:5").panel("NaN and Inf counts").locator(".blank")
    expect(blank).to_have_text("Every value in these steps is finite")
    tab.open(run="gan", zoom="50:60")
    expect(blank).to_have_text("Not recorded in these steps")


def test_a_failed_gan_opens_on_the_harmed_optimizer_and_names_the_losses_left_out(tab):
    expect(tab.open(run="gan").frame.get_by_label("Which gradients")).to_have_value(
        "gradient:generator"
    )
    expect(tab.panel("Loss").locator(".legend button").first).to_have_text("loss_9")
    expect(tab.panel("Loss").locator(".legend button")).to_have_count(8)
    expect(tab.panel("Loss")).to_contain_text("Not drawn: loss_7, loss_8.")


def test_old_figures_never_stand_under_a_new_name(tab):
    clipping = tab.open(run="gan").panel("Clipping")
    expect(clipping).to_contain_text("median7")
    held = []
    tab.page.route(re.compile("/(clipping|series)"), lambda route: held.append(route))
    tab.frame.get_by_label("Which gradients").select_option("critic")
    expect(clipping).to_have_text(re.compile("critic.*Loading…$"))
    expect(tab.panel("Gradient norm").locator(".blank")).to_have_text("Loading…")
    wait_for(lambda: tab.page.wait_for_timeout(10) or len(held) == 2)
    for route in held:
        route.fulfill(status=500, body="it broke")
    expect(clipping).to_have_text(re.compile("critic.*Could not be loaded$"))
    expect(tab.panel("Gradient norm").locator(".blank")).to_have_text("Could not be loaded")


def test_the_float16_limit_shares_no_chart_with_the_norm(tab):
    history = tab.open(run="half").panel("History")
    expect(history.locator(".legend button")).to_have_text(["min to max"])
    history.get_by_role("button", name="Norm", exact=True).click()
    expect(history.locator(".legend button")).to_have_text(["norm"])


def test_percentiles_are_of_the_norm_that_the_threshold_acts_on_or_say_that_they_are_not(tab):
    group = tab.open(run="part", compare="digits_fixed").panel("Clipping of hidden/kernel")
    expect(group.locator("header")).to_contain_text("part: hidden/kernel")
    expect(group).to_contain_text("20 of 40 steps clipped")
    expect(group).to_contain_text(re.compile("Threshold 1.5.*Pre-clip normmedian1.5.*highest2.4"))
    clipping = tab.open(run="part_unnamed").panel("Clipping")
    expect(clipping).to_contain_text(re.compile("acts on another norm.*highest4"))
    tab.open(run="digits_fixed")
    expect(clipping).to_contain_text("Pre-clip normmedian2.5")


def test_a_pytorch_run_is_told_of_in_its_own_words(tmp_path, tensorboard, new_tab):
    notes = [Start(0, framework="pytorch")]
    logs.write_blocks(tmp_path, stories.TENSORS, stories.training(20), notes=notes)
    tab = new_tab(tensorboard(tmp_path)).open()
    expect(tab.panel("Clipping")).to_contain_text("Threshold 3 (max_norm)")
    expect(tab.panel("Gradient norm")).not_to_contain_text("clipnorm")
