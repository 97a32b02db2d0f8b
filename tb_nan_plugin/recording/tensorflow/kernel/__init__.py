"""The ops that turn tensors into statistics."""

from tb_nan_plugin.recording.tensorflow.kernel.table import measure, merge

__all__ = ["measure", "merge"]
