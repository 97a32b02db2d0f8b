import gc

import pytest

from tests.torch.accelerator import device as devices


@pytest.fixture
def device():
    return devices.DEVICE


@pytest.fixture(autouse=True)
def fresh_device():
    gc.collect()
    yield
    devices.reset()
