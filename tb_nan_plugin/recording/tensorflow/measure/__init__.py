"""The ops that turn tensors into statistics."""

from tb_nan_plugin.recording.tensorflow.measure.table import measure, measure_if, measure_now, merge

__all__ = ["measure", "measure_if", "measure_now", "merge"]
