"""Real ranks replay a sharded model's failing step together. A log gets a negative number."""

import pytest
import torch

from tests.launching import launch
from tests.torch.ranks import CAN_SHARD
from tests.torch.sharded_ranks import ROW, STEP
from tests.torch.training import assert_same, run_in

pytestmark = pytest.mark.skipif(not CAN_SHARD, reason="this PyTorch cannot run FSDP2 on a CPU")

ALONE = ["warns", "skips", "checkpoints_skips", "accumulates_skips", "bfloat16_skips"]
ALIKE = ["all_skips", "tensor_parallel_skips"]
SCENARIOS = {
    2: [*ALONE, *ALIKE, "rollback", "no_monitor"],
    4: ["checkpoints_accumulates_skips", "all_skips"],
}


@pytest.fixture(scope="module", params=SCENARIOS)
def job(request, tmp_path_factory):
    size, folder = request.param, tmp_path_factory.mktemp("sharded")
    assert launch("tests.torch.sharded_ranks", size, folder, *SCENARIOS[size]) == [0] * size
    return size, folder


def test_op_line_and_row_are_named_and_a_rank_only_if_it_is_alone(job):
    size, folder = job
    for name in sorted({*SCENARIOS[size]} - {"rollback", "no_monitor"}):
        verdict = run_in(folder / name).verdict
        found, told = verdict.failure, f"{name}: {verdict}"
        assert (found.step, found.op and found.op.type, found.rows) == (STEP, "aten::log", [ROW]), (
            told
        )
        assert "+ 100).log()" in found.op.source
        blames = [line for line in found.evidence if line.startswith("It starts on")]
        assert blames == ([] if name in ALIKE else [f"It starts on rank {size - 1}."]), told


def test_weights_and_generators_end_as_a_twin_s(job):
    size, folder = job
    for name in SCENARIOS[size]:
        for rank in range(size):
            assert_same(*torch.load(folder / f"{name}{rank}"))


@pytest.mark.parametrize("job", [2], indirect=True)
def test_none_replays_if_a_rank_has_no_monitor(job):
    verdict = run_in(job[1] / "no_monitor").verdict
    assert (verdict.failure.step, verdict.failure.op) == (STEP, None)
    assert any("one did not take part" in note for note in verdict.notes)


@pytest.mark.parametrize("job", [2], indirect=True)
def test_all_ranks_go_back_together(job):
    (back,) = run_in(job[1] / "rollback").verdict.rollbacks
    assert back.to_step <= 75 < back.step and "step 75" in back.reason


def test_a_rank_that_dies_in_the_replay_leaves_the_failure_logged(tmp_path):
    dead, other = launch("tests.torch.sharded_ranks", 2, tmp_path, "dies")
    assert (dead, other) == (9, 1)
    verdict = run_in(tmp_path / "dies").verdict
    assert verdict.failure.step == STEP
    assert any("could not go on with the replay" in note for note in verdict.notes)
