"""`tb_nan_plugin.torch.Monitor`: one line records every layer of an unchanged training loop."""

from collections.abc import Iterable, Mapping, Sequence
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeAlias

import torch
from torch import nn
from torch.optim import Optimizer

from tb_nan_plugin.diagnosis.verdict import Verdict
from tb_nan_plugin.recording.policy import launched
from tb_nan_plugin.recording.policy.options import (
    Keywords,
    Options,
    Path,
    check_options,
    takes_options,
)
from tb_nan_plugin.recording.torch.hooks.optimizers import innermost, is_optimizer
from tb_nan_plugin.recording.torch.measure.models import Models, is_keras, named_models
from tb_nan_plugin.recording.torch.session import Session

if TYPE_CHECKING:
    from typing_extensions import Unpack

Part: TypeAlias = nn.Module | torch.Tensor


@takes_options
class Monitor:
    """Records each attempted update of `model`, to `<log_dir>/numerics`, until it is closed.

    Under "raise", the error comes from `optimizer.step()`.

    Args:
        log_dir: The run's folder.
        model: A module, parameters, a list of these, or a dict of modules by name. If it is left
            out, the models that train are found.
        optimizer: An optimizer, or a list of them. Others that update `model` are found too.
    """

    def __init__(
        self,
        log_dir: Path,
        model: Part | Iterable[Part] | Mapping[str, nn.Module] | None = None,
        optimizer: Optimizer | Iterable[Optimizer] | None = None,
        **options: "Unpack[Keywords]",
    ) -> None:
        checked = check_options(log_dir, options)
        launched.announce(checked)
        self._session = Session(checked, *parts_of(model, optimizer, checked))

    @property
    def should_stop(self) -> bool:
        """True once a step has failed under "stop" or "raise"."""
        return self._session.job.should_stop

    @property
    def verdict(self) -> Verdict:
        """On all the steps so far, which are then on the disk too."""
        return self._session.job.verdict()

    def close(self) -> None:
        """Writes what is left, and takes every hook and patch away."""
        self._session.close()

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._session.close(error)


def parts_of(
    model: object, optimizer: object, options: Options
) -> tuple[Models | None, list[Optimizer]]:
    """Checks what the user gave."""
    models = None if model is None else _models(model, options)
    given: Sequence[Any] = optimizer if isinstance(optimizer, list | tuple) else [optimizer]
    if all(map(is_optimizer, given)):
        optimizer = list(map(innermost, given))
    return models, _listed("optimizer", optimizer, Optimizer, "a torch.optim.Optimizer")


def _models(model: object, options: Options) -> Models:
    wanted = "a torch.nn.Module or parameters"
    parts = model.values() if isinstance(model, Mapping) else model
    found = _listed("model", parts, Part, wanted)
    if not found:
        raise ValueError(f"Monitor: model must be {wanted}, or a list of them, not {model!r:.80}.")
    modules = [part for part in found if isinstance(part, nn.Module)]
    if any(map(is_keras, modules)):
        raise TypeError(
            "Monitor: a Keras model is recorded in its fit, on any backend. Pass "
            "callbacks=[tb_nan_plugin.NumericsCallback(log_dir)] to that."
        )
    named = named_models(modules)
    if isinstance(model, Mapping):
        named = {str(name): part for name, part in model.items() if isinstance(part, nn.Module)}
    return Models(named, [part for part in found if isinstance(part, torch.Tensor)], options)


def _listed(name: str, things: object, kind: Any, wanted: str) -> list[Any]:
    several = isinstance(things, Iterable) and not isinstance(things, kind | str)
    found = list(things) if several and isinstance(things, Iterable) else [things]
    for thing in found:
        if thing is not None and not isinstance(thing, kind):
            raise TypeError(
                f"Monitor: {name} must be {wanted}, or a list of them, not {thing!r:.80}."
            )
    return [thing for thing in found if thing is not None]
