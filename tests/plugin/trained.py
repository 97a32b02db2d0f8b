"""Real PyTorch trainings for the tab to show: python -m tests.plugin.trained LOGDIR"""

import json
import sys
from pathlib import Path

import torch
from torch import nn

from tb_nan_plugin.torch import Monitor


def train(folder, steps=300, before=None, clip=None, **options):
    """`before` may meddle with each step, and `clip` with its gradients."""
    torch.manual_seed(0)
    blocks = [part for _ in range(4) for part in (nn.Linear(16, 16), nn.ReLU())]
    model = nn.Sequential()
    model.body, model.head = nn.Sequential(*blocks), nn.Linear(16, 4)
    optimizer, truth = torch.optim.Adam(model.parameters(), 3e-3), torch.randn(16, 4)
    with Monitor(folder, model, optimizer, **options):
        for step in range(steps):
            if before:
                with torch.no_grad():
                    before(step, model, optimizer)
            x = torch.randn(32, 16)
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(x), (x @ truth).argmax(1)).backward()
            if clip:
                clip(model)
            optimizer.step()


def jolt(step, model, optimizer):
    optimizer.param_groups[0]["lr"] = 0.6 if step == 200 else 3e-3


def grow(step, model, optimizer):
    if step >= 150:
        model.body[2].weight.mul_(1.05)


def nudge(step, model, optimizer):
    if step == 40:
        model.body[4].register_forward_hook(lambda module, inputs, output: output * 1.05)


def main(logdir):
    torch.set_num_threads(1)
    train(logdir / "clean")
    train(logdir / "nudged", 60, nudge)
    train(logdir / "jolted", before=jolt)
    train(logdir / "rolled_back", before=jolt, rollback=True)
    train(logdir / "growing", before=grow)
    limits, norms = {"body": 0.8, "head/bias": 0.05}, {"body": [], "head/bias": []}

    def clip(model):
        for name, part in (("body", model.body.parameters()), ("head/bias", [model.head.bias])):
            norms[name].append(nn.utils.clip_grad_norm_(part, limits[name]).item())

    train(logdir / "groups", clip=clip)
    (logdir / "norms.json").write_text(json.dumps({n: [limits[n], norms[n]] for n in limits}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
