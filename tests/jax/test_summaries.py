import jax
import jax.numpy as jnp
import numpy as np
import pytest
from tensorboardX import SummaryWriter

from tb_nan_plugin import summary
from tb_nan_plugin.jax import Monitor
from tests.jax.training import Net, batches, run_in, state_of, train_step


def test_calls_join_the_step_from_inside_its_transformations_and_from_outside(tmp_path):
    def middle(x):
        summary.probabilities("shares", jnp.where(x > 0.5, x, 0), axis=0)
        summary.tensor("parts", {"twice": 2 * x, "same": x})
        return x

    data = batches()
    state = state_of().replace(apply_fn=Net(jax.jit(jax.checkpoint(jax.vmap(middle)))).apply)
    with Monitor(tmp_path) as monitor:
        step = monitor.jit(train_step)
        for batch in data:
            state, loss = step(state, *batch)
            assert summary.tensor("outside", loss)
    run, x = run_in(tmp_path), data[0][0]
    assert run.series("shares").zeros[0] == (x <= 0.5).sum()
    assert run.series("shares").zero_rows[0] == (x <= 0.5).all(1).sum()
    assert run.series("parts").norm[0] == pytest.approx(5**0.5 * np.linalg.norm(x), rel=1e-5)
    assert run.series("outside").max == pytest.approx(run.series("loss").max)
    assert np.isfinite(step(state, *data[0])[1])  # after the close


def test_any_pytree_goes_to_a_writer(tmp_path):
    gradients = state_of().replace(params={"w": jnp.array([3.0, 4.0], jnp.bfloat16)})
    with SummaryWriter(tmp_path) as writer:
        summary.gradients("gradients", gradients, step=7, writer=writer)
    series = run_in(tmp_path).series("gradients/params/w")
    assert (series.step.tolist(), series.norm.tolist()) == ([7], [5.0])


def test_a_call_inside_a_plain_jit_names_the_remedy():
    with pytest.raises(
        TypeError, match=r'summary.tensor\("x"\) was called inside jax.jit.*monitor.jit'
    ):
        jax.jit(lambda x: summary.tensor("x", x))(jnp.ones(2))
