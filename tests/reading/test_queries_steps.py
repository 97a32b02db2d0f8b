"""The step table, the search for failures, clipping statistics and headroom."""

import csv
import io

import numpy as np
import pytest

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.reading import queries
from tb_nan_plugin.reading.export import csv_pieces
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.reading.queries import View
from tests import logs
from tests.plugin import stories

TOTAL = stories.TENSORS[stories.TOTAL].key


def read(folder):
    return read_all(folder).runs["."]


def states(table):
    return dict(zip(table["ids"], table["states"], strict=True))


def test_the_failing_step_has_an_origin_victims_and_an_expected_mask(tmp_path):
    stories.failing(tmp_path)
    table = queries.step_table(read(tmp_path), 720)
    assert (table["status"], set(table["before_steps"])) == ("failed", {719})
    assert table["states"][:6] == ["finite", "expected", "finite", "finite", "origin", "victim"]
    assert table["before"][stories.TOTAL][stats.NORM] == 4


def test_nan_that_follows_a_failure_is_not_taken_as_expected(tmp_path):
    stories.failing(tmp_path)
    table = queries.step_table(read(tmp_path), 730)
    assert table["status"] == "poisoned"
    assert "origin" not in table["states"]
    assert states(table)["activation:hidden"] == "victim"
    assert states(table)["activation:mask"] == "expected"


def test_a_second_failure_has_its_own_origin(tmp_path):
    values = stories.training(50)
    for step in (10, 30):
        stories.spoil(values, [stories.HIDDEN, stories.LOGITS, stories.LOSS], step)
    logs.write_blocks(tmp_path, stories.TENSORS, values)
    assert states(queries.step_table(read(tmp_path), 30))["activation:hidden"] == "origin"


def test_a_skipped_step_blames_nothing(tmp_path):
    stories.loss_scaled(tmp_path)
    table = queries.step_table(read(tmp_path), 100)
    assert (table["status"], states(table)["gradient:gradients"]) == ("skipped", "expected")


def test_a_skip_excuses_no_gradient_of_a_step_that_fails(tmp_path):
    stories.loss_scaled(tmp_path, skips=range(100, 110), failure=slice(100, None))
    for step in (100, 105):
        assert states(queries.step_table(read(tmp_path), step))["gradient:gradients"] == "victim"


def test_each_tensor_is_compared_with_its_own_last_record(tmp_path):
    stories.now_and_then(tmp_path)
    table = queries.step_table(read(tmp_path), 50)
    assert (table["before_steps"], table["before"][1][stats.NORM]) == ([49, 40], 41)
    assert queries.step_table(read(tmp_path), 0)["before_steps"] == [None, None]


def test_a_failing_evaluation_has_a_table_of_its_own(tmp_path):
    stories.bad_validation(tmp_path)
    log = read(tmp_path)
    table = queries.step_table(log, 49, 0, "validation")
    assert states(table) == {"input:x": "finite", "input:y": "origin", "loss:loss": "victim"}
    assert (table["before_steps"], table["back"]) == ([49, None, 49], 49)
    assert queries.step_table(log, 49)["status"] == "healthy"
    assert queries.next_failure(log, 0) == {"step": 49, "restart": 0, "failure": 0}


def test_an_ordinary_validation_loss_fails_in_a_step_of_the_run(tmp_path):
    logs.write_scalars(tmp_path, {"loss": [3, 2, 1], "val_loss": [3, np.nan, np.nan]})
    log = read(tmp_path)
    table = queries.step_table(log, 1, 0, log.verdict.failure.during)
    assert (table["status"], states(table)["loss.plain:val_loss"]) == ("failed", "origin")
    assert queries.trouble(log, View())["failing"]["first"] == [1, 2]


@pytest.mark.parametrize(
    ("asked", "expected"), [(-5, (None, 0, 100)), (140, (0, 100, 200)), (999, (100, 200, None))]
)
def test_sparse_steps_snap_to_the_nearest_that_was_recorded(tmp_path, asked, expected):
    records = [logs.scalar_record("loss", step, 1.0) for step in (0, 100, 200)]
    logs.append(logs.new_file(tmp_path), b"".join(records))
    table = queries.step_table(read(tmp_path), asked)
    assert (table["back"], table["step"], table["forward"]) == expected


def test_neighbours_are_found_across_short_blocks_and_pages(tmp_path):
    logs.write_blocks(tmp_path, stories.TENSORS, stories.training(300), per_block=3)
    log = read(tmp_path)
    for step in (1, 2, 3, 100, 254, 255, 256, 298):
        table = queries.step_table(log, step)
        assert (table["back"], table["step"], table["forward"]) == (step - 1, step, step + 1)


def test_of_two_attempts_the_failing_one_is_shown_unless_the_other_is_asked_for(tmp_path):
    stories.failing(tmp_path)
    logs.write_blocks(tmp_path, stories.TENSORS, stories.training(300), first=600)
    log = read(tmp_path)
    assert queries.step_table(log, 720)["restarts"] == [0, 1]
    assert queries.step_table(log, 720)["status"] == "failed"
    assert queries.step_table(log, 720, restart=1)["status"] == "healthy"
    assert queries.step_table(log, 799)["forward"] == 800


def test_the_search_for_failures_passes_over_skips(tmp_path):
    stories.loss_scaled(tmp_path, skips=(100, 500), failure=[300, 700])
    log = read(tmp_path)
    assert [queries.next_failure(log, step)["step"] for step in (0, 300, 700)] == [300, 700, None]
    assert queries.next_failure(log, 700, backwards=True)["step"] == 300


def test_clipping_by_value_clips_two_of_five_steps(tmp_path):
    tensors = [Tensor("g", phase, "total", group="g") for phase in ("gradient", "clip")]
    values = logs.steady(tensors, 5)
    values[stats.NORM] = [4, 3.4, 2.8, 2.24, 1.792], [3, 3, 2.8 * (1 - 2e-7), 2.24, 1.792]
    logs.write_blocks(tmp_path, tensors, values)
    found = queries.clipping(read(tmp_path), tensors[0].key, View())
    assert (found["clipped"], found["compared"]) == (2, 5)
    assert dict(found["percentiles"]) == pytest.approx({50: 2.8, 90: 3.76, 99: 3.976, 100: 4})


def test_percentiles_are_numpys_of_the_finite_rows_of_the_csv(tmp_path):
    values = stories.training(37)
    values[stats.NORM, stories.TOTAL] = np.random.default_rng(0).lognormal(size=37)
    values[stats.POSINF, stories.TOTAL, 5] = 1
    logs.write_blocks(tmp_path, stories.TENSORS, values)
    log = read(tmp_path)
    rows = csv.DictReader(io.StringIO("".join(csv_pieces([log], lambda t: t.key == TOTAL))))
    norms = [float(row["norm"]) for row in rows if row["posinf"] == "0"]
    ranks, found = zip(*queries.clipping(log, TOTAL, View())["percentiles"], strict=True)
    assert list(found) == np.percentile(norms, ranks).tolist()


@pytest.mark.parametrize("first", [90, 100], ids=["going back", "carrying on"])
def test_the_threshold_is_the_last_in_view(tmp_path, first):
    stories.attempt(tmp_path, 100, threshold=3)
    stories.attempt(tmp_path, 100, first=first, threshold=2)

    def thresholds(view):
        found = queries.clipping(read(tmp_path), TOTAL, view)
        return [one["value"] for one in found["earlier_thresholds"] + found["thresholds"]]

    assert thresholds(View()) == [3, 2]
    assert thresholds(View(0, 50)) == [3, 3]


def test_clipping_keeps_to_the_view_and_sets_non_finite_steps_aside(tmp_path):
    stories.failing(tmp_path)
    found = queries.clipping(read(tmp_path), TOTAL, View(700, 729))
    assert [found[key] for key in ("steps", "non_finite", "compared", "clipped")] == [30, 10, 20, 5]


def test_variables_are_ranked_by_their_share_of_the_squared_norm(tmp_path):
    stories.healthy(tmp_path)
    head, hidden = queries.clipping(read(tmp_path), TOTAL, View())["variables"]
    assert head["id"] == "gradient:gradients/head/kernel"
    assert head["shares"] + hidden["shares"] == pytest.approx([0.64, 0.64, 0.36, 0.36])


def test_clipping_follows_a_growing_run(tmp_path):
    path = stories.healthy(tmp_path, steps=8)
    index = read_all(tmp_path)
    assert queries.clipping(index.runs["."], TOTAL, View())["clipped"] == 2
    logs.append(path, b"".join(logs.block_records(stories.training(8), first=8)))
    index.reload()
    assert queries.clipping(index.runs["."], TOTAL, View())["clipped"] == 4


def test_a_quick_view_leaves_slow_percentiles_to_a_thorough_one(tmp_path):
    logs.write_blocks(tmp_path, stories.TENSORS, stories.training(1000), per_block=1)
    log = read(tmp_path)
    assert queries.clipping(log, TOTAL, View()) == {"coarse": True, "steps": None}
    assert queries.clipping(log, TOTAL, View(thorough=True))["clipped"] == 250
    assert queries.clipping(log, TOTAL, View(0, 99))["clipped"] == 25


def test_ordinary_norms_before_and_after_clipping_are_paired(tmp_path):
    logs.write_scalars(tmp_path, {"grad_norm": [1, 5, np.inf], "clipped_grad_norm": [1, 2, 2]})
    found = queries.clipping(read(tmp_path), ("grad_norm", "gradient", 0, True), View())
    assert (found["clipped"], found["compared"], found["non_finite"]) == (2, 3, 1)


def test_a_healthy_run_has_headroom(tmp_path):
    stories.healthy(tmp_path)
    found = {entry["kind"]: entry for entry in queries.overview(read(tmp_path))["headroom"]}
    assert (found["gap"]["value"], found["gap"]["limit"]) == pytest.approx((20, 87.34), abs=0.01)
    assert (found["norm"]["value"], found["value"]["id"]) == (4, "loss:loss")
