"""Files that are cut off, corrupt or from the future."""

import json
import struct

import numpy as np
import pytest
from tensorboard.compat.proto import event_pb2

from tb_nan_plugin import load
from tb_nan_plugin.format import events, files, stats
from tb_nan_plugin.format.notes import Start
from tb_nan_plugin.format.schema import Tensor
from tb_nan_plugin.reading import event_file, queries, records, run_log
from tb_nan_plugin.reading.api import Run
from tb_nan_plugin.reading.export import csv_pieces
from tb_nan_plugin.reading.index import read_all
from tb_nan_plugin.reading.records import RecordFile
from tests import logs
from tests.plugin import stories


def losses(steps):
    return b"".join(logs.scalar_record("loss", step, 1 / (1 + step)) for step in steps)


def header(length):
    packed = struct.pack("<Q", length)
    return packed + struct.pack("<I", events.checksum(packed))


def drain(file):
    found = []
    assert file.look()
    for _ in range(100_000):
        if not file.pending:
            return found
        found += file.read_some().contents
    raise AssertionError("the reading never ends")


def whole_records(pieces):
    data = b"".join(pieces)
    while data:
        end = 16 + struct.unpack_from("<Q", data)[0]
        yield data[:end]
        data = data[end:]


@pytest.fixture
def bytes_read(monkeypatch):
    lengths, read = [], files.read
    monkeypatch.setattr(files, "read", lambda *a: lengths.append(len(data := read(*a))) or data)
    return lengths


def test_a_tail_cut_at_any_byte_is_picked_up_when_completed(tmp_path):
    record = logs.scalar_record("loss", 3, np.nan)
    for cut in range(1, len(record)):
        path = logs.new_file(tmp_path / str(cut))
        logs.append(path, losses(range(3)) + record[:cut])
        index = read_all(path.parent)
        verdict = index.runs["."].verdict
        assert (verdict.failure, verdict.last_step) == (None, 2)
        assert [(gap.length, gap.reason) for gap in verdict.gaps] == [
            (cut, "the last record is cut off")
        ]
        logs.append(path, record[cut:])
        index.reload()
        assert (index.runs["."].verdict.failure.step, index.runs["."].verdict.gaps) == (3, [])


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (b"\xff" * 1000, "a damaged record header"),
        (bytes(5 << 20), "a damaged record header"),
        (losses([5])[:-5] + b"\x01" + losses([5])[-4:], "a record that fails its checksum"),
        (losses([5])[:20], "a record that fails its checksum"),
        (header(1 << 20), "a record with a false length"),
        (header(1 << 60), f"a record of {1 << 60} bytes, past the limit of 67108864"),
        (events.frame(b"\xff\xff\xff"), "not an event"),
    ],
    ids=["noise", "zeros", "a changed value", "half a record", "long", "huge", "no event"],
)
def test_reading_goes_on_after_damage_and_reports_the_gap(tmp_path, damage, reason):
    path = logs.new_file(tmp_path)
    logs.append(path, losses(range(5)))
    offset = path.stat().st_size
    logs.append(path, damage + losses(range(6, 9)) + logs.scalar_record("loss", 9, np.inf))
    run = load(tmp_path)["."]
    assert run.series("loss").step.tolist() == [0, 1, 2, 3, 4, 6, 7, 8, 9]
    assert run.verdict.failure.step == 9
    gap = {"file": path.name, "offset": offset, "length": len(damage), "reason": reason}
    assert run.verdict.to_dict()["gaps"] == [gap]
    assert any("a failure there would not be seen" in note for note in run.verdict.notes)


def test_a_damaged_block_costs_only_its_own_steps(tmp_path):
    path = logs.write_blocks(tmp_path, stories.TENSORS, stories.collapse(), per_block=100)
    data = bytearray(path.read_bytes())
    data[data.index(list(logs.block_records(stories.collapse(), per_block=100))[2]) + 200] ^= 1
    path.write_bytes(data)
    run = load(tmp_path)["."]
    assert run.series("loss").step.tolist() == [*range(200), *range(300, 800)]
    assert (run.verdict.failure.step, len(run.verdict.gaps)) == (720, 1)


def test_blocks_whose_names_were_lost_are_one_gap(tmp_path):
    logs.append(logs.new_file(tmp_path), b"".join(logs.block_records(stories.training())))
    verdict = load(tmp_path)["."].verdict
    assert [gap.reason for gap in verdict.gaps] == ["blocks whose tensor names were lost"]
    assert verdict.status != "healthy"


def test_many_false_lengths_do_not_multiply_the_reading(tmp_path, bytes_read):
    path = logs.new_file(tmp_path)
    logs.append(path, header(1 << 20) * 500 + losses(range(30_000)))
    assert len(load(tmp_path)["."].series("loss").step) == 30_000
    assert sum(bytes_read) < 20 * path.stat().st_size


def test_a_reload_reads_only_new_bytes(tmp_path, bytes_read):
    path = stories.healthy(tmp_path, 5000)
    index = read_all(tmp_path)
    bytes_read.clear()
    index.reload()
    assert bytes_read == []
    logs.append(path, new := b"".join(logs.block_records(stories.training(100), 5000)))
    index.reload()
    assert len(new) <= sum(bytes_read) <= len(new) + 128  # what tells growth from replacement
    assert index.runs["."].verdict.last_step == 5099


def mangle(random, data):
    """Overwrites, inserts and removes a few stretches."""
    data = bytearray(data)
    for _ in range(random.integers(1, 5)):
        at, length = random.integers(len(data)), int(random.choice([1, 3, 12, 40, 300]))
        new = [b"", bytes(length), random.bytes(length), header(int(random.integers(1, 9000)))]
        data[at : at + length * random.integers(2)] = new[random.integers(len(new))]
    return bytes(data)


@pytest.mark.parametrize("chunk", [64, 1000, records.CHUNK_BYTES])
def test_every_untouched_record_is_found_and_none_is_invented(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(records, "CHUNK_BYTES", chunk)
    for seed in range(150):
        random, path = np.random.default_rng(seed), tmp_path / str(seed)
        written = [random.bytes(random.choice([9, 30, 200])) for _ in range(40)]
        data = mangle(random, b"".join(map(events.frame, written)))
        file, found = RecordFile(str(path)), []
        for piece in np.array_split(np.frombuffer(data, np.uint8), random.choice([1, 7])):
            logs.append(path, piece.tobytes())
            found += drain(file)
        assert found == [record for record in written if events.frame(record) in data], seed
        lost = len(data) - sum(len(events.frame(record)) for record in found)
        assert sum(gap.length for gap in file.damage) == lost, seed


def test_a_mangled_log_gives_only_values_that_were_written(tmp_path):
    curve = np.random.default_rng(0).uniform(1, 2, 200).astype(np.float32)
    tensors, values = [Tensor("loss", "loss")], stats.of_scalars(curve[None].astype(float))
    for path in (
        logs.write_scalars(tmp_path / "scalars", {"loss": curve}),
        logs.write_blocks(tmp_path / "blocks", tensors, values, per_block=10),
    ):
        whole, read = path.read_bytes(), 0
        for seed in range(100):
            path.write_bytes(mangle(np.random.default_rng(seed), whole))
            run = load(path)["."]
            assert run.verdict.failure is None
            if run.tensors:
                series = run.series("loss")
                assert series.max.tolist() == curve[series.step].tolist()
                read += len(series.step)
        assert read > 100 * len(curve) / 2


def test_nonsense_under_a_good_checksum_breaks_no_verdict_query_or_export(tmp_path):
    histogram = event_pb2.Event(step=1)
    histogram.summary.value.add(tag="kernel").histo.num = 3
    call = event_pb2.Event(step=2)
    metadata = events.call_metadata((Tensor("z", "activation", "logits"),))
    tensor = call.summary.value.add(tag="z/numerics", metadata=metadata).tensor
    tensor.dtype, tensor.tensor_content = 2, logs.steady("z", 1).tobytes()
    framed = [
        logs.schema_record(stories.TENSORS),
        events.note_record(Start(0), 1.0),
        *logs.block_records(stories.collapse()[..., 650:730], per_block=70),
        *(logs.scalar_record("accuracy", step, 0.5) for step in range(4)),
        *whole_records(logs.block_records(stories.collapse()[..., :300], 80, per_block=50)),
        *(events.frame(event.SerializeToString()) for event in (histogram, call)),
    ]
    path = logs.new_file(tmp_path)
    for seed in range(300):
        random = np.random.default_rng(seed)
        contents = [bytearray(record[12:-4]) for record in framed]
        for content in (contents[n] for n in random.integers(len(contents), size=2)):
            for at in random.integers(len(content), size=random.choice([1, 1, 8])):
                content[at] = random.choice([0, 0x7F, 0xFF, random.integers(256)])
        path.write_bytes(b"".join(events.frame(bytes(content)) for content in contents))
        log, view = read_all(path).runs["."], queries.View()
        assert not [gap for gap in log.verdict.gaps if "examined" in gap.reason], seed
        with np.errstate(all="ignore"):
            replies = [queries.overview(log), queries.trouble(log, view)]
            replies += [queries.heat_map(log, view), queries.step_table(log, 70, None)]
            assert "".join(csv_pieces([log], first=69, last=70)).startswith("run,step,")
        json.dumps(replies, allow_nan=False)


def test_one_bad_run_hides_no_other(tmp_path, monkeypatch, lenient):
    stories.failing(tmp_path / "good")
    logs.append(logs.new_file(tmp_path / "noise"), np.random.default_rng(0).bytes(10_000))
    for name in ("closed", "breaks_reader", "breaks_verdict"):
        logs.write_scalars(tmp_path / name, {name: [1]})
    read, describe, diagnose = files.read, event_file.plain.describe_scalar, run_log.diagnose

    def closed(path, *where):
        if "/closed/" in path:
            raise PermissionError(13, "Permission denied")
        return read(path, *where)

    def judge(timelines, gaps, **options):
        assert not any(t.name == "breaks_verdict" for line in timelines for t in line.tensors)
        return diagnose(timelines, gaps, **options)

    monkeypatch.setattr(files, "read", closed)
    monkeypatch.setattr(run_log, "diagnose", judge)
    monkeypatch.setattr(
        event_file.plain,
        "describe_scalar",
        lambda tag, folder: 1 / 0 if tag == "breaks_reader" else describe(tag, folder),
    )
    verdicts = {name: run.verdict for name, run in load(tmp_path).items()}
    assert verdicts.pop("good").failure.step == 720
    assert [one.warnings[0].kind for one in verdicts.values()] == ["unreadable"] * 4
    assert "Permission denied" in verdicts["closed"].gaps[0].reason


def test_a_file_that_could_not_be_read_is_tried_again(tmp_path, monkeypatch):
    stories.failing(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(files, "read", lambda *_: b"")
        index = read_all(tmp_path)
        assert index.runs["."].verdict.first_step is None
    index.reload()
    assert Run(index.runs["."]).verdict == load(tmp_path)["."].verdict


def test_a_newer_format_says_to_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(events, "FORMAT_VERSION", 2)
        stories.failing(tmp_path)
    verdict = load(tmp_path)["."].verdict
    assert [gap.reason for gap in verdict.gaps] == [
        "written in log format 2, and this release reads up to 1: upgrade tb-nan-plugin"
    ]
    assert verdict.status == "warning" and "upgrade" in verdict.warnings[0].message


def test_blocks_that_another_writer_laid_out_are_read_the_same(tmp_path):
    ours, theirs = (logs.new_file(tmp_path / name) for name in ("ours", "theirs"))
    for path in (ours, theirs):
        logs.append(path, logs.schema_record(stories.TENSORS))
    for record in whole_records(logs.block_records(stories.collapse(), per_block=30)):
        event = event_pb2.Event.FromString(record[12:-4])
        if event.summary.value[0].tag == "numerics/page":
            logs.append(ours, record)
            continue
        assert events.block_payload(record[12:-4]) == event.summary.value[0].tensor.string_val[0]
        event.summary.value[0].tag = "another tag"
        logs.append(ours, record)
        logs.append(theirs, events.frame(event.SerializeToString()))
    one, other = (load(path)["."] for path in (ours, theirs))
    assert one.verdict == other.verdict and one.verdict.failure.step == 720
    assert one.series("loss").norm.tolist() == other.series("loss").norm.tolist()


def test_a_kind_of_record_that_a_later_release_adds_is_skipped(tmp_path):
    logs.append(stories.failing(tmp_path), events.record("weather", b"fine", 800, 1.0))
    verdict = load(tmp_path)["."].verdict
    assert (verdict.failure.step, verdict.gaps) == (720, [])


def test_a_record_that_changes_after_it_was_read_is_reported(tmp_path):
    (path := tmp_path / "events").write_bytes(first := losses([0]))
    drain(file := RecordFile(str(path)))
    path.write_bytes(first[:20] + bytes(len(first) - 20))
    with pytest.raises(OSError, match="has changed"):
        file.fetch(0, len(first) - 16)
    assert [(one.offset, one.length) for one in file.damage] == [(0, len(first))]


def test_a_fault_in_the_reader_is_not_hidden_from_the_tests(tmp_path, monkeypatch):
    stories.failing(tmp_path)
    monkeypatch.setattr(event_file.EventFile, "read_some", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        load(tmp_path)
