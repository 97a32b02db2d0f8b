"""Writes a summary call through PyTorch's `SummaryWriter`, or tensorboardX's."""

import functools
import sys
import tempfile
import weakref
from dataclasses import replace
from typing import Any, SupportsInt

import numpy as np
from tensorboard.compat.proto import event_pb2, summary_pb2, types_pb2

from tb_nan_plugin.format import events, packed, stats
from tb_nan_plugin.format.schema import PLUGIN_NAME, Tensor, Trait
from tb_nan_plugin.format.stats import Bools, Floats
from tb_nan_plugin.recording.faults import Faults
from tb_nan_plugin.recording.summaries.calls import SummaryCall

UNRECORDED = "A summary call recorded nothing"

# By writer and call: which of its rows held NaN, +Inf or -Inf the last time.
_seen: "weakref.WeakKeyDictionary[object, dict[tuple[Tensor, ...], Bools]]" = (
    weakref.WeakKeyDictionary()
)


@functools.lru_cache(maxsize=1024)
def metadata(tensors: tuple[Tensor, ...]) -> summary_pb2.SummaryMetadata:
    describe = events.call_metadata if len(tensors) < packed.FEWEST_TENSORS else packed.metadata
    return describe(tensors)


def is_writer(writer: object) -> bool:
    return hasattr(writer, "_get_file_writer")


@functools.cache
def faults() -> Faults:
    """For summary calls outside any Monitor, which have no folder of their own."""
    return Faults(tempfile.gettempdir())


def write(
    writer: Any,
    name: str,
    call: SummaryCall,
    rows: Floats,
    step: SupportsInt | None,
    framework: Trait,
) -> bool:
    """`rows` are the statistics of `call.values()`. A new non-finite value is flushed at once."""
    if not is_writer(writer):
        raise TypeError(
            f"{call.label}: writer must be a torch.utils.tensorboard.SummaryWriter or "
            f"tensorboardX's, not {writer!r:.60}."
        )
    if step is None:
        raise ValueError(f"{call.label}: no step is given. Pass step=, as for writer.add_scalar.")
    number = int(step)
    with faults().contained(UNRECORDED):
        named = call.named(name).tensors
        # The first row says whose words the advice is to be in.
        tensors = (*(replace(t, traits=(*t.traits, framework)) for t in named[:1]), *named[1:])
        _write(writer, name, tensors, call.with_totals(rows), number)
        return True
    return False


def _write(writer: Any, name: str, tensors: tuple[Tensor, ...], table: Floats, step: int) -> None:
    event = event_pb2.Event()
    # A tag of our own, so that add_scalar can go on using the same name.
    value = event.summary.value.add(tag=f"{name}/{PLUGIN_NAME}", metadata=metadata(tensors))
    is_packed = len(tensors) >= packed.FEWEST_TENSORS
    payload = packed.pack(table) if is_packed else table.astype("<f8")
    value.tensor.dtype = types_pb2.DT_INT32 if is_packed else types_pb2.DT_DOUBLE
    value.tensor.tensor_content = payload.tobytes()
    for size in payload.shape:
        value.tensor.tensor_shape.dim.add(size=size)
    file = writer._get_file_writer()
    own_event = sys.modules[type(file).__module__].event_pb2.Event  # tensorboardX has its own.
    file.add_event(own_event.FromString(event.SerializeToString()), step)
    seen, now = _seen.setdefault(writer, {}), table[:, stats.NON_FINITE] > 0
    if (now & ~seen.get(tensors, np.False_)).any():
        writer.flush()
    seen[tensors] = now
