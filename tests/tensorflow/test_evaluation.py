"""Validation, `evaluate`, `predict` and monitored functions that take no gradient."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import tf_keras

from tb_nan_plugin import Monitor, NumericsCallback
from tests.tensorflow.training import (
    BATCH,
    assert_same,
    batches,
    data,
    fit,
    only_run,
    regressor,
    step_of,
    where,
)

both = pytest.mark.parametrize("k", [keras, tf_keras], ids=lambda k: k.__name__)


def build(k, **options):
    k.utils.set_random_seed(0)
    model = k.Sequential([k.Input((4,)), k.layers.Dense(5, name="hidden"), k.layers.Dense(1)])
    model.compile("adam", "mse", **options)
    return model


@both
def test_a_held_out_example_is_named_and_training_goes_on(tmp_path, k):
    x, y = data(10)
    y[75] = np.nan
    options = {"validation_split": 0.2, "epochs": 2, "shuffle": True}
    verdict = fit(build(k), x, y, tmp_path, on_failure="raise", fit_options=options).verdict
    (failure,) = verdict.failures
    assert (failure.during, failure.cause, failure.step) == ("validation", "bad_target", 7)
    assert (failure.epoch, failure.batch, failure.rows, failure.examples) == (0, 1, [3], [75])
    assert (verdict.last_step, verdict.attempts[0].ended) == (15, "finished")


@both
def test_evaluate_and_predict_give_what_they_would_without_it(tmp_path, no_grappler, k):
    x, y = data(5)

    def results(model, *callbacks):
        options = {"batch_size": BATCH, "verbose": 0, "callbacks": list(callbacks)}
        return model.evaluate(x, y, **options), model.predict(x[:-3], **options)

    # On its own, Keras 3.3 gets the loss wrong where the last execution is short of steps.
    plain = results(build(k, steps_per_execution=1))
    assert_same(results(build(k, steps_per_execution=2), NumericsCallback(tmp_path)), plain)
    assert only_run(tmp_path).verdict.failure is None


def test_the_op_of_a_failing_prediction_is_named(tmp_path):
    root = keras.layers.Lambda(lambda x: tf.sqrt(x), name="root")
    model, x = keras.Sequential([keras.Input((4,)), root]), np.ones((3 * BATCH, 4), "float32")
    x[BATCH + 2, 1] = -1
    model.predict(x, BATCH, verbose=0, callbacks=[NumericsCallback(tmp_path)])
    failure = only_run(tmp_path).verdict.failure
    assert (failure.during, failure.layer, failure.examples) == ("prediction", "root", [BATCH + 2])
    assert "tf.sqrt(x)" in failure.op.source


@pytest.mark.parametrize("filled", [False, True])
def test_a_nan_input_that_pooling_hides_is_reported_unless_the_model_fills_it(tmp_path, filled):
    fill = [keras.layers.Lambda(lambda x: tf.where(tf.math.is_nan(x), 0.0, x))] * filled
    pooled = keras.layers.Conv1D(1, 1), keras.layers.MaxPooling1D(4), keras.layers.Flatten()
    model = keras.Sequential([keras.Input((4, 1)), *fill, *pooled])
    model.compile("adam", "mse", jit_compile=False)
    x, y = data(2, bad=(1, 2))
    loss = model.evaluate(x[..., None], y, BATCH, verbose=0, callbacks=[NumericsCallback(tmp_path)])
    assert np.isfinite(loss)
    assert where(only_run(tmp_path)) == (None if filled else (0, "input", None, "bad_input", [2]))


def test_minus_inf_among_predicted_scores_is_a_mask(tmp_path):
    masked = keras.layers.Lambda(lambda x: x + [0, 0, 0, -np.inf])
    model = keras.Sequential([keras.Input((4,)), masked])
    model.predict(data()[0], verbose=0, callbacks=[NumericsCallback(tmp_path)])
    assert only_run(tmp_path).verdict.failure is None


def test_a_prediction_that_is_no_real_number_passes(tmp_path):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Lambda(lambda x: tf.argmax(x, 1))])
    classes = model.predict(x := data()[0], verbose=0, callbacks=[NumericsCallback(tmp_path)])
    assert classes.tolist() == x.argmax(axis=1).tolist()


def test_evaluation_under_a_strategy_names_the_row_in_the_whole_batch(tmp_path, mirrored):
    with mirrored.scope():
        model = build(keras)
    x, y = data(2, bad=(1, 6))
    model.evaluate(x, y, BATCH, verbose=0, callbacks=[NumericsCallback(tmp_path / "evaluate")])
    model.predict(x, BATCH, verbose=0, callbacks=[NumericsCallback(tmp_path / "predict")])
    failures = [only_run(tmp_path / name).verdict.failure for name in ("evaluate", "predict")]
    assert [(f.cause, f.rows, f.examples) for f in failures] == [("bad_input", [6], [14])] * 2


@pytest.mark.parametrize("returns", [True, False], ids=["returns a loss", "updates a metric"])
def test_a_function_that_takes_no_gradient_is_no_step(tmp_path, returns):
    model, mean = regressor(), keras.metrics.Mean()
    with Monitor(tmp_path, model, model.optimizer, on_failure="raise") as monitor:
        train = monitor.function(step_of(model))

        @monitor.function
        def validate(x, y):
            if returns:
                return tf.reduce_mean(tf.square(model(x) - y))
            mean.update_state(keras.losses.MeanSquaredError()(y, model(x)))
            return None

        for _ in range(2):
            for batch in batches(*data(3)):
                train(*batch)
            for batch in batches(*data(2, bad=(1, 5))):
                validate(*batch)
    verdict = only_run(tmp_path).verdict
    failure = verdict.failure
    assert (failure.during, failure.step, failure.cause) == ("validation", 2, "bad_input")
    assert (failure.rows, verdict.last_step) == ([5], 5)


def test_a_metric_that_is_nan_beside_a_finite_loss_is_noted_by_name(tmp_path):
    def ratio(y, prediction):
        return (y - y) / (y - y)

    verdict = fit(regressor(metrics=[ratio]), *data(), tmp_path).verdict
    assert verdict.status == "healthy"
    assert any("metric ratio" in note for note in verdict.notes)


def test_examples_are_found_in_a_shuffled_data_frame(tmp_path):
    x, y = data(bad=(4, 1))
    frame = pd.DataFrame(x.astype("float64"), index=np.arange(len(x)) + 1000)
    run = fit(regressor(), frame, pd.Series(y[:, 0]), tmp_path, fit_options={"shuffle": True})
    assert run.verdict.failure.examples == [4 * BATCH + 1]


def test_for_a_dataset_the_verdict_says_how_to_get_the_batch(tmp_path):
    dataset = tf.data.Dataset.from_tensor_slices(data(bad=(2, 1))).batch(BATCH)
    run = fit(regressor(), dataset, None, tmp_path, fit_options={"batch_size": None})
    failure = run.verdict.failure
    assert (failure.epoch, failure.batch, failure.examples, failure.index) == (0, 2, None, [1, 0])
    assert "capture_dir" in str(run.verdict)


def test_fine_tuning_after_a_recompile_is_the_same_attempt(tmp_path):
    model = regressor()
    fit(model, *data(), tmp_path)
    model.compile(keras.optimizers.Adam(1e-4), "mse", jit_compile=False)
    verdict = fit(model, *data(), tmp_path, fit_options={"initial_epoch": 1, "epochs": 2}).verdict
    assert [(a.first_step, a.last_step, a.ended) for a in verdict.attempts] == [(0, 11, "finished")]
