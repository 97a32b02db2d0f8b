import pytest
import torch

# test_accelerator.py gives the first a process of its own, and the second needs a GPU.
collect_ignore = ["accelerator", "cuda"]


@pytest.fixture
def device():
    return "cpu"


@pytest.fixture(autouse=True)
def seeded():
    torch.set_num_threads(1)
    torch.manual_seed(0)
