"""The state of the generators that a forward pass draws from."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np
import torch

_ACCELERATOR = torch.accelerator.current_accelerator()


def current() -> list[torch.Tensor]:
    """PyTorch's own. An accelerator's is kept on the host, so this does not wait."""
    states = [torch.get_rng_state()]
    if _ACCELERATOR:
        module = torch.get_device_module(_ACCELERATOR)
        if getattr(module, "is_initialized", module.is_available)():
            states.append(module.get_rng_state())
    return states


def restore(states: list[torch.Tensor]) -> None:
    torch.set_rng_state(states[0])
    for state in states[1:]:
        torch.get_device_module(_ACCELERATOR).set_rng_state(state)


@contextlib.contextmanager
def preserved() -> Iterator[None]:
    """Python's and NumPy's too."""
    own, pythons, numpys = current(), random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        restore(own)
        random.setstate(pythons)
        np.random.set_state(numpys)
