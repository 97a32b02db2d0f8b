"""Whatever goes wrong, the user's training goes on, and Keras is left as it was."""

import signal

import keras
import pytest
import tensorflow as tf
from keras import layers

from tb_nan_plugin import Monitor, NumericsCallback, summary
from tb_nan_plugin.recording import log_file
from tb_nan_plugin.recording.tensorflow import keras_private, kernel, tensorflow_private
from tb_nan_plugin.recording.tensorflow.tracing import hooks
from tests.recording.training import (
    batches,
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


def hookable(model):
    targets = [
        *keras_private.layer_calls(),
        *keras_private.crossentropy_inputs(),
        *keras_private.attention_masking(),
        *keras_private.optimizer_updates(),
        *keras_private.loss_scalings(),
        (tf.GradientTape, "gradient"),
        (tensorflow_private.Function, "__call__"),
        tensorflow_private.REGISTRY_LOOKUP,
        tensorflow_private.FUNCTION_FROM_GRAPH,
        keras_private.clipping(model.optimizer),
        (model, "train_function"),
    ]
    return [vars(owner).get(name) for owner, name in targets]


class Raising(layers.Layer):
    error = None

    def call(self, x):
        if self.error:
            raise self.error
        return x


@pytest.mark.parametrize("error", [None, ZeroDivisionError, KeyboardInterrupt])
@pytest.mark.parametrize("eager", [False, True], ids=["graph", "eager"])
def test_no_patch_outlives_the_step(tmp_path, error, eager):
    layer = Raising()
    model = regressor(layer, optimizer=keras.optimizers.SGD(clipnorm=1), run_eagerly=eager)
    model.make_train_function()
    model.train_function(iter([data(1)]))
    before, layer.error = hookable(model), error
    if error:
        with pytest.raises(error):
            fit(model, *data(), tmp_path)
    else:
        check = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda *_, **__: seen.append(hookable(model))
        )
        seen = []
        fit(model, *data(2), tmp_path, check)
        assert seen == [before] * 2
    assert hookable(model) == before


def test_the_steps_before_an_interrupt_are_kept_and_the_callback_works_again(tmp_path):
    def interrupt(batch, logs):
        if batch == 2:
            raise KeyboardInterrupt

    model, callback = regressor(), NumericsCallback(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        fit_plainly(
            model, *data(), callback, keras.callbacks.LambdaCallback(on_train_batch_end=interrupt)
        )
    fit_plainly(model, *data(2), callback)
    assert only_run(tmp_path).series("loss").step.tolist() == list(range(5))


def complaints(model, tmp_path, bad=None):
    """Trains six steps."""
    with pytest.warns(RuntimeWarning) as caught:
        fit_plainly(model, *data(bad=bad), NumericsCallback(tmp_path))
    assert int(model.optimizer.iterations.numpy()) == 6
    return [str(warning.message) for warning in caught if "[numerics]" in str(warning.message)]


def test_a_full_disk_warns_once_and_the_failure_is_still_reported(tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(log_file, "open", full, raising=False)
    (message,) = complaints(regressor(), tmp_path, bad=(3, 0))
    assert "No space left" in message and "no longer recorded" in message
    assert "FAILED at step 3" in capsys.readouterr().err


def test_a_log_folder_that_cannot_be_made_warns_once(tmp_path):
    (tmp_path / "file").touch()
    (message,) = complaints(regressor(), tmp_path / "file")
    assert "Cannot write" in message


def test_a_keras_that_cannot_be_hooked_at_all_warns_once(tmp_path):
    class Own(keras.Sequential):
        def make_train_function(self, force=False):
            return super().make_train_function(force)

    model = Own([layers.Dense(1)])
    model.compile("sgd", "mse")
    (message,) = complaints(model, tmp_path)
    assert "Nothing is recorded" in message and "make_train_function" in message


def test_a_missing_hook_costs_only_its_own_rows(tmp_path, monkeypatch):
    (what, _, hook), *others = hooks._PATCHES
    renamed = (what, lambda: [(layers.Layer, "renamed")], hook)
    monkeypatch.setattr(hooks, "_PATCHES", (renamed, *others))
    (message,) = complaints(regressor(), tmp_path, bad=(3, 0))
    assert "Not recorded: layers" in message
    assert where(only_run(tmp_path)) == (3, "input", None, "bad_input", [0])


def test_a_fault_in_the_kernel_warns_once(tmp_path, monkeypatch):
    monkeypatch.setattr(kernel, "measure", lambda _: 1 / 0)
    (message,) = complaints(regressor(), tmp_path)
    assert "Not recorded: anything in this step" in message


def test_a_closed_monitor_leaves_a_working_function(tmp_path):
    model, (x, y) = regressor(), data(1)
    with Monitor(tmp_path, model, model.optimizer) as monitor:
        train = monitor.function(step_of(model))
        first = train(x, y)
    assert train(x, y) < first
    assert only_run(tmp_path).verdict.last_step == 0


def test_monitor_function_takes_what_tf_function_takes(tmp_path):
    model = regressor()
    signature = [tf.TensorSpec([None, 4]), tf.TensorSpec([None, 1])]
    with Monitor(tmp_path, model, model.optimizer) as monitor:

        class Trainer:
            @monitor.function(input_signature=signature)
            def train(self, x, y):
                if tf.reduce_sum(y) > 1e9:  # AutoGraph converts this
                    y = -y
                return {"loss": step_of(model)(x, y)}

        trainer = Trainer()
        results = [trainer.train(x, y=y) for x, y in batches(*data(bad=(2, 4)))]
    assert results[0]["loss"].shape == ()
    assert where(only_run(tmp_path)) == (2, "input", None, "bad_input", [4])


def test_a_variable_that_starts_from_the_first_batch_still_does(tmp_path):
    totals = []

    def add(x):
        if not totals:
            totals.append(tf.Variable(tf.reduce_sum(x)))
        summary.tensor("total", total := totals[0].assign_add(1.0))
        return total

    with pytest.warns(RuntimeWarning, match="first step is not"), Monitor(tmp_path) as monitor:
        step = monitor.function(add)
        assert [float(step(tf.ones(3))) for _ in range(3)] == [4, 5, 6]
    assert only_run(tmp_path).series("total").max.tolist() == [5, 6]


def test_another_keras_backend_is_refused_up_front(tmp_path, monkeypatch):
    monkeypatch.setattr(keras.backend, "backend", lambda: "jax")
    for door in (NumericsCallback, Monitor):
        with pytest.raises(RuntimeError, match="running on jax. Set KERAS_BACKEND=tensorflow"):
            door(tmp_path)


KILLED = """
    import os, signal, sys, time
    import keras
    from tb_nan_plugin import load
    from tests.recording.training import *

    def die(batch, logs):
        while batch == 4 and sys.argv[1] == "healthy" and not written():
            time.sleep(0.1)
        if batch == 4:
            os.kill(os.getpid(), signal.SIGKILL)

    def written():
        runs = load("logs") if os.path.isdir("logs") else {}
        return any(run.verdict.last_step == 4 for run in runs.values())

    x, y = data(bad=None if sys.argv[1] == "healthy" else (4, 2))
    fit(regressor(), x, y, "logs", keras.callbacks.LambdaCallback(on_train_batch_end=die))
"""


def test_a_kill_right_after_the_failure_loses_nothing_of_it(tmp_path):
    process = start_script(KILLED, tmp_path, "failing")
    assert finish(process).count("FAILED at step 4") == 1
    assert process.returncode == -signal.SIGKILL
    assert where(only_run(tmp_path / "logs")) == (4, "input", None, "bad_input", [2])


def test_healthy_steps_reach_the_disk_by_themselves(tmp_path):
    process = start_script(KILLED, tmp_path, "healthy")
    output = finish(process)
    assert process.returncode == -signal.SIGKILL, output
    assert only_run(tmp_path / "logs").series("loss").step.tolist() == list(range(5))
