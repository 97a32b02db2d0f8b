"""Whatever goes wrong, the user's training goes on, and Keras is left as it was."""

import copy
import gc
import signal
import weakref

import keras
import pytest
import tensorflow as tf
from keras import layers

from tb_nan_plugin import Monitor, NumericsCallback, summary
from tb_nan_plugin.recording.log import log_file
from tb_nan_plugin.recording.tensorflow import measure as kernel
from tb_nan_plugin.recording.tensorflow.base import keras_private, tensorflow_private
from tb_nan_plugin.recording.tensorflow.interpreter import interpreter
from tb_nan_plugin.recording.tensorflow.step.dispatch import Dispatch
from tb_nan_plugin.recording.tensorflow.tracing import hooks
from tests.tensorflow.training import (
    assert_same,
    batches,
    data,
    finish,
    fit,
    fit_plainly,
    only_run,
    regressor,
    start_script,
    state,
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
        *keras_private.loss_calls(),
        *tensorflow_private.TAPE_ENTRIES,
        *tensorflow_private.variable_writes(),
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
    def full(*_, **__):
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


def test_a_missing_hook_costs_only_its_own_rows(tmp_path, monkeypatch, lenient):
    (what, _, hook), *others = hooks._PATCHES
    renamed = (what, lambda: [(layers.Layer, "renamed")], hook)
    monkeypatch.setattr(hooks, "_PATCHES", (renamed, *others))
    (message,) = complaints(regressor(), tmp_path, bad=(3, 0))
    assert "Not recorded: layers" in message
    assert where(only_run(tmp_path)) == (3, "input", None, "bad_input", [0])


def test_a_fault_in_the_kernel_says_what_it_costs(tmp_path, monkeypatch, lenient):
    monkeypatch.setattr(kernel, "measure", lambda _: 1 / 0)
    about_holding, about_rows = complaints(regressor(), tmp_path)
    assert "hold an update back" in about_holding
    assert "Not recorded: anything in this step" in about_rows


def test_a_missing_private_name_of_tensorflow_warns_once(tmp_path, monkeypatch):
    monkeypatch.delattr(tensorflow_private.polymorphic_function, "OptionalXlaContext")
    with pytest.warns(RuntimeWarning, match="has no OptionalXlaContext"):
        monitor = Monitor(tmp_path)
    with pytest.warns(RuntimeWarning, match="has no OptionalXlaContext"):
        callback = NumericsCallback(tmp_path)
        callback.set_model(model := regressor())
        callback.on_train_begin()
    monkeypatch.undo()  # TensorFlow itself needs the name.
    with monitor, monitor.step():
        monitor.function(step_of(model))(*data(1))
    assert int(model.optimizer.iterations.numpy()) == 1


def test_a_keras_module_that_has_moved_warns_once(tmp_path, monkeypatch, lenient):
    monkeypatch.setattr(keras_private, "_NN_MODULES", ("keras.moved",))
    assert any("Not recorded: logits" in text for text in complaints(regressor(), tmp_path))


def test_a_device_with_no_room_for_the_recording_trains_on(tmp_path, monkeypatch):
    original, calls = Dispatch.__call__, iter(range(6))

    def execute(*args):
        if next(calls) == 2:
            raise tf.errors.ResourceExhaustedError(None, None, "OOM")
        return original(*args)

    monkeypatch.setattr(Dispatch, "__call__", execute)
    (message,) = complaints(regressor(), tmp_path)
    assert "no memory" in message
    assert [warning.kind for warning in only_run(tmp_path).verdict.warnings] == ["incomplete"]


def test_a_tpu_is_declined(tmp_path):
    model = regressor()
    tpu = type("TPU", (tf.distribute.TPUStrategy,), {"num_replicas_in_sync": 8})
    vars(model)["_distribute_strategy"] = object.__new__(tpu)
    with pytest.warns(RuntimeWarning, match="TPUStrategy"):
        Monitor(tmp_path, model).close()


def test_several_optimizers_in_one_under_loss_scaling_are_healthy(tmp_path):
    if not hasattr(keras.optimizers, "MultiOptimizer"):
        pytest.skip("Keras 3.3 has no MultiOptimizer")
    first, second = keras.optimizers.SGD(0.01), keras.optimizers.Adam(0.02)
    several = keras.optimizers.MultiOptimizer(lambda v: first if v.ndim == 1 else second)
    model = regressor(optimizer=keras.optimizers.LossScaleOptimizer(several))
    run = fit(model, *data(), tmp_path, on_failure="raise")
    assert (run.verdict.status, run.verdict.last_step, run.verdict.notes) == ("healthy", 5, [])


@pytest.mark.parametrize("on_failure", ["warn", "stop"])
def test_an_interrupted_replay_changes_nothing(tmp_path, monkeypatch, on_failure):
    model, seen = regressor(), []

    def execute(self, op, *args, original=interpreter.Interpreter._execute):
        if op.type == "AssignAddVariableOp":
            seen.append(state(model))
        if len(seen) == 2:
            raise KeyboardInterrupt
        return original(self, op, *args)

    monkeypatch.setattr(interpreter.Interpreter, "_execute", execute)
    with pytest.raises(KeyboardInterrupt):
        fit(model, *data(bad=(4, 0)), tmp_path, on_failure=on_failure)
    assert_same(state(model), seen[0])
    assert int(model.optimizer.iterations.numpy()) == (5 if on_failure == "warn" else 4)
    verdict = only_run(tmp_path).verdict
    assert (verdict.failure.step, verdict.attempts[0].ended) == (4, "error")


def test_after_an_interrupted_trace_the_users_own_error_is_raised_once(tmp_path):
    model, runs = regressor(), tf.Variable(0)
    with Monitor(tmp_path, model, model.optimizer) as monitor:

        @monitor.function
        def train(x, y):
            if x.shape[0] == 3:
                raise KeyboardInterrupt
            with tf.control_dependencies([runs.assign_add(1)]):
                tf.debugging.assert_positive(tf.reduce_sum(tf.abs(y)))
            step_of(model)(x, y)

        x, y = data(1)
        train(x, y)
        with pytest.raises(KeyboardInterrupt):
            train(x[:3], y[:3])
        with pytest.raises(tf.errors.InvalidArgumentError):
            train(x, 0 * y)
    assert int(runs) == 2


def test_a_module_with_monitored_methods_still_lists_and_copies_itself(tmp_path):
    with Monitor(tmp_path) as monitor:

        class Counter(tf.Module):
            def __init__(self):
                self.total = tf.Variable(0.0)

            @monitor.function
            def up(self):
                self.total.assign_add(2.0)

            @monitor.function
            def down(self):
                self.total.assign_sub(1.0)

        counter = Counter()
        counter.up(), counter.down()
        twin = copy.deepcopy(counter)
        twin.up()
    assert [float(module.variables[0]) for module in (counter, twin)] == [1, 3]


def test_a_monitored_method_does_not_keep_its_instance_alive(tmp_path):
    with Monitor(tmp_path) as monitor:

        class Fold:
            def __init__(self):
                self.model = regressor()

            @monitor.function
            def train(self, x, y):
                return step_of(self.model)(x, y)

        models = []
        for _ in range(3):
            fold = Fold()
            fold.train(*data(1))
            models.append(weakref.ref(fold.model))
        gc.collect()
        assert [model() is None for model in models] == [True, True, False]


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


def test_a_default_that_is_a_tensor_is_passed_at_every_call(tmp_path):
    model, (x, y), shift = regressor(), map(tf.constant, data(1)), tf.constant(100.0)
    with Monitor(tmp_path, model, model.optimizer) as monitor:
        train = monitor.function(lambda x, y, shift=shift: step_of(model)(x, y + shift))
        assert min(float(train(x, y)) for _ in range(3)) > 5000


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
    monkeypatch.setattr(keras.backend, "backend", lambda: "numpy")
    for door in (NumericsCallback, Monitor):
        with pytest.raises(RuntimeError, match="on numpy.*KERAS_BACKEND"):
            door(tmp_path)


KILLED = """
    import os, signal, sys, time
    import keras
    from tb_nan_plugin import load
    from tests.tensorflow.training import *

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
