"""The statistics, on the host and as an accelerator computes them."""

import math
from collections import Counter

import numpy as np
import pytest
import torch
from torch import nn

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.torch import kernel
from tb_nan_plugin.recording.torch.meter import Counting, Meter
from tb_nan_plugin.torch import Monitor
from tests.torch.failures import FAILURES
from tests.torch.test_rows import classify
from tests.torch.training import adam, batches, net, recorded, train

INF, NAN = math.inf, math.nan
READS = ("item", "tolist", "numpy", "__bool__", "__float__", "__int__")


@pytest.fixture
def as_accelerator(monkeypatch):
    monkeypatch.setattr(kernel, "is_on_host", lambda tensor: False)


@pytest.mark.parametrize("on_host", [True, False])
@pytest.mark.parametrize(
    ("tensor", "counts", "low", "high", "norm"),
    [
        (torch.tensor([3.0, -4.0]), (0, 0, 0), -4, 3, 5),
        (torch.tensor([3.0, NAN, INF, -INF, -INF, -4.0]), (1, 1, 2), -4, 3, 5),
        (torch.tensor([NAN, NAN]), (2, 0, 0), NAN, NAN, 0),
        (torch.full((100,), 1e19), (0, 0, 0), 1e19, 1e19, 1e20),
        (torch.full((100,), 1e-24), (0, 0, 0), 1e-24, 1e-24, 1e-23),
        (torch.full((100,), 6e4, dtype=torch.float16), (0, 0, 0), 6e4, 6e4, 6e5),
        (torch.full((100,), 1e300, dtype=torch.float64), (0, 0, 0), 1e300, 1e300, 1e301),
        (torch.full((2**21 + 1,), 0.1), (0, 0, 0), 0.1, 0.1, 0.1 * math.sqrt(2**21 + 1)),
        (torch.tensor([[3, 0], [0, 4]]).T, (0, 0, 0), 0, 4, 5),
        (torch.tensor([3 + 4j]), (0, 0, 0), 3, 4, 5),
        (torch.tensor([3.0, 4.0]).to(torch.float8_e4m3fn), (0, 0, 0), 3, 4, 5),
        (torch.zeros(3), (0, 0, 0), 0, 0, 0),
        (torch.zeros(0, 3), (0, 0, 0), NAN, NAN, 0),
    ],
)
def test_statistics_are_right_for_any_values(tensor, counts, low, high, norm, on_host, monkeypatch):
    monkeypatch.setattr(kernel, "is_on_host", lambda tensor: on_host)
    meter = Meter()
    meter.measure(tensor, counting=Counting.ALWAYS)
    meter.norms([tensor], Counting.AFTERWARDS)
    whole, norm_only = meter.read()
    assert tuple(whole[stats.NON_FINITE]) == tuple(norm_only[stats.NON_FINITE]) == counts
    np.testing.assert_allclose(whole[stats.MIN : stats.GAP], [low, high, norm], rtol=1e-4)
    # An accelerator gives the largest value for the norm of a gradient whose squares underflow.
    least = high if norm < 1e-20 and not on_host and tensor.numel() and norm else norm
    np.testing.assert_allclose(norm_only[stats.NORM], least, rtol=1e-4 if on_host else 1e-2)


def test_the_gap_of_logits_leaves_masked_classes_out():
    meter = Meter()
    meter.measure(torch.tensor([[1.0, -INF, 4.0], [0.0, 1.0, 2.0]]), axis=1)
    assert meter.read()[0, stats.GAP] == 3


def test_an_accelerator_gives_the_same_rows(tmp_path, monkeypatch):
    runs = []
    for on_host in (True, False):
        monkeypatch.setattr(kernel, "is_on_host", lambda tensor, on_host=on_host: on_host)
        torch.manual_seed(0)
        model = net(nn.BatchNorm1d(6), outputs=3)
        arguments = (model, adam(model), batches(), classify, clip)
        runs.append(recorded(tmp_path / str(on_host), *arguments))
    assert runs[0].tensors == runs[1].tensors
    for row in runs[0].tensors:
        for field, values in vars(runs[0].series(*row)).items():
            np.testing.assert_allclose(getattr(runs[1].series(*row), field), values, 1e-4, 1e-6)


@pytest.mark.parametrize(
    "name", ["infinite_feature", "distance_at_zero", "log_of_a_softmax", "schedule_that_gives_nan"]
)
def test_an_accelerator_gives_the_same_verdict(name, as_accelerator, tmp_path):
    case = FAILURES[name]()
    run = recorded(tmp_path, case.model, case.optimizer(case.model), case.data, case.loss)
    found = run.verdict.failure
    assert (found.step, found.cause, found.rows) == (case.step, case.cause, case.rows)


def clip(parameters):
    nn.utils.clip_grad_norm_(parameters, 0.1)


@pytest.mark.parametrize("on_failure", ["warn", "skip"])
@pytest.mark.parametrize("depth", [1, 10])
def test_an_accelerator_is_read_once_a_step(
    on_failure, depth, as_accelerator, tmp_path, monkeypatch
):
    reads = Counter()

    def counted(name):
        original = getattr(torch.Tensor, name)

        def read(tensor, *args):
            reads[name] += 1
            with torch._C.DisableTorchFunction():
                return original(tensor, *args)

        return read

    middle = (layer for _ in range(depth) for layer in (nn.Linear(6, 6), nn.BatchNorm1d(6)))
    model = net(nn.Sequential(*middle), outputs=2)
    optimizer = torch.optim.SGD(model.parameters(), 0.01)  # It reads nothing itself.
    with Monitor(tmp_path, model, optimizer, on_failure=on_failure):
        train(model, optimizer, batches(1), classify, clip)
        for name in READS:
            monkeypatch.setattr(torch.Tensor, name, counted(name))
        train(model, optimizer, batches(5), classify, clip)
        assert reads == {"tolist": 5}
