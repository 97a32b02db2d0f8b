"""The callback beside Keras's own callbacks and inputs, in both Kerases."""

import copy

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras

from tb_nan_plugin import NumericsCallback, load
from tests.tensorflow.training import BATCH, assert_same, batches, data

both = pytest.mark.parametrize("k", [keras, tf_keras], ids=lambda k: k.__name__)


def build(k):
    k.utils.set_random_seed(0)
    model = k.Sequential([k.Input((4,)), k.layers.Dense(5, "tanh"), k.layers.Dense(2)])
    model.compile("adam", k.losses.SparseCategoricalCrossentropy(True), metrics=["accuracy"])
    return model


def labelled():
    x, y = data()
    return x, (y[:, 0] > 0).astype("int32")


def stock_callbacks(k, folder):
    return [
        k.callbacks.TensorBoard(str(folder), histogram_freq=1, update_freq=1),
        k.callbacks.BackupAndRestore(str(folder / "backup")),
        k.callbacks.ModelCheckpoint(str(folder / "model.keras")),
        k.callbacks.LearningRateScheduler(lambda epoch: 0.01 / (1 + epoch)),
        k.callbacks.ReduceLROnPlateau(patience=0),
        k.callbacks.EarlyStopping(patience=5, restore_best_weights=True),
        k.callbacks.TerminateOnNaN(),
        k.callbacks.CSVLogger(str(folder / "log.csv")),
    ]


@both
@pytest.mark.parametrize("place", [0, 8], ids=["first", "last"])
def test_stock_callbacks_see_what_they_would_without_it(tmp_path, no_grappler, k, place):
    results = []
    for folder in (tmp_path / "plain", tmp_path / "ours"):
        folder.mkdir()
        model, callbacks = build(k), stock_callbacks(k, folder)
        callbacks[place:place] = [NumericsCallback(folder)] if results else []
        options = {"validation_data": labelled(), "shuffle": False, "callbacks": callbacks}
        history = model.fit(*labelled(), BATCH, epochs=3, **options).history
        results.append((history, (folder / "log.csv").read_text(), model.get_weights()))
    assert results[0][:2] == results[1][:2]
    assert_same(results[0][2], results[1][2])
    assert_same(copy.deepcopy(model).get_weights(), results[0][2])
    runs = load(tmp_path)
    plain, ours = (runs[f"{name}/train"].series("batch_loss") for name in ("plain", "ours"))
    assert_same([ours.step, ours.max], [plain.step, plain.max])
    rates = runs["ours/numerics"].series("gradients:learning_rate").max
    assert rates == pytest.approx(np.repeat([0.01, 0.01 / 2, 0.01 / 3], 6))


def sequence(k, x, y):
    class Batches(k.utils.Sequence):
        def __len__(self):
            return len(x) // BATCH

        def __getitem__(self, index):
            return list(batches(x, y))[index]

    return Batches()


INPUTS = {
    "generator": lambda k, x, y: {"x": (batch for batch in batches(x, y)), "steps_per_epoch": 6},
    "sequence": lambda k, x, y: {"x": sequence(k, x, y)},
    "unknown length": lambda k, x, y: {
        "x": tf.data.Dataset.from_tensor_slices((x, y)).filter(lambda *_: True).batch(BATCH)
    },
    "class weights": lambda k, x, y: {
        "x": x,
        "y": y,
        "batch_size": BATCH,
        "class_weight": {0: 1.0, 1: 3.0},
    },
}


@both
@pytest.mark.filterwarnings("ignore:Your input ran out of data")
@pytest.mark.parametrize("kind", INPUTS)
def test_each_kind_of_input_trains_the_same(tmp_path, no_grappler, k, kind):
    weights = []
    for callbacks in ([], [NumericsCallback(tmp_path)]):
        model = build(k)
        model.fit(**INPUTS[kind](k, *labelled()), shuffle=False, verbose=0, callbacks=callbacks)
        weights.append(model.get_weights())
    assert_same(*weights)
    assert load(tmp_path)["numerics"].series("loss").step.tolist() == list(range(6))
