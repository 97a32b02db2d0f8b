"""A failing step costs that step and nothing else, every time."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tb_nan_plugin import Monitor, NumericsCallback, NumericsError
from tests.scenarios.kit import check, data, finite, regressor, same, state


def test_a_target_network_is_synced_from_python(tmp_path):
    online, target = regressor(), regressor()
    x, y = data(8)
    with Monitor(tmp_path, [online, target], online.optimizer, on_failure="raise") as monitor:

        @monitor.function
        def learn(x, reward):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((reward + 0.9 * target(x) - online(x, training=True)) ** 2)
            weights = online.trainable_weights
            online.optimizer.apply(tape.gradient(loss, weights), weights)

        for step in range(150):
            if step % 50 == 49:
                before = state(online, target, online.optimizer)
                with pytest.raises(NumericsError) as caught:
                    learn(x, np.where(np.arange(8)[:, None] == 3, np.float32("nan"), y))
                assert same(before, state(online, target, online.optimizer))
                assert caught.value.verdict.failure.rows == [3]
            else:
                learn(x, y)
            pairs = zip(target.get_weights(), online.get_weights(), strict=True)
            target.set_weights([0.9 * old + 0.1 * new for old, new in pairs])
    assert int(online.optimizer.iterations.numpy()) == 147


def test_gradients_differ_in_the_last_bit_as_on_a_gpu(tmp_path):
    model, noise = regressor(), np.random.default_rng(0)
    x, y = data(32)

    def wobble(gradient):
        def nudge(array):
            return array * (1 + noise.integers(-1, 2, array.shape) * 2.0**-23).astype("float32")

        nudged = tf.numpy_function(nudge, [gradient], tf.float32, stateful=False)
        return tf.ensure_shape(nudged, gradient.shape)

    with Monitor(tmp_path, model, model.optimizer, on_failure="raise") as monitor:

        @monitor.function
        def step(x, y):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean((model(x, training=True) - y) ** 2)
            gradients = tape.gradient(loss, model.trainable_weights)
            model.optimizer.apply([wobble(g) for g in gradients], model.trainable_weights)

        bad = x.copy()
        bad[5, 3] = np.nan
        for _ in range(2):
            for _ in range(100):
                step(x, y)
            before = state(model, model.optimizer)
            with pytest.raises(NumericsError) as caught:
                step(bad, y)
            assert same(before, state(model, model.optimizer))
            assert caught.value.verdict.failure.rows == [5]


def test_a_batch_of_imagenet_size_is_no_reason_to_save_nan(tmp_path):
    x = np.ones((256, 224, 224, 3), "float32")
    bad = x.copy()
    bad[7, 0, 0, 0] = np.nan
    pooled = keras.layers.GlobalAveragePooling2D()
    model = keras.Sequential([keras.Input(x.shape[1:]), pooled, keras.layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=False)
    saver = keras.callbacks.ModelCheckpoint(tmp_path / "w.weights.h5", save_weights_only=True)
    batches = ((batch, np.ones(256, "float32")) for batch in (x, x, bad, x))
    model.fit(batches, verbose=0, callbacks=[saver, NumericsCallback(tmp_path, on_failure="stop")])
    model.load_weights(tmp_path / "w.weights.h5")
    assert finite(model)
    assert check(tmp_path)[1]["failure"]["rows"] == [7]


@pytest.mark.parametrize("jit_compile", [False, True])
def test_fit_skips_bad_batches_as_if_they_were_not_there(tmp_path, jit_compile):
    x, y = data(320)
    x[[70, 200], 1] = np.nan
    clean = ~np.isin(np.arange(320) // 16, [4, 12])
    options = {"batch_size": 16, "shuffle": False, "verbose": 0}
    wanted = regressor("sgd", jit_compile)
    loss = wanted.fit(x[clean], y[clean], **options).history["loss"]
    model, callback = regressor("sgd", jit_compile), NumericsCallback(tmp_path, on_failure="skip")
    history = model.fit(x, y, callbacks=[callback], **options).history
    assert history["loss"] == pytest.approx(loss, rel=1e-3)
    for got, expected in zip(model.get_weights(), wanted.get_weights(), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4)
    assert [failure["step"] for failure in check(tmp_path)[1]["failures"]] == [4, 12]
    assert [check(tmp_path, *flags)[0] for flags in ([], ["--fail-on", "unrecovered"])] == [1, 0]


def test_an_eager_loop_calls_numpy_inside_its_tape(tmp_path):
    model = regressor()
    x, y = data(8)
    with Monitor(tmp_path, model, model.optimizer, on_failure="skip") as monitor:
        for step in range(6):
            reward = y * (np.nan if step == 3 else 1)
            with monitor.step(x=x, reward=reward):
                with tf.GradientTape() as tape:
                    value = model(x, training=True)
                    loss = tf.reduce_mean((value - reward) ** 2) / (1 + abs(value.numpy()).max())
                weights = model.trainable_weights
                model.optimizer.apply(tape.gradient(loss, weights), weights)
    failure = check(tmp_path)[1]["failure"]
    assert (failure["step"], failure["tensor"]) == (3, "reward")
    assert finite(model) and int(model.optimizer.iterations.numpy()) == 5
