"""Decodes one file's events and hands what they hold to the run's timelines."""

import itertools
import math
import os
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto import event_pb2
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.compat.proto.tensor_pb2 import TensorProto

from tb_nan_plugin.diagnosis.evidence.ordinary import is_held_out
from tb_nan_plugin.format import block, documents, events, packed, pages, stats
from tb_nan_plugin.format.events import Schema
from tb_nan_plugin.format.notes import NOTE_TYPES, End, Note, Start, Unrecorded
from tb_nan_plugin.format.schema import PLUGIN_NAME, FormatError, NewerFormatError
from tb_nan_plugin.format.stats import FIELDS, Floats
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading.attempts import Attempts, Tag, Writer
from tb_nan_plugin.reading.known_scalars import KnownScalars
from tb_nan_plugin.reading.ordinary import plain, tags
from tb_nan_plugin.reading.parts import FileBlock, Pager
from tb_nan_plugin.reading.records import FOOTER, HEADER, RecordFile, Records

_CLOSING = f"{PLUGIN_NAME}/end"


@dataclass
class Shared:
    """What the files of one run have in common."""

    attempts: Attempts = field(default_factory=Attempts)
    # Each tag's plugin and its content: a TF1 writer gives them only once, ever.
    metadata: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    allowance: documents.Allowance = field(default_factory=documents.Allowance)


class EventFile:
    def __init__(self, path: str, shared: Shared) -> None:
        self.records = RecordFile(path)
        self.too_new = False
        self.began, self.ended = math.inf, -math.inf  # wall time, from its header to its close
        self._has_header = self._has_more = False
        self._folder = os.path.basename(os.path.dirname(path))
        self._attempts = shared.attempts
        self._writer = Writer()
        self._scalars: dict[str, Tag] = {}
        self._known = KnownScalars()
        self._tags: dict[tuple[str, bytes], Tag] = {}
        self._metadata = shared.metadata
        self._allowance = shared.allowance
        self._waiting: list[tuple[Schema, int]] = []  # each with its step
        self._early: deque[Note] = deque()  # from before the file had its place
        self._pagers: dict[int, Pager] = {}
        self._end: End | None = None

    @property
    def timeline(self) -> Timeline | None:
        """The last one that it wrote to."""
        attempt = self._writer.session.attempt if self._writer.session else self._writer.attempt
        return attempt.timeline if attempt else None

    @property
    def bare(self) -> bool:
        """Whether it was begun, and then got nothing of any kind."""
        return self._has_header and not self._has_more and self.timeline is None

    @property
    def shows_training(self) -> bool:
        """Whether it has an ordinary loss or gradient norm that is not from an evaluation."""
        tensors = (tag.tensors[0] for tag in self._scalars.values())
        trains = any(tensor.phase and not is_held_out(tensor) for tensor in tensors)
        return trains and self._folder != "validation"

    def read_some(self) -> None:
        records, writer = self.records.read_some(), self._writer
        if self._pagers:
            self._take_mostly_blocks(records)
        else:
            self._take_mostly_scalars(records)
        if writer.session and not self.records.pending:
            for pager in self._pagers.values():
                pager.seal()
                writer.session.last_step = max([writer.session.last_step, *pager.track.lasts])

    def _take_mostly_scalars(self, records: Records) -> None:
        writer, add_point, known = self._writer, self._attempts.add_point, self._known.tags.get
        for number, (stencil, time, step, point) in enumerate(self._known.split(records)):
            if tag := known(stencil):
                add_point(writer, tag, step, point)
            else:
                offset = records.base + int(records.starts[number]) - HEADER
                time = self._take_event(records.contents[number], offset, stencil)
            self._note_time(time)

    def _take_mostly_blocks(self, records: Records) -> None:
        """Takes each row of one schema's blocks at once, and whatever is between them singly."""
        if not records.contents:
            return
        schemas, tensors, steps = events.block_shapes(records.contents).T
        sound = (steps > 0) & (steps <= block.MAX_STEPS) & (tensors * steps <= block.MAX_CELLS)
        starts = stats.run_starts(np.where(sound, schemas << 20 | tensors, -1)).tolist()
        offsets = (records.base + records.starts - HEADER).tolist()
        lengths = (records.ends - records.starts).tolist()
        for start, stop in itertools.pairwise([*starts, len(steps)]):
            contents, pager = records.contents[start:stop], self._pagers.get(int(schemas[start]))
            if sound[start] and pager and len(pager.track.columns) == tensors[start]:
                places = zip(offsets[start:stop], lengths[start:stop], strict=True)
                parts = [FileBlock(self.records, offset, length, 0) for offset, length in places]
                pager.add(parts, contents, steps[start:stop].tolist())
                self._note_time(events.wall_time_of(contents[-1]))
            else:
                for content, offset in zip(contents, offsets[start:stop], strict=True):
                    self._note_time(self._take_event(content, offset, b""))

    def _note_time(self, time: float) -> None:
        if time > self.ended:
            self.ended = time
        if attempt := self._writer.attempt:
            if time > attempt.timeline.ended:
                attempt.timeline.ended = time
            if time < attempt.timeline.began:
                attempt.timeline.began = time

    def _take_event(self, record: bytes, offset: int, stencil: bytes) -> float:
        """Returns its wall time."""
        try:
            event = event_pb2.Event.FromString(record)
            values, step = event.summary.value, event.step
            # TensorFlow rounds a header's time down to the second, into the training before it.
            if event.wall_time < self.began and (event.wall_time % 1 or not event.file_version):
                self.began = event.wall_time
            if event.file_version:
                self._has_header = True
            elif not values or values[0].metadata.plugin_data.plugin_name != PLUGIN_NAME:
                self._has_more = True
            for position, value in enumerate(values):
                scalar = self._take(value, step, record, offset, position)
                if scalar and stencil and len(values) == 1:
                    self._known.learn(stencil, scalar)
            if not values or values[0].tag != _CLOSING:
                return math.nan if event.file_version else float(event.wall_time)
            # A training that was interrupted may be closed only at exit, long after its rerun.
            if self._end and self._end.ended != "error":
                self.ended = max(self.ended, event.wall_time)
            return math.nan
        except (DecodeError, FormatError) as error:
            self.too_new |= isinstance(error, NewerFormatError)
            reason = str(error) if isinstance(error, FormatError) else "not an event"
            self.records.give_up(offset, HEADER + len(record) + FOOTER, reason)
            return math.nan

    def _take(
        self, value: Summary.Value, step: int, record: bytes, offset: int, position: int
    ) -> Tag | None:
        """Returns the tag, if the value is a scalar."""
        kind, name = value.WhichOneof("value"), value.tag
        if kind == "simple_value":
            return self._take_scalar(name, step, value.simple_value)
        if value.metadata.plugin_data.plugin_name == "hparams":
            self._metadata[name] = ("hparams", b"")
        elif kind == "histo":
            self._take_histogram(name, step, plain.legacy_histogram(value.histo))
        elif kind == "tensor":
            data = value.metadata.plugin_data
            if data.plugin_name:
                self._metadata[name] = (data.plugin_name, data.content)
            plugin, content = self._metadata.get(name, ("", b""))
            if plugin == "scalars":
                return self._take_scalar(name, step, plain.scalar(value.tensor))
            if plugin == "histograms":
                self._take_histogram(name, step, plain.bucket_histogram(value.tensor))
            elif plugin == PLUGIN_NAME:
                where = FileBlock(self.records, offset, len(record), position)
                self._take_ours(name, content, value.tensor, step, where, record)
        return None

    def _take_scalar(self, name: str, step: int, point: float) -> Tag:
        tag = self._scalars.get(name)
        if tag is None:
            tag = self._scalars[name] = Tag(name, (plain.describe_scalar(name, self._folder),))
        self._attempts.add_point(self._writer, tag, step, point)
        return tag

    def _take_histogram(self, name: str, step: int, row: Floats) -> None:
        if (name, b"") not in self._tags:
            self._tags[name, b""] = Tag(name, (tags.describe(name, histogram=True),))
        self._attempts.add_point(self._writer, self._tags[name, b""], step, row[:, None])

    def _take_ours(
        self,
        name: str,
        content: bytes,
        tensor: TensorProto,
        step: int,
        at: FileBlock,
        record: bytes,
    ) -> None:
        kind, body = events.parse_content(content)
        if kind in (events.CALL, packed.KIND):
            if (name, content) not in self._tags:
                tensors = _checked(documents.parse(body, Schema, self._allowance)).tensors
                if not tensors:
                    raise FormatError("a summary of no tensors")
                self._tags[name, content] = Tag((name, tensors[0].key), tensors)
            tag, values = self._tags[name, content], plain.numbers(tensor)
            if kind == packed.KIND:
                values = packed.unpack(values, len(tag.tensors))
            if len(values) != FIELDS * len(tag.tensors):
                raise FormatError("a summary whose values do not match its tensors")
            self._attempts.add_point(self._writer, tag, step, values.reshape(-1, FIELDS).T)
            return
        if len(tensor.string_val) != 1:
            raise FormatError(f"an empty {kind:.20} record")
        payload = tensor.string_val[0]
        if kind == events.SCHEMA:
            self._take_schema(_checked(documents.parse(payload, Schema, self._allowance)), step)
        elif kind == events.BLOCK:
            schema, tensors_in_block, steps, _ = block.header(payload)
            self._pager(schema, tensors_in_block).add([at], [record], [steps])
        elif kind == events.PAGE:
            page = pages.parse(payload)
            self._pager(page.ends.schema, page.ends.tensors).take_page(page)
        elif kind in NOTE_TYPES:
            self._take_note(documents.parse(payload, NOTE_TYPES[kind], self._allowance))

    def _take_schema(self, schema: Schema, step: int) -> None:
        self._waiting.append((schema, step))
        if self._writer.session:
            self._take_waiting()

    def _take_waiting(self, start: Start | None = None) -> None:
        """The first schemas wait for the next record: if that is `start`, it places the file."""
        for schema, step in self._waiting:
            writer = self._writer
            session = writer.session or self._attempts.open_session(writer, schema, step, start)
            if schema.tensors and schema.id not in self._pagers:
                self._pagers[schema.id] = Pager(session.attempt.timeline.track(schema.tensors))
        self._waiting = []

    def _take_note(self, note: Note) -> None:
        start, writer = note if isinstance(note, Start) else None, self._writer
        self._take_waiting(start)
        if isinstance(note, End):
            self._end = note
        self._early.append(note)
        # A recording that broke off before its start is shown for that alone.
        if not writer.session and isinstance(note, Start | Unrecorded):
            identity = Schema((), 0, start.worker, start.recording) if start else Schema(())
            self._attempts.open_session(writer, identity, note.step, start)
        while writer.session and self._early:
            self._attempts.add_note(writer.session, self._early.popleft())

    def _pager(self, schema: int, tensors: int) -> Pager:
        self._take_waiting()
        pager = self._pagers.get(schema)
        if pager is None or len(pager.track.columns) != tensors:
            raise FormatError("blocks whose tensor names were lost")
        return pager


def _checked(schema: Schema) -> Schema:
    keys = {tensor.key for tensor in schema.tensors}
    if len(keys) != len(schema.tensors):
        raise FormatError("a list of tensors that names one twice")
    return schema
