"""What the default Monitor adds to a step, in counts."""

import pytest
import torch

from tb_nan_plugin.torch import Monitor
from tests.torch.accelerator.device import DEVICE
from tests.torch.accelerator.models import build, cost
from tests.torch.training import net, run_in


@pytest.mark.parametrize(("name", "layers"), [("gpt2", 12), ("llama", 32), ("resnet", 16)])
def test_a_healthy_step_is_within_the_budget(tmp_path, name, layers):
    """One of its 50 steps has the rows of layers."""
    training = build(name, layers=layers)
    cost(*training, 1)
    plain = cost(*training, 1)
    with Monitor(tmp_path, *training[:2], on_failure="skip", on_spike="skip"):
        cost(*training, 3)
        ours = cost(*training, 50)
    assert ours.launches / 50 - plain.launches <= 45
    assert (ours.reads + ours.uploads) / 50 - (plain.reads + plain.uploads) <= 1
    assert ours.bytes_read / 50 <= 1.15 * plain.bytes_read


def test_large_logits_take_no_memory_even_in_the_first_steps(tmp_path):
    training = build("llama", length=128, words=16384, layers=2)
    plain = cost(*training, 2)
    with Monitor(tmp_path, *training[:2]):
        assert cost(*training, 3).peak_bytes <= 1.05 * plain.peak_bytes


def test_a_step_that_the_scaler_skips_is_not_dear(tmp_path):
    model, optimizer, loss = build("gpt2", layers=4)
    scaler = torch.amp.GradScaler(DEVICE, init_scale=2.0**8)

    def narrow():
        with torch.autocast(DEVICE, torch.float16):
            return loss()

    with Monitor(tmp_path, model, optimizer):
        cost(model, optimizer, narrow, 4, scaler)
        healthy = cost(model, optimizer, narrow, 1, scaler)
        scaler.update(2.0**40)
        skipped = cost(model, optimizer, narrow, 1, scaler)
        assert scaler.get_scale() == 2.0**39
        scaler.update(2.0**8)
        cost(model, optimizer, narrow, 2, scaler)
    assert skipped.launches <= 1.5 * healthy.launches
    assert run_in(tmp_path).verdict.failure is None


def test_an_unwatched_model_gets_no_kernel_and_no_wait(tmp_path):
    training = build("gpt2", layers=2)
    cost(*training, 1)
    plain = cost(*training, 2)
    with pytest.warns(RuntimeWarning, match="without having seen"), Monitor(tmp_path, net()):
        ours = cost(*training, 2)
    assert (ours.launches, ours.reads) == (plain.launches, plain.reads)


def test_layers_are_sampled_by_default_and_everything_else_is_not(tmp_path):
    training = build("gpt2", layers=1)
    with Monitor(tmp_path, *training[:2]):
        cost(*training, 52)
    run = run_in(tmp_path)
    assert list(run.series("transformer/h/0/mlp", "activation").step) == [0, 50]
    every = [("loss", "loss"), ("gradients", "gradient"), ("gradients", "clip"), ("weights", None)]
    assert [len(run.series(*row).step) for row in every] == [52] * 4
