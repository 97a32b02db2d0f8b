"""Two real processes on loopback. Rank 1 has a NaN in row 5 of step 3."""

import math

import pytest
import torch
from torch.distributed.fsdp import FullyShardedDataParallel
from torch.testing._internal.distributed.fake_pg import FakeStore

from tests.launching import launch
from tests.torch.ranks import CAN_SHARD
from tests.torch.training import adam, assert_same, batches, net, recorded, run_in

sharding = pytest.mark.skipif(not CAN_SHARD, reason="this PyTorch cannot run FSDP2 on a CPU")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    assert launch("tests.torch.ranks", 2, folder) == [0, 0]
    return folder


@pytest.mark.parametrize(("name", "cause"), [("input", "bad_input"), ("loss", "empty_reduction")])
def test_the_rank_is_named_and_both_skip_in_step(name, cause, folder):
    found = run_in(folder / name).verdict.failure
    assert (found.step, found.worker, found.cause, found.outcome) == (3, 1, cause, "recovered")
    assert found.rows == ([5] if name == "input" else None)
    first, second = (torch.load(folder / f"{name}{rank}") for rank in range(2))
    assert_same(first, second)
    assert first[1][0]["step"] == 5


@sharding
def test_a_sharded_model_is_recorded_shard_by_shard(folder):
    run = run_in(folder / "sharded")
    shards = [run.series("head/weight", "weight", rank).norm[2] for rank in range(2)]
    assert math.hypot(*shards) == pytest.approx(torch.load(folder / "sharded0").norm().item())
    found = run.verdict.failure
    assert (found.step, found.worker, found.cause) == (3, 1, "bad_input")
    assert found.rows == [5]


def results(folder, scenario):
    return [torch.load(folder / f"{scenario}{rank}") for rank in range(2)]


def test_a_replay_ends_before_the_other_rank_gives_up(folder):
    assert results(folder, "slow_replay") == [5, 5]
    verdict = run_in(folder / "slow_replay").verdict
    assert (verdict.failure.step, verdict.failure.cause) == (3, "bad_input")
    assert any("cannot wait any longer" in note for note in verdict.notes)


@sharding
def test_every_shard_is_held_back_or_undone_when_one_rank_fails(folder):
    for skipped, twin in results(folder, "sharded_guards"):
        assert_same(skipped, twin)
    assert [f.step for f in run_in(folder / "sharded_guards").verdict.failures] == [1, 3]


def test_uneven_inputs_under_join_are_guarded(folder):
    assert results(folder, "uneven_inputs") == [True, True]


def test_the_ranks_stop_at_the_same_step(folder):
    assert results(folder, "one_rank_s_bad_loss") == [4, 4]


def test_all_ranks_skip_when_one_spikes(folder):
    assert results(folder, "one_spike") == [99, 99]


def test_a_rank_without_a_monitor_is_named_and_nothing_hangs(folder):
    assert "Rank 1 has no Monitor" in results(folder, "one_monitor")[0]


def test_fsdp1_can_save_a_checkpoint_after_a_failure(tmp_path):
    torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=2)
    try:
        model = FullyShardedDataParallel(net(), device_id=torch.device("cpu"))
        run = recorded(tmp_path, model, adam(model), batches(4, bad=(3, 5)), on_failure="stop")
        assert (run.verdict.failure.step, run.verdict.failure.cause) == (3, "bad_input")
        assert "head.weight" in model.state_dict()
    finally:
        torch.distributed.destroy_process_group()
