"""Makes some modules of a 16-bit model compute in float32."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import nn

from tb_nan_plugin.recording.torch.hooks import devices, nests, private

_NARROW = (torch.float16, torch.bfloat16)


class _Forward:
    """Stands in for a module's `forward`. It can be pickled and copied along with the module.

    With a `dtype`, autocast is off in it. With none, it takes its inputs in its own weights' type.
    """

    def __init__(self, module: nn.Module, dtype: torch.dtype | None) -> None:
        self.module, self.dtype = module, dtype
        self.inner: Callable[..., Any] | None = vars(module).get("forward")

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._forward)

    @property
    def _forward(self) -> Callable[..., Any]:
        return self.inner or functools.partial(type(self.module).forward, self.module)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        dtype = self.dtype or next(self.module.parameters(recurse=False)).dtype

        def cast(tensor: torch.Tensor) -> torch.Tensor:
            wrong = tensor.dtype in (*_NARROW, torch.float32) and tensor.dtype is not dtype
            return tensor.to(dtype) if wrong else tensor

        args, kwargs = nests.rebuilt((args, kwargs), torch.Tensor, cast)
        if self.dtype is None:
            return self._forward(*args, **kwargs)
        kinds = {tensor.device for _, tensor in nests.tensors((args, kwargs))}
        with devices.under(tuple((kind, None) for kind, _ in devices.autocast(kinds))):
            return self._forward(*args, **kwargs)


def keep_in_float32(model: nn.Module, names: Iterable[str] | None) -> None:
    """Makes those modules of `model` compute and return float32, in place.

    Args:
        model: In float16 or bfloat16, or in float32 and run under autocast.
        names: As `model.get_submodule` takes them, such as a verdict's `float32_modules`.
    """
    if names is None or isinstance(names, str):
        raise TypeError(
            f"keep_in_float32: names must be a list of module names, not {names!r}. A verdict's "
            "float32_modules is None if it found none that help."
        )
    modules = [model.get_submodule(name) for name in names]
    for module in modules:
        for part in module.modules():
            for table in (private.own_parameters(part), private.own_buffers(part)):
                for tensor in table.values():
                    if tensor is not None and tensor.dtype in _NARROW:
                        gradient, tensor.grad = tensor.grad, None
                        tensor.data = tensor.data.float()
                        tensor.grad = None if gradient is None else gradient.float()
    _wrap([model], modules, torch.float32)


@contextlib.contextmanager
def widened(
    models: Iterable[nn.Module], modules: Sequence[nn.Module], dtype: torch.dtype
) -> Iterator[None]:
    """As `keep_in_float32`, for a while. The weights are widened only as each module runs."""
    with contextlib.ExitStack() as stack:
        for module in _wrap(models, modules, dtype):
            stack.callback(_unwrap, module)
        for module in modules:
            lent = contextlib.ExitStack()
            lend = functools.partial(_lend_wide_weights, lent, dtype)
            stack.callback(module.register_forward_pre_hook(lend, prepend=True).remove)
            stack.callback(
                module.register_forward_hook(lambda *_, s=lent: s.close(), always_call=True).remove
            )
        yield


def _lend_wide_weights(
    stack: contextlib.ExitStack, dtype: torch.dtype, module: nn.Module, _: object
) -> None:
    for part in module.modules():
        for table in (private.own_parameters(part), private.own_buffers(part)):
            narrow = {
                k: t
                for k, t in table.items()
                if t is not None and t.dtype in (*_NARROW, torch.float32)
            }
            stack.callback(table.update, narrow)
            table.update({key: tensor.to(dtype) for key, tensor in narrow.items()})


def _wrap(
    models: Iterable[nn.Module], modules: Sequence[nn.Module], dtype: torch.dtype
) -> list[nn.Module]:
    """Their results stay wide, so the modules that insist on their own type get a cast."""
    inside = {id(part) for module in modules for part in module.modules()}
    others = {
        id(part): part for model in models for part in model.modules() if id(part) not in inside
    }
    strict = [part for part in others.values() if _insists(part, dtype)]
    strict = [part for part in strict if not isinstance(vars(part).get("forward"), _Forward)]
    for part in strict:
        vars(part)["forward"] = _Forward(part, None)
    for module in modules:
        vars(module)["forward"] = _Forward(module, dtype)
    return [*strict, *modules]


def _unwrap(module: nn.Module) -> None:
    forward = vars(module).pop("forward")
    if forward.inner:
        vars(module)["forward"] = forward.inner


def _insists(module: nn.Module, wide: torch.dtype) -> bool:
    """A product or a stock normalisation takes no mixed types. A scale that is written out does."""
    own = [p for p in module.parameters(recurse=False) if p.is_floating_point()]
    if not own or own[0].dtype is wide or next(module.children(), None) and not _is_stock(module):
        return False
    return _is_stock(module) or any(parameter.ndim > 1 for parameter in own)


def _is_stock(module: nn.Module) -> bool:
    return type(module).forward.__module__.startswith("torch.nn.")
