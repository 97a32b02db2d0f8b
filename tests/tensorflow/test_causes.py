"""Each cause is named from a real failure, and the advised fix works."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.tensorflow.failures import FAILURES, STEP, behind
from tests.tensorflow.training import fit, fit_plainly


def first_failing_step(model, x, y):
    """Found without the plugin. The running mean of the loss fails with the loss."""
    steps = []

    def look(batch, logs):
        # A bias of -Inf is a prior, and no failure.
        if not np.isfinite(logs["loss"]) or not all(
            (w < np.inf).all() for w in model.get_weights()
        ):
            steps.append(start + len(seen))
        seen.append(logs)

    start, seen = int(model.optimizer.iterations.numpy()), []
    fit_plainly(model, x, y, keras.callbacks.LambdaCallback(on_train_batch_end=look))
    return steps[0] if steps else None


def built(build, fixed=False):
    keras.utils.set_random_seed(0)
    return build(fixed)


@pytest.mark.parametrize("build", FAILURES.values(), ids=FAILURES)
def test_the_cause_is_named_and_the_advised_fix_works(build, tmp_path):
    verdict = fit(*built(build), tmp_path).verdict
    found = verdict.failure
    assert (found.cause, found.phase, found.layer) == build.truth, str(verdict)
    assert found.step == first_failing_step(*built(build))
    if build.op:
        assert any(build.op in line and "Replayed" in line for line in found.evidence)
        assert found.op.type == build.op and found.op.file.endswith("failures.py")
        assert found.made_by is None
    # The fix quotes the guilty line, in which the fixed form stands too.
    assert build.advice in (found.fix.replace(found.op.source, "") if found.op else found.fix)
    if build.rows:
        assert found.rows == build.rows
    assert first_failing_step(*built(build, fixed=True)) is None


@pytest.mark.parametrize("build", FAILURES.values(), ids=FAILURES)
def test_without_a_replay_no_wrong_cause_is_claimed(build, tmp_path):
    verdict = fit(*built(build), tmp_path, replay=False).verdict
    vague = ("unknown", "non_finite_gradient")
    assert verdict.failure.cause in (build.truth[0], *vague), str(verdict)
    if build.truth[0] != "mask_arithmetic":  # No healthy step showed that mask to be harmless.
        assert verdict.failure.phase == build.truth[1], str(verdict)


def test_an_op_that_keras_made_is_named_by_its_layer_and_not_by_the_call_to_fit(tmp_path):
    found = fit(*built(FAILURES["averaging_a_sequence_of_padding"]), tmp_path).verdict.failure
    assert "fit(" in found.op.source and found.made_by.startswith("layer pool")


def test_global_clipping_is_shown_to_spread_one_bad_gradient(tmp_path):
    optimizer = keras.optimizers.SGD(1e-6, global_clipnorm=1.0)
    found = fit(*behind(tf.sqrt, 0, optimizer), tmp_path, replay=False).verdict.failure
    assert (found.step, found.layer, found.cause) == (STEP, "own", "clipping_spread")
    assert any("from 1 to 3 gradients" in line for line in found.evidence)


def test_a_loss_scale_that_never_recovers_is_a_failure(tmp_path):
    optimizer = keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(1e-6))
    model, x, y = behind(tf.sqrt, 0, optimizer)
    x, y = np.tile(x, (10, 1)), np.tile(y, (10, 1))
    x[8 * STEP :] = 0
    found = fit(model, x, y, tmp_path).verdict.failure
    assert (found.step, found.layer, found.cause) == (STEP, "own", "loss_scale_collapse")
    assert found.op.type == "Sqrt"
    assert all(np.isfinite(weight).all() for weight in model.get_weights())
