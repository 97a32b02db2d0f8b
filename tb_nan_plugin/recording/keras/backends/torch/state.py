"""Keeps what a Keras step changes on torch, where the Monitor's own guard cannot see it."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.keras.driver import Function
from tb_nan_plugin.recording.keras_objects import keras_private
from tb_nan_plugin.recording.keras_objects.attributes import Attributes
from tb_nan_plugin.recording.keras_objects.keras_private import Model, Optimizer, Variable, storage
from tb_nan_plugin.recording.patches import in_this_process
from tb_nan_plugin.recording.torch.guard.copies import Copies, as_array, fits
from tb_nan_plugin.recording.torch.hooks import private
from tb_nan_plugin.recording.torch.hooks.patches import Patch

# A larger variable that is not trained is copied only once a step has written it.
_SMALL_BYTES = 1 << 20


class Assigned:
    """The metrics and attributes before an uncompiled step, and every variable that it assigns to.

    `counts` says whether an assignment is the step's own, and not an optimizer's or a replay's.
    """

    def __init__(self, model: Model, counts: Callable[[], bool], faults: Faults) -> None:
        self._model, self._counts, self._faults = model, counts, faults
        metrics = list(map(storage, model.metrics_variables))
        self._copies, self._kept = [Copies(metrics)], set(map(id, metrics))
        self._metrics = set(self._kept)
        self._attributes = _attributes_of(model)

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for target in keras_private.assignments():
                stack.callback(Patch(*target, in_this_process(self._assign)).remove)
            yield

    def restore(self) -> None:
        _reset_new_metrics(self._model, self._metrics)
        for copies in self._copies:
            copies.restore()
        self._attributes.put_back()

    def _assign(self, assign: Function, variable: Variable, /, *args: Any, **kwargs: Any) -> Any:
        with self._faults.contained("A variable cannot be put back"):
            tensor = storage(variable)
            if id(tensor) not in self._kept and tensor is not None and self._counts():
                self._kept.add(id(tensor))
                self._copies.append(private.unobserved(Copies, [tensor]))
        return assign(variable, *args, **kwargs)


class Everything:
    """All the state of a model and its optimizers before a compiled step."""

    def __init__(self, model: Model, optimizers: list[Optimizer]) -> None:
        self._model, self._optimizers = model, optimizers
        self._copies = Copies(())
        self._known: set[int] = set()
        self._written: set[int] = set()  # of the large variables that are not trained
        self._uncopied: list[tuple[torch.Tensor, int]] = []  # each with its version
        self._attributes = Attributes(torch.Tensor, as_array)

    def take(self) -> None:
        slots = _tensors(self._slots())
        weights = _tensors(self._variables())
        wanted = {id(tensor): tensor for tensor in slots}
        wanted |= {id(one): one for one in weights if self._may_change(one)}
        self._known = {*wanted, *map(id, weights)}
        self._uncopied = [(one, private.version(one)) for one in weights if id(one) not in wanted]
        if self._copies.fit(tensors := list(wanted.values())):
            self._copies.renew()
        else:
            self._copies = Copies(())  # The old ones go first.
            self._copies = Copies(tensors, on_host=not fits(tensors, 2))
        self._attributes = _attributes_of(self._model)

    def is_whole(self) -> bool:
        """Whether all that the step has changed was kept. Call it after each step."""
        written = {id(one) for one, version in self._uncopied if private.version(one) != version}
        self._written |= written
        return not written and self._known >= set(map(id, _tensors(self._slots())))

    def restore(self) -> None:
        _reset_new_metrics(self._model, self._known)
        self._copies.restore()
        self._attributes.put_back()

    def old_value(self, variable: Variable) -> torch.Tensor:
        return self._copies.by_id().get(id(storage(variable)), storage(variable))

    def _may_change(self, tensor: torch.Tensor) -> bool:
        return tensor.requires_grad or tensor.nbytes <= _SMALL_BYTES or id(tensor) in self._written

    def _slots(self) -> Iterator[Variable]:
        for optimizer in self._optimizers:
            yield from keras_private.optimizer_variables(optimizer)

    def _variables(self) -> Iterator[Variable]:
        model = self._model
        yield from (*model.variables, *model.metrics_variables, *keras_private.global_seeds())
        for layer in keras_private.all_layers(model):
            yield from keras_private.recurrent_states(layer)


def _attributes_of(model: Model) -> Attributes:
    attributes = Attributes(torch.Tensor, as_array)
    attributes.keep([model])
    return attributes


def _reset_new_metrics(model: Model, known: set[int]) -> None:
    """Those that the step has built. The others may hold more than their variables."""
    for metric in model.metrics:
        if not known.issuperset(map(id, _tensors(metric.variables))):
            metric.reset_state()


def _tensors(variables: Iterable[Variable]) -> list[torch.Tensor]:
    return [tensor for tensor in map(storage, variables) if tensor is not None]
