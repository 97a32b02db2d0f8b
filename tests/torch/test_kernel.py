"""The statistics of single tensors. The tests of the accelerator take the same table."""

import math

import numpy as np
import pytest
import torch

from tb_nan_plugin.format import stats
from tb_nan_plugin.recording.torch.measure.meter import Counting, Meter

INF, NAN = math.inf, math.nan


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
def test_statistics_are_right_for_any_values(tensor, counts, low, high, norm, device):
    meter = Meter()
    meter.measure(tensor.to(device), counting=Counting.ALWAYS)
    meter.norms([tensor.to(device)])
    meter.read()
    meter.count()
    whole, norm_only = meter.read()
    assert tuple(whole[stats.NON_FINITE]) == tuple(norm_only[stats.NON_FINITE]) == counts
    np.testing.assert_allclose(whole[stats.MIN : stats.GAP], [low, high, norm], rtol=1e-4)
    # An accelerator takes no second look at a gradient whose squares underflow.
    rough = {"rtol": 1e-2, "atol": 1e-12} if device != "cpu" else {"rtol": 1e-4}
    np.testing.assert_allclose(norm_only[stats.NORM], norm, **rough)


@pytest.mark.parametrize("rows", [1, 2**14])
def test_finite_logits_have_their_extremes_and_their_widest_gap(rows, device):
    meter, logits = Meter(), torch.tensor([[-1.0, 0.0, 2.0], [4.0, 5.0, 6.0]]).repeat(rows, 1)
    meter.measure(logits.to(device), 1)
    assert meter.read()[0, [stats.MIN, stats.MAX, stats.GAP]].tolist() == [-1, 6, 3]


@pytest.mark.parametrize("rows", [1, 2**14])
def test_the_gap_of_logits_leaves_masked_classes_out(rows, device):
    meter, logits = Meter(), torch.tensor([[1.0, -INF, 4.0], [0.0, 1.0, 2.0]]).repeat(rows, 1)
    meter.measure(logits.to(device), 1, Counting.ALWAYS)
    assert meter.read()[0, [stats.GAP, stats.NEGINF]].tolist() == [3, rows]
