"""Has Lightning and the Hugging Face Trainer tell the launcher's Monitor their steps and models."""

import functools
import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any

from tb_nan_plugin.launcher.containment import Contained
from tb_nan_plugin.launcher.imports import Actions

Find = Callable[[], Any]  # gives the launcher's session, if it records. It can be pickled.

_UNINFORMED = "Steps and epochs may not be the trainer's"


def actions(find: Find, contained: Contained) -> Actions:
    """For `after_import`."""

    def lightning(module: ModuleType) -> None:
        for method in ("fit", "validate", "test", "predict"):
            _with_informer(module.Trainer, method, "lightning", lambda one: one, find, contained)

    def transformers(module: ModuleType) -> None:
        def holder(trainer: Any) -> Any:
            return trainer.callback_handler

        _with_informer(module.Trainer, "train", "transformers", holder, find, contained)

    return {
        "lightning.pytorch.trainer.trainer": lightning,
        "pytorch_lightning.trainer.trainer": lightning,
        "transformers.trainer": transformers,
    }


def _with_informer(
    kind: type,
    name: str,
    library: str,
    holder: Callable[[Any], Any],
    find: Find,
    contained: Contained,
) -> None:
    """The callback is among those of `holder(trainer)` only while that method runs."""
    method = getattr(kind, name)

    @functools.wraps(method)
    def informed(trainer: Any, /, *args: Any, **kwargs: Any) -> Any:
        ours = None
        with contained(_UNINFORMED):
            ours = importlib.import_module(f"tb_nan_plugin.torch.{library}").Informing(find)
            holder(trainer).callbacks.insert(0, ours)
        try:
            return method(trainer, *args, **kwargs)
        finally:
            with contained(_UNINFORMED):
                callbacks = holder(trainer).callbacks
                callbacks[:] = [callback for callback in callbacks if callback is not ours]

    setattr(kind, name, informed)
