"""Numerics for JAX, with Flax, Equinox or plain pytrees."""

import importlib.util

if importlib.util.find_spec("jax") is None:
    raise ModuleNotFoundError(
        'tb_nan_plugin.jax needs JAX: pip install "tb-nan-plugin[jax]".', name="jax"
    )

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.jax.monitor import Monitor

__all__ = ["Monitor", "NumericsError"]
