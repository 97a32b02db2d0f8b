"""The same small training in each framework, behind one interface.

The model is `hidden` (4 to 6, no bias), `middle` and `head` (6 to 1), trained by Adam on a squared
error. `middle` is a tanh, or adds each row's length, whose slope is infinite at 0.
"""

import numpy as np

BATCH = 8
_rng = np.random.default_rng(0)
HIDDEN, HEAD = (
    _rng.normal(size=(4, 6)).astype("float32"),
    _rng.normal(size=(6, 1)).astype("float32"),
)


class TensorFlow:
    sqrt, select = "Sqrt", "tf.where"

    def __init__(self, lengths=False):
        import keras
        import tensorflow as tf

        def middle(h):
            return h + tf.sqrt(tf.reduce_sum(h * h, 1, keepdims=True)) if lengths else tf.tanh(h)

        layers = [
            keras.layers.Dense(6, use_bias=False, name="hidden"),
            keras.layers.Lambda(middle, name="middle"),
            keras.layers.Dense(1, use_bias=False, name="head"),
        ]
        self.model = keras.Sequential([keras.Input((4,)), *layers])
        self.model.set_weights([HIDDEN, HEAD])
        self.optimizer = keras.optimizers.Adam(0.01, global_clipnorm=1.0)
        self.optimizer.build(self.model.trainable_variables)

    def monitor(self, log_dir, **options):
        import tensorflow as tf

        from tb_nan_plugin import Monitor

        monitor = Monitor(log_dir, self.model, self.optimizer, **options)

        def loss(x, y):
            return tf.reduce_mean(tf.square(self.model(x) - y))

        def step(x, y):
            with tf.GradientTape() as tape:
                value = loss(x, y)
            variables = self.model.trainable_variables
            gradients = tape.gradient(value, variables)
            self.optimizer.apply_gradients(zip(gradients, variables, strict=True))

        self.step, self.evaluate = monitor.function(step), monitor.function(loss)
        return monitor

    def state(self):
        return [v.numpy() for v in (*self.model.variables, *self.optimizer.variables)]


class PyTorch:
    sqrt, select = "aten::sqrt", "torch."

    def __init__(self, lengths=False):
        import torch

        from tests.torch.training import net

        torch.set_num_threads(1)
        self.model = net((lambda h: h + (h * h).sum(1, keepdim=True).sqrt()) if lengths else None)
        for layer, kernel in ((self.model.hidden, HIDDEN), (self.model.head, HEAD)):
            layer.weight.data, layer.bias = torch.tensor(kernel.T.copy()), None
        self.optimizer = torch.optim.Adam(self.model.parameters(), 0.01, eps=1e-7)

    def monitor(self, log_dir, **options):
        from tb_nan_plugin.torch import Monitor

        return Monitor(log_dir, self.model, self.optimizer, **options)

    def step(self, x, y):
        import torch

        self.optimizer.zero_grad()
        self._loss(x, y).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()

    def evaluate(self, x, y):
        import torch

        with torch.no_grad():
            return self._loss(x, y)

    def state(self):
        moments = (tensor for own in self.optimizer.state.values() for tensor in own.values())
        return [t.detach().numpy().copy() for t in (*self.model.parameters(), *moments)]

    def _loss(self, x, y):
        import torch

        return (self.model(torch.from_numpy(x)) - torch.from_numpy(y)).square().mean()
