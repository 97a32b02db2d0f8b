"""Healthy trainings of many kinds, get no warning at all."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from sklearn.datasets import load_digits

from tb_nan_plugin import Monitor
from tests.tensorflow.training import fit, only_run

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
    return stack(hidden(), layers.Dense(1), layers.Rescaling(1e5), loss="mse", y=LABELS * 1e5)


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


def linear_task(noise=0.0):
    x = np.random.default_rng(0).normal(size=(1800, 4)).astype("float32")
    return {"loss": "mse", "x": x, "y": (x.sum(axis=1) + noise).astype("float32")}


def joined(inputs, outputs, loss=ON_LOGITS, y=LABELS, **options):
    model = keras.Model(inputs, outputs)
    model.compile("adam", loss, jit_compile=False, **options)
    return model, X, y


def always_off(units):
    return layers.Dense(units, "relu", bias_initializer=keras.initializers.Constant(-50))


@healthy
def targets_with_heavy_tails():
    noise = np.random.default_rng(1).standard_t(2, 1800)
    return stack(hidden(), layers.Dense(1), **linear_task(noise))


@healthy
def inputs_with_heavy_tails():
    x = np.random.default_rng(0).lognormal(0, 1.5, (1800, 4)).astype("float32")
    return stack(hidden(), layers.Dense(1), loss="mse", x=x, y=x.sum(axis=1))


@healthy
def warm_restarts():
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecayRestarts(0.2, 100, 1.0))
    return stack(hidden(), layers.Dense(1), optimizer=optimizer, **linear_task())


@healthy
def classes_in_sorted_order():
    order, optimizer = np.argsort(LABELS), keras.optimizers.SGD(0.3)
    return stack(hidden(), layers.Dense(10), optimizer=optimizer, x=X[order], y=LABELS[order])


@healthy
def one_batch_that_reaches_its_minimum():
    x, y = np.tile(X[:32, 20:23], (56, 1)), np.tile(LABELS[:32], 56)
    return stack(layers.Dense(1), loss="mse", optimizer=keras.optimizers.SGD(0.3, 0.8), x=x, y=y)


@healthy
def a_sigmoid_that_saturates_on_the_right_side():
    parts, optimizer = [hidden(), layers.Dense(1, "sigmoid")], keras.optimizers.Adam(0.03)
    return stack(*parts, loss="mae", optimizer=optimizer, x=ONE_HOT * 30, y=LABELS % 2)


@healthy
def a_faint_signal_between_two_layers():
    faint = [layers.Rescaling(1e-5), layers.Dense(4), layers.BatchNormalization(epsilon=1e-20)]
    return stack(*faint, layers.Dense(1), optimizer=keras.optimizers.SGD(1e-9), **linear_task())


@healthy
def a_residual_branch_that_is_off():
    x = keras.Input((64,))
    h = hidden()(x)
    return joined(x, layers.Dense(10)(h + always_off(32)(h)))


@healthy
def an_unused_branch():
    x = keras.Input((64,))
    h = hidden()(x)
    heads = [layers.Dense(10)(h), always_off(1)(h)]
    return joined(x, heads, [ON_LOGITS, "mse"], [LABELS, LABELS], loss_weights=[1.0, 0.0])


def assert_silent(verdict, capsys):
    assert verdict.status == "healthy", str(verdict)
    assert verdict.last_step > 200
    assert "[numerics]" not in capsys.readouterr().err


@pytest.mark.parametrize("build", HEALTHY)
def test_a_healthy_training_is_silent(build, tmp_path, capsys):
    run = fit(*build(), tmp_path, fit_options={"batch_size": 32, "epochs": 4})
    assert_silent(run.verdict, capsys)


def network(inputs, outputs):
    return keras.Sequential([keras.Input((inputs,)), hidden(), layers.Dense(outputs)])


def descend(model, optimizer, compute_loss):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(compute_loss())
    weights = model.trainable_variables
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))


def test_a_gan_is_silent(tmp_path, capsys):
    maker, critic = network(2, 2), network(2, 1)
    optimizers = [keras.optimizers.Adam(0.01, 0.5) for _ in range(2)]
    random, cost = np.random.default_rng(0), tf.nn.softplus
    with Monitor(tmp_path, [maker, critic], optimizers) as monitor:

        @monitor.function
        def train_step(real, noise):
            descend(critic, optimizers[0], lambda: cost(-critic(real)) + cost(critic(maker(noise))))
            descend(maker, optimizers[1], lambda: cost(-critic(maker(noise))))

        for real, noise in random.normal(size=(400, 2, 32, 2)).astype("float32"):
            train_step(real / 4 + 3 * np.sign(real), noise)
    assert_silent(only_run(tmp_path).verdict, capsys)


@pytest.mark.parametrize(("per_step", "at_the_goal"), [(0, 10), (1, 1)], ids=["sparse", "dense"])
def test_q_learning_is_silent(per_step, at_the_goal, tmp_path, capsys):
    """On a chain of eight places. The last is reached late, and the target network lags."""
    q, target, optimizer = network(8, 2), network(8, 2), keras.optimizers.Adam(0.01)
    random, places = np.random.default_rng(0), np.eye(8, dtype="float32")
    with Monitor(tmp_path, q, optimizer) as monitor:

        @monitor.function
        def train_step(state, action, reward, after):
            goal = reward + 0.9 * tf.reduce_max(target(after), 1)
            descend(q, optimizer, lambda: (tf.gather(q(state), action, batch_dims=1) - goal) ** 2)

        for step in range(450):
            state, action = (
                random.integers(0, 6 if step < 350 else 8, 32),
                random.integers(0, 2, 32),
            )
            after = np.clip(state + 2 * action - 1, 0, 7)
            reward = np.where(after == 7, at_the_goal, per_step).astype("float32")
            train_step(places[state], action, reward, places[after])
            if step % 100 == 99:
                target.set_weights(q.get_weights())
    assert_silent(only_run(tmp_path).verdict, capsys)
