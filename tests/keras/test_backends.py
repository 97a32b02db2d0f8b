"""Runs scenarios.py on each backend, in a process that cannot import the other two."""

import pytest

from tests.torch.test_alone import python

BACKENDS = ("tensorflow", "jax", "torch")
PROGRAM = """
import pytest
sys.exit(pytest.main(["-q", "--tb=short", "--basetemp", *sys.argv[1:]]))
"""


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_callback_needs_only_the_backend_in_use(backend, tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", backend)
    if backend == "jax":  # These halve the time, which all goes into compiling.
        flags = "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=0"
        monkeypatch.setenv("XLA_FLAGS", flags)
    others = tuple(set(BACKENDS) - {backend})
    files = ["tests/keras/scenarios.py"]
    if backend == "torch":
        files.append("tests/keras/on_torch.py")
    assert " passed" in python(others, PROGRAM, tmp_path / "scenarios", *files)
