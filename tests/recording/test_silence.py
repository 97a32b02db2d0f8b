"""Healthy trainings of many kinds, on real data, get no warning at all."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from sklearn.datasets import load_digits

from tests.recording.training import fit

PIXELS, LABELS = load_digits(return_X_y=True)
X, ONE_HOT = (PIXELS / 16).astype("float32"), np.eye(10, dtype="float32")[LABELS]
ON_LOGITS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
HEALTHY = []


def healthy(build):
    HEALTHY.append(build)
    return build


def stack(*parts, loss=ON_LOGITS, optimizer="adam", x=X, y=LABELS):
    model = keras.Sequential([keras.Input(x.shape[1:], dtype=x.dtype.name), *parts])
    model.compile(optimizer, loss, jit_compile=False)
    return model, x, y


def hidden():
    return layers.Dense(32, "relu")


@healthy
def a_wide_gap_under_a_loss_on_logits():
    return stack(hidden(), layers.Dense(10), x=X * 200)


@healthy
def a_wide_gap_under_a_fused_softmax():
    head = layers.Dense(10, "softmax")
    return stack(hidden(), head, loss="categorical_crossentropy", x=X * 200, y=ONE_HOT)


@healthy
def a_wide_gap_under_log_softmax():
    def loss(y, logits):
        return -y * tf.nn.log_softmax(logits)

    return stack(hidden(), layers.Dense(10), loss=loss, x=X * 200, y=ONE_HOT)


@healthy
def a_floor_under_the_log():
    def loss(y, p):
        return -y * tf.math.log(p + 1e-7)

    return stack(hidden(), layers.Dense(10, "softmax"), loss=loss, x=X * 200, y=ONE_HOT)


@healthy
def a_saturated_sigmoid_under_the_stock_loss():
    head = layers.Dense(1, "sigmoid")
    return stack(hidden(), head, loss="binary_crossentropy", x=X * 100, y=LABELS % 2)


@healthy
def a_focal_loss():
    head = layers.Dense(10, "sigmoid")
    return stack(hidden(), head, loss="binary_focal_crossentropy", y=ONE_HOT)


@healthy
def a_regression_that_converges_exactly():
    x = np.random.default_rng(0).normal(size=(1800, 3)).astype("float32")
    return stack(
        layers.Dense(1), loss="mse", optimizer=keras.optimizers.SGD(0.3), x=x, y=2 * x[:, 0]
    )


@healthy
def a_regression_on_large_targets():
    return stack(hidden(), layers.Dense(1), loss="mse", y=LABELS * 1e5)


@healthy
def a_hinge_loss_that_reaches_zero():
    head, optimizer = layers.Dense(1), keras.optimizers.SGD(0.5)
    return stack(head, loss="hinge", optimizer=optimizer, x=ONE_HOT, y=LABELS % 2 * 2.0 - 1)


@healthy
def a_cnn_with_batch_normalisation_and_dropout():
    body = [layers.Conv2D(8, 3), layers.BatchNormalization(), layers.ReLU(), layers.MaxPool2D()]
    head = [layers.Flatten(), layers.Dropout(0.3), layers.Dense(10)]
    return stack(*body, *head, x=X.reshape(-1, 8, 8, 1))


@healthy
def a_masked_lstm_with_clipping():
    parts = [layers.Embedding(17, 4, mask_zero=True), layers.LSTM(8), layers.Dense(10)]
    optimizer = keras.optimizers.RMSprop(0.01, clipnorm=0.01)
    return stack(*parts, optimizer=optimizer, x=PIXELS[:, 24:40].astype("int32"))


@healthy
def causal_attention_in_float16():
    keras.config.set_dtype_policy("mixed_float16")
    rows = keras.Input((8, 8))
    h = rows + layers.MultiHeadAttention(2, 4)(rows, rows, use_causal_mask=True)
    h = layers.Flatten()(layers.LayerNormalization()(h))
    model = keras.Model(rows, layers.Dense(10, dtype="float32")(h))
    model.compile(keras.optimizers.AdamW(0.01), ON_LOGITS, jit_compile=False)
    return model, X.reshape(-1, 8, 8), LABELS


@healthy
def softmax_gates_before_a_softmax_head():
    parts = [layers.Dense(16, "softmax"), layers.Dense(10, "softmax")]
    return stack(*parts, loss="sparse_categorical_crossentropy")


@healthy
def a_mean_of_two_softmaxes():
    x = keras.Input((64,))
    model = keras.Model(x, layers.Average()([layers.Dense(10, "softmax")(x) for _ in range(2)]))
    model.compile("adam", "categorical_crossentropy", jit_compile=False)
    return model, X, ONE_HOT


@healthy
def a_head_of_zeros_with_warm_up():
    schedule = keras.optimizers.schedules.CosineDecay(0.0, 100, warmup_target=0.01, warmup_steps=50)
    head = layers.Dense(10, kernel_initializer="zeros")
    return stack(hidden(), head, optimizer=keras.optimizers.Adam(schedule))


@healthy
def a_frozen_body_in_bfloat16():
    keras.config.set_dtype_policy("mixed_bfloat16")
    return stack(layers.Dense(32, "gelu", trainable=False), layers.Dense(10))


@pytest.mark.parametrize("build", HEALTHY)
def test_a_healthy_training_is_silent(build, tmp_path, capsys):
    verdict = fit(*build(), tmp_path, fit_options={"batch_size": 32, "epochs": 4}).verdict
    assert verdict.status == "healthy", str(verdict)
    assert verdict.last_step > 200
    assert "[numerics]" not in capsys.readouterr().err
