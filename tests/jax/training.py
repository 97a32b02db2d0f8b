"""Small models, data and loops for the JAX tests. All share their shapes, and so what compiles."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn
from flax.training.train_state import TrainState

from tb_nan_plugin import load
from tb_nan_plugin.jax import Monitor

BATCH, STEP, ROW = 8, 2, 5


class Apply(nn.Module):
    function: object

    def __call__(self, x):
        return self.function(x)


class Net(nn.Module):
    """`middle` is a function, or makes a module."""

    middle: object = jnp.tanh

    @nn.compact
    def __call__(self, x):
        x = nn.Dense(4, use_bias=False, kernel_init=lambda *_: jnp.eye(4), name="hidden")(x)
        is_module = isinstance(self.middle, type)
        x = (self.middle(name="middle") if is_module else Apply(self.middle, name="middle"))(x)
        return nn.Dense(1, kernel_init=lambda *_: jnp.ones((4, 1)), name="head")(x)


def state_of(model=None, optimizer=None, kind=TrainState, **more):
    model = model or Net()
    params = model.init(jax.random.key(0), np.ones((BATCH, 4), "float32"))["params"]
    return kind.create(apply_fn=model.apply, params=params, tx=optimizer or optax.sgd(1e-3), **more)


def batches(bad=None, steps=STEP + 2, step=STEP):
    """Features from 0.1 to 0.9. With `bad`, those of ROW in that step are all this value."""
    x = np.random.default_rng(1).uniform(0.1, 0.9, (steps, BATCH, 4)).astype("float32")
    y = x.sum(-1, keepdims=True) + 1
    if bad is not None:
        x[step, ROW] = bad
    return list(zip(x, y, strict=True))


def loss_of(params, state, x, y):
    return jnp.mean((state.apply_fn({"params": params}, x) - y) ** 2)


def train_step(state, x, y):
    loss, gradients = jax.value_and_grad(loss_of)(state.params, state, x, y)
    return state.apply_gradients(grads=gradients), loss


def train(step, state, data):
    for batch in data:
        state, _ = step(state, *batch)
    return state


def recorded(log_dir, state, data, step=train_step, jit=None, **options):
    """The run, and the last state."""
    with Monitor(log_dir, **options) as monitor:
        state = train(monitor.jit(step, **jit or {}), state, data)
    return run_in(log_dir), state


def run_in(log_dir):
    (run,) = load(log_dir).values()
    return run


def names(run, phase):
    return [name for name, own, _ in run.tensors if own == phase]


def blamed(run):
    found = run.verdict.failure
    return found.step, found.cause, found.layer, found.rows, found.op and found.op.type


def on_host(tree):
    return [np.array(leaf) for leaf in jax.tree.leaves(tree)]


def assert_close(tree, other):
    for one, twin in zip(on_host(tree), on_host(other), strict=True):
        np.testing.assert_allclose(one, twin, rtol=1e-5, atol=1e-6)


def without_step(data):
    return data[:STEP] + data[STEP + 1 :]


def weights():
    """Those of the smallest model, which is a plain pytree."""
    return {"kernel": jnp.eye(4), "head": jnp.ones((4, 1))}


def plain_loss(weights, x, y, middle=jnp.tanh):
    return jnp.mean((middle(x @ weights["kernel"]) @ weights["head"] - y) ** 2)


def descended(weights, gradients):
    return jax.tree.map(lambda weight, gradient: weight - 1e-3 * gradient, weights, gradients)


def descent(middle=jnp.tanh):
    """A step of gradient descent on `weights()`."""

    def step(weights, x, y):
        loss, gradients = jax.value_and_grad(plain_loss)(weights, x, y, middle)
        return descended(weights, gradients), loss

    return step
