"""Decodes one file's events and hands what they hold to the run's timelines."""

from typing import Any

from google.protobuf.message import DecodeError
from tensorboard.compat.proto import event_pb2

from tb_nan_plugin.format import block, documents, events
from tb_nan_plugin.format.events import Schema
from tb_nan_plugin.format.notes import NOTE_TYPES, Note
from tb_nan_plugin.format.schema import PLUGIN_NAME, FormatError, NewerFormatError
from tb_nan_plugin.format.stats import FIELDS
from tb_nan_plugin.format.strand import Strand
from tb_nan_plugin.format.timeline import Timeline
from tb_nan_plugin.reading import plain
from tb_nan_plugin.reading.attempts import Attempts, Tag, Writer
from tb_nan_plugin.reading.parts import FileBlock
from tb_nan_plugin.reading.records import FOOTER, HEADER, RecordFile


class EventFile:
    def __init__(self, path: str, attempts: Attempts) -> None:
        self.records = RecordFile(path)
        self.too_new = False
        self._attempts = attempts
        self._writer = Writer()
        self._scalars: dict[str, Tag] = {}
        self._tags: dict[tuple[str, bytes], Tag] = {}
        self._plugins: dict[str, str] = {}  # TF1 writes a tag's metadata only once
        self._contents: dict[str, bytes] = {}
        self._session: Timeline | None = None
        self._strands: dict[int, Strand] = {}

    def read_some(self) -> None:
        parse, writer = event_pb2.Event.FromString, self._writer
        for offset, record in self.records.read_some():
            try:
                event = parse(record)
                for position, value in enumerate(event.summary.value):
                    self._take(value, event.step, offset, len(record), position)
                if writer.attempt:
                    timeline, time = writer.attempt.timeline, event.wall_time
                    if time > timeline.ended:
                        timeline.ended = time
                    if time < timeline.began:
                        timeline.began = time
            except (DecodeError, FormatError) as error:
                self.too_new |= isinstance(error, NewerFormatError)
                reason = str(error) if isinstance(error, FormatError) else "not an event"
                self.records.give_up(offset, HEADER + len(record) + FOOTER, reason)

    def _take(self, value: Any, step: int, offset: int, length: int, position: int) -> None:
        kind, name = value.WhichOneof("value"), value.tag
        if kind == "simple_value":
            self._take_scalar(name, step, value.simple_value)
        elif kind == "histo":
            self._take_histogram(name, step, plain.legacy_histogram(value.histo))
        elif kind == "tensor":
            data = value.metadata.plugin_data
            plugin = self._plugins[name] = data.plugin_name or self._plugins.get(name, "")
            if plugin == "scalars":
                self._take_scalar(name, step, plain.scalar(value.tensor))
            elif plugin == "histograms":
                self._take_histogram(name, step, plain.bucket_histogram(value.tensor))
            elif plugin == PLUGIN_NAME:
                content = self._contents[name] = data.content or self._contents.get(name, b"")
                where = FileBlock(self.records, offset, length, position)
                self._take_ours(name, content, value.tensor, step, where)

    def _take_scalar(self, name: str, step: int, point: float) -> None:
        tag = self._scalars.get(name)
        if tag is None:
            tag = self._scalars[name] = Tag(name, (plain.describe(name, histogram=False),))
        self._attempts.add_point(self._writer, tag, step, point)

    def _take_histogram(self, name: str, step: int, row: Any) -> None:
        if (name, b"") not in self._tags:
            self._tags[name, b""] = Tag(name, (plain.describe(name, histogram=True),))
        self._attempts.add_point(self._writer, self._tags[name, b""], step, row[:, None])

    def _take_ours(self, name: str, content: bytes, tensor: Any, step: int, at: FileBlock) -> None:
        kind, body = events.parse_content(content)
        if kind == events.CALL:
            if (name, content) not in self._tags:
                tensors = _checked(documents.parse(body, Schema)).tensors
                self._tags[name, content] = Tag((name, tensors[0].key), tensors)
            tag, values = self._tags[name, content], plain.numbers(tensor)
            if len(values) != FIELDS * len(tag.tensors):
                raise FormatError("a summary whose values do not match its tensors")
            self._attempts.add_point(self._writer, tag, step, values.reshape(-1, FIELDS).T)
            return
        if len(tensor.string_val) != 1:
            raise FormatError(f"an empty {kind:.20} record")
        payload = tensor.string_val[0]
        if kind == events.SCHEMA:
            self._take_schema(_checked(documents.parse(payload, Schema)), step)
        elif kind == events.BLOCK:
            self._take_block(block.Block(payload), at)
        elif kind in NOTE_TYPES and self._session:
            note: Note = documents.parse(payload, NOTE_TYPES[kind])
            self._session.notes.append(note)

    def _take_schema(self, schema: Schema, step: int) -> None:
        if self._session is None:
            self._session = self._attempts.open_session(self._writer, schema.worker, step)
        if schema.id not in self._strands:
            self._strands[schema.id] = self._session.strand(schema.tensors)

    def _take_block(self, opened: block.Block, at: FileBlock) -> None:
        strand = self._strands.get(opened.schema)
        if strand is None or len(strand.columns) != opened.tensors:
            raise FormatError("blocks whose tensor names were lost")
        strand.append(at, opened)
        self._writer.last_step = max(self._writer.last_step, int(opened.steps[-1]))


def _checked(schema: Schema) -> Schema:
    if (
        not 0
        < len({tensor.key for tensor in schema.tensors})
        == len(schema.tensors)
        <= block.MAX_CELLS
    ):
        raise FormatError("a list of tensors that is empty, too long, or names one twice")
    return schema
