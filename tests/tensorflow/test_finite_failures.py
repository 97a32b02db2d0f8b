"""Runs that break and stay finite. Each is trained as it is, and again as its warning advises."""

import keras
import numpy as np
import pytest
from keras import layers

from tests.tensorflow.training import fit

BATCH, STEPS, BAD_STEP, BAD_ROW = 32, 200, 150, 4
BAD = BAD_STEP * BATCH + BAD_ROW
POSITIVE = keras.initializers.Constant(0.2)


def task():
    x = np.random.default_rng(0).normal(size=(BATCH * STEPS, 4)).astype("float32")
    return x, x.sum(axis=1) / 2


def train(log_dir, parts, optimizer, x, y, loss="mse", **options):
    """Returns the warnings by kind, and the model."""
    model = keras.Sequential([keras.Input((4,)), *parts])
    model.compile(optimizer, loss, jit_compile=False)
    verdict = fit(model, x, y, log_dir, fit_options={"batch_size": BATCH}, **options).verdict
    assert verdict.failure is None
    return {warning.kind: warning for warning in verdict.warnings}, model


def error(model, x, y):
    """The mean squared error, as a share of that of always answering the mean."""
    return np.mean((model(x).numpy()[:, 0] - y) ** 2) / np.var(y)


@pytest.mark.parametrize(("where", "detail"), [("x", "full"), ("y", "full"), ("y", "light")])
def test_the_example_that_a_spike_names_is_all_that_must_be_dropped(
    where, detail, tmp_path, capsys
):
    data = dict(zip("xy", task(), strict=True))
    data[where][BAD] = 999
    options = {"detail": detail, "capture_dir": tmp_path / "saved"}
    warnings, model = train(tmp_path / "a", [layers.Dense(1)], "sgd", **data, **options)
    spike = warnings["spike"]
    assert (spike.step, spike.rows) == (BAD_STEP, [BAD_ROW])
    assert f"of {where} are in batch row {BAD_ROW}, at index {BAD} " in spike.message
    assert "Repair or drop" in spike.message
    assert capsys.readouterr().err.count("[spike]") == 1
    assert np.load(tmp_path / f"saved/step_{BAD_STEP}.npz")[where][BAD_ROW].max() == 999
    assert error(model, *task()) > 0.1

    mended = {name: np.delete(values, BAD, axis=0) for name, values in data.items()}
    warnings, model = train(tmp_path / "b", [layers.Dense(1)], "sgd", **mended)
    assert (warnings, error(model, *task()) < 0.01) == ({}, True)


def test_a_spike_that_a_layer_makes_is_mended_in_that_layer(tmp_path):
    x, y = task()
    x[:, 0] = np.abs(x[:, 0]) + 1
    y = x[:, 1] / x[:, 0]
    x[BAD, 0] = 1e-4

    def ratio(floor):
        divide = layers.Lambda(lambda v: v / keras.ops.maximum(v[:, :1], floor), name="ratio")
        return [divide, layers.Dense(1)], keras.optimizers.SGD(0.05)

    warnings, _ = train(tmp_path / "a", *ratio(0.0), x, y)
    assert warnings["spike"].step == BAD_STEP
    assert "the output of ratio went" in warnings["spike"].message
    assert "bound it" in warnings["spike"].message
    warnings, model = train(tmp_path / "b", *ratio(1.0), x, y)
    assert (warnings, error(model, x, y) < 0.01) == ({}, True)


def test_a_spike_that_the_schedule_makes_is_mended_there(tmp_path):
    def with_peak(peak):
        rate = keras.optimizers.schedules.PiecewiseConstantDecay([BAD_STEP], [0.01, peak])
        return [layers.Dense(16, "elu"), layers.Dense(1)], keras.optimizers.Adam(rate)

    warnings, _ = train(tmp_path / "a", *with_peak(5.0), *task())
    assert "mend its schedule" in warnings["spike"].message
    warnings, model = train(tmp_path / "b", *with_peak(0.01), *task())
    assert (warnings, error(model, *task()) < 0.01) == ({}, True)


def stack(hidden, head, *last):
    first = layers.Dense(8, hidden, kernel_initializer=POSITIVE, name="hidden")
    return [first, layers.Dense(1, head, kernel_initializer=POSITIVE, name="head"), *last]


def clip():
    return layers.Lambda(lambda v: keras.ops.clip(v, 0, 9), name="clip")


DEAD = {  # the model, the layer to be named, words of the advice, and the model that follows it
    "relu at the end": (lambda: stack("softplus", "relu"), "head", "leave it out", (None, None)),
    "hidden relu": (lambda: stack("relu", None), "hidden", "leaky", ("leaky_relu", None)),
    "sigmoid": (lambda: stack(None, "sigmoid"), "head", "Leave out", (None, None)),
    "clip": (lambda: stack(None, None, clip()), "clip", "Leave out", (None, None)),
}


@pytest.mark.parametrize("kind", DEAD)
def test_a_dead_run_learns_once_its_layer_and_its_inputs_are_mended(kind, tmp_path, capsys):
    build, layer, advice, activations = DEAD[kind]
    x, y = task()
    y += 4
    warnings, model = train(tmp_path / "a", build(), keras.optimizers.Adam(0.1), 40 + 5 * x, y)
    assert warnings["dead_run"].tensor == layer
    assert advice in warnings["dead_run"].message
    assert capsys.readouterr().err.count("[dead_run]") == 1
    assert error(model, 40 + 5 * x, y) > 0.9

    warnings, model = train(tmp_path / "b", stack(*activations), keras.optimizers.Adam(0.05), x, y)
    assert (warnings, error(model, x, y) < 0.05) == ({}, True)


def test_a_dead_run_shows_in_a_light_record(tmp_path):
    x, y = task()
    optimizer = keras.optimizers.Adam(0.1)
    warnings, _ = train(
        tmp_path, stack("softplus", "relu"), optimizer, 40 + 5 * x, y + 4, detail="light"
    )
    assert "No gradient reaches any weight" in warnings["dead_run"].message


def test_masks_of_255_are_learnt_once_they_are_divided_by_it(tmp_path):
    x, y = task()
    mask = (y > 0).astype("float32")

    def run(folder, targets):
        parts = [layers.Dense(8, "relu"), layers.Dense(1, "sigmoid")]
        optimizer = keras.optimizers.Adam(0.05)
        return train(tmp_path / folder, parts, optimizer, x, targets, "binary_crossentropy")

    warnings, model = run("a", 255 * mask)
    assert [(kind, warning.step) for kind, warning in warnings.items()] == [
        ("target_out_of_range", 0)
    ]
    assert "divide a mask by 255" in warnings["target_out_of_range"].message
    assert error(model, x, mask) > 0.9
    warnings, model = run("b", mask)
    assert (warnings, error(model, x, mask) < 0.1) == ({}, True)
