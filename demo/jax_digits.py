"""In JAX, a classifier with a hand-written loss learns its data, then silently goes NaN.

It needs `pip install ".[jax]" flax scikit-learn`. With `fixed=True` it follows the verdict.
"""

import sys
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import linen as nn
from flax.training.train_state import TrainState
from sklearn.datasets import load_digits

from tb_nan_plugin.jax import Monitor


def train(log_dir: str, fixed: bool = False, steps: int = 1500) -> None:
    pixels, labels = load_digits(return_X_y=True)
    x, y = (pixels / 16).astype("float32"), np.eye(10, dtype="float32")[labels]
    model = nn.Sequential([nn.Dense(128), nn.relu, nn.Dense(128), nn.relu, nn.Dense(10)])
    params, random = model.init(jax.random.key(0), x[:1]), np.random.default_rng(0)
    state = TrainState.create(apply_fn=model.apply, params=params, tx=optax.adam(0.02))

    def train_step(state: TrainState, x: jax.Array, y: jax.Array) -> tuple[TrainState, jax.Array]:
        def loss(params: Any) -> tuple[jax.Array, jax.Array]:
            logits = state.apply_fn(params, x)
            logs = jax.nn.log_softmax(logits) if fixed else jnp.log(jax.nn.softmax(logits))
            return -(y * logs).sum(), (logits.argmax(1) == y.argmax(1)).mean()

        gradients, accuracy = jax.grad(loss, has_aux=True)(state.params)
        return state.apply_gradients(grads=gradients), accuracy

    with Monitor(log_dir) as monitor:
        step = monitor.jit(train_step, donate_argnums=0)
        for number in range(steps):
            batch = random.integers(len(x), size=50)
            state, accuracy = step(state, x[batch], y[batch])
            if number % 250 == 0:
                print(f"step {number:4}  accuracy {accuracy:.0%}", flush=True)


if __name__ == "__main__":
    train(sys.argv[1] if len(sys.argv) > 1 else "logs/jax_digits")
