"""detail="sampled" measures the layers in some steps, and all else in every step."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tb_nan_plugin import Monitor
from tb_nan_plugin.recording.policy import sampling
from tb_nan_plugin.recording.tensorflow.measure import devices
from tests.tensorflow.training import (
    assert_same,
    batches,
    data,
    fit,
    fit_plainly,
    only_run,
    regressor,
    state,
    step_of,
    where,
)

LAYER_ROWS = {(name, phase) for name in ("hidden", "head") for phase in ("activation", "gradient")}


@pytest.fixture(autouse=True)
def every_third(monkeypatch):
    monkeypatch.setattr(sampling, "EVERY", 3)


@pytest.mark.parametrize("mode", [{}, {"jit_compile": True}, {"run_eagerly": True}], ids=str)
def test_the_rows_are_those_of_full_detail(tmp_path, mode):
    runs = []
    for detail in ("full", "sampled"):
        keras.utils.set_random_seed(0)
        runs.append(fit(regressor(**mode), *data(7), tmp_path / detail, detail=detail))
    full, sampled = runs
    assert set(sampled.tensors) == set(full.tensors)
    for key in full.tensors:
        steps = [0, 3, 6] if key[:2] in LAYER_ROWS else list(range(7))
        assert sampled.series(*key).step.tolist() == steps, key
        assert sampled.series(*key).norm == pytest.approx(full.series(*key).norm[steps], rel=1e-4)


def test_one_trace_serves_all_steps_so_that_seeded_draws_are_the_same(tmp_path, no_grappler):
    def build():
        keras.utils.set_random_seed(0)
        return regressor(layers.Lambda(lambda x: tf.nn.dropout(x, 0.3)))

    fit_plainly(plain := build(), *data())
    fit(model := build(), *data(), tmp_path, detail="sampled")
    assert_same(state(model), state(plain))


def test_xla_compiles_the_layers_out_of_the_other_steps(tmp_path):
    model, (x, y), sizes = regressor(), data(1), []
    with Monitor(tmp_path, model, model.optimizer, detail="sampled", replay=False) as monitor:
        train = monitor.function(step_of(model), jit_compile=True)
        for _ in range(2):
            train(x, y)
            text = train._tracer.function.experimental_get_compiler_ir(x, y)("optimized_hlo")
            assert " conditional(" not in text
            sizes.append(text.count(" reduce("))
    assert sizes[0] > sizes[1]


def test_a_failure_between_samples_gets_its_layers_from_the_replay(tmp_path, mirrored):
    with mirrored.scope():
        model = regressor()
    run = fit(model, *data(bad=(4, 6)), tmp_path, detail="sampled", on_failure="skip")
    assert where(run) == (4, "input", None, "bad_input", [6])
    hidden = run.series("hidden", replica=1)
    assert (hidden.step.tolist(), hidden.nan.tolist()) == ([0, 3, 4], [0, 0, 5])


def test_functions_that_share_a_step_are_sampled_together(tmp_path):
    both = [regressor(), regressor()]
    with Monitor(tmp_path, both, [m.optimizer for m in both], detail="sampled") as monitor:
        functions = [monitor.function(step_of(model)) for model in both]
        for batch in batches(*data(5)):
            for train in functions:
                train(*batch)
    run = only_run(tmp_path)
    for name in ("net/hidden", "train_step/net/hidden"):
        assert run.series(name).step.tolist() == [0, 3]


@pytest.mark.parametrize(("accelerator", "steps"), [(False, range(5)), (True, [0, 3])])
@pytest.mark.parametrize("replay", [True, False])
def test_by_default_only_an_accelerator_samples(tmp_path, monkeypatch, accelerator, steps, replay):
    monkeypatch.setattr(devices, "is_accelerator", lambda _: accelerator)
    run = fit(regressor(), *data(5), tmp_path, replay=replay)
    np.testing.assert_array_equal(run.series("hidden").step, steps)
