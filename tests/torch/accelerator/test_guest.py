"""A healthy step keeps no tensor for longer, copies no frozen one, and leaves workers alone."""

import os

import pytest
import torch
from torch import nn
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset

from tb_nan_plugin.torch import Monitor
from tests.torch.accelerator.device import DEVICE, counting, only_simulated
from tests.torch.training import adam, batches, net, recorded, run_in, train


def test_a_gradient_is_measured_before_a_kernel_writes_over_it(tmp_path):
    class InPlace(torch.autograd.Function):
        forward = staticmethod(lambda context, x: x * 1)

        @staticmethod
        def backward(context, gradient):
            gradient.data.mul_(50)  # It counts as no change, and neither does a Triton kernel's.
            return gradient

    model, [(x, y)] = net(lambda x: InPlace.apply(x)).to(DEVICE), batches(1, device=DEVICE)
    wanted = (2 * (model(x) - y) / len(y) @ model.head.weight).norm().item()
    run = recorded(tmp_path, model, adam(model), [(x, y)])
    assert run.series("middle", "gradient").norm[0] == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize("detail", ["full", "sampled"])
def test_a_gradient_is_freed_when_the_backward_pass_is_done_with_it(tmp_path, detail):
    """CUDA graphs insist on that."""

    def layer(x):
        x.register_hook(lambda _: freed.append(seen.pop().expired()))
        inner = x.tanh().tanh()
        inner.register_hook(
            lambda gradient: seen.append(StorageWeakRef(gradient.untyped_storage()))
        )
        return inner

    seen, freed, model = [], [], net(layer).to(DEVICE)
    recorded(tmp_path, model, adam(model), batches(3, device=DEVICE), detail=detail)
    assert freed == [True] * 3


@pytest.mark.parametrize("on_failure", ["warn", "skip"])
@pytest.mark.parametrize("kind", ["packed buffer", "float buffer", "attribute", "parameter"])
def test_a_frozen_table_is_not_copied(tmp_path, kind, on_failure):
    class Quantised(nn.Module):
        def __init__(self):
            super().__init__()
            dtype = torch.int32 if kind == "packed buffer" else torch.float32
            table = torch.ones(2**11, 2**11, dtype=dtype, device=DEVICE)
            if "buffer" in kind:
                self.register_buffer("table", table)
            else:
                self.table = nn.Parameter(table, False) if kind == "parameter" else table

        def forward(self, x):
            return x @ self.table[:6, :6].float()

    def peak():
        with counting() as counted:
            train(model, optimizer, batches(3, device=DEVICE))
        return counted.peak_bytes

    model = net(Quantised()).to(DEVICE)
    optimizer = adam(model)
    plain = peak()
    with Monitor(tmp_path, model, optimizer, on_failure=on_failure):
        assert peak() < 1.1 * plain


@only_simulated
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_module_in_a_forked_worker_touches_no_device(tmp_path, monkeypatch):
    """torchvision's transforms are modules, and CUDA raises at any call in a forked child."""

    class Transformed(Dataset):
        transform = nn.Tanh()

        def __len__(self):
            return 8

        def __getitem__(self, index):
            return self.transform(torch.ones(4))

    def is_capturing():
        assert os.getpid() == parent
        return False

    parent, model = os.getpid(), net().to(DEVICE)
    monkeypatch.setattr(getattr(torch, DEVICE), "is_current_stream_capturing", is_capturing)
    loader = DataLoader(Transformed(), 4, num_workers=1, multiprocessing_context="fork")
    data = ((x.to(DEVICE), x[:, :1].to(DEVICE)) for _ in range(2) for x in loader)
    assert recorded(tmp_path, model, adam(model), data).verdict.last_step == 3


def test_the_replay_of_large_logits_fits_where_a_healthy_step_does(tmp_path):
    def peak():
        with counting() as counted:
            train(model, optimizer, [(x, labels)], lambda m, x, y: F.cross_entropy(m(x), y))
        return counted.peak_bytes

    model, x = net(outputs=8000).to(DEVICE), torch.randn(512, 4).to(DEVICE)
    optimizer, labels = adam(model), torch.arange(512).to(DEVICE)
    healthy = peak()
    with Monitor(tmp_path, model, optimizer, on_failure="skip"):
        peak()
        x[7] = torch.nan
        assert peak() <= 1.25 * healthy
    failure = run_in(tmp_path).verdict.failure
    assert failure.rows == [7] and failure.trials[0].cured
