"""In PyTorch, a classifier with a hand-written loss learns its data, then silently goes NaN.

It needs `pip install ".[torch]" scikit-learn`. With `fixed=True` it follows the verdict's advice.
"""

import sys

import torch
from sklearn.datasets import load_digits
from torch import nn

from tb_nan_plugin.torch import Monitor


def train(log_dir: str, fixed: bool = False, steps: int = 1500) -> None:
    torch.manual_seed(0)
    pixels, labels = load_digits(return_X_y=True)
    x, y = torch.tensor(pixels / 16).float(), torch.eye(10)[labels]
    model = nn.Sequential(
        nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 10)
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)

    with Monitor(log_dir, model, optimizer):
        for step in range(steps):
            batch = torch.randint(len(x), (50,))
            logits = model(x[batch])
            logs = logits.log_softmax(1) if fixed else torch.log(logits.softmax(1))
            optimizer.zero_grad()
            (-(y[batch] * logs).sum()).backward()
            optimizer.step()
            if step % 250 == 0:
                accuracy = (logits.argmax(1) == y[batch].argmax(1)).float().mean()
                print(f"step {step:4}  accuracy {accuracy:.0%}", flush=True)


if __name__ == "__main__":
    train(sys.argv[1] if len(sys.argv) > 1 else "logs/torch_digits")
