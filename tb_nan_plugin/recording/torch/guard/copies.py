"""Copies of tensors, to put back."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch

from tb_nan_plugin.recording.torch.hooks import devices, private


class Copies:
    """With `on_host` they take none of an accelerator's memory."""

    def __init__(self, tensors: Iterable[torch.Tensor], *, on_host: bool = False) -> None:
        self._tensors = plain_parts(tensors)
        self._copies = [
            torch.empty_like(values, device="cpu" if on_host else values.device)
            for values in map(memory_of, self._tensors)
        ]
        self._alike: dict[tuple[torch.device, torch.dtype, torch.layout], list[int]] = defaultdict(
            list
        )
        for place, copy in enumerate(self._copies):
            self._alike[copy.device, copy.dtype, copy.layout].append(place)
        self._batched = not on_host
        self.renew()

    def fit(self, tensors: Sequence[torch.Tensor]) -> bool:
        """Takes these for its tensors, if its copies have room for them."""
        fits = len(tensors) == len(self._copies) and all(map(_alike, tensors, self._copies))
        self._tensors = list(tensors) if fits else self._tensors
        return fits

    def renew(self) -> None:
        with torch.no_grad():
            for (*_, layout), places in self._alike.items():
                copies = [self._copies[place] for place in places]
                sources = [private.local(self._tensors[place]) for place in places]
                if self._batched and layout is torch.strided:
                    private.copy_all(copies, sources)
                else:
                    for copy, source in zip(copies, sources, strict=True):
                        copy.copy_(source)

    def restore(self) -> None:
        for tensor, saved in zip(self._tensors, self._copies, strict=True):
            values = memory_of(tensor)
            if values.shape == saved.shape and 0 not in _strides(values):
                values.copy_(saved)
            elif values.shape != saved.shape and not private.is_sharded(tensor):
                tensor.data = saved.to(tensor.device, copy=True)

    def by_id(self) -> dict[int, torch.Tensor]:
        """By that of the original."""
        return dict(zip(map(id, self._tensors), self._copies, strict=True))

    @contextlib.contextmanager
    def visited(self) -> Iterator[None]:
        """The tensors hold their old values meanwhile."""
        present = Copies(self._tensors, on_host=True)
        try:
            self.restore()
            yield
        finally:
            present.restore()


def plain_parts(tensors: Iterable[torch.Tensor]) -> list[torch.Tensor]:
    """A subclass, such as a quantised state, is copied through the tensors that it holds."""
    return [
        part
        for one in tensors
        for part in (private.inner_tensors(one) if private.is_wrapper(one) else [one])
    ]


def fits(tensors: Iterable[torch.Tensor], times: float = 1, *, on_host: bool = False) -> bool:
    """Whether there is room for so many times their size."""
    needed: Counter[torch.device] = Counter()
    for tensor in plain_parts(tensors):
        local = private.local(tensor)
        needed[devices.CPU if on_host else local.device] += local.numel() * local.element_size()
    return all(times * size <= devices.room(device) for device, size in needed.items())


def memory_of(tensor: torch.Tensor) -> torch.Tensor:
    """Writing through this leaves the version alone, so a graph that holds the tensor is valid."""
    return private.local(tensor).data


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """In a type that NumPy has, and saves without pickle."""
    values = private.local(tensor).detach().to_dense()
    numpys = (torch.float16, torch.float32, torch.float64)
    is_narrow = values.is_floating_point() and values.dtype not in numpys
    return devices.copied(values.cpu().float() if is_narrow else values)


def _alike(tensor: torch.Tensor, copy: torch.Tensor) -> bool:
    local = private.local(tensor)
    return local.shape == copy.shape and local.dtype is copy.dtype and local.device == copy.device


def _strides(values: torch.Tensor) -> list[int]:
    """An expanded tensor, such as a buffer of positions, cannot be written."""
    if values.layout is not torch.strided:
        return []
    return [stride for stride, size in zip(values.stride(), values.shape, strict=True) if size > 1]
