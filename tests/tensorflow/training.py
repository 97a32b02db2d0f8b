"""Small models, data and loops for the recording tests."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from tb_nan_plugin import NumericsCallback, load

BATCH = 8
ROOT = Path(__file__).parents[2]


def data(steps=6, bad=None, value=np.nan):
    """Four features and one target. `bad` is the (step, row) whose first feature is `value`."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(steps * BATCH, 4)).astype("float32")
    y = x.sum(axis=1, keepdims=True)
    if bad:
        x[bad[0] * BATCH + bad[1], 0] = value
    return x, y


def batches(*arrays):
    return zip(*(np.split(a, len(a) // BATCH) for a in arrays), strict=True)


def regressor(*middle, optimizer=None, loss="mse", **options):
    hidden, head = layers.Dense(5, "tanh", name="hidden"), layers.Dense(1, name="head")
    model = keras.Sequential([keras.Input((4,)), hidden, *middle, head], name="net")
    model.compile(
        optimizer or keras.optimizers.Adam(0.01), loss, **{"jit_compile": False} | options
    )
    return model


def only_run(log_dir):
    (run,) = load(log_dir).values()
    return run


def fit(model, x, y, log_dir, *others, fit_options=None, **options):
    callbacks = [NumericsCallback(log_dir, **options), *others]
    settings = {"batch_size": BATCH, "shuffle": False, "verbose": 0} | (fit_options or {})
    model.fit(x, y, callbacks=callbacks, **settings)
    return load(log_dir)["numerics"]


def fit_plainly(model, x, y, *callbacks):
    return model.fit(x, y, BATCH, shuffle=False, verbose=0, callbacks=list(callbacks))


def step_of(model, optimizer=None):
    """A custom loop's step, not yet a tf.function."""
    optimizer = optimizer or model.optimizer

    def train_step(x, y):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(model(x, training=True) - y))
        gradients = tape.gradient(loss, model.trainable_variables)
        optimizer.apply_gradients(zip(gradients, model.trainable_variables, strict=True))
        return loss

    return train_step


def state(model):
    """Weights, seeds, metrics and optimizer."""
    found = [*model.variables, *model.metrics_variables, *model.optimizer.variables]
    return [np.array(variable.numpy()) for variable in found]


def assert_same(actual, expected, xla=False):
    """In the XLA of TensorFlow 2.16, any branch around an update changes its last bit."""
    for one, other in zip(actual, expected, strict=True):
        if xla and tf.__version__.startswith("2.16."):
            np.testing.assert_allclose(one, other, rtol=1e-6, atol=1e-7)
        else:
            np.testing.assert_array_equal(one, other)


def norm(arrays):
    return np.sqrt(sum(np.sum(np.square(a, dtype="float64")) for a in arrays))


def where(run):
    failure = run.verdict.failure
    return failure and (failure.step, failure.phase, failure.layer, failure.cause, failure.rows)


def names(run, phase):
    return [name for name, own, replica in run.tensors if own == phase and replica == 0]


def start_script(source, folder, *arguments, **env):
    """Starts Python on `source`, which can import from `tests`."""
    path = Path(folder, f"script_{len(list(Path(folder).glob('script_*')))}.py")
    path.write_text(textwrap.dedent(source))
    return subprocess.Popen(
        [sys.executable, path, *map(str, arguments)],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT), **env},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process):
    """Its output. Only a process that hangs is waited for this long."""
    try:
        return process.communicate(timeout=300)[0]
    finally:
        process.kill()
