"""`monitor.jit` in place of jax.jit, nnx.jit and eqx.filter_jit, and the rows of each library."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen as nn
from flax import nnx

from tb_nan_plugin.jax import Monitor
from tb_nan_plugin.recording.jax.measure import step as compiled_step
from tb_nan_plugin.recording.jax.tracing import private
from tests.jax.training import (
    ROW,
    STEP,
    Net,
    assert_close,
    batches,
    blamed,
    names,
    recorded,
    run_in,
    state_of,
    train,
    train_step,
    without_step,
)


class Tied(nnx.Module):
    def __init__(self, rngs):
        self.blocks = nnx.List([nnx.Linear(4, 4, rngs=rngs), nnx.Linear(4, 4, rngs=rngs)])
        self.blocks[1].kernel = self.blocks[0].kernel
        self.norm, self.drop = nnx.BatchNorm(4, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)

    def loss(self, x, y):
        return jnp.mean((self.blocks[1](self.drop(self.norm(self.blocks[0](x)))) - y) ** 2)


def test_nnx_objects_change_in_place_as_under_nnx_jit(tmp_path):
    def step(model, optimizer, metrics, x, y):
        loss, gradients = nnx.value_and_grad(Tied.loss)(model, x, y)
        optimizer.update(model, gradients)
        metrics.update(values=loss)

    def trained(jit, data):
        model, metrics = Tied(nnx.Rngs(0)), nnx.metrics.Average()
        optimizer, run = (
            nnx.Optimizer(model, optax.sgd(0.1, 0.9), wrt=nnx.Param),
            jit(step, donate_argnums=(0, 1)),
        )
        for batch in data:
            run(model, optimizer, metrics, *batch)
        assert model.blocks[1].kernel is model.blocks[0].kernel
        return nnx.state((model, optimizer, metrics), nnx.Not(nnx.RngKey))

    with Monitor(tmp_path, on_failure="skip") as monitor:
        state = trained(monitor.jit, batches(np.nan))
    assert_close(state, trained(nnx.jit, without_step(batches())))
    run = run_in(tmp_path)
    assert names(run, "activation") == ["blocks/0", "norm", "drop", "blocks/1"]
    assert {"blocks/0/kernel", "norm/var"} <= set(names(run, "weight"))
    assert blamed(run) == (STEP, "bad_input", None, [ROW], None)


def test_equinox_keeps_what_is_no_array_static(tmp_path):
    optimizer = optax.sgd(0.1)

    def step(model, opt_state, x, y, repeats, link):
        def loss(model):
            return jnp.mean((link(jax.vmap(model)(jnp.tile(x, (repeats, 1)))) - y[0]) ** 2)

        updates, opt_state = optimizer.update(eqx.filter_grad(loss)(model), opt_state)
        return eqx.apply_updates(model, updates), opt_state, "done"

    def trained(jit):
        model, run = eqx.nn.MLP(4, 1, 4, 1, key=jax.random.key(0)), jit(step, donate="all")
        opt_state = optimizer.init(eqx.filter(model, eqx.is_array))
        for batch in batches():
            model, opt_state, word = run(model, opt_state, *batch, 2, link=jnp.tanh)
        assert (word, model.activation) == ("done", jax.nn.relu)
        return eqx.filter(model, eqx.is_array)

    with Monitor(tmp_path) as monitor:
        assert_close(trained(monitor.jit), trained(eqx.filter_jit))
    run = run_in(tmp_path)
    assert names(run, "activation") == ["layers/0", "layers/1"]
    assert "gradients/layers/1/bias" in names(run, "gradient")


def test_static_arguments_keywords_and_numbers_are_traced_as_jit_traces_them(tmp_path):
    traces = []

    def trained(jit):
        @jit(static_argnums=1, static_argnames="power", donate_argnames="w")
        def step(w, mode, x, rate, *, power):
            traces.append(mode)
            gradient = jax.grad(lambda w: jnp.sum((x @ w) ** power))(w)
            size = jnp.linalg.norm(gradient)
            return w - rate * (gradient * jnp.minimum(1, 0.5 / size))

        w = jnp.ones(4)
        for number, (x, _) in enumerate(batches(steps=52)):
            w = step(w, "late" if number > 50 else "early", x=x, rate=1e-3 * number, power=2)
        return w

    with Monitor(tmp_path, detail="sampled") as monitor:
        weights = trained(monitor.jit)
    assert traces == ["early", "late"]
    assert_close(weights, trained(jax.jit))
    run = run_in(tmp_path)
    assert run.series("gradients/w", "clip").norm[:20] == pytest.approx(0.5)
    assert (names(run, "input"), run.verdict.last_step) == (["x"], 51)


@pytest.mark.parametrize("custom_jvp", [False, True])
def test_logits_attention_and_masks(tmp_path, custom_jvp):
    class Attending(nn.Module):
        @nn.compact
        def __call__(self, x):
            x = nn.MultiHeadAttention(1, name="attention")(
                x[None], mask=np.tri(8, k=-1, dtype=bool)
            )
            return nn.Dense(3, name="head")(x[0] + 1) + jnp.array([0, 0, -jnp.inf])

    def step(state, x, labels):
        def loss(params):
            logits = state.apply_fn({"params": params}, x)
            return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

        return state.apply_gradients(grads=jax.grad(loss)(state.params)), None

    state, data = state_of(Attending()), [(x, np.arange(8) % 2) for x, _ in batches()]
    with jax.softmax_custom_jvp(custom_jvp):
        run, _ = recorded(tmp_path, state, data, step)
    logits = np.asarray(state.apply_fn({"params": state.params}, data[0][0]))[:, :2]
    assert run.series("logits").gap[0] == pytest.approx(np.ptp(logits, axis=1).max(), rel=1e-4)
    assert run.series("logits").neginf.tolist() == [8] * len(data)
    assert run.series("attention:peak_logits").min[0] > -10 and run.verdict.status == "healthy"


def test_include_exclude_and_light_leave_the_totals_whole(tmp_path):
    some, _ = recorded(tmp_path / "some", state_of(), batches(), include="h", exclude="head")
    light, _ = recorded(tmp_path / "light", state_of(), batches(), detail="light")
    assert names(some, "gradient") == ["hidden", "gradients/hidden/kernel", "gradients"]
    assert {name for name, _, _ in light.tensors} == {
        "loss",
        "gradients",
        "weights",
        "gradients:learning_rate",
    }
    assert some.series("gradients").norm == pytest.approx(light.series("gradients").norm)


def test_steps_go_on_from_the_states_count_and_a_weight_changed_between_them_is_named(tmp_path):
    with Monitor(tmp_path) as monitor:
        step, data = monitor.jit(train_step), batches()
        state = train(step, state_of().replace(step=100), data[:2])
        state.params["head"]["bias"] *= np.nan
        step(state, *data[2])
    assert blamed(run_in(tmp_path))[:3] == (102, "changed_outside", "head")


def test_two_models_in_one_function_have_rows_of_their_own(tmp_path):
    def step(states, x, y):
        return {name: train_step(state, x, y)[0] for name, state in states.items()}, None

    states = {"critic": state_of(), "maker": state_of(Net(lambda x: jnp.log(x)))}
    run, _ = recorded(tmp_path, states, batches(0.0), step)
    assert {"gradients/critic/head/bias", "gradients#2/maker/head/bias"} <= set(
        names(run, "gradient")
    )
    assert (names(run, "loss"), run.verdict.failure.tensor) == (["loss", "loss#2"], "middle#2")


def test_a_second_run_prints_nothing_and_calls_nothing_back(tmp_path):
    calls = []

    def noisy(x):
        jax.debug.callback(calls.append, x[0, 0])
        return jnp.log(x)

    state = state_of(Net(noisy))
    run, _ = recorded(tmp_path, state, batches(0.0, STEP + 1))
    jax.effects_barrier()
    assert (len(calls), blamed(run)[-1]) == (1 + STEP + 1, "log")


def test_the_users_own_error_is_raised_as_it_is(tmp_path):
    with pytest.raises(jax.errors.TracerBoolConversionError), Monitor(tmp_path) as monitor:
        monitor.jit(lambda x: 1 if x else 0)(jnp.ones(()))


def test_a_wrong_argument_is_refused(tmp_path):
    with pytest.raises(TypeError, match="no argument 'donate_args'"), Monitor(tmp_path) as monitor:
        monitor.jit(train_step, donate_args=0)


def test_without_a_private_name_it_warns_and_still_guards(tmp_path, monkeypatch):
    monkeypatch.setattr(private, "_API", "jax._src.renamed")
    with pytest.warns(RuntimeWarning, match="this JAX has no jax._src.renamed"):
        run, last = recorded(tmp_path, state_of(), batches(np.nan), on_failure="skip")
    assert_close(last, train(jax.jit(train_step), state_of(), without_step(batches())))
    assert blamed(run)[:2] == (STEP, "bad_input")


def test_a_fault_in_the_recording_warns_and_trains_on(tmp_path, monkeypatch, lenient):
    monkeypatch.setattr(compiled_step, "run", None)
    with pytest.warns(RuntimeWarning, match="Training goes on"):
        run, last = recorded(tmp_path, state_of(), batches())
    assert_close(last, train(jax.jit(train_step), state_of(), batches()))
    assert run.verdict.status != "healthy"


def test_a_weight_that_the_optimizer_freezes_is_no_sign_of_a_change_from_outside(tmp_path):
    optimizer = optax.selective_transform(
        optax.sgd(0.1), freeze_mask={"hidden": True, "head": False}
    )
    run, _ = recorded(tmp_path, state_of(None, optimizer), batches(np.nan))
    assert blamed(run)[:2] == (STEP, "bad_input")


def test_a_layer_keeps_its_state_and_the_order_of_its_outputs(tmp_path):
    class Model(eqx.Module):
        norm: eqx.nn.BatchNorm
        parts: eqx.nn.Lambda

        def __call__(self, x, state):
            x, state = self.norm(x, state)
            return jnp.stack(list(self.parts(x).values())), state

    def predict(model, state, x):
        return jax.vmap(model, (0, None), (0, None), axis_name="rows")(x, state)

    norm, parts = (
        eqx.nn.BatchNorm(4, "rows", mode="batch"),
        eqx.nn.Lambda(lambda x: {"z": x, "a": -x}),
    )
    model, state = eqx.nn.make_with_state(Model)(norm, parts)
    with Monitor(tmp_path) as monitor:
        result = monitor.jit(predict)(model, state, batches()[0][0])
    assert_close(result, eqx.filter_jit(predict)(model, state, batches()[0][0]))
