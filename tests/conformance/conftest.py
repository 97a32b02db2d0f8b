"""Each file `in_<framework>.py` builds the training of `training.Setup` in one framework. It has:

OPS        the functions that `failures.py` calls. Each is the framework's own, with no wrapper of
           ours in between, so that an op's line is the one in `failures.py`.
Training   `Training(setup)`, with `monitor(log_dir, **options)`, `step(x, y)`, `evaluate(x, y)`
           and `state()`. `step` takes NumPy arrays, returns the loss, and needs no monitor.
"""

import importlib
from pathlib import Path

import pytest

ADAPTERS = sorted(path.stem for path in Path(__file__).parent.glob("in_*.py"))


@pytest.fixture(params=ADAPTERS)
def adapter(request):
    return importlib.import_module(f"tests.conformance.{request.param}")
