"""Measures one contender alone in its process: its first step, and its memory."""

import resource
import tempfile
import time

import keras

from tests.benchmarks import workloads
from tests.benchmarks.contenders import CONTENDERS, batches


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def first_step_and_memory(workload, xla, name, steps):
    """The first step counts from the call of `fit`. Peaks are taken at each tenth of the run."""
    model, x, y = getattr(workloads, workload)(xla)
    data, result = batches(x, y), {"peaks": []}

    def on_batch(batch, logs):
        if batch == 1:
            result["first"] = time.perf_counter() - began
        if batch and batch % (steps // 10) == 0:
            result["peaks"].append(peak_bytes())

    with tempfile.TemporaryDirectory() as folder:
        clock = keras.callbacks.LambdaCallback(on_train_batch_begin=on_batch)
        callbacks = [clock, *CONTENDERS[name](model, folder)]
        began = time.perf_counter()
        model.fit(data, steps_per_epoch=steps + 1, verbose=0, shuffle=False, callbacks=callbacks)
    return result
