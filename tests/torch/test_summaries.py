"""The summary calls on PyTorch's tensors: with a writer, and under a Monitor."""

import math

import numpy as np
import pytest
import tensorboardX
import torch
from torch import nn
from torch.utils.tensorboard import SummaryWriter

from tb_nan_plugin import summary
from tb_nan_plugin.torch import Monitor
from tests.torch.training import adam, batches, net, recorded, run_in, squared_error, train


@pytest.mark.parametrize("kind", [SummaryWriter, tensorboardX.SummaryWriter])
def test_the_four_calls_write_through_a_writer(tmp_path, device, kind):
    model = nn.Sequential(*(nn.Linear(1, 1) for _ in range(8))).to(device)
    gradients = [torch.full_like(parameter, 0.75) for parameter in model.parameters()]
    writer = kind(str(tmp_path))
    for step in range(4):
        logits = torch.tensor([[0.0, -math.inf, 40.0 * step]], device=device, requires_grad=True)
        summary.logits("logits", logits, step, writer=writer)
        summary.probabilities("p", torch.eye(3, 2).to(device), step, writer=writer)
        summary.tensor("array", {"a": np.arange(3)}, step, writer=writer)
        clipped, names = [g / 3 for g in gradients], model.named_parameters()
        summary.gradients("g", iter(gradients), clipped, step, variables=names, writer=writer)
        loss = torch.tensor(3.0 - step).log().to(device)
        assert summary.tensor("loss", loss, step, phase="loss", writer=writer)
    if kind is not SummaryWriter:  # The failure has flushed it, but tensorboardX's has a queue.
        writer.close()
    run = run_in(tmp_path)
    writer.close()
    assert run.verdict.failure.step == 3 and run.series("logits").gap.tolist() == [0, 40, 80, 120]
    assert [run.series("g", phase).norm[0] for phase in ("gradient", "clip")] == [3, 1]
    assert run.series("g/7/bias", "clip").norm[0] == 0.25 and run.series("array/a").max[0] == 2
    p = run.series("p")
    assert (p.zeros[0], p.ones[0], p.zero_rows[0]) == (4, 2, 1)


def test_a_call_that_cannot_record_says_why(tmp_path):
    x = torch.ones(2, requires_grad=True)
    with pytest.warns(RuntimeWarning, match="under a Monitor, or pass writer="):
        assert summary.tensor("x", x, 0) is False
    with pytest.raises(TypeError, match="writer must be a"):
        summary.tensor("x", x, 0, writer="logs")
    with SummaryWriter(tmp_path) as writer:
        with pytest.raises(ValueError, match="Pass step="):
            summary.tensor("x", x, writer=writer)
        with pytest.raises(TypeError, match="Pass torch.abs of it"):
            summary.tensor("x", x * 1j, 0, writer=writer)


def test_a_call_joins_its_step_wherever_in_the_loop_it_stands(tmp_path, device):
    number = iter(range(100))
    model = net(lambda h: (summary.tensor("inside", h * 0 + next(number)), h)[1]).to(device)
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for step, (x, y) in enumerate(batches(4, device=device)):
            summary.tensor("before", x * 0 + step)
            loss = squared_error(model, x, y)
            summary.tensor("loss", loss * 0 + step, phase="loss")
            optimizer.zero_grad()
            loss.backward()
            summary.tensor("number", step)
            optimizer.step()
            summary.tensor("after", x * 0 + step)
    run = run_in(tmp_path)
    for name in ("before", "inside", "loss#2", "number", "after"):
        assert run.series(name).step.tolist() == run.series(name).max.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("detail", ["full", "sampled"])
def test_a_named_term_is_the_origin(tmp_path, device, detail):
    def with_kl(model, x, y):
        output = model(x)
        kl = (output.sigmoid() * y.abs()).log()
        summary.tensor("kl", kl)
        return (output - 1).square().mean() + kl.mean()

    model, data = net().to(device), batches(device=device)
    data[3][1][2] = 0
    failure = recorded(tmp_path, model, adam(model), data, with_kl, detail=detail).verdict.failure
    assert (failure.tensor, failure.cause, failure.rows) == ("kl", "log_of_zero", [2])


def test_data_that_was_named_keeps_its_name(tmp_path, device):
    model, data = net().to(device), batches(device=device)
    data[3][1][2] = math.nan
    optimizer = adam(model)
    with Monitor(tmp_path, model, optimizer):
        for x, advantage in data:
            summary.tensor("advantage", advantage)
            train(model, optimizer, [(x, advantage)], lambda m, x, a: (m(x) * a).mean())
    failure = run_in(tmp_path).verdict.failure
    assert (failure.step, failure.tensor, failure.cause) == (3, "advantage", "bad_target")
