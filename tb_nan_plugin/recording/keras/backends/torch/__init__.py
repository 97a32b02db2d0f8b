"""On PyTorch, the Monitor's machine follows each step, and is told what only Keras knows."""

from tb_nan_plugin.recording.keras.backends.torch.driver import Driver

__all__ = ["Driver"]
