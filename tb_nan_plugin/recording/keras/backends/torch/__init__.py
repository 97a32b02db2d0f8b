"""On PyTorch, the Monitor follows an eager step. A compiled one is recorded from outside."""

from tb_nan_plugin.recording.keras.backends.torch.driver import Driver

__all__ = ["Driver"]
