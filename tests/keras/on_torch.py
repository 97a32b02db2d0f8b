"""What only the callback on the torch backend has to get right. test_backends.py runs this."""

import functools
import os

import keras
import numpy as np
import pytest
import torch
from keras import layers, ops, optimizers

from tb_nan_plugin.recording.keras.backends.torch import compiled, state, updates
from tests.keras.models import (
    BATCH,
    assert_same_state,
    data,
    fit,
    linear,
    only_run,
    regressor,
    without_batch,
)


@pytest.fixture
def graphs(monkeypatch):
    """Has Dynamo trace as it always does, and note each run of a graph in place of Inductor's."""
    runs = []

    def backend(graph, _):
        return lambda *inputs: runs.append(len(graph.graph.nodes)) or graph(*inputs)

    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", functools.partial(torch.compile, backend=backend))
    return runs


def test_a_compiled_step_stays_compiled_and_a_bad_batch_is_skipped(tmp_path, graphs):
    model, twin = (linear(optimizers.SGD(momentum=0.9), jit_compile=True) for _ in range(2))
    x, y = data(bad=21)
    with pytest.warns(RuntimeWarning, match="nothing inside a step can be seen"):
        history = fit(model, x, y, tmp_path, on_failure="skip")
    watched = graphs.copy()
    graphs.clear()
    torch.compiler.reset()
    assert history["loss"] == pytest.approx(fit(twin, *without_batch(2, x, y))["loss"])
    assert graphs and len(watched) / 6 == pytest.approx(len(graphs) / 5, rel=0.02)
    assert set(watched) == set(graphs)
    assert_same_state(model, twin)
    run = only_run(tmp_path)
    failure = run.verdict.failure
    assert (failure.step, failure.cause, failure.examples) == (2, "bad_input", [21])
    first = np.mean(np.square(linear().predict(x[:BATCH], verbose=0) - y[:BATCH]))
    assert run.series("loss").max[0] == pytest.approx(first, rel=1e-5)


class Carrying(layers.Layer):
    """Keeps a running mean in a plain attribute."""

    def build(self, shape):
        self.mean = ops.zeros(shape[1:])

    def call(self, x):
        self.mean = 0.5 * (self.mean + ops.stop_gradient(ops.mean(x, axis=0)))
        return x - self.mean

    def compute_output_shape(self, shape):
        return shape


STATEFUL = {
    "lstm": lambda: [layers.Reshape((2, 2)), layers.LSTM(3, stateful=True)],
    "attribute": lambda: [Carrying()],
}


@pytest.mark.parametrize("kind", STATEFUL)
def test_a_state_that_is_carried_between_batches_survives_a_skipped_one(tmp_path, kind):
    if kind == "lstm" and keras.version().startswith("3.3."):
        pytest.skip("this Keras cannot train a stateful RNN on torch")

    def build():
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.Input((4,), BATCH), *STATEFUL[kind](), layers.Dense(1)])
        model.compile("sgd", "mse")
        return model

    model, twin, (x, y) = build(), build(), data(bad=21)
    fit(model, x, y, tmp_path, on_failure="skip")
    fit(twin, *without_batch(2, x, y))
    assert_same_state(model, twin)
    assert only_run(tmp_path).verdict.failure.examples == [21]


def test_a_schedule_of_the_user_s_is_asked_as_often_as_without_us(tmp_path):
    def build():
        rates = iter(0.1 / np.arange(1, 99))
        return linear(optimizers.SGD(lambda: float(next(rates))), "mae"), rates

    (model, rates), (twin, twin_rates), (x, y) = build(), build(), data()
    y[21] = np.inf
    fit(model, x, y, tmp_path)
    fit(twin, x, y)
    assert next(rates) == next(twin_rates)
    assert_same_state(model, twin)
    recorded = only_run(tmp_path).series("gradients:learning_rate").max
    assert recorded == pytest.approx(0.1 / np.arange(1, 7))


@pytest.mark.parametrize(
    ("owner", "name"),
    [(state, "Copies"), (updates.Updates, "heard"), (updates.Updates, "_prepare")],
)
def test_a_fault_of_ours_is_reported_and_changes_no_weight(
    tmp_path, monkeypatch, lenient, owner, name
):
    monkeypatch.setattr(owner, name, lambda *_, **__: 1 / 0)
    with pytest.warns(RuntimeWarning, match="a fault in tb_nan_plugin"):
        fit(model := regressor(), *data(3), tmp_path, on_failure="skip")
    fit(twin := regressor(), *data(3))
    assert_same_state(model, twin)


def test_a_compiled_last_batch_of_one_is_kept_out_of_the_log(tmp_path, graphs):
    x = np.random.default_rng(0).normal(size=(BATCH + 1, 4)).astype("float32")
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(4)])
    model.compile("sgd", "mse", jit_compile=True)
    with pytest.warns(RuntimeWarning, match="nothing inside a step can be seen"):
        fit(model, x, x, tmp_path)
    for name in ("x", "y"):
        np.testing.assert_equal(only_run(tmp_path).series(name).max, [x[:BATCH].max(), np.nan])


def test_a_fault_around_a_compiled_step_is_reported(tmp_path, monkeypatch, lenient):
    monkeypatch.setattr(torch, "compile", lambda step: step)
    monkeypatch.setattr(compiled.StepRows, "read", lambda _: 1 / 0)
    with pytest.warns(RuntimeWarning, match="a fault in tb_nan_plugin"):
        fit(model := linear(jit_compile=True), *data(3), tmp_path)
    assert int(model.optimizer.iterations.numpy()) == 3


def test_a_child_that_is_forked_during_a_step_copies_no_variable(tmp_path, monkeypatch):
    statuses, spare = [], keras.Variable(0.0)

    class Forking(layers.Layer):
        def call(self, x):
            if (child := os.fork()) == 0:
                state.Copies = lambda *_: os._exit(1)
                spare.assign(1.0)
                os._exit(0)
            statuses.append(os.waitpid(child, 0)[1])
            return x

        def compute_output_shape(self, shape):
            return shape

    model = keras.Sequential([keras.Input((4,)), Forking(), layers.Dense(1)])
    model.compile("sgd", "mse")
    fit(model, *data(2), tmp_path, on_failure="skip")
    assert len(statuses) >= 2 and not any(statuses)
