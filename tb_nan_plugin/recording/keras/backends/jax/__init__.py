"""On JAX, Keras's stateless steps are compiled as `monitor.jit` compiles any other."""

from tb_nan_plugin.recording.keras.backends.jax.driver import Driver

__all__ = ["Driver"]
