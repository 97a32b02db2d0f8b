"""Numerics for TensorBoard: when, where and why a training run went NaN.

Names are imported on first use, so that reading logs never needs TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tb_nan_plugin.diagnosis.verdict import NumericsError
    from tb_nan_plugin.reading.api import load
    from tb_nan_plugin.recording.keras.callback import NumericsCallback
    from tb_nan_plugin.recording.tensorflow.monitor import Monitor

__version__ = "0.1.0"
__all__ = ["Monitor", "NumericsCallback", "NumericsError", "load"]

_HOMES = {
    "Monitor": "recording.tensorflow.monitor",
    "NumericsCallback": "recording.keras.callback",
    "NumericsError": "diagnosis.verdict",
    "load": "reading.api",
}


def __getattr__(name: str) -> Any:
    if name in ("summary", "summary_v1"):
        return importlib.import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__", "summary", "summary_v1"]
