"""Each warning comes from a real training, and is said once."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tests.tensorflow.failures import behind, classifier
from tests.tensorflow.training import BATCH, data, fit, regressor


def log_of_softmax():
    return classifier(lambda y, p: -y * tf.math.log(p), "softmax")


def log_of_sigmoid():
    return classifier(lambda y, z: -y * tf.math.log(tf.sigmoid(z)))


def logits_taken_for_probabilities():
    return classifier("categorical_crossentropy")


def tanh_taken_for_a_probability():
    return classifier("binary_crossentropy", "tanh")


def softmax_before_a_loss_on_logits():
    return classifier(tf.nn.softmax_cross_entropy_with_logits, "softmax")


def growing(model, x, y, factor):
    model.optimizer.learning_rate.assign(0)
    return model, np.sign(x) * np.geomspace(1, factor, len(x), dtype="float32")[:, None], y


def widening_gap():
    model, x, y = log_of_softmax()
    model.set_weights([np.outer([1, 0, 0, 0], [1, 0, 0]), np.zeros(3)])
    return growing(model, x, y, 80)


def float16_near_its_end():
    narrow = layers.Activation("linear", dtype="float16", name="narrow")
    model = keras.Sequential([keras.Input((4,)), narrow, layers.Dense(1, "tanh")])
    model.compile("sgd", "mse", jit_compile=False)
    return growing(model, *data(), 6e4)


def runaway_attention():
    x = keras.Input((4,))
    tokens = layers.Reshape((2, 2))(x)
    mixed = layers.LayerNormalization()(layers.MultiHeadAttention(1, 2)(tokens, tokens))
    model = keras.Model(x, layers.Dense(1)(layers.Flatten()(mixed)))
    model.compile("sgd", "mse", jit_compile=False)
    return growing(model, *data(), 300)


def an_outlier_among_the_targets():
    x, y = data(12)
    y[9 * BATCH] = 1e7
    return regressor(), x, y


def dead_units():
    x, y = data(40)
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1, "relu", bias_initializer="ones")])
    model.compile(keras.optimizers.SGD(1.0), "mse", jit_compile=False)
    y[6 * BATCH] = -300
    return model, np.abs(x) / 100, y + 2


def deep_sigmoids():
    return regressor(*(layers.Dense(5, "sigmoid") for _ in range(14))), *data(25)


def infinite_gradient_clipped_by_value():
    x, y = data()
    x[3 * BATCH], y[3 * BATCH] = 1e30, 1e18
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1, kernel_initializer="zeros")])
    model.compile(keras.optimizers.SGD(1e-20, clipvalue=1.0), "mse", jit_compile=False)
    return model, x, y


def huge_gradient_clipped_by_norm():
    return behind(tf.identity, 1e12, keras.optimizers.SGD(1e-6, clipnorm=1.0))


BEFORE_THE_FIRST_UPDATE = {
    log_of_softmax: "unguarded_log",
    log_of_sigmoid: "unguarded_log",
    logits_taken_for_probabilities: "not_probabilities",
    tanh_taken_for_a_probability: "not_probabilities",
    softmax_before_a_loss_on_logits: "double_softmax",
}
WHILE_VALUES_DRIFT = {
    widening_gap: "softmax_headroom",
    float16_near_its_end: "float16_headroom",
    runaway_attention: "attention_logits",
    an_outlier_among_the_targets: "gradient_explosion",
    dead_units: "gradient_vanishing",
    deep_sigmoids: "gradient_vanishing",
    infinite_gradient_clipped_by_value: "clipping_hid_inf",
    huge_gradient_clipped_by_norm: "clipping_zeroed",
}


@pytest.mark.parametrize(("build", "kind"), BEFORE_THE_FIRST_UPDATE.items())
def test_a_hazard_is_told_before_the_first_update(build, kind, tmp_path, capsys):
    printed = []
    listen = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_, **__: printed.append(capsys.readouterr().err)
    )
    verdict = fit(*build(), tmp_path, listen).verdict
    assert [(warning.kind, warning.step) for warning in verdict.warnings] == [(kind, 0)]
    assert f"[{kind}]" in printed[0]
    assert f"[{kind}]" not in "".join(printed[1:]) + capsys.readouterr().err


@pytest.mark.parametrize(("build", "kind"), WHILE_VALUES_DRIFT.items())
def test_a_drift_is_told_once_while_the_run_is_still_finite(build, kind, tmp_path, capsys):
    verdict = fit(*build(), tmp_path).verdict
    assert verdict.status == "warning", str(verdict)
    assert [warning.step > 0 for warning in verdict.warnings if warning.kind == kind] == [True]
    assert capsys.readouterr().err.count(f"[{kind}]") == 1
