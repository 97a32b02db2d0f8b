"""Logs that other writers made, with no part of this package."""

import struct

import numpy as np
import pytest
from tensorboard.compat.proto import event_pb2, types_pb2

from tb_nan_plugin import load
from tb_nan_plugin.format import events
from tb_nan_plugin.reading.ordinary.tags import describe
from tests import logs

STEPS, FAILURE = 1500, 1234  # more points than TensorBoard keeps of a tag
LOSS = np.where(np.arange(STEPS) == FAILURE, np.nan, 2 / np.arange(1, STEPS + 1)).astype("f4")
WEIGHTS = np.array([-3, 0, 4], "f4")


def with_tf1(folder):
    import tensorflow as tf

    v1 = tf.compat.v1
    with v1.Graph().as_default() as graph, v1.Session() as session:
        loss = v1.placeholder(tf.float32, [])
        scalar, histogram = v1.summary.scalar("loss", loss), v1.summary.histogram("kernel", WEIGHTS)
        with v1.summary.FileWriter(str(folder), graph) as writer:
            writer.add_summary(session.run(histogram), 0)
            writer.add_summary(session.run(v1.summary.text("about", tf.constant("text"))), 0)
            for step, value in enumerate(LOSS):
                writer.add_summary(session.run(scalar, {loss: value}), step)


def with_tf2(folder):
    import tensorflow as tf

    writer = tf.summary.create_file_writer(str(folder))
    with writer.as_default():
        tf.summary.histogram("kernel", WEIGHTS, 0)
        tf.summary.text("about", "text", 0)
        tf.summary.image("digit", np.zeros((1, 2, 2, 1)), 0)
        for step, value in enumerate(LOSS):
            tf.summary.scalar("loss", value, step)
    writer.close()


def with_tensorboardx(folder):
    from tensorboardX import SummaryWriter

    with SummaryWriter(str(folder)) as writer:
        writer.add_histogram("kernel", WEIGHTS, 0)
        writer.add_text("about", "text", 0)
        for step, value in enumerate(LOSS):
            writer.add_scalar("loss", value, step)


def as_pytorch_new_style(folder):
    """`add_scalar(..., new_style=True)` puts a float_val in a tensor, then the metadata."""
    path = logs.new_file(folder)
    event = event_pb2.Event(wall_time=1)
    histogram = event.summary.value.add(tag="kernel").histo
    histogram.min, histogram.max, histogram.num, histogram.sum_squares = -3, 4, 3, 25
    records = [event.SerializeToString()]
    for step, loss in enumerate(LOSS):
        event = event_pb2.Event(wall_time=1, step=step)
        value = event.summary.value.add(tag="loss")
        value.metadata.plugin_data.plugin_name = "scalars"
        value.tensor.dtype = types_pb2.DT_FLOAT
        value.tensor.float_val.append(loss)
        records.append(event.SerializeToString())
    logs.append(path, b"".join(map(events.frame, records)))


@pytest.mark.parametrize("write", [with_tf1, with_tf2, with_tensorboardx, as_pytorch_new_style])
def test_every_scalar_and_histogram_is_read(tmp_path, write):
    write(tmp_path)
    run = load(tmp_path)["."]
    assert run.tensors == [("loss", "loss", 0), ("kernel", "weight", 0)]
    assert run.series("loss").step.tolist() == list(range(STEPS))
    np.testing.assert_array_equal(run.series("loss").max, LOSS)
    kernel = run.series("kernel")
    assert (kernel.size[0], kernel.min[0], kernel.max[0]) == pytest.approx((3, -3, 4))
    assert kernel.norm[0] == pytest.approx(5, rel=0.05)
    failure = run.verdict.failure
    assert (failure.step, failure.tensor, failure.outcome) == (FAILURE, "loss", "recovered")
    assert run.verdict.gaps == []


def test_the_log_of_keras_callback_gives_the_failing_batch(tmp_path):
    import keras

    x, y = np.ones((40, 2), "f4"), np.ones((40, 1), "f4")
    batches = [(x, y)] * 7 + [(x * np.nan, y)] + [(x, y)] * 4
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2), keras.layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=False)
    model.fit(
        (batch for batch in batches),
        steps_per_epoch=3,
        epochs=4,
        validation_data=(x, y),
        shuffle=False,
        verbose=0,
        callbacks=[keras.callbacks.TensorBoard(str(tmp_path), histogram_freq=1, update_freq=1)],
    )
    verdicts = {name: run.verdict for name, run in load(tmp_path).items()}
    # Keras numbers batches from 1. The oldest logs them all at step 0, which leaves the epoch.
    first = ("epoch_loss", 2) if keras.__version__.startswith("3.3.") else ("batch_loss", 8)
    assert {name: (v.failure.tensor, v.failure.step) for name, v in verdicts.items()} == {
        "train": first,
        "validation": ("evaluation_loss_vs_iterations", 9),
    }
    assert verdicts["train"].failure.outcome == "poisoned"
    assert [note for v in verdicts.values() for note in v.notes if "restarted" in note] == []


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_histogram_shows_weights_that_are_not_finite(tmp_path, bad):
    import tensorflow as tf

    writer = tf.summary.create_file_writer(str(tmp_path))
    with writer.as_default():
        for step in range(4):
            tf.summary.histogram("dense/kernel", [1.0, bad if step >= 2 else 2.0, 3.0], step)
    writer.close()
    failure = load(tmp_path)["."].verdict.failure
    assert (failure.step, failure.tensor, failure.outcome) == (2, "dense/kernel", "poisoned")


def test_a_tf1_writer_gives_a_tags_metadata_only_once(tmp_path):
    for step, loss in enumerate([1, np.nan]):
        event = event_pb2.Event(wall_time=1, step=step)
        value = event.summary.value.add(tag="loss")
        value.metadata.plugin_data.plugin_name = "" if step else "scalars"
        value.tensor.dtype = types_pb2.DT_DOUBLE
        value.tensor.tensor_content = struct.pack("<d", loss)
        logs.append(logs.new_file(tmp_path), events.frame(event.SerializeToString()))
    assert load(tmp_path)["."].verdict.failure.step == 1


def test_the_quick_path_for_scalars_agrees_with_protobuf(tmp_path):
    random = np.random.default_rng(0)
    steps = np.unique(np.concatenate([[-3, 0], 2 ** random.uniform(0, 62, 600)]).astype(np.int64))
    tags = ["a", "b", "loss", "lost", "é" * 30, "x" * 600, "J\x0b\n\t\n\x07scalars"]
    values = random.integers(0, 2**32, (len(tags), len(steps)), np.uint32).view("f4")
    records = [
        logs.scalar_record(tag, step, value)
        for step, row in zip(steps.tolist(), values.T.tolist(), strict=True)
        for tag, value in zip(tags, row, strict=True)
    ]
    logs.append(logs.new_file(tmp_path), b"".join(records))
    run = load(tmp_path)["."]
    for tag, row in zip(tags, values, strict=True):
        assert run.series(tag).step.tolist() == steps.tolist()
        np.testing.assert_array_equal(run.series(tag).max, np.where(np.isfinite(row), row, np.nan))


SPELLINGS = {
    ("loss", "value"): "loss Loss/train train/loss val_loss epoch_loss losses/total_loss TrainLoss"
    " cost cross_entropy cross_entropy_1 xent train/nll lm-loss-training/lm_loss lr_0.1/loss",
    (None, "accuracy"): "accuracy acc val_acc Accuracy/test train/acc1 top1 Top-5 eval/accuracy"
    " epoch_sparse_categorical_accuracy",
    ("gradient", "total"): "grad_norm train/grad_norm GradNorm gradient_norm gnorm global_norm"
    " grad_2.0_norm_total gradients/global_norm grad-norm grad_norm_before_clip",
    ("clip", "total"): "clipped_grad_norm grad_norm_post_clip",
    (None, "loss_scale"): "loss_scale train/loss-scale grad_scale",
    (None, "learning_rate"): "lr learning_rate Loss/lr",
    (None, "value"): "best_loss loss_weight top1_error tokens glossary accumulated epoch",
}


@pytest.mark.parametrize(("meaning", "tags"), SPELLINGS.items())
def test_tags_are_recognised_in_their_usual_spellings(meaning, tags):
    found = [describe(tag, histogram=False) for tag in tags.split()]
    assert {t.name: (t.phase, t.role) for t in found} == dict.fromkeys(tags.split(), meaning)


def verdict_of(folder, curves):
    logs.write_scalars(folder, curves)
    return load(folder)["."].verdict


def test_the_first_tag_to_go_bad_is_named(tmp_path):
    curves = {"loss": [1, 1, 1, np.nan], "grad_norm": [1, 1, np.inf, np.nan]}
    failure = verdict_of(tmp_path, curves).failure
    assert (failure.step, failure.tensor, failure.phase) == (2, "grad_norm", "gradient")


@pytest.mark.parametrize("tag", ["precision", "aux_loss", "best_loss", "grad_norm"])
def test_a_metric_that_was_never_finite_is_noted_beside_a_fine_loss(tmp_path, tag):
    verdict = verdict_of(tmp_path, {"loss": [3, 2, 1], tag: [np.nan] * 3})
    assert verdict.status == "healthy"
    assert f"{tag} holds NaN in steps that did not fail" in verdict.notes[0]


def test_a_first_gradient_that_poisons_the_next_loss_is_the_failure(tmp_path):
    verdict = verdict_of(tmp_path, {"loss": [3, np.nan], "grad_norm": [np.nan] * 2})
    assert (verdict.failure.step, verdict.failure.tensor) == (0, "grad_norm")


def test_a_loss_that_was_never_finite_fails(tmp_path):
    verdict = verdict_of(tmp_path, {"loss": [np.nan] * 3, "lr": [0.1] * 3})
    assert (verdict.failure.step, verdict.failure.outcome) == (0, "ongoing")


def test_with_no_loss_any_tag_can_fail(tmp_path):
    assert verdict_of(tmp_path, {"elbo": [1, np.inf]}).failure.tensor == "elbo"


def test_an_overflow_that_the_loss_scale_answers_is_no_failure(tmp_path):
    curves = {"loss": [1] * 4, "grad_norm": [1, np.inf, 1, 1], "loss_scale": [8, 8, 4, 4]}
    assert verdict_of(tmp_path, curves).status == "healthy"


def test_a_collapse_with_no_nan_is_a_warning(tmp_path):
    verdict = verdict_of(tmp_path, {"accuracy": [0.1, 0.6, 0.9] + [1.0] * 30 + [0.1] * 20})
    assert (verdict.status, verdict.failure) == ("warning", None)
    assert [(w.kind, w.step, w.tensor) for w in verdict.warnings] == [("collapse", 33, "accuracy")]


def test_it_says_what_such_a_log_cannot_tell_and_what_to_add(tmp_path):
    verdict = verdict_of(tmp_path, {"loss": [2, 1, np.nan]})
    assert (verdict.failure.cause, verdict.failure.layer) == ("unknown", None)
    assert "cannot show the layer" in verdict.notes[-1]
    assert "tb-numerics run" in verdict.notes[-1]
