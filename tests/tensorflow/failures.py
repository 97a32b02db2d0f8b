"""Small trainings that fail, each with the cause to be named and the advised fix.

Each takes `fixed`, and returns a compiled model, x and y. The answers are model-labelled.
"""

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from tests.tensorflow.training import BATCH, data, regressor

STEP, ROW = 3, 5
BAD = STEP * BATCH + ROW
FAILURES = {}


def failure(cause, phase, layer=None, *, advice, op=None, rows=None):
    """`advice` is the part of the verdict's fix that the fixed training follows."""

    def register(build):
        build.truth, build.advice, build.op, build.rows = (cause, phase, layer), advice, op, rows
        FAILURES[build.__name__] = build
        return build

    return register


def behind(function, value, optimizer=None):
    """`function` is applied to a trained gain times inputs of 0.1 to 0.9, and one of `value`."""
    x = np.random.default_rng(0).uniform(0.1, 0.9, (6 * BATCH, 4)).astype("float32")
    x[BAD] = value
    gain = layers.Dense(4, use_bias=False, kernel_initializer="identity", name="gain")
    own = layers.Lambda(function, output_shape=(4,), name="own")
    model = keras.Sequential([keras.Input((4,)), gain, own, layers.Dense(1, name="head")])
    model.compile(optimizer or keras.optimizers.SGD(1e-6), "mse", jit_compile=False)
    return model, x, data()[1]


def classifier(loss, activation=None, classes=3):
    x, _ = data()
    y = np.eye(classes, dtype="float32")[np.arange(len(x)) % classes]
    model = keras.Sequential([keras.Input((4,)), layers.Dense(classes, activation, name="head")])
    model.compile("sgd", loss, jit_compile=False)
    return model, x, y


@failure("bad_input", "input", advice="tf.math.is_finite(x)", rows=[ROW])
def a_hole_that_pooling_swallows(fixed):
    x = np.random.default_rng(0).normal(size=(6 * BATCH, 8, 8, 1)).astype("float32")
    x[BAD, 3, 3] = 0 if fixed else np.nan
    model = keras.Sequential(
        [layers.Conv2D(2, 3), layers.MaxPooling2D(), layers.Flatten(), layers.Dense(1)]
    )
    model.compile("adam", "mse", jit_compile=False)
    return model, x, data()[1]


@failure("label_out_of_range", "loss", advice="ignore_class", rows=[ROW])
def a_padding_label_under_xla(fixed):
    model, x, _ = classifier("mse")
    loss = keras.losses.SparseCategoricalCrossentropy(True, ignore_class=-1 if fixed else None)
    model.compile("sgd", loss, jit_compile=True)
    return model, x, np.where(np.arange(len(x)) == BAD, -1, 0)


@failure("outside_domain", "activation", "own", advice="tf.eye", op="Cholesky", rows=[ROW])
def factoring_a_singular_matrix(fixed):
    def factor(x):
        return tf.linalg.diag_part(tf.linalg.cholesky(tf.linalg.diag(x) + 1e-5 * fixed * tf.eye(4)))

    return behind(factor, 0)


@failure("log_of_zero", "loss", advice="tf.maximum(x, 1e-7)", op="Log", rows=[ROW])
def divergence_from_a_target_of_zero(fixed):
    def loss(y, logits):
        return y * (tf.math.log(tf.maximum(y, 1e-7) if fixed else y) - tf.nn.log_softmax(logits))

    model, x, y = classifier(loss)
    y = 0.7 * y + 0.1
    y[BAD] = [1, 0, 0]
    return model, x, y


@failure("infinite_slope", "gradient", "own", advice="Add 1e-12", op="Sqrt", rows=[ROW])
def deviation_of_a_constant_row(fixed):
    def scaled(x):
        return x + tf.sqrt(tf.math.reduce_variance(x, -1, keepdims=True) + 1e-12 * fixed)

    return behind(scaled, 0)


@failure("unselected_branch", "gradient", "own", advice="tf.minimum(x, 20.0)", op="Exp", rows=[ROW])
def elu_by_hand(fixed):
    def elu(x):
        return tf.where(x > 0, x, tf.exp(tf.minimum(x, 20.0) if fixed else x))

    return behind(elu, 100)


@failure("infinite_slope", "gradient", "own", advice="Add 1e-12", op="Sqrt", rows=[ROW])
def spectrum_of_silence(fixed):
    def magnitudes(x):
        spectrum = tf.signal.fft(tf.cast(x + tf.square(x) * [0, 1, 3, 7], tf.complex64))
        return tf.sqrt(tf.math.real(spectrum) ** 2 + tf.math.imag(spectrum) ** 2 + 1e-12 * fixed)

    return behind(magnitudes, 0)


@failure("division_by_zero", "activation", "own", advice="divide_no_nan", op="RealDiv", rows=[ROW])
def dividing_by_a_complex_zero(fixed):
    def phases(x):
        z = tf.complex(x, x[:, ::-1])
        return tf.math.imag((tf.math.divide_no_nan if fixed else tf.divide)(tf.math.conj(z), z))

    return behind(phases, 0)


@failure("division_by_zero", "activation", "pool", advice="all padding", rows=[ROW])
def averaging_a_sequence_of_padding(fixed):
    x = np.random.default_rng(0).integers(1, 9, (6 * BATCH, 3))
    x[BAD] *= fixed
    pool = layers.GlobalAveragePooling1D(name="pool")
    model = keras.Sequential([layers.Embedding(9, 4, mask_zero=True), pool, layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=False)
    return model, x, data()[1]


@failure("division_by_zero", "weight", "hidden", advice="beta_1 must be below 1")
def adam_that_never_forgets(fixed):
    return regressor(optimizer=keras.optimizers.Adam(beta_1=0.9 if fixed else 1.0)), *data()


@failure("float16_overflow", "activation", "own", advice="Mask with -3e4", op="Cast")
def a_mask_too_large_for_float16(fixed):
    def attend(x):
        padding = tf.constant([0, 0, 0, 1], tf.float16)
        scores = tf.cast(x, tf.float16) + padding * tf.cast(-3e4 if fixed else -1e9, tf.float16)
        return tf.cast(tf.nn.softmax(scores), tf.float32)

    return behind(attend, 0.5)


@failure("division_by_zero", "gradient", "own", advice="divide_no_nan", op="RealDiv", rows=[ROW])
def a_custom_gradient_that_divides(fixed):
    divide = tf.math.divide_no_nan if fixed else tf.divide
    return behind(tf.custom_gradient(lambda x: (2 * x, lambda g: divide(g, x))), 0)


@failure("infinite_slope", "gradient", "own", advice="Add 1e-12", op="Sqrt", rows=[ROW])
def a_root_that_is_recomputed(fixed):
    return behind(tf.recompute_grad(lambda x: tf.sqrt(x + 1e-12 * fixed)), 0)


@failure("infinite_slope", "gradient", "own", advice="Add 1e-12", op="Sqrt", rows=[ROW])
def a_root_in_a_function_of_its_own(fixed):
    root = tf.function(lambda x: tf.sqrt(x + 1e-12 * fixed))
    return behind(lambda x: root(x), 0)


@failure("empty_reduction", "loss", advice="divide_no_nan", op="Mean")
def mean_over_no_positives(fixed):
    def loss(y, output):
        errors = tf.boolean_mask(tf.square(y - output), y > 0)
        count = tf.cast(tf.size(errors), tf.float32)
        return (
            tf.math.divide_no_nan(tf.reduce_sum(errors), count) if fixed else tf.reduce_mean(errors)
        )

    x, y = data()
    y = np.abs(y)
    y[STEP * BATCH : (STEP + 1) * BATCH] = -1
    return regressor(loss=loss), x, y


@failure("divergence", "loss", advice="scale inputs and targets")
def unscaled_features(fixed):
    x, y = data(30)
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=False)
    return model, x if fixed else 100 * x, y


@failure("outlier", "loss", advice="drop the outlier")
def one_finite_outlier_throws_the_weights_out(fixed):
    x, y = data()
    x[BAD, 0] = 0 if fixed else 1e13
    model = keras.Sequential([keras.Input((4,)), layers.Dense(1)])
    model.compile("sgd", "mse", jit_compile=False)
    return model, x, y


@failure("infinite_slope", "gradient", "sparse", advice="Add 1e-12", op="Sqrt")
def the_length_of_a_new_bias_as_a_regularizer(fixed):
    class Length(keras.regularizers.Regularizer):
        def __call__(self, bias):
            return tf.sqrt(tf.reduce_sum(bias * bias) + 1e-12 * fixed)

    return regressor(layers.Dense(3, bias_regularizer=Length(), name="sparse")), *data()


@failure("mask_arithmetic", "loss", advice="targets that are masked", rows=[ROW])
def a_label_that_the_prior_rules_out(fixed):
    model, x, _ = classifier(keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    model.get_layer("head").bias.assign([0, 0, -np.inf])
    return model, x, np.where(np.arange(len(x)) == BAD, 0 if fixed else 2, 1)


@failure("float16_overflow", "activation", "wide", advice='dtype="float32"', rows=[ROW])
def large_features_in_float16(fixed):
    x, y = data()
    x[BAD] = 3e4
    dtype = "float32" if fixed else "mixed_float16"
    wide = layers.Dense(2, kernel_initializer="ones", dtype=dtype, name="wide")
    model = keras.Sequential(
        [keras.Input((4,)), wide, layers.LayerNormalization(), layers.Dense(1)]
    )
    model.compile("sgd", "mse", jit_compile=False)
    return model, x, y


@failure("clipping_overflow", "clip", advice="clipvalue=1.0")
def a_norm_too_large_to_square(fixed):
    optimizer = keras.optimizers.SGD(1e-3, **{"clipvalue" if fixed else "global_clipnorm": 1.0})
    model, x, y = behind(tf.identity, 1e15, optimizer)
    return model, x, y


@failure("optimizer_overflow", "weight", "gain", advice="clipvalue=1.0")
def a_gradient_too_large_for_adam(fixed):
    return behind(tf.identity, 1e15, keras.optimizers.Adam(clipvalue=1.0 if fixed else None))


@failure("epsilon_underflow", "weight", "gain", advice="1e-7 or more")
def adam_without_epsilon(fixed):
    return behind(lambda x: x * [1, 1, 1, 0], 0.5, keras.optimizers.Adam(epsilon=1e-7 * fixed))


@failure("bad_learning_rate", "weight", "hidden", advice="Check the schedule")
def a_schedule_that_runs_past_its_end(fixed):
    class Decay(keras.optimizers.schedules.LearningRateSchedule):
        def __call__(self, step):
            left = 1 - tf.cast(step, tf.float32) / 2.5
            return 0.01 * tf.sqrt(tf.maximum(left, 0) if fixed else left)

    return regressor(optimizer=keras.optimizers.SGD(Decay())), *data()


@failure("bad_initial_weights", "weight", "head", advice="build the model anew")
def a_poisoned_checkpoint(fixed):
    model = regressor()
    model.get_layer("head").bias.assign([0 if fixed else np.nan])
    return model, *data()


@failure("bad_optimizer_state", "weight", "hidden", advice="Create a new optimizer")
def moments_left_from_a_failed_run(fixed):
    model = regressor()
    weights = model.get_weights()
    model.train_on_batch(*data(1, bad=(0, 0)))
    model.set_weights(weights)
    if fixed:
        model.compile("adam", "mse", jit_compile=False)
    return model, *data()


@failure("normalization_statistics", "weight", "norm", advice="remove or clip it")
def an_outlier_before_batch_normalisation(fixed):
    x, y = data()
    x[BAD, 0] = 1e25
    model = keras.Sequential(
        [keras.Input((4,)), layers.BatchNormalization(name="norm"), layers.Dense(1)]
    )
    model.compile("sgd", "mse", jit_compile=False)
    return model, x.clip(-10, 10) if fixed else x, y


@failure("zero_row", "loss", advice="from_logits=True", rows=[ROW])
def relu_for_softmax(fixed):
    loss = keras.losses.CategoricalCrossentropy(from_logits=fixed)
    model, x, y = classifier(loss, None if fixed else "relu")
    model.set_weights([np.ones((4, 3)), np.zeros(3)])
    x = np.abs(x) + 1
    x[BAD] = -1
    return model, x, y
