"""Runs scenarios.py on each backend, in a process that cannot import the other two."""

import functools
from pathlib import Path

import pytest

from tests import apart

SCENARIOS, ON_TORCH = (Path(__file__).with_name(name) for name in ("scenarios.py", "on_torch.py"))
FILES = {"tensorflow": [SCENARIOS], "jax": [SCENARIOS], "torch": [SCENARIOS, ON_TORCH]}
# These halve JAX's time, which all goes into compiling.
XLA_FLAGS = "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=0"


@pytest.fixture(scope="module")
def results_on(tmp_path_factory):
    @functools.cache
    def results_on(backend):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("KERAS_BACKEND", backend)
            if backend == "jax":
                patch.setenv("XLA_FLAGS", XLA_FLAGS)
            others = tuple(FILES.keys() - {backend})
            return apart.Results(FILES[backend], tmp_path_factory.mktemp(backend), others)

    return results_on


@pytest.mark.parametrize(
    ("backend", "name"),
    [(backend, name) for backend, files in FILES.items() for name in apart.names_in(files)],
)
def test_with_only_the_backend_in_use(results_on, backend, name):
    results_on(backend).check(name)
