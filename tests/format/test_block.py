"""Blocks: what comes back, how large they are, and what the parser makes of nonsense."""

import struct
import tracemalloc
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tb_nan_plugin.format import block, stats
from tb_nan_plugin.format.schema import FormatError, Tensor
from tests import logs


def varied(random, tensors, steps):
    """Statistics with huge counts, float64's whole range, constant columns and missing steps."""
    values = logs.steady(range(tensors), steps)
    shape = (stats.FIELDS - stats.MIN, tensors, steps)
    scales = 10.0 ** random.choice([-300, -42, 0, 0, 0, 38, 300], (*shape[:2], 1))
    values[stats.MIN :] = random.uniform(0.5, 9, shape) * scales
    values[stats.MIN :][random.random(shape[:2]) < 0.2] = 0.5
    values[stats.GAP, random.random(tensors) < 0.7] = np.nan
    counts = random.choice([1, 7, 2**24 + 1, 2**40 + 1], (stats.MIN, tensors, steps))
    values[stats.COUNTS] += counts * (random.random(counts.shape) < 1 / steps)
    missing = random.random((tensors, steps)) < 0.3 / steps
    values[:, missing] = stats.blank(missing.sum())
    return np.cumsum(random.integers(1, 1000, steps)) - 5, values


def some_block(seed):
    random = np.random.default_rng(seed)
    return varied(random, random.integers(1, 9), random.choice([1, 2, 3, 63, 64, 256]))


def read_whole(data):
    opened = block.Block(data)
    return opened.steps, opened.read(np.arange(opened.tensors))


def test_counts_come_back_exactly_and_the_rest_to_float32_precision():
    for steps, values in map(some_block, range(100)):
        found_steps, found = read_whole(block.encode(0, steps, values))
        assert_array_equal(found_steps, steps)
        assert_array_equal(found[stats.COUNTS], values[stats.COUNTS])
        assert_allclose(found, values, rtol=2**-24)


def test_an_exact_block_changes_no_value():
    for steps, values in map(some_block, range(50)):
        assert_array_equal(read_whole(block.encode(0, steps, values, exact=True))[1], values)


def test_an_outline_has_the_sums_and_extremes_of_the_steps():
    for steps, values in map(some_block, range(100)):
        opened = block.Block(block.encode(0, steps, values, exact=True))
        for start in (0, len(steps) // 2):
            outline, some = opened.outline(start), values[..., start:]
            assert_array_equal(outline[stats.COUNTS], some[stats.COUNTS].sum(axis=-1))
            lowest, highest = np.fmin.reduce(some, axis=-1), np.fmax.reduce(some, axis=-1)
            assert_array_equal(
                outline[[stats.MIN, stats.NORM_LOW]], lowest[[stats.MIN, stats.NORM]]
            )
            assert_array_equal(outline[stats.MAX : stats.NORM_LOW], highest[stats.MAX :])


def test_the_outline_of_several_blocks_is_that_of_all_their_steps():
    for seed in range(50):
        random = np.random.default_rng(seed)
        steps, values = varied(random, 4, 256)
        edges = [0, *np.unique(random.integers(1, 256, random.choice([1, 4, 60]))), 256]
        blocks = [
            block.Block(block.encode(0, steps[some], values[..., some], exact=True))
            for some in map(slice, edges, edges[1:])
        ]
        assert_array_equal(block.outline_of(blocks), stats.outline(values)[..., 0])


@pytest.mark.parametrize(
    ("tensors", "per_block"),
    [(5, 256), (5, 64), (20, 10), (200, 256), (200, 64), (200, 3), (200, 1), (5000, 100)],
)
def test_a_healthy_step_takes_at_most_16_bytes_per_tensor(tensors, per_block):
    """Slow steps are flushed in short blocks. The figure includes each record's framing."""
    random = np.random.default_rng(0)
    values = logs.steady([Tensor("", None)] * tensors, 2 * per_block)
    values[stats.SIZE] = 2 ** random.integers(6, 20, (tensors, 1))
    values[stats.MIN : stats.GAP] *= random.lognormal(0, 1, (3, tensors, 2 * per_block))
    values[stats.GAP, 0] = random.uniform(1, 20, 2 * per_block)
    size = sum(map(len, logs.block_records(values, 1_000_000, per_block)))
    assert size / values[0].size <= 16


def test_a_mangled_block_is_refused_or_keeps_to_the_limits():
    refused = 0
    for seed in range(1500):
        random = np.random.default_rng(seed)
        data = bytearray(block.encode(0, *varied(random, 3, random.choice([2, 64]))))
        if seed % 2:  # Inside the compressed index, past zlib's own checksum.
            stop = 16 + struct.unpack_from("<I", data, 12)[0]
            index = bytearray(zlib.decompress(data[16:stop]))
            index[-random.integers(1, min(len(index), 90))] = random.choice([0, 1, 2, 3, 4, 255])
            data[12:stop] = struct.pack("<I", len(packed := zlib.compress(index))) + packed
        else:
            data[random.integers(min(len(data), random.choice([16, 9999])))] = random.integers(256)
        try:
            opened = block.Block(bytes(data))
        except FormatError:
            refused += 1
            continue
        with np.errstate(all="ignore"):
            assert opened.outline().shape == (stats.FIELDS + 1, opened.tensors)
        assert read_whole(bytes(data))[1].shape == (stats.FIELDS, opened.tensors, len(opened.steps))
        assert (opened.steps[1:] >= opened.steps[:-1]).all()
    assert 300 < refused < 1400


def test_a_block_that_is_cut_short_or_padded_is_refused():
    data = block.encode(0, *varied(np.random.default_rng(0), 3, 5))
    for wrong in [data[:length] for length in range(len(data))] + [data + b"\0"]:
        with pytest.raises(FormatError):
            block.Block(wrong)


@pytest.mark.parametrize(("tensors", "steps"), [(1, 257), (2**19 + 1, 1), (2**32 - 1, 256), (0, 1)])
def test_an_oversized_block_is_refused_with_the_limits(tensors, steps):
    with pytest.raises(FormatError, match="limits are 256 steps and 524288 tensors x steps"):
        block.Block(struct.pack("<IIII", 0, tensors, steps, 0))


def test_an_index_is_not_inflated_past_what_its_block_could_need():
    index = zlib.compress(bytes(20 << 20))
    data = struct.pack("<IIII", 0, 1, 1, len(index)) + index
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match="inflates past"):
            block.Block(data)
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
    finally:
        tracemalloc.stop()
