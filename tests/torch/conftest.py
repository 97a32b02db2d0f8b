import pytest
import torch

collect_ignore = ["accelerator"]  # test_accelerator.py gives it a process of its own.


@pytest.fixture
def device():
    return "cpu"


@pytest.fixture(autouse=True)
def seeded():
    torch.set_num_threads(1)
    torch.manual_seed(0)
