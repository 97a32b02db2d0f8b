"""The least that recording PyTorch could cost: the hooks and the arithmetic, and nothing else.

Nothing is named, judged, kept for a replay or written. To try it on a program:
python -m tests.benchmarks.floor SCRIPT [ARGUMENTS]
"""

import contextlib
import runpy
import sys
from unittest import mock

import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.overrides import TorchFunctionMode


class PassingOn(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        return func(*args, **(kwargs or {}))


class Floor:
    """With `layers`, as under "full". It hears the functions between a model and `backward`."""

    def __init__(self, layers):
        self._layers, self._depth, self._numbers = layers, 0, []
        self._hearing = contextlib.ExitStack()

    @contextlib.contextmanager
    def installed(self):
        call, backward = nn.Module.__call__, torch.Tensor.backward

        def unheard_backward(*args, **kwargs):
            self._hearing.close()
            return backward(*args, **kwargs)

        with (
            mock.patch.object(nn.Module, "__call__", lambda *a, **k: self._call(call, *a, **k)),
            mock.patch.object(torch.Tensor, "backward", unheard_backward),
            register_optimizer_step_post_hook(self._after_update),
            self._hearing,
        ):
            yield

    def _call(self, call, /, *args, **kwargs):
        if self._depth and not (self._layers and torch.is_grad_enabled()):
            return call(*args, **kwargs)
        self._hearing.close()
        self._depth += 1
        output = call(*args, **kwargs)
        self._depth -= 1
        if not torch.is_grad_enabled():
            output.max().item()
            return output
        is_container = isinstance(args[0], nn.Sequential)
        if self._layers and isinstance(output, torch.Tensor) and not is_container:
            self._numbers += [*torch.aminmax(output.detach())]
            self._add_squares(output)
            output.register_hook(self._add_squares)
        if not self._depth:
            self._hearing.enter_context(PassingOn())
        return output

    def _add_squares(self, tensor):
        flat = tensor.detach().reshape(-1)
        self._numbers.append(torch.vdot(flat, flat))

    def _after_update(self, optimizer, *_):
        """The gradients' norms are taken to come from clipping."""
        with torch.no_grad():
            weights = [one for group in optimizer.param_groups for one in group["params"]]
            torch.stack([*self._numbers, *torch._foreach_norm(weights)]).tolist()
        self._numbers = []


if __name__ == "__main__":
    del sys.argv[0]
    with Floor(layers=True).installed():
        runpy.run_path(sys.argv[0], run_name="__main__")
