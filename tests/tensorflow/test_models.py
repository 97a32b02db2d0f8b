"""Each kind of model: the callback leaves its training alone, and finds its failure."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers

from tests.tensorflow.training import (
    BATCH,
    assert_same,
    data,
    fit,
    fit_plainly,
    names,
    regressor,
    state,
    where,
)


def compiled(model, loss="mse", **options):
    model.compile(keras.optimizers.Adam(0.01), loss, jit_compile=False, **options)
    return model


class Subclassed(keras.Model):
    def __init__(self, forward=lambda self, x: self.head(self.hidden(x))):
        super().__init__()
        self.hidden, self.head = (
            layers.Dense(4, "tanh", name="hidden"),
            layers.Dense(1, name="head"),
        )
        self.forward = forward

    def build(self, shape):
        self.hidden.build(shape)
        self.head.build(shape)

    def call(self, x):
        return self.forward(self, x)


class OwnStep(Subclassed):
    def train_step(self, data):
        x, y = data
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(self(x) - y))
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"loss": loss}


class Gan(keras.Model):
    def __init__(self):
        super().__init__()
        self.generator, self.critic = (
            keras.Sequential([keras.Input((4,)), layers.Dense(units, name="dense")], name=name)
            for name, units in (("generator", 4), ("critic", 1))
        )
        self.seeds = keras.random.SeedGenerator(0)
        self.for_critic, self.for_generator = keras.optimizers.Adam(), keras.optimizers.Adam()
        self.built = True

    def train_step(self, data):
        noise = keras.random.normal(tf.shape(data[0]), seed=self.seeds)
        with tf.GradientTape() as tape:
            scores = self.critic(self.generator(noise)) - self.critic(data[0])
            loss = tf.reduce_mean(tf.nn.softplus(scores))
        weights = self.critic.trainable_weights
        self.for_critic.apply(tape.gradient(loss, weights), weights)
        with tf.GradientTape() as tape:
            fooled = tf.reduce_mean(tf.nn.softplus(-self.critic(self.generator(noise))))
        weights = self.generator.trainable_weights
        self.for_generator.apply(tape.gradient(fooled, weights), weights)
        return {"loss": loss}


def nested():
    block = keras.Sequential([layers.Dense(3, name="inner"), layers.Dropout(0.3)], name="block")
    return regressor(block, layers.BatchNormalization())


def several_outputs():
    x = keras.Input((4,))
    hidden = layers.Dense(3, name="hidden")(x)
    output = layers.Add(name="sum")([layers.Dense(1, name=n)(hidden) for n in ("left", "right")])
    return compiled(keras.Model(x, output))


def branching(self, x):
    return self.head(tf.cond(x[0, 1] > 0, lambda: self.hidden(x), lambda: 2 * self.hidden(x)))


def looping(self, x):
    body = lambda i, h: (i + 1, self.hidden(h))  # noqa: E731
    return self.head(tf.while_loop(lambda i, _: i < 3, body, (0, x))[1])


def inner_function(self, x):
    return self.head(tf.function(lambda x: self.hidden(x))(x))


def recurrent(make):
    return regressor(layers.Reshape((5, 1)), make(3, name="rnn"))


def under(policy, **options):
    keras.config.set_dtype_policy(policy)
    return regressor(**options)


def accumulating():
    return regressor(optimizer=keras.optimizers.Adam(clipnorm=1, gradient_accumulation_steps=2))


MODELS = {
    "nested": (nested, "block/inner"),
    "functional": (several_outputs, "sum"),
    "subclassed": (lambda: compiled(Subclassed()), "head"),
    "own train_step": (lambda: compiled(OwnStep()), "head"),
    "gan": (lambda: compiled(Gan()), "critic/dense#3"),
    "called twice": (
        lambda: compiled(Subclassed(lambda m, x: m.head(m.hidden(m.hidden(x))))),
        "hidden#2",
    ),
    "tf.cond": (lambda: compiled(Subclassed(branching)), "hidden"),
    "tf.while_loop": (lambda: compiled(Subclassed(looping)), "hidden"),
    "inner tf.function": (lambda: compiled(Subclassed(inner_function)), "hidden"),
    "lstm": (lambda: recurrent(layers.LSTM), "rnn"),
    "gru": (lambda: recurrent(layers.GRU), "rnn"),
    "run_eagerly": (lambda: regressor(run_eagerly=True), "hidden"),
    "xla": (lambda: regressor(layers.Dropout(0.3), jit_compile=True), "hidden"),
    "steps_per_execution": (lambda: regressor(steps_per_execution=3), "hidden"),
    "mixed_float16": (lambda: under("mixed_float16"), "hidden"),
    "mixed_bfloat16": (lambda: under("mixed_bfloat16"), "hidden"),
    "accumulation": (accumulating, "hidden"),
}


def build(kind):
    keras.utils.set_random_seed(0)
    return MODELS[kind][0]()


@pytest.mark.parametrize("kind", MODELS)
def test_training_is_bit_identical_up_to_a_bad_input_that_is_found(tmp_path, no_grappler, kind):
    x, y = data(7, bad=(6, 5))
    fit_plainly(plain := build(kind), x[: 6 * BATCH], y[: 6 * BATCH])
    model, states = build(kind), []
    watcher = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_, **__: states.append(state(model))
    )
    run = fit(model, x, y, tmp_path, watcher)
    assert_same(states[-2], state(plain), xla=kind == "xla")
    assert where(run) == (6, "input", None, "bad_input", [5]), str(run.verdict)
    assert run.series("loss").step.tolist() == list(range(7))
    assert MODELS[kind][1] in names(run, "activation")


def test_several_inputs_and_outputs_have_a_row_each(tmp_path):
    inputs = {name: keras.Input((4,), name=name) for name in ("a", "b")}
    joined = layers.Concatenate(name="joined")(list(inputs.values()))
    outputs = {name: layers.Dense(1, name=name)(joined) for name in ("age", "price")}
    model = compiled(keras.Model(inputs, outputs), {"age": "mse", "price": "mse"})
    x, y = data()
    price = np.where(np.arange(len(y))[:, None] == 19, np.inf, y)
    run = fit(model, {"a": x, "b": x}, {"age": y, "price": price}, tmp_path)
    assert names(run, "input") == ["x/a", "x/b", "y/age", "y/price"]
    assert where(run) == (2, "input", None, "bad_target", [3])
    assert run.verdict.failure.tensor == "y/price"
