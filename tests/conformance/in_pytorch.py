import functools
import os
from types import SimpleNamespace

import torch
from torch import nn

from tb_nan_plugin.torch import Monitor
from tests.torch.training import net

DEVICE = os.environ.get("TEST_DEVICE", "cpu")
_SAME = "acos exp log sigmoid sqrt tanh sum mean where clip isfinite softmax log_softmax reshape"
OPS = SimpleNamespace(
    **{name: getattr(torch, name) for name in _SAME.split()},
    max=torch.amax,
    log_sigmoid=nn.functional.logsigmoid,
    transpose=torch.t,
    take=torch.Tensor.__getitem__,
    array=functools.partial(torch.tensor, device=DEVICE),
    float16=torch.Tensor.half,
    float32=torch.Tensor.float,
)


class Training:
    def __init__(self, setup):
        self._setup, self._model = setup, net(functools.partial(setup.middle, OPS))
        for layer, kernel in ((self._model.hidden, setup.hidden), (self._model.head, setup.head)):
            layer.weight, layer.bias = nn.Parameter(torch.tensor(kernel.T.copy())), None
        self._model.to(DEVICE)
        self._optimizer = torch.optim.SGD(self._model.parameters(), setup.rate)
        if setup.adam:
            self._optimizer = torch.optim.Adam(self._model.parameters(), setup.rate, eps=1e-7)

    def monitor(self, log_dir, **options):
        return Monitor(log_dir, self._model, self._optimizer, **options)

    def step(self, x, y):
        self._optimizer.zero_grad()
        (loss := self._loss(x, y)).backward()
        if self._setup.adam:
            nn.utils.clip_grad_norm_(self._model.parameters(), 1.0)
        self._optimizer.step()
        return loss.detach().cpu()

    def evaluate(self, x, y):
        with torch.no_grad():
            return self._loss(x, y).cpu()

    def state(self):
        moments = (tensor for own in self._optimizer.state.values() for tensor in own.values())
        return [t.numpy(force=True).copy() for t in (*self._model.parameters(), *moments)]

    def _loss(self, x, y):
        x, y = (torch.from_numpy(array).to(DEVICE) for array in (x, y))
        return self._setup.loss(OPS, self._model(x), y)
