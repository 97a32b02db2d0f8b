"""The callback through the life of a model: epochs, checkpoints, restarts and folds."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tb_nan_plugin import Monitor, NumericsCallback, load
from tb_nan_plugin.recording.log.journal import Journal
from tb_nan_plugin.recording.tensorflow.measure import devices
from tests.tensorflow.training import (
    BATCH,
    assert_same,
    batches,
    data,
    fit,
    fit_plainly,
    only_run,
    regressor,
    step_of,
    where,
)


@pytest.mark.parametrize(
    "options", [{}, {"jit_compile": True}, {"steps_per_execution": 4}], ids=str
)
def test_steps_count_on_through_epochs_and_a_short_last_batch(tmp_path, options):
    x, y = data(3)
    run = fit(regressor(**options), x[:-3], y[:-3], tmp_path, fit_options={"epochs": 2})
    assert run.series("y").step.tolist() == list(range(6))
    assert run.series("y").size.tolist() == [8, 8, 5] * 2


def test_a_retraced_function_finds_the_failure_in_its_new_shape(tmp_path):
    model, (x, y) = regressor(), data(bad=(2, 1))
    with Monitor(tmp_path, model, model.optimizer) as monitor:
        train = monitor.function(step_of(model))
        for start, end in [(0, 8), (8, 11), (8, 16), (16, 21)]:
            train(x[start:end], y[start:end])
    run = only_run(tmp_path)
    assert run.series("y").size.tolist() == [8, 3, 8, 5]
    assert where(run) == (3, "input", None, "bad_input", [1])


def test_a_dataset_of_unknown_length_trains_to_its_end(tmp_path):
    dataset = tf.data.Dataset.from_tensor_slices(data(5)).batch(BATCH).filter(lambda x, y: True)
    options = {"batch_size": None, "epochs": 2}
    run = fit(regressor(steps_per_execution=2), dataset, None, tmp_path, fit_options=options)
    assert run.series("loss").step.tolist() == list(range(10))


def test_validation_is_no_training_step_and_keras_keeps_its_own_logs(tmp_path):
    board = keras.callbacks.TensorBoard(str(tmp_path))
    options = {"epochs": 2, "validation_data": data(2, bad=(0, 0))}
    run = fit(regressor(), *data(3), tmp_path, board, fit_options=options)
    assert (run.verdict.failure.during, run.verdict.last_step) == ("validation", 5)
    assert set(load(tmp_path)) == {"numerics", "train", "validation"}


def test_the_history_of_fit_is_unchanged(tmp_path, no_grappler):
    histories = []
    for callbacks in ([], [NumericsCallback(tmp_path)]):
        keras.utils.set_random_seed(0)
        histories.append(fit_plainly(regressor(metrics=["mae"]), *data(), *callbacks).history)
    assert histories[0] == histories[1]


def test_a_checkpoint_loads_and_the_steps_carry_on_from_it(tmp_path):
    model, path = regressor(), str(tmp_path / "model.keras")
    fit(model, *data(4), tmp_path, keras.callbacks.ModelCheckpoint(path, save_freq=2))
    resumed = keras.saving.load_model(path)
    assert_same(resumed.get_weights(), model.get_weights())
    run = fit(resumed, *data(3, bad=(1, 0)), tmp_path)
    assert run.series("loss").step.tolist() == list(range(7))
    assert run.verdict.failure.step == 5


def test_a_model_that_was_fitted_before_is_recorded_and_fits_plainly_afterwards(tmp_path):
    model = regressor()
    fit_plainly(model, *data(4))
    fit(model, *data(2), tmp_path)
    fit_plainly(model, *data(4))
    assert only_run(tmp_path).series("hidden").step.tolist() == [4, 5]


def test_one_callback_serves_many_folds_and_nothing_leaks_between_them(tmp_path, capsys):
    callback, models = NumericsCallback(tmp_path, on_failure="stop"), []
    for bad in [None, (2, 0), None, (4, 0)]:
        models.append(regressor())
        fit_plainly(models[-1], *data(bad=bad), callback)
    assert [int(model.optimizer.iterations.numpy()) for model in models] == [6, 2, 6, 4]
    run = only_run(tmp_path)
    assert np.bincount(run.series("loss").restart).tolist() == [6, 3, 6, 5]
    assert (run.verdict.failure.step, run.verdict.failure.restart) == (2, 1)
    assert capsys.readouterr().err.count("FAILED") == 2


def second_fold(tmp_path, first_fold):
    """Resets the weights but keeps the optimizer."""
    model = regressor()
    initial = model.get_weights()
    fit(model, *first_fold, tmp_path / "first")
    model.set_weights(initial)
    return fit(model, *data(), tmp_path / "second").verdict


def test_optimizer_state_from_an_earlier_fold_is_named(tmp_path):
    verdict = second_fold(tmp_path, data())
    assert [warning.kind for warning in verdict.warnings] == ["leftover_optimizer_state"]


def test_poisoned_optimizer_state_from_an_earlier_fold_is_the_cause(tmp_path):
    failure = second_fold(tmp_path, data(bad=(1, 0))).failure
    assert (failure.step, failure.phase, failure.cause) == (6, "weight", "bad_optimizer_state")


def test_fitting_on_is_no_leftover(tmp_path):
    model = regressor()
    fit(model, *data(), tmp_path)
    verdict = fit(model, *data(), tmp_path).verdict
    assert (verdict.status, verdict.last_step) == ("healthy", 11)


def test_two_functions_with_their_own_optimizers_share_a_step(tmp_path):
    first, second = regressor(), regressor()
    second.name = "other"
    with Monitor(tmp_path, [first, second], [first.optimizer, second.optimizer]) as monitor:
        train_first, train_second = (monitor.function(step_of(m)) for m in (first, second))
        for (x, y), (bad, _) in zip(batches(*data()), batches(*data(bad=(3, 2))), strict=True):
            train_first(x, y)
            train_second(bad, y)
    run = only_run(tmp_path)
    assert run.verdict.last_step == 5
    assert where(run) == (3, "input", None, "bad_input", [2])
    assert run.verdict.failure.tensor == "train_step/x"


def test_a_step_that_fetches_its_own_batch_is_replayed_without_fetching_again(tmp_path):
    model = regressor()
    iterator = iter(tf.data.Dataset.from_tensor_slices(data(bad=(2, 6))).batch(BATCH))
    with Monitor(tmp_path, model, model.optimizer) as monitor:
        train = monitor.function(lambda iterator: step_of(model)(*next(iterator)))
        for _ in range(4):
            train(iterator)
    assert where(only_run(tmp_path)) == (2, "input", None, "bad_input", [6])
    assert len(list(iterator)) == 2


def test_a_monitored_function_inside_an_outer_loop_records_every_step(tmp_path):
    model = regressor()
    model.optimizer.build(model.trainable_weights)
    with Monitor(tmp_path, model, model.optimizer, replay=False) as monitor:
        train = monitor.function(step_of(model))

        @tf.function
        def epoch(dataset):
            for x, y in dataset:
                train(x, y)

        epoch(tf.data.Dataset.from_tensor_slices(data(bad=(3, 0))).batch(BATCH))
    run = only_run(tmp_path)
    assert (run.verdict.failure.step, run.verdict.last_step) == (3, 5)


def test_on_an_accelerator_with_no_replay_the_host_reads_one_step_late(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "is_accelerator", lambda _: True)
    added, add = [], Journal.add
    monkeypatch.setattr(Journal, "add", lambda *args: added.append(args[1]) or add(*args))
    seen = []
    watcher = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_, **__: seen.append(len(added))
    )
    verdict = fit(regressor(), *data(4, bad=(2, 0)), tmp_path, watcher, replay=False).verdict
    assert seen == [0, 1, 2, 3]
    assert (verdict.failure.step, verdict.failure.batch, verdict.last_step) == (2, 2, 3)
