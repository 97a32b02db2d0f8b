import json
import socket

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from tb_nan_plugin import Monitor, NumericsCallback
from tests.tensorflow.training import (
    BATCH,
    assert_same,
    data,
    finish,
    fit,
    fit_plainly,
    only_run,
    regressor,
    start_script,
    step_of,
    where,
)


def build(strategy, **options):
    keras.utils.set_random_seed(0)
    with strategy.scope():
        return regressor(optimizer=keras.optimizers.Adam(clipnorm=1.0), **options)


def test_mirrored_training_is_bit_identical(tmp_path, mirrored, no_grappler):
    plain, model = build(mirrored), build(mirrored)
    fit_plainly(plain, *data())
    run = fit(model, *data(), tmp_path)
    assert_same(model.get_weights(), plain.get_weights())
    assert run.verdict.status == "healthy"
    assert [run.series("y", replica=r).size.tolist() for r in (0, 1)] == [[BATCH // 2] * 6] * 2


def test_under_warn_a_mirrored_step_is_taken_again_with_its_dropout(
    tmp_path, mirrored, no_grappler
):
    """An infinite target leaves the weights finite under this loss."""
    weights, (x, y), k = [], data(), tf_keras
    y[3 * BATCH] = np.inf
    for callbacks in ([], [NumericsCallback(tmp_path)]):
        k.utils.set_random_seed(0)
        with mirrored.scope():
            model = k.Sequential([k.Input((4,)), k.layers.Dropout(0.2), k.layers.Dense(1)])
            model.compile("adam", "mae")
        fit_plainly(model, x, y, *callbacks)
        weights.append(model.get_weights())
    assert_same(*weights)


@pytest.mark.parametrize("detail", ["full", "light"])
def test_a_nan_on_replica_1_alone_is_found_there_and_undone(tmp_path, mirrored, detail):
    model = build(mirrored)
    run = fit(model, *data(bad=(3, 6)), tmp_path, on_failure="stop", detail=detail)
    assert where(run) == (3, "input", None, "bad_input", [6])
    assert run.verdict.failure.replica == 1
    copies = [copy for weight in model.weights for copy in weight.value.values]
    assert all(np.isfinite(copy).all() for copy in copies)


def test_a_custom_loop_names_the_replica(tmp_path, mirrored):
    model = build(mirrored)
    with mirrored.scope():
        model.optimizer.build(model.trainable_weights)
    dataset = tf.data.Dataset.from_tensor_slices(data(bad=(2, 5))).batch(BATCH)
    with Monitor(tmp_path, model, model.optimizer) as monitor:
        train = monitor.function(lambda x, y: mirrored.run(step_of(model), (x, y)))
        for x, y in mirrored.experimental_distribute_dataset(dataset):
            train(x, y)
        with pytest.raises(RuntimeError, match="the other way round"):
            mirrored.run(monitor.function(step_of(model)), (x, y))
    failure = only_run(tmp_path).verdict.failure
    assert (failure.step, failure.replica, failure.rows) == (2, 1, [5])


WORKER = """
    import sys
    import tensorflow as tf

    strategy = tf.distribute.MultiWorkerMirroredStrategy()

    from tb_nan_plugin import Monitor
    from tests.tensorflow.training import *

    worker = int(sys.argv[1])

    def train(name, loss, x, y, **options):
        with strategy.scope():
            model = regressor(loss=loss)
        own = lambda _: tf.data.Dataset.from_tensor_slices((x, y)).batch(BATCH)
        weights = model.trainable_weights

        def step(x, y):
            with tf.GradientTape() as tape:
                value = tf.reduce_mean(keras.losses.get(loss)(y, model(x)))
            model.optimizer.apply(tape.gradient(value, weights), weights)

        with Monitor(name, model, model.optimizer, **options) as monitor:
            train = monitor.function(lambda x, y: strategy.run(step, (x, y)))
            for number, batch in enumerate(strategy.distribute_datasets_from_function(own)):
                train(*batch)
                if monitor.should_stop:
                    break
        updates = model.optimizer.iterations.numpy()
        print("ended at", number, "with", updates, "updates, norm", norm(model.get_weights()))

    def target(steps, step, value):
        x, y = data(steps)
        if worker == 1:
            y[step * BATCH + 2] = value
        return x, y

    train("bad_input", "mse", *data(bad=(3, 2) if worker == 1 else None), on_failure="stop")
    train("bad_target", "mae", *target(6, 3, np.inf), on_failure="stop")  # with finite gradients
    train("spike", "mae", *target(42, 40, 1e4), on_spike="skip", detail="sampled")
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_two_workers_give_one_verdict_and_stop_or_skip_together(tmp_path):
    cluster = {"worker": [f"127.0.0.1:{free_port()}" for _ in range(2)]}
    processes = [
        start_script(
            WORKER,
            tmp_path,
            index,
            TF_CONFIG=json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}),
            no_proxy="127.0.0.1",
        )
        for index in range(2)
    ]
    try:
        outputs = [finish(process) for process in processes]
    finally:
        processes[1].kill()
    endings = [[line for line in out.splitlines() if "ended at" in line] for out in outputs]
    assert endings[0] == endings[1] and "nan" not in "".join(endings[0]), "\n".join(outputs)
    assert [line.partition(" updates")[0] for line in endings[0]] == [
        *["ended at 3 with 3"] * 2,
        "ended at 41 with 41",
    ]
    for cause in ("bad_input", "bad_target"):
        verdict = only_run(tmp_path / cause).verdict
        failure = verdict.failure
        assert (failure.step, failure.worker, failure.replica) == (3, 1, 1), str(verdict)
        assert (failure.cause, failure.rows, failure.restart) == (cause, [2], 0)
    (spike,) = only_run(tmp_path / "spike").verdict.spikes
    assert (spike.step, spike.skipped, spike.rows) == (40, True, [2])
