import math

import keras
import numpy as np
import pytest
import tensorflow as tf

from tb_nan_plugin import load, summary, summary_v1
from tb_nan_plugin.format import packed
from tb_nan_plugin.format.schema import FormatError
from tb_nan_plugin.recording.tensorflow.base import tensorflow_private
from tests.tensorflow.training import names, only_run

v1 = tf.compat.v1
NAN, INF = math.nan, math.inf


@pytest.fixture
def written(tmp_path):
    """Makes a writer the default. Calling it gives the run so far."""
    writer = tf.summary.create_file_writer(str(tmp_path))

    def read():
        writer.flush()
        return only_run(tmp_path)

    with writer.as_default():
        yield read


def row(run, name, phase=None):
    series = run.series(name, phase)
    fields = ("size", "nan", "posinf", "neginf", "min", "max", "norm")
    return [getattr(series, field).item() for field in fields]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "function"])
@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: tf.constant([3, NAN, -4, INF, -INF, INF]), [6, 1, 2, 1, -4, 3, 5]),
        (lambda: np.array([[3, -4]], "int64"), [2, 0, 0, 0, -4, 3, 5]),
        (lambda: [3.0, 4.0, NAN], [3, 1, 0, 0, 3, 4, 5]),
        (lambda: 2.5, [1, 0, 0, 0, 2.5, 2.5, 2.5]),
        (lambda: keras.Variable(np.array([3, 4], "float32")), [2, 0, 0, 0, 3, 4, 5]),
        (lambda: tf.ragged.constant([[3, NAN], [], [4]]), [3, 1, 0, 0, 3, 4, 5]),
        (lambda: tf.SparseTensor([[0], [5]], [3.0, 4.0], [9]), [9, 0, 0, 0, 0, 4, 5]),
        (lambda: tf.zeros([0, 3]), [0, 0, 0, 0, NAN, NAN, 0]),
        (lambda: {"a": tf.constant([3.0]), "b": (np.array([-4, INF]),)}, [3, 0, 1, 0, -4, 3, 5]),
    ],
    ids=["tensor", "numpy", "list", "float", "variable", "ragged", "sparse", "empty", "nest"],
)
def test_tensor_takes_any_kind_of_data(written, wrap, make, expected):
    value = make()
    assert wrap(lambda: summary.tensor("t", value, 7))()
    assert row(written(), "t") == pytest.approx(expected, nan_ok=True)
    assert written().series("t").step.tolist() == [7]


def test_a_nest_has_a_row_for_each_leaf(written):
    summary.tensor("batch", {"image": tf.ones(2), "extra": [tf.ones(1), None]}, 0, phase="input")
    assert set(names(written(), "input")) == {"batch", "batch/image", "batch/extra/0"}


def test_the_logit_gap_is_the_widest_within_one_row_and_ignores_masks(written):
    logits = [[100.0, 101.0, -INF], [-5.0, 2.0, 0.0]]
    summary.logits("rows", logits, 0)
    summary.logits("columns", logits, 0, axis=0)
    summary.logits("ragged", tf.ragged.constant([[100.0, 103.0], [-50.0]]), 0)
    assert [written().series(n).gap.item() for n in ("rows", "columns", "ragged")] == [7, 105, 3]


def test_probabilities_count_zeros_ones_and_zero_rows(written):
    summary.probabilities("p", [[0.0, 1.0], [0.0, 0.0], [0.5, 0.5]], 0)
    series = written().series("p")
    assert (series.zeros.item(), series.ones.item(), series.zero_rows.item()) == (3, 1, 1)


def test_gradients_take_pairs_none_and_repeated_slices(written):
    a, b, table = (tf.Variable([0.0], name=name) for name in ("a", "b", "table"))
    slices = tf.IndexedSlices(tf.constant([[1.0], [3.0]]), tf.constant([2, 2]), tf.constant([9, 1]))
    summary.gradients(
        "g", zip([tf.constant([3.0]), None, slices], [a, b, table], strict=True), step=0
    )
    run = written()
    assert {n: run.series(n).norm.item() for n in names(run, "gradient")} == pytest.approx(
        {"g/a": 3, "g/table": 4, "g": 5}
    )


def clipped_descent(w):
    """Loss (w - 2)^2, clipped by value to 3."""
    gradient = 2 * (w - 2)
    return gradient, tf.clip_by_value(gradient, -3, 3)


def assert_two_of_five_clipped(run):
    assert run.series("g", "gradient").norm == pytest.approx([4, 3.4, 2.8, 2.24, 1.792])
    assert run.series("g", "clip").norm == pytest.approx([3, 3, 2.8, 2.24, 1.792])
    assert run.verdict.status == "healthy"


def test_both_norms_of_a_clipped_descent_in_tf2(written):
    w = tf.Variable(0.0)

    @tf.function
    def train(step):
        before, after = clipped_descent(w)
        summary.gradients("g", [before], [after], step, variables=[w])
        w.assign_sub(0.1 * after)

    for step in tf.range(5):
        train(step)
    assert_two_of_five_clipped(written())


def test_both_norms_of_a_clipped_descent_in_a_tf1_session(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        w, optimizer = v1.get_variable("w", initializer=0.0), v1.train.GradientDescentOptimizer(0.1)
        before = optimizer.compute_gradients((w - 2) ** 2)
        after = [(tf.clip_by_value(gradient, -3, 3), v) for gradient, v in before]
        summary_v1.gradients("g", before, after)
        train, merged = optimizer.apply_gradients(after), v1.summary.merge_all()
        session.run(v1.global_variables_initializer())
        with v1.summary.FileWriter(str(tmp_path)) as writer:
            for step in range(5):
                writer.add_summary(session.run([train, merged])[1], step)
    assert_two_of_five_clipped(only_run(tmp_path))


def test_a_session_finds_the_nan_in_a_placeholder_of_unknown_shape(tmp_path):
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32)
        with tf.name_scope("tower"):
            summary_v1.tensor("x", x)
        summary_v1.logits("logits", x)
        summary_v1.probabilities("p", x)
        merged = v1.summary.merge_all()
        with v1.summary.FileWriter(str(tmp_path)) as writer:
            for step, value in enumerate([[[0, 4]], [1, 2, 3], [[NAN]]]):
                writer.add_summary(session.run(merged, {x: value}), step)
    run = only_run(tmp_path)
    assert (run.verdict.failure.step, run.verdict.failure.tensor) == (2, "tower/x")
    assert run.series("logits").gap[:2].tolist() == [4, 2]
    assert run.series("p").zeros.tolist() == [1, 0, 0]


def in_while_loop(record, x):
    def body(i):
        record(x[i])
        return (i + 1,)

    tf.while_loop(lambda i: i < len(x), body, (0,))


def in_map_fn(record, x):
    tf.map_fn(lambda value: (record(value), value)[1], x)


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "function"])
@pytest.mark.parametrize("loop", [in_while_loop, in_map_fn])
def test_the_calls_of_one_step_merge(written, loop, wrap):
    x = tf.constant([[3.0], [NAN], [-4.0]])
    wrap(lambda: loop(lambda value: summary.tensor("each", value, 0), x))()
    ((name, _, _),) = written().tensors
    assert row(written(), name) == pytest.approx([3, 1, 0, 0, -4, 3, 5])


def test_it_obeys_the_default_step_record_if_and_name_scopes(written):
    for step in range(4):
        with tf.summary.record_if(step % 2 == 0), tf.name_scope("outer"):
            tf.summary.experimental.set_step(step)
            assert bool(summary.tensor("x", 1.0)) == (step % 2 == 0)
    tf.summary.experimental.set_step(None)
    assert written().series("outer/x").step.tolist() == [0, 2]


def test_an_optimizers_count_serves_as_the_step(written):
    optimizer = keras.optimizers.SGD()
    optimizer.iterations.assign(12)
    tf.function(lambda: summary.tensor("x", 1.0, optimizer.iterations))()
    assert written().series("x").step.tolist() == [12]


def test_with_no_writer_nothing_is_computed():
    traced = tf.function(lambda x: summary.tensor("x", x, 0)).get_concrete_function(tf.ones(3))
    assert not traced(tf.ones(3))
    assert {op.type for op in traced.graph.get_operations()} <= {"Placeholder", "Const", "Identity"}


def test_a_scalar_of_the_same_name_stays_readable(written, tmp_path):
    tf.summary.scalar("loss", 2.0, 0)
    summary.tensor("loss", 2.0, 0, phase="loss")
    assert written().series("loss").max.tolist() == [2]
    (file,) = tmp_path.iterdir()
    values = [v for event in v1.train.summary_iterator(str(file)) for v in event.summary.value]
    assert {v.metadata.plugin_data.plugin_name for v in values if v.tag == "loss"} == {"scalars"}


def test_one_nan_step_among_many_is_found(tmp_path):
    @tf.function
    def train():
        for step in tf.range(3000):
            summary.tensor("loss", tf.where(step == 1777, NAN, 1.0), step, phase="loss")

    with tf.summary.create_file_writer(str(tmp_path)).as_default():
        train()
    failure = load(tmp_path)["."].verdict.failure
    assert (failure.step, failure.outcome, failure.cause) == (1777, "recovered", "unknown")


@pytest.mark.parametrize(
    ("call", "error", "advice"),
    [
        (lambda: summary.tensor("x", 1.0), ValueError, "no step is set. Pass step="),
        (lambda: summary.tensor("x", tf.constant("a"), 0), TypeError, "string. Pass numbers"),
        (lambda: summary.tensor("x", None, 0), TypeError, "Pass a tensor"),
        (lambda: summary.tensor(tf.ones(1), "x", 0), TypeError, "must be a name"),
        (lambda: summary.tensor("x", 1.0, 0, phase="late"), ValueError, "Use one of input, "),
        (lambda: summary.logits("x", tf.ones(3), 0, axis=1), ValueError, "Give the axis"),
        (lambda: summary.gradients("g", [1.0, 2.0], [1.0], 0), ValueError, "has 2 .* has 1"),
        (lambda: summary.gradients("g", [1.0], step=0, variables=[]), ValueError, "same order"),
        (lambda: summary_v1.tensor("x", 1.0), RuntimeError, "Use tb_nan_plugin.summary"),
        (
            tf.function(lambda: summary.tensor("x", 1.0, 0), jit_compile=True),
            ValueError,
            "Use @monitor.function",
        ),
    ],
)
def test_misuse_gets_an_error_that_says_what_to_do(written, call, error, advice):
    with pytest.raises(error, match=advice):
        call()


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "function"])
def test_a_new_non_finite_value_is_flushed_and_a_standing_mask_is_not(tmp_path, wrap):
    @wrap
    def record(value, step):
        summary.tensor("x", [1.0], step)  # merges with the next call, and has no mask
        summary.tensor("x", tf.stack([-INF, value]), step)

    last_on_disk = []
    with tf.summary.create_file_writer(str(tmp_path), max_queue=1000).as_default():
        for step, value in enumerate([1, 1, 1, NAN, NAN, 1, 1, NAN, 1]):
            record(tf.constant(value, tf.float32), tf.constant(step))
            last_on_disk.append(only_run(tmp_path).verdict.last_step)
    assert last_on_disk == [0, 0, 0, 3, 3, 3, 3, 7, 7]


def test_each_writer_gets_its_own_first_nan_flushed(tmp_path):
    for name in ("first", "second"):
        with tf.summary.create_file_writer(str(tmp_path / name)).as_default():
            summary.tensor("loss", NAN, 0, phase="loss")
            assert only_run(tmp_path / name).verdict.failure.step == 0


def test_a_traced_call_obeys_a_condition_and_a_step_that_change(written):
    step = tf.Variable(0, dtype=tf.int64)
    with tf.summary.record_if(lambda: step % 2 == 0):
        record = tf.function(lambda: summary.tensor("x", NAN, step))
        wrote = [bool((record(), step.assign_add(1))[0]) for _ in range(3)]
    assert wrote == [True, False, True]
    assert written().series("x").step.tolist() == [0, 2]


EXTREME_ROWS = {
    "plain": ([3.0, -4.0], [2, 0, 0, 0, -4, 3, 5]),
    "bad": ([NAN, INF, -INF, -INF], [4, 1, 1, 2, NAN, NAN, 0]),
    "huge": ([2.0**127] * 16, [16, 0, 0, 0, 2.0**127, 2.0**127, 2.0**129]),
    "tiny": ([2.0**-120] * 4, [4, 0, 0, 0, 2.0**-120, 2.0**-120, 2.0**-119]),
    "double": (np.array([0.1, 1e200]), [2, 0, 0, 0, 0.1, 1e200, 1e200]),
}


@pytest.mark.parametrize("door", ["eager", "function", "session"])
def test_a_call_of_many_tensors_keeps_counts_and_the_ends_of_the_range(tmp_path, door):
    def nest():
        rows = {name: tf.constant(values) for name, (values, _) in EXTREME_ROWS.items()}
        return {**rows, "many": tf.fill([2**24 + 1], NAN), "rest": [tf.ones(1)] * 16}

    if door == "session":
        with tf.Graph().as_default(), v1.Session() as session:
            record = session.run(summary_v1.tensor("t", nest()))
            with v1.summary.FileWriter(str(tmp_path)) as writer:
                writer.add_summary(record, 0)
    else:
        wrap = tf.function if door == "function" else lambda f: f
        with tf.summary.create_file_writer(str(tmp_path)).as_default():
            wrap(lambda: summary.tensor("t", nest(), 0))()
    run = only_run(tmp_path)
    for name, (_, expected) in EXTREME_ROWS.items():
        assert row(run, f"t/{name}") == pytest.approx(expected, rel=1e-6, abs=0, nan_ok=True)
    assert run.series("t/double").min.item() == 0.1
    assert row(run, "t/many")[:2] == [2**24 + 1] * 2


def test_gradients_take_at_most_24_bytes_for_each_tensor_and_step(written, tmp_path):
    variables = [tf.Variable([0.0], name=f"block_{n // 6}/dense_{n}/kernel") for n in range(300)]
    for step in range(5):
        gradients = [tf.constant([n + step / 7, -0.3]) for n in range(300)]
        summary.gradients("g", gradients, step=step, variables=variables)
    assert written().series("g/block_0/dense_0/kernel").min.tolist() == [np.float32(-0.3)] * 5
    (file,) = tmp_path.iterdir()
    assert file.stat().st_size <= 24 * 300 * 5


@pytest.mark.parametrize("words", [[0] * 3, [0] * 5, [0] * 4 + [11, 0, 0], [0] * 4 + [-1, 0, 0]])
def test_a_packed_record_that_does_not_add_up_is_refused(words):
    with pytest.raises(FormatError):
        packed.unpack(np.array(words, float), 1)


def test_gradients_in_dicts_pair_up_by_key(written):
    before = {"b": tf.constant([4.0]), "a": [tf.constant([3.0]), None]}
    summary.gradients("g", before, {"a": [tf.constant([1.0]), None], "b": tf.constant([2.0])}, 0)
    assert [row(written(), "g/a/0", phase)[-1] for phase in ("gradient", "clip")] == [3, 1]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "function"])
def test_a_private_name_that_has_moved_costs_the_record_and_nothing_else(
    wrap, written, monkeypatch
):
    monkeypatch.setattr(tensorflow_private, "_missing", ["python.eager.record"])
    monkeypatch.setattr(tensorflow_private, "record", object())
    with pytest.warns(RuntimeWarning, match="lacks python.eager.record"):
        assert not wrap(lambda: summary.tensor("x", 1.0, 0))()


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "function"])
def test_under_a_strategy_the_first_replica_writes_and_flushes(tmp_path, mirrored, wrap):
    with mirrored.scope():
        step = tf.Variable(3, dtype=tf.int64)
    with tf.summary.create_file_writer(str(tmp_path)).as_default():
        wrap(lambda: mirrored.run(lambda: summary.tensor("x", tf.constant([NAN]), step)))()
        series = only_run(tmp_path).series("x")
    assert (series.step.tolist(), series.nan.tolist()) == ([3], [1])


def test_a_gradient_passes_a_traced_call_unchanged(written):
    @tf.function
    def square(x):
        summary.tensor("x", [x] * 20, 0)
        return x * x

    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(3.0))
        y = square(x)
    assert tape.gradient(y, x) == 6
    assert written().series("x").size.tolist() == [20]
