"""Draws loops from ingredients, plants trouble, and compares each with an unmonitored twin."""

import os
import random
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from tb_nan_plugin.jax import Monitor
from tests.jax.training import ROW, assert_close, batches, plain_loss, run_in, weights

STEPS, TROUBLE = 34, 30
OPTIMIZERS = {
    "momentum": optax.sgd(1e-3, 0.9),
    "clipped": optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3)),
    "accumulating": optax.MultiSteps(optax.sgd(1e-3), 2),
}


class Recipe(NamedTuple):
    shape: str
    optimizer: str
    trouble: str
    policy: str
    detail: str
    donates: bool
    calls_back: bool
    has_ref: bool
    refills: bool  # one buffer with each batch


def drawn(seed, count):
    """Each ingredient is dealt from a shuffled deck, so that a few loops have them all."""
    choices = [("whole", "two functions", "micro-batches"), OPTIMIZERS, ("nan", "spike")]
    choices += [("warn", "skip"), ("full", "sampled", "light"), *[(False, True)] * 4]
    rng = random.Random(seed)
    decks = [rng.sample((list(some) * count)[:count], count) for some in choices]
    return [Recipe(*parts) for parts in zip(*decks, strict=True)]


class Loop:
    def __init__(self, recipe, jit):
        self.recipe, self.optimizer = recipe, OPTIMIZERS[recipe.optimizer]
        self.state = weights(), self.optimizer.init(weights())
        self.order, self.said, self.rng = [], [], np.random.default_rng(0)
        self.traces, self.mean = 0, jax.new_ref(jnp.zeros(4))
        donate = {"donate_argnums": 0} if recipe.donates else {}
        if recipe.shape == "whole":
            self.whole = jit(self.whole, **donate)
        else:
            self.gradient, self.update = jit(self.gradient), jit(self.update, **donate)

    def middle(self, x):
        self.traces += 1
        x = x * (1 + self.rng.normal() / 100)  # A trace freezes the number that it draws.
        if self.recipe.calls_back:
            jax.debug.callback(lambda: self.said.append(0))
        if self.recipe.has_ref:
            self.mean[...] = 0.9 * self.mean[...] + 0.1 * jax.lax.stop_gradient(x.mean(0))
        return jnp.tanh(x)

    def gradient(self, weights, x, y):
        return jax.grad(plain_loss)(weights, x, y, self.middle)

    def update(self, state, gradients):
        updates, slots = self.optimizer.update(gradients, state[1], state[0])
        return optax.apply_updates(state[0], updates), slots

    def whole(self, state, x, y):
        return self.update(state, self.gradient(state[0], x, y))

    def step(self, state, x, y):
        """The trouble is in the last call that takes a gradient."""
        parts, count = [], 2 if self.recipe.shape == "micro-batches" else 1
        for batch in zip(np.split(x, count), np.split(y, count), strict=True):
            self.mean_before = self.mean[...]
            if self.recipe.shape == "whole":
                return self.whole(state, *batch)
            parts.append(self.gradient(state[0], *batch))
        return self.update(state, jax.tree.map(lambda *some: sum(some[1:], some[0]), *parts))

    def data(self):
        data, buffer = batches(steps=STEPS), np.empty((8, 4), "float32")
        for step, number in enumerate(np.random.default_rng(1).permutation(STEPS)):
            (x, y), is_bad = data[number], step == TROUBLE
            x[ROW] = np.nan if is_bad and self.recipe.trouble == "nan" else x[ROW]
            y[ROW] = 1e3 if is_bad and self.recipe.trouble == "spike" else y[ROW]
            self.order.append((number, self.rng.random()))
            buffer[:] = x
            yield buffer if self.recipe.refills else x, y

    def train(self, *, undoes=False):
        for step, batch in enumerate(self.data()):
            before = jax.tree.map(jnp.copy, self.state) if undoes and step == TROUBLE else None
            self.state = jax.block_until_ready(self.step(self.state, *batch))
            if before:
                self.state, self.mean[...] = before, self.mean_before
        jax.effects_barrier()
        return self

    def python_state(self):
        return self.order, self.said, self.traces, self.rng.random()


@pytest.mark.parametrize(
    "recipe",
    drawn(int(os.environ.get("TEST_SEED", 0)), 6),
    ids=lambda recipe: "-".join(map(str, recipe)),
)
def test_a_loop_trains_as_its_twin_does(recipe, tmp_path):
    options = {"on_failure": recipe.policy, "on_spike": recipe.policy, "detail": recipe.detail}
    with Monitor(tmp_path, **options) as monitor:
        loop = Loop(recipe, monitor.jit).train()
    twin = Loop(recipe, jax.jit).train(undoes=recipe.policy == "skip")
    assert_close((loop.state, loop.mean[...]), (twin.state, twin.mean[...]))
    assert loop.python_state() == twin.python_state()
    verdict, step = run_in(tmp_path).verdict, TROUBLE
    step = 2 * step + 1 if recipe.shape == "micro-batches" else step
    if recipe.trouble == "nan":
        assert (verdict.failure.step, verdict.failure.cause) == (step, "bad_input")
    else:
        assert (verdict.spikes[0].step, verdict.spikes[0].skipped) == (
            step,
            recipe.policy == "skip",
        )
