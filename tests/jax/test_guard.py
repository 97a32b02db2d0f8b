import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen as nn
from flax.training import dynamic_scale, train_state

from tb_nan_plugin import NumericsError
from tb_nan_plugin.jax import Monitor
from tb_nan_plugin.recording.jax import program
from tests.jax.training import (
    ROW,
    STEP,
    Net,
    assert_close,
    batches,
    blamed,
    loss_of,
    names,
    on_host,
    recorded,
    run_in,
    state_of,
    train,
    train_step,
    without_step,
)

DONATE = {"donate_argnums": 0}


def test_a_donated_state_comes_back_bit_for_bit_and_the_error_comes_with_the_next_call(tmp_path):
    data = batches(np.nan)
    with Monitor(tmp_path, on_failure="raise") as monitor:
        step = monitor.jit(train_step, **DONATE)
        state = train(step, state_of(None, optax.adam(0.01)), data[:STEP])
        before, (after, loss) = on_host(state), step(state, *data[STEP])
        assert state.params["head"]["kernel"].is_deleted() and np.isnan(loss)
        with pytest.raises(NumericsError, match="bad_input"):
            step(after, *data[-1])
    np.testing.assert_equal(on_host(after), before)


@pytest.mark.parametrize("room", [1, 0])
def test_under_warn_a_donated_step_is_replayed_and_its_update_stands(room, tmp_path, monkeypatch):
    """With no room to keep the old state, the step is held, replayed, and run again."""
    monkeypatch.setattr(program, "_memory_limit", lambda: room * 1e9)
    state = state_of(Net(lambda x: jnp.log(x)))
    run, last = recorded(tmp_path, state, batches(0.0, STEP + 1), jit=DONATE)
    assert state.params["head"]["kernel"].is_deleted()
    assert blamed(run) == (STEP, "log_of_zero", "middle", [ROW], "log")
    assert last.step == STEP + 1 and np.isnan(last.params["hidden"]["kernel"]).any()


@pytest.mark.parametrize("options", [{}, {"on_failure": "skip", "on_spike": "skip"}])
def test_a_call_returns_while_its_step_is_still_running(options, tmp_path):
    def slow(state, x, y, turns):
        busy = jax.lax.fori_loop(0, turns, lambda _, a: jnp.sin(a @ a), jnp.ones((256, 256)))
        return train_step(state, x + 0 * busy[0, 0], y)

    with Monitor(tmp_path, **options) as monitor:
        step, state = monitor.jit(slow, **DONATE), state_of()
        for turns in (1, 1, 1000):
            state, loss = step(state, *batches()[0], turns)
        assert not loss.is_ready()
    assert run_in(tmp_path).verdict.last_step == 2


def test_a_batch_that_the_loop_overwrites_is_replayed_as_it_was(tmp_path):
    def refilled():
        buffer = np.empty((8, 4), "float32")
        for x, y in batches(np.nan):
            buffer[:] = x
            yield buffer, y

    def waiting(step):
        return lambda *args: jax.block_until_ready(step(*args))

    with Monitor(tmp_path) as monitor:
        train(waiting(monitor.jit(train_step)), state_of(), refilled())
    assert blamed(run_in(tmp_path))[:4] == (STEP, "bad_input", None, [ROW])


@pytest.mark.parametrize("detail", ["full", "sampled"])
def test_a_spike_is_skipped_and_its_row_is_named(detail, tmp_path):
    data, optimizer = batches(steps=40), optax.adam(1e-3)
    data[30][1][ROW] = 1e3
    twin = train(jax.jit(train_step), state_of(None, optimizer), data[:30] + data[31:])
    state = state_of(None, optimizer)
    run, last = recorded(tmp_path, state, data, jit=DONATE, on_spike="skip", detail=detail)
    assert_close(last, twin)
    assert [(one.step, one.skipped, one.rows) for one in run.verdict.spikes] == [(30, True, [ROW])]
    layers = run.series("middle", "activation").step.tolist()
    assert layers == ([0, *range(30, 40)] if detail == "sampled" else list(range(40)))


def test_a_leap_that_lasts_is_learnt_from(tmp_path):
    data = [(x, y + 1e3 * (step >= 30)) for step, (x, y) in enumerate(batches(steps=40))]
    _, last = recorded(tmp_path, state_of(), data, on_spike="skip", replay=False)
    assert last.step == 35


def test_a_gradient_that_overflows_the_moments_fails_before_they_are_ruined(tmp_path):
    data, optimizer = batches(), optax.adam(0.01)

    def steep(state, x, y):
        gradients = jax.grad(lambda p: jnp.sum(state.apply_fn({"params": p}, x) * y))(state.params)
        return state.apply_gradients(grads=gradients), None

    data[STEP][1][ROW] = 1e25
    run, last = recorded(tmp_path, state_of(None, optimizer), data, steep, on_failure="skip")
    assert_close(last, train(jax.jit(steep), state_of(None, optimizer), without_step(data)))
    assert blamed(run)[0] == STEP and run.verdict.failure.cause in ("optimizer_overflow", "outlier")
    assert run.series("gradients", "gradient").norm[STEP] > 1e25


class Scaled(train_state.TrainState):
    scaler: dynamic_scale.DynamicScale


def scaled_step(state, x, y):
    def loss(params):
        return loss_of(params, state, x, y)

    scaler, finite, value, gradients = state.scaler.value_and_grad(loss)(state.params)
    updated = state.apply_gradients(grads=gradients)
    kept = jax.tree.map(lambda new, old: jnp.where(finite, new, old), updated, state)
    return kept.replace(scaler=scaler), value


def test_a_loss_scaler_goes_on_lowering_its_scale(tmp_path):
    def fresh():
        model = Net(lambda x: x.astype(jnp.float16).astype(jnp.float32))
        return state_of(model, kind=Scaled, scaler=dynamic_scale.DynamicScale(scale=2.0**21))

    data = batches(steps=8)
    twin = train(jax.jit(scaled_step), fresh(), data)
    run, last = recorded(tmp_path, fresh(), data, scaled_step, DONATE, on_failure="skip")
    assert_close(last, twin)
    assert (last.step, run.verdict.status) == (4, "healthy")
    assert run.series("loss_scale").max.tolist() == [
        2.0**n for n in (21, 20, 19, 18, 17, 17, 17, 17)
    ]
    assert run.series("loss").max[0] == pytest.approx(1, rel=1e-2)
    assert run.series("gradients", "gradient").norm[-1] < 100


class Normalised(train_state.TrainState):
    batch_stats: dict


class WithStatistics(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dense(1, name="head")(nn.BatchNorm(use_running_average=False, name="norm")(x))


@pytest.mark.parametrize("on_failure", ["warn", "skip"])
def test_apply_if_finite_goes_on_counting_and_its_rejection_is_reported(on_failure, tmp_path):
    def step(state, x, y):
        def loss(params):
            variables = {"params": params, "batch_stats": state.batch_stats}
            output, new = state.apply_fn(variables, x, mutable="batch_stats")
            return jnp.mean((output - y) ** 2), new

        gradients, new = jax.grad(loss, has_aux=True)(state.params)
        return state.apply_gradients(grads=gradients, **new), None

    model, data = WithStatistics(), batches(np.nan)
    inner = optax.chain(optax.clip_by_global_norm(0.5), optax.sgd(0.01))
    variables = model.init(jax.random.key(0), data[0][0])
    state = Normalised.create(apply_fn=model.apply, tx=optax.apply_if_finite(inner, 3), **variables)
    run, last = recorded(tmp_path, state, data, step, on_failure=on_failure)
    assert last.opt_state.total_notfinite == 1
    assert np.isfinite(last.batch_stats["norm"]["var"]).all() == (on_failure == "skip")
    assert blamed(run)[:4] == (STEP, "bad_input", None, [ROW])
    assert run.series("gradients", "clip").norm[0] == pytest.approx(0.5)
    assert "norm/var" in names(run, "weight")


def test_gradients_that_another_function_applies_are_held_there(tmp_path):
    def gradients_of(state, x, y):
        return jax.grad(loss_of)(state.params, state, x, y)

    def update(state, gradients):
        return state.apply_gradients(grads=gradients)

    data, state = batches(np.nan), state_of()
    twin = train(jax.jit(train_step), state, without_step(data))
    with Monitor(tmp_path, on_failure="skip") as monitor:
        gradients_of, update = monitor.jit(gradients_of), monitor.jit(update)
        for batch in data:
            state = update(state, gradients_of(state, *batch))
    run = run_in(tmp_path)
    assert_close(state, twin)
    assert (blamed(run)[:2], run.verdict.last_step) == ((STEP, "bad_input"), STEP + 1)


def test_a_result_that_only_looks_like_its_batch_is_no_state(tmp_path):
    def step(state, x, y):
        return train_step(state, x, y)[0], x + state.apply_fn({"params": state.params}, x)

    run, _ = recorded(tmp_path, state_of(), batches(np.nan), step, on_failure="skip")
    assert blamed(run)[:4] == (STEP, "bad_input", None, [ROW])


@pytest.mark.parametrize("declared", [None, (0, 1)])
def test_a_carry_is_held_once_it_is_passed_again_and_a_key_goes_on(declared, tmp_path):
    def step(state, carry, key, x, y):
        return train_step(state, x + carry, y)[0], carry / 2 + x, jax.random.fold_in(key, 1)

    data, state, keys = batches(np.nan), (state_of(), jnp.zeros((8, 4)), jax.random.key(0)), set()
    with Monitor(tmp_path, on_failure="skip", replay=False) as monitor:
        jitted = monitor.jit(step, state_argnums=declared)
        for batch in data:
            state = jitted(*state, *batch)
            keys.add(str(jax.random.key_data(state[2])))
    assert (state[0].step, len(keys)) == (len(data) - 1, len(data))
    assert np.isfinite(state[1]).all()


def test_it_says_so_when_it_finds_no_state(tmp_path):
    def step(params, x):
        gradients = jax.grad(lambda params: jnp.sum(x @ params["kernel"]))(params)
        return (params["kernel"] - gradients["kernel"]).ravel()

    with Monitor(tmp_path, on_failure="skip") as monitor:
        arguments = {"kernel": jnp.ones((4, 2))}, batches()[0][0]
        with pytest.warns(RuntimeWarning, match="cannot be told from its data.*state_argnums"):
            monitor.jit(step)(*arguments)
        with pytest.raises(ValueError, match="params is named as state, but no result has"):
            monitor.jit(step, state_argnums=0)(*arguments)
