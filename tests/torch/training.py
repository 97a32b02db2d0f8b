"""Small models, data and loops for the PyTorch tests."""

from collections import OrderedDict

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils._pytree import tree_map_only

from tb_nan_plugin import load
from tb_nan_plugin.torch import Monitor

BATCH = 8


class Apply(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def net(middle=None, outputs=1):
    """Four features in. `middle` is a module or a function."""
    if middle is not None and not isinstance(middle, nn.Module):
        middle = Apply(middle)
    layers = {
        "hidden": nn.Linear(4, 6),
        "middle": middle or nn.Tanh(),
        "head": nn.Linear(6, outputs),
    }
    return nn.Sequential(OrderedDict(layers))


def batches(steps=6, bad=None, value=torch.nan, device="cpu"):
    """`bad` is the (step, row) whose second feature is `value`."""
    generator = torch.Generator().manual_seed(1)
    x = torch.randn(steps, BATCH, 4, generator=generator)
    y = x.sum(-1, keepdim=True)
    if bad:
        x[bad[0], bad[1], 1] = value
    return list(zip(x.to(device), y.to(device), strict=True))


def adam(model, **options):
    return torch.optim.Adam(model.parameters(), **{"lr": 0.01} | options)


def squared_error(model, x, y):
    return F.mse_loss(model(x), y)


def train(model, optimizer, data, loss=squared_error, clip=None):
    for x, y in data:
        optimizer.zero_grad()
        loss(model, x, y).backward()
        if clip:
            clip(model.parameters())
        optimizer.step()


def recorded(log_dir, model, optimizer, data, loss=squared_error, clip=None, **options):
    with Monitor(log_dir, model, optimizer, **options):
        train(model, optimizer, data, loss, clip)
    return run_in(log_dir)


def run_in(log_dir):
    (run,) = load(log_dir).values()
    return run


def names(run, phase):
    return [name for name, own, _ in run.tensors if own == phase]


def state_of(model, optimizer):
    state = [model.state_dict(), optimizer.state_dict()["state"]]
    return tree_map_only(torch.Tensor, lambda tensor: tensor.to("cpu", copy=True), state)


def assert_same(one, other):
    torch.testing.assert_close(one, other, rtol=0, atol=0, equal_nan=True)
