"""What happens at the first failure: the message, stopping, the good weights and the capture."""

import pickle
import re

import keras
import numpy as np
import pytest
from keras import layers

from tb_nan_plugin import Monitor, NumericsCallback, NumericsError
from tests.tensorflow.training import (
    BATCH,
    ROOT,
    assert_same,
    batches,
    data,
    fit,
    fit_plainly,
    only_run,
    regressor,
    state,
    step_of,
)


def build(**options):
    keras.utils.set_random_seed(0)
    return regressor(layers.Dropout(0.2), layers.BatchNormalization(), **options)


def after_good_steps(count, *callbacks, **options):
    model, (x, y) = build(**options), data()
    fit_plainly(model, x[: count * BATCH], y[: count * BATCH], *callbacks)
    return model


def test_by_default_the_verdict_is_printed_once_and_training_goes_on(tmp_path, capsys):
    verdict = fit(build(), *data(bad=(2, 0)), tmp_path).verdict
    printed = capsys.readouterr().err
    assert printed.count("FAILED at step 2") == 1
    assert verdict.failure.message in printed
    assert (verdict.last_step, verdict.failure.outcome) == (5, "poisoned")


@pytest.mark.parametrize(
    "mode",
    [{}, {"jit_compile": True}, {"run_eagerly": True}, {"steps_per_execution": 3}],
    ids=str,
)
def test_stop_ends_fit_with_everything_as_before_the_failing_step(tmp_path, no_grappler, mode):
    model = build(**mode)
    run = fit(model, *data(bad=(4, 0)), tmp_path, on_failure="stop", fit_options={"epochs": 3})
    assert (run.verdict.failure.step, run.verdict.last_step) == (4, 4)
    # Recorded too, since XLA fuses a probed step differently, which may change the last bit.
    twin = after_good_steps(4, NumericsCallback(tmp_path / "twin"), **mode)
    assert_same(state(model), state(twin))


def test_a_failure_in_the_first_step_leaves_the_initial_weights(tmp_path):
    model = build()
    fit(model, *data(bad=(0, 0)), tmp_path, on_failure="stop", replay=False)
    assert_same(model.get_weights(), build().get_weights())
    assert int(model.optimizer.iterations.numpy()) == 0


def test_raise_carries_the_verdict(tmp_path, no_grappler):
    model = build()
    with pytest.raises(NumericsError, match="FAILED at step 3") as caught:
        fit(model, *data(bad=(3, 1)), tmp_path, on_failure="raise")
    assert caught.value.verdict.failure == only_run(tmp_path).verdict.failure
    assert pickle.loads(pickle.dumps(caught.value)).verdict == caught.value.verdict
    assert_same(state(model), state(after_good_steps(3)))


def test_a_custom_loop_reads_should_stop(tmp_path):
    model, flags = build(), []
    with Monitor(tmp_path, model, model.optimizer, on_failure="stop") as monitor:
        train = monitor.function(step_of(model))
        for x, y in batches(*data(3, bad=(2, 0))):
            before = model.get_weights()
            train(x, y)
            flags.append(monitor.should_stop)
    assert flags == [False, False, True]
    assert_same(model.get_weights(), before)


def test_a_loop_may_catch_the_error_and_skip_each_bad_batch(tmp_path):
    model, (x, y), failed = build(), data(bad=(1, 0)), []
    y[4 * BATCH] = np.inf
    with Monitor(tmp_path, model, model.optimizer, on_failure="raise") as monitor:
        train = monitor.function(step_of(model))
        for batch in batches(x, y):
            try:
                train(*batch)
            except NumericsError as error:
                failed.append((error.verdict.failure.step, error.verdict.failure.cause))
    assert failed == [(1, "bad_input"), (4, "bad_target")]
    assert all(np.isfinite(weight).all() for weight in model.get_weights())


@pytest.mark.parametrize(("first", "frequency"), [(True, 1), (False, "epoch")])
def test_a_checkpoint_never_saves_nan_over_good_weights(tmp_path, no_grappler, first, frequency):
    path = str(tmp_path / "model.keras")
    callbacks = [
        keras.callbacks.ModelCheckpoint(path, save_freq=frequency),
        NumericsCallback(tmp_path, on_failure="stop"),
    ]
    fit_plainly(build(), *data(bad=(3, 0)), *(callbacks if first else callbacks[::-1]))
    assert_same(keras.saving.load_model(path).get_weights(), after_good_steps(3).get_weights())


def test_the_documented_lines_reproduce_a_captured_failure(tmp_path, monkeypatch):
    def model_and_data():
        x, y = data()
        y[3 * BATCH + 1] = 1e30
        return build(), x, y

    monkeypatch.chdir(tmp_path)
    verdict = fit(*model_and_data(), "logs", capture_dir="captures").verdict
    assert any("step_3.npz" in note for note in verdict.notes)
    page = (ROOT / "docs/replay.md").read_text()
    lines, _ = re.findall(r"```python\n((?:(?!```).)*np\.load.*?)```", page, re.DOTALL)
    scope = {"model": build(), "np": np}
    exec(re.sub(r"step_\d+", "step_3", lines), scope)
    assert np.isinf(scope["loss"])
    assert int(scope["model"].optimizer.iterations.numpy()) == 4


def test_without_capture_dir_only_statistics_are_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = data(bad=(2, 0))
    fit(build(), x, y, "logs")
    (file,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert "tfevents" in file.name
    assert x[2 * BATCH + 1].tobytes() not in file.read_bytes()
