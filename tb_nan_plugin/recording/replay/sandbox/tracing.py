"""Traces a step that ran eagerly, in TensorFlow or JAX, so that its graph can be replayed.

Tracing runs the step's Python once more, but none of its ops.
"""

import random
from collections.abc import Callable, Iterable
from typing import TypeVar

from tb_nan_plugin.recording.adapter import NotReplayable
from tb_nan_plugin.recording.replay.sandbox import states
from tb_nan_plugin.recording.replay.sandbox.packages import Packages, is_within, module_of
from tb_nan_plugin.recording.replay.sandbox.reach import NUMPY_GENERATOR
from tb_nan_plugin.recording.replay.sandbox.sandbox import Framework, Sandbox
from tb_nan_plugin.recording.replay.sandbox.undo_log import Special

T = TypeVar("T")

_KERAS = {"keras", "tf_keras"}
_BACKENDS = {"tensorflow", "jax", "jaxlib"}
# What the backends themselves call as they trace.
_THEIR_LIBRARIES = "absl astunparse gast google.protobuf google._upb opt_einsum packaging six"
# These read or write files, or load data.
_OUTSIDE = """
    tensorflow.python.lib.io.file_io tensorflow.python.lib.io.tf_record
    tensorflow.python.checkpoint.checkpoint_management tensorflow.python.saved_model.save
    keras.src.saving.saving_api keras.src.saving.saving_lib tf_keras.src.saving.saving_api
"""
# A model's attributes that serve the loop around a step.
_AROUND_STEPS = {"train_function", "test_function", "predict_function", "history"}
_AROUND_STEPS |= {"_eval_epoch_iterator"}


def traced_again(trace: Callable[[], T], objects: Iterable[object]) -> T:
    """Returns `trace()`, and puts back what that changed. `objects` are what the step is handed.

    Raises `NotReplayable` if the step raises, or before it does what cannot be put back.
    """
    with Sandbox(_TRACERS).open() as sandbox:
        for one in objects:
            sandbox.add(one, type(one).__name__)
        if not sandbox.others.thread:  # Keras draws its default seeds from these.
            sandbox.add((random.random, NUMPY_GENERATOR), "a global generator")
        try:
            return sandbox.run(trace)
        except Exception as error:
            reason = f"the step runs only eagerly ({type(error).__name__} when traced)"
            raise NotReplayable(reason) from error


def _describe(thing: object) -> Special | None:
    kind = type(thing)
    if states.is_proxy(kind) or _is_container(thing) or hasattr(kind, "__next__"):
        return None
    if _is_keras(thing):
        own = states.own_dict(thing).items()
        parts = (name for name, x in own if callable(x) or _is_keras(x) or _is_container(x))
        return Special(uses=tuple(name for name in parts if name not in _AROUND_STEPS))
    module = module_of(kind)
    is_backend = is_within(module, _BACKENDS) and not _TRACERS.packages.reaches_outside(module)
    return Special() if is_backend else None


def _is_keras(thing: object) -> bool:
    return any(is_within(module_of(base), _KERAS) for base in type(thing).__mro__)


def _is_container(thing: object) -> bool:
    return issubclass(type(thing), (tuple, *states.CONTAINERS))


_TRACERS = Framework(
    Packages([*_KERAS, *_BACKENDS, *_THEIR_LIBRARIES.split()], _OUTSIDE.split()), _describe
)
