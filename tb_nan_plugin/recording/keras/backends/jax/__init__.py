"""On JAX, Keras's stateless steps run under `monitor.jit`, or uncompiled if Keras's do."""

from tb_nan_plugin.recording.keras.backends.jax.driver import Driver

__all__ = ["Driver"]
