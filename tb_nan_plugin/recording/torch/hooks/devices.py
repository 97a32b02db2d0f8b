"""What PyTorch keeps for each device: its generator, its autocast and its free memory."""

import contextlib
import functools
import os
import random
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

Autocast = tuple[tuple[str, torch.dtype | None], ...]

CPU = torch.device("cpu")
_ALWAYS_ROOM = 2 << 30  # bytes on the host, most of whose free memory may be lent to a file cache


class RandomState(NamedTuple):
    torch: dict[torch.device, torch.Tensor]
    python: Any
    numpy: Any


@functools.cache
def _module(kind: str) -> Any:
    """Such as `torch.cuda`. Some devices, such as `xla` and `lazy`, have none."""
    return getattr(torch, kind, None)


def modules(devices: Iterable[torch.device]) -> list[Any]:
    """Of those kinds of device that have a generator."""
    found = map(_module, {device.type for device in devices})
    return [module for module in found if hasattr(module, "get_rng_state")]


def has_generator(device: torch.device) -> bool:
    """Whether the state of its generator can be read, and so put back."""
    return hasattr(_module(device.type), "get_rng_state")


def is_eager(device: torch.device) -> bool:
    """A device with no module gathers ops into a graph, which any download would cut short."""
    return _module(device.type) is not None


def accelerators(devices: Iterable[torch.device]) -> list[torch.device]:
    return [device for device in devices if device.type not in ("cpu", "meta")]


def in_use() -> list[torch.device]:
    """The process's accelerator, if anything has been put on it."""
    device = torch.accelerator.current_accelerator() if torch.accelerator.is_available() else None
    return [device] if device and getattr(_module(device.type), "is_initialized", bool)() else []


def is_capturing(devices: Iterable[torch.device]) -> bool:
    """While a CUDA graph is captured, nothing runs, and a wait would ruin the capture."""
    return any(
        getattr(_module(device.type), "is_current_stream_capturing", bool)() for device in devices
    )


def random_state(devices: Iterable[torch.device]) -> RandomState:
    return RandomState(generator_states(devices), random.getstate(), np.random.get_state())


def generator_states(devices: Iterable[torch.device]) -> dict[torch.device, torch.Tensor]:
    """An accelerator's generator is kept on the host, so this does not wait."""
    states = {CPU: torch.default_generator.get_state()}
    for one in filter(has_generator, devices):
        states[one] = _module(one.type).get_rng_state(one)
    return states


def set_generator_states(states: dict[torch.device, torch.Tensor]) -> None:
    for device, own in states.items():
        if device == CPU:
            torch.set_rng_state(own)
        # Setting it reseeds the dropout of cuDNN's recurrent layers, even to the same value.
        elif not torch.equal(own, _module(device.type).get_rng_state(device)):
            _module(device.type).set_rng_state(own, device)


def all_like(devices: Iterable[torch.device]) -> list[torch.device]:
    """Every device of their kinds."""
    kinds = {device.type for device in filter(has_generator, devices)}
    return [torch.device(kind, n) for kind in kinds for n in range(_module(kind).device_count())]


def autocast(devices: Iterable[torch.device]) -> Autocast:
    kinds, off = _with_autocast(*devices)
    if not any(map(torch.is_autocast_enabled, kinds)):
        return off
    return tuple(
        (kind, torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else None)
        for kind in kinds
    )


@functools.cache
def _with_autocast(*devices: torch.device) -> tuple[list[str], Autocast]:
    """The kinds that have it, and their state where it is off."""
    kinds = list(filter(torch.amp.is_autocast_available, {"cpu", *(one.type for one in devices)}))
    return kinds, tuple((kind, None) for kind in kinds)


@contextlib.contextmanager
def under(state: Autocast) -> Iterator[None]:
    """Without the cache of cast weights, which would outlive a replay."""
    with contextlib.ExitStack() as stack:
        for kind, dtype in state:
            stack.enter_context(torch.autocast(kind, dtype, dtype is not None, False))
        yield


def room(device: torch.device) -> int:
    """The bytes that can be allocated there. 0 if the device does not say."""
    if device.type == "cpu":
        known = "SC_AVPHYS_PAGES" in getattr(os, "sysconf_names", ())
        free = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if known else 0
        return max(free // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), _ALWAYS_ROOM)
    module = _module(device.type)
    if hasattr(module, "recommended_max_memory"):
        return int(module.recommended_max_memory() - module.current_allocated_memory())
    free = module.mem_get_info(device)[0] if hasattr(module, "mem_get_info") else 0
    if hasattr(module, "memory_reserved"):
        free += module.memory_reserved(device) - module.memory_allocated(device)
    return int(free)


def download_soon(values: torch.Tensor) -> np.ndarray:
    """Zeros, until the values have arrived. Any thread can look without touching the device."""
    pinned = values.device.type in ("cuda", "xpu")
    host = torch.zeros(values.shape, dtype=values.dtype, device=CPU, pin_memory=pinned)
    return host.copy_(values, non_blocking=True).numpy()


def copied(values: torch.Tensor) -> np.ndarray:
    """`values.numpy()` would leave their memory unable to be resized, which FSDP needs."""
    values = values.detach()
    return values.clone().numpy() if values.is_cpu else values.numpy(force=True)
