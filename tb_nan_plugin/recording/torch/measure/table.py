"""The rows of one batch: what each measurement is, and the `Layout` that they make."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import torch

from tb_nan_plugin.format.notes import RowName
from tb_nan_plugin.format.schema import Phase, Role, Tensor, Trait
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.torch.measure.meter import Meter
from tb_nan_plugin.recording.torch.measure.weights import Weight

GROUP = "gradients"

# Further calls of a module share the last row, so that a loop over time keeps one schema.
_MOST_REPEATS = 8
_TOTALS: dict[Phase, str] = {"gradient": GROUP, "clip": GROUP, "weight": "weights"}
_KEPT_LAYOUTS = 32
_SPACING = 2**20  # between the orders of rows, which leaves room for those that come later


class Probe(NamedTuple):
    """A row's description, cheap enough to make and to compare at every step."""

    name: str
    phase: Phase
    role: Role = "value"
    dtype: torch.dtype = torch.float32
    layer: str | None = None
    group: str | None = None
    inputs: tuple[str, ...] | None = None
    traits: tuple[Trait, ...] = ()


class Entry(NamedTuple):
    """Entries with the same name and phase, such as those of micro-batches, merge into a row."""

    probe: Probe
    slot: int
    batch: int = 0


class Variables(NamedTuple):
    """The entries of many weights, or of their gradients. One that is not shown is in the total."""

    phase: Phase
    weights: tuple[Weight, ...]
    slots: tuple[int, ...]


class Owner(NamedTuple):
    """Whose rows they are, among the optimizers of a step and the processes of a job."""

    prefix: str = ""
    stage: int = 0
    worker: int = 0

    def row_name(self, name: str, phase: Phase) -> RowName:
        return RowName(self.prefix + name, phase, self.worker)


class RowTable:
    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self.entries: list[Entry] = []
        self.variables: list[Variables] = []
        self.batch = 0  # counts the micro-batches
        self.repeats: dict[str, int] = {}  # of each name, in this micro-batch
        self._lasting: dict[str, str] = {}
        self.suffix = ""  # of the names of a call that the step itself did not measure
        self.observer: Callable[[Probe, torch.Tensor], None] | None = None  # a replay's

    def name(self, wanted: str) -> str:
        wanted += self.suffix
        count = self.repeats[wanted] = min(self.repeats.get(wanted, 0) + 1, _MOST_REPEATS)
        return wanted if count == 1 else f"{wanted}#{count}"

    def lasting_name(self, wanted: str, *, taken: bool) -> str:
        """The same at each call. If the name is `taken`, or has been used, it gets a number."""
        if wanted not in self._lasting:
            self._lasting[wanted] = f"{wanted}#2" if taken else self.name(wanted)
        return self._lasting[wanted]

    def add(self, probe: Probe, slot: int, tensor: torch.Tensor | None = None) -> int:
        """Returns the entry's place."""
        if self.observer and tensor is not None:
            self.observer(probe, tensor)
        self.entries.append(Entry(probe, slot, self.batch))
        return len(self.entries) - 1

    def next_batch(self) -> None:
        self.batch, self.repeats = self.batch + 1, {}


class Layouts:
    """Makes layouts, and gives each row a lasting place in the order of execution."""

    def __init__(self) -> None:
        self._made: dict[object, Layout] = {}
        self._orders: dict[tuple[str, Phase, Owner], int] = {}
        self._tensors: dict[tuple[Probe, Owner], Tensor] = {}
        self._probes: dict[tuple[Weight, Phase], Probe] = {}

    def of(self, table: RowTable, owner: Owner, *, variables: bool = True) -> Layout:
        """Without `variables`, weights and their gradients are only in the totals."""
        key = (tuple(table.entries), tuple(table.variables), owner, variables)
        layout = self._made.get(key)
        if layout is None:
            if len(self._made) >= _KEPT_LAYOUTS:
                del self._made[next(iter(self._made))]
            layout = self._made[key] = self._make(self._cells(table, variables), owner)
        return layout

    def _cells(self, table: RowTable, shows: bool) -> Iterator[tuple[Probe, Sequence[int]]]:
        for probe, slot, _ in table.entries:
            yield probe, (slot,)
        for phase, weights, slots in table.variables:
            for weight, slot in zip(weights, slots, strict=True):
                if (shows and weight.shown) or (phase == "weight" and "mask" in weight.traits):
                    yield self._probe(weight, phase), (slot,)
        for phase, weights, slots in table.variables:
            pairs = zip(weights, slots, strict=True)
            counted = [s for w, s in pairs if phase != "weight" or "mask" not in w.traits]
            if counted:
                group = None if phase == "weight" else GROUP
                yield Probe(_TOTALS[phase], phase, "total", weights[0].dtype, None, group), counted

    def _probe(self, weight: Weight, phase: Phase) -> Probe:
        if (probe := self._probes.get((weight, phase))) is None:
            probe = self._probes[weight, phase] = probe_of(weight, phase)
        return probe

    def _make(self, cells: Iterable[tuple[Probe, Sequence[int]]], owner: Owner) -> Layout:
        probes: dict[tuple[str, Phase], Probe] = {}
        slots: dict[tuple[str, Phase], dict[int, None]] = defaultdict(dict)
        for probe, own in cells:
            key = (probe.name, probe.phase)
            if key not in probes or probes[key].role == "value":
                probes[key] = probe
            slots[key].update(dict.fromkeys(own))
        if any((probe, owner) not in self._tensors for probe in probes.values()):
            self._introduce(list(probes.values()), owner)
        tensors = [self._tensors[probe, owner] for probe in probes.values()]
        return Layout(tensors, [list(slots[key]) for key in probes])

    def _introduce(self, probes: list[Probe], owner: Owner) -> None:
        """New rows, such as an expert's or a replay's, go between the known ones around them."""
        for phase in {probe.phase for probe in probes}:
            before, new = None, list[tuple[str, Phase, Owner]]()
            for key in ((probe.name, phase, owner) for probe in probes if probe.phase == phase):
                if key in self._orders:
                    self._space_out(new, before, self._orders[key])
                    before, new = self._orders[key], []
                else:
                    new.append(key)
            self._space_out(new, before, None)
        for probe in probes:
            order = self._orders[probe.name, probe.phase, owner]
            self._tensors[probe, owner] = _tensor(probe, order, owner)

    def _space_out(
        self, keys: list[tuple[str, Phase, Owner]], low: int | None, high: int | None
    ) -> None:
        if low is None:
            low = 0 if high is None else high - (len(keys) + 1) * _SPACING
        stride = _SPACING if high is None else max(high - low, 0) // (len(keys) + 1)
        self._orders.update((key, low + number * stride) for number, key in enumerate(keys, 1))


def probe_of(weight: Weight, phase: Phase) -> Probe:
    if phase != "weight":
        return Probe(f"{GROUP}/{weight.name}", phase, "variable", weight.dtype, weight.layer, GROUP)
    group = None if "untrained" in weight.traits else GROUP
    placing = (weight.layer, group, None, weight.traits)
    return Probe(weight.name, phase, "variable", weight.dtype, *placing)


def _tensor(probe: Probe, order: int, owner: Owner) -> Tensor:
    # An activation's group is the enclosing layer, which is the same for every optimizer.
    of_layers = probe.phase in ("input", "activation") or probe.role == "backflow"
    return Tensor(
        owner.prefix + probe.name,
        probe.phase,
        probe.role,
        str(probe.dtype).removeprefix("torch."),
        layer=probe.layer,
        group=probe.group if of_layers or not probe.group else owner.prefix + probe.group,
        replica=owner.worker,
        worker=owner.worker,
        stage=owner.stage,
        order=order,
        inputs=None if probe.inputs is None else tuple(owner.prefix + n for n in probe.inputs),
        traits=probe.traits,
    )
