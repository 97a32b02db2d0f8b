"""The ways of training a workload that the overhead benchmark compares.

Each takes a compiled model and a folder, runs in its own thread, and returns callbacks for `fit`.
"""

import numpy as np
import tensorflow as tf

from tb_nan_plugin import NumericsCallback


def plain(model, folder):
    return []


def full(model, folder):
    return [NumericsCallback(folder, detail="full")]


def sampled(model, folder):
    return [NumericsCallback(folder, detail="sampled")]


def light(model, folder):
    return [NumericsCallback(folder, detail="light")]


def no_replay(model, folder):
    return [NumericsCallback(folder, replay=False)]


def skip(model, folder):
    return [NumericsCallback(folder, on_failure="skip")]


def scalar_counts(model, folder):
    """What one writes by hand: NaN and Inf counts of activations, gradients and weights."""
    writer, outputs = tf.summary.create_file_writer(folder), []

    def collecting(call):
        def wrapper(*args, **kwargs):
            outputs.append(call(*args, **kwargs))
            return outputs[-1]

        return wrapper

    for layer in model._flatten_layers(include_self=False):
        layer.call = collecting(layer.call)

    def train_step(data):
        outputs.clear()
        with tf.GradientTape() as tape:
            loss = model.compute_loss(*data, model(data[0], training=True))
        weights = model.trainable_weights
        gradients, grad_outputs = tape.gradient(loss, [weights, outputs])
        model.optimizer.apply(gradients, weights)
        with writer.as_default(tf.cast(model.optimizer.iterations, tf.int64)):
            for number, tensor in enumerate([loss, *outputs, *grad_outputs, *gradients, *weights]):
                tensor = tensor.values if isinstance(tensor, tf.IndexedSlices) else tensor
                tf.summary.scalar(f"nan/{number}", tf.math.count_nonzero(tf.math.is_nan(tensor)))
                tf.summary.scalar(f"inf/{number}", tf.math.count_nonzero(tf.math.is_inf(tensor)))
        return {"loss": loss}

    model.train_step = train_step
    return []


def check_numerics(model, folder):
    tf.debugging.enable_check_numerics()  # for this thread alone
    return []


def debugger_v2(model, folder):
    tf.debugging.experimental.enable_dump_debug_info(folder, "FULL_HEALTH")
    return []


CONTENDERS = {
    "plain": plain,
    "plain again": plain,
    "full": full,
    "sampled": sampled,
    "light": light,
    "no replay": no_replay,
    "skip": skip,
    "scalar counts": scalar_counts,
    "check_numerics": check_numerics,
    "Debugger V2": debugger_v2,
}


def batches(x, y):
    """A fresh copy of the batch for each step, as a real input pipeline gives."""
    x, y = tf.constant(x), tf.constant(y)
    orders = tf.data.Dataset.from_tensors(np.arange(len(x))).repeat()
    return orders.map(lambda rows: (tf.gather(x, rows), tf.gather(y, rows)))
