"""Finds the user's own Python in a Keras model. Tracing an eager step would run that again."""

import functools
import sys
import types
import weakref
from collections.abc import Iterable

from tb_nan_plugin.recording.tensorflow.base import keras_private
from tb_nan_plugin.recording.tensorflow.base.keras_private import Model
from tb_nan_plugin.recording.tensorflow.base.tensorflow_private import Function

_TRACEABLE = ("keras", "tensorflow")  # Their Python only adds ops to the graph.
_DATA = ("numpy", "ml_dtypes", "optree", *sys.stdlib_module_names)  # unless it can be called


def users_code_in(model: Model) -> str | None:
    """The name of a class or a function that is not known to be harmless, if it holds one."""
    pending, seen = list[object]([model]), {}
    while pending:
        thing = pending.pop()
        if id(thing) in seen or isinstance(thing, type | weakref.ref):
            continue
        seen[id(thing)] = thing
        if (parts := _parts_of(thing)) is None:
            return getattr(thing, "__name__", None) or type(thing).__name__
        pending += parts
    return None


def _parts_of(thing: object) -> Iterable[object] | None:
    """What it holds, or None if it is the user's."""
    if isinstance(thing, types.FunctionType):
        if _package(thing.__globals__.get("__name__", "")) not in _TRACEABLE:
            return None
        return [cell.cell_contents for cell in thing.__closure__ or () if cell != types.CellType()]
    if isinstance(thing, types.MethodType):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, Function):
        return [thing.python_function]
    if isinstance(thing, dict | list | tuple | set) and not callable(thing):
        return thing.values() if isinstance(thing, dict) else thing
    package = _package(type(thing).__module__)
    if package == "keras":
        return keras_private.used_in_step(thing)
    return () if package in _TRACEABLE or (package in _DATA and not callable(thing)) else None


def _package(module: str) -> str:
    return module.partition(".")[0]
