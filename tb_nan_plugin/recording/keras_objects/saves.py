"""Hears a Keras model being saved."""

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tb_nan_plugin.recording import patches
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.recorder import Recorder

_watched: dict[int, "weakref.ref[Recorder]"] = {}  # by the id of the model


@contextlib.contextmanager
def hearing_saves(models: Iterable[object], recorder: Recorder) -> Iterator[None]:
    """It is the class that is patched, so that nothing of ours is saved with the model."""
    with contextlib.ExitStack() as stack:
        for model in filter(keras_private.is_model, models):
            _watched[id(model)] = weakref.ref(recorder)
            stack.callback(_watched.pop, id(model), None)
            for package in keras_private.packages():
                for name in ("save", "save_weights") if isinstance(model, package.Model) else ():
                    stack.enter_context(patches.shared(package.Model, name, _heard))
        yield


def _heard(save: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(save)
    def heard(model: object, /, *args: Any, **kwargs: Any) -> Any:
        if (reference := _watched.get(id(model))) and (recorder := reference()):
            recorder.before_save()
        return save(model, *args, **kwargs)

    return heard
