"""The rows of summary calls."""

import torch

from tb_nan_plugin.format.stats import Floats
from tb_nan_plugin.recording.summaries.calls import Extras, SummaryCall, extras_of
from tb_nan_plugin.recording.torch.measure.layers import LayerRows
from tb_nan_plugin.recording.torch.measure.meter import Counting, Meter
from tb_nan_plugin.recording.torch.measure.table import GROUP, Probe, RowTable

_OUR_OWN = ("loss", "weights", GROUP)


def measure_now(call: SummaryCall) -> Floats:
    """`[row, field]`. It waits for the device."""
    meter = Meter()
    slots = [_measure(meter, *parts) for parts in call.values()]
    meter.read()
    meter.count()
    return meter.read()[slots]


def add_rows(table: RowTable, call: SummaryCall, layers: LayerRows | None = None) -> None:
    """Calls with one name merge.

    If `layers` then meets the tensor as an input, it has that name.
    """
    own = call.tensors[-1].name  # A total comes last, and has the call's own name.
    name = table.lasting_name(own, taken=own in _OUR_OWN)
    for group in call.groups:
        slots = []
        for tensor, value in group.rows:
            row_name, phase = name + tensor.name.removeprefix(own), tensor.phase or "activation"
            placing = (tensor.layer, tensor.group and name, None, tensor.traits)
            probe = Probe(row_name, phase, tensor.role, value.dtype, *placing)  # type: ignore[arg-type]
            slots.append(_measure(table.meter, value, extras_of(tensor), group.axis))
            table.add(probe, slots[-1], value)
            if layers and phase == "activation":
                layers.call_it(value, row_name)
        if (total := group.total) and total.phase:
            for slot in slots:
                table.add(Probe(name, total.phase, "total", group=total.group and name), slot)


def _measure(meter: Meter, value: torch.Tensor, extras: Extras, axis: int) -> int:
    classes = axis if extras == "gap" and value.ndim else None
    # Logits may hold a mask, beside which the quick way sees nothing.
    slot = meter.measure(
        value, classes, Counting.ON_REQUEST if classes is None else Counting.ALWAYS
    )
    if extras == "zeros" and value.numel():
        meter.count_ends(slot, value, axis)
    return slot
