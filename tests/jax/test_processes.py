"""Two real processes, each with half of every batch."""

import jax
import jax.numpy as jnp
import pytest

from tb_nan_plugin import load
from tb_nan_plugin.recording.jax.measure.kernel import total
from tests.launching import begun_in_order, free_port, launch


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("processes")
    assert launch("tests.jax.processes", 2, folder, str(free_port()), XLA_FLAGS="") == [0, 0]
    return folder


def test_a_sharded_mask_and_one_process_s_summary_call_are_healthy(folder):
    (run,) = load(folder / "None").values()
    assert run.verdict.status == "healthy"
    assert run.series("seen").max.tolist() == list(range(6))


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize(("row", "worker"), [(1, 0), (3, 1)])
def test_the_row_counts_in_the_whole_batch_and_its_process_is_named(
    folder, tmp_path, row, worker, order
):
    (run,) = load(begun_in_order(folder / str(row), order, tmp_path)).values()
    found = run.verdict.failure
    assert (found.step, found.cause, found.outcome) == (3, "bad_input", "recovered")
    assert (found.rows, found.worker, found.replica) == ([row], worker, worker)
    assert "Not every" not in str(run.verdict) and "both ranks" not in str(run.verdict)


def test_a_count_goes_past_the_range_of_int32():
    by_row = jnp.full((3, 1), 2**30, jnp.int32)
    assert jax.jit(total, static_argnums=1)(by_row, 3 * 2**30) == 3.0 * 2**30
