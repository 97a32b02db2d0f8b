"""Writes logs without TensorFlow, for tests that need given numbers."""

import itertools
import time
from pathlib import Path

import numpy as np
from tensorboard.compat.proto import event_pb2

from tb_nan_plugin.format import block, documents, events, stats
from tb_nan_plugin.format.events import Schema
from tb_nan_plugin.format.pages import PageWriter

_serial = itertools.count()


def new_file(folder):
    """A new event file that sorts after every earlier one."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"events.out.tfevents.{1_700_000_000 + next(_serial)}.test"
    path.write_bytes(events.file_header(time.time()))
    return path


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def scalar_record(tag, step, value, wall_time=1.0):
    event = event_pb2.Event(wall_time=wall_time, step=step)
    event.summary.value.add(tag=tag, simple_value=value)
    return events.frame(event.SerializeToString())


def write_scalars(folder, curves, first=0):
    """Ordinary scalars, as PyTorch writes them. `curves` maps tags to equally long lists."""
    path = new_file(folder)
    points = enumerate(zip(*curves.values(), strict=True), first)
    append(
        path,
        b"".join(
            scalar_record(tag, step, value)
            for step, values in points
            for tag, value in zip(curves, values, strict=True)
        ),
    )
    return path


def steady(tensors, steps):
    """`values[field, tensor, step]` of ten finite values between -1 and 1."""
    values = stats.blank(len(tensors), steps)
    values[stats.SIZE], values[stats.MIN], values[stats.MAX], values[stats.NORM] = 10, -1, 1, 2
    return values


def schema_record(tensors, first=0, **keys):
    schema = documents.dump(Schema(tuple(tensors), **keys))
    return events.record(events.SCHEMA, schema, first, 1.0)


def note_records(*notes):
    return b"".join(events.note_record(note, 1.0) for note in notes)


def block_records(values, first=0, per_block=None, writer=None):
    """Each block's record, with the page record that comes before it, if one does."""
    writer = writer or PageWriter(0)
    per_block = per_block or block.capacity(values.shape[1])
    for start in range(0, values.shape[2], per_block):
        some = values[..., start : start + per_block]
        steps = first + start + np.arange(some.shape[2])
        yield writer.records(block.encode(0, steps, some), 1.0)


def write_blocks(folder, tensors, values, first=0, notes=(), worker=0, per_block=None):
    """A file such as Monitor writes."""
    path = new_file(folder)
    append(path, schema_record(tensors, first, worker=worker))
    append(path, note_records(*notes))
    append(path, b"".join(block_records(values, first, per_block)))
    return path
