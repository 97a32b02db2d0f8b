import os

import pytest
import torch

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1")
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # Without it, cuBLAS is not deterministic.


@pytest.fixture(autouse=True)
def deterministic():
    """So that a run can be compared with its twin bit for bit."""
    torch.use_deterministic_algorithms(True, warn_only=True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    yield
    torch.use_deterministic_algorithms(False)
