"""JAX's own failures, beyond the conformance suite. With `fixed`, each follows the advice."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen as nn

from tb_nan_plugin.jax import Monitor
from tests.jax.training import (
    ROW,
    STEP,
    Net,
    batches,
    blamed,
    on_host,
    recorded,
    state_of,
    train,
    train_step,
)

CASES = {}


def case(bad, cause, op, fix, rows=(ROW,), layer="middle"):
    def register(function):
        CASES[function.__name__] = (
            function,
            bad,
            (STEP, cause, layer, list(rows) or None, op),
            fix,
        )
        return function

    return register


@case(0.5, "infinite_slope", "sqrt", "sqrt(sum_of_squares + 1e-12)")
def the_deviation_of_a_constant(x, fixed):
    spread = jnp.sqrt(x.var(-1, keepdims=True) + 1e-12) if fixed else x.std(-1, keepdims=True)
    return x + spread


@case(0.0, "infinite_slope", "atan2", "Add 1e-07 to the input of atan2")
def the_angle_of_the_origin(x, fixed):
    return x + 1e-7 * jnp.arctan2(x[:, :1] + 1e-7 * fixed, x[:, 1:2])


@case(0.0, "outside_domain", "cholesky", "a + 1e-5 * jnp.eye(n)")
def a_covariance_of_low_rank(x, fixed):
    a = jax.vmap(jnp.diag)(x) + 1e-5 * fixed * jnp.eye(4)
    return jnp.linalg.cholesky(a).sum(-1)


@case(0.5, "repeated_values", "eigh", "jnp.linspace(1e-3, 2e-3, n)")
def equal_eigenvalues(x, fixed):
    a = jax.vmap(jnp.diag)(x) + fixed * jnp.diag(jnp.linspace(1e-3, 2e-3, 4))
    return x + 1e-3 * jnp.linalg.eigh(a)[1][:, 0]


@case(100.0, "unselected_branch", "exp", "jnp.exp(jnp.minimum(x, 20.0))")
def an_elu_by_hand(x, fixed):
    return jnp.where(x > 0, 1.0, jnp.exp(jnp.minimum(x, 20.0) if fixed else x) - 1)


@case(300.0, "float16_overflow", "mul", "Compute layer middle in float32")
def a_root_mean_square_in_float16(x, fixed):
    x = x.astype(jnp.float32 if fixed else jnp.float16)
    return (x * x / (x * x).mean(-1, keepdims=True)).astype(jnp.float32)


@case(0.0, "division_by_zero", "div", "Guard the divisor")
def a_mean_over_an_empty_mask(x, fixed):
    count = (x > 0).sum(-1, keepdims=True)
    return x + (x * (x > 0)).sum(-1, keepdims=True) / (
        jnp.where(count == 0, 1, count) if fixed else count
    )


@case(1.0, "label_out_of_range", "take", "Leave out or repair batch row 5")
def a_token_past_the_table(x, fixed):
    tokens = (10 * x[:, 0]).astype(int)
    return x + jnp.take(jnp.ones((11 if fixed else 10, 4)), tokens, axis=0)


@case(-1e-5, "outside_domain", "sqrt", "Keep the input x of sqrt")
def a_recurrence_over_time(x, fixed):
    def turn(carry, column):
        return carry + jnp.sqrt(jnp.maximum(column, 1e-7) if fixed else column), carry

    return jax.lax.scan(turn, x[:, 0], x.T)[1].T


@pytest.mark.parametrize("name", CASES)
def test_the_op_is_named_and_its_fix_works(name, tmp_path):
    function, bad, wanted, fix = CASES[name]
    broken, mended = (
        state_of(Net(functools.partial(function, fixed=fixed)), optax.sgd(1e-12))
        for fixed in (False, True)
    )
    data = batches(bad, STEP + 1)
    run, _ = recorded(tmp_path, broken, data)
    found = run.verdict.failure
    assert blamed(run) == wanted and fix in found.fix, str(run.verdict)
    assert found.op.file.endswith("test_causes.py")
    assert all(np.isfinite(x).all() for x in on_host(train(jax.jit(train_step), mended, data)))


def test_a_label_past_the_last_class(tmp_path):
    def step(state, x, labels):
        def loss(params):
            logits = state.apply_fn({"params": params}, x)
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

        return state.apply_gradients(grads=jax.grad(loss)(state.params)), None

    data = [(x, np.arange(8) % 3) for x, _ in batches()]
    data[STEP][1][ROW] = -100
    run, _ = recorded(tmp_path, state_of(nn.Dense(3)), data, step)
    assert blamed(run) == (STEP, "label_out_of_range", None, [ROW], "take_along_axis")
    assert run.verdict.failure.message == "A label is -100, but the logits have the classes 0 to 2."


def test_a_schedule_that_divides_by_zero(tmp_path):
    optimizer = optax.sgd(lambda count: 1e-3 / jnp.sqrt(count))
    run, _ = recorded(tmp_path, state_of(None, optimizer), batches())
    assert (
        blamed(run)[:2] == (0, "bad_learning_rate")
        and "jnp.sqrt(count)" in run.verdict.failure.op.source
    )


def test_adam_with_no_epsilon(tmp_path):
    state = state_of(Net(lambda x: x.at[:, 0].set(0)), optax.adam(1e-3, eps=0.0))
    run, _ = recorded(tmp_path, state, batches())
    assert blamed(run)[:2] == (0, "epsilon_underflow") and "Adam's" in run.verdict.failure.message


def test_missing_targets_that_are_masked_are_healthy_and_excuse_no_other_failure(tmp_path):
    def step(state, x, y):
        def loss(params):
            output, known = state.apply_fn({"params": params}, x), ~jnp.isnan(y)
            return jnp.mean(known * (output - jnp.where(known, y, 0)) ** 2)

        return state.apply_gradients(grads=jax.grad(loss)(state.params)), None

    data = batches(0.0)
    for _, y in data:
        y[:2] = np.nan
    run, _ = recorded(tmp_path, state_of(Net(lambda x: jnp.log(x))), data, step)
    assert blamed(run) == (STEP, "log_of_zero", "middle", [ROW], "log")
    assert run.series("y").nan.tolist() == [2] * len(data)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_schedule_is_recorded_with_its_sign(tmp_path, sign):
    optimizer = optax.adam(optax.linear_schedule(sign * 1e-3, 0, 100))
    run, _ = recorded(tmp_path, state_of(None, optimizer), batches())
    assert run.series("gradients:learning_rate").max[0] == pytest.approx(sign * 1e-3)


@pytest.mark.parametrize(("optimizer", "notes"), [(optax.adam(1e-3), 1), (optax.sgd(1e-3), 0)])
def test_an_optimizer_that_loses_its_state_is_noted(tmp_path, optimizer, notes):
    state = state_of(optimizer=optimizer)
    with Monitor(tmp_path) as monitor:
        step = monitor.jit(train_step)
        for number, batch in enumerate(batches(steps=12)):
            if number == 7:
                state = state.replace(opt_state=optimizer.init(state.params))
            state, _ = step(state, *batch)
    said = [note for note in monitor.verdict.notes if "lost its state" in note]
    assert len(said) == notes and all("before step 7." in note for note in said)
