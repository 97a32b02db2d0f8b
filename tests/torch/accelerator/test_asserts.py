"""A kernel that fails an assertion raises nothing. Every wait after it does."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from tb_nan_plugin.torch import Monitor
from tests.torch.accelerator import simulated
from tests.torch.accelerator.device import DEVICE, only_simulated
from tests.torch.training import adam, run_in

pytestmark = only_simulated


@pytest.fixture
def dead(monkeypatch):
    def charge(op, **amounts):
        if flags and amounts.get("reads"):
            raise RuntimeError("CUDA error: device-side assert triggered")
        real(op, **amounts)

    flags, real = [], simulated._charge
    monkeypatch.setattr(simulated, "_charge", charge)
    return flags


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.head = nn.Embedding(50, 4), nn.Linear(4, 3)

    def forward(self, ids, x):
        return self.head(self.table(ids.clamp(0, 49)).mean(1) + x)


@pytest.mark.parametrize("waits_first", [False, True])
@pytest.mark.parametrize(
    ("step", "part", "value", "cause", "said"),
    [
        (5, 0, 50, "label_out_of_range", "An index is 50, but the table has the entries 0 to 49"),
        (0, 0, 77, "label_out_of_range", "An index is 77"),
        (5, 2, 3, "label_out_of_range", "A label is 3, but the logits have the classes 0 to 2"),
        (5, 2, -1, "label_out_of_range", "A label is -1"),
        (5, 1, torch.nan, "bad_input", "NaN"),
        (5, 2, 1, "device_assert", "A kernel refused"),
    ],
)
def test_the_step_is_named_with_what_the_host_s_batch_shows(
    tmp_path, dead, capsys, waits_first, step, part, value, cause, said
):
    data = [torch.randint(50, (64, 40)), torch.randn(64, 4), torch.randint(3, (64,))]
    data[part][8 * step + 2] = value
    model = Model().to(DEVICE)
    optimizer = adam(model)
    with pytest.raises(RuntimeError, match="device-side"), Monitor(tmp_path, model, optimizer):
        for number, batch in enumerate(DataLoader(TensorDataset(*data), 8)):
            ids, x, y = (one.to(DEVICE) for one in batch)
            loss = F.cross_entropy(model(ids, x), y.clamp(0, 2))
            dead.extend([True] * (number == step))
            if waits_first:
                loss.item()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            loss.item()
    verdict = run_in(tmp_path).verdict
    found = verdict.failure
    assert (found.step, found.during, found.cause) == (step, "training", cause)
    assert said in found.message
    assert found.examples == (None if cause == "device_assert" else [8 * step + 2])
    assert "tb_nan_plugin (" not in f"{verdict}{capsys.readouterr()}"
