"""One of two JAX processes on loopback: python -m tests.jax.processes RANK 2 FOLDER PORT"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.experimental import multihost_utils

from tb_nan_plugin import summary
from tb_nan_plugin.jax import Monitor

OPTIMIZER = optax.sgd(0.01)


def step(state, x):
    def loss_of(weights):
        return -jax.nn.log_softmax(x @ weights["kernel"] + weights["bias"])[:, 0].mean()

    loss, gradients = jax.value_and_grad(loss_of)(state[0])
    updates, slots = OPTIMIZER.update(gradients, state[1])
    return (optax.apply_updates(state[0], updates), slots), loss


def train(rank, folder, bad_row):
    """The second process alone holds the mask, and only the first makes a summary call."""
    sharding = jax.NamedSharding(jax.sharding.Mesh(jax.devices(), ("d",)), jax.P("d"))

    def put(array):
        return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)

    bias = np.float32([0] * 7 + [-np.inf])
    weights = {"kernel": put(np.eye(8, dtype=np.float32)), "bias": put(bias)}
    state = weights, OPTIMIZER.init(weights)
    data = np.random.default_rng(0).normal(size=(6, 4, 8)).astype(np.float32)
    if bad_row is not None:
        data[3, bad_row, 1] = np.nan
    with Monitor(folder, on_failure="skip") as monitor:
        compiled = monitor.jit(step, donate_argnums=0)
        for number, x in enumerate(data):
            state, _ = compiled(state, put(x))
            if rank == 0:
                summary.tensor("seen", jnp.full(3, number), number)
            multihost_utils.sync_global_devices(f"step {number}")
    assert np.isfinite(state[0]["kernel"].addressable_data(0)).all()


if __name__ == "__main__":
    rank, folder, address = int(sys.argv[1]), Path(sys.argv[3]), f"127.0.0.1:{sys.argv[4]}"
    jax.distributed.initialize(
        address, 2, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
    )
    for row in (None, 1, 3):
        train(rank, folder / str(row), row)
