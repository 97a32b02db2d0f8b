"""What recording JAX costs, beside its peers: python -m tests.benchmarks.jax_overhead

Run it on an idle machine. Every figure is a ratio to plain `jax.jit` within this run. The step has
AdamW, clipping and donation. `--share 0.5` halves the rounds.
"""

import argparse
import contextlib
import random
import tempfile
import time

import jax
import numpy as np
import optax
from flax import linen as nn
from flax.training.train_state import TrainState
from jax.experimental import checkify

from tb_nan_plugin import load
from tb_nan_plugin.jax import Monitor
from tests.benchmarks.writer import background_work

# Rounds, and the steps that each contender takes in a round. Turns are short, as speed drifts.
PLAN = {"mlp": (100, 10), "cnn": (50, 3), "transformer": (50, 2)}
MONITORS = {
    "full": {"detail": "full"},
    "sampled": {"detail": "sampled"},
    "full, skip": {"detail": "full", "on_failure": "skip"},
    "sampled, skip": {"detail": "sampled", "on_failure": "skip"},
}
CONTENDERS = ["plain", "plain again", *MONITORS, "jax_debug_nans", "checkify"]
WARM_UP = 3  # steps, which compile both forms of a sampled one
PARTS = 5  # the spread is that of the ratio over this many stretches of the run
_random = np.random.default_rng(0)


def mlp():
    """A small network whose step is so short that fixed costs dominate."""
    hidden = (layer for _ in range(4) for layer in (nn.Dense(256), nn.relu))
    x = _random.random((128, 784), "float32")
    return nn.Sequential([*hidden, nn.Dense(10)]), x, _random.integers(10, size=128)


class Cnn(nn.Module):
    @nn.compact
    def __call__(self, x):
        for filters in (32, 64, 128):
            x = nn.max_pool(nn.relu(nn.Conv(filters, (3, 3))(x)), (2, 2), (2, 2))
        return nn.Dense(10)(nn.relu(nn.Dense(128)(x.reshape(len(x), -1))))


def cnn():
    return Cnn(), _random.random((32, 32, 32, 3), "float32"), _random.integers(10, size=32)


class Transformer(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        h, mask = nn.Embed(1000, 256)(tokens), nn.make_causal_mask(tokens)
        for _ in range(2):
            h += nn.MultiHeadAttention(4)(nn.LayerNorm()(h), mask=mask)
            h += nn.Dense(256)(nn.gelu(nn.Dense(1024)(nn.LayerNorm()(h))))
        return nn.Dense(1000)(nn.LayerNorm()(h))


def transformer():
    return Transformer(), *_random.integers(1000, size=(2, 8, 128))


def contender(name, workload, folder, stack):
    """A function that takes some steps, and waits for the last."""
    model, *batch = globals()[workload]()
    batch = jax.device_put(batch)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-4))
    params = jax.jit(model.init)(jax.random.key(0), batch[0])
    state = TrainState.create(apply_fn=model.apply, params=params, tx=optimizer)

    def train_step(state, x, labels):
        def loss(params):
            logits = state.apply_fn(params, x)
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

        value, gradients = jax.value_and_grad(loss)(state.params)
        return state.apply_gradients(grads=gradients), value

    if name in MONITORS:
        monitor = stack.enter_context(Monitor(f"{folder}/{name}", **MONITORS[name]))
        step = monitor.jit(train_step, donate_argnums=0)
    elif name == "checkify":
        checked = jax.jit(checkify.checkify(train_step, checkify.float_checks), donate_argnums=0)

        def step(*args):
            error, result = checked(*args)
            error.throw()
            return result
    else:  # jax_debug_nans needs the arguments once more when it finds a NaN.
        step = jax.jit(train_step, donate_argnums=() if name == "jax_debug_nans" else 0)

    def take(steps):
        nonlocal state
        began = time.perf_counter()
        with jax.debug_nans(name == "jax_debug_nans"):
            for _ in range(steps):
                state, loss = step(state, *batch)
        jax.block_until_ready((state, loss))
        return time.perf_counter() - began

    return take


def measure(workload, share, names):
    rounds, steps = max(round(PLAN[workload][0] * share), 1), PLAN[workload][1]
    with tempfile.TemporaryDirectory() as folder, background_work(len(names)) as writing:
        with contextlib.ExitStack() as stack:
            takers = {name: contender(name, workload, folder, stack) for name in names}
            first = {name: take(1) for name, take in takers.items()}
            for take in takers.values():
                take(WARM_UP - 1)
            times, order = {name: [] for name in names}, random.Random(0)
            for _ in range(rounds):
                for name in order.sample(names, len(names)):
                    times[name].append(takers[name](steps) + writing.pop(name, 0))
        for name in set(names) & set(MONITORS):
            (run,) = load(f"{folder}/{name}").values()
            assert run.verdict.last_step == WARM_UP + rounds * steps - 1, "a step was not recorded"
    plain = np.array(times["plain"])
    print(f"\n{workload}: {plain.mean() / steps * 1e3:.1f} ms a step")
    print(f"  {'':16}{'step':>6}{'spread':>14}{'first call':>14}")
    for name in names:
        parts = (np.array_split(some, min(PARTS, rounds)) for some in (times[name], plain))
        ratios = [own.sum() / base.sum() for own, base in zip(*parts, strict=True)]
        spread, ratio = f"{min(ratios):.2f} to {max(ratios):.2f}", sum(times[name]) / plain.sum()
        print(f"  {name:16}{ratio:6.2f}{spread:>14}{first[name]:12.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(PLAN))
    parser.add_argument("--share", type=float, default=1.0)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS[1:], default=CONTENDERS[1:])
    options = parser.parse_args()
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}")
    for workload in options.workloads:
        measure(workload, options.share, ["plain", *options.only])


if __name__ == "__main__":
    main()
