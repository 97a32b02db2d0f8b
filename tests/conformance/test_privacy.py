"""No framework's log gives the records of a tiny batch away, and its failures are explained."""

import numpy as np

from tests.conformance.training import Setup, recorded

STEPS, BAD = 24, 18


def test_batches_of_one_stay_out_of_the_log_but_for_the_one_that_fails(adapter, tmp_path):
    x, y = np.random.default_rng(0).uniform(0.1, 0.9, (2, STEPS, 1, 4)).astype("float32")
    x[BAD, 0, 2] = np.nan
    # The layers hand the features on as they are, and the weights stay poisoned from BAD on.
    run = recorded(adapter.Training(Setup()), tmp_path, zip(x, y, strict=True))
    others = np.delete([x, y], BAD, axis=1)
    secrets = np.concatenate([others.ravel(), np.linalg.norm(others, axis=-1).ravel()])
    for row in (("x", "input"), ("hidden", "activation"), ("head", "activation")):
        series = run.series(*row)
        written = np.concatenate([series.min, series.max, series.norm])
        assert not np.isclose(written[:, None], secrets, rtol=1e-6, atol=0).any()
        assert series.max[series.step == 7] == [np.float32(f"{x[:8].max():.2g}")]
    failure = run.verdict.failure
    assert (failure.step, failure.cause, failure.index) == (BAD, "bad_input", [0, 2])
