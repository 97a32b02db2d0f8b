import gc
import os

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402

from tb_nan_plugin.recording.policy.rollback import Rollbacks
from tb_nan_plugin.recording.tensorflow.guard import choice  # noqa: E402

# This must come before TensorFlow's first op, so it happens while tests are collected.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)


@pytest.fixture(autouse=True)
def fresh_keras(recwarn):
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(0)
    yield
    keras.config.set_dtype_policy("float32")
    # TensorFlow keeps much of each traced graph, and later collections would walk all of that.
    gc.collect()
    gc.freeze()
    assert [str(w.message) for w in recwarn if "[numerics]" in str(w.message)] == []


@pytest.fixture(scope="session")
def mirrored():
    """One for the process. Each strategy numbers its collectives from the same start, and
    TensorFlow aborts them all when a number comes again with another shape."""
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])


@pytest.fixture
def no_grappler():
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    yield
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": False})


@pytest.fixture
def large_model(monkeypatch):
    """There is room to keep moving statistics, seeds and metrics, but not weights and slots."""
    monkeypatch.setattr(choice, "MOST_COPIED_BYTES", 150)
    monkeypatch.setattr(choice, "_LITTLE_BYTES", 0)
    monkeypatch.setattr(Rollbacks, "renew_if_due", lambda *_: None)
