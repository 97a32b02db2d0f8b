"""Puts back the settings of the process that decide how PyTorch computes."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.backends import cuda, cudnn

_Setting = tuple[Callable[[], Any], Callable[[Any], object]]


def _attribute(owner: object, name: str) -> _Setting:
    return functools.partial(getattr, owner, name), functools.partial(setattr, owner, name)


_SETTINGS: list[_Setting] = [
    (torch.get_default_dtype, torch.set_default_dtype),
    (torch.get_num_threads, torch.set_num_threads),
    (torch.get_deterministic_debug_mode, torch.set_deterministic_debug_mode),
    (torch.get_float32_matmul_precision, torch.set_float32_matmul_precision),
    (cuda.flash_sdp_enabled, cuda.enable_flash_sdp),
    (cuda.mem_efficient_sdp_enabled, cuda.enable_mem_efficient_sdp),
    (cuda.math_sdp_enabled, cuda.enable_math_sdp),
    *(_attribute(cudnn, name) for name in ("enabled", "benchmark", "deterministic", "allow_tf32")),
]


@contextlib.contextmanager
def kept() -> Iterator[None]:
    before = [_read(get) for get, _ in _SETTINGS]
    try:
        yield
    finally:
        for (get, put), value in zip(_SETTINGS, before, strict=True):
            if value is not None and _read(get) != value:
                put(value)


def _read(get: Callable[[], Any]) -> Any:
    """PyTorch refuses to tell the older TF32 settings once a program has used the newer ones."""
    with contextlib.suppress(RuntimeError):
        return get()
    return None
