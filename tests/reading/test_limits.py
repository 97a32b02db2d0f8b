"""A small log cannot cost much, and its names stay text."""

import sys
import tracemalloc
import zlib

import pytest

from tb_nan_plugin.format import documents, events
from tb_nan_plugin.format.events import Schema
from tb_nan_plugin.format.schema import Tensor
from tests import logs
from tests.reading.trainings import train, verdict_of

TOO_LARGE = {
    "bytes": lambda: b'{"step":1,"problem":"%s"}' % (b"a" * documents.MAX_INFLATED_BYTES),
    "values": lambda: b'{"step":1,"new":[%s0]}' % (b"[[]]," * (documents.MAX_VALUES // 3)),
    "objects": lambda: b'{"step":1,"new":[%s0]}' % (b"{}," * documents.MAX_OBJECTS),
}


@pytest.mark.parametrize("what", TOO_LARGE)
def test_an_oversized_note_is_refused_before_it_is_parsed(tmp_path, what):
    record = events.record("replay", zlib.compress(TOO_LARGE[what]()), 1, 1.0)
    logs.append(train(tmp_path, range(5)), record * 3)
    tracemalloc.start()
    try:
        verdict = verdict_of(tmp_path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert verdict.last_step == 4 and "past the limits" in verdict.gaps[0].reason
    assert peak < 3 * documents.MAX_INFLATED_BYTES


def test_many_notes_just_below_the_limit_share_one_allowance(tmp_path):
    text = b'{"step":1,"message":"%s"}' % (b"a" * (documents.MAX_INFLATED_BYTES - 100))
    record = events.record("remark", zlib.compress(text), 1, 1.0)
    logs.append(train(tmp_path, range(5)), record * 5)
    verdict = verdict_of(tmp_path)
    assert [damage.length for damage in verdict.gaps] == [4 * len(record)]
    assert len(str(verdict)) < 5000


def test_a_model_of_50_000_tensors_is_within_the_limits_again_and_again():
    def tensor(number):
        layer = f"model/encoder/block_{number // 20}/attention_{number % 20}"
        return Tensor(f"{layer}/dense", "activation", layer=layer, order=number, inputs=(layer,))

    schema, allowance = Schema(tuple(map(tensor, range(50_000)))), documents.Allowance()
    data = documents.dump(schema)
    assert all(allowance.inflate(data) for _ in range(5))
    assert documents.parse(data, Schema, allowance) == schema


@pytest.mark.parametrize("action", ["check", "export"])
@pytest.mark.parametrize("mark", ["\x1b", "\x9b", "\r", "\u202e", "\u2066", "\u2028"], ids=ascii)
def test_a_name_cannot_steer_a_terminal(tmp_path, command, monkeypatch, action, mark):
    logs.write_scalars(tmp_path / f"run{mark}1", {f"loss {mark}é": [float("nan")]})
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("NO_COLOR", "1")
    text = command(action, tmp_path)[1].replace("\r\n", "\n")
    assert mark not in text and f"loss {ascii(mark)[1:-1]}é" in text
