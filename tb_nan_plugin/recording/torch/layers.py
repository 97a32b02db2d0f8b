"""Rows for what modules are handed, what they return, and the gradients that reach them."""

import re
import weakref
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from tb_nan_plugin.format.schema import Role
from tb_nan_plugin.recording.torch import kernel, nests, private
from tb_nan_plugin.recording.torch.models import Layer
from tb_nan_plugin.recording.torch.sheet import Probe, Sheet

_TARGET = re.compile(r"(?<![a-z])(y|labels?|targets?)(?![a-z])", re.IGNORECASE)
RESULT = "result"  # the trait of the rows that decide whether an evaluation fails
Gradients = tuple[torch.Tensor | None, ...]


@dataclass(slots=True)
class Known:
    """A tensor that has rows. A container and its last module share one, and its measurement."""

    tensor: "weakref.ref[torch.Tensor]"
    version: int
    probes: list[Probe] = field(default_factory=list)
    slot: int | None = None
    place: int | None = None  # of the first probe's entry


class Backflow:
    """Takes the gradients that reach forward tensors, during a step's own backward pass."""

    def __init__(self) -> None:
        self.sheet: Sheet | None = None
        self.scale: int | None = None
        self.kept: dict[int, torch.Tensor] | None = None  # by the tape's numbers
        self.fault: Exception | None = None

    def watch(self, tensor: torch.Tensor, probes: list[Probe]) -> None:
        def measure(gradient: torch.Tensor) -> None:
            if self.sheet and kernel.is_measurable(gradient):
                slot = self.sheet.meter.measure(gradient, extremes=False)
                for probe in probes:
                    placing = (probe.layer, probe.group, probe.inputs)
                    flow = Probe(probe.name, "gradient", "backflow", gradient.dtype, *placing)
                    self.sheet.add(flow, slot, gradient, self.scale)

        # A view's own node drops out of the graph if the view is then changed in place.
        whole = private.whole(tensor)
        self._on_gradient(tensor if whole.grad_fn is None else whole, measure)

    def keep(self, tensor: torch.Tensor, number: int) -> None:
        """A replay starts from these gradients if it cannot compute the loss again."""

        def keep(gradient: torch.Tensor) -> None:
            if self.kept is not None:
                self.kept[number] = gradient.detach()

        self._on_gradient(tensor, keep)

    def _on_gradient(self, tensor: torch.Tensor, take: Callable[[torch.Tensor], None]) -> None:
        number = tensor.output_nr

        def hook(gradients: Gradients) -> None:
            try:
                if (gradient := gradients[number]) is not None:
                    take(gradient)
            except Exception as error:  # It must not end the user's backward pass.
                self.fault = error

        if tensor.grad_fn is not None:
            tensor.grad_fn.register_prehook(hook)


class LayerRows:
    """Unless `full`, tensors are only named, for the rows of logits and for the replay."""

    def __init__(self, sheet: Sheet, backflow: Backflow, full: bool) -> None:
        self.full = full
        self.stack: list[Layer] = []
        self.batches: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)  # by micro-batch
        self._sheet, self._backflow = sheet, backflow
        self._known: dict[int, Known] = {}

    @property
    def running(self) -> str | None:
        return self.stack[-1].title if self.stack else None

    def known(self, tensor: torch.Tensor) -> Known | None:
        whole = private.whole(tensor)
        known = self._known.get(id(whole))
        current = known and known.tensor() is whole and known.version == private.version(whole)
        return known if current else None

    def take_batch(
        self,
        layer: Layer,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        is_derived: Callable[[torch.Tensor], bool],
    ) -> None:
        """The arguments of an outermost call are the batch, unless a model made them."""
        names = [*layer.arguments, *["x"] * len(args)]
        for name, nest in (*zip(names, args, strict=False), *kwargs.items()):
            for path, tensor in nests.tensors(nest, name):
                if tensor.grad_fn is None and not is_derived(tensor):
                    self.add_input(path, tensor, "target" if _TARGET.search(path) else "value")

    def add_input(
        self, name: str, tensor: torch.Tensor, role: Role, traits: tuple[str, ...] = ()
    ) -> None:
        if not self.known(tensor) and kernel.is_measurable(tensor):
            probe = Probe(self._sheet.name(name), "input", role, tensor.dtype, traits=traits)
            self.batches[self._sheet.batch].setdefault(probe.name, tensor.detach())
            self._add(probe, tensor, self.full and tensor.dtype != torch.bool, None)

    def inputs(
        self, layer: Layer, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[str, ...]:
        """An input that no module returned was made by the code around this one, and gets a row."""
        names = []
        for _, tensor in nests.tensors((*args, *kwargs.values())) if self.full else ():
            known = self.known(tensor)
            if not known and layer.shown and _is_float(tensor):
                name, maker = self._sheet.name(f"{layer.title}:input"), self.running
                probe = Probe(name, "activation", "value", tensor.dtype, maker, maker)
                known = self._add(probe, tensor, True, None)
            if known:
                names += [probe.name for probe in known.probes]
        return tuple(names)

    def outputs(self, layer: Layer, output: object, inputs: tuple[str, ...]) -> None:
        """Call it once `layer` has left the stack."""
        if private.is_loss(layer.module):
            return
        found = [(path, t) for path, t in nests.tensors(output) if _is_float(t) and t.ndim]
        traits = ("softmax",) if isinstance(layer.module, nn.Softmax) else ()
        for path, tensor in found:
            known = self.known(tensor)
            if layer.shown and (layer.path or not known):
                name = self._sheet.name(layer.title + path if len(found) > 1 else layer.title)
                placing = (layer.title, self.running, inputs, traits)
                probe = Probe(name, "activation", "value", tensor.dtype, *placing)
                known = self._add(probe, tensor, self.full, known)
            if known and not self.stack and known.probes[0].phase == "activation":
                self.relabel(known, known.probes[0].role, ("output",))

    def add_result(self, layer: Layer, path: str, tensor: torch.Tensor) -> None:
        """An output of the model, by which an evaluation is judged."""
        known = self.known(tensor)
        if known and known.place is not None:
            self.relabel(known, known.probes[0].role, (RESULT,))
        elif _is_float(tensor):
            name, traits = self._sheet.name(layer.title + path), ("output", RESULT)
            probe = Probe(name, "activation", "value", tensor.dtype, layer.title, traits=traits)
            self._add(probe, tensor, True, known)

    def recomputed(self, layer: Layer, output: object) -> None:
        """Under a reentrant checkpoint, only the second forward pass gets gradients."""
        if self.full and layer.shown and isinstance(output, torch.Tensor):
            group = self.running or layer.path.rpartition("/")[0] or None
            probe = Probe(layer.title, "activation", layer=layer.title, group=group, inputs=())
            self._backflow.watch(output, [probe])

    def relabel(self, known: Known, role: Role, traits: tuple[str, ...]) -> Probe:
        probe = known.probes[0]
        merged = tuple(dict.fromkeys((*probe.traits, *traits)))
        if "exposed" in merged:
            merged = tuple(trait for trait in merged if trait != "stable")
        probe = known.probes[0] = probe._replace(role=role, traits=merged)
        if known.place is not None:
            entries = self._sheet.entries
            entries[known.place] = entries[known.place]._replace(probe=probe)
        return probe

    def _add(
        self, probe: Probe, tensor: torch.Tensor, measured: bool, known: Known | None
    ) -> Known:
        if known is None:
            whole = private.whole(tensor)
            known = self._known[id(whole)] = Known(weakref.ref(whole), private.version(whole))
        known.probes.append(probe)
        if measured:
            if known.slot is None:
                known.slot = self._sheet.measure(probe.name, tensor)
                self._backflow.watch(tensor, known.probes)
            place = self._sheet.add(probe, known.slot, tensor)
            if len(known.probes) == 1:
                known.place = place
        return known


def _is_float(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and kernel.is_measurable(tensor)
