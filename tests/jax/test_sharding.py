"""Four CPU devices."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P

from tb_nan_plugin.jax import Monitor
from tests.jax.training import (
    ROW,
    STEP,
    Net,
    assert_close,
    batches,
    blamed,
    loss_of,
    recorded,
    state_of,
    train,
    train_step,
    without_step,
)

DATA = batches(-1e-5)


@pytest.fixture(scope="module")
def alone():
    """On one device: the last state of a twin that never saw the bad batch, and the first norm."""
    state = fresh()
    norm = optax.tree.norm(jax.jit(jax.grad(loss_of))(state.params, state, *DATA[0]))
    return train(jax.jit(train_step), state, without_step(DATA)), float(norm)


def fresh():
    return state_of(Net(lambda x: jnp.sqrt(x)), optax.sgd(0.01, momentum=0.9))


def check(run, last, alone):
    assert_close(last, alone[0])
    assert run.series("gradients", "gradient").norm[0] == pytest.approx(alone[1], rel=1e-5)
    middle = run.series("middle", "activation")
    assert (middle.size[0], middle.nan[STEP]) == (32, 4)
    assert middle.norm[0] == pytest.approx(np.sqrt(DATA[0][0].sum()), rel=1e-5)
    assert blamed(run) == (STEP, "outside_domain", "middle", [ROW], "sqrt")
    assert "cured it" in run.verdict.failure.fix


def test_shardings_are_taken_as_jit_takes_them(alone, tmp_path):
    mesh = jax.make_mesh((4,), ("data",), (AxisType.Auto,))
    rows, whole = NamedSharding(mesh, P("data")), NamedSharding(mesh, P())
    state = fresh()
    of_state = jax.tree.map(lambda x: rows if np.shape(x)[:1] == (4,) else whole, state)
    jit = {"in_shardings": (of_state, rows, rows), "out_shardings": (of_state, None)}
    state = jax.device_put(state, of_state)
    run, last = recorded(tmp_path, state, DATA, jit=jit | {"donate_argnums": 0}, on_failure="skip")
    assert last.params["hidden"]["kernel"].sharding == rows
    check(run, last, alone)


def test_nnx_variables_keep_the_shardings_that_they_came_in_with(tmp_path):
    def step(model, optimizer, x):
        optimizer.update(model, nnx.grad(lambda model: model(x).sum())(model))

    mesh = jax.make_mesh((4,), ("data",), (AxisType.Auto,))
    rows, whole = NamedSharding(mesh, P("data")), NamedSharding(mesh, P())
    model = nnx.Linear(4, 4, rngs=nnx.Rngs(0))
    optimizer = nnx.Optimizer(model, optax.adam(0.1), wrt=nnx.Param)
    of_model = nnx.StateSharding({nnx.PathContains("kernel"): rows, ...: whole})
    with Monitor(tmp_path, on_failure="skip") as monitor:
        jitted = monitor.jit(step, in_shardings=(of_model, whole, rows))
        for x, _ in DATA:
            jitted(model, optimizer, x)
    assert (model.kernel[...].sharding, optimizer.step[...]) == (rows, len(DATA))


def test_explicit_sharding(alone, tmp_path):
    state = fresh()
    with jax.set_mesh(jax.make_mesh((4,), ("data",), (AxisType.Explicit,))):
        state, data = jax.device_put(state, P()), jax.device_put(DATA, P("data"))
        run, last = recorded(tmp_path, state, data, on_failure="skip")
    check(run, last, alone)


def step_on_shards(mesh, check_vma):
    def step(state, x, y):
        def loss(params):
            own = loss_of(params, state, x, y)
            return jax.lax.pmean(own, "data") if check_vma else own

        gradients = jax.grad(loss)(state.params)
        gradients = gradients if check_vma else jax.lax.pmean(gradients, "data")
        return state.apply_gradients(grads=gradients), None

    specs = {"in_specs": (P(), P("data"), P("data")), "out_specs": P()}
    return jax.shard_map(step, mesh=mesh, check_vma=check_vma, **specs)


def loss_on_shards(mesh, check_vma):
    def step(state, x, y):
        def loss(params, x, y):
            return jax.lax.pmean(loss_of(params, state, x, y), "data")

        specs = {"in_specs": (P(), P("data"), P("data")), "out_specs": P()}
        gradients = jax.grad(jax.shard_map(loss, mesh=mesh, **specs))(state.params, x, y)
        return state.apply_gradients(grads=gradients), None

    return step


@pytest.mark.parametrize(
    ("make", "check_vma"), [(step_on_shards, True), (step_on_shards, False), (loss_on_shards, True)]
)
def test_shard_map(make, check_vma, alone, tmp_path):
    mesh = jax.make_mesh((4,), ("data",), (AxisType.Auto,))
    state = jax.device_put(fresh(), NamedSharding(mesh, P()))
    run, last = recorded(tmp_path, state, DATA, make(mesh, check_vma), on_failure="skip")
    check(run, last, alone)
