"""What the rules must know about each framework: its ops and its advice, as data."""

from tb_nan_plugin.diagnosis.frameworks.base import Framework
from tb_nan_plugin.diagnosis.frameworks.jax import JAX
from tb_nan_plugin.diagnosis.frameworks.keras import under_keras
from tb_nan_plugin.diagnosis.frameworks.pytorch import PYTORCH
from tb_nan_plugin.diagnosis.frameworks.tensorflow import TENSORFLOW
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.format.timeline import Timeline

_BY_NAME = {"tensorflow": TENSORFLOW, "pytorch": PYTORCH, "jax": JAX}


def framework_named(name: str) -> Framework:
    return _BY_NAME[name]


def framework_for(start: Start) -> Framework:
    return under_keras(_BY_NAME[start.framework]) if start.keras else _BY_NAME[start.framework]


def framework_of(timeline: Timeline) -> Framework:
    """The framework that wrote a log. One that does not say is TensorFlow's."""
    known = (start for start in timeline.notes_of(Start) if start.framework in _BY_NAME)
    called = (_BY_NAME[n] for tensor in timeline.tensors for n in tensor.traits if n in _BY_NAME)
    return next(map(framework_for, known), None) or next(called, TENSORFLOW)
