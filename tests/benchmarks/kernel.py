"""The statistics kernel against one reduce_sum: python -m tests.benchmarks.kernel"""

import time

import numpy as np
import tensorflow as tf

from tb_nan_plugin.recording.tensorflow import measure as kernel
from tb_nan_plugin.recording.tensorflow.measure.subjects import subject

SIZE, ROUNDS = 16 * 2**20, 100


def seconds(function, values):
    began = time.perf_counter()
    function(values).numpy()
    return time.perf_counter() - began


def main():
    healthy = tf.random.stateless_normal([SIZE], [0, 0])
    failed = tf.tensor_scatter_nd_update(healthy, [[0]], [np.nan])
    print("| 16M float32 values | healthy | with one NaN |\n| --- | --- | --- |")
    for xla in (False, True):
        ours = tf.function(lambda x: kernel.measure([subject(x, "extremes", -1)]), jit_compile=xla)
        turns = [(tf.function(tf.reduce_sum, jit_compile=xla), healthy), (ours, healthy)]
        turns.append((ours, failed))
        times = np.array([[seconds(*turn) for turn in turns] for _ in range(ROUNDS + 1)])
        plain, *others = times[1:].sum(axis=0)
        ratios = " | ".join(f"{other / plain:.1f}" for other in others)
        print(f"| {'XLA' if xla else 'tf.function'} | {ratios} |")


if __name__ == "__main__":
    main()
