"""What the first failure costs on JAX: python -m tests.benchmarks.jax_failure

Keras's MobileNetV3Small trains for a few steps under `on_failure="skip"`, and two batches hold a
NaN. Nearly all of the first failure's time goes to compiling, as does that of the first step.
"""

import itertools
import os
import tempfile
import time

import numpy as np

STEPS, BAD_STEPS, ROWS = 8, (2, 5), 8


def main():
    os.environ["KERAS_BACKEND"] = "jax"
    import keras

    import tb_nan_plugin

    keras.utils.set_random_seed(0)
    model = keras.applications.MobileNetV3Small((96, 96, 3), weights=None, classes=10)
    model.compile("adam", "sparse_categorical_crossentropy")
    random = np.random.default_rng(0)
    x = random.uniform(0, 255, (STEPS, ROWS, 96, 96, 3)).astype("float32")
    x[BAD_STEPS, 1, 0, 0, 0] = np.nan
    y, marks = random.integers(10, size=STEPS * ROWS), []

    class Clock(keras.callbacks.Callback):
        def on_train_batch_begin(self, batch, logs=None):
            marks.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as folder:
        callbacks = [Clock(), tb_nan_plugin.NumericsCallback(folder, on_failure="skip")]
        model.fit(np.concatenate(x), y, ROWS, shuffle=False, verbose=0, callbacks=callbacks)
        (run,) = tb_nan_plugin.load(folder).values()
        assert (run.verdict.failure.step, run.verdict.failure.rows) == (2, [1])
    seconds = [end - start for start, end in itertools.pairwise(marks)]
    # A step is read when the next one has begun.
    first, second = (sum(seconds[step : step + 2]) for step in BAD_STEPS)
    print(f"First step: {seconds[0]:.1f} s")
    print(f"First failure: {first:.1f} s, or {first / seconds[0]:.2f} times that")
    print(f"Second failure: {second:.1f} s")


if __name__ == "__main__":
    main()
