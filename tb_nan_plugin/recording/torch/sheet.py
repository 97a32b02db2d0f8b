"""The rows of one batch: what each measurement is, and the `Layout` that they make."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch

from tb_nan_plugin.format.notes import RowName
from tb_nan_plugin.format.schema import Phase, Role, Tensor
from tb_nan_plugin.recording.layout import Layout
from tb_nan_plugin.recording.torch.meter import Counting, Meter

# Further calls of a module share the last row, so that a loop over time keeps one schema.
_MOST_REPEATS = 8
_TOTALS: dict[Phase, str] = {"gradient": "gradients", "clip": "gradients", "weight": "weights"}


class Probe(NamedTuple):
    """A row's description, cheap enough to make and to compare at every step."""

    name: str
    phase: Phase
    role: Role = "value"
    dtype: torch.dtype = torch.float32
    layer: str | None = None
    group: str | None = None
    inputs: tuple[str, ...] | None = None
    traits: tuple[str, ...] = ()
    shown: bool = True  # A variable that is not shown still counts in its total.


class Entry(NamedTuple):
    """Entries with the same name and phase, such as those of micro-batches, merge into a row."""

    probe: Probe
    slot: int
    batch: int = 0
    scale: int | None = None  # the slot of the loss scale that it is multiplied by


class Seat(NamedTuple):
    """Whose rows they are, among the optimizers of a step and the processes of a job."""

    prefix: str = ""
    stage: int = 0
    worker: int = 0
    first_order: int = 0

    def row_names(self, probes: Iterable[Probe]) -> tuple[RowName, ...]:
        keys = sorted({(self.prefix + probe.name, probe.phase) for probe in probes})
        return tuple(RowName(name, phase, self.worker) for name, phase in keys)


class Sheet:
    """`masked` names the rows that are known to hold non-finite values."""

    def __init__(self, masked: Callable[[str], bool]) -> None:
        self.meter = Meter()
        self.entries: list[Entry] = []
        self.batch = 0  # counts the micro-batches
        self.repeats: dict[str, int] = {}  # of each name, in this micro-batch
        self.observer: Callable[[Probe, torch.Tensor], None] | None = None  # a replay's
        self._masked = masked

    def name(self, wanted: str) -> str:
        count = self.repeats[wanted] = min(self.repeats.get(wanted, 0) + 1, _MOST_REPEATS)
        return wanted if count == 1 else f"{wanted}#{count}"

    def measure(self, name: str, tensor: torch.Tensor, axis: int | None = None) -> int:
        """Measures a forward tensor."""
        counting = Counting.ALWAYS if self._masked(name) else Counting.NEVER
        return self.meter.measure(tensor, axis=axis, counting=counting)

    def add(
        self, probe: Probe, slot: int, tensor: torch.Tensor | None = None, scale: int | None = None
    ) -> int:
        """Returns the entry's place."""
        if self.observer and tensor is not None:
            self.observer(probe, tensor)
        self.entries.append(Entry(probe, slot, self.batch, scale))
        return len(self.entries) - 1

    def next_batch(self) -> None:
        self.batch, self.repeats = self.batch + 1, {}


def layout_of(entries: Iterable[Entry], seat: Seat) -> Layout:
    return _layout(tuple(entries), seat)


@functools.lru_cache(maxsize=32)
def _layout(entries: tuple[Entry, ...], seat: Seat) -> Layout:
    probes: dict[tuple[str, Phase], Probe] = {}
    slots: dict[tuple[str, Phase], dict[int, None]] = defaultdict(dict)
    for probe, slot in _with_totals(entries):
        key = (probe.name, probe.phase)
        if key not in probes or probes[key].role == "value":
            probes[key] = probe
        slots[key][slot] = None
    tensors = [_tensor(probe, order, seat) for order, probe in enumerate(probes.values())]
    scales = {entry.slot: entry.scale for entry in entries if entry.scale is not None}
    return Layout(tensors, [list(slots[key]) for key in probes], scales)


def _with_totals(entries: tuple[Entry, ...]) -> list[tuple[Probe, int]]:
    rows = [(entry.probe, entry.slot) for entry in entries if entry.probe.shown]
    for probe, slot, *_ in entries:
        if probe.role == "variable" and "mask" not in probe.traits:
            group = None if probe.phase == "weight" else probe.group
            rows.append(
                (Probe(_TOTALS[probe.phase], probe.phase, "total", probe.dtype, None, group), slot)
            )
    return rows


def _tensor(probe: Probe, order: int, seat: Seat) -> Tensor:
    # An activation's group is the enclosing layer, which is the same for every optimizer.
    of_layers = probe.phase in ("input", "activation") or probe.role == "backflow"
    return Tensor(
        seat.prefix + probe.name,
        probe.phase,
        probe.role,
        str(probe.dtype).removeprefix("torch."),
        layer=probe.layer,
        group=probe.group if of_layers or not probe.group else seat.prefix + probe.group,
        replica=seat.worker,
        worker=seat.worker,
        stage=seat.stage,
        order=seat.first_order + order,
        inputs=None if probe.inputs is None else tuple(seat.prefix + n for n in probe.inputs),
        traits=probe.traits,
    )
