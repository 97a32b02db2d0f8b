"""A fault of ours, at any entry from the user's code, is reported and changes no weight."""

import os

import keras
import numpy as np
import pytest
import tensorflow as tf

from tb_nan_plugin import Monitor, summary
from tb_nan_plugin.recording.keras import callback
from tb_nan_plugin.recording.recorder import Recorder
from tb_nan_plugin.recording.summaries import host, writers
from tb_nan_plugin.recording.tensorflow import summaries
from tb_nan_plugin.recording.tensorflow.guard.guard import Guard
from tb_nan_plugin.recording.tensorflow.session import Session
from tb_nan_plugin.recording.tensorflow.step import tracer
from tb_nan_plugin.recording.tensorflow.tracing import hooks, layers, tapes
from tb_nan_plugin.recording.tensorflow.tracing.trace import active
from tests.tensorflow.training import data, fit, fit_plainly, regressor, step_of

FAULT = "a fault in tb_nan_plugin"
ENTRIES = [
    (False, callback, "position_in"),
    (False, tracer, "Plan"),
    (False, hooks, "GradientCall"),
    (False, Guard, "before_step"),
    (False, Guard, "after_step"),
    (False, Recorder, "end_epoch"),
    (True, Session, "sample"),
    (True, layers.LayerHooks, "call"),
    (True, tapes.TapeHooks, "gradient"),
    (True, hooks.Hooks, "after"),
    (True, Recorder, "after_update"),
]


def build(eager):
    keras.utils.set_random_seed(0)
    return regressor(optimizer="sgd", run_eagerly=eager)


def broken(*_, **__):
    raise ZeroDivisionError


@pytest.fixture(scope="module")
def plain_weights():
    fit_plainly(twin := build(eager=True), *data(2))
    return twin.get_weights()


@pytest.mark.parametrize(("eager", "owner", "name"), ENTRIES, ids=[name for *_, name in ENTRIES])
def test_fit_goes_on(tmp_path, monkeypatch, lenient, plain_weights, eager, owner, name):
    monkeypatch.setattr(owner, name, broken)
    with pytest.warns(RuntimeWarning, match=FAULT):
        fit(model := build(eager), *data(2), tmp_path, on_failure="skip")
    for one, wanted in zip(model.get_weights(), plain_weights, strict=True):
        np.testing.assert_allclose(one, wanted, atol=1e-6)
    reports = [path.read_text() for path in tmp_path.rglob("fault_*.txt")]
    assert reports and all("ZeroDivisionError" in text for text in reports)


def test_a_held_update_is_made_though_its_copy_breaks(tmp_path, monkeypatch, lenient, large_model):
    monkeypatch.setattr(
        tracer.Tracer, "repetition", lambda *_: lambda: tf.debugging.assert_equal(0, 1)
    )
    model, (x, y) = regressor(), data(3, bad=(2, 1))
    with pytest.warns(RuntimeWarning, match="draws or fetches its values twice"):
        fit(model, x, y, tmp_path)
    assert int(model.optimizer.iterations.numpy()) == 3


def test_the_strict_switch_raises_it(tmp_path, monkeypatch):
    monkeypatch.setattr(layers.LayerHooks, "call", broken)
    with pytest.raises(ZeroDivisionError):
        fit(build(eager=True), *data(2), tmp_path)


@pytest.mark.parametrize(("owner", "name"), [(host, "row"), (summaries, "_write_now")])
def test_a_summary_call_returns_false(tmp_path, monkeypatch, lenient, owner, name):
    monkeypatch.setattr(writers, "faults", lambda: writers.Faults(str(tmp_path)))
    monkeypatch.setattr(owner, name, broken)
    writer = tf.summary.create_file_writer(str(tmp_path))
    if owner is host:
        writer = type("Writer", (), {"_get_file_writer": broken})()
    with pytest.warns(RuntimeWarning, match=FAULT):
        assert not summary.tensor("x", np.ones(3), 0, writer=writer)


def test_the_user_s_own_error_in_a_trace_runs_their_python_once(tmp_path):
    calls = []

    def step(x):
        calls.append(1)
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"), Monitor(tmp_path) as monitor:
        monitor.function(step)(tf.ones(1))
    assert calls == [1]


def test_a_forked_child_runs_no_hook_and_writes_nothing(tmp_path):
    """TensorFlow's threads are gone there, so any op of ours could wait for ever."""
    model = build(eager=True)
    with Monitor(tmp_path, model, model.optimizer, on_failure="skip") as monitor, monitor.step():
        if (child := os.fork()) == 0:
            try:
                Session.sample = Session.close = lambda *_: os._exit(1)
                with monitor.step():
                    monitor.close()
                os._exit(0 if active() is None else 2)
            finally:
                os._exit(3)
        assert os.waitpid(child, 0)[1] == 0 and active()
        step_of(model)(*data(1))
