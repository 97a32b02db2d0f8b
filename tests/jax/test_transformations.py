"""Rows, blame and the guard under each of JAX's transformations."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen as nn
from jax import lax

from tb_nan_plugin.jax import Monitor
from tb_nan_plugin.recording.jax.interpreter import player
from tests.jax.training import (
    BATCH,
    ROW,
    STEP,
    Apply,
    Net,
    assert_close,
    batches,
    blamed,
    descent,
    loss_of,
    names,
    recorded,
    run_in,
    state_of,
    train,
    train_step,
    weights,
    without_step,
)


class Root(nn.Module):
    @nn.compact
    def __call__(self, x):
        return Apply(lambda x: jnp.sqrt(x), name="root")(x)


class Branching(nn.Module):
    @nn.compact
    def __call__(self, x):
        root, other = Apply(lambda x: jnp.sqrt(x), name="root"), Apply(jnp.exp, name="other")
        return lax.cond(x.sum() < 1e3, lambda: root(x), lambda: other(x))


class Scanned(nn.Module):
    """Takes the root of one feature after another."""

    @nn.compact
    def __call__(self, x):
        root = Apply(lambda x: jnp.sqrt(x), name="root")
        return lax.scan(lambda carry, column: (carry, root(column)), 0.0, x.T)[1].T


LIFTED = {
    "remat": nn.remat(Root),
    "vmap": nn.vmap(Root, in_axes=1, out_axes=1),
    "jit": nn.jit(Root),
    "cond": Branching,
    "scan": Scanned,
}


@pytest.mark.parametrize("name", LIFTED)
def test_a_layer_inside_a_transformation_has_rows_and_is_blamed(name, tmp_path):
    data = batches(-1.0, steps=STEP + 1)
    run, _ = recorded(tmp_path, state_of(Net(LIFTED[name])), data)
    x, y = data[0]
    at_root = 2 * (np.sqrt(x).sum(-1, keepdims=True) - y) / BATCH * np.ones(4)
    forward, back = (run.series("middle/root", phase) for phase in ("activation", "gradient"))
    assert (forward.size[0], back.size[0]) == (x.size, x.size)
    assert (forward.norm[0], forward.max[0], back.norm[0]) == pytest.approx(
        (np.sqrt(x.sum()), np.sqrt(x.max()), np.linalg.norm(at_root)), rel=1e-5
    )
    assert forward.nan.tolist() == [0, 0, 4]
    assert blamed(run) == (STEP, "outside_domain", "middle/root", [ROW], "sqrt")
    assert "middle/other" not in names(run, "activation") or not len(
        run.series("middle/other", "activation").step
    )


def test_a_long_scan_is_replayed_in_parts_that_keep_their_order(tmp_path, monkeypatch):
    def roots(x):
        return lax.scan(lambda carry, row: (carry, jnp.sqrt(row)), 0.0, x)[1]

    monkeypatch.setattr(player, "_WIDEST", 2)
    run, _ = recorded(tmp_path, weights(), batches(0.0, STEP + 1), descent(roots))
    assert blamed(run) == (STEP, "infinite_slope", None, [ROW], "sqrt")


def test_a_derivative_by_hand_is_kept_and_its_own_line_is_blamed(tmp_path):
    @jax.custom_vjp
    def double(x):
        return 2 * x

    def backward(x, gradient):
        return (3 * gradient * x / x,)

    double.defvjp(lambda x: (2 * x, x), backward)
    data, state = batches(0.0), state_of(Net(double))
    run, last = recorded(tmp_path, state, data, on_failure="skip")
    assert_close(last, train(jax.jit(train_step), state, without_step(data)))
    assert blamed(run) == (STEP, "division_by_zero", "middle", [ROW], "div")
    assert "gradient * x / x" in run.verdict.failure.op.source


def test_a_note_names_the_while_loop_that_has_no_rows(tmp_path):
    class Iterating(nn.Module):
        @nn.compact
        def __call__(self, x):
            half = Apply(lambda x: x / 2, name="half")
            return x + lax.while_loop(
                lambda x: x.max() > 0.1, lambda x: half(x), lax.stop_gradient(x)
            )

    run, _ = recorded(tmp_path, state_of(Net(Iterating)), batches())
    assert run.verdict.status == "healthy"
    assert any(
        "while_loop" in note and "test_transformations.py" in note for note in run.verdict.notes
    )


def many_steps(state, x, y):
    return lax.scan(lambda state, batch: train_step(state, *batch), state, (x, y))


def test_each_turn_of_a_scan_over_steps_is_a_step_with_a_guard_of_its_own(tmp_path):
    data, optimizer = batches(np.nan, steps=8, step=6), optax.adam(0.01)
    calls = [tuple(map(np.stack, zip(*data[first : first + 4], strict=True))) for first in (0, 4)]
    twin = train(jax.jit(train_step), state_of(None, optimizer), data[:6] + data[7:])
    run, last = recorded(
        tmp_path,
        state_of(None, optimizer),
        calls,
        many_steps,
        {"donate_argnums": 0},
        on_failure="skip",
    )
    assert_close(last, twin)
    assert blamed(run) == (6, "bad_input", None, [ROW], None)
    assert run.series("loss").step.tolist() == list(range(8))
    assert set(names(run, "weight")) == {
        "hidden/kernel",
        "head/kernel",
        "head/bias",
        "weights",
        "gradients:learning_rate",
    }


def test_a_scan_over_steps_stops_at_the_failing_one(tmp_path):
    data, state = batches(np.nan), state_of()
    with Monitor(tmp_path, on_failure="stop", replay=False) as monitor:
        last, _ = monitor.jit(many_steps)(state, *map(np.stack, zip(*data, strict=True)))
        assert monitor.should_stop
    assert_close(last, train(jax.jit(train_step), state, data[:STEP]))
    assert run_in(tmp_path).verdict.last_step == STEP


def micro_batches(state, x, y):
    def add(total, batch):
        return jax.tree.map(jnp.add, total, jax.grad(loss_of)(state.params, state, *batch)), None

    parts = (x.reshape(2, -1, 4), y.reshape(2, -1, 1))
    total, _ = lax.scan(add, jax.tree.map(jnp.zeros_like, state.params), parts)
    return state.apply_gradients(grads=jax.tree.map(lambda g: g / 2, total)), None


def per_example(state, x, y):
    each = jax.vmap(functools.partial(jax.grad(loss_of), state.params, state))(x, y)
    return state.apply_gradients(grads=jax.tree.map(lambda g: g.mean(0), each)), None


@pytest.mark.parametrize("step", [micro_batches, per_example])
def test_gradients_that_are_taken_in_parts_are_measured_whole(step, tmp_path):
    data, state = batches(-1.0), state_of(Net(lambda x: jnp.sqrt(x)))
    run, last = recorded(tmp_path, state, data, step, on_failure="skip")
    assert_close(last, train(jax.jit(train_step), state, without_step(data)))
    whole = optax.tree.norm(jax.jit(jax.grad(loss_of))(state.params, state, *data[0]))
    assert run.series("gradients", "gradient").norm[0] == pytest.approx(float(whole), rel=1e-5)
    assert blamed(run) == (STEP, "outside_domain", "middle", [ROW], "sqrt")


def test_a_gradient_inside_the_loss_is_a_part_of_it(tmp_path):
    def penalised(state, x, y):
        def loss(params):
            slopes = jax.grad(lambda x: state.apply_fn({"params": params}, x).sum())(x)
            return jnp.mean(slopes**2) + loss_of(params, state, x, y)

        return state.apply_gradients(grads=jax.grad(loss)(state.params)), None

    state = state_of()
    run, last = recorded(tmp_path, state, batches(), penalised)
    assert_close(last, train(jax.jit(penalised), state, batches()))
    assert (names(run, "loss"), run.verdict.status) == (["loss"], "healthy")


def test_a_loop_that_picks_its_batches_from_the_data_set_names_the_bad_row(tmp_path):
    def epoch(state, x, y):
        return lax.fori_loop(0, len(x), lambda n, state: train_step(state, x[n], y[n])[0], state), 0

    data = [tuple(map(np.stack, zip(*batches(np.nan), strict=True)))]
    run, last = recorded(tmp_path, state_of(), data, epoch, on_failure="skip")
    assert_close(last, train(jax.jit(train_step), state_of(), without_step(batches())))
    assert blamed(run) == (STEP, "bad_input", None, [ROW], None)


def test_a_step_that_calls_vjp_itself_is_guarded_and_a_note_gives_the_line(tmp_path):
    def step(state, x, y):
        _, pull = jax.vjp(lambda params: loss_of(params, state, x, y), state.params)
        return state.apply_gradients(grads=pull(1.0)[0]), None

    state = state_of(Net(lambda x: jnp.sqrt(x)))
    run, last = recorded(tmp_path, state, batches(0.0), step, on_failure="skip")
    assert_close(last, train(jax.jit(train_step), state, without_step(batches())))
    assert blamed(run)[:2] == (STEP, "unknown")
    assert any(
        "goes non-finite at" in note and "test_transformations" in note
        for note in run.verdict.notes
    )
