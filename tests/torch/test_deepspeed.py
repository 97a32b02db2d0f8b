"""The real DeepSpeed, on two ranks. The numbers that its engine reports are the truth."""

import importlib.util
import math

import pytest
import torch

from tests.launching import free_port, launch
from tests.torch.deepspeed_ranks import STAGES
from tests.torch.training import assert_same, run_in

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("deepspeed"), reason="the oldest frameworks come without DeepSpeed"
)
stages = pytest.mark.parametrize("stage", STAGES)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deepspeed")
    where = {"DS_ACCELERATOR": "cpu", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    assert launch("tests.torch.deepspeed_ranks", 2, folder, **where) == [0, 0]
    return folder


def told(folder, rank=0):
    return torch.load(folder / f"rank{rank}")


def whole_norm(run, stage, phase="gradient"):
    """From stage 1 on, each rank has a part of the gradients."""
    ranks = range(2 if stage else 1)
    return math.hypot(*(run.series("gradients", phase, rank).norm[-1] for rank in ranks))


@pytest.mark.parametrize("stage", [1, 2, 3])  # At stage 0 the engine never scales the loss.
def test_a_healthy_float16_run_has_the_engine_s_loss_skips_and_norms(folder, stage):
    run, own = run_in(folder / str(stage) / "float16"), told(folder)[stage]
    assert run.verdict.status == "healthy", run.verdict
    assert_same(own["float16"], own["float16 twin"])
    assert run.series("loss").max.tolist() == pytest.approx(own["float16"]["losses"], rel=1e-5)
    scales = run.series("loss_scale").max
    assert own["float16"]["skips"] > 0 and scales[-1] < scales[0]
    assert whole_norm(run, stage) == pytest.approx(own["float16"]["norms"][-1], rel=0.01)
    assert whole_norm(run, stage, "clip") == pytest.approx(0.5, rel=0.01)
    assert any(
        name == "gradients/head/weight" and phase == "gradient" for name, phase, _ in run.tensors
    )


@stages
def test_micro_batches_make_one_step(folder, stage):
    run = run_in(folder / str(stage) / "accumulated")
    assert (run.verdict.status, run.verdict.last_step) == ("healthy", 5)
    wanted = told(folder)[stage]["accumulated"]["norms"][-1]
    assert whole_norm(run, stage) == pytest.approx(wanted, rel=0.02)


@stages
def test_one_rank_s_bad_batch_is_skipped_by_both(folder, stage):
    for rank in range(2):
        own = told(folder, rank)[stage]
        assert_same(own["skip"]["weights"], own["skip twin"]["weights"])
    verdict = run_in(folder / str(stage) / "skip").verdict
    found = verdict.failure
    assert (found.step, found.worker, found.cause, found.rows) == (5, 1, "bad_input", [2])
    assert any("ZeRO-3" in note for note in verdict.notes) == (stage == 3), verdict


def test_under_lightning_a_bad_batch_is_skipped(folder):
    assert told(folder)["lightning"]
    found = run_in(folder / "lightning").verdict.failure
    assert (found.cause, found.outcome) == ("bad_input", "recovered")


def test_under_the_hugging_face_trainer_the_norm_is_the_one_that_it_logs(folder):
    run = run_in(folder / "transformers" / "logs")
    assert run.verdict.status == "healthy"
    assert whole_norm(run, 2) == pytest.approx(told(folder)["transformers"][-1], rel=0.02)
