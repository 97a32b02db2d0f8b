"""Tells whether a model's step runs only Keras's own Python, which is safe to trace once more."""

import enum
import functools
import re
import types
import weakref
from collections.abc import Iterable

import jax
import numpy as np

from tb_nan_plugin.recording.keras.keras_private import Model

_LIBRARIES = ("keras", "jax", "jaxlib", "numpy", "inspect", "builtins")
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...), re.Pattern)
_ARRAYS = (jax.Array, np.ndarray, np.generic, np.dtype)
# No step runs these: they are what runs the steps, and what is left of earlier fits.
_AROUND_STEPS = ("train_function", "test_function", "predict_function", "history")
_AROUND_STEPS += ("_eval_epoch_iterator",)  # type: ignore[assignment]


def users_part(model: Model) -> str | None:
    """The name of a class or function that the model holds, and that is not known to be Keras's."""
    pending: list[object] = [type(model)]
    pending += [value for key, value in vars(model).items() if key not in _AROUND_STEPS]
    seen: dict[int, object] = {id(model): model}
    while pending:
        one = pending.pop()
        if type(one) in _PLAIN or isinstance(one, _ARRAYS) or id(one) in seen:
            continue
        seen[id(one)] = one
        if (parts := _parts(one)) is None:
            return str(getattr(one, "__qualname__", type(one).__qualname__))
        pending += parts
    return None


def _parts(one: object) -> Iterable[object] | None:
    """None for an object that is not known."""
    if isinstance(one, types.FunctionType):
        home = str(one.__globals__.get("__name__"))  # A wrapper takes another's `__module__`.
        return (one.__dict__.get("__wrapped__"),) if _is_library(home) else None
    if isinstance(one, types.MethodType):
        return one.__func__, one.__self__
    if type(one) is functools.partial:
        return one.func, one.args, one.keywords
    if type(one) is weakref.ref:
        return (one(),)
    if isinstance(one, type):
        return () if _is_library(one.__module__) else None
    home = type(one).__module__
    if isinstance(one, dict | list | tuple | set | frozenset) and (
        _is_library(home) or home == "collections"
    ):
        return list(one.values() if isinstance(one, dict) else one)
    if home == "builtins" or not _is_library(home):
        return None
    return () if isinstance(one, enum.Enum) else list(getattr(one, "__dict__", {}).values())


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES
