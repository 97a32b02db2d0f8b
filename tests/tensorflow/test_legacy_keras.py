"""Models of the tf_keras package."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from tf_keras import layers

from tb_nan_plugin import Monitor
from tests.tensorflow.training import (
    assert_same,
    batches,
    data,
    finish,
    fit,
    fit_plainly,
    only_run,
    start_script,
    step_of,
    where,
)

optimizers = tf_keras.optimizers
SETUPS = {
    "adam": lambda: {"optimizer": optimizers.Adam(clipnorm=0.1)},
    "legacy adam": lambda: {"optimizer": optimizers.legacy.Adam(clipnorm=0.1)},
    "loss scaling": lambda: {
        "optimizer": tf_keras.mixed_precision.LossScaleOptimizer(optimizers.Adam(clipnorm=0.1))
    },
    "xla": lambda: {"optimizer": optimizers.SGD(clipnorm=0.1), "jit_compile": True},
    "eager": lambda: {"optimizer": optimizers.SGD(clipnorm=0.1), "run_eagerly": True},
    "many steps": lambda: {"optimizer": optimizers.SGD(clipnorm=0.1), "steps_per_execution": 3},
}


def build(setup="adam"):
    tf_keras.utils.set_random_seed(0)
    model = tf_keras.Sequential(
        [
            layers.Dense(5, "tanh", name="hidden", input_shape=(4,)),
            layers.Dropout(0.2 * (setup != "xla")),  # XLA ignores its seed
            layers.BatchNormalization(),
            layers.Dense(1, name="head"),
        ]
    )
    model.compile(loss="mse", metrics=["mae"], **SETUPS[setup]())
    return model


@pytest.mark.parametrize("setup", SETUPS)
def test_training_is_bit_identical_and_clipping_is_seen(tmp_path, no_grappler, setup):
    fit_plainly(plain := build(setup), *data())
    run = fit(model := build(setup), *data(), tmp_path)
    assert_same(model.get_weights(), plain.get_weights())
    assert run.verdict.status == "healthy"
    assert (run.series("gradients/head/kernel", "gradient").norm > 0.11).all()
    assert run.series("gradients/head/kernel", "clip").norm == pytest.approx([0.1] * 6, 1e-5)


@pytest.mark.parametrize("setup", SETUPS)
def test_a_failure_is_found_and_undone(tmp_path, setup):
    run = fit(model := build(setup), *data(bad=(4, 5)), tmp_path, on_failure="stop")
    assert where(run) == (4, "input", None, "bad_input", [5]), str(run.verdict)
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
    assert (run.verdict.last_step, int(model.optimizer.iterations)) == (4, 4)


def test_a_custom_loop_names_the_layer_and_the_op(tmp_path):
    model = tf_keras.Sequential([layers.Dense(1), layers.Lambda(lambda x: tf.exp(x), name="exp")])
    optimizer, (x, y) = optimizers.SGD(1e-4), data()
    model.build((None, 4))
    x[27] = 1000 * np.sign(model.get_weights()[0][:, 0])
    with Monitor(tmp_path, model, optimizer) as monitor:
        train = monitor.function(step_of(model, optimizer))
        for batch in batches(x, y):
            train(*batch)
    assert where(only_run(tmp_path)) == (3, "activation", "exp", "exp_overflow", [3])


def test_it_works_where_tf_keras_stands_in_for_keras(tmp_path):
    script = """
        import numpy as np
        import tensorflow as tf
        import tb_nan_plugin

        model = tf.keras.Sequential([tf.keras.layers.Dense(1)])
        model.compile("adam", "mse")
        x = np.array([[1.0], [2.0], [np.nan]])
        model.fit(x, x, 1, shuffle=False, callbacks=[tb_nan_plugin.NumericsCallback("logs")])
    """
    output = finish(start_script(script, tmp_path, TF_USE_LEGACY_KERAS="1"))
    assert "FAILED at step 2" in output
    assert where(only_run(tmp_path / "logs")) == (2, "input", None, "bad_input", [0])
