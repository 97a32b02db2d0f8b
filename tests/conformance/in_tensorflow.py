import functools
from types import SimpleNamespace

import keras
import tensorflow as tf

from tb_nan_plugin import Monitor

OPS = SimpleNamespace(
    **{name: getattr(tf.math, name) for name in ("acos", "exp", "log", "sigmoid", "sqrt", "tanh")},
    sum=tf.reduce_sum,
    mean=tf.reduce_mean,
    max=tf.reduce_max,
    where=tf.where,
    clip=tf.clip_by_value,
    isfinite=tf.math.is_finite,
    softmax=tf.nn.softmax,
    log_softmax=tf.nn.log_softmax,
    log_sigmoid=tf.math.log_sigmoid,
    transpose=tf.transpose,
    take=tf.gather,
    reshape=tf.reshape,
    array=tf.constant,
    float16=functools.partial(tf.cast, dtype=tf.float16),
    float32=functools.partial(tf.cast, dtype=tf.float32),
)


class Training:
    def __init__(self, setup):
        middle = functools.partial(setup.middle, OPS)
        layers = [
            keras.layers.Dense(len(setup.head), use_bias=False, name="hidden"),
            keras.layers.Lambda(middle, (len(setup.head),), name="middle"),
            keras.layers.Dense(setup.head.shape[1], use_bias=False, name="head"),
        ]
        self._setup, self._model = setup, keras.Sequential([keras.Input((4,)), *layers])
        self._model.set_weights([setup.hidden, setup.head])
        self._optimizer = keras.optimizers.SGD(setup.rate)
        if setup.adam:
            self._optimizer = keras.optimizers.Adam(setup.rate, global_clipnorm=1.0)
        self._optimizer.build(self._model.trainable_variables)

    def monitor(self, log_dir, **options):
        monitor = Monitor(log_dir, self._model, self._optimizer, **options)
        self.step, self.evaluate = monitor.function(self.step), monitor.function(self._loss)
        return monitor

    def step(self, x, y):
        with tf.GradientTape() as tape:
            loss = self._loss(x, y)
        variables = self._model.trainable_variables
        self._optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables, strict=True))
        return loss

    def state(self):
        return [v.numpy() for v in (*self._model.variables, *self._optimizer.variables)]

    def _loss(self, x, y):
        return self._setup.loss(OPS, self._model(x), y)
