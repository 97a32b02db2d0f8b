"""A deep model whose layers are sampled, in a browser."""

import re

from playwright.sync_api import expect

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tests import logs
from tests.browser import wait_for
from tests.plugin.stories import ODD_LAYER


def test_the_one_odd_layer_of_80_stands_out_against_the_limit(tab):
    depth = tab.open(run="llama", step=120).panel("By depth")
    lines = depth.get_by_label("Sublayers").get_by_role("button")
    expect(lines).to_have_text([re.compile(r"\*/mlp/down_proj3740,000×"), re.compile("o_proj01×")])
    expect(depth.locator(".finding")).to_contain_text(f"{ODD_LAYER} is at 40,000")
    expect(depth.locator(".limit")).to_have_text("float16 ends at 65,504")
    heights = depth.locator("circle").evaluate_all("all => all.map((dot) => dot.cy.baseVal.value)")
    limit = depth.locator(".limit path").evaluate("line => line.getBBox().y")
    assert len(heights) == 80 and 0 < heights.pop(37) - limit < 10 < min(heights) - limit - 100
    depth.locator(".point").nth(5).click()
    expect(tab.panel("History")).to_contain_text("layers/5/mlp/down_proj")
    lines.last.click()
    expect(depth.locator(".finding")).to_contain_text("No block stands out")


def test_at_a_failure_the_sublayer_that_is_harmed_first_leads(tab):
    depth = tab.open(run="llama").panel("By depth")
    expect(depth.locator(".finding")).to_contain_text(f"{ODD_LAYER} is the first")
    expect(depth.locator(".cross")).to_have_count(80 - 37)
    expect(tab.open(run="digits").panel("By depth")).to_have_count(0)


def test_blocks_fold_by_depth_and_not_by_expert_or_by_a_layers_own_number(
    tmp_path, tensorboard, new_tab
):
    names = [f"h/{n}/experts/{e}" for n in range(4) for e in range(5)]
    names += [f"block_{n}/dense_{n + 7}" for n in range(4)] + [f"cell#{n}" for n in range(2, 8)]
    tensors = [Tensor(name, "activation", order=n) for n, name in enumerate(names)]
    values = logs.steady(tensors, 2)
    values[stats.MIN, names.index("block_2/dense_9")] = -50
    logs.write_blocks(tmp_path, tensors, values)
    lines = new_tab(tensorboard(tmp_path)).open().frame.get_by_label("Sublayers").locator("bdi")
    expect(lines).to_have_text(["block_*/dense_*", *(f"h/*/experts/{e}" for e in range(5))])


def test_samples_are_drawn_as_such_and_a_step_without_them_offers_the_nearest(tab):
    table = tab.open(run="llama", step=47, zoom="0:99").panel("Step table")
    tab.panel("History").get_by_role("button", name="Norm", exact=True).click()
    dots = {round(100 * x - 0.5) for x in tab.inked("History")}
    assert dots - {25, 50, 75} == {0, 20, 40, 60, 80}  # The faint guide darkens the grid's lines.
    expect(tab.panel("History")).to_contain_text("the steps between the dots were not recorded")
    expect(tab.panel("Heat map")).to_contain_text("between samples")
    expect(tab.panel("By depth")).to_contain_text("at step 40, the nearest with layer rows")
    table.get_by_role("button", name="Open step 40").click()
    expect(table.get_by_role("heading")).to_have_text("Step 40")
    expect(table).not_to_contain_text("Layers were not recorded")


def test_what_moved_first_has_its_number_its_whole_factor_and_an_unbroken_line(new_tab, server):
    mover = new_tab(server, width=1024).open(run="llama").panel("What moved first").locator("li")
    expect(mover.locator("bdi")).to_have_text(re.compile("/37/mlp/down_proj$"))
    expect(mover.locator("b")).to_have_text("40,000×")
    assert re.fullmatch("M[^ML]+(L[^ML]+){7}", mover.locator("path").get_attribute("d"))


def test_the_table_sorts_numbers_by_value_filters_from_the_top_and_keeps_the_focus(tab):
    table = tab.open(run="llama").panel("Step table")
    scroller, names = table.locator(".scroller"), table.locator("td.tensor button")

    def scrolled():
        return scroller.evaluate("box => box.scrollTop")

    assert scrolled() > 0  # to the origin
    table.get_by_label("Filter rows").fill("down")
    wait_for(lambda: scrolled() == 0)
    table.get_by_role("button", name="Tensor", exact=True).click()
    expect(names.nth(2)).to_have_attribute("title", re.compile("layers/2/"))
    table.get_by_label("Filter rows").fill("")
    names.first.focus()
    for page in range(1, 5):
        tab.page.keyboard.press("PageDown")
        wait_for(lambda page=page: scrolled() > 500 * page)
    assert scroller.evaluate("box => box.contains(document.activeElement)")
    table.get_by_label("Phase").select_option("loss")
    expect(names).to_have_text(["loss"])
