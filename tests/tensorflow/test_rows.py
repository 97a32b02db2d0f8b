"""What Monitor and the callback record, against values worked out apart from them."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tb_nan_plugin import Monitor, NumericsCallback, summary
from tests.tensorflow.training import (
    BATCH,
    batches,
    data,
    fit,
    names,
    norm,
    only_run,
    regressor,
    step_of,
)


@pytest.mark.parametrize("mode", [{}, {"jit_compile": True}, {"run_eagerly": True}], ids=str)
def test_a_step_is_recorded_in_execution_order_with_its_true_values(tmp_path, mode):
    model, (x, y) = regressor(optimizer=keras.optimizers.SGD(0.1), **mode), data(1)
    with tf.GradientTape() as tape:
        hidden = model.layers[0](x)
        output = model.layers[1](hidden)
        loss = tf.reduce_mean(tf.square(output - y))
    gradients, grad_outputs = tape.gradient(loss, [model.trainable_weights, [output, hidden]])
    run = fit(model, x, y, tmp_path)
    variables = ["hidden/kernel", "hidden/bias", "head/kernel", "head/bias"]
    expected = {
        ("x", "input"): [x],
        ("y", "input"): [y],
        ("hidden", "activation"): [hidden],
        ("head", "activation"): [output],
        ("loss", "loss"): [loss],
        ("head", "gradient"): grad_outputs[:1],
        ("hidden", "gradient"): grad_outputs[1:],
        **{(f"gradients/{n}", "gradient"): [g] for n, g in zip(variables, gradients, strict=True)},
        ("gradients", "gradient"): gradients,
        ("gradients:learning_rate", "weight"): [0.1],
        **{(n, "weight"): [w] for n, w in zip(variables, model.get_weights(), strict=True)},
        ("weights", "weight"): model.get_weights(),
    }
    assert [tensor[:2] for tensor in run.tensors] == list(expected)
    for key, arrays in expected.items():
        assert run.series(*key).norm == pytest.approx([norm(arrays)], 1e-5), key
    assert run.series("hidden").min == pytest.approx([np.min(hidden)], 1e-5)


@pytest.mark.parametrize("kind", ["clipvalue", "clipnorm", "global_clipnorm"])
def test_the_optimizers_own_clipping_is_seen_from_both_sides(tmp_path, kind):
    w, optimizer = keras.Variable(np.float32(0), name="w"), keras.optimizers.SGD(0.1, **{kind: 3})
    with Monitor(tmp_path, w, optimizer) as monitor:

        @monitor.function
        def train():
            with tf.GradientTape() as tape:
                loss = (w - 2) ** 2
            optimizer.apply(tape.gradient(loss, [w]), [w])

        for _ in range(5):
            train()
    run = only_run(tmp_path)
    assert run.series("gradients", "gradient").norm == pytest.approx([4, 3.4, 2.8, 2.24, 1.792])
    assert run.series("gradients", "clip").norm == pytest.approx([3, 3, 2.8, 2.24, 1.792])
    assert run.series(f"gradients:{kind}").max.tolist() == [3] * 5


def test_clipping_by_hand_is_seen_from_both_sides(tmp_path):
    w, optimizer = tf.Variable(0.0), keras.optimizers.SGD(0.1)
    with Monitor(tmp_path, w, optimizer) as monitor:

        @monitor.function
        def train():
            with tf.GradientTape() as tape:
                loss = (w - 2) ** 2
            optimizer.apply(tf.clip_by_global_norm(tape.gradient(loss, [w]), 3)[0], [w])

        train()
    run = only_run(tmp_path)
    norms = [run.series("gradients", phase).norm.item() for phase in ("gradient", "clip")]
    assert norms == pytest.approx([4, 3])


@pytest.mark.parametrize(
    ("activation", "loss", "units"),
    [("softmax", "sparse_categorical_crossentropy", 3), ("sigmoid", "binary_crossentropy", 1)],
)
def test_logits_are_found_behind_a_fused_activation(tmp_path, activation, loss, units):
    model = keras.Sequential([keras.Input((4,)), layers.Dense(units, activation, name="head")])
    model.compile("sgd", loss, jit_compile=False)
    x, y = 200 * data(1)[0], np.zeros((BATCH, 1), "int32")
    logits, probabilities = x @ model.get_weights()[0], model(x).numpy()
    run = fit(model, x, y, tmp_path)
    assert names(run, "activation") == ["head:logits", "head"]
    assert run.series("head:logits").max == pytest.approx([logits.max()], 1e-5)
    assert run.series("head").zeros.item() == np.sum(probabilities == 0) > 0


@pytest.mark.parametrize("scores", [False, True], ids=["fused", "with scores"])
def test_attention_logits_are_taken_before_masking(tmp_path, scores):
    attention, tokens = layers.MultiHeadAttention(1, 4, name="attention"), keras.Input((2, 2))
    output = attention(tokens, tokens, use_causal_mask=True, return_attention_scores=scores)
    model = keras.Model(tokens, output[0] if scores else output)
    model.compile("sgd", "mse", jit_compile=False)
    x = data(1)[0].reshape(-1, 2, 2)
    query, key = (x @ w[:, 0] for w in attention.get_weights()[0:4:2])
    logits = query @ key.transpose(0, 2, 1) / 2
    series = fit(model, x, x, tmp_path).series("attention:logits")
    assert [series.min.item(), series.max.item()] == pytest.approx(
        [logits.min(), logits.max()], 1e-4
    )


def test_untrained_weights_and_a_schedule_are_recorded_after_the_update(tmp_path):
    schedule = keras.optimizers.schedules.ExponentialDecay(0.1, 1, 0.5)
    model = regressor(
        layers.BatchNormalization(name="bn"), optimizer=keras.optimizers.SGD(schedule)
    )
    run = fit(model, *data(3), tmp_path)
    moving = model.get_layer("bn").moving_mean.numpy()
    assert run.series("bn/moving_mean").norm[-1] == pytest.approx(norm([moving]), 1e-5)
    assert run.series("gradients:learning_rate").max == pytest.approx([0.1, 0.05, 0.025])


def test_gradients_are_unscaled_under_loss_scaling(tmp_path):
    runs = []
    for policy in ("float32", "mixed_float16"):
        keras.utils.set_random_seed(0)
        keras.config.set_dtype_policy(policy)
        optimizer = keras.optimizers.SGD(0.01, global_clipnorm=0.5)
        if policy != "float32":
            optimizer = keras.optimizers.LossScaleOptimizer(optimizer, 256.0)
        runs.append(fit(regressor(optimizer=optimizer), *data(2), tmp_path / policy))
    plain, mixed = runs
    for key in [
        ("hidden", "gradient"),
        ("gradients", "gradient"),
        ("gradients", "clip"),
        ("loss",),
    ]:
        assert mixed.series(*key).norm == pytest.approx(plain.series(*key).norm, 0.01), key
    assert mixed.series("loss_scale").max.tolist() == [256, 256]


@pytest.mark.parametrize("xla", [False, True])
def test_an_embeddings_gradient_sums_repeated_tokens(tmp_path, xla):
    model = keras.Sequential([keras.Input((3,), dtype="int32"), layers.Embedding(9, 2, name="e")])
    model.compile(keras.optimizers.SGD(1.0), "mse", jit_compile=xla)
    before = model.get_weights()[0]
    run = fit(model, np.tile([1, 1, 4], (BATCH, 1)), np.ones((BATCH, 3, 2)), tmp_path)
    moved = norm([model.get_weights()[0] - before])
    assert run.series("gradients/e/embeddings").norm == pytest.approx([moved], 1e-5)


@pytest.mark.parametrize("xla", [False, True])
def test_summary_calls_join_the_steps_record_even_in_a_loop(tmp_path, xla):
    model = regressor()
    with Monitor(tmp_path, model, model.optimizer) as monitor:

        @monitor.function(jit_compile=xla)
        def train(x, y):
            summary.tensor("doubled", 2 * x)
            tf.map_fn(lambda row: (summary.tensor("example", row), row)[1], x)
            return step_of(model)(x, y)

        for x, y in batches(*data(2)):
            train(x, y)
    run, norms = only_run(tmp_path), [norm(x) for x, _ in batches(*data(2))]
    assert run.series("doubled").norm == pytest.approx(2 * np.array(norms), 1e-5)
    assert run.series("example").norm == pytest.approx(norms, 1e-5)
    assert run.series("example").size.tolist() == [BATCH * 4] * 2


def test_the_forward_pass_runs_once_for_each_step(tmp_path):
    calls = tf.Variable(0)

    class Counting(layers.Layer):
        def call(self, x):
            calls.assign_add(1)
            return x

    model = regressor(Counting())
    calls.assign(0)
    assert fit(model, *data(5), tmp_path).verdict.last_step == 4
    assert calls.numpy() == 5


@pytest.mark.parametrize("options", [{"exclude": "hid"}, {"include": ["^head$"]}], ids=str)
def test_layers_that_are_left_out_still_count_in_the_totals(tmp_path, options):
    model = regressor()
    run = fit(model, *data(2), tmp_path, **options)
    assert not [name for name, _, _ in run.tensors if "hidden" in name]
    assert names(run, "activation") == ["head"]
    assert run.series("weights").norm[-1] == pytest.approx(norm(model.get_weights()), 1e-5)


def test_light_detail_keeps_the_loss_the_logits_and_the_totals(tmp_path):
    loss = keras.losses.BinaryCrossentropy(from_logits=True)
    model = regressor(optimizer=keras.optimizers.SGD(clipnorm=1), loss=loss)
    x, y = data(2)
    run = fit(model, x, y > 0, tmp_path, detail="light")
    assert [f"{phase} {name}" for name, phase, _ in run.tensors if ":" not in name] == [
        "input y",  # A cross-entropy's targets may be out of range.
        "activation head",
        "loss loss",
        "gradient gradients",
        "clip gradients",
        "weight weights",
    ]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"on_failure": "halt"}, "use one of 'warn', 'skip', 'stop', 'raise'"),
        ({"detail": "some"}, "use one of 'auto', 'full'"),
        ({"include": "("}, "no regular expression"),
        ({"capture_dir": True}, "must be a folder's path"),
    ],
)
def test_a_bad_option_is_refused_up_front(tmp_path, options, advice):
    with pytest.raises((ValueError, TypeError), match=advice):
        NumericsCallback(tmp_path, **options)


def test_monitor_refuses_what_is_no_model(tmp_path):
    with pytest.raises(TypeError, match="model must be a Keras model"):
        Monitor(tmp_path, keras.optimizers.SGD(), regressor())
