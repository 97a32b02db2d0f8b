"""`on_spike` in a plain loop. The rules themselves are tested in tests/diagnosis."""

import pytest
import torch
from torch import nn

from tb_nan_plugin.torch import NumericsError
from tests.torch.training import adam, assert_same, batches, net, recorded, state_of, train

STEP = 100


def noisy(device, steps=130):
    noise = torch.randn(steps, 8, 1, generator=torch.Generator().manual_seed(3)).to(device)
    data = [(x, y + e) for (x, y), e in zip(batches(steps, device=device), noise, strict=True)]
    data[STEP][1][5] += 300
    return data


@pytest.mark.parametrize("detail", ["full", "sampled"])
def test_a_skipped_spike_leaves_a_twin_that_never_saw_it_and_names_its_row(
    tmp_path, device, detail
):
    data, states = noisy(device), []
    for watched in (True, False):
        torch.manual_seed(0)
        model = net(nn.BatchNorm1d(6)).to(device)
        optimizer = adam(model)
        if watched:
            run = recorded(tmp_path, model, optimizer, data, on_spike="skip", detail=detail)
        else:
            train(model, optimizer, data[:STEP] + data[STEP + 1 :])
        states.append(state_of(model, optimizer))
    assert_same(*states)
    (spike,) = run.verdict.spikes
    assert (spike.step, spike.skipped, spike.rows) == (STEP, True, [5])
    assert STEP in run.series("hidden", "activation").step


def test_raise_ends_a_runaway_early(tmp_path, device):
    model = net(nn.Identity()).to(device)
    optimizer, data = adam(model), noisy(device, 300)[STEP + 1 :]
    rates = (0.01 * 1.2 ** max(step - STEP, 0) for step in range(len(data)))

    def set_rate(_):
        optimizer.param_groups[0]["lr"] = next(rates)

    with pytest.raises(NumericsError) as raised:
        recorded(tmp_path, model, optimizer, data, clip=set_rate, on_spike="raise")
    assert raised.value.verdict.failure is None and STEP < raised.value.verdict.last_step < 160
