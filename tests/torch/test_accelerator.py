"""The simulated device cannot be taken out of a process again, so its tests get their own."""

from pathlib import Path

import pytest
from torch.utils import backend_registration

from tests import apart

FILES = sorted(Path(__file__).with_name("accelerator").glob("test_*.py"))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return apart.Results(FILES, tmp_path_factory.mktemp("accelerator"))


@pytest.mark.skipif(
    not hasattr(backend_registration, "_setup_privateuseone_for_python_backend"),
    reason="this PyTorch is too old for a device that is written in Python",
)
@pytest.mark.parametrize("name", apart.names_in(FILES))
def test_on_the_simulated_device(results, name):
    results.check(name)
