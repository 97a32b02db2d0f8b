"""Rows for what modules are handed, what they return, and the gradients that reach them."""

import functools
import os
import re
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import torch

from tb_nan_plugin.format.schema import Role, Trait
from tb_nan_plugin.recording.log.privacy import traits_of_input
from tb_nan_plugin.recording.replay.source_lines import SourceLine
from tb_nan_plugin.recording.torch.hooks import nests, private
from tb_nan_plugin.recording.torch.hooks.calls import Args, Kwargs
from tb_nan_plugin.recording.torch.measure import kernel
from tb_nan_plugin.recording.torch.measure.meter import Counting
from tb_nan_plugin.recording.torch.measure.models import Layer
from tb_nan_plugin.recording.torch.measure.table import Probe, RowTable

T = TypeVar("T")
_Take = Callable[[torch.Tensor, T], None]

_LARGEST_KEPT = 2**22  # values
_TARGET = re.compile(r"(?<![a-z])(y|labels?|targets?)(?![a-z])", re.IGNORECASE)


@dataclass(slots=True)
class Known:
    """A tensor that has rows. A container and its last module share one, and its measurement."""

    tensor: "weakref.ref[torch.Tensor]"
    version: int
    probes: list[Probe] = field(default_factory=list)
    slot: int | None = None
    place: int | None = None  # of the first probe's entry


class GradOutputs:
    """Takes the gradients that reach forward tensors, between `open` and `close`."""

    def __init__(self) -> None:
        self._table: RowTable | None = None
        self._scale: int | None = None
        self._kept: dict[int, torch.Tensor] | None = None  # by the tape's numbers
        self._fault: Exception | None = None
        self._lock = threading.Lock()  # Each device has a thread for its part of the pass.

    def open(
        self, table: RowTable, scale: int | None, kept: dict[int, torch.Tensor] | None
    ) -> None:
        self._table, self._scale, self._kept = table, scale, kept

    def close(self) -> None:
        fault = self._fault
        self._table = self._kept = self._fault = None
        if fault:
            raise fault

    def watch(self, tensor: torch.Tensor, probes: list[Probe]) -> None:
        # A view's own node drops out of the graph if the view is then changed in place.
        whole = private.whole(tensor)
        self._on_gradient(tensor if whole.grad_fn is None else whole, self._measure, probes)

    def keep(self, tensor: torch.Tensor, number: int) -> None:
        """A replay starts from these gradients if it cannot compute the loss again."""
        self._on_gradient(tensor, self._keep, number)

    def _measure(self, gradient: torch.Tensor, probes: list[Probe]) -> None:
        if (table := self._table) and kernel.is_measurable(gradient):
            slot, dtype = table.meter.norm(gradient), gradient.dtype
            table.meter.scaled((slot,), self._scale)
            for name, _, _, _, layer, group, inputs, _ in probes:
                flow = Probe(name, "gradient", "backflow", dtype, layer, group, inputs)
                table.add(flow, slot, gradient)

    def _keep(self, gradient: torch.Tensor, number: int) -> None:
        """It takes a copy, as the gradient's own memory is the backward pass's to use again."""
        if self._kept is not None and gradient.numel() <= _LARGEST_KEPT:
            self._kept[number] = private.unobserved(lambda: gradient.detach().clone())

    def _on_gradient(self, tensor: torch.Tensor, take: _Take[T], about: T) -> None:
        """A closure for each tensor would be enough objects to set off full garbage collections."""
        if (node := tensor.grad_fn) is not None:
            node.register_prehook(functools.partial(self._hook, tensor.output_nr, take, about))

    def _hook(
        self, place: int, take: _Take[T], about: T, gradients: tuple[torch.Tensor | None, ...]
    ) -> None:
        try:
            if (gradient := gradients[place]) is not None:
                with self._lock:
                    take(gradient, about)
        except Exception as error:  # It must not end the user's backward pass.
            self._fault = error


class LayerRows:
    """Unless `full`, layers' tensors are only named. Unless `with_inputs`, so is the batch.

    `masked` names the rows that have held non-finite values in a healthy step.
    """

    def __init__(
        self,
        table: RowTable,
        grad_outputs: GradOutputs,
        masked: set[str],
        *,
        full: bool,
        with_inputs: bool,
    ) -> None:
        self.full, self._with_inputs = full, with_inputs
        self.stack: list[Layer] = []
        self.batches: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)  # by micro-batch
        self.named: dict[str, torch.Tensor] = {}  # the batch, if a trainer has named it
        self._table, self._grad_outputs, self._masked = table, grad_outputs, masked
        self._known: dict[int, Known] = {}
        self._given_names: dict[int, tuple[weakref.ref[torch.Tensor], str]] = {}

    @property
    def running(self) -> str | None:
        return self.stack[-1].title if self.stack else None

    def known(self, tensor: torch.Tensor) -> Known | None:
        whole = private.whole(tensor)
        known = self._known.get(id(whole))
        current = known and known.tensor() is whole and known.version == private.version(whole)
        return known if current else None

    def measure(
        self,
        name: str,
        tensor: torch.Tensor,
        axis: int | None = None,
        counting: Counting = Counting.NEVER,
    ) -> int:
        return self._table.meter.measure(
            tensor, axis, Counting.ALWAYS if name in self._masked else counting
        )

    def take_batch(self, tensors: Iterable[tuple[str, torch.Tensor]]) -> None:
        """Takes the arguments of an outermost call that no watched model made."""
        for path, tensor in tensors:
            self.add_input(path, tensor, "target" if _TARGET.search(path) else "value")

    def take_named(self, batch: Mapping[str, torch.Tensor]) -> None:
        self.named.update(batch)
        self.take_batch(batch.items())

    def add_input(
        self, name: str, tensor: torch.Tensor, role: Role, traits: tuple[Trait, ...] = ()
    ) -> None:
        known = self.known(tensor)
        if known and traits and known.probes[0].name in self.named:
            self.relabel(known, role, traits)
        elif not known and kernel.is_measurable(tensor):
            reference, given = self._given_names.get(id(tensor), (None, ""))
            name = given if reference and reference() is tensor else self._table.name(name)
            traits += () if tensor.is_nested else traits_of_input(tensor.shape)
            probe = Probe(name, "input", role, tensor.dtype, traits=traits)
            kept = tensor if tensor.grad_fn is None else tensor.detach()
            self.batches[self._table.batch].setdefault(probe.name, kept)
            self._add(probe, tensor, self._with_inputs and tensor.dtype != torch.bool, None)

    def call_it(self, tensor: torch.Tensor, name: str) -> None:
        """The user has named it in a summary call."""
        self._given_names[id(tensor)] = (weakref.ref(tensor), name)

    def add_target(
        self, tensor: torch.Tensor, line: SourceLine, traits: tuple[Trait, ...] = ()
    ) -> None:
        """Any but the first is told from the others by its line."""
        is_first = not self._table.repeats.get("target" + self._table.suffix) or not line.file
        name = (
            "target" if is_first else f"target at {os.path.basename(line.file or '')}:{line.number}"
        )
        self.add_input(name, tensor, "target", traits)

    def inputs(self, layer: Layer, args: Args, kwargs: Kwargs) -> tuple[str, ...]:
        """An input that no module returned was made by the code around this one, and gets a row."""
        names = []
        for tensor in nests.among((*args, *kwargs.values()) if kwargs else args):
            known = self.known(tensor)
            if not known and layer.shown and is_float(tensor):
                name, producer = self._table.name(f"{layer.title}:input"), self.running
                probe = Probe(name, "activation", "value", tensor.dtype, producer, producer)
                known = self._add(probe, tensor, self.full, None)
            if known:
                names += [probe.name for probe in known.probes]
        return tuple(names)

    def outputs(self, layer: Layer, output: object, inputs: tuple[str, ...]) -> None:
        """Call it once `layer` has left the stack."""
        if layer.is_loss:
            return
        found = [(path, t) for path, t in nests.tensors(output) if t.ndim and is_float(t)]
        traits: tuple[Trait, ...] = ("softmax",) if layer.is_softmax else ()
        for path, tensor in found:
            known = self.known(tensor)
            if layer.shown and (layer.path or not known):
                name = self._table.name(layer.title + path if len(found) > 1 else layer.title)
                placing = (layer.title, self.running, inputs, traits)
                probe = Probe(name, "activation", "value", tensor.dtype, *placing)
                known = self._add(probe, tensor, self.full, known)
            if known and not self.stack and known.probes[0].phase == "activation":
                self.relabel(known, known.probes[0].role, ("output",))

    def add_result(self, layer: Layer, path: str, tensor: torch.Tensor) -> None:
        """An output of the model, by which an evaluation is judged."""
        known = self.known(tensor)
        if known and known.place is not None:
            self.relabel(known, known.probes[0].role, ("result", "scores"))
        elif is_float(tensor):
            name = self._table.name(layer.title + path)
            probe = Probe(name, "activation", "value", tensor.dtype, layer.title)
            self._add(probe._replace(traits=("output", "result", "scores")), tensor, True, known)

    def recomputed(self, layer: Layer, output: object) -> None:
        """Under a reentrant checkpoint, only the second forward pass gets gradients."""
        if self.full and layer.shown and isinstance(output, torch.Tensor):
            group = layer.path.rpartition("/")[0] or None
            probe = Probe(layer.title, "activation", layer=layer.title, group=group, inputs=())
            self._grad_outputs.watch(output, [probe])

    def relabel(self, known: Known, role: Role, traits: tuple[Trait, ...]) -> Probe:
        probe = known.probes[0]
        merged = tuple(dict.fromkeys((*probe.traits, *traits)))
        if "exposed" in merged:
            merged = tuple(trait for trait in merged if trait != "stable")
        probe = known.probes[0] = probe._replace(role=role, traits=merged)
        if known.place is not None:
            entries = self._table.entries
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
                counting = Counting.ON_REQUEST if probe.phase == "input" else Counting.NEVER
                known.slot = self.measure(probe.name, tensor, None, counting)
                self._grad_outputs.watch(tensor, known.probes)
            place = self._table.add(probe, known.slot, tensor)
            if len(known.probes) == 1:
                known.place = place
        return known


def is_float(tensor: torch.Tensor) -> bool:
    return tensor.is_floating_point() and kernel.is_measurable(tensor)


def named_arguments(layer: Layer | None, args: Args, kwargs: Kwargs) -> list[tuple[str, object]]:
    names = [*(layer.arguments if layer else ()), *["x"] * len(args)]
    return [*zip(names, args, strict=False), *kwargs.items()]
