"""The guard and the replay fit where training fits, and leave the device's own ways alone."""

import gc
import math

import pytest
import torch
from torch import nn

from tb_nan_plugin.torch import Monitor, explain
from tests.torch.accelerator import device as devices
from tests.torch.accelerator.device import DEVICE, counting, only_simulated, simulated
from tests.torch.accelerator.models import build, cost
from tests.torch.training import adam, batches, net, recorded, run_in, train


def accumulating(model, optimizer, *, bad):
    """The peak of one step of eight micro-batches."""
    with counting() as counted:
        for part in range(8):
            x, labels = torch.randn(2, 128, 64), torch.randint(256, (2, 128))
            x[1, 3, 0] = math.nan if bad and part == 7 else 0
            model(inputs_embeds=x.to(DEVICE), labels=labels.to(DEVICE)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    return counted.peak_bytes


def test_a_replay_with_its_trials_fits_and_is_freed(tmp_path):
    model, optimizer, _ = build("llama", width=64, words=256, layers=2)
    healthy = [accumulating(model, optimizer, bad=False) for _ in range(2)][-1]
    with Monitor(tmp_path, model, optimizer, on_failure="skip"):
        peaks = [accumulating(model, optimizer, bad=bad) for bad in (False, True, False)]
    assert peaks[1] <= 1.25 * healthy and peaks[2] <= 1.05 * healthy
    failure = run_in(tmp_path).verdict.failure
    assert failure.rows == [1] and failure.trials[0].cured


def test_a_replay_that_runs_out_of_memory_keeps_the_answer_and_training_goes_on(tmp_path):
    class Hungry(nn.Module):
        calls = 0

        def forward(self, x):
            self.calls += 1
            if self.calls == 5 and x.isnan().any():  # The replay of the fourth step.
                x.new_empty(2**26)
            return x

    model = net(Hungry()).to(DEVICE)
    optimizer = adam(model)
    devices.limit_memory(devices.live_bytes() + 2**27)
    data = batches(bad=(3, 5), device=DEVICE)
    verdict = recorded(tmp_path, model, optimizer, data, on_failure="skip").verdict
    failure = verdict.failure
    assert (failure.step, failure.cause, failure.rows) == (3, "bad_input", [5])
    assert any("ran out of memory" in note for note in verdict.notes)
    assert optimizer.state[model.head.bias]["step"] == 5


def test_an_unknown_optimizer_is_guarded_where_no_copy_fits(tmp_path):
    class Mine(torch.optim.AdamW):
        def step(self, closure=None):
            return super().step(closure)

    model, _, loss = build("llama", width=128, length=8, words=256)
    optimizer = Mine(model.parameters(), 1e-4, fused=True)
    devices.limit_memory(
        1.15 * cost(model, optimizer, loss, 2).peak_bytes + 2**22 * devices.IS_REAL
    )
    warned = pytest.warns(RuntimeWarning, match="no room for a copy")
    with warned as said, Monitor(tmp_path, model, optimizer, on_failure="skip"):
        for factor in (1, math.nan, 1):
            cost(model, optimizer, lambda factor=factor: factor * loss(), 1)
    assert sum("no room" in str(one.message) for one in said) == 1
    assert all(parameter.isfinite().all() for parameter in model.parameters())


def test_an_optimizer_that_never_steps_keeps_no_batches_alive(tmp_path):
    model = net().to(DEVICE)
    optimizers = [torch.optim.Adam(part.parameters()) for part in (model.hidden, model.head)]
    sizes = []
    with Monitor(tmp_path, model, optimizers):
        for _ in range(40):
            train(model, optimizers[0], batches(1, device=DEVICE))
            sizes.append(devices.live_bytes())
    assert sizes[39] == sizes[19]


def test_a_model_that_was_only_found_is_freed_for_the_next(tmp_path):
    sizes = []
    with Monitor(tmp_path):
        for _ in range(3):
            model = nn.Sequential(nn.Linear(4, 2048), nn.Linear(2048, 1))
            optimizer = None
            gc.collect()
            sizes.append(devices.live_bytes())
            optimizer = adam(model.to(DEVICE))
            train(model, optimizer, batches(device=DEVICE))
    assert max(sizes) - sizes[0] < 2048
    assert [attempt.last_step for attempt in run_in(tmp_path).verdict.attempts] == [5, 5, 5]


def test_explain_fits_beside_a_model_that_fills_its_device():
    model = nn.Sequential(*(nn.Linear(256, 256) for _ in range(32))).half().to(DEVICE)
    nn.init.constant_(model[5].weight, 3e4)
    nn.init.constant_(model[4].bias, 1)
    model.insert(6, nn.LayerNorm(256, elementwise_affine=False))
    x, before = torch.ones(2, 256).half().to(DEVICE), devices.live_bytes()
    with counting() as counted:
        assert explain(model, x).float32_modules == ["5"]
    assert counted.peak_bytes <= 1.15 * before


@only_simulated
def test_the_capture_of_a_graph_is_left_alone(tmp_path):
    model = net().to(DEVICE)
    optimizer = adam(model, capturable=True)
    with Monitor(tmp_path, model, optimizer):
        for step, batch in enumerate(batches(bad=(4, 0), device=DEVICE)):
            simulated.capturing = step == 2
            train(model, optimizer, [batch])
    verdict = run_in(tmp_path).verdict
    assert verdict.failure.cause == "bad_input"
    assert any("CUDA graph" in note for note in verdict.notes)


@only_simulated
def test_a_kernel_that_writes_past_the_dispatcher_is_blamed_and_not_its_victim(tmp_path):
    class Exp(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            result = torch.empty_like(x)
            with simulated._hidden():  # as a Triton kernel writes
                simulated._to_host(result).copy_(simulated._to_host(x).exp())
            return result

        @staticmethod
        def backward(context, gradient):
            return gradient

    model = net(lambda x: Exp.apply(x.abs())).to(DEVICE)
    data = batches(bad=(3, 2), value=1e4, device=DEVICE)
    failure = recorded(tmp_path, model, adam(model), data).verdict.failure
    assert (failure.step, failure.layer, failure.op.type) == (3, "middle", "a custom kernel")
