"""A step is called skipped only if the weights show it, wherever the loop updates them."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

from tb_nan_plugin import NumericsError
from tb_nan_plugin.jax import Monitor
from tests.jax.training import (
    ROW,
    STEP,
    assert_close,
    batches,
    blamed,
    descended,
    plain_loss,
    run_in,
    weights,
    without_step,
)

ADAM = optax.adamw(1e-2)
SPIKE = 30


def claims(run):
    """What the verdict says was left out."""
    undone = [note for note in run.verdict.notes if "was undone" in note]
    return undone + [spike for spike in run.verdict.spikes if spike.skipped]


def with_spike():
    data = batches(steps=SPIKE + 3)
    data[SPIKE][1][ROW] = 1e3
    return data


def update(weights, slots, gradients):
    updates, slots = ADAM.update(gradients, slots, weights)
    return optax.apply_updates(weights, updates), slots


def refs_as_arguments(jit, data):
    def step(refs, x, y):
        old = jax.tree.map(lambda ref: ref[...], refs)
        for name, new in descended(old, jax.grad(plain_loss)(old, x, y)).items():
            refs[name][...] = new

    refs, step = jax.tree.map(jax.new_ref, weights()), jit(step)
    for batch in data:
        step(refs, *batch)
    return jax.tree.map(lambda ref: ref[...], refs)


def statistic_in_a_closure(jit, data):
    def middle(x):
        mean[...] = 0.9 * mean[...] + 0.1 * jax.lax.stop_gradient(x.mean(0))
        return x - mean[...]

    def step(state, x, y):
        return descended(state, jax.grad(plain_loss)(state, x, y, middle))

    mean, state, step = jax.new_ref(jnp.zeros(4)), weights(), jit(step)
    for batch in data:
        state = step(state, *batch)
    return state, mean[...]


@pytest.mark.parametrize("loop", [refs_as_arguments, statistic_in_a_closure])
def test_refs_are_held(loop, tmp_path):
    data = batches(np.nan)
    with Monitor(tmp_path, on_failure="skip") as monitor:
        last = loop(monitor.jit, data)
    assert_close(last, loop(jax.jit, without_step(data)))
    run = run_in(tmp_path)
    assert blamed(run)[:4] == (STEP, "bad_input", None, [ROW]) and claims(run)


def accumulated(jit, data, *, drops=False):
    """Two micro-batches for each update. With `drops`, the loop leaves a bad one's update out."""
    state, gradient, apply = (
        (weights(), ADAM.init(weights())),
        jit(jax.grad(plain_loss)),
        jit(update),
    )
    for x, y in data:
        parts = [gradient(state[0], x[half], y[half]) for half in (slice(4, 8), slice(0, 4))]
        if not (drops and np.isnan(x).any()):
            state = apply(*state, jax.tree.map(jnp.add, *parts))
    return state


def test_a_spike_in_one_micro_batch_holds_the_update_in_another_function(tmp_path):
    data = with_spike()
    with Monitor(tmp_path, on_spike="skip", replay=False) as monitor:
        last = accumulated(monitor.jit, data)
    assert_close(last, accumulated(jax.jit, data[:SPIKE] + data[SPIKE + 1 :]))
    assert claims(run_in(tmp_path))


def test_nnx_s_micro_batches_are_held_with_no_false_warning(tmp_path):
    def trained(jit, data):
        model = nnx.Linear(data[0][0].shape[1], 1, rngs=nnx.Rngs(0))
        optimizer = nnx.Optimizer(model, optax.sgd(0.1, 0.5), wrt=nnx.Param)
        gradient = jit(nnx.grad(lambda model, x: jnp.mean(model(x) ** 2)))
        apply = jit(lambda model, optimizer, gradients: optimizer.update(model, gradients))
        for x, _ in data:
            halves = gradient(model, x[::2]), gradient(model, x[1::2])
            apply(model, optimizer, jax.tree.map(jnp.add, *halves))
        return model.kernel[...]

    data = batches(np.nan)
    with Monitor(tmp_path, on_failure="skip", replay=False) as monitor:
        kernel = trained(monitor.jit, data)
    assert_close(kernel, trained(nnx.jit, without_step(data)))


def test_a_loop_that_leaves_a_bad_update_out_by_itself_loses_no_other(tmp_path):
    data = batches(np.nan)
    with Monitor(tmp_path, on_failure="skip", replay=False) as monitor:
        last = accumulated(monitor.jit, data, drops=True)
    assert_close(last, accumulated(jax.jit, without_step(data)))


def applies_gradients(jit, data):
    state, gradient, apply = (
        (weights(), ADAM.init(weights())),
        jit(jax.grad(plain_loss)),
        jax.jit(update),
    )
    for batch in data:
        state = apply(*state, gradient(state[0], *batch))
        yield state


def applies_updates(jit, data):
    def step(weights, slots, x, y):
        return ADAM.update(jax.grad(plain_loss)(weights, x, y), slots, weights)

    state, slots, step = weights(), ADAM.init(weights()), jit(step)
    for batch in data:
        updates, slots = step(state, slots, *batch)
        state = optax.apply_updates(state, updates)
        yield state


def applies_in_place(jit, data):
    model = nnx.Linear(4, 1, rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.sgd(1e-3), wrt=nnx.Param)
    gradient = jit(nnx.grad(lambda model, x, y: jnp.mean((model(x) - y) ** 2)))
    for batch in data:
        optimizer.update(model, gradient(model, *batch))
        yield nnx.state(model)


@pytest.mark.parametrize("loop", [applies_gradients, applies_updates, applies_in_place])
def test_an_update_that_the_loop_applies_is_never_called_skipped(loop, tmp_path, recwarn):
    data = with_spike()
    data[-1][0][ROW] = np.nan
    with Monitor(tmp_path, on_failure="skip", on_spike="skip", replay=False) as monitor:
        states = loop(monitor.jit, data)
        next(states)
        assert "No update can be held back" in str(recwarn.pop(RuntimeWarning).message)
        *_, last = states
    recwarn.clear()
    run = run_in(tmp_path)
    assert run.verdict.failure.step == len(data) - 1 and [
        one.step for one in run.verdict.spikes
    ] == [SPIKE]
    assert claims(run) == []
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(last))


def test_raising_keeps_bad_gradients_from_a_loop_that_would_apply_them(tmp_path):
    with pytest.raises(NumericsError), Monitor(tmp_path, on_failure="raise") as monitor:
        for last in applies_gradients(monitor.jit, batches(np.nan)):  # noqa: B007
            pass
    assert_close(last, list(applies_gradients(jax.jit, batches()[:STEP]))[-1])
