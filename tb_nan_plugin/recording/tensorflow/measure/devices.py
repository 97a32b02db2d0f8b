"""What kind of device a tensor is measured on."""

import functools

from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import tf


def is_accelerator(device: str) -> bool:
    """An op that names no device runs on an accelerator if there is one."""
    if kind := _kind(device):
        return kind != "CPU"
    return any(visible.device_type != "CPU" for visible in tf.config.get_visible_devices())


@functools.cache
def _kind(device: str) -> str | None:
    kind: str | None = tf.DeviceSpec.from_string(device).device_type
    return kind


def can_compile(device: str) -> bool:
    """Whether XLA works there. A pluggable device has none, and a CUDA install may lack a part."""
    return tf.compat.v1.executing_eagerly_outside_functions() and _compiles(device)


@functools.cache
def _compiles(device: str) -> bool:
    trial = tf.function(
        lambda x: tf.sqrt(tf.cast(x, tf.float64)), autograph=False, jit_compile=True
    )
    try:
        with tf.init_scope(), tf.device(None), tf.device(device or None):
            trial(tf.ones(2))
    except tf.errors.OpError:
        return False
    return True
