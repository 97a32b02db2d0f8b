import operator

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn

from tb_nan_plugin.jax import Monitor


class OPS:
    acos, exp, log, sqrt, tanh = jnp.acos, jnp.exp, jnp.log, jnp.sqrt, jnp.tanh
    sum, mean, max, where, clip = jnp.sum, jnp.mean, jnp.max, jnp.where, jnp.clip
    isfinite, transpose, array = jnp.isfinite, jnp.transpose, jnp.array
    float16, float32 = jnp.float16, jnp.float32
    sigmoid, log_sigmoid = jax.nn.sigmoid, jax.nn.log_sigmoid
    softmax, log_softmax = jax.nn.softmax, jax.nn.log_softmax
    take, reshape = operator.getitem, jnp.reshape


class Middle(nn.Module):
    function: object

    def __call__(self, h):
        return self.function(OPS, h)


class Net(nn.Module):
    middle: object
    widths: tuple

    @nn.compact
    def __call__(self, x):
        h = nn.Dense(self.widths[0], use_bias=False, name="hidden")(x)
        h = Middle(self.middle, name="middle")(h)
        return nn.Dense(self.widths[1], use_bias=False, name="head")(h)


class Training:
    def __init__(self, setup):
        model = Net(setup.middle, (setup.hidden.shape[1], setup.head.shape[1]))
        optimizer = optax.sgd(setup.rate)
        if setup.adam:
            adam = optax.adam(setup.rate, eps=1e-7)
            optimizer = optax.chain(optax.clip_by_global_norm(1.0), adam)

        def loss(params, x, y):
            return setup.loss(OPS, model.apply({"params": params}, x), y)

        def step(params, opt_state, x, y):
            value, gradients = jax.value_and_grad(loss)(params, x, y)
            updates, opt_state = optimizer.update(gradients, opt_state)
            return value, optax.apply_updates(params, updates), opt_state

        params = {name: {"kernel": jnp.array(getattr(setup, name))} for name in ("hidden", "head")}
        self._state, self._functions = (params, optimizer.init(params)), (step, loss)
        self._step, self._evaluate = map(jax.jit, self._functions)

    def monitor(self, log_dir, **options):
        monitor = Monitor(log_dir, **options)
        self._step, self._evaluate = map(monitor.jit, self._functions)
        return monitor

    def step(self, x, y):
        loss, *self._state = self._step(*self._state, x, y)
        return loss

    def evaluate(self, x, y):
        return self._evaluate(self._state[0], x, y)

    def state(self):
        return [np.array(leaf) for leaf in jax.tree.leaves(self._state)]
