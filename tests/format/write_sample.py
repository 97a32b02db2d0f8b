"""Writes the sample logs that are not there yet: python -m tests.format.write_sample

Run it from the root of the checkout, when the version changes or a kind of record is added. Older
samples stay as they are: they stand for the logs that people have.
"""

import multiprocessing
import os
import time
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import torch

import tb_nan_plugin
from tb_nan_plugin import summary, summary_v1
from tb_nan_plugin.format.schema import FORMAT_VERSION
from tb_nan_plugin.torch import Monitor


def log_of_softmax(y, logits):
    return -tf.reduce_sum(y * tf.math.log(tf.nn.softmax(logits)), axis=-1)


def with_the_callback(folder):
    """The logits are the inputs. Their gap is 1, but 200 in row 2 of step 70."""
    x = np.tile(np.float32([1, 0]), (72, 4, 1))
    y = x.copy()
    x[70, 2, 0] = 200
    head = keras.layers.Dense(2, kernel_initializer="identity", name="head")
    model = keras.Sequential([keras.Input((2,)), head])
    model.compile(keras.optimizers.SGD(1e-6, global_clipnorm=0.5), log_of_softmax)
    data = tf.data.Dataset.from_tensor_slices((x, y))
    model.fit(data, shuffle=False, verbose=0, callbacks=[tb_nan_plugin.NumericsCallback(folder)])


def with_slow_steps(folder):
    """The input is the step's number. A flush every few seconds makes short blocks, and a page."""
    with tb_nan_plugin.Monitor(folder) as monitor:
        double = monitor.function(lambda x: 2 * x)
        for step in range(350):
            double(tf.constant([step], tf.float32))
            time.sleep(0.1)


def with_summary_calls(folder):
    """The loss is (w - 2)^2, under SGD at 0.1 with gradients clipped to 3."""
    writer, w = tf.summary.create_file_writer(folder), tf.Variable(0.0, name="w")
    with writer.as_default():
        for step in range(5):
            gradient = 2 * (w - 2)
            clipped = tf.clip_by_value(gradient, -3, 3)
            summary.tensor("loss", (w - 2) ** 2, step, phase="loss")
            summary.logits("logits", [[0, -np.inf, 7]], step)
            summary.probabilities("output", [[0.0, 1.0], [0.0, 0.0]], step)
            summary.gradients("gradients", [gradient], [clipped], step, variables=[w])
            w.assign_sub(0.1 * clipped)
    writer.close()


def with_a_session(folder):
    v1 = tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session, v1.summary.FileWriter(folder) as writer:
        x = v1.placeholder(tf.float32)
        summary_v1.tensor("x", x)
        merged = v1.summary.merge_all()
        for step, value in enumerate([[3, -4], [6, 8], [np.inf, 1]]):
            writer.add_summary(session.run(merged, {x: value}), step)


def with_attempts(folder):
    """Example 6 is NaN in column 1. The rerun skips it, and its validation target 1 is NaN."""
    x, y = np.ones((12, 2), "float32"), np.ones((12, 1), "float32")
    held_out = x[:4].copy(), np.float32([[1], [np.nan], [1], [1]])
    x[6, 1] = np.nan
    for on_failure in ("stop", "skip"):
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
        model.compile("sgd", "mse")
        callbacks = [tb_nan_plugin.NumericsCallback(folder, on_failure=on_failure)]
        validation = held_out if on_failure == "skip" else None
        model.fit(x, y, 4, 2, 0, callbacks, validation_data=validation, shuffle=False)
    model.predict(held_out[0], verbose=0, callbacks=callbacks)


def with_a_packed_call(folder):
    """Tensor `n` is the single value `n`, and the last is infinite."""
    with tf.summary.create_file_writer(folder).as_default():
        values = [*map(float, range(19)), np.inf]
        summary.tensor("many", {f"t{n:02}": tf.constant(v) for n, v in enumerate(values)}, 0)
        tf.summary.flush()


def with_a_spike_and_trials(folder):
    """Example 281 has a huge target, in step 70. Example 302 is all 0, in step 75."""
    torch.manual_seed(0)
    x, y = torch.randn(320, 3), torch.rand(320)
    y[281], x[302] = 1e4, 0
    model = torch.nn.Sequential(torch.nn.Linear(3, 4, bias=False), torch.nn.Tanh())
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    with Monitor(folder, model, optimizer, on_failure="skip", on_spike="skip", detail="sampled"):
        for x_batch, y_batch in torch.utils.data.DataLoader(list(zip(x, y, strict=True)), 4):
            optimizer.zero_grad()
            output = model(x_batch)
            length = output.square().sum(1).sqrt()
            (output[:, 0] / length - y_batch).square().mean().backward()
            optimizer.step()


def killed_after_a_nan_loss(folder):
    model = torch.nn.Linear(1, 1)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)
    Monitor(folder, model, optimizer)
    for value in (1.0, 2.0, np.nan):
        optimizer.zero_grad()
        loss = torch.nn.functional.mse_loss(model(torch.tensor([[value]])), torch.ones(1, 1))
        if loss.isnan():
            os._exit(0)
        loss.backward()
        optimizer.step()


def with_a_kill(folder):
    """The process ends between the NaN loss of step 2 and its backward pass."""
    spawn = multiprocessing.get_context("spawn")
    (process := spawn.Process(target=killed_after_a_nan_loss, args=[folder])).start()
    process.join()


def with_batches_of_one(folder):
    """The input is the step's number, and NaN in step 10. An evaluation alone comes first."""
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(1e-4), "mse")
    x, y = np.arange(12, dtype="float32")[:, None], np.ones((12, 1), "float32")
    x[10] = np.nan
    model.evaluate(x, y, 4, 0, callbacks=[tb_nan_plugin.NumericsCallback(f"{folder}/evaluate")])
    callback = tb_nan_plugin.NumericsCallback(f"{folder}/fit", on_failure="skip")
    model.fit(x, y, 1, 1, 0, [callback], shuffle=False)


SAMPLES = {
    "": {
        "callback": with_the_callback,
        "slow": with_slow_steps,
        "calls": with_summary_calls,
        "session": with_a_session,
    },
    "_extended": {"attempts": with_attempts, "packed": with_a_packed_call},
    "_tried": {"spike": with_a_spike_and_trials, "killed": with_a_kill},
    "_pooled": {"single": with_batches_of_one},
}


def main():
    for suffix, writers in SAMPLES.items():
        root = Path(__file__).with_name(f"version_{FORMAT_VERSION}{suffix}")
        if root.exists():
            continue
        for name, write in writers.items():
            write(str(root / name))
        # The rest of a name tells of the machine.
        for number, path in enumerate(sorted(root.rglob("*tfevents*"))):
            path.rename(path.with_name(f"events.out.tfevents.{number}.sample"))


if __name__ == "__main__":
    main()
