"""Advice is right only if the model trains well once it is followed."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from tensorflow.python.ops import math_ops

from tests.cases import callback_refits_weights, normalization_constant_feature
from tests.tensorflow.training import BATCH, data, fit


def network(loss="mse", rate=0.01, activation=None, first=()):
    keras.utils.set_random_seed(0)
    hidden = [layers.Dense(16, "leaky_relu") for _ in range(2)]
    model = keras.Sequential([keras.Input((4,)), *first, *hidden, layers.Dense(1, activation)])
    model.compile(keras.optimizers.SGD(rate), loss, jit_compile=False)
    return model


def unexplained(model, x, y, epochs=3):
    """The share of the targets' variance that is left after training without the plugin."""
    model.fit(x, y, BATCH, epochs, verbose=0, shuffle=False)
    return np.mean(np.square(model(x) - y)) / np.var(y)


def test_clipping_an_outlier_that_threw_the_weights_out(tmp_path):
    x, y = data(40, bad=(20, 3), value=-999)
    found = fit(network(), x, y, tmp_path).verdict.failure
    assert found.cause == "outlier" and found.step > 20
    assert "row 3 of the batch of step 20 (example 163)" in found.evidence[2]
    assert "clip or drop the outlier in x" in found.fix
    assert unexplained(network(), x.clip(-4, 4), y) < 0.1


def test_adapting_a_normalisation_on_all_the_data(tmp_path):
    case = normalization_constant_feature
    found = fit(*case.build(), tmp_path, fit_options=case.FIT).verdict.failure
    assert "Layer scale" in found.fix and "statistics from all the data" in found.fix
    assert unexplained(*case.build(adapt_rows=None), epochs=10) < 0.1


def test_lowering_the_learning_rate_of_a_divergence(tmp_path):
    x, y = data(40)
    found = fit(network(rate=0.3), x, y, tmp_path).verdict.failure
    assert found.cause == "divergence" and "learning rate tenfold" in found.fix
    assert unexplained(network(rate=0.03), x, y) < 0.1


def test_dividing_masks_by_255(tmp_path):
    x, y = data(40)
    masks = 255 * (y > 0).astype("float32")
    verdict = fit(network("bce", 0.1, "sigmoid"), x, masks, tmp_path).verdict
    assert verdict.failure.cause == "target_out_of_range"
    assert "divide a mask by 255" in verdict.failure.fix
    assert ("target_out_of_range", 0) in [(found.kind, found.step) for found in verdict.warnings]
    assert unexplained(network("bce", 0.1, "sigmoid"), x, masks / 255) < 0.25


def test_checking_what_a_callback_writes(tmp_path, monkeypatch):
    case = callback_refits_weights
    found = fit(*case.build(), tmp_path, fit_options=case.FIT).verdict.failure
    assert "callbacks" in found.fix and "Check that what it writes is finite" in found.fix
    monkeypatch.setattr(tf.linalg, "lstsq", lambda a, b: np.linalg.lstsq(a, b, rcond=None)[0])
    model, x, y = case.build()
    model.fit(x, y, batch_size=BATCH, epochs=2, verbose=0)
    assert np.std(model(x) - y) < 0.4 * np.std(y)


def test_a_weight_that_is_rewritten_just_before_validation_is_named(tmp_path):
    def spoil(batch, logs):
        if batch == 2:
            model.layers[1].bias.assign(np.full(16, np.nan))

    model, callback = network(), keras.callbacks.LambdaCallback(on_train_batch_end=spoil)
    options = {"validation_split": 0.5}
    found = fit(model, *data(), tmp_path, callback, fit_options=options).verdict.failure
    assert (found.cause, found.during) == ("changed_outside", "validation")
    assert found.layer == model.layers[1].name


def test_dropping_the_labels_that_do_not_fit_their_frames(tmp_path):
    def loss(labels, logits):
        frames = tf.fill(tf.shape(logits)[:1], 5)
        labels = tf.sparse.from_dense(tf.cast(labels, tf.int32))
        return tf.compat.v1.nn.ctc_loss(labels, logits, frames, time_major=False)

    def reader():
        model = keras.Sequential([keras.Input((5, 5)), layers.Dense(5)])
        model.compile(keras.optimizers.Adam(0.3), loss, jit_compile=False)
        return model

    x = np.tile(np.eye(5, dtype="float32"), (6 * BATCH, 1, 1))
    labels = np.tile([1, 2, 0, 0], (len(x), 1))
    labels[[BATCH + 3, BATCH + 7]] = [1, 1, 1, 2], [2, 2, 3, 3]
    found = fit(reader(), x, labels, tmp_path).verdict.failure
    assert (found.cause, found.rows) == ("impossible_alignment", [3, 7])
    assert "needs 6 frames and has only 5" in found.message and "Drop those" in found.fix
    kept = np.delete(np.arange(len(x)), found.examples)
    assert reader().fit(x[kept], labels[kept], BATCH, 5, verbose=0).history["loss"][-1] < 0.1


def masked(y, logits):
    return tf.where(y >= 0, tf.nn.sigmoid_cross_entropy_with_logits(y, logits), 0.0)


def by_hand(y, logits):
    p = tf.clip_by_value(tf.sigmoid(logits), 1e-6, 1 - 1e-6)
    return -y * tf.math.log(p) - (1 - y) * tf.math.log(1 - p)


def mixture(y, output):
    shares = tf.nn.softmax(output * [1.0, -1.0])
    return -tf.math.log(tf.reduce_sum(shares * tf.exp(-tf.square(y - [-1.0, 1.0])), -1))


@pytest.mark.parametrize(
    ("loss", "warnings"),
    [
        (keras.losses.BinaryCrossentropy(True, label_smoothing=0.1), ["target_out_of_range"]),
        (by_hand, ["target_out_of_range"]),
        (lambda y, logits: keras.losses.binary_crossentropy((y + 1) / 2, logits, True), []),
        (masked, []),
        (mixture, []),  # Nor is its softmax an unguarded log.
    ],
)
def test_targets_of_minus_one_are_out_of_range_only_where_they_count(loss, warnings, tmp_path):
    x, y = data(2)
    verdict = fit(network(loss), x, np.sign(y), tmp_path, detail="light").verdict
    assert [warning.kind for warning in verdict.warnings] == warnings


def test_a_routine_hole_in_one_column_does_not_excuse_one_in_another(tmp_path):
    def fill(x):
        return tf.concat([tf.where(tf.math.is_nan(x[:, :1]), 0.0, x[:, :1]), x[:, 1:]], 1)

    x, y = data()
    x[::4, 0] = x[3 * BATCH + 5, 2] = np.nan
    found = fit(network(first=[layers.Lambda(fill)]), x, y, tmp_path).verdict.failure
    assert (found.cause, found.rows, found.index) == ("bad_input", [5], [5, 2])


def test_the_slope_of_a_norm_at_zero_is_named_where_tensorflow_does_not_guard_it(
    tmp_path, monkeypatch
):
    """TensorFlow 2.16 divides by the norm, and 2.22 uses div_no_nan."""
    monkeypatch.setattr(math_ops, "div_no_nan", lambda a, b, name=None: a / b)
    gain = layers.Dense(4, use_bias=False)
    length = layers.Lambda(lambda x: x + tf.math.reduce_euclidean_norm(x, -1, keepdims=True))
    x, y = data()
    x[BATCH + 2] = 0
    found = fit(network(first=[gain, length]), x, y, tmp_path).verdict.failure
    assert (found.cause, found.op.type) == ("infinite_slope", "EuclideanNorm")


def test_an_op_inside_tf_image_is_not_to_be_edited(tmp_path):
    def loss(y, output):
        return tf.reduce_mean(tf.image.adjust_gamma(tf.reshape(output * 0, [-1, 1, 1, 1]), 0.5))

    found = fit(network(loss), *data(3), tmp_path).verdict.failure
    assert (found.cause, found.op.type, found.trials) == ("infinite_slope", "Pow", [])
    assert "adjust_gamma" in found.op.source
    assert found.fix.startswith("Change what adjust_gamma (image_ops_impl.py) gets")
