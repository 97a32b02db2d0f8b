"""Every framework names the same cause, line and rows, and advises a fix that works."""

import re

import numpy as np
import pytest

from tests.conformance.failures import FAILURES
from tests.conformance.training import recorded

DETAILS = ("full", "sampled", "light")  # The verdict is the same, so they take turns.
WORDS = {"tf.": "in_tensorflow", "torch.": "in_pytorch", "jnp.": "in_jax"}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_is_explained_and_its_fix_works(adapter, name, tmp_path):
    case, detail = FAILURES[name], DETAILS[list(FAILURES).index(name) % len(DETAILS)]
    training = adapter.Training(case.setup(fixed=False))
    verdict = recorded(training, tmp_path, case.data, detail=detail).verdict
    found, told = verdict.failure, " ".join(str(verdict).split())
    assert (found.cause, found.phase, found.layer) == (case.cause, case.phase, case.layer), told
    assert case.step is None or (found.step, found.rows) == (case.step, case.rows), told
    if case.line:
        assert found.op.file.endswith("failures.py") and case.line in found.op.source, told
    if case.cure:
        assert found.fix.startswith(case.cure) and "tried on this step" in found.fix, told
    assert re.search(case.made, " ".join(one.values for one in found.producers).lower()), told
    assert case.says in told and "in head" not in found.message
    assert all(adapter.__name__.endswith(own) for word, own in WORDS.items() if word in found.fix)

    training = adapter.Training(case.setup(fixed=True))
    losses = [float(training.step(*batch)) for batch in case.fixed_data or case.data]
    assert all(np.isfinite(values).all() for values in (losses, *training.state()))
