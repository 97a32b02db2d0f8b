"""Series, counts, marks and the heat map over a range of steps."""

import base64
import json

import numpy as np
import pytest

from tb_nan_plugin.format import stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.reading import queries
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.reading.queries import View
from tb_nan_plugin.reading.queries.shared import scan
from tb_nan_plugin.reading.queries.shared.wire import parse_id, tensor_id
from tests import logs
from tests.plugin import stories

LOSS = Tensor("loss", "loss")


def read(folder):
    return read_all(folder).runs["."]


def loss_run(folder, curve, **options):
    logs.write_blocks(folder, [LOSS], stats.of_scalars(np.array([curve], float)), **options)
    return read(folder)


def loss_of(log, view):
    (found,) = queries.series(log, [LOSS.key], view)["series"]
    return found


def spans(found):
    return list(zip(found["first"], found["last"], strict=True))


def grids(reply):
    shape = (len(reply["ids"]), len(reply["first"]))
    levels = np.frombuffer(base64.b64decode(reply["levels"]), "<i2").reshape(shape)
    return levels, np.frombuffer(base64.b64decode(reply["kinds"]), np.uint8).reshape(shape)


@pytest.fixture(params=["with time to decode", "with no time to decode"])
def any_budget(request, monkeypatch):
    if "no time" in request.param:
        monkeypatch.setattr(scan, "_QUICK", 0.0)


@pytest.mark.parametrize("per_block", [1, 7, 256])
def test_bins_tile_the_range_and_hold_their_steps_extremes(tmp_path, any_budget, per_block):
    random = np.random.default_rng(per_block)
    curve = random.normal(size=1500).astype(np.float32).astype(float)
    curve[random.choice(1500, 20)] = np.nan
    log = loss_run(tmp_path, curve, per_block=per_block)
    for width in (1, 3, 50, 2000):
        first, last = sorted(random.integers(0, 1500, 2).tolist())
        found = loss_of(log, View(first, last, width))
        assert len(found["first"]) <= width
        assert [first, *(end + 1 for end in found["last"])] == [*found["first"], last + 1]
        for n, (start, end) in enumerate(spans(found)):
            own = curve[start : end + 1]
            finite = own[~np.isnan(own)].tolist()
            assert found["nan"][n] == len(own) - len(finite)
            assert found["min"][n] == min(finite, default=None)
            assert found["max"][n] == max(finite, default=None)


@pytest.mark.parametrize("reach", [0, 10, 1000, 100_000])
def test_a_spike_and_a_lone_finite_step_survive_every_zoom(tmp_path, any_budget, reach):
    curve = np.ones(100_000)
    curve[12_345], curve[50_000:], curve[77_777] = 1024, np.nan, 5
    log = loss_run(tmp_path, curve)
    assert 1024 in loss_of(log, View(12_345 - reach, 12_345 + reach, 100))["max"]
    assert 5 in loss_of(log, View(77_777 - reach, 77_777 + reach, 100))["max"]


def test_a_reply_does_not_grow_with_the_run(tmp_path):
    short, long = (loss_run(tmp_path / str(n), np.ones(n)) for n in (10_000, 300_000))
    for query in (lambda log, view: loss_of(log, view), queries.heat_map):
        sizes = [len(json.dumps(query(log, View(width=200)))) for log in (short, long)]
        assert sizes[1] < 1.3 * sizes[0]


def test_a_thorough_view_sharpens_a_coarse_one(tmp_path):
    log = loss_run(tmp_path, np.ones(1024), per_block=1)
    quick = queries.series(log, [LOSS.key], View(width=1024))
    thorough = queries.series(log, [LOSS.key], View(width=1024, thorough=True))
    assert (quick["coarse"], len(quick["series"][0]["first"])) == (True, 4)
    assert (thorough["coarse"], len(thorough["series"][0]["first"])) == (False, 1024)


def test_attempts_over_the_same_steps_stay_apart(tmp_path):
    loss_run(tmp_path, [1, 2, np.nan])
    log = loss_run(tmp_path, [7, 8], first=1)
    found = queries.series(log, [LOSS.key], View())["series"]
    assert [(one["restart"], one["max"]) for one in found] == [(0, [1, 2, None]), (1, [7, 8])]
    assert grids(queries.heat_map(log, View()))[1].tolist() == [[0, 0, 1]]


def test_steps_outside_the_run_and_unknown_tensors_give_nothing(tmp_path):
    log = loss_run(tmp_path, [1, np.nan])
    assert queries.series(log, [LOSS.key], View(50, 60))["series"] == []
    assert queries.series(log, [parse_id("loss:other")], View())["series"] == []
    assert queries.trouble(log, View(50, 60))["failing"]["first"] == []
    assert queries.heat_map(log, View(-9, -5))["first"] == []


def test_a_file_that_vanished_since_it_was_read_gives_no_steps(tmp_path):
    log = loss_run(tmp_path, [1, 2])
    next(tmp_path.iterdir()).unlink()
    assert queries.series(log, [LOSS.key], View())["series"] == []
    with pytest.raises(queries.NoStepsError):
        queries.step_table(log, 1)


def test_counts_leave_out_totals_that_repeat_their_variables(tmp_path):
    stories.failing(tmp_path)
    counts = queries.trouble(read(tmp_path), View(719, 720))["counts"]
    # The loss, then ten values each in two gradients, the clipped total and a weight.
    # The mask has four -Inf.
    assert (counts["nan"], counts["neginf"]) == ([0, 41], [4, 4])


@pytest.mark.parametrize("phase", ["input", "activation", "weight"])
def test_a_nest_counts_once_and_hides_no_other_tensor(tmp_path, phase):
    tensors = [Tensor(name, phase) for name in ("nest/a", "nest/b/c", "nested")]
    tensors += [Tensor("nest", phase, "total"), Tensor("gradients", "gradient", "total")]
    values = logs.steady(tensors, 1)
    values[stats.NAN, :, 0] = 1, 2, 10, 3, 100
    logs.write_blocks(tmp_path, tensors, values)
    assert queries.trouble(read(tmp_path), View())["counts"]["nan"] == [113]


def test_steps_between_two_records_are_not_called_finite(tmp_path):
    logs.append(
        logs.new_file(tmp_path), b"".join(logs.scalar_record("loss", s, 1) for s in (0, 50))
    )
    views = View(1, 49), View(1, 50), View(60, 70)
    assert [queries.trouble(read(tmp_path), v)["recorded"] for v in views] == [False, True, False]


def test_a_view_of_one_attempt_has_nothing_of_the_other(tmp_path):
    loss_run(tmp_path, [1, 2, np.nan])
    log = loss_run(tmp_path, [7, 8], first=1)
    assert [spans(queries.trouble(log, View(restart=n))["failing"]) for n in (0, 1)] == [
        [(2, 2)],
        [],
    ]
    assert not grids(queries.heat_map(log, View(restart=1)))[1].any()


def test_a_bin_is_narrowed_down_to_the_step_that_stands_out(tmp_path):
    values = stories.training(1000)
    values[stats.NAN, stories.MASK, 444] = values[stats.NAN, stories.LOSS, 444] = 1
    values[stats.MIN, stories.MASK, 333], values[stats.NORM, stories.MASK, 777] = -9, 9
    logs.write_blocks(tmp_path, stories.TENSORS, values)
    log, mask = read(tmp_path), stories.TENSORS[stories.MASK].key
    found = [queries.pinpoint(log, [mask], View(), extreme)["step"] for extreme in ("min", "norm")]
    assert found == [333, 777]
    assert queries.pinpoint(log, [mask], View(), "non_finite")["step"] == 444


def test_a_mask_marks_no_step_as_failing(tmp_path):
    stories.failing(tmp_path)
    found = queries.trouble(read(tmp_path), View(718, 721))
    assert spans(found["failing"]) == [(720, 720), (721, 721)]


def test_skipped_updates_are_marked_apart_from_failures(tmp_path, any_budget):
    stories.loss_scaled(tmp_path, 2000, skips=(100, 700), failure=1500)
    found = queries.trouble(read(tmp_path), View(width=2000))
    for kind, steps in (("skipped", (100, 700)), ("failing", (1500,))):
        for (first, last), step in zip(spans(found[kind]), steps, strict=True):
            assert first <= step <= last


def test_the_heat_map_has_levels_kinds_and_expected_values(tmp_path):
    stories.failing(tmp_path)
    reply = queries.heat_map(read(tmp_path), View(719, 720))
    levels, kinds = grids(reply)
    assert reply["ids"] == [tensor_id(tensor.key) for tensor in stories.TENSORS]
    assert levels[stories.TOTAL, 0] == 60  # 100 * log10(4)
    assert kinds[[stories.MASK, stories.LOSS]].tolist() == [[4, 4], [0, 1]]
    assert list(base64.b64decode(reply["expected"])[:3]) == [0, 4, 0]


def test_the_heat_map_of_many_tensors_has_fewer_bins(tmp_path):
    tensors = [Tensor(f"t{n}", "activation", order=n) for n in range(5000)]
    values = logs.steady(tensors, 200)
    values[stats.POSINF, 4321, 150] = 1
    logs.write_blocks(tmp_path, tensors, values)
    reply = queries.heat_map(read(tmp_path), View(thorough=True))
    ((row, column),) = np.argwhere(grids(reply)[1])
    assert len(reply["first"]) == 100
    assert (row, spans(reply)[column]) == (4321, (150, 151))


@pytest.mark.parametrize(
    "key", [("a:b.1", "loss", 0, False), ("", None, 3, True), ("é\n", "clip", 12, False)]
)
def test_an_id_names_its_tensor(key):
    assert parse_id(tensor_id(key)) == key
