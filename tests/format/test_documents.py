import zlib

import pytest

from tb_nan_plugin.format import documents, events
from tb_nan_plugin.format.events import Schema
from tb_nan_plugin.format.notes import OriginOp, Replay, RowName
from tb_nan_plugin.format.schema import FormatError, Tensor


def test_a_note_comes_back_as_it_was():
    origin_op = OriginOp("Log", "neginf", "float32", ("0.0",), 1e300, file="é.py", line=41)
    note = Replay(720, origin_op=origin_op, rows=(17,), carriers=(RowName("loss", "loss", 1),))
    assert documents.parse(documents.dump(note), Replay) == note


def test_keys_that_a_later_release_adds_are_skipped():
    text = b'{"tensors": [{"name": "x", "phase": null, "new": 1}], "newer": {}}'
    assert documents.parse(zlib.compress(text), Schema) == Schema((Tensor("x", None),))


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"[]",
        b"{}",
        b"\xff",
        b'{"tensors": "x"}',
        b'{"tensors": [{"name": 1, "phase": null}]}',
        b'{"tensors": [{"name": "x", "phase": "lunch"}]}',
        b'{"tensors": [], "id": true}',
        b'{"tensors": [], "id": 9223372036854775808}',
        pytest.param(b"[" * 100_000, id="deep"),
    ],
)
def test_a_document_of_another_shape_is_refused(text):
    with pytest.raises(FormatError, match="malformed Schema"):
        documents.parse(zlib.compress(text), Schema)


def test_the_checksum_is_that_of_tensorboards_record_writer(tmp_path):
    from tensorboard.summary.writer.record_writer import RecordWriter

    with open(tmp_path / "theirs", "wb") as file:
        RecordWriter(file).write(b"some event")
    assert events.frame(b"some event") == (tmp_path / "theirs").read_bytes()
