"""The simulated device cannot be taken out of a process again, so its tests get their own."""

import pathlib
import subprocess
import sys

import pytest
from torch.utils import backend_registration

FILES = sorted(pathlib.Path(__file__).with_name("accelerator").glob("test_*.py"))


@pytest.mark.skipif(
    not hasattr(backend_registration, "_setup_privateuseone_for_python_backend"),
    reason="this PyTorch is too old for a device that is written in Python",
)
def test_on_the_simulated_device(tmp_path):
    options = ["-q", "--tb=short", f"--basetemp={tmp_path}", "-p", "no:cacheprovider"]
    command = [sys.executable, "-m", "pytest", *options, *FILES]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:]
    assert "skipped" not in done.stdout.splitlines()[-1]
