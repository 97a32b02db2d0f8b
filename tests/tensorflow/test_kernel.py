"""The statistics against NumPy's, for any values."""

import functools
import itertools
import math
import re

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.tensorflow import measure as kernel
from tb_nan_plugin.recording.tensorflow.measure import devices
from tb_nan_plugin.recording.tensorflow.measure.subjects import subject

seeded = settings(
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
DTYPES = ["float16", "bfloat16", "float32", "float64"]


def values(dtype, shape):
    """CPU kernels flush subnormals to 0, so there are none here."""
    width = {"float16": 16, "float64": 64}.get(dtype, 32)
    tiny = np.finfo(f"float{width}").tiny
    special = st.sampled_from([0.0, 1.0, math.nan, math.inf, -math.inf])
    # allow_subnormal=False filters, and for float16 that rejects too many examples.
    elements = st.floats(width=width).map(lambda x: 0.0 if abs(x) < tiny else x) | special
    found = arrays(f"float{width}", shape, elements=elements)
    return found.map(lambda array: array.astype(tf.as_dtype(dtype).as_numpy_dtype))


@pytest.fixture(params=["cpu", "accelerator"])
def device(request, monkeypatch):
    """Has the CPU take the way of that kind of device."""
    monkeypatch.setattr(devices, "is_accelerator", lambda _: request.param != "cpu")
    if "without XLA" in request.param:
        monkeypatch.setattr(devices, "can_compile", lambda _: False)
    return request.param


@np.errstate(all="ignore")
def expected(array):
    array = np.asarray(array).astype("float64")
    finite = array[np.isfinite(array)]
    rows = [row[np.isfinite(row)] for row in array.reshape(-1, max(array.shape[-1], 1))]
    return {
        "size": array.size,
        "nan": np.isnan(array).sum(),
        "posinf": np.isposinf(array).sum(),
        "neginf": np.isneginf(array).sum(),
        "min": finite.min() if finite.size else math.nan,
        "max": finite.max() if finite.size else math.nan,
        "norm": np.hypot.reduce(finite, initial=0.0),
        "gap": max((np.ptp(row) for row in rows if row.size), default=math.nan),
        "zeros": (array == 0).sum(),
        "ones": (array == 1).sum(),
        "zero_rows": (array == 0).all(axis=-1).sum() if array.size else 0,
    }


def assert_right(row, array, *extra):
    truth = expected(array)
    for name in ("size", "nan", "posinf", "neginf", "min", "max", "norm", *extra):
        exact = name not in ("norm", "gap")
        floor = 2e-38 if name == "gap" else 0  # A subnormal difference may be flushed to 0.
        wanted = pytest.approx(truth[name], rel=0 if exact else 1e-5, abs=floor, nan_ok=True)
        assert row[stats.NAMES.index(name)] == wanted, name


def measure(first, second):
    subjects = [subject(first, "gap"), subject(second, "zeros"), subject(first), subject(second)]
    rows = kernel.measure(subjects)
    return rows, kernel.merge(rows[2:])


@functools.cache
def compiled(mode, dtype, device):
    if mode.startswith("xla"):
        return tf.function(lambda *both: measure(*both), autograph=False, jit_compile=True)
    specs = [tf.TensorSpec(None if mode == "unknown rank" else [None, None], dtype)] * 2
    return measure if mode == "eager" else tf.function(measure, specs, autograph=False)


@pytest.mark.parametrize(
    ("device", "mode", "dtype"),
    [
        *itertools.product(
            ["cpu"], ["eager", "graph", "unknown rank", "xla", "xla, large"], DTYPES
        ),
        *itertools.product(["accelerator"], ["xla"], DTYPES),
        *itertools.product(["accelerator"], ["eager", "unknown rank"], ["float32"]),
        ("accelerator without XLA", "graph", "float32"),
    ],
    indirect=["device"],
)
@seeded
@given(st.data())
def test_every_statistic_equals_numpys(device, mode, dtype, drawn):
    # Each shape is compiled anew.
    shape = (3, 4) if "xla" in mode else array_shapes(min_dims=2, max_dims=2, min_side=0)
    first, second = drawn.draw(values(dtype, shape)), drawn.draw(values(dtype, shape))
    if mode == "xla, large":
        first, second = np.tile(first, 350), np.tile(second, 350)
    rows, merged = compiled(mode, dtype, device)(tf.constant(first), tf.constant(second))
    assert_right(rows.numpy()[0], first, "gap")
    assert_right(rows.numpy()[1], second, "zeros", "ones", "zero_rows")
    assert_right(merged.numpy(), np.concatenate([first.ravel(), second.ravel()]))


@seeded
@given(st.sampled_from(["int8", "uint8", "int16", "int32", "int64", "bool"]), st.data())
def test_integers_are_measured_as_their_values(device, dtype, drawn):
    array = drawn.draw(arrays(dtype, array_shapes(min_side=0)))
    assert_right(kernel.measure([subject(tf.constant(array))]).numpy()[0], array)


@pytest.mark.parametrize("count", [4, 5000])
def test_types_may_be_mixed_under_xla(device, count):
    steps = np.arange(count) - 2
    mixed = [steps.astype(dtype) for dtype in ("int32", "float16", "float64", "bool")]
    mixed += [steps * 2**40, steps.astype("float32")]
    function = tf.function(lambda ts: kernel.measure(list(map(subject, ts))), jit_compile=True)
    for row, array in zip(function(mixed).numpy(), mixed, strict=True):
        assert_right(row, array)


@pytest.mark.parametrize("xla", [False, True])
@pytest.mark.parametrize("value", [1e20, 3e38, 1e-25, 2e-38])
@pytest.mark.parametrize("root", [10, 100])
def test_the_norm_is_right_where_its_square_does_not_fit(device, root, value, xla):
    function = tf.function(lambda x: kernel.measure([subject(x)]), autograph=False, jit_compile=xla)
    row = function(tf.fill([root**2], value)).numpy()[0]
    assert row[stats.NORM] == pytest.approx(root * value, rel=1e-6, abs=0)


@pytest.mark.parametrize("xla", [False, True])
@pytest.mark.parametrize("odd", [0.0, 1e-30, math.nan])
def test_tensors_that_are_measured_together_keep_their_own_rows(device, odd, xla):
    sizes = [5, 5000, 7, 0, 6000, 5, 5000, 0, 7]
    tensors = [np.linspace(-n, 2 * n + 1, size, dtype="float32") for n, size in enumerate(sizes)]
    tensors[1][:] = tensors[5][:] = odd
    function = tf.function(
        lambda ts: kernel.measure(list(map(subject, ts))), autograph=False, jit_compile=xla
    )
    for row, array in zip(function(tensors).numpy(), tensors, strict=True):
        assert_right(row, array)


@pytest.mark.parametrize("xla", [False, True])
def test_the_norm_of_millions_of_values_keeps_its_digits(device, xla):
    array = np.random.default_rng(0).uniform(1, 2, 2**24).astype("float32")
    function = tf.function(lambda x: kernel.measure([subject(x)]), autograph=False, jit_compile=xla)
    truth = np.linalg.norm(array.astype("float64"))
    assert function(array).numpy()[0, stats.NORM] == pytest.approx(truth, rel=1e-4)


@pytest.mark.parametrize("xla", [False, True])
def test_counts_are_exact_past_what_float32_can_count(device, xla):
    count = 2**24 + 3
    function = tf.function(lambda x: kernel.measure([subject(x)]), autograph=False, jit_compile=xla)
    row = function(tf.concat([tf.fill([count], math.nan), [math.inf, 2.0]], 0)).numpy()[0]
    assert list(row[: stats.ZEROS]) == [count + 2, count, 1, 0]


@pytest.mark.parametrize("xla", [False, True])
@seeded
@given(st.lists(st.integers(0, 4), min_size=6, max_size=6), values("float16", (6, 2)))
def test_slices_count_as_the_dense_gradient(device, xla, indices, rows):
    rows, dense = rows.astype("float64"), np.zeros((5, 2))
    with np.errstate(all="ignore"):
        np.add.at(dense, indices, rows)
    whole, norm_only = of_slices(xla, device)(tf.constant(rows), tf.constant(indices)).numpy()
    assert_right(whole, dense)
    assert norm_only[: stats.MIN].tolist() == whole[: stats.MIN].tolist()
    assert norm_only[stats.NORM] == pytest.approx(whole[stats.NORM])


def test_compiled_slices_take_room_in_proportion_to_their_number():
    count = 3000
    rows, indices = tf.ones((count, 2), tf.float64), tf.range(count) % 5
    program = of_slices(True, "cpu").experimental_get_compiler_ir(rows, indices)("optimized_hlo")
    shapes = re.findall(r"\w\[([\d,]+)\]", program)
    assert count <= max(math.prod(map(int, shape.split(","))) for shape in shapes) < 10 * count


@functools.cache
def of_slices(xla, device):
    def function(rows, indices):
        slices = tf.IndexedSlices(rows, indices, tf.constant([5, 2]))
        return kernel.measure([subject(slices), subject(slices, "norm")])

    return tf.function(function, autograph=False, jit_compile=xla)


@pytest.mark.parametrize("odd", [1.0, 0.0, 1e30, math.nan])
def test_a_large_eager_tensor_is_measured_whole(device, odd):
    array = np.random.default_rng(0).normal(size=200_000).astype("float32")
    array[70_000:140_000] = odd
    assert_right(kernel.measure([subject(tf.constant(array))]).numpy()[0], array)


@pytest.mark.parametrize("odd", [1e30, math.nan])
def test_a_large_tensor_in_a_graph_is_measured_whole_in_chunks(odd):
    array = np.random.default_rng(0).normal(size=(2500, 1000)).astype("float32")
    array[:1100], array[-1, :2] = odd, (-math.inf, 50)
    rows = tf.function(lambda values: kernel.measure([subject(values, "gap")]))(array)
    assert_right(rows.numpy()[0], array, "gap")


@pytest.mark.parametrize("xla", [False, True])
def test_a_clipped_tensor_is_right_though_its_norm_comes_from_the_clipping(xla):
    @tf.function(autograph=False, jit_compile=xla)
    def clip(values, factor):
        squares = tf.reduce_sum(tf.square(values))
        return squares, values * factor, kernel.measure([subject(values * factor)])

    for size, factor in [(1, 0.5), (1, 0), (1, math.nan), (1e20, 1e-20), (1e-21, 1e21), (9, 1e38)]:
        values = tf.constant(np.geomspace(size / 1000, size, 5000), tf.float32)
        _, clipped, rows = clip(values, tf.constant(factor, tf.float32))
        assert_right(rows.numpy()[0], clipped)
    graph = clip.get_concrete_function(values, tf.constant(1.0)).graph
    assert sum(op.type in ("Square", "L2Loss") for op in graph.get_operations()) == 1
