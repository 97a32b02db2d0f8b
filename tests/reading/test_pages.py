"""A page record spares the reader some blocks, and changes nothing that it finds."""

import numpy as np
import pytest

from tb_nan_plugin.format import block, events, stats
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.reading import parts
from tb_nan_plugin.reading.index import read_all
from tests import logs

TENSORS = [Tensor("loss", "loss"), Tensor("z", "activation", "logits"), Tensor("rare", "input")]
COLUMNS = [0, 1, 2]


def rough(seed, steps=1000):
    """Values that float32 holds, with rare NaNs, and a tensor that is mostly absent."""
    random, values = np.random.default_rng(seed), logs.steady(TENSORS, steps)
    values[stats.MIN :] = random.integers(1, 2**20, values[stats.MIN :].shape)
    values[stats.NAN] = random.random(values.shape[1:]) < 0.002
    absent = random.random(steps) < 0.99
    values[:, 2, absent] = stats.blank(1, absent.sum())[:, 0]
    return values


def begin(folder):
    path = logs.new_file(folder)
    logs.append(path, logs.schema_record(TENSORS))
    return path


def assert_holds(log, values, steps):
    """Each step, and each page's outline."""
    (timeline,) = log.timelines
    frame, (track,) = timeline.window(COLUMNS), timeline.tracks
    assert frame.steps.tolist() == list(steps)
    np.testing.assert_array_equal(frame.values, values[..., steps])
    outlines = track.outlines(np.array(COLUMNS))
    for page, (first, last) in enumerate(zip(track.firsts, track.lasts, strict=True)):
        inside = frame.values[..., (frame.steps >= first) & (frame.steps <= last)]
        np.testing.assert_array_equal(outlines[..., page], stats.outline(inside)[..., 0])


@pytest.mark.parametrize("per_block", [1, 3, 30, 63, 64, 200])
def test_a_log_reads_the_same_whole_and_while_it_grows(tmp_path, per_block):
    values, path = rough(per_block), begin(tmp_path)
    random, growing = np.random.default_rng(0), read_all(tmp_path)
    for record in logs.block_records(values, per_block=per_block):
        logs.append(path, record)
        if random.random() < per_block / 300:
            growing.reload()
    growing.reload()
    for index in (growing, read_all(tmp_path)):
        assert_holds(index.runs["."], values, range(1000))
        assert not index.runs["."].damage


def test_loading_opens_one_block_of_each_whole_page(tmp_path, monkeypatch):
    logs.write_blocks(tmp_path, TENSORS, rough(0, 4 * 256 + 4), per_block=4)
    opened = []
    monkeypatch.setattr(parts, "Block", lambda data: opened.append(1) or block.Block(data))
    assert read_all(tmp_path).runs["."].timelines[0].span == (0, 1027)
    assert len(opened) == 5


@pytest.mark.parametrize("lost", [range(2, 3), range(8, 9), range(5, 13), range(3, 20)], ids=str)
def test_a_page_does_not_stand_in_for_blocks_that_are_lost(tmp_path, lost):
    """With eight blocks to a page, losing eight leaves as many waiting as the next page has."""
    values, path = rough(1, 1024), begin(tmp_path)
    for number, record in enumerate(logs.block_records(values, per_block=32)):
        logs.append(path, b"\xff" * len(record) if number in lost else record)
    log = read_all(tmp_path).runs["."]
    assert_holds(log, values, [step for step in range(1024) if step // 32 not in lost])
    assert len(log.damage) == 1


def test_a_malformed_block_under_a_page_becomes_a_gap(tmp_path):
    values, path = rough(2, 288), begin(tmp_path)
    records = list(logs.block_records(values, per_block=32))
    records[3] = events.record(
        events.BLOCK, bytes(events.block_payload(records[3][12:-4])[:-1]), 0, 1
    )
    logs.append(path, b"".join(records))
    index = read_all(tmp_path)
    steps = index.runs["."].timelines[0].window(COLUMNS).steps
    assert steps.tolist() == [*range(96), *range(128, 288)]
    index.reload()
    assert [gap.reason for gap in index.runs["."].damage] == ["a block whose parts do not add up"]
