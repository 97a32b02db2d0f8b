"""A spike is explained by its rows, and one that is skipped leaves no trace."""

import contextlib

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
from keras import layers

from tb_nan_plugin import Monitor, NumericsCallback, NumericsError
from tb_nan_plugin.recording.tensorflow.guard import choice
from tests.tensorflow.training import (
    BATCH,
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

STEPS, BAD, ROW = 44, 40, 6


def build(optimizer=None, **options):
    keras.utils.set_random_seed(0)
    middle = layers.Dropout(0.1), layers.BatchNormalization()
    return regressor(*middle, optimizer=optimizer, metrics=["mae"], **options)


def spoilt():
    x, y = data(STEPS)
    y[BAD * BATCH + ROW] = 1000
    return x, y


def never_seen():
    return [np.delete(a, np.s_[BAD * BATCH : (BAD + 1) * BATCH], 0) for a in data(STEPS)]


def spikes(run):
    return [(spike.step, spike.skipped, spike.rows) for spike in run.verdict.spikes]


def legacy():
    k = tf_keras
    k.utils.set_random_seed(0)
    model = k.Sequential([k.Input((4,)), k.layers.BatchNormalization(), k.layers.Dense(1)])
    model.compile(k.optimizers.Adam(0.01, clipnorm=1.0), "mse")
    return model


SETUPS = {
    "clipping": lambda: build(keras.optimizers.Adam(0.01, global_clipnorm=1.0)),
    "xla": lambda: build(jit_compile=True),
    "loss scaling": lambda: build(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(), 64)),
    "tf_keras": legacy,
}


@pytest.mark.parametrize("setup", SETUPS)
def test_fit_skips_a_spike_with_no_copy_of_the_model(tmp_path, no_grappler, large_model, setup):
    model, twin = SETUPS[setup](), SETUPS[setup]()
    history = fit_plainly(model, *spoilt(), NumericsCallback(tmp_path, on_spike="skip")).history
    expected = fit_plainly(twin, *never_seen()).history
    assert history["loss"] == pytest.approx(expected["loss"], rel=1e-6)
    everything = [
        m.get_weights() + [v.numpy() for v in m.optimizer.variables] for m in (model, twin)
    ]
    assert_same(*everything, xla=setup == "xla")
    run = only_run(tmp_path)
    assert spikes(run) == [(BAD, True, [ROW])]
    assert run.verdict.spikes[0].examples == [BAD * BATCH + ROW]


def test_a_spike_on_one_replica_is_skipped_on_all(tmp_path, mirrored, no_grappler, large_model):
    with mirrored.scope():
        model, twin = regressor(), regressor()
        twin.set_weights(model.get_weights())
    run = fit(model, *spoilt(), tmp_path, on_spike="skip")
    fit_plainly(twin, *never_seen())
    assert_same(state(model), state(twin))
    assert spikes(run) == [(BAD, True, [ROW])]


@pytest.mark.parametrize("door", ["function", "own optimizer", "block", "inside a graph"])
def test_a_monitor_skips_a_spike(tmp_path, no_grappler, door):
    own = type("Own", (keras.optimizers.SGD,), {})
    model, twin = (build(own() if door == "own optimizer" else None) for _ in range(2))
    model.optimizer.build(model.trainable_weights)
    with Monitor(tmp_path, model, model.optimizer, on_spike="skip") as monitor:
        inner = monitor.function(step_of(model))
        train = tf.function(lambda x, y: inner(x, y)) if door == "inside a graph" else inner
        for x, y in batches(*spoilt()):
            if door == "block":
                with monitor.step(x=x, y=y):
                    step_of(model)(x, y)
            else:
                train(x, y)
    train = step_of(twin) if door == "block" else tf.function(step_of(twin))
    for batch in batches(*never_seen()):
        train(*batch)
    assert_same(state(model), state(twin))
    rows = [ROW] if door in ("function", "own optimizer") else None
    ((step, skipped, named),) = spikes(only_run(tmp_path))
    assert (step, skipped) == (BAD, True) and (rows is None or named == rows)


def test_under_warn_a_spike_is_replayed_and_its_update_stands(tmp_path, no_grappler, large_model):
    model, twin = build(), build()
    run = fit(model, *spoilt(), tmp_path, detail="sampled")
    fit_plainly(twin, *spoilt())
    assert_same(state(model), state(twin))
    assert spikes(run)[0] == (BAD, False, [ROW])
    full = fit(build(), *spoilt(), tmp_path / "full").series("hidden", "gradient")
    sampled = run.series("hidden", "gradient")
    assert sampled.step.tolist() == [0, *range(BAD, STEPS)]
    assert sampled.norm == pytest.approx(full.norm[sampled.step], rel=1e-4)


def test_rows_are_weighed_as_the_loss_weighs_them(tmp_path):
    """A far larger error in a term that counts for next to nothing is not to blame."""
    model, (x, y) = regressor(), spoilt()
    other = y.copy()
    other[BAD * BATCH + ROW], other[BAD * BATCH + 1] = 0, 1e4
    with Monitor(tmp_path, model, model.optimizer) as monitor:

        @monitor.function
        def train(x, y, other):
            with tf.GradientTape() as tape:
                output = model(x)
                aside = 1e-9 * tf.reduce_sum(tf.square(output - other))
                loss = (
                    tf.reduce_mean(tf.square(output - y)) + aside + tf.nn.l2_loss(model.weights[0])
                )
            model.optimizer.apply(tape.gradient(loss, model.weights), model.weights)

        for batch in batches(x, y, other):
            train(*batch)
    assert spikes(only_run(tmp_path))[0] == (BAD, False, [ROW])


def test_new_data_is_learnt_after_five_skips(tmp_path, large_model):
    model, (x, y) = build(), data(BAD + 20)
    y[BAD * BATCH :] += 1000
    fit(model, x, y, tmp_path, on_spike="skip")
    assert int(model.optimizer.iterations.numpy()) == BAD + 20 - 5


def test_a_spike_never_goes_back_to_a_snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr(choice, "MOST_COPIED_BYTES", 0)
    model = build(type("Own", (keras.optimizers.Adam,), {})())
    with pytest.warns(RuntimeWarning) as caught:
        run = fit(model, *spoilt(), tmp_path, on_failure="skip", on_spike="skip")
    assert any("Spikes are not skipped" in str(warning.message) for warning in caught)
    assert spikes(run)[0][:2] == (BAD, False)
    assert int(model.optimizer.iterations.numpy()) == STEPS


@pytest.mark.parametrize("on_spike", ["stop", "raise"])
def test_a_harmful_spike_ends_the_fit(tmp_path, on_spike):
    model, (x, y) = build(keras.optimizers.SGD()), data(200)
    y[BAD * BATCH] = 1e4
    callback = NumericsCallback(tmp_path, on_spike=on_spike)
    with pytest.raises(NumericsError) if on_spike == "raise" else contextlib.nullcontext():
        fit_plainly(model, x, y, callback)
    verdict = only_run(tmp_path).verdict
    assert BAD <= verdict.last_step < 199 and verdict.attempts[0].ended == "stopped"
    assert "spike" in [warning.kind for warning in verdict.warnings]
