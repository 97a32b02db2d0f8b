"""Numerics for PyTorch. `lightning` and `transformers` here each have a `NumericsCallback`."""

import importlib.util

if importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError(
        'tb_nan_plugin.torch needs PyTorch: pip install "tb-nan-plugin[torch]".', name="torch"
    )

from tb_nan_plugin.diagnosis.verdict import NumericsError
from tb_nan_plugin.recording.torch.explain import explain
from tb_nan_plugin.recording.torch.guard.float32 import keep_in_float32
from tb_nan_plugin.recording.torch.monitor import Monitor

__all__ = ["Monitor", "NumericsError", "explain", "keep_in_float32"]
